/* trilu: the upper or lower triangle of each matrix. */

#include "ops/tensor/trilu.h"

#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_ALL_TYPES, 0, "Matrices, in the last two axes."},
    {0},
};

static const acl_attribute attributes[] = {
    {"k", ACL_INT, ACL_SIZES, "0",
     "The last diagonal that is kept: 0 is the main one, and 1 is above it."},
    {"upper", ACL_FLAG, 0, "true",
     "Whether what is above that diagonal is kept, or what is below."},
    {0},
};

static bool infer(acl_node *node, acl_report *report)
{
    acl_trilu_params params = {acl_node_int(node, "k"), acl_node_flag(node, "upper")};
    if (!acl_require_rank(node, 0, 2, ACL_MAX_RANK, report) ||
        !acl_find_zero(node, &params.zero, report))
        return false;
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *acl_node_input(node, 0);
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_trilu_params *params = node->params;
    const acl_desc *x = acl_node_input(node, 0);
    size_t size = acl_type_size(x->type);
    int64_t rows = x->shape[x->rank - 2];
    int64_t columns = x->shape[x->rank - 1];
    int64_t count = acl_desc_count(x);
    for (int64_t i = 0; i < count; i++) {
        int64_t diagonal = i % columns - i / columns % rows;
        if (params->upper ? diagonal >= params->diagonal : diagonal <= params->diagonal)
            acl_move_element(data->outputs[0], i, data->inputs[0], i, size);
        else
            acl_move_element(data->outputs[0], i, &params->zero, 0, size);
    }
}

const acl_op acl_op_trilu = {
    .name = "trilu",
    .doc = "The upper or lower triangle of each matrix, with zeros in place of the rest.",
    .operands = operands,
    .attributes = attributes,
    .infer = infer,
    .reference = reference,
};
