/* Attention for a few queries, on keys and values as they lie. Each token is used too seldom to be
 * worth packing. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_ATTENTION_H
#define ACL_BACKENDS_CPU_UKERNELS_ATTENTION_H

#include "backends/cpu/ukernels/common.h"

enum { LINE_FLOATS = ACL_ALIGNMENT / sizeof(float) };

/* Asks for the line of this element of the stream ahead. */
TEMPLATE void prefetch_ahead(const acl_head_rows *job, size_t element)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may pass the end of the cache. */
    __builtin_prefetch((const void *)(job->ahead + element * sizeof(float)));
}

/* Up to 4 rows by KEYS sums, a vector of each row and one of a key. */
enum { KEYS = 4 };

/* Adds the products of one vector of the heads. */
TEMPLATE void score_lanes(int rows, vec sums[][KEYS], const acl_head_rows *job,
                          const float *const *keys, size_t at, size_t lanes)
{
    vec queries[ACL_MOST_HEAD_ROWS];
    UNROLLED (int r = 0; r < rows; r++)
        queries[r] = load_lanes(job->heads + (size_t)r * job->head_stride + at, lanes);
    UNROLLED (int j = 0; j < KEYS; j++) {
        const vec key = load_lanes(keys[j] + at, lanes);
        UNROLLED (int r = 0; r < rows; r++)
            sums[r][j] = vec_fma(key, queries[r], sums[r][j]);
    }
}

/* Leaves a vector for each row, of which each quarter adds up to a score. The last key stands in
 * for those that are missing. */
TEMPLATE void score_quad(int rows, const acl_head_rows *job, size_t first, vec *quarters)
{
    const float *keys[KEYS];
    vec sums[ACL_MOST_HEAD_ROWS][KEYS];
    UNROLLED (size_t j = 0; j < KEYS; j++) {
        keys[j] = job->tokens + ACL_MIN(first + j, job->count - 1) * job->token_stride;
        UNROLLED (int r = 0; r < rows; r++)
            sums[r][j] = vec_splat(0);
    }
    size_t at = 0;
    for (; at + LANES <= job->size; at += LANES) {
        UNROLLED (size_t i = 0; i < KEYS * LANES; i += LINE_FLOATS)
            prefetch_ahead(job, first * job->size + at * KEYS + i);
        score_lanes(rows, sums, job, keys, at, LANES);
    }
    if (at < job->size)
        score_lanes(rows, sums, job, keys, at, (job->size - at) % LANES);
    UNROLLED (int r = 0; r < rows; r++)
        quarters[r] = vec_add_pairs(vec_add_pairs(sums[r][0], sums[r][1]),
                                    vec_add_pairs(sums[r][2], sums[r][3]));
}

TEMPLATE void score_rows(int rows, acl_head_rows job, float scale)
{
    enum { QUADS = LANES / KEYS };
    for (size_t first = 0; first < job.count; first += LANES) {
        vec parts[QUADS][ACL_MOST_HEAD_ROWS];
        for (size_t quad = 0; quad < QUADS; quad++)
            score_quad(rows, &job, first + quad * KEYS, parts[quad]);
        UNROLLED (int r = 0; r < rows; r++) {
            UNROLLED (size_t level = 1; level <= __builtin_ctz(QUADS); level++)
                UNROLLED (size_t i = 0; i < (size_t)QUADS >> level; i++)
                    parts[i][r] = vec_add_pairs(parts[2 * i][r], parts[2 * i + 1][r]);
            vec_store(job.scores + (size_t)r * job.score_stride + first,
                      vec_mul(parts[0][r], vec_splat(scale)));
        }
    }
}

#define BY_ROWS(rows, function, ...)                                                               \
    if ((rows) == 1)                                                                               \
        function(1, __VA_ARGS__);                                                                  \
    else if ((rows) == 2)                                                                          \
        function(2, __VA_ARGS__);                                                                  \
    else if ((rows) == 3)                                                                          \
        function(3, __VA_ARGS__);                                                                  \
    else                                                                                           \
        function(ACL_MOST_HEAD_ROWS, __VA_ARGS__)

static void score_keys(const acl_head_rows *job, float scale)
{
    BY_ROWS(job->rows, score_rows, *job, scale);
}

/* Up to 4 rows by MIX_VECTORS sums, and as many vectors of a value. */
enum { MIX_VECTORS = REGISTERS / 8 };

TEMPLATE void mix_columns(int rows, int vectors, size_t lanes, acl_head_rows job, size_t column,
                          bool adds)
{
    vec sums[ACL_MOST_HEAD_ROWS][MIX_VECTORS];
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < vectors; v++)
            sums[r][v] =
                adds ? load_lanes(job.heads + (size_t)r * job.head_stride + column + v * LANES,
                                  lanes)
                     : vec_splat(0);
    const float *value = job.tokens + column;
    for (size_t j = 0; j < job.count; j++, value += job.token_stride) {
        UNROLLED (int i = 0; i < vectors * LANES; i += LINE_FLOATS)
            prefetch_ahead(&job, column * job.count + j * (size_t)vectors * LANES + (size_t)i);
        UNROLLED (int v = 0; v < vectors; v++)
            UNROLLED (int r = 0; r < rows; r++)
                sums[r][v] = scale_add(load_lanes(value + v * LANES, lanes),
                                       job.scores[(size_t)r * job.score_stride + j], sums[r][v]);
    }
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < vectors; v++)
            store_lanes(job.heads + (size_t)r * job.head_stride + column + v * LANES, sums[r][v],
                        lanes);
}

TEMPLATE void mix_rows(int rows, acl_head_rows job, bool adds)
{
    size_t column = 0;
    for (; column + MIX_VECTORS * LANES <= job.size; column += MIX_VECTORS * LANES)
        mix_columns(rows, MIX_VECTORS, LANES, job, column, adds);
    for (; column < job.size; column += LANES)
        mix_columns(rows, 1, lanes_at(column, job.size), job, column, adds);
}

static void mix_values(const acl_head_rows *job, bool adds)
{
    BY_ROWS(job->rows, mix_rows, *job, adds);
}

#endif
