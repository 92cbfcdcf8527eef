/* Operators that make each element from the one in its place: the activations, the other unary
 * functions, powers with one exponent, and casts. In int8, all are look-ups in a table. */

#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_ukernels.h"
#include "base/element.h"
#include "ops/quant/table.h"

/* Threads share blocks of this many elements, so that no two write to one cache line. */
enum { BLOCK = 256 };

typedef struct map_plan map_plan;

/* Makes `count` elements, from element `begin` on. */
typedef void map_function(const map_plan *plan, const acl_data *data, size_t begin, size_t count);

struct map_plan {
    const acl_cpu_kernels *kernels;
    map_function *map;
    double work; /* for each element */
    size_t count;
    acl_activation activation;
    acl_unary_params function;
    const uint8_t *table;
    size_t table_operand;
    acl_type other_type; /* the exponent's, or the side of a cast that need not be f32 */
};

static void map_blocks(const acl_cpu_call *call, acl_range blocks)
{
    const map_plan *plan = call->state;
    const size_t begin = blocks.begin * BLOCK, end = ACL_MIN(blocks.end * BLOCK, plan->count);
    plan->map(plan, call->data, begin, end - begin);
}

static acl_kernel kernel_of(const acl_prepare_context *context, const acl_node *node,
                            const char *algorithm, map_plan plan)
{
    plan.count = (size_t)acl_desc_count(acl_node_output(node, 0));
    const acl_cpu_loop loop = {map_blocks, acl_duplicate(context->arena, &plan, 1, sizeof plan),
                               acl_pieces(plan.count, BLOCK), BLOCK * plan.work};
    return acl_cpu_loop_kernel(context, algorithm, loop);
}

static const float *floats_in(const acl_data *data, size_t begin)
{
    return (const float *)data->inputs[0] + begin;
}

static float *floats_out(const acl_data *data, size_t begin)
{
    return (float *)data->outputs[0] + begin;
}

static void activate(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    const acl_cpu_kernels *kernels = plan->kernels;
    acl_cpu_activate(kernels, plan->activation, acl_cpu_source(kernels, data->inputs[0], begin),
                     acl_cpu_result(kernels, data->outputs[0], begin), count);
}

acl_kernel acl_cpu_activation(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                              const acl_node *node)
{
    map_plan plan = {kernels, activate};
    acl_node_is_activation(node, &plan.activation);
    plan.work = acl_activation_is_clamp(plan.activation) ? ACL_LIGHT_WORK : ACL_HEAVY_WORK;
    return kernel_of(context, node, "activation", plan);
}

static void apply_function(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    plan->kernels->unary(plan->function, floats_in(data, begin), floats_out(data, begin), count);
}

acl_kernel acl_cpu_unary(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    const acl_unary_params *function = node->params;
    const double work = function->kind <= ACL_UNARY_ROUND ? ACL_LIGHT_WORK : ACL_HEAVY_WORK;
    return kernel_of(context, node, "function",
                     (map_plan){kernels, apply_function, work, .function = *function});
}

static void raise_all(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    const acl_desc desc = {.type = plan->other_type};
    const float exponent = (float)acl_load(&desc, data->inputs[ACL_BINARY_B], 0);
    plan->kernels->power(floats_in(data, begin), exponent, floats_out(data, begin), count);
}

acl_kernel acl_cpu_pow(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    const acl_desc *exponent = acl_node_input(node, ACL_BINARY_B);
    if (acl_desc_count(exponent) != 1)
        return acl_cpu_binary(context, kernels, node);
    return kernel_of(context, node, "one exponent",
                     (map_plan){kernels, raise_all, ACL_HEAVY_WORK, .other_type = exponent->type});
}

static void cast_to_f32(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    const char *x = (const char *)data->inputs[0] + begin * acl_type_size(plan->other_type);
    plan->kernels->to_f32(plan->other_type, x, floats_out(data, begin), count);
}

static void cast_from_f32(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    void *y = acl_cpu_at(data->outputs[0], begin * acl_type_size(plan->other_type));
    plan->kernels->from_f32(plan->other_type, floats_in(data, begin), y, count);
}

acl_kernel acl_cpu_cast(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node)
{
    const acl_type from = acl_node_input(node, 0)->type, to = acl_node_output(node, 0)->type;
    const map_plan plan = {kernels, to == ACL_F32 ? cast_to_f32 : cast_from_f32, ACL_LIGHT_WORK,
                           .other_type = to == ACL_F32 ? from : to};
    return kernel_of(context, node, "conversion", plan);
}

static void look_up(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    plan->kernels->int8->look_up(plan->table,
                                 (const uint8_t *)data->inputs[plan->table_operand] + begin,
                                 acl_cpu_at(data->outputs[0], begin), 0, 1, count);
}

static acl_kernel prepare_table(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                                const acl_node *node)
{
    const map_plan plan = {kernels, look_up, ACL_LOOK_UP_WORK,
                           .table = acl_node_table(context->arena, node),
                           .table_operand = acl_table_operand(node)};
    return kernel_of(context, node, "table", plan);
}

const acl_cpu_quantised acl_cpu_int8_table = {acl_unless_table, prepare_table};
