/* The micro-kernels on weights that lie in strips; see backend/strips.h. */

#ifndef ACL_BACKENDS_CPU_GEMM_STRIP_UKERNELS_H
#define ACL_BACKENDS_CPU_GEMM_STRIP_UKERNELS_H

#include "backend/strips.h"
#include "backends/cpu/gemm/config.h"

/* How many bytes ahead of a stream of weights they are prefetched. */
enum { ACL_STREAM_AHEAD = 8192 };

/* Some rows of A times the strips of so many columns. */
typedef struct acl_strip_product {
    const acl_strip_layout *layout;
    const char *strips;
    size_t rows, columns;
    const void *a;
    float *c;
    size_t c_stride;
    acl_epilogue epilogue;
    void *room;
} acl_strip_product;

/* Part of the depth of some strips, to be written as the panels of the f32 GEMM. */
typedef struct acl_strip_span {
    const acl_strip_layout *layout;
    const char *strips;
    size_t first, depth;
    size_t columns, panel_columns; /* the first is padded to whole vectors */
} acl_strip_span;

/* In float arithmetic. */
typedef struct acl_strip_kernels {
    /* A is one row, padded to whole steps, and then the sum of each step if there are zero points.
     * `room` has 16 floats for each step. */
    void (*gemv)(const acl_strip_product *job);
    void (*widen)(const acl_strip_span *span, float *panels);
} acl_strip_kernels;

/* In int8 arithmetic, for codes. A is quantised a step at a time, into tiles of `height` rows. For
 * each step a tile has [height][step] bytes, and then these for each row. */
enum { ACL_STEP_SCALES, ACL_STEP_STARTS, ACL_STEP_TOTALS, ACL_STEP_HEADERS };

static inline size_t acl_step_bytes(size_t step, size_t height)
{
    return height * (step + ACL_STEP_HEADERS * sizeof(float));
}

/* Of `room`, for each element of a panel's padded depth and each of its columns. */
enum { ACL_UNPACKED_BYTES = 3 };

typedef struct acl_block_kernels {
    const char *instruction;
    size_t tile_rows, tile_columns;
    /* `height` is 1 for the GEMV, or tile_rows. Rows from `rows` on become zeros. */
    void (*quantise)(const acl_strip_layout *layout, const float *x, size_t rows, size_t height,
                     void *tile);
    void (*gemv)(const acl_strip_product *job);
    void (*gemm)(const acl_strip_product *job); /* of one panel */
} acl_block_kernels;

#endif
