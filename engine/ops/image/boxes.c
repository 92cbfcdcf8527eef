/* Boxes in a picture, and non-maximum suppression. */

#include "ops/image/boxes.h"

#include <stdlib.h>

#include "base/arena.h"

static float area(acl_box box)
{
    return ACL_MAX(box.bottom - box.top, 0) * ACL_MAX(box.right - box.left, 0);
}

/* The intersection over the union. It is 0 if either box has no area. */
static float overlap_of(acl_box a, acl_box b)
{
    float shared = area((acl_box){ACL_MAX(a.top, b.top), ACL_MAX(a.left, b.left),
                                  ACL_MIN(a.bottom, b.bottom), ACL_MIN(a.right, b.right)});
    return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

static int compare(const void *left, const void *right)
{
    const acl_candidate *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->label != b->label)
        return a->label < b->label ? -1 : 1;
    return (a->box > b->box) - (a->box < b->box);
}

void acl_sort_candidates(acl_candidate *candidates, size_t count)
{
    qsort(candidates, count, sizeof *candidates, compare);
}

size_t acl_suppress(const acl_box *boxes, acl_candidate *candidates, size_t count, float overlap,
                    size_t most)
{
    acl_sort_candidates(candidates, count);
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < most; i++) {
        bool covered = false;
        for (size_t k = 0; k < kept && !covered; k++)
            covered = overlap_of(boxes[candidates[k].box], boxes[candidates[i].box]) > overlap;
        if (!covered)
            candidates[kept++] = candidates[i];
    }
    return kept;
}
