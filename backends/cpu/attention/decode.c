/* Attention for a token or two over a cache, as in flash decoding. The keys are cut into chunks,
 * which the threads share; each chunk gives a softmax of its own, and those are then merged. The
 * heads that share a key head read it together, and only the chunks that a query sees are read. */

#include <string.h>

#include "backends/cpu/attention/heads.h"

enum { CHUNK = 64, MOST_LANES = 16 };

/* What a chunk gives for one query: these, and then the weighted sum of its values. */
enum { PEAK, TOTAL, PART_HEADER = MOST_LANES };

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
static void weigh(const acl_query *query, acl_key_span keys, float *scores, float *part)
{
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

static void attend(const decode_job *job, const unit *self, uintptr_t keys_ahead,
                   uintptr_t values_ahead)
{
    acl_query query = self->query;
    const acl_attention_params *params = query.params;
    _Alignas(ACL_ALIGNMENT) float scores[ACL_MOST_HEAD_ROWS * CHUNK];
    acl_head_rows heads = {self->rows,
                           (size_t)params->size,
                           (float *)acl_query_elements(&query),
                           (size_t)params->query.head_stride,
                           self->key,
                           (size_t)(self->keys.end - self->keys.begin),
                           (size_t)params->key.token_stride,
                           scores,
                           CHUNK,
                           keys_ahead};
    query.kernels->score_keys(&heads, (float)params->scale);
    for (size_t row = 0; row < self->rows; row++, query.head++)
        weigh(&query, self->keys, scores + row * CHUNK,
              part_of(job, self->first + row, self->chunk));
    heads.size = (size_t)params->value_size;
    heads.heads = part_of(job, self->first, self->chunk) + PART_HEADER;
    heads.head_stride = job->chunks * job->plan->part_floats;
    heads.tokens = self->value;
    heads.token_stride = (size_t)params->value.token_stride;
    heads.ahead = values_ahead;
    query.kernels->mix_values(&heads);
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
            query.kernels->statistics.rescale_row(
                part + PART_HEADER, y, (size_t)query.params->value_size,
                (acl_rescaling){0, share, 0}, NULL, chunk > first ? y : NULL);
        }
        acl_finish_query(&query, keys, total);
    }
}

static void prefetch_floats(const float *first, int64_t count)
{
    for (int64_t i = 0; i < count; i += ACL_ALIGNMENT / sizeof(float))
        __builtin_prefetch(first + i, 0, 2);
}

/* Memory gives most to a stream, and a head among others is none. So while a thread works on one
 * group, each of its units prefetches a stretch of the next. */
static void attend_groups(const void *context, size_t task, int thread)
{
    (void)thread;
    const decode_job *job = context;
    const acl_attention_params *params = job->plan->node->params;
    const acl_range groups = acl_range_part(job->groups, job->tasks, task);
    unit next = unit_at(job, groups.begin * job->together);
    if (job->together > 1) {
        prefetch_floats(next.key, (next.keys.end - next.keys.begin) * params->key.token_stride);
        prefetch_floats(next.value, (next.keys.end - next.keys.begin) * params->value.token_stride);
    }
    for (size_t group = groups.begin; group < groups.end; group++) {
        const unit first = next;
        if (group + 1 < groups.end)
            next = unit_at(job, (group + 1) * job->together);
        for (size_t i = 0; i < job->together && first.keys.begin < first.keys.end; i++) {
            const unit self = i > 0 ? unit_at(job, group * job->together + i) : first;
            const size_t share = i / job->plan->bunches * CHUNK * sizeof(float);
            attend(job, &self, (uintptr_t)next.key + share * (size_t)params->size,
                   (uintptr_t)next.value + share * (size_t)params->value_size);
        }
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
                              PART_HEADER + (size_t)acl_round_up(params->value_size, MOST_LANES),
                              rows, acl_pieces(sharing, rows)};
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
