/* Operators that make each quantised element from those in its place: tables, arithmetic, and a
 * concat whose parts differ in scale. */

#include "backends/opencl/common/arguments.h"
#include "backends/opencl/elementwise/steps.h"
#include "ops/math/binary.h"
#include "ops/quant/table.h"
#include "ops/tensor/concat.h"

extern const acl_cl_algorithm acl_cl_algorithm_concat;

static acl_cl_launch *add_launch(acl_cl_launch_plan *recipe, const char *kernel)
{
    return acl_cl_add_launch(recipe, ACL_CL_STEPS "binary quantised_elementwise", kernel, ACL_F32);
}

static const char *unless_table(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    return acl_unless_wide_table(node);
}

static void compose_table(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const size_t operand = acl_table_operand(node);
    const size_t index_bytes = acl_type_size(acl_node_input(node, operand)->type);
    const size_t entry_bytes = acl_type_size(acl_node_output(node, 0)->type);
    const acl_cl_encoding indices = {index_bytes == 1 ? ACL_U8 : ACL_U16};
    const acl_cl_encoding entries = {entry_bytes == 1 ? ACL_U8 : ACL_U16};
    acl_cl_launch *launch = add_launch(recipe, "look_up");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, operand));
    acl_cl_pass_bytes(launch, &indices, sizeof indices);
    acl_cl_pass_buffer(launch, acl_cl_constant(recipe, acl_node_table(recipe->arena, node),
                                               entry_bytes << (8 * index_bytes)));
    acl_cl_pass_bytes(launch, &entries, sizeof entries);
    acl_cl_pass_int(launch, (int64_t)entry_bytes);
    acl_cl_spread_fours(recipe, launch);
}

static const char *unless_arithmetic(const acl_node *node, const acl_gpu *gpu)
{
    const acl_binary_params *params = node->params;
    return params->has_number ? unless_table(node, gpu) : NULL;
}

static void compose_arithmetic(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_binary_params *params = node->params;
    if (params->has_number) {
        compose_table(recipe, node);
        return;
    }
    acl_cl_launch *launch = add_launch(recipe, "combine_steps");
    for (size_t operand = ACL_BINARY_A; operand <= ACL_BINARY_B; operand++) {
        acl_cl_pass_broadcast(launch, node, &params->broadcast, operand);
        acl_cl_pass_encoding(launch, acl_node_input(node, operand));
    }
    acl_cl_pass_int(launch, params->kind);
    acl_cl_pass_bytes(launch, params->multipliers, sizeof params->multipliers);
    acl_cl_pass_outcome(launch, acl_node_input(node, 0), acl_node_output(node, 0),
                        params->rounding);
    acl_cl_spread_fours(recipe, launch);
}

static void compose_concat(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_concat_params *params = node->params;
    if (!params->recodes) {
        acl_cl_algorithm_concat.compose(recipe, node);
        return;
    }
    const acl_desc *whole = acl_node_output(node, 0);
    int64_t first = 0;
    for (size_t i = 0; i < params->parts; i++) {
        const int64_t width = acl_desc_span(acl_node_input(node, i), params->axis, whole->rank);
        const int64_t fours = acl_divide_up(width, 4);
        acl_cl_launch *launch = add_launch(recipe, "recode_part");
        acl_cl_pass_ends(launch, node, i, acl_cl_operand(node, i), acl_cl_result(node, 0));
        acl_cl_pass_int(launch, params->rows * fours);
        acl_cl_pass_divisor(launch, fours);
        acl_cl_pass_int(launch, width);
        acl_cl_pass_int(launch, first);
        acl_cl_pass_int(launch, acl_desc_span(whole, params->axis, whole->rank));
        acl_cl_spread(recipe, launch, params->rows * fours, 1, 1);
        first += width;
    }
}

const acl_cl_algorithm acl_cl_algorithm_table = {unless_table, NULL, compose_table};
const acl_cl_algorithm acl_cl_algorithm_quantised_arithmetic = {unless_arithmetic, NULL,
                                                                compose_arithmetic};
const acl_cl_algorithm acl_cl_algorithm_quantised_concat = {NULL, NULL, compose_concat};
