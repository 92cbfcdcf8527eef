/* Attention for a token or two over a cache, as in flash decoding. The keys are cut into chunks,
 * which the threads share; each chunk gives a softmax of its own, and those are then merged. The
 * heads that share a key head read it together, and only the chunks that a query sees are read. */

#include <string.h>

#include "backends/cpu/attention/heads.h"

enum { CHUNK = 128, MOST_LANES = 16, STRETCH_BYTES = 8192 };

/* What a chunk gives for one query: these, ending in the weighted sum of its values. */
enum { PEAK, TOTAL, SCORES = MOST_LANES, MIXED = SCORES + CHUNK };

typedef struct decode_plan {
    const acl_cpu_kernels *kernels;
    const acl_node *node;
    size_t part_floats;
    size_t rows, bunches; /* the heads of one key head go in so many bunches of so many */
} decode_plan;

typedef struct decode_job {
    const decode_plan *plan;
    const acl_data *data;
    size_t first_chunk, chunks; /* of those that any query sees */
    size_t bunches;             /* of all the key heads */
    size_t together;            /* so many units lie interleaved, and go to one thread */
    size_t groups, tasks;       /* of such units */
    size_t stretch;             /* so many tokens of a group fit in L1, beside the next as many */
} decode_job;

/* Queries are counted through the batch, the tokens and the heads. */
static acl_query query_at(const decode_job *job, size_t index)
{
    const acl_attention_params *params = job->plan->node->params;
    const int64_t token = (int64_t)index / params->heads;
    return (acl_query){job->plan->kernels,
                       job->plan->node,
                       params,
                       job->data,
                       token / params->queries,
                       (int64_t)index % params->heads,
                       token % params->queries};
}

static acl_key_span keys_of(const acl_query *query)
{
    return acl_keys_seen(query->params, acl_attention_length(query->node, query->data, query->item),
                         query->token);
}

static float *part_of(const decode_job *job, size_t query, size_t chunk)
{
    return (float *)job->data->scratch + (query * job->chunks + chunk) * job->plan->part_floats;
}

/* A chunk whose keys are all hidden has a peak of minus infinity, and weights of 0. */
static void weigh(const acl_query *query, acl_key_span keys, float *part)
{
    float *scores = part + SCORES;
    const acl_statistics_kernels *statistics = &query->kernels->statistics;
    const size_t count = (size_t)(keys.end - keys.begin),
                 padded = acl_padded(query->kernels, count);
    acl_adjust_scores(query, keys, scores);
    for (size_t key = count; key < padded; key++)
        scores[key] = -INFINITY;
    part[PEAK] = (float)statistics->reduce_row(ACL_REDUCTION_MAX, scores, padded, 0);
    part[TOTAL] = part[PEAK] == -INFINITY ? 0 : statistics->exponentiate(scores, padded);
    if (part[PEAK] == -INFINITY)
        memset(scores, 0, count * sizeof *scores);
}

/* A bunch of heads of one query token, and one chunk of their keys. */
typedef struct unit {
    size_t first, rows, chunk;
    acl_query query;
    acl_key_span keys;
    const float *key, *value;
} unit;

/* They are counted through the tokens of the batch, the chunks, the key heads and their bunches. */
static unit unit_at(const decode_job *job, size_t index)
{
    const decode_plan *plan = job->plan;
    const acl_attention_params *params = plan->node->params;
    const size_t heads = (size_t)params->heads, sharing = (size_t)params->sharing;
    const size_t bunches = job->bunches, bunch = index % bunches;
    const size_t within = bunch % plan->bunches * plan->rows;
    unit self = {index / bunches / job->chunks * heads + bunch / plan->bunches * sharing + within,
                 ACL_MIN(sharing - within, plan->rows), index / bunches % job->chunks};
    self.query = query_at(job, self.first);
    const acl_key_span all = keys_of(&self.query);
    const int64_t start = (int64_t)((job->first_chunk + self.chunk) * CHUNK);
    self.keys.begin = ACL_MAX(all.begin, start);
    self.keys.end = ACL_MAX(ACL_MIN(all.end, start + CHUNK), self.keys.begin);
    self.key = acl_token_for(&self.query, &params->key, self.keys.begin);
    self.value = acl_token_for(&self.query, &params->value, self.keys.begin);
    return self;
}

/* Takes a group through its keys or its values. Memory gives most to a stream that is read once,
 * and a head among others is none. So the units take turns on each stretch of tokens, and each
 * prefetches its share of the next stretch, which at the end is at `then`. */
static void sweep(const decode_job *job, const unit *first, bool mixes, const float *then)
{
    const decode_plan *plan = job->plan;
    const acl_attention_params *params = first->query.params;
    const size_t count = (size_t)(first->keys.end - first->keys.begin);
    const size_t sharing = (size_t)params->sharing, part_stride = job->chunks * plan->part_floats;
    const size_t size = (size_t)(mixes ? params->value_size : params->size);
    const size_t stride = (size_t)(mixes ? params->value : params->key).token_stride;
    const float *const tokens = mixes ? first->value : first->key;
    float *const queries = (float *)acl_query_elements(&first->query);
    const size_t query_stride = (size_t)params->query.head_stride;
    const size_t heads = job->together > 1 ? (size_t)params->heads : first->rows;
    for (size_t at = 0; at < count; at += job->stretch) {
        const size_t length = ACL_MIN(job->stretch, count - at);
        const float *ahead = at + length < count ? tokens + (at + length) * stride : then;
        for (size_t shared = 0, key_head = 0; shared < heads; shared += sharing, key_head++) {
            const size_t end = ACL_MIN(shared + sharing, heads);
            for (size_t head = shared; head < end; head += plan->rows) {
                float *part = part_of(job, first->first + head, first->chunk);
                const acl_head_rows rows = {
                    ACL_MIN(end - head, plan->rows),
                    size,
                    mixes ? part + MIXED : queries + head * query_stride,
                    mixes ? part_stride : query_stride,
                    tokens + at * stride + key_head * size,
                    length,
                    stride,
                    part + SCORES + at,
                    part_stride,
                    (uintptr_t)ahead + key_head * job->stretch * size * sizeof(float),
                };
                if (mixes)
                    plan->kernels->mix_values(&rows, at > 0);
                else
                    plan->kernels->score_keys(&rows, (float)params->scale);
            }
        }
    }
}

static void attend(const decode_job *job, const unit *first, const float *next_key)
{
    acl_query query = first->query;
    const size_t heads = job->together > 1 ? (size_t)query.params->heads : first->rows;
    sweep(job, first, false, first->value);
    for (size_t i = 0; i < heads; i++, query.head++)
        weigh(&query, first->keys, part_of(job, first->first + i, first->chunk));
    sweep(job, first, true, next_key);
}

static void merge_queries(const void *context, acl_range queries, int thread)
{
    (void)thread;
    const decode_job *job = context;
    for (size_t index = queries.begin; index < queries.end; index++) {
        const acl_query query = query_at(job, index);
        const acl_key_span keys = keys_of(&query);
        const size_t first = (size_t)keys.begin / CHUNK - job->first_chunk;
        const size_t end =
            keys.begin < keys.end ? acl_pieces((size_t)keys.end, CHUNK) - job->first_chunk : first;
        float peak = -INFINITY, total = 0, *y = acl_query_result(&query);
        for (size_t chunk = first; chunk < end; chunk++)
            peak = fmaxf(peak, part_of(job, index, chunk)[PEAK]);
        for (size_t chunk = first; chunk < end; chunk++) {
            const float *part = part_of(job, index, chunk), share = expf(part[PEAK] - peak);
            total += share * part[TOTAL];
            query.kernels->statistics.rescale_row(part + MIXED, y, (size_t)query.params->value_size,
                                                  (acl_rescaling){0, share, 0}, NULL,
                                                  chunk > first ? y : NULL);
        }
        acl_finish_query(&query, keys, total);
    }
}

static void attend_groups(const void *context, size_t task, int thread)
{
    (void)thread;
    const decode_job *job = context;
    const acl_range groups = acl_range_part(job->groups, job->tasks, task);
    unit next = unit_at(job, groups.begin * job->together);
    const int64_t floats = (next.keys.end - next.keys.begin) * next.query.params->key.token_stride;
    for (size_t at = 0; at < ACL_MIN((size_t)floats, STRETCH_BYTES / sizeof(float));
         at += ACL_ALIGNMENT / sizeof(float))
        __builtin_prefetch(next.key + at);
    for (size_t group = groups.begin; group < groups.end; group++) {
        const unit first = next;
        if (group + 1 < groups.end)
            next = unit_at(job, (group + 1) * job->together);
        if (first.keys.begin < first.keys.end)
            attend(job, &first, next.key);
    }
}

static bool is_interleaved(const acl_head_layout *layout, int64_t heads, int64_t size)
{
    return layout->head_stride == size && layout->token_stride == heads * size;
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const decode_plan *plan = state;
    const acl_attention_params *params = plan->node->params;
    acl_key_span all = {params->keys, 0};
    for (int64_t item = 0; item < params->batch; item++) {
        const int64_t length = acl_attention_length(plan->node, data, item);
        all.begin = ACL_MIN(all.begin, acl_keys_seen(params, length, 0).begin);
        all.end = ACL_MAX(all.end, acl_keys_seen(params, length, params->queries - 1).end);
    }
    const int64_t key_heads = params->heads / params->sharing;
    const size_t first = (size_t)all.begin / CHUNK,
                 tokens = (size_t)(params->batch * params->queries);
    decode_job job = {plan, data, first, acl_pieces((size_t)all.end, CHUNK) - first,
                      (size_t)key_heads * plan->bunches};
    const double reads = (double)(tokens * job.bunches) * (double)(all.end - all.begin) *
                         (double)(params->size + params->value_size);
    const int threads = acl_pool_threads(pool);
    const size_t tasks = ACL_MIN(acl_cpu_task_count(threads, reads), (size_t)threads);
    const bool are_streams = is_interleaved(&params->key, key_heads, params->size) &&
                             is_interleaved(&params->value, key_heads, params->value_size);
    job.together = are_streams && tokens * job.chunks >= tasks ? job.bunches : 1;
    job.groups = tokens * job.chunks * job.bunches / job.together;
    job.tasks = ACL_MIN(tasks, job.groups);
    const size_t token_bytes =
        acl_pieces(job.together, plan->bunches) * (size_t)params->size * sizeof(float);
    job.stretch = acl_pieces(STRETCH_BYTES, ACL_MAX(token_bytes, 1U) * MOST_LANES) * MOST_LANES;
    job.stretch = ACL_MIN(job.stretch, CHUNK);
    acl_pool_run(pool, job.tasks, attend_groups, &job);
    acl_cpu_share(pool, tokens * (size_t)params->heads, (double)(job.chunks * plan->part_floats),
                  merge_queries, &job);
}

acl_kernel acl_cpu_decoding_attention(const acl_prepare_context *context,
                                      const acl_cpu_kernels *kernels, const acl_node *node)
{
    const acl_attention_params *params = node->params;
    const size_t sharing = (size_t)params->sharing;
    const size_t rows = acl_pieces(sharing, acl_pieces(sharing, ACL_MOST_HEAD_ROWS));
    const decode_plan plan = {kernels, node,
                              MIXED + (size_t)acl_round_up(params->value_size, MOST_LANES), rows,
                              acl_pieces(sharing, rows)};
    acl_kernel kernel = {.algorithm = "decoding attention",
                         .state = acl_duplicate(context->arena, &plan, 1, sizeof plan),
                         .run = run};
    size_t query_bytes = 0;
    acl_cpu_reserve(&query_bytes, acl_pieces((size_t)params->keys, CHUNK),
                    plan.part_floats * sizeof(float));
    acl_cpu_reserve(&kernel.scratch_bytes,
                    (size_t)(params->batch * params->queries * params->heads), query_bytes);
    return kernel;
}
