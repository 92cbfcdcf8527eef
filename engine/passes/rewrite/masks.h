/* The nodes between an attention's scores and its softmax, and the one mask that stands for them.
 */

#ifndef ACL_PASSES_REWRITE_MASKS_H
#define ACL_PASSES_REWRITE_MASKS_H

#include "passes/rewrite/editor.h"

#define ACL_MOST_MASKS 4

/* A node, and which of its operands has the scores. */
typedef struct acl_mask_step {
    const acl_node *node;
    size_t scores;
} acl_mask_step;

typedef struct acl_masking {
    const acl_node *matmul; /* of the query and the key */
    double scale;
    acl_mask_step steps[ACL_MOST_MASKS]; /* the last comes first */
    size_t count;
    /* Scores of [items * heads, queries, keys] may be viewed with an axis for the items while they
     * are masked. Then these are they at rank 4, before and after; otherwise NULL. */
    const acl_value *by_item[2];
} acl_masking;

/* Whether a softmax reads a matmul's result by way of nothing but a scale and masks. */
bool acl_match_masking(const acl_editor *editor, const acl_node *softmax, acl_masking *found);
/* Whether scores of this shape are seen by item, at rank 4, before their masks and after. */
bool acl_are_by_item(const acl_desc *scores, const acl_desc *before, const acl_desc *after);
/* The operand for attention, made by nodes just before `next`; or NULL if nothing is masked. */
acl_value *acl_join_masks(acl_editor *editor, acl_node *next, const acl_masking *found);

#endif
