/* quantize, dequantize, requantize and dynamic_quantize. Each takes pieces of its operand to f32,
 * and from there to its result. Bytes go through the micro-kernels, and other types one by one. */

#include <float.h>
#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_ukernels.h"
#include "base/element.h"
#include "ops/quant/quantize.h"

/* A scale that serves fewer neighbours than SHORT_STRETCH is written out for each of them. */
enum { PIECE = 2048, SHORT_STRETCH = 32 };

/* The operand or the result, and if it holds integers, what they stand for. */
typedef struct side {
    acl_type type, scale_type, zero_point_type;
    const void *scales, *zero_points; /* the latter may be NULL */
    acl_quantize_params layout;
} side;

typedef struct convert_plan {
    const acl_int8_kernels *kernels;
    side from, to;
    size_t count, piece;
    bool gives_scale, gives_zero_point; /* of dynamic_quantize */
} convert_plan;

/* Elements that have the scales at index, index + step and so on. */
typedef struct stretch {
    size_t index, step, count;
} stretch;

static stretch stretch_at(const acl_quantize_params *layout, size_t element, size_t end)
{
    const int64_t at = (int64_t)element, along = at % layout->extent;
    int64_t count = layout->inner > 1 ? layout->inner - at % layout->inner : layout->extent - along;
    if (layout->inner == 1 && layout->block > 0)
        count = ACL_MIN(count, layout->block - along % layout->block);
    return (stretch){(size_t)acl_scale_index(layout, at),
                     (layout->inner > 1) == (layout->block > 0),
                     ACL_MIN((size_t)count, end - element)};
}

static float scale_at(const side *own, size_t index)
{
    return own->scale_type == ACL_F32 ? ((const float *)own->scales)[index]
                                      : acl_half_to_float(((const uint16_t *)own->scales)[index]);
}

static int64_t zero_point_at(const side *own, size_t index)
{
    return own->zero_points
               ? acl_load_integer(own->zero_point_type, own->zero_points, (int64_t)index)
               : 0;
}

static bool has_long_stretches(const acl_quantize_params *layout)
{
    return layout->block > 0 ? layout->inner == 1 && layout->block >= SHORT_STRETCH
                             : layout->extent == 1 || layout->inner >= SHORT_STRETCH;
}

/* After how many elements the scales repeat. */
static size_t period_of(const acl_quantize_params *layout)
{
    return (size_t)(layout->extent * layout->inner * (layout->block > 0 ? layout->outer : 1));
}

/* The scales of some elements: of one stretch, or written out, when they may serve the next too. */
typedef struct scale_cache {
    float scales[PIECE + ACL_SLACK], zero_points[PIECE + ACL_SLACK];
    size_t phase, count; /* of those that are written out */
    bool has_subnormals;
} scale_cache;

static void put_scale(const side *own, size_t index, scale_cache *cache, size_t place)
{
    cache->scales[place] = scale_at(own, index);
    cache->zero_points[place] = (float)(zero_point_at(own, index) + acl_flip_of(own->type));
    cache->has_subnormals |= fabsf(cache->scales[place]) < FLT_MIN;
}

/* For bytes from `first`. Returns for how many, up to `end`, it holds. */
static size_t find_scaling(const side *own, size_t first, size_t end, scale_cache *cache,
                           acl_scaling *scaling)
{
    *scaling = (acl_scaling){cache->scales, cache->zero_points, !has_long_stretches(&own->layout),
                             acl_flip_of(own->type)};
    if (!scaling->varies) {
        const stretch even = stretch_at(&own->layout, first, end);
        cache->has_subnormals = false;
        put_scale(own, even.index, cache, 0);
        return even.count;
    }
    const size_t phase = first % period_of(&own->layout), count = end - first;
    if (cache->count >= count && cache->phase == phase)
        return count;
    cache->phase = phase;
    cache->has_subnormals = false;
    for (cache->count = 0; cache->count < count;) {
        const stretch next = stretch_at(&own->layout, first + cache->count, end);
        for (size_t i = 0; i < next.count; i++)
            put_scale(own, next.index + i * next.step, cache, cache->count++);
    }
    for (size_t i = count; i < count + ACL_SLACK; i++)
        cache->scales[i] = cache->zero_points[i] = 1;
    return count;
}

/* These take the first few of some elements, and return how many. `reals` starts with the first. */

static size_t read_some(const convert_plan *plan, const void *x, acl_range elements,
                        scale_cache *cache, float *reals)
{
    const side *own = &plan->from;
    if (own->type == ACL_F16) {
        for (size_t i = elements.begin; i < elements.end; i++)
            *reals++ = acl_half_to_float(((const uint16_t *)x)[i]);
        return elements.end - elements.begin;
    }
    if (acl_type_size(own->type) == 1) {
        acl_scaling scaling;
        const size_t count = find_scaling(own, elements.begin, elements.end, cache, &scaling);
        if (!cache->has_subnormals) {
            plan->kernels->dequantise(scaling, (const uint8_t *)x + elements.begin, reals, count);
            return count;
        }
    }
    const stretch next = stretch_at(&own->layout, elements.begin, elements.end);
    for (size_t i = 0, index = next.index; i < next.count; i++, index += next.step)
        reals[i] = acl_dequantize(acl_load_integer(own->type, x, (int64_t)(elements.begin + i)),
                                  scale_at(own, index), zero_point_at(own, index));
    return next.count;
}

static size_t write_some(const convert_plan *plan, void *y, acl_range elements, scale_cache *cache,
                         const float *reals)
{
    const side *own = &plan->to;
    if (own->type == ACL_F16) {
        for (size_t i = elements.begin; i < elements.end; i++)
            ((uint16_t *)y)[i] = acl_float_to_half(*reals++);
        return elements.end - elements.begin;
    }
    if (acl_type_size(own->type) == 1) {
        acl_scaling scaling;
        const size_t count = find_scaling(own, elements.begin, elements.end, cache, &scaling);
        plan->kernels->quantise(scaling, reals, (uint8_t *)y + elements.begin, count);
        return count;
    }
    const stretch next = stretch_at(&own->layout, elements.begin, elements.end);
    for (size_t i = 0, index = next.index; i < next.count; i++, index += next.step)
        acl_store_integer(
            own->type, y, (int64_t)(elements.begin + i),
            acl_quantize(reals[i], scale_at(own, index), zero_point_at(own, index), own->type));
    return next.count;
}

static void convert_pieces(const acl_cpu_call *call, acl_range pieces)
{
    const convert_plan *plan = call->state;
    const void *x = call->data->inputs[0];
    void *y = call->data->outputs[0];
    _Alignas(ACL_ALIGNMENT) float between[PIECE];
    scale_cache caches[2];
    for (size_t i = 0; i < ACL_COUNT(caches); i++) {
        caches[i].phase = caches[i].count = 0;
        caches[i].has_subnormals = false;
    }

    for (size_t piece = pieces.begin; piece < pieces.end; piece++) {
        const size_t first = piece * plan->piece, end = ACL_MIN(first + plan->piece, plan->count);
        float *made = plan->to.type == ACL_F32 ? (float *)y + first : between;
        const float *reals = plan->from.type == ACL_F32 ? (const float *)x + first : made;
        for (size_t at = first; plan->from.type != ACL_F32 && at < end;)
            at += read_some(plan, x, (acl_range){at, end}, &caches[0], made + (at - first));
        for (size_t at = first; plan->to.type != ACL_F32 && at < end;)
            at += write_some(plan, y, (acl_range){at, end}, &caches[1], reals + (at - first));
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const convert_plan *plan = state;
    acl_cpu_run_loop(&(acl_cpu_loop){convert_pieces, plan, acl_pieces(plan->count, plan->piece),
                                     ACL_LIGHT_WORK * (double)plan->piece},
                     data, pool);
}

static void run_with_operands(const void *state, const acl_data *data, acl_pool *pool)
{
    convert_plan plan = *(const convert_plan *)state;
    plan.from.scales = plan.to.scales = data->inputs[ACL_QUANTIZE_SCALE];
    plan.from.zero_points = plan.to.zero_points = data->inputs[ACL_QUANTIZE_ZERO_POINT];
    run(&plan, data, pool);
}

static side side_of(const acl_node *node, const acl_desc *desc)
{
    if (acl_is_quantised(desc))
        return (side){
            desc->type,         ACL_F32, ACL_I32, desc->quant.scales, desc->quant.zero_points,
            acl_scales_of(desc)};
    const acl_desc *scale = acl_node_input(node, ACL_QUANTIZE_SCALE);
    if (scale && !acl_type_is_float(desc->type))
        return (side){desc->type, scale->type, desc->type,
                      .layout = *(const acl_quantize_params *)node->params};
    return (side){desc->type, ACL_F32, ACL_I32, .layout = {1, 1, acl_desc_count(desc)}};
}

static convert_plan *plan_conversion(const acl_prepare_context *context,
                                     const acl_cpu_kernels *kernels, const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0);
    convert_plan *plan = ACL_NEW(context->arena, convert_plan);
    *plan = (convert_plan){kernels->int8, side_of(node, x), side_of(node, acl_node_output(node, 0)),
                           (size_t)acl_desc_count(x), PIECE};
    /* Pieces of whole periods all have the same scales. */
    const acl_quantize_params *layout =
        plan->from.layout.extent > 1 ? &plan->from.layout : &plan->to.layout;
    if (!has_long_stretches(layout) && period_of(layout) <= PIECE)
        plan->piece -= PIECE % period_of(layout);
    return plan;
}

static acl_kernel prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    if (acl_is_quantised_byte(acl_node_input(node, 0)) &&
        acl_is_quantised_byte(acl_node_output(node, 0)))
        return acl_cpu_int8_table.prepare(context, kernels, node);
    return (acl_kernel){
        .algorithm = "rescale",
        .state = plan_conversion(context, kernels, node),
        .run = acl_node_value(node, ACL_QUANTIZE_SCALE) ? run_with_operands : run,
    };
}

const acl_cpu_quantised acl_cpu_int8_convert = {NULL, prepare};

/* Each thread has a range in the scratch, on a cache line of its own. */
static void measure(const acl_cpu_call *call, acl_range elements)
{
    const convert_plan *plan = call->state;
    plan->kernels->widen_range((const float *)call->data->inputs[0] + elements.begin,
                               elements.end - elements.begin, call->scratch);
}

static void run_dynamic(const void *state, const acl_data *data, acl_pool *pool)
{
    convert_plan plan = *(const convert_plan *)state;
    const int threads = acl_pool_threads(pool);
    memset(data->scratch, 0, (size_t)threads * ACL_ALIGNMENT);
    acl_cpu_run_loop(&(acl_cpu_loop){measure, &plan, plan.count, 1, ACL_ALIGNMENT}, data, pool);
    float range[2] = {0};
    for (int thread = 0; thread < threads; thread++)
        plan.kernels->widen_range(acl_cpu_at(data->scratch, (size_t)thread * ACL_ALIGNMENT), 2,
                                  range);

    int32_t zero_point;
    const float scale = acl_dynamic_scale(range[0], range[1], &zero_point);
    plan.to.scales = &scale;
    plan.to.zero_points = &zero_point;
    run(&plan, data, pool);
    if (plan.gives_scale)
        *(float *)data->outputs[ACL_DYNAMIC_SCALE] = scale;
    if (plan.gives_zero_point)
        *(uint8_t *)data->outputs[ACL_DYNAMIC_ZERO_POINT] = (uint8_t)zero_point;
}

static acl_kernel prepare_dynamic(const acl_prepare_context *context,
                                  const acl_cpu_kernels *kernels, const acl_node *node)
{
    convert_plan *plan = plan_conversion(context, kernels, node);
    plan->gives_scale = acl_node_output(node, ACL_DYNAMIC_SCALE);
    plan->gives_zero_point = acl_node_output(node, ACL_DYNAMIC_ZERO_POINT);
    acl_kernel kernel = {.algorithm = "measure and rescale", .state = plan, .run = run_dynamic};
    kernel.scratch_bytes = acl_cpu_thread_scratch(context, ACL_ALIGNMENT);
    return kernel;
}

const acl_cpu_quantised acl_cpu_int8_dynamic = {NULL, prepare_dynamic};
