/* Runs Winograd's convolution: its three stages, for one block of tiles and one slab at a time. */

#include "backends/cpu/conv/winograd.h"

#include <math.h>

typedef acl_winograd_block block;

static block block_at(const acl_winograd_plan *plan, const acl_data *data, size_t index,
                      void *scratch)
{
    const acl_range tiles = acl_range_part(plan->tiles, plan->blocks, index);
    return (block){
        .plan = plan,
        .data = data,
        .first_tile = tiles.begin,
        .tiles = tiles.end - tiles.begin,
        .inputs = acl_cpu_at(scratch, plan->inputs_at),
        .sums = acl_cpu_at(scratch, plan->sums_at),
        .strip = acl_cpu_at(scratch, plan->strip_at),
        .weights = acl_cpu_at(scratch, plan->weights_at),
        .rows = acl_cpu_at(scratch, plan->rows_at),
        .held = acl_cpu_at(scratch, plan->held_at),
        .energies = acl_cpu_at(scratch, plan->energies_at),
        .methods = acl_cpu_at(scratch, plan->methods_at),
        .indirection = acl_cpu_at(scratch, plan->indirection_at),
    };
}

static acl_panel_product product_of(const block *self, size_t columns)
{
    return (acl_panel_product){
        .rows = self->tiles,
        .columns = columns,
        .a = self->rows,
        .a_stride = 1,
        .runs = 1,
        .run_length = self->plan->depth,
        .c_stride = columns,
        .epilogue = {.low = -INFINITY, .high = INFINITY},
    };
}

/* The stored weights of a point, in the panel that starts at `filter`. */
static const void *weights_at(const acl_winograd_plan *plan, size_t filter, size_t point)
{
    const size_t columns =
        acl_padded(plan->kernels, ACL_MIN(plan->panel_columns, plan->filters - filter));
    return acl_cpu_source(plan->kernels, plan->transformed,
                          (filter * plan->points + point * columns) * plan->depth);
}

/* Asks for about `bytes` more of what is wished for. */
static void fetch_some(acl_winograd_wishes *wishes, size_t bytes)
{
    while (bytes > 0 && wishes->next < wishes->count) {
        struct acl_wish *run = &wishes->runs[wishes->next];
        const size_t length = ACL_MIN(bytes, run->bytes);
        for (size_t i = 0; i < length; i += ACL_ALIGNMENT)
            __builtin_prefetch(run->start + i, 0, 2);
        run->start += length;
        run->bytes -= length;
        wishes->next += run->bytes == 0;
        bytes -= length;
    }
}

static void multiply_stored(const block *self, size_t filter, size_t width)
{
    const acl_winograd_plan *plan = self->plan;
    acl_panel_product product = product_of(self, width);
    acl_winograd_wishes wishes;
    wishes.count = wishes.next = wishes.bytes = 0;
    if (plan->in_place)
        acl_winograd_wish(self, &wishes);
    const size_t calls = plan->points * acl_pieces(width, plan->panel_columns);
    const size_t share = acl_pieces(wishes.bytes, calls * ACL_ALIGNMENT) * ACL_ALIGNMENT;

    product.next_b = weights_at(plan, filter, 0);
    for (size_t point = 0; point < plan->points; point++) {
        product.a_offset = point * plan->input_stride;
        for (size_t column = 0; column < width; column += product.columns) {
            product.columns = ACL_MIN(plan->panel_columns, width - column);
            product.b = product.next_b;
            product.next_b = column + product.columns < width
                                 ? weights_at(plan, filter + column + product.columns, point)
                                 : weights_at(plan, filter, point + 1);
            product.c =
                acl_cpu_result(plan->kernels, self->sums, point * plan->sum_stride + column);
            fetch_some(&wishes, share);
            plan->kernels->multiply(&product);
        }
    }
}

/* Adds a chunk's products to the sums, and meanwhile fetches the next chunk's taps, a share in each
 * product. Points at which a phase's weights are zero are left out. */
static void multiply_chunk(const block *self, const void *taps, size_t channel, size_t width)
{
    const acl_winograd_plan *plan = self->plan;
    const acl_cpu_kernels *kernels = plan->kernels;
    const acl_winograd_axis *down = &plan->form.down, *across = &plan->form.across;
    const size_t phases = down->phases * across->phases;
    acl_panel_product product = product_of(self, width);
    product.run_length = ACL_MIN(ACL_WINOGRAD_CHUNK, plan->channels - channel);
    const size_t count = product.run_length * width, size = down->kernel * across->kernel * count;
    const size_t stride = acl_winograd_stride(kernels, count);
    const size_t share = acl_pieces(size, phases * plan->points);
    size_t ahead = size;

    for (size_t phase = 0; phase < phases; phase++) {
        const size_t rows = acl_winograd_phase_points(down, phase / across->phases);
        const size_t columns = acl_winograd_phase_points(across, phase % across->phases);
        const size_t inputs = acl_winograd_chunk(plan, channel, phase);
        product.resumes = channel > 0 || phase > 0;
        for (size_t row = 0; row < rows; row++) {
            acl_winograd_weights(plan, taps, count, phase, row, self->weights, stride);
            for (size_t column = 0; column < columns; column++, ahead += share) {
                const size_t point = row * across->size->points + column;
                product.a_offset = inputs + point * plan->input_stride;
                product.b = acl_cpu_source(kernels, self->weights, column * stride);
                product.next_b = acl_cpu_source(kernels, taps, ahead);
                product.c = acl_cpu_result(kernels, self->sums, point * plan->sum_stride);
                kernels->multiply(&product);
            }
        }
    }
}

static void multiply_on_the_fly(const block *self, size_t filter, size_t width)
{
    const acl_winograd_plan *plan = self->plan;
    const size_t taps = plan->form.down.kernel * plan->form.across.kernel;
    const void *panel = acl_winograd_panel_taps(plan, filter);
    for (size_t channel = 0; channel < plan->channels; channel += ACL_WINOGRAD_CHUNK)
        multiply_chunk(self, acl_cpu_source(plan->kernels, panel, channel * taps * width), channel,
                       width);
}

static void convolve_slab(const block *self, size_t slab)
{
    const acl_winograd_plan *plan = self->plan;
    const size_t filter = slab * plan->slab_columns;
    const size_t filters = ACL_MIN(plan->slab_columns, plan->filters - filter);
    if (self->held->spoilt_tiles < self->tiles) {
        if (plan->form.on_the_fly)
            multiply_on_the_fly(self, filter, acl_padded(plan->kernels, filters));
        else
            multiply_stored(self, filter, acl_padded(plan->kernels, filters));
        acl_winograd_results(self, filter, filters);
    }
    if (self->held->needs_mending)
        acl_winograd_mend(self, filter, filters);
}

/* Threads that share a block each transform its inputs, which is quicker than to wait for each
 * other and then read from each other's caches. */
static void run_tasks(const void *context, acl_range tasks, int thread)
{
    const acl_cpu_call *call = context;
    const acl_winograd_plan *plan = call->state;
    void *scratch = acl_cpu_at(call->data->scratch, (size_t)thread * plan->thread_bytes);
    for (size_t task = tasks.begin; task < tasks.end; task++) {
        const block own = block_at(plan, call->data, task / plan->slabs, scratch);
        if (own.held->index != task / plan->slabs) {
            *own.held = (acl_winograd_held){.index = task / plan->slabs};
            acl_winograd_inputs(&own);
        }
        convolve_slab(&own, task % plan->slabs);
    }
}

void acl_winograd_run(const void *state, const acl_data *data, acl_pool *pool)
{
    const acl_winograd_plan *plan = state;
    for (int thread = 0; thread < acl_pool_threads(pool); thread++) {
        acl_winograd_held *held =
            acl_cpu_at(data->scratch, (size_t)thread * plan->thread_bytes + plan->held_at);
        held->index = SIZE_MAX;
    }
    const double sums = (double)plan->tiles / (double)plan->blocks * (double)plan->points *
                        (double)plan->slab_columns;
    acl_cpu_share(pool, plan->blocks * plan->slabs,
                  sums * (ACL_LIGHT_WORK + (double)plan->depth / ACL_MULTIPLY_ADDS_PER_ELEMENT),
                  run_tasks, &(acl_cpu_call){plan, data});
}
