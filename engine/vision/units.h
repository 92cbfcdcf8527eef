/* Finds a `mean` or a `std` that is in other units than the `range` beside it. */

#ifndef ACL_VISION_UNITS_H
#define ACL_VISION_UNITS_H

#include "graph/graph.h"

/* Whether `mean` and `std` can only be meant for a range of 0 to 1: every deviation is below 1, and
 * every mean from 0 to 1. A mean of 0 and a deviation of 1 suit any range. */
bool acl_image_implies_unit_range(const acl_image_spec *spec);

/* For a valid spec. It warns, because such a graph runs, and only gives wrong answers. */
void acl_image_spec_check_units(const acl_image_spec *spec, const acl_value *input,
                                acl_report *report);

#endif
