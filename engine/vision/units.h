/* Finds a `mean` or a `std` that is in other units than the `range` beside it. */

#ifndef ACL_VISION_UNITS_H
#define ACL_VISION_UNITS_H

#include "graph/graph.h"

/* Whether there is a `mean` or a `std`, and neither is plainly in bytes. */
bool acl_image_is_normalised_as_fractions(const acl_image_spec *spec);

/* For a valid spec. It warns, because such a graph runs, and only gives wrong answers. */
void acl_image_spec_check_units(const acl_image_spec *spec, const acl_value *input,
                                acl_report *report);

#endif
