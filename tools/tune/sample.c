/* Seeds random operands for a step, and checks the results that a device gives for them. */

#include "tools/tune/sample.h"

#include <inttypes.h>
#include <math.h>

#include "backends/cpu/cpu.h"
#include "base/element.h"
#include "base/random.h"
#include "graph/check.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"

/* Multiply-adds that take the reference about a tenth of a second. */
#define MOST_FOR_REFERENCE 20000000
/* Of an element's size plus the result's root mean square. Sums in another order and Winograd's
 * rounding stay well within these, and a term that is lost or doubled does not. */
#define SINGLE_TOLERANCE 5e-4
#define HALF_TOLERANCE 1e-2

static void *allocate_for(acl_arena *arena, const acl_desc *desc)
{
    return acl_allocate_buffer(arena, (uint64_t)acl_desc_bytes(desc));
}

/* Plain integers may be indices, so they are 0 or 1. */
static const void *seeded_data(acl_arena *arena, const acl_desc *desc, acl_random *random)
{
    void *data = allocate_for(arena, desc);
    const bool is_float = acl_type_is_float(desc->type);
    const int64_t low = desc->quant.count ? acl_type_lowest(desc->type) : 0;
    const int64_t high = desc->quant.count ? acl_type_highest(desc->type) : 1;
    for (int64_t i = 0, count = acl_desc_count(desc); i < count; i++) {
        if (is_float)
            acl_store(desc, data, i, acl_random_float(random, -1, 1));
        else
            acl_store_integer(desc->type, data, i, acl_random_int(random, low, high));
    }
    return data;
}

/* Rows that a layer can quantise with no error: whole steps, which reach 127 in every block. */
static const void *seeded_steps(acl_arena *arena, const acl_node *layer, acl_random *random)
{
    const acl_desc *desc = acl_node_input(layer, ACL_DENSE_X);
    const int64_t depth = ((const acl_fully_connected_params *)layer->params)->depth;
    void *data = allocate_for(arena, desc);
    for (int64_t i = 0, count = acl_desc_count(desc); i < count; i++) {
        const bool is_first = i % depth % (ACL_LONGEST_STEP / 2) == 0;
        acl_store(desc, data, i,
                  is_first ? 127.0 / 128 : (double)acl_random_int(random, -127, 127) / 128);
    }
    return data;
}

/* With values of its own, so that they can be changed. */
static acl_node *copy_of(acl_arena *arena, const acl_node *node)
{
    acl_node *copy = acl_duplicate(arena, node, 1, sizeof *node);
    copy->arena = arena;
    copy->inputs.items =
        acl_duplicate(arena, node->inputs.items, node->inputs.count, sizeof(acl_use));
    copy->inputs.capacity = node->inputs.count;
    copy->outputs.items = ACL_NEW_ARRAY(arena, acl_value *, node->outputs.count);
    copy->outputs.capacity = node->outputs.count;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            copy->inputs.items[i].value =
                acl_duplicate(arena, acl_node_value(node, i), 1, sizeof(acl_value));
    for (size_t i = 0; i < node->outputs.count; i++)
        copy->outputs.items[i] = acl_duplicate(arena, node->outputs.items[i], 1, sizeof(acl_value));
    return copy;
}

const acl_node *tune_sample_of(acl_arena *arena, const acl_node *node)
{
    acl_node *sample = copy_of(arena, node);
    acl_random random = {1};
    for (size_t i = 0; i < sample->inputs.count; i++) {
        acl_value *operand = acl_node_value(sample, i);
        if (!operand || acl_constant_data(arena, operand))
            continue;
        const bool is_quantised =
            node->op == &acl_op_fully_connected && i == ACL_DENSE_X &&
            ((const acl_fully_connected_params *)node->params)->may_quantise_x &&
            acl_blocks_of(acl_node_value(node, ACL_DENSE_WEIGHT));
        operand->data = is_quantised ? seeded_steps(arena, node, &random)
                                     : seeded_data(arena, &operand->desc, &random);
    }
    return sample;
}

/* The same node with f32 for f16, in which the cpu is fast. NULL if the operator refuses that. */
static acl_node *widened(acl_arena *arena, const acl_node *sample)
{
    const acl_declaration *out = acl_node_input(sample, 0)->type == ACL_F16 ? NULL : sample->out;
    acl_node *wide = acl_node_retyped(acl_graph_create(arena, NULL), sample, ACL_F16,
                                      &(acl_desc){.type = ACL_F32}, out);
    for (size_t i = 0; wide && i < wide->inputs.count; i++) {
        acl_value *operand = acl_node_value(wide, i);
        if (!operand || operand->data)
            continue;
        void *data = allocate_for(arena, &operand->desc);
        acl_convert(acl_node_input(sample, i), acl_node_value(sample, i)->data, &operand->desc,
                    data);
        operand->data = data;
    }
    return wide;
}

static bool run_on_cpu(const acl_prepare_context *context, const acl_node *node)
{
    acl_prepare_context brief = *context;
    brief.arena = acl_arena_child(context->arena);
    brief.pool = acl_pool_create(brief.arena, context->target->threads);
    const void **inputs = ACL_NEW_ARRAY(brief.arena, const void *, node->inputs.count);
    void **outputs = ACL_NEW_ARRAY(brief.arena, void *, node->outputs.count);
    for (size_t i = 0; i < node->inputs.count; i++)
        inputs[i] = acl_node_value(node, i) ? acl_node_value(node, i)->data : NULL;
    for (size_t i = 0; i < node->outputs.count; i++) {
        outputs[i] = allocate_for(context->arena, acl_node_output(node, i));
        node->outputs.items[i]->data = outputs[i];
    }
    acl_kernel kernel = {0};
    const bool prepared = acl_backend_cpu.prepare(&brief, node, &kernel);
    if (prepared) {
        void *scratch = acl_allocate_buffer(brief.arena, kernel.scratch_bytes);
        kernel.run(kernel.state, &(acl_data){inputs, outputs, scratch}, brief.pool);
    }
    acl_arena_destroy(brief.arena);
    return prepared;
}

const acl_node *tune_answer_for(const acl_prepare_context *context, const acl_node *sample)
{
    if (sample->multiply_adds > MOST_FOR_REFERENCE) {
        const acl_node *wide = widened(context->arena, sample);
        if (wide && !acl_backend_cpu.refusal(wide, context->target))
            return run_on_cpu(context, wide) ? wide : NULL;
    }
    const acl_node *answer = copy_of(context->arena, sample);
    acl_node_evaluate(context->arena, answer);
    return answer;
}

static double root_mean_square(const acl_value *value)
{
    const int64_t count = acl_desc_count(&value->desc);
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const double element = acl_load(&value->desc, value->data, i);
        sum += isfinite(element) ? element * element : 0;
    }
    return sqrt(sum / (double)ACL_MAX(count, 1));
}

static bool floats_agree(acl_type type, double got, double wanted, double usual_size)
{
    if (type == ACL_F16) /* the answer may be wider, and so hold what a half cannot */
        wanted = acl_half_to_float(acl_float_to_half((float)wanted));
    if (!isfinite(wanted))
        return got == wanted || (isnan(got) && isnan(wanted));
    const double size = fabs(wanted) + usual_size;
    return fabs(got - wanted) <=
           (type == ACL_F16 ? HALF_TOLERANCE * size + 0x1p-24 : SINGLE_TOLERANCE * size);
}

/* A quantised element may be rounded the other way. */
static bool integers_agree(const acl_desc *desc, const void *actual, const void *expected,
                           int64_t index)
{
    const int64_t got = acl_load_integer(desc->type, actual, index);
    const int64_t wanted = acl_load_integer(desc->type, expected, index);
    return got == wanted || (desc->quant.count && imaxabs(got - wanted) == 1);
}

bool tune_trial_is_right(const acl_cl_trial *trial, const acl_node *answer, acl_phrase *why)
{
    for (size_t result = 0; result < answer->outputs.count; result++) {
        const acl_desc *desc = acl_node_output(trial->node, result);
        const void *actual = acl_cl_trial_result(trial, result);
        const acl_value *expected = answer->outputs.items[result];
        const double usual_size = root_mean_square(expected);
        const bool is_float = acl_type_is_float(desc->type);
        for (int64_t i = 0, count = acl_desc_count(desc); i < count; i++) {
            const double got = acl_load(desc, actual, i);
            const double wanted = acl_load(&expected->desc, expected->data, i);
            if (is_float ? floats_agree(desc->type, got, wanted, usual_size)
                         : integers_agree(desc, actual, expected->data, i))
                continue;
            *why = acl_phrase_of("its result is wrong: element %" PRId64 " is %g, not %g", i, got,
                                 wanted);
            return false;
        }
    }
    return true;
}
