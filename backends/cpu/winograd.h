/* Winograd's convolution. A block of tiles is transformed into points. For each slab of filters,
 * each point is then a matrix product, [tiles][depth] by [depth][slab], whose sums are transformed
 * into outputs.
 *
 * Each axis has its own F(m, r). An axis of stride s is s phases, each of which takes every s-th
 * pixel and tap and so has stride 1. The products sum over the phases as they do over the channels:
 * 7 by 7 taps of 3 channels at stride 2 are 4 by 4 taps, to a depth of 12.
 *
 * Transformed weights are several times the size of the taps. Where memory is short, or fetching
 * them would take longer than making them, only the taps are kept, and each run transforms a chunk
 * of channels at a time into the first cache: "on the fly". */

#ifndef ACL_CPU_WINOGRAD_H
#define ACL_CPU_WINOGRAD_H

#include "backends/cpu/conv.h"
#include "backends/cpu/winograd_kernels.h"

/* Channels whose weights are transformed together. With a power of two, all their taps would fall
 * in the same sets of the cache. */
enum { ACL_WINOGRAD_CHUNK = 48 };

typedef struct acl_winograd_axis {
    const acl_winograd_kernels *size;
    size_t kernel, phases, tiles;
} acl_winograd_axis;

/* What decides the results, and so may not depend on the threads. */
typedef struct acl_winograd_form {
    acl_winograd_axis down, across;
    bool on_the_fly;
} acl_winograd_form;

typedef struct acl_winograd_plan {
    const acl_cpu_kernels *kernels;
    const acl_conv_params *params;
    acl_winograd_form form;
    size_t points, tiles, channels, depth, filters;

    /* [panels][points][depth][columns] or, on the fly, [panels][chunks][taps][channels][columns] */
    const void *packed;
    size_t panel_columns, column_size; /* the latter in elements */

    /* A task is one slab of one block. A slab is one panel or, `in_place`, all of them: then each
     * point's sums overwrite the inputs of the point before it, which are still in the cache. */
    size_t blocks, slabs, slab_columns;
    bool in_place;

    /* A thread's scratch. Inputs are [points][tiles][depth] or, on the fly, that for each chunk and
     * phase. Sums are [points][tiles][slab]. Between its two passes a transform holds a strip of
     * neighbouring tiles. */
    size_t thread_bytes, held_at, inputs_at, sums_at, strip_at, rows_at, weights_at;
    size_t tile_stride, input_stride, sum_stride; /* the last two from point to point */
    size_t input_strip, output_strip;             /* in tiles */
    size_t strip_stride;                          /* of the inputs, from row to row */
    const void *zeros;                            /* a row of a strip */
} acl_winograd_plan;

/* Some tiles, in the scratch of the thread that works on them. */
typedef struct acl_winograd_block {
    const acl_winograd_plan *plan;
    const acl_data *data;
    size_t first_tile, tiles;
    void *inputs, *sums, *strip, *weights;
    const void **rows; /* each tile's first point, among the inputs */
} acl_winograd_block;

enum { ACL_MOST_WISHES = 96 };

/* Memory to fetch into the cache while the products run: the transforms have too little arithmetic
 * to hide a wait. */
typedef struct acl_winograd_wishes {
    struct acl_wish {
        const char *start;
        size_t bytes;
    } runs[ACL_MOST_WISHES];
    size_t count, next, bytes;
} acl_winograd_wishes;

/* On the fly: where the inputs of a chunk's phase start. */
static inline size_t acl_winograd_chunk(const acl_winograd_plan *plan, size_t channel, size_t phase)
{
    const size_t phases = plan->form.down.phases * plan->form.across.phases;
    return (channel / ACL_WINOGRAD_CHUNK * phases + phase) * plan->points * plan->input_stride;
}

/* The taps of a phase. Later phases may have one fewer than r, and then infinity is zero. */
static inline size_t acl_winograd_phase_taps(const acl_winograd_axis *axis, size_t phase)
{
    return acl_pieces(axis->kernel - phase, axis->phases);
}

static inline size_t acl_winograd_phase_points(const acl_winograd_axis *axis, size_t phase)
{
    return axis->size->outputs + acl_winograd_phase_taps(axis, phase) - 1;
}

/* Keeps the rows of a transform in different sets of the cache. */
static inline size_t acl_winograd_stride(const acl_cpu_kernels *kernels, size_t count)
{
    const size_t line = ACL_ALIGNMENT / kernels->element_bytes;
    return (acl_pieces(count, line) | 1) * line;
}

/* The form that is expected to be quickest. Returns false if the plain product is. */
bool acl_winograd_choose(const acl_cpu_kernels *kernels, const acl_target *target,
                         const acl_conv_params *params, acl_winograd_form *form);

/* The most in a block. On the fly, they share each transform of the weights. */
enum { ACL_WINOGRAD_MOST_TILES = 54 };

/* One row of one phase's points, from [taps][count]. */
void acl_winograd_weights(const acl_winograd_plan *plan, const void *taps, size_t count,
                          size_t phase, size_t row, void *to, size_t to_stride);

void acl_winograd_inputs(const acl_winograd_block *self);
void acl_winograd_results(const acl_winograd_block *self, size_t filter, size_t filters);
/* Adds the block's results and residuals, and the next block's input. */
void acl_winograd_wish(const acl_winograd_block *self, acl_winograd_wishes *wishes);

void acl_winograd_run(const void *state, const acl_data *data, acl_pool *pool);

#endif
