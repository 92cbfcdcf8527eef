/* What conv and conv_transpose share: their sizes, and how those lie in the weights. */

#ifndef ACL_OPS_NN_CONV_RULES_H
#define ACL_OPS_NN_CONV_RULES_H

#include "ops/nn/conv.h"

/* Rows for their tables of attributes. */
/* clang-format off */
#define ACL_CONV_SIZE_ATTRIBUTES                                                                   \
    {"filters", ACL_INT, ACL_POSITIVE, NULL,                                                       \
     "The result's channels. It follows from weights that are given."},                            \
    {"kernel", ACL_INTS, ACL_POSITIVE, NULL,                                                       \
     "One extent, or one for each axis. It follows from weights that are given."}

#define ACL_CONV_GROUPS_ATTRIBUTE                                                                  \
    {"groups", ACL_INT, ACL_POSITIVE, "1",                                                         \
     "Each group of filters sees only its own share of the channels."}
/* clang-format on */

/* Where the weights keep their filters, their channels and the first axis of their kernel. */
typedef struct acl_weight_axes {
    int filter, channel, kernel;
} acl_weight_axes;

int64_t acl_conv_channels(const acl_node *node);                      /* of the input */
acl_ints acl_conv_kernel(const acl_node *node, acl_weight_axes axes); /* of the weights */

/* The rules that hold whatever the weights are. */
bool acl_conv_validate_input(const acl_node *node, acl_report *report);
/* That the weights have the input's rank, without which their axes mean nothing. */
bool acl_conv_validate_rank(const acl_node *node, acl_report *report);
/* That the weights' kernel is not empty, and is what the attribute says. */
bool acl_conv_validate_kernel(const acl_node *node, acl_weight_axes axes, acl_report *report);

/* That `filters` and `kernel` are given, as weights that are left out need. */
bool acl_conv_require_sizes(const acl_node *node, acl_report *report);
/* Such weights, with these extents on their axes of filters and of channels. */
acl_desc acl_conv_implied_weights(const acl_node *node, acl_weight_axes axes, int64_t filters,
                                  int64_t channels);

/* All but the window and `lowp`. */
acl_conv_params acl_conv_params_of(const acl_node *node, acl_weight_axes axes, int64_t filters);

#endif
