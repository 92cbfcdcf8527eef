/* Attention, fused: a block of queries of one head goes through both GEMMs and the softmax while
 * its scores are in the cache.
 *
 * The queries are read where they lie and the results are written where they belong, so no head is
 * ever split off or merged. A thread packs a head's keys and values when it first meets that head.
 */

#include <string.h>

#include "backends/cpu/attention/heads.h"
#include "backends/cpu/gemm/gemm.h"

/* A block has BLOCK_TILES tiles of rows. A micro-kernel takes SPAN_BYTES of keys or values at a
 * time.
 */
enum { BLOCK_TILES = 6, MOST_ROWS = 64, SPAN_BYTES = 16384, SOFTMAX_WORK = 4 };

/* The two GEMMs of a block, over so many keys. */
typedef struct products {
    size_t keys;
    acl_gemm_plan by_keys, by_values;
} products;

typedef struct attention_plan {
    const acl_cpu_kernels *kernels;
    const acl_node *node;
    const acl_attention_params *params;
    const acl_target *target;
    size_t block_rows, blocks; /* in each head */
    size_t score_stride;
    products whole;
    /* In each thread's scratch, which starts with the number of the key head that it has packed. */
    size_t packed_keys, packed_values, scores, thread_bytes;
} attention_plan;

static acl_gemm_plan plan_gemm(const attention_plan *plan, acl_gemm gemm)
{
    gemm.rows = plan->block_rows;
    gemm.groups = 1;
    gemm.activation = acl_activation_of(ACL_ACTIVATION_NONE);
    gemm.span_bytes = SPAN_BYTES;
    acl_gemm_plan blocks = {gemm, plan->kernels};
    acl_gemm_plan_blocks(&blocks, plan->target, false);
    return blocks;
}

static void plan_products(const attention_plan *plan, size_t keys, products *planned)
{
    const acl_attention_params *params = plan->params;
    planned->keys = keys;
    planned->by_keys = plan_gemm(plan, (acl_gemm){.columns = keys,
                                                  .weights = {1, (size_t)params->size, 0, 1,
                                                              (size_t)params->key.token_stride},
                                                  .a_stride = (size_t)params->query.token_stride,
                                                  .c_stride = plan->score_stride});
    planned->by_values =
        plan_gemm(plan, (acl_gemm){.columns = (size_t)params->value_size,
                                   .weights = {1, keys, 0, (size_t)params->value.token_stride, 1},
                                   .a_stride = plan->score_stride,
                                   .c_stride = (size_t)params->result.token_stride});
}

typedef struct block {
    const attention_plan *plan;
    const products *products;
    acl_query first;
    int64_t length;    /* of its item's keys */
    size_t rows, seen; /* the queries, and the end of the keys that the last of them sees */
    float *keys, *values, *scores;
} block;

/* The keys take in the scale, as they are far fewer than the scores. */
static void pack_head(const block *self)
{
    const acl_attention_params *params = self->plan->params;
    const acl_gemm_plan *by_keys = &self->products->by_keys,
                        *by_values = &self->products->by_values;
    const acl_gemm_job keys = {by_keys, .b = acl_token_for(&self->first, &params->key, 0)};
    const acl_gemm_job values = {by_values, .b = acl_token_for(&self->first, &params->value, 0)};
    acl_gemm_pack_panels(&keys, 0, (acl_range){0, by_keys->panels}, self->keys);
    self->plan->kernels->statistics.rescale_row(
        self->keys, self->keys, (size_t)params->size * by_keys->padded_columns,
        (acl_rescaling){0, (float)params->scale, 0}, NULL, NULL);
    acl_gemm_pack_panels(&values, 0, (acl_range){0, by_values->panels}, self->values);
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

static acl_query query_of(const block *self, size_t row, acl_key_span *keys)
{
    acl_query query = self->first;
    query.token += (int64_t)row;
    *keys = acl_keys_seen(query.params, self->length, query.token);
    return query;
}

/* Turns a query's scores into weights, and gives their total. */
static float weigh(const block *self, size_t row)
{
    acl_key_span keys;
    const acl_query query = query_of(self, row, &keys);
    float *scores = self->scores + row * self->plan->score_stride;
    const size_t begin = (size_t)keys.begin & ~(query.kernels->lanes - 1),
                 end = acl_padded(query.kernels, (size_t)keys.end);
    acl_adjust_scores(&query, keys, scores + keys.begin);
    for (size_t key = begin; key < (size_t)keys.begin; key++)
        scores[key] = -INFINITY;
    for (size_t key = (size_t)keys.end; key < end; key++)
        scores[key] = -INFINITY;
    if (begin > 0)
        memset(scores, 0, begin * sizeof *scores);
    if (end < self->seen)
        memset(scores + end, 0, (self->seen - end) * sizeof *scores);
    return begin < end ? query.kernels->statistics.exponentiate(scores + begin, end - begin) : 0;
}

/* A weight of 0 does not hide a value that is not finite. Each query weighs all those that any
 * does, and if one shows in the first, each is mixed again from its own keys alone. */
static void mix_own_keys(const block *self)
{
    const acl_attention_params *params = self->plan->params;
    const size_t size = (size_t)params->value_size;
    if (isfinite(self->plan->kernels->statistics.reduce_row(
            ACL_REDUCTION_SUM, acl_query_result(&self->first), size, 0)))
        return;
    for (size_t row = 0; row < self->rows; row++) {
        acl_key_span keys;
        const acl_query query = query_of(self, row, &keys);
        query.kernels->mix_values(
            &(acl_head_rows){1, size, acl_query_result(&query), 0,
                             acl_token_for(&query, &params->value, keys.begin),
                             (size_t)(keys.end - keys.begin), (size_t)params->value.token_stride,
                             self->scores + row * self->plan->score_stride + keys.begin},
            false);
    }
}

/* The softmax's division is left to the results, which are mostly fewer than the scores. */
static void attend(const block *self)
{
    const acl_attention_params *params = self->plan->params;
    const acl_gemm_plan *by_keys = &self->products->by_keys,
                        *by_values = &self->products->by_values;
    float totals[MOST_ROWS] = {0};
    if (self->seen > 0) {
        multiply(self, by_keys, acl_query_elements(&self->first), self->keys, (size_t)params->size,
                 acl_pieces(self->seen, by_keys->config->tile_columns), self->scores);
        for (size_t row = 0; row < self->rows; row++)
            totals[row] = weigh(self, row);
        multiply(self, by_values, self->scores, self->values, self->seen, by_values->panels,
                 acl_query_result(&self->first));
        if (params->causal || params->window)
            mix_own_keys(self);
    }
    for (size_t row = 0; row < self->rows; row++) {
        acl_key_span keys;
        const acl_query query = query_of(self, row, &keys);
        acl_finish_query(&query, keys, totals[row]);
    }
}

static void attend_blocks(const acl_cpu_call *call, acl_range blocks)
{
    const attention_plan *plan = call->state;
    const acl_attention_params *params = plan->params;
    int64_t *packed_head = call->scratch;
    products shorter;
    shorter.keys = 0;

    acl_gemm_enter(plan->kernels->gemm);
    for (size_t index = blocks.begin; index < blocks.end; index++) {
        const int64_t head = (int64_t)(index / plan->blocks); /* counted through the batch */
        const int64_t item = head / params->heads,
                      length = acl_attention_length(plan->node, call->data, item);
        const size_t first = index % plan->blocks * plan->block_rows;
        const size_t end = ACL_MIN(first + plan->block_rows, (size_t)params->queries);
        if (length > 0 && length < params->keys && (size_t)length != shorter.keys)
            plan_products(plan, (size_t)length, &shorter);
        const block self = {
            .plan = plan,
            .products = length < params->keys ? &shorter : &plan->whole,
            .first = {plan->kernels, plan->node, params, call->data, item, head % params->heads,
                      (int64_t)first},
            .length = length,
            .rows = end - first,
            .seen = (size_t)acl_keys_seen(params, length, (int64_t)end - 1).end,
            .keys = acl_cpu_at(packed_head, plan->packed_keys),
            .values = acl_cpu_at(packed_head, plan->packed_values),
            .scores = acl_cpu_at(packed_head, plan->scores),
        };
        if (length > 0 && *packed_head != head / params->sharing)
            pack_head(&self);
        *packed_head = head / params->sharing;
        attend(&self);
    }
    acl_gemm_leave(plan->kernels->gemm);
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const attention_plan *plan = state;
    const acl_attention_params *params = plan->params;
    for (int thread = 0; thread < acl_pool_threads(pool); thread++)
        *(int64_t *)acl_cpu_at(data->scratch, (size_t)thread * plan->thread_bytes) = -1;
    const double score_work =
        (double)(params->size + params->value_size) / ACL_MULTIPLY_ADDS_PER_ELEMENT + SOFTMAX_WORK;
    acl_cpu_run_loop(&(acl_cpu_loop){attend_blocks, plan,
                                     (size_t)(params->batch * params->heads) * plan->blocks,
                                     score_work * (double)plan->block_rows * (double)params->keys,
                                     plan->thread_bytes},
                     data, pool);
}

acl_kernel acl_cpu_attention(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                             const acl_node *node)
{
    const acl_attention_params *params = node->params;
    if (params->queries <= 2)
        return acl_cpu_decoding_attention(context, kernels, node);
    attention_plan *plan = ACL_NEW(context->arena, attention_plan);
    *plan = (attention_plan){
        .kernels = kernels,
        .node = node,
        .params = params,
        .target = context->target,
        .block_rows = ACL_MIN(BLOCK_TILES * kernels->gemm->tile_rows, MOST_ROWS),
    };
    plan->block_rows = ACL_MIN(plan->block_rows, (size_t)params->queries);
    plan->blocks = acl_pieces((size_t)params->queries, plan->block_rows);

    /* An odd number of cache lines keeps the rows of a tile out of each other's sets. */
    const size_t line = ACL_ALIGNMENT / sizeof(float);
    plan->score_stride = (acl_pieces((size_t)params->keys, line) | 1) * line;
    plan_products(plan, (size_t)params->keys, &plan->whole);

    size_t *bytes = &plan->thread_bytes;
    acl_cpu_reserve(bytes, 1, sizeof(int64_t));
    plan->packed_keys = acl_cpu_reserve(bytes, 1, plan->whole.by_keys.matrix_bytes);
    plan->packed_values = acl_cpu_reserve(bytes, 1, plan->whole.by_values.matrix_bytes);
    plan->scores = acl_cpu_reserve(bytes, plan->score_stride, plan->block_rows * sizeof(float));

    acl_kernel kernel = {.algorithm = "fused attention", .state = plan, .run = run};
    kernel.scratch_bytes = acl_cpu_thread_scratch(context, plan->thread_bytes);
    return kernel;
}
