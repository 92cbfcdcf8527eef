/* The rules on sizes and weights that conv and conv_transpose share. */

#include "ops/nn/conv_rules.h"

#include <inttypes.h>

#include "ops/common/rules.h"

int64_t acl_conv_channels(const acl_node *node)
{
    return acl_node_input(node, ACL_CONV_X)->shape[acl_node_channel_axis(node)];
}

acl_ints acl_conv_kernel(const acl_node *node, acl_weight_axes axes)
{
    const acl_desc *weight = acl_node_input(node, ACL_CONV_WEIGHT);
    return (acl_ints){weight->shape + axes.kernel, (size_t)weight->rank - 2};
}

bool acl_conv_validate_input(const acl_node *node, acl_report *report)
{
    if (!acl_window_validate(node, report))
        return false;
    int64_t groups = acl_node_int(node, "groups");
    int64_t filters = acl_node_int(node, "filters");
    if (acl_conv_channels(node) % groups != 0)
        return acl_reject(report, node, "groups", "%" PRId64 " groups do not divide the %s of %s",
                          groups, acl_count_phrase(acl_conv_channels(node), "channel").text,
                          acl_operand_phrase(node, ACL_CONV_X).text);
    if (filters % groups != 0)
        return acl_reject(report, node, "groups", "%" PRId64 " groups do not divide the %s", groups,
                          acl_count_phrase(filters, "filter").text);
    return true;
}

bool acl_conv_validate_rank(const acl_node *node, acl_report *report)
{
    int rank = acl_node_input(node, ACL_CONV_X)->rank;
    if (acl_node_input(node, ACL_CONV_WEIGHT)->rank == rank)
        return true;
    return acl_reject_operand(report, node, ACL_CONV_WEIGHT,
                              "the weights %s must have rank %d, as %s has",
                              acl_operand_phrase(node, ACL_CONV_WEIGHT).text, rank,
                              acl_operand_phrase(node, ACL_CONV_X).text);
}

bool acl_conv_validate_kernel(const acl_node *node, acl_weight_axes axes, acl_report *report)
{
    acl_ints kernel = acl_conv_kernel(node, axes);
    acl_ints stated = acl_node_ints(node, "kernel");
    for (int i = 0; i < (int)kernel.count; i++) {
        if (kernel.items[i] == 0)
            return acl_reject_operand(report, node, ACL_CONV_WEIGHT,
                                      "the weights %s have an empty kernel",
                                      acl_operand_phrase(node, ACL_CONV_WEIGHT).text);
        if (stated.count > 0 && acl_window_setting(stated, i) != kernel.items[i])
            return acl_reject(report, node, "kernel",
                              "`kernel` is %s, but the weights %s have a kernel of %s",
                              acl_phrase_ints(stated.items, stated.count).text,
                              acl_operand_phrase(node, ACL_CONV_WEIGHT).text,
                              acl_phrase_ints(kernel.items, kernel.count).text);
    }
    return true;
}

bool acl_conv_require_sizes(const acl_node *node, acl_report *report)
{
    bool has_filters = acl_node_has(node, "filters");
    bool has_kernel = acl_node_has(node, "kernel");
    if (has_filters && has_kernel)
        return true;
    return acl_reject(report, node, NULL,
                      "needs %s%s%s, or its weights as the second entry of `in`",
                      has_filters ? "" : "`filters`", has_filters || has_kernel ? "" : " and ",
                      has_kernel ? "" : "`kernel`");
}

acl_desc acl_conv_implied_weights(const acl_node *node, acl_weight_axes axes, int64_t filters,
                                  int64_t channels)
{
    const acl_desc *x = acl_node_input(node, ACL_CONV_X);
    acl_desc weight = {.type = x->type, .rank = x->rank};
    weight.shape[axes.filter] = filters;
    weight.shape[axes.channel] = channels;
    for (int i = 0; i < x->rank - 2; i++)
        weight.shape[axes.kernel + i] = acl_window_setting(acl_node_ints(node, "kernel"), i);
    return weight;
}

acl_conv_params acl_conv_params_of(const acl_node *node, acl_weight_axes axes, int64_t filters)
{
    int64_t strides[ACL_MAX_RANK];
    acl_desc_strides(acl_node_input(node, ACL_CONV_WEIGHT), strides);
    return (acl_conv_params){
        .filters = filters,
        .groups = acl_node_int(node, "groups"),
        .filter_stride = strides[axes.filter],
        .channel_stride = strides[axes.channel],
        .tap_stride = strides[axes.kernel + acl_conv_kernel(node, axes).count - 1],
        .filter_axis = axes.filter,
        .activation = acl_node_activation(node),
    };
}
