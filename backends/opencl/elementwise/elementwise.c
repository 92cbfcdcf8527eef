/* Elementwise operators: activations and other functions, arithmetic, comparisons, logic, casts,
 * `where` and batch_norm; and then their quantised forms. */

#include "backends/opencl/common/arguments.h"
#include "backends/opencl/movement/copy.h"
#include "ops/common/movement.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/nn/norm.h"
#include "ops/quant/table.h"
#include "ops/tensor/concat.h"

_Static_assert(ACL_BINARY_SHIFT_RIGHT == 21, "binary.cl lists the kinds");
_Static_assert(ACL_TYPE_COUNT == 11, "types.cl lists the types");

static acl_cl_launch *on_floats(acl_cl_launch_plan *plan, const char *kernel, acl_type type)
{
    return acl_cl_add_launch(plan, "activation walk binary unary.h elementwise", kernel, type);
}

static const char any_type_sources[] = "walk binary types unary.h any_type";

static acl_cl_launch *on_any_type(acl_cl_launch_plan *plan, const char *kernel)
{
    return acl_cl_add_launch(plan, any_type_sources, kernel, ACL_F32);
}

static acl_type type_of(const acl_node *node, size_t operand)
{
    return acl_node_input(node, operand)->type;
}

static void compose_activation(acl_cl_launch_plan *plan, const acl_node *node)
{
    acl_activation activation;
    acl_node_is_activation(node, &activation);
    acl_cl_launch *launch = on_floats(plan, "activate_each", type_of(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_activation(launch, activation);
    acl_cl_spread_fours(plan, launch);
}

static void compose_glu(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_desc *y = acl_node_output(node, 0);
    acl_cl_launch *launch = on_floats(plan, "gate_each", y->type);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_divisor(launch, y->shape[y->rank - 1]);
    acl_cl_pass_activation(launch, *(const acl_activation *)node->params);
    acl_cl_spread_fours(plan, launch);
}

static void compose_clamp(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_clamp_params *params = node->params;
    const acl_type type = type_of(node, ACL_CLAMP_X);
    acl_activation activation;
    if (acl_node_is_activation(node, &activation)) {
        compose_activation(plan, node);
        return;
    }
    acl_cl_launch *launch =
        acl_cl_add_number_launch(plan, "types number clamp", "clamp_each", type);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CLAMP_X));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CLAMP_MIN));
    acl_cl_pass_number(launch, type, params->low);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CLAMP_MAX));
    acl_cl_pass_number(launch, type, params->high);
    acl_cl_spread_fours(plan, launch);
}

static void compose_unary(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_exact_unary_params *params = node->params;
    const acl_type type = type_of(node, 0);
    acl_cl_launch *launch = acl_type_is_float(type) ? on_floats(plan, "function_of_each", type)
                                                    : on_any_type(plan, "function_of_integers");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_int(launch, params->rounded.kind);
    if (acl_type_is_float(type)) {
        acl_cl_pass_real(launch, params->alpha);
        acl_cl_pass_real(launch, params->gamma);
        acl_cl_pass_real(launch, params->width);
    } else {
        acl_cl_pass_int(launch, type);
    }
    acl_cl_spread_fours(plan, launch);
}

static const char *unless_alike(const acl_node *node)
{
    const acl_type a = type_of(node, ACL_BINARY_A), b = type_of(node, ACL_BINARY_B);
    return a == b || (!acl_type_is_float(a) && !acl_type_is_float(b))
               ? NULL
               : "it needs both operands to be integers, or of one float type";
}

static const char *float_kernel_for(acl_binary_kind kind)
{
    if (kind == ACL_BINARY_POW || kind == ACL_BINARY_MOD || kind == ACL_BINARY_FMOD ||
        kind == ACL_BINARY_ATAN2)
        return "combine_slowly";
    return acl_binary_compares(kind) ? "compare" : "combine";
}

static void compose_binary(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_binary_params *params = node->params;
    const acl_type type = type_of(node, ACL_BINARY_A);
    acl_cl_launch *launch = acl_type_is_float(type)
                                ? on_floats(plan, float_kernel_for(params->kind), type)
                                : on_any_type(plan, "combine_integers");
    acl_cl_pass_broadcast(launch, node, &params->broadcast, ACL_BINARY_A);
    acl_cl_pass_broadcast(launch, node, &params->broadcast, ACL_BINARY_B);
    acl_cl_pass_int(launch, params->kind);
    if (!acl_type_is_float(type)) {
        acl_cl_pass_int(launch, type);
        acl_cl_pass_int(launch, type_of(node, ACL_BINARY_B));
        acl_cl_pass_int(launch, acl_node_output(node, 0)->type);
    } else if (!acl_binary_compares(params->kind)) {
        acl_cl_pass_activation(launch, params->activation);
    }
    acl_cl_spread_fours(plan, launch);
}

static void compose_not(acl_cl_launch_plan *plan, const acl_node *node)
{
    acl_cl_launch *launch = on_any_type(plan, "invert");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_int(launch, type_of(node, 0));
    acl_cl_spread_fours(plan, launch);
}

static void compose_where(acl_cl_launch_plan *plan, const acl_node *node)
{
    acl_cl_launch *launch = on_any_type(plan, "choose");
    for (size_t operand = ACL_WHERE_CONDITION; operand <= ACL_WHERE_B; operand++)
        acl_cl_pass_broadcast(launch, node, node->params, operand);
    acl_cl_pass_int(launch, acl_bits_type(type_of(node, ACL_WHERE_A)));
    acl_cl_spread_fours(plan, launch);
}

static void compose_cast(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_type from = type_of(node, 0), to = acl_node_output(node, 0)->type;
    const bool is_f64 = from == ACL_F64 || to == ACL_F64;
    const bool between_floats =
        from != to && acl_type_is_float(from) && acl_type_is_float(to) && !is_f64;
    acl_cl_launch *launch =
        between_floats
            ? on_floats(plan, to == ACL_F32 ? "widen" : "narrow", ACL_F16)
            : acl_cl_add_launch(plan, any_type_sources, "cast", is_f64 ? ACL_F64 : ACL_F32);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    if (!between_floats) {
        acl_cl_pass_int(launch, from);
        acl_cl_pass_int(launch, to);
        acl_cl_pass_range(launch, to);
    }
    acl_cl_spread_fours(plan, launch);
}

static void compose_batch_norm(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_batch_norm_params *params = node->params;
    const int64_t shape[] = {params->outer, params->channels, params->inner};
    acl_cl_launch *launch = on_floats(plan, "batch_norm", type_of(node, ACL_NORM_X));
    for (size_t operand = ACL_NORM_X; operand <= ACL_NORM_VARIANCE; operand++)
        acl_cl_pass_buffer(launch, acl_cl_operand(node, operand));
    acl_cl_pass_walk(launch, acl_cl_walk_of(3, shape, (const int64_t[]){0, 1, 0}));
    acl_cl_pass_real(launch, params->epsilon);
    acl_cl_pass_activation(launch, params->activation);
    acl_cl_spread_fours(plan, launch);
}

ACL_CL_ALGORITHM(activate, NULL, NULL, compose_activation);
ACL_CL_ALGORITHM(glu, NULL, NULL, compose_glu);
ACL_CL_ALGORITHM(clamp, NULL, NULL, compose_clamp);
ACL_CL_ALGORITHM(unary, NULL, NULL, compose_unary);
ACL_CL_ALGORITHM(binary, unless_alike, NULL, compose_binary);
ACL_CL_ALGORITHM(not, NULL, NULL, compose_not);
ACL_CL_ALGORITHM(where, NULL, NULL, compose_where);
ACL_CL_ALGORITHM(cast, NULL, NULL, compose_cast);
ACL_CL_ALGORITHM(batch_norm, acl_cl_unless_all_reals, NULL, compose_batch_norm);

/* ---- Quantised: lookup tables, arithmetic, and a concat that requantises its parts ---- */

static acl_cl_launch *on_quantised(acl_cl_launch_plan *plan, const char *kernel)
{
    return acl_cl_add_launch(plan, ACL_CL_QUANTISED "binary quantised_elementwise", kernel,
                             ACL_F32);
}

static void compose_table(acl_cl_launch_plan *plan, const acl_node *node)
{
    const size_t operand = acl_table_operand(node);
    const size_t index_bytes = acl_type_size(acl_node_input(node, operand)->type);
    const size_t entry_bytes = acl_type_size(acl_node_output(node, 0)->type);
    const acl_cl_encoding indices = {index_bytes == 1 ? ACL_U8 : ACL_U16};
    const acl_cl_encoding entries = {entry_bytes == 1 ? ACL_U8 : ACL_U16};
    acl_cl_launch *launch = on_quantised(plan, "look_up");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, operand));
    acl_cl_pass_bytes(launch, &indices, sizeof indices);
    acl_cl_pass_buffer(launch, acl_cl_constant(plan, acl_node_table(plan->arena, node),
                                               entry_bytes << (8 * index_bytes)));
    acl_cl_pass_bytes(launch, &entries, sizeof entries);
    acl_cl_pass_int(launch, (int64_t)entry_bytes);
    acl_cl_spread_fours(plan, launch);
}

static const char *unless_arithmetic(const acl_node *node)
{
    const acl_binary_params *params = node->params;
    return params->has_number ? acl_unless_wide_table(node) : NULL;
}

static void compose_arithmetic(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_binary_params *params = node->params;
    if (params->has_number) {
        compose_table(plan, node);
        return;
    }
    acl_cl_launch *launch = on_quantised(plan, "combine_quantised");
    for (size_t operand = ACL_BINARY_A; operand <= ACL_BINARY_B; operand++) {
        acl_cl_pass_broadcast(launch, node, &params->broadcast, operand);
        acl_cl_pass_encoding(launch, acl_node_input(node, operand));
    }
    acl_cl_pass_int(launch, params->kind);
    acl_cl_pass_bytes(launch, params->multipliers, sizeof params->multipliers);
    acl_cl_pass_requantisation(launch, acl_node_input(node, 0), acl_node_output(node, 0),
                               params->rounding);
    acl_cl_spread_fours(plan, launch);
}

static void compose_concat(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_concat_params *params = node->params;
    if (!params->recodes) {
        acl_cl_algorithm_concat.compose(plan, node);
        return;
    }
    const acl_desc *whole = acl_node_output(node, 0);
    int64_t first = 0;
    for (size_t i = 0; i < params->parts; i++) {
        const int64_t width = acl_desc_span(acl_node_input(node, i), params->axis, whole->rank);
        const int64_t fours = acl_divide_up(width, 4);
        acl_cl_launch *launch = on_quantised(plan, "requantise_part");
        acl_cl_pass_quantised_io(launch, node, i, acl_cl_operand(node, i), acl_cl_result(node, 0));
        acl_cl_pass_int(launch, params->rows * fours);
        acl_cl_pass_divisor(launch, fours);
        acl_cl_pass_int(launch, width);
        acl_cl_pass_int(launch, first);
        acl_cl_pass_int(launch, acl_desc_span(whole, params->axis, whole->rank));
        acl_cl_spread(plan, launch, params->rows * fours, 1, 1);
        first += width;
    }
}

ACL_CL_ALGORITHM(table, acl_unless_wide_table, NULL, compose_table);
ACL_CL_ALGORITHM(quantised_arithmetic, unless_arithmetic, NULL, compose_arithmetic);
ACL_CL_ALGORITHM(quantised_concat, NULL, NULL, compose_concat);
