/* Attention, fused: a block of queries of one head goes through both GEMMs and the softmax while
 * its scores are in the cache.
 *
 * The queries are read where they lie and the results are written where they belong, so no head is
 * ever split off or merged. A thread packs a head's keys and values when it first meets that head.
 */

#include "ops/nn/attention.h"

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/gemm/gemm.h"

/* A block has BLOCK_TILES tiles of rows. A micro-kernel takes SPAN_BYTES of keys or values at a
 * time.
 */
enum { BLOCK_TILES = 6, MOST_ROWS = 64, SPAN_BYTES = 16384, SOFTMAX_WORK = 4 };

typedef struct attention_plan {
    const acl_cpu_kernels *kernels;
    const acl_attention_params *params;
    size_t keys, size, value_size;
    size_t block_rows, blocks; /* in each head */
    size_t score_stride;
    acl_gemm_plan by_keys, by_values; /* the two GEMMs of a block */
    bool has_bool_mask;
    /* In each thread's scratch, which starts with the number of the key head that it has packed. */
    size_t packed_keys, packed_values, scores, thread_bytes;
} attention_plan;

typedef struct block {
    const attention_plan *plan;
    const acl_data *data;
    int64_t item, head, first_token;
    size_t rows, seen; /* the queries, and the keys that the last of them sees */
    float *keys, *values, *scores;
} block;

static const float *token_at(const block *self, const acl_head_layout *layout, int64_t head,
                             int64_t token)
{
    return (const float *)self->data->inputs[layout->operand] +
           acl_head_token(layout, self->item, head, token);
}

/* The keys take in the scale, as they are far fewer than the scores. */
static void pack_head(const block *self)
{
    const attention_plan *plan = self->plan;
    const acl_attention_params *params = plan->params;
    const int64_t head = self->head / params->sharing;
    const acl_gemm_job keys = {&plan->by_keys, .b = token_at(self, &params->key, head, 0)};
    const acl_gemm_job values = {&plan->by_values, .b = token_at(self, &params->value, head, 0)};
    acl_gemm_pack_panels(&keys, 0, (acl_range){0, plan->by_keys.panels}, self->keys);
    plan->kernels->statistics.rescale_row(self->keys, self->keys,
                                          plan->size * plan->by_keys.padded_columns,
                                          (acl_rescaling){0, (float)params->scale, 0}, NULL, NULL);
    acl_gemm_pack_panels(&values, 0, (acl_range){0, plan->by_values.panels}, self->values);
}

/* The block's rows of A, times the first `depth` rows of the first `panels` of B. */
static void multiply(const block *self, const acl_gemm_plan *gemm, const float *a, const float *b,
                     size_t depth, size_t panels, float *c)
{
    const void *indirection[MOST_ROWS];
    const acl_gemm_job job = {gemm, a, .c = c, .epilogue = {.low = -INFINITY, .high = INFINITY}};
    acl_gemm_run_block(
        &(acl_gemm_block){&job, {0, self->rows}, {0, panels}, depth, b, indirection});
}

static void score_block(const block *self)
{
    const attention_plan *plan = self->plan;
    const float *queries = token_at(self, &plan->params->query, self->head, self->first_token);
    multiply(self, &plan->by_keys, queries, self->keys, plan->size,
             acl_pieces(self->seen, plan->by_keys.config->tile_columns), self->scores);
}

/* How many keys a query sees. */
static size_t keys_for(const block *self, int64_t token)
{
    return ACL_MIN(self->plan->params->causal ? (size_t)token + 1 : SIZE_MAX, self->seen);
}

static bool is_all_masked(const block *self, int64_t token)
{
    const acl_attention_params *params = self->plan->params;
    const void *mask = self->data->inputs[ACL_ATTENTION_MASK];
    const size_t keys = keys_for(self, token);
    size_t at = (size_t)acl_head_token(&params->mask, self->item, self->head, token);
    for (size_t key = 0; mask && key < keys; key++, at += (size_t)params->mask_key_stride)
        if (self->plan->has_bool_mask ? ((const uint8_t *)mask)[at] != 0
                                      : ((const float *)mask)[at] != -INFINITY)
            return false;
    return mask != NULL;
}

static void apply_mask(const block *self, int64_t token, float *scores, size_t count)
{
    const acl_attention_params *params = self->plan->params;
    const void *mask = self->data->inputs[ACL_ATTENTION_MASK];
    const size_t start = (size_t)acl_head_token(&params->mask, self->item, self->head, token);
    const size_t step = (size_t)params->mask_key_stride;
    if (self->plan->has_bool_mask) {
        for (size_t key = 0; key < count; key++)
            scores[key] = ((const uint8_t *)mask)[start + key * step] ? scores[key] : -INFINITY;
        return;
    }
    const float *numbers = (const float *)mask + start;
    self->plan->kernels->statistics.rescale_row(scores, scores, count,
                                                (acl_rescaling){0, 1, step ? 0 : numbers[0]}, NULL,
                                                step ? numbers : NULL);
}

static void mask_block(const block *self)
{
    const attention_plan *plan = self->plan;
    for (size_t row = 0; row < self->rows; row++) {
        const int64_t token = self->first_token + (int64_t)row;
        const size_t seen = keys_for(self, token);
        float *scores = self->scores + row * plan->score_stride;
        if (self->data->inputs[ACL_ATTENTION_MASK])
            apply_mask(self, token, scores, seen);
        for (size_t key = seen; key < acl_padded(plan->kernels, self->seen); key++)
            scores[key] = -INFINITY;
    }
}

static void mix_values(const block *self, float *y)
{
    const acl_gemm_plan *gemm = &self->plan->by_values;
    multiply(self, gemm, self->scores, self->values, self->seen, gemm->panels, y);
}

/* A weight of 0 does not hide a later value that is not finite. The first query weighs all those
 * that any does, and if one shows there, each query is mixed again from its own keys alone. */
static void mix_causally(const block *self, float *y, size_t y_stride)
{
    const attention_plan *plan = self->plan;
    if (isfinite(plan->kernels->statistics.reduce_row(ACL_REDUCTION_SUM, y, plan->value_size, 0)))
        return;
    for (size_t row = 0; row < self->rows; row++) {
        block one = *self;
        one.rows = 1;
        one.seen = keys_for(self, self->first_token + (int64_t)row);
        one.scores += row * plan->score_stride;
        mix_values(&one, y + row * y_stride);
    }
}

/* The softmax's division is left to the results, which are mostly fewer than the scores. */
static void attend(const block *self)
{
    const attention_plan *plan = self->plan;
    const acl_statistics_kernels *statistics = &plan->kernels->statistics;
    const acl_head_layout *layout = &plan->params->result;
    const size_t y_stride = (size_t)layout->token_stride;
    float *y = (float *)self->data->outputs[0] +
               acl_head_token(layout, self->item, self->head, self->first_token);

    score_block(self);
    mask_block(self);
    float totals[MOST_ROWS];
    for (size_t row = 0; row < self->rows; row++)
        totals[row] = statistics->exponentiate(self->scores + row * plan->score_stride,
                                               acl_padded(plan->kernels, self->seen));
    mix_values(self, y);
    if (plan->params->causal)
        mix_causally(self, y, y_stride);
    for (size_t row = 0; row < self->rows; row++, y += y_stride) {
        if (isnan(totals[row]) && plan->params->safe_softmax &&
            is_all_masked(self, self->first_token + (int64_t)row))
            memset(y, 0, plan->value_size * sizeof *y);
        else
            statistics->rescale_row(y, y, plan->value_size, (acl_rescaling){0, 1 / totals[row], 0},
                                    NULL, NULL);
    }
}

static void attend_blocks(const acl_cpu_call *call, acl_range blocks)
{
    const attention_plan *plan = call->state;
    const acl_attention_params *params = plan->params;
    int64_t *packed_head = call->scratch;

    acl_gemm_enter(plan->kernels->gemm);
    for (size_t index = blocks.begin; index < blocks.end; index++) {
        const int64_t head = (int64_t)(index / plan->blocks); /* counted through the batch */
        const size_t first = index % plan->blocks * plan->block_rows;
        const size_t end = ACL_MIN(first + plan->block_rows, (size_t)params->queries);
        const block self = {
            .plan = plan,
            .data = call->data,
            .item = head / params->heads,
            .head = head % params->heads,
            .first_token = (int64_t)first,
            .rows = end - first,
            .seen = params->causal ? ACL_MIN(end, plan->keys) : plan->keys,
            .keys = acl_cpu_at(packed_head, plan->packed_keys),
            .values = acl_cpu_at(packed_head, plan->packed_values),
            .scores = acl_cpu_at(packed_head, plan->scores),
        };
        if (*packed_head != head / params->sharing)
            pack_head(&self);
        *packed_head = head / params->sharing;
        attend(&self);
    }
    acl_gemm_leave(plan->kernels->gemm);
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const attention_plan *plan = state;
    for (int thread = 0; thread < acl_pool_threads(pool); thread++)
        *(int64_t *)acl_cpu_at(data->scratch, (size_t)thread * plan->thread_bytes) = -1;
    const double score_work =
        (double)(plan->size + plan->value_size) / ACL_MULTIPLY_ADDS_PER_ELEMENT + SOFTMAX_WORK;
    acl_cpu_run_loop(
        &(acl_cpu_loop){
            attend_blocks, plan, (size_t)(plan->params->batch * plan->params->heads) * plan->blocks,
            score_work * (double)plan->block_rows * (double)plan->keys, plan->thread_bytes},
        data, pool);
}

static acl_gemm_plan plan_gemm(const attention_plan *plan, const acl_target *target, acl_gemm gemm)
{
    gemm.rows = plan->block_rows;
    gemm.groups = 1;
    gemm.activation = acl_activation_of(ACL_ACTIVATION_NONE);
    gemm.span_bytes = SPAN_BYTES;
    acl_gemm_plan blocks = {gemm, plan->kernels};
    acl_gemm_plan_blocks(&blocks, target, false);
    return blocks;
}

acl_kernel acl_cpu_attention(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                             const acl_node *node)
{
    const acl_attention_params *params = node->params;
    const acl_desc *mask = acl_node_input(node, ACL_ATTENTION_MASK);
    attention_plan *plan = ACL_NEW(context->arena, attention_plan);
    *plan = (attention_plan){
        .kernels = kernels,
        .params = params,
        .keys = (size_t)params->keys,
        .size = (size_t)params->size,
        .value_size = (size_t)params->value_size,
        .block_rows = ACL_MIN(BLOCK_TILES * kernels->gemm->tile_rows, MOST_ROWS),
        .has_bool_mask = mask && mask->type == ACL_BOOL,
    };
    plan->block_rows = ACL_MIN(plan->block_rows, (size_t)params->queries);
    plan->blocks = acl_pieces((size_t)params->queries, plan->block_rows);

    /* An odd number of cache lines keeps the rows of a tile out of each other's sets. */
    const size_t line = ACL_ALIGNMENT / sizeof(float);
    plan->score_stride = (acl_pieces(plan->keys, line) | 1) * line;
    plan->by_keys =
        plan_gemm(plan, context->target,
                  (acl_gemm){.columns = plan->keys,
                             .weights = {1, plan->size, 0, 1, (size_t)params->key.token_stride},
                             .a_stride = (size_t)params->query.token_stride,
                             .c_stride = plan->score_stride});
    plan->by_values =
        plan_gemm(plan, context->target,
                  (acl_gemm){.columns = plan->value_size,
                             .weights = {1, plan->keys, 0, (size_t)params->value.token_stride, 1},
                             .a_stride = plan->score_stride,
                             .c_stride = (size_t)params->result.token_stride});

    size_t *bytes = &plan->thread_bytes;
    acl_cpu_reserve(bytes, 1, sizeof(int64_t));
    plan->packed_keys = acl_cpu_reserve(bytes, 1, plan->by_keys.matrix_bytes);
    plan->packed_values = acl_cpu_reserve(bytes, 1, plan->by_values.matrix_bytes);
    plan->scores = acl_cpu_reserve(bytes, plan->score_stride, plan->block_rows * sizeof(float));

    acl_kernel kernel = {.algorithm = "fused attention", .state = plan, .run = run};
    kernel.scratch_bytes = acl_cpu_thread_scratch(context, plan->thread_bytes);
    return kernel;
}
