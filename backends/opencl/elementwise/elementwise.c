/* Operators that make each element from those in its place: the activations and other functions,
 * arithmetic, comparisons, logic, casts, `where` and batch_norm. */

#include "backends/opencl/common/arguments.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/nn/norm.h"

_Static_assert(ACL_UNARY_ELU == 16, "kernels/elementwise.cl lists the functions");
_Static_assert(ACL_BINARY_XOR == 17, "kernels/binary.cl lists the kinds");
_Static_assert(ACL_TYPE_COUNT == 10, "kernels/types.cl lists the types");

static acl_cl_launch *on_floats(acl_cl_launch_plan *recipe, const char *kernel, acl_type type)
{
    return acl_cl_add_launch(recipe, "activation walk binary elementwise", kernel, type);
}

static acl_cl_launch *on_any_type(acl_cl_launch_plan *recipe, const char *kernel)
{
    return acl_cl_add_launch(recipe, "walk binary types any_type", kernel, ACL_F32);
}

static acl_type type_of(const acl_node *node, size_t operand)
{
    return acl_node_input(node, operand)->type;
}

static const char *unless_floats(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    return acl_cl_unless_floats(node, node->inputs.count);
}

static const char *unless_activation(const acl_node *node, const acl_gpu *gpu)
{
    const char *why = unless_floats(node, gpu);
    return why ? why : acl_unless_activation(node);
}

static void compose_activation(acl_cl_launch_plan *recipe, const acl_node *node)
{
    acl_activation activation;
    acl_node_is_activation(node, &activation);
    acl_cl_launch *launch = on_floats(recipe, "activate_each", type_of(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_activation(launch, activation);
    acl_cl_spread_fours(recipe, launch);
}

static void compose_unary(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_unary_params *params = node->params;
    acl_cl_launch *launch = on_floats(recipe, "function_of_each", type_of(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_int(launch, params->kind);
    acl_cl_pass_float(launch, params->alpha);
    acl_cl_pass_float(launch, params->gamma);
    acl_cl_pass_float(launch, params->width);
    acl_cl_spread_fours(recipe, launch);
}

static const char *unless_alike(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    const acl_type a = type_of(node, ACL_BINARY_A), b = type_of(node, ACL_BINARY_B);
    return a == b || (!acl_type_is_float(a) && !acl_type_is_float(b))
               ? NULL
               : "it needs both operands to be integers, or of one float type";
}

static const char *float_kernel_for(acl_binary_kind kind)
{
    if (kind == ACL_BINARY_POW || kind == ACL_BINARY_MOD || kind == ACL_BINARY_FMOD)
        return "raise_or_divide";
    return acl_binary_compares(kind) ? "compare" : "combine";
}

static void compose_binary(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_binary_params *params = node->params;
    const acl_type type = type_of(node, ACL_BINARY_A);
    acl_cl_launch *launch = acl_type_is_float(type)
                                ? on_floats(recipe, float_kernel_for(params->kind), type)
                                : on_any_type(recipe, "combine_integers");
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
    acl_cl_spread_fours(recipe, launch);
}

static void compose_not(acl_cl_launch_plan *recipe, const acl_node *node)
{
    acl_cl_launch *launch = on_any_type(recipe, "invert");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_int(launch, type_of(node, 0));
    acl_cl_spread_fours(recipe, launch);
}

static void compose_where(acl_cl_launch_plan *recipe, const acl_node *node)
{
    static const acl_type by_size[] = {[1] = ACL_U8, [2] = ACL_U16, [4] = ACL_U32, [8] = ACL_I64};
    acl_cl_launch *launch = on_any_type(recipe, "choose");
    for (size_t operand = ACL_WHERE_CONDITION; operand <= ACL_WHERE_B; operand++)
        acl_cl_pass_broadcast(launch, node, node->params, operand);
    acl_cl_pass_int(launch, by_size[acl_type_size(type_of(node, ACL_WHERE_A))]);
    acl_cl_spread_fours(recipe, launch);
}

static void compose_cast(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_type from = type_of(node, 0), to = acl_node_output(node, 0)->type;
    const bool between_floats = from != to && acl_type_is_float(from) && acl_type_is_float(to);
    acl_cl_launch *launch = between_floats
                                ? on_floats(recipe, to == ACL_F32 ? "widen" : "narrow", ACL_F16)
                                : on_any_type(recipe, "cast");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    if (!between_floats) {
        const int64_t lowest = acl_type_is_float(to) ? 0 : acl_type_lowest(to);
        const int64_t highest = acl_type_is_float(to) ? 0 : acl_type_highest(to);
        acl_cl_pass_int(launch, from);
        acl_cl_pass_int(launch, to);
        acl_cl_pass_bytes(launch, &lowest, sizeof lowest);
        acl_cl_pass_bytes(launch, &highest, sizeof highest);
    }
    acl_cl_spread_fours(recipe, launch);
}

static void compose_batch_norm(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_batch_norm_params *params = node->params;
    const int64_t shape[] = {params->outer, params->channels, params->inner};
    acl_cl_launch *launch = on_floats(recipe, "batch_norm", type_of(node, ACL_NORM_X));
    for (size_t operand = ACL_NORM_X; operand <= ACL_NORM_VARIANCE; operand++)
        acl_cl_pass_buffer(launch, acl_cl_operand(node, operand));
    acl_cl_pass_walk(launch, acl_cl_walk_of(3, shape, (const int64_t[]){0, 1, 0}));
    acl_cl_pass_float(launch, params->epsilon);
    acl_cl_pass_activation(launch, params->activation);
    acl_cl_spread_fours(recipe, launch);
}

const acl_cl_algorithm acl_cl_algorithm_activate = {unless_activation, NULL, compose_activation};
const acl_cl_algorithm acl_cl_algorithm_unary = {unless_floats, NULL, compose_unary};
const acl_cl_algorithm acl_cl_algorithm_binary = {unless_alike, NULL, compose_binary};
const acl_cl_algorithm acl_cl_algorithm_not = {NULL, NULL, compose_not};
const acl_cl_algorithm acl_cl_algorithm_where = {NULL, NULL, compose_where};
const acl_cl_algorithm acl_cl_algorithm_cast = {NULL, NULL, compose_cast};
const acl_cl_algorithm acl_cl_algorithm_batch_norm = {unless_floats, NULL, compose_batch_norm};
