/* Operators that make each element from the one in its place: the activations, the other unary
 * functions, powers with one exponent, and casts. In int8, all are look-ups in a table. */

#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_ukernels.h"
#include "backends/cpu/typed_ukernels.h"
#include "base/element.h"
#include "ops/quant/table.h"

/* Threads part at multiples of BLOCK elements, so that no two write to one cache line. What needs a
 * buffer takes a PIECE at a time. */
enum { BLOCK = 256, PIECE = 1024 };

typedef struct map_plan map_plan;

/* Makes `count` elements, from element `begin` on. */
typedef void map_function(const map_plan *plan, const acl_data *data, size_t begin, size_t count);

struct map_plan {
    const acl_cpu_kernels *kernels;
    map_function *map;
    double work; /* for each element */
    const acl_node *node;
    acl_type from, to; /* the types of the first operand and of the result */
    size_t count;
    acl_activation activation;
    acl_unary_params function;
    const uint8_t *table;
    size_t table_operand;
};

static void map_elements(const acl_cpu_call *call, acl_range elements)
{
    const map_plan *plan = call->state;
    const size_t begin = elements.begin - elements.begin % BLOCK;
    const size_t end = elements.end - (elements.end < plan->count ? elements.end % BLOCK : 0);
    plan->map(plan, call->data, begin, end - begin);
}

static acl_kernel kernel_of(const acl_prepare_context *context, const acl_node *node,
                            const char *algorithm, map_plan plan)
{
    plan.node = node;
    plan.from = acl_node_input(node, 0)->type;
    plan.to = acl_node_output(node, 0)->type;
    plan.count = (size_t)acl_desc_count(acl_node_output(node, 0));
    const acl_cpu_loop loop = {map_elements, acl_duplicate(context->arena, &plan, 1, sizeof plan),
                               plan.count, plan.work};
    return acl_cpu_loop_kernel(context, algorithm, loop);
}

static const void *elements_in(const map_plan *plan, const acl_data *data, size_t begin)
{
    return (const char *)data->inputs[0] + begin * acl_type_size(plan->from);
}

static void *elements_out(const map_plan *plan, const acl_data *data, size_t begin)
{
    return acl_cpu_at(data->outputs[0], begin * acl_type_size(plan->to));
}

static const acl_typed_kernels *typed_for(const map_plan *plan, acl_type type)
{
    return plan->kernels->typed->of[type];
}

static void activate(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    const void *x = elements_in(plan, data, begin);
    void *y = elements_out(plan, data, begin);
    if (plan->from != ACL_F64)
        acl_cpu_activate(plan->kernels, plan->activation, x, y, count);
    else if (!plan->kernels->typed->activate_f64(plan->activation.kind, x, y, count))
        for (size_t i = 0; i < count; i++)
            ((double *)y)[i] = acl_activate(plan->activation, ((const double *)x)[i]);
}

acl_kernel acl_cpu_activation(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                              const acl_node *node)
{
    map_plan plan = {kernels, activate};
    acl_node_is_activation(node, &plan.activation);
    plan.work = acl_activation_is_clamp(plan.activation) ? ACL_LIGHT_WORK : ACL_HEAVY_WORK;
    return kernel_of(context, node, "activation", plan);
}

static void clamp(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    const acl_typed_kernels *typed = typed_for(plan, plan->from);
    acl_wide wide[2], bounds[2];
    if (acl_type_is_float(plan->from)) {
        acl_clamp_real_bounds(plan->node, data, &wide[0].real, &wide[1].real);
        typed->from_reals(wide, bounds, 2);
    } else {
        acl_clamp_integer_bounds(plan->node, data, &wide[0].whole, &wide[1].whole);
        typed->from_wholes(wide, bounds, 2);
    }
    typed->clamp(elements_in(plan, data, begin), bounds, elements_out(plan, data, begin), count);
}

acl_kernel acl_cpu_clamp(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    if (acl_node_input(node, 0)->type == ACL_F16)
        return acl_cpu_activation(context, kernels, node);
    return kernel_of(context, node, "activation", (map_plan){kernels, clamp, ACL_LIGHT_WORK});
}

static void apply_function(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    const void *x = elements_in(plan, data, begin);
    void *y = elements_out(plan, data, begin);
    if (plan->from == ACL_F32) {
        plan->kernels->unary(plan->function, x, y, count);
        return;
    }
    /* The pieces are the same on any number of threads, and so is the way that each takes. */
    const size_t size = acl_type_size(plan->from), piece = plan->from == ACL_F64 ? BLOCK : count;
    for (size_t first = 0; first < count; first += piece) {
        const size_t end = ACL_MIN(first + piece, count);
        if (!typed_for(plan, plan->from)
                 ->unary(plan->function.kind, (const char *)x + first * size,
                         acl_cpu_at(y, first * size), end - first))
            for (size_t i = first; i < end; i++)
                ((double *)y)[i] = acl_unary_on_floats(plan->node, ((const double *)x)[i]);
    }
}

acl_kernel acl_cpu_unary(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    const acl_unary_params *function = node->params;
    const double work = function->kind <= ACL_UNARY_ROUND ? ACL_LIGHT_WORK : ACL_HEAVY_WORK;
    return kernel_of(context, node, "function",
                     (map_plan){kernels, apply_function, work, .function = *function});
}

static void invert(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    _Alignas(ACL_ALIGNMENT) uint8_t flips[4 * PIECE];
    const uint8_t *x = elements_in(plan, data, begin);
    uint8_t *y = elements_out(plan, data, begin);
    const size_t bytes = count * acl_type_size(plan->from);
    memset(flips, plan->from == ACL_BOOL ? 1 : UINT8_MAX, ACL_MIN(bytes, sizeof flips));
    for (size_t i = 0; i < bytes; i += sizeof flips)
        typed_for(plan, ACL_U8)
            ->binary(ACL_BINARY_XOR, x + i, flips, y + i, ACL_MIN(bytes - i, sizeof flips));
}

acl_kernel acl_cpu_not(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    return kernel_of(context, node, "function", (map_plan){kernels, invert, ACL_LIGHT_WORK});
}

/* Of other types than f32, only a square needs no call for each element. */
static void raise_all(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    const void *x = elements_in(plan, data, begin), *exponent = data->inputs[ACL_BINARY_B];
    void *y = elements_out(plan, data, begin);
    const double number = acl_load(acl_node_input(plan->node, ACL_BINARY_B), exponent, 0);
    if (plan->from == ACL_F32)
        plan->kernels->power(x, (float)number, y, count);
    else if (number == 2)
        typed_for(plan, plan->from)->binary(ACL_BINARY_MUL, x, x, y, count);
    else if (plan->from == ACL_F64)
        for (size_t i = 0; i < count; i++)
            ((double *)y)[i] = pow(((const double *)x)[i], number);
    else
        for (int64_t i = 0; i < (int64_t)count; i++)
            acl_store_integer(
                plan->from, y, i,
                acl_binary_on_integers(
                    ACL_BINARY_POW, acl_load_integer(plan->from, x, i),
                    acl_load_integer(acl_node_input(plan->node, ACL_BINARY_B)->type, exponent, 0)));
}

acl_kernel acl_cpu_pow(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    if (acl_desc_count(acl_node_input(node, ACL_BINARY_B)) != 1)
        return acl_cpu_binary(context, kernels, node);
    return kernel_of(context, node, "one exponent", (map_plan){kernels, raise_all, ACL_HEAVY_WORK});
}

/* Whether the f32 micro-kernels convert it in vectors. */
static bool is_narrow(acl_type type)
{
    return acl_type_size(type) <= sizeof(float) && type != ACL_U32;
}

/* At most a PIECE. All other ways lead through the widest type of the operand's kind, and those to
 * and from f16 through f32. */
static void convert(const map_plan *plan, acl_type from, const void *x, acl_type to, void *y,
                    size_t count)
{
    _Alignas(ACL_ALIGNMENT) acl_wide wide[PIECE];
    const bool is_real = acl_type_is_float(from);
    if (to == ACL_BOOL) {
        typed_for(plan, from)->to_bools(x, y, count);
    } else if (to == ACL_F32 && is_narrow(from)) {
        plan->kernels->to_f32(from, x, y, count);
    } else if (from == ACL_F32 && is_narrow(to)) {
        plan->kernels->from_f32(to, x, y, count);
    } else if (to == (is_real ? ACL_F64 : ACL_I64)) {
        typed_for(plan, from)->widen(x, y, count);
    } else {
        if (acl_type_size(from) < sizeof *wide) {
            typed_for(plan, from)->widen(x, wide, count);
            x = wide;
        }
        (is_real ? typed_for(plan, to)->from_reals : typed_for(plan, to)->from_wholes)(x, y, count);
    }
}

static void cast(const map_plan *plan, const acl_data *data, size_t begin, size_t count)
{
    const bool has_f16 = plan->from == ACL_F16 || plan->to == ACL_F16;
    const bool has_f32 = plan->from == ACL_F32 || plan->to == ACL_F32;
    const size_t piece = plan->to == ACL_F32 && is_narrow(plan->from) ? count : PIECE;
    for (const size_t end = begin + count; begin < end; begin += piece) {
        const void *x = elements_in(plan, data, begin);
        void *y = elements_out(plan, data, begin);
        const size_t length = ACL_MIN(end - begin, piece);
        _Alignas(ACL_ALIGNMENT) float between[PIECE];
        if (has_f16 && !has_f32) {
            convert(plan, plan->from, x, ACL_F32, between, length);
            convert(plan, ACL_F32, between, plan->to, y, length);
        } else {
            convert(plan, plan->from, x, plan->to, y, length);
        }
    }
}

acl_kernel acl_cpu_cast(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node)
{
    return kernel_of(context, node, "conversion", (map_plan){kernels, cast, ACL_LIGHT_WORK});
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

typedef struct glu_plan {
    const acl_cpu_kernels *kernels;
    acl_activation gate;
    size_t units;
} glu_plan;

static void gate_rows(const acl_cpu_call *call, acl_range rows)
{
    const glu_plan *plan = call->state;
    const acl_cpu_kernels *kernels = plan->kernels;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const void *x = acl_cpu_source(kernels, call->data->inputs[0], 2 * row * plan->units);
        const void *values = acl_cpu_source(kernels, x, plan->units);
        void *y = acl_cpu_result(kernels, call->data->outputs[0], row * plan->units);
        acl_cpu_activate(kernels, plan->gate, x, y, plan->units);
        kernels->binary(ACL_BINARY_MUL, (acl_strided){y}, (acl_strided){values}, y, 1, plan->units);
    }
}

acl_kernel acl_cpu_glu(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    const acl_desc *y = acl_node_output(node, 0);
    const glu_plan plan = {kernels, *(const acl_activation *)node->params,
                           (size_t)y->shape[y->rank - 1]};
    return acl_cpu_loop_kernel(
        context, "gated rows",
        (acl_cpu_loop){gate_rows, acl_duplicate(context->arena, &plan, 1, sizeof plan),
                       (size_t)acl_desc_span(y, 0, y->rank - 1),
                       (ACL_HEAVY_WORK + ACL_LIGHT_WORK) * (double)plan.units});
}
