/* The best classes among a classifier's scores. */

#ifndef ACL_VISION_CLASSES_H
#define ACL_VISION_CLASSES_H

#include "base/desc.h"
#include "graph/presentation.h"

/* How many items of a batch a tensor holds scores for: 0 unless it is shaped like [C], [N, C],
 * [N, C, 1, 1] or [N, 1, 1, C] with C above 1, and holds floats, bytes or quantised numbers. */
size_t acl_class_items(const acl_desc *desc);

/* Writes the best classes of one item, best first, and returns how many. Ties go to the lower
 * index, and NaN comes last. It allocates nothing. `presentation` may be NULL. */
size_t acl_top_classes(const acl_desc *desc, const void *data, const acl_presentation *presentation,
                       size_t item, acl_class *classes, size_t capacity);

#endif
