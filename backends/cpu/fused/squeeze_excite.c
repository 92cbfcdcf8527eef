/* The end of squeeze-and-excite: a pointwise convolution of an input whose channels are first
 * multiplied by a gate. The gate scales the rows of each panel of weights instead, just before its
 * use, so the input is read only once. */

#include "backends/cpu/fused/groups.h"
#include "backends/cpu/fused/layer.h"

typedef struct excite_plan {
    acl_layer layer;
    size_t gate_operand, residual_operand;
    acl_gemm_grid grid;  /* a GEMM for each image, whose rows are its pixels */
    size_t span_columns; /* whose scaled weights stay in L2 while the pixels pass */
    size_t thread_bytes, pointers_at, scaled_at;
} excite_plan;

/* Pixels whose pointers are found at once: a multiple of every tile. */
enum { BLOCK_PIXELS = 240 };

static bool is_gate(const acl_desc *gate, const acl_desc *x)
{
    const int last = x->rank - 1;
    return gate->rank == x->rank && x->rank > 2 && gate->shape[0] == x->shape[0] &&
           gate->shape[last] == x->shape[last] &&
           acl_desc_count(gate) == x->shape[0] * x->shape[last];
}

int acl_gate_operand(const acl_node *multiplication)
{
    const acl_desc *a = acl_node_input(multiplication, 0), *b = acl_node_input(multiplication, 1);
    return is_gate(b, a) ? 1 : is_gate(a, b) ? 0 : -1;
}

static void scale_panels(const acl_layer *layer, acl_range columns, const void *gate, void *scaled)
{
    const acl_cpu_kernels *kernels = layer->plan.kernels;
    for (size_t column = columns.begin; column < columns.end;
         column += kernels->gemm->tile_columns) {
        const size_t width =
            acl_padded(kernels, ACL_MIN(columns.end - column, kernels->gemm->tile_columns));
        kernels->binary(ACL_BINARY_MUL, (acl_strided){acl_layer_panels(layer, column), width},
                        (acl_strided){gate, 1, true}, scaled, layer->plan.depth, width);
        scaled = acl_cpu_result(kernels, scaled, layer->plan.depth * width);
    }
}

/* The pixels are counted through the batch. */
static void multiply_span(const excite_plan *plan, const acl_data *data, acl_range pixels,
                          acl_range columns, void *scratch)
{
    const acl_layer *layer = &plan->layer;
    const void *residual = data->inputs[plan->residual_operand];
    for (size_t first = pixels.begin; first < pixels.end; first += BLOCK_PIXELS) {
        const acl_range block = {first, ACL_MIN(first + BLOCK_PIXELS, pixels.end)};
        const size_t corner = first * layer->plan.gemm.columns + columns.begin;
        const acl_layer_part part = {
            .pointers = acl_gemm_locate_rows(&layer->plan, data->inputs[1 - plan->gate_operand],
                                             block, acl_cpu_at(scratch, plan->pointers_at)),
            .pixels = block.end - block.begin,
            .columns = columns,
            .residual = residual ? acl_cpu_source(layer->plan.kernels, residual, corner) : NULL,
            .y = acl_cpu_result(layer->plan.kernels, data->outputs[0], corner),
            .y_stride = layer->plan.gemm.columns,
        };
        acl_layer_multiply(layer, &part, acl_cpu_at(scratch, plan->scaled_at));
    }
}

static void run_task(const void *context, size_t task, int thread)
{
    const acl_cpu_call *call = context;
    const excite_plan *plan = call->state;
    const acl_layer *layer = &plan->layer;
    const acl_gemm_grid grid = plan->grid;
    const size_t image = task / grid.panel_parts / grid.row_parts, top = image * plan->grid.rows;
    const acl_range pixels =
        acl_range_part(plan->grid.rows, grid.row_parts, task / grid.panel_parts % grid.row_parts);
    const acl_range panels =
        acl_range_part(plan->grid.panels, grid.panel_parts, task % grid.panel_parts);
    const size_t width = layer->plan.kernels->gemm->tile_columns;
    const size_t end = ACL_MIN(panels.end * width, layer->plan.gemm.columns);
    const void *gate = acl_cpu_source(layer->plan.kernels, call->data->inputs[plan->gate_operand],
                                      image * layer->plan.depth);
    void *scratch = acl_cpu_at(call->data->scratch, (size_t)thread * plan->thread_bytes);
    acl_gemm_enter(layer->plan.config);
    for (size_t column = panels.begin * width; column < end; column += plan->span_columns) {
        const acl_range columns = {column, ACL_MIN(column + plan->span_columns, end)};
        scale_panels(layer, columns, gate, acl_cpu_at(scratch, plan->scaled_at));
        multiply_span(plan, call->data, (acl_range){top + pixels.begin, top + pixels.end}, columns,
                      scratch);
    }
    acl_gemm_leave(layer->plan.config);
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const excite_plan *plan = state;
    acl_pool_run(pool, plan->grid.count * plan->grid.row_parts * plan->grid.panel_parts, run_task,
                 &(acl_cpu_call){plan, data});
}

static void cut_up(excite_plan *plan, const acl_target *target)
{
    const acl_layer *layer = &plan->layer;
    const acl_cpu_kernels *kernels = layer->plan.kernels;
    plan->grid.work = (double)plan->grid.rows * (double)layer->plan.depth *
                      (double)layer->plan.gemm.columns / ACL_MULTIPLY_ADDS_PER_ELEMENT;
    acl_gemm_choose_grid(&plan->grid, kernels->gemm, target->threads);
    const size_t fitting = target->l2_bytes / 4 / kernels->element_bytes /
                           kernels->gemm->tile_columns / layer->plan.depth;
    const size_t spans = acl_pieces(plan->grid.panels, ACL_MAX(fitting, 1));
    plan->span_columns = acl_pieces(plan->grid.panels, spans) * kernels->gemm->tile_columns;
    plan->pointers_at = acl_gemm_reserve_rows(&layer->plan, BLOCK_PIXELS, &plan->thread_bytes);
    plan->scaled_at = acl_cpu_reserve(&plan->thread_bytes, layer->plan.depth,
                                      plan->span_columns * kernels->element_bytes);
}

acl_kernel acl_cpu_squeeze_excite(const acl_prepare_context *context,
                                  const acl_cpu_kernels *kernels, const acl_node *node)
{
    const acl_fused_group *group = node->params;
    const acl_conv_params *params = group->members[1]->params;
    excite_plan *plan = ACL_NEW(context->arena, excite_plan);
    *plan = (excite_plan){
        .layer = acl_layer_of(context, kernels, group->members[1]),
        .gate_operand = (size_t)acl_gate_operand(group->members[0]),
        .residual_operand = group->first_operands[1] + ACL_CONV_RESIDUAL,
        .grid = {.count = (size_t)params->window.batch,
                 .rows = (size_t)acl_window_outputs(&params->window),
                 .panels = acl_pieces((size_t)params->filters, kernels->gemm->tile_columns),
                 .edge_cost = 16},
    };
    cut_up(plan, context->target);
    acl_kernel kernel = {
        .algorithm = "gated gemm",
        .state = plan,
        .packed_operands = ACL_LAYER_OPERANDS << group->first_operands[1],
        .run = run,
    };
    kernel.scratch_bytes = acl_cpu_thread_scratch(context, plan->thread_bytes);
    return kernel;
}
