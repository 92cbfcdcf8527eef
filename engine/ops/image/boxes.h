/* Boxes in a picture, and non-maximum suppression. */

#ifndef ACL_OPS_IMAGE_BOXES_H
#define ACL_OPS_IMAGE_BOXES_H

#include <stddef.h>
#include <stdint.h>

typedef struct acl_box {
    float top, left, bottom, right;
} acl_box;

/* That an object of some class is in a box. */
typedef struct acl_candidate {
    float score; /* not NaN */
    int32_t label;
    int32_t box; /* an index */
} acl_candidate;

/* Best first. Equal scores go by label, and then by box. */
void acl_sort_candidates(acl_candidate *candidates, size_t count);

/* Goes through the candidates, best first and whatever their labels, and keeps each that overlaps
 * none already kept by more than `overlap`, until it has `most`. They are moved to the front, and
 * their number is returned. */
size_t acl_suppress(const acl_box *boxes, acl_candidate *candidates, size_t count, float overlap,
                    size_t most);

#endif
