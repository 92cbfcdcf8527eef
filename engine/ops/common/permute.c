/* The ways in which operators follow a transposition. */

#include "ops/common/permute.h"

#include "ops/common/rules.h"
#include "ops/common/window.h"

bool acl_permute_any(acl_node *node, const int *perm, int rank)
{
    (void)node;
    (void)perm;
    (void)rank;
    return true;
}

bool acl_permute_axis(acl_node *node, const int *perm, int rank)
{
    int added_axes = rank - acl_node_input(node, 0)->rank;
    if (added_axes < 0)
        return false;
    int axis = added_axes + acl_node_axis(node);
    for (int i = 0; i < rank; i++) {
        if (perm[i] == axis) {
            acl_node_set_int(node, "axis", i);
            return true;
        }
    }
    return false;
}

bool acl_permute_spatial(acl_node *node, const int *perm, int rank)
{
    if (rank < 3 || rank != acl_node_input(node, 0)->rank || perm[0] != 0)
        return false;

    /* All axes but the batch rotate by one place: to the right if the channels are last. */
    bool channels_last = acl_node_channels_last(node);
    int turn = channels_last ? rank - 2 : 1;
    for (int i = 1; i < rank; i++)
        if (perm[i] != 1 + (i - 1 + turn) % (rank - 1))
            return false;
    acl_node_set_choice(node, "layout", channels_last ? ACL_NCHW : ACL_NHWC);
    return true;
}
