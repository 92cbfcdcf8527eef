/* From a picture to an input, as the input's `image` key says. */

#ifndef ACL_VISION_PREPROCESS_H
#define ACL_VISION_PREPROCESS_H

#include "graph/graph.h"
#include "vision/image.h"

/* In acl_image_spec_validate() and acl_preprocess(), `spec` may be NULL for the defaults. */

/* Reports every independent error. It reads the input's name, location and `desc`, whose extents
 * may be free. Any input may have `{range: unknown}` alone. */
bool acl_image_spec_validate(const acl_image_spec *spec, const acl_value *input,
                             acl_report *report);

/* Whether `mean` and `std` can only be meant for a range of 0 to 1: every deviation is below 1, and
 * every mean from 0 to 1. A mean of 0 and a deviation of 1 suit any range. */
bool acl_image_implies_unit_range(const acl_image_spec *spec);

/* Whether a valid spec's `mean` and `std` seem to be in the units of its range. If not, it reports
 * that with `status`, of which ACL_OK makes a warning. */
bool acl_image_spec_check_units(const acl_image_spec *spec, const acl_value *input,
                                acl_status status, acl_report *report);

/* Writes one item of the batch at `data`, the start of the whole input. Floats run from 0 to 1 by
 * default. Plain integers and quantised bytes take the bytes (i8: less 128) unless `range`,
 * `mean` or `std` is given. It fails if the range is unknown. */
bool acl_preprocess(acl_arena *scratch, const acl_image *image, const acl_image_spec *spec,
                    const acl_value *input, size_t item, void *data, acl_report *report);

#endif
