/* A pointwise convolution of an input whose channels are first multiplied by a gate. The gate
 * scales the rows of each panel of weights instead, just before its use, so the input is read only
 * once. */

#include "backends/cpu/fused/groups.h"
#include "backends/cpu/fused/layer.h"
#include "backends/cpu/gemm/gemm_plan.h"

typedef struct gated_plan {
    acl_layer layer;
    size_t gate_operand, residual_operand;
    size_t images, pixels, panels; /* the pixels are of one image */
    acl_task_grid grid;            /* likewise */
    size_t span_columns;           /* whose scaled weights stay in L2 while the pixels pass */
    size_t thread_bytes, pointers_at, scaled_at;
} gated_plan;

/* Pixels whose pointers are found at once: a multiple of every tile. */
enum { BLOCK_PIXELS = 240 };

static void scale_panels(const acl_layer *layer, acl_range columns, const void *gate, void *scaled)
{
    const acl_cpu_kernels *kernels = layer->kernels;
    for (size_t column = columns.begin; column < columns.end; column += kernels->tile_columns) {
        const size_t width =
            acl_padded(kernels, ACL_MIN(columns.end - column, kernels->tile_columns));
        kernels->binary(ACL_BINARY_MUL, (acl_strided){acl_layer_panels(layer, column), width},
                        (acl_strided){gate, 1, true}, scaled, layer->depth, width);
        scaled = acl_cpu_result(kernels, scaled, layer->depth * width);
    }
}

/* The pixels are counted through the batch. */
static void multiply_span(const gated_plan *plan, const acl_data *data, acl_range pixels,
                          acl_range columns, void *scratch)
{
    const acl_layer *layer = &plan->layer;
    const void *residual = data->inputs[plan->residual_operand];
    for (size_t first = pixels.begin; first < pixels.end; first += BLOCK_PIXELS) {
        const acl_range block = {first, ACL_MIN(first + BLOCK_PIXELS, pixels.end)};
        const size_t corner = first * layer->columns + columns.begin;
        const acl_layer_part part = {
            .pointers = acl_layer_locate(layer, data->inputs[1 - plan->gate_operand], block,
                                         acl_cpu_at(scratch, plan->pointers_at)),
            .pixels = block.end - block.begin,
            .columns = columns,
            .residual = residual ? acl_cpu_source(layer->kernels, residual, corner) : NULL,
            .y = acl_cpu_result(layer->kernels, data->outputs[0], corner),
            .y_stride = layer->columns,
        };
        acl_layer_multiply(layer, &part, acl_cpu_at(scratch, plan->scaled_at));
    }
}

static void run_task(const void *context, size_t task, int thread)
{
    const acl_cpu_call *call = context;
    const gated_plan *plan = call->state;
    const acl_layer *layer = &plan->layer;
    const acl_task_grid grid = plan->grid;
    const size_t image = task / grid.panel_parts / grid.row_parts, top = image * plan->pixels;
    const acl_range pixels =
        acl_range_part(plan->pixels, grid.row_parts, task / grid.panel_parts % grid.row_parts);
    const acl_range panels =
        acl_range_part(plan->panels, grid.panel_parts, task % grid.panel_parts);
    const size_t width = layer->kernels->tile_columns;
    const size_t end = ACL_MIN(panels.end * width, layer->columns);
    const void *gate = acl_cpu_source(layer->kernels, call->data->inputs[plan->gate_operand],
                                      image * layer->depth);
    void *scratch = acl_cpu_at(call->data->scratch, (size_t)thread * plan->thread_bytes);
    for (size_t column = panels.begin * width; column < end; column += plan->span_columns) {
        const acl_range columns = {column, ACL_MIN(column + plan->span_columns, end)};
        scale_panels(layer, columns, gate, acl_cpu_at(scratch, plan->scaled_at));
        multiply_span(plan, call->data, (acl_range){top + pixels.begin, top + pixels.end}, columns,
                      scratch);
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const gated_plan *plan = state;
    acl_pool_run(pool, plan->images * plan->grid.row_parts * plan->grid.panel_parts, run_task,
                 &(acl_cpu_call){plan, data});
}

static void cut_up(gated_plan *plan, const acl_target *target)
{
    const acl_layer *layer = &plan->layer;
    const acl_cpu_kernels *kernels = layer->kernels;
    const acl_tiling tiling = {
        .products = plan->images,
        .rows = plan->pixels,
        .panels = plan->panels,
        .tile_rows = kernels->tile_rows,
        .tile_columns = kernels->tile_columns,
        .work = (double)plan->pixels * (double)layer->depth * (double)layer->columns /
                ACL_MULTIPLY_ADDS_PER_ELEMENT,
        .edge_cost = 16,
    };
    plan->grid = acl_task_grid_for(&tiling, target->threads);
    const size_t fitting =
        target->l2_bytes / 4 / kernels->element_bytes / kernels->tile_columns / layer->depth;
    const size_t spans = acl_pieces(plan->panels, ACL_MAX(fitting, 1));
    plan->span_columns = acl_pieces(plan->panels, spans) * kernels->tile_columns;
    plan->pointers_at = acl_layer_reserve(layer, BLOCK_PIXELS, &plan->thread_bytes);
    plan->scaled_at = acl_cpu_reserve(&plan->thread_bytes, layer->depth,
                                      plan->span_columns * kernels->element_bytes);
}

acl_kernel acl_cpu_gated_projection(const acl_prepare_context *context,
                                    const acl_cpu_kernels *kernels, const acl_node *node)
{
    const acl_fused_group *joint = node->params;
    const acl_conv_params *params = joint->members[1]->params;
    gated_plan *plan = ACL_NEW(context->arena, gated_plan);
    *plan = (gated_plan){
        .layer = acl_layer_of(context, kernels, joint->members[1]),
        .gate_operand = (size_t)acl_gate_operand(joint->members[0]),
        .residual_operand = joint->first_operands[1] + ACL_CONV_RESIDUAL,
        .images = (size_t)params->window.batch,
        .pixels = (size_t)acl_window_outputs(&params->window),
        .panels = acl_pieces((size_t)params->filters, kernels->tile_columns),
    };
    cut_up(plan, context->target);
    acl_kernel kernel = {
        .algorithm = "gated gemm",
        .state = plan,
        .packed_operands = ACL_LAYER_OPERANDS << joint->first_operands[1],
        .run = run,
    };
    acl_cpu_reserve(&kernel.scratch_bytes, (size_t)context->target->threads, plan->thread_bytes);
    return kernel;
}
