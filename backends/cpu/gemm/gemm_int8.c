/* The 8-bit matrix product. From the outside in:
 *
 *   a task        a rectangle of the result, for one thread
 *   a row block   rows of A, gathered and brought into the kernels' form, that stay in the cache
 *   a panel       one call of the micro-kernel, for all the block's rows and the whole depth */

#include <string.h>

#include "backends/cpu/gemm/gemm_int8_plan.h"
#include "base/text.h"

/* What all the tasks of a run share. */
typedef struct gemm_run {
    const acl_lowp_plan *plan;
    const uint8_t *a;
    uint8_t padding;
    acl_recoding recoding;
    const char *packed;
    const void *bias;
    const int32_t *addend;
    void *y, *scratch;
} gemm_run;

/* Returns [rows][padded_depth] in the kernels' form. That is A itself, if it is so already. */
static const void *rows_in_form(const gemm_run *run, size_t start, acl_range rows, void *scratch)
{
    const acl_lowp_plan *plan = run->plan;
    const size_t depth = plan->padded_depth, count = (rows.end - rows.begin) * depth;
    uint8_t *gathered = acl_cpu_at(scratch, plan->gathered_at);
    if (plan->gathers) {
        if (depth != plan->product.depth)
            memset(gathered, 0, count);
        acl_product_gather(&plan->product,
                           &(acl_product_rows){run->a, start, rows, run->padding, gathered, depth});
    }
    const uint8_t *bytes = plan->gathers ? gathered : run->a + start + rows.begin * depth;
    if (plan->kernels->a_form != ACL_AS_WORDS && run->recoding.flip == run->recoding.shift)
        return bytes;
    void *recoded = acl_cpu_at(scratch, plan->recoded_at);
    plan->kernels->recode(bytes, run->recoding, recoded, count);
    return recoded;
}

/* Takes what `multiply` left in the scratch to the result, from element `corner` on. */
static void finish_panel(const gemm_run *run, const acl_lowp_panel_product *panel, size_t column,
                         size_t corner, bool tiles_finish)
{
    const acl_lowp_plan *plan = run->plan;
    const acl_product *product = &plan->product;
    const size_t size = plan->y_size, stride = product->gemm.groups * product->gemm.columns;
    char *y = acl_cpu_at(run->y, corner * size);
    if (tiles_finish) {
        for (size_t row = 0; row < panel->rows; row++)
            memcpy(y + row * stride * size, acl_cpu_at(panel->y, row * panel->y_stride * size),
                   panel->columns * size);
        return;
    }

    const bool is_half = product->y_type == ACL_F16;
    plan->kernels->finish(&(acl_lowp_sums){
        .rows = panel->rows,
        .columns = panel->columns,
        .sums = panel->y,
        .sums_stride = panel->y_stride,
        .lowp = product->lowp,
        .first_column = column,
        .bias = run->bias,
        .addend = run->addend ? run->addend + corner : NULL,
        .y = is_half ? panel->y : y,
        .y_stride = is_half ? panel->y_stride : stride,
        .type = is_half ? ACL_F32 : product->y_type,
    });
    for (size_t row = 0; is_half && row < panel->rows; row++)
        plan->from_f32(ACL_F16, (const float *)panel->y + row * panel->y_stride,
                       y + row * stride * size, panel->columns);
}

static void multiply_block(const gemm_run *run, const acl_product_place *place, acl_range rows,
                           acl_range panels, void *scratch)
{
    const acl_lowp_plan *plan = run->plan;
    const acl_lowp_kernels *kernels = plan->kernels;
    const acl_product *product = &plan->product;
    const size_t stride = product->gemm.groups * product->gemm.columns;
    acl_lowp_panel_product panel = {
        .rows = rows.end - rows.begin,
        .depth = plan->padded_depth,
        .a = rows_in_form(run, place->a, rows, scratch),
        .a_zero_point = run->recoding.zero_point,
        .rounding = product->lowp->rounding,
    };
    if (plan->needs_row_sums) {
        int32_t *row_sums = acl_cpu_at(scratch, plan->row_sums_at);
        kernels->sum_rows(panel.a, panel.depth, panel.rows, product->depth, row_sums);
        panel.row_sums = row_sums;
    }
    if (kernels->arrange) {
        void *arranged = acl_cpu_at(scratch, plan->arranged_at);
        kernels->arrange(panel.a, panel.rows, panel.depth, arranged);
        panel.a = arranged;
    }

    const char *matrix = run->packed + place->b_matrix * plan->matrix_bytes;
    for (size_t index = panels.begin; index < panels.end; index++) {
        const size_t first = index * kernels->tile_columns, column = place->column + first;
        const size_t corner = place->y + rows.begin * stride + first;
        panel.columns = ACL_MIN(kernels->tile_columns, product->gemm.columns - first);
        panel.panel = matrix + index * plan->panel_bytes;
        const int32_t *bias = run->bias ? (const int32_t *)run->bias + column : NULL;
        const bool tiles_finish =
            plan->tiles_finish &&
            (plan->biases_fit || acl_lowp_biases_fit(product->lowp, bias, panel.columns));
        panel.bias = tiles_finish ? bias : NULL;
        panel.type = tiles_finish ? product->y_type : ACL_I32;
        const bool is_direct = tiles_finish && (panel.columns & (kernels->lanes - 1)) == 0;
        panel.y = is_direct ? acl_cpu_at(run->y, corner * plan->y_size)
                            : acl_cpu_at(scratch, plan->sums_at);
        panel.y_stride = is_direct ? stride : kernels->tile_columns;
        kernels->multiply(&panel);
        if (!is_direct)
            finish_panel(run, &panel, column, corner, tiles_finish);
    }
}

static void multiply_parts(const void *context, acl_range parts, int thread)
{
    const gemm_run *run = context;
    const acl_lowp_plan *plan = run->plan;
    const acl_task_grid grid = plan->grid;
    const size_t tile = plan->kernels->tile_rows, all_rows = plan->product.gemm.rows;
    void *scratch = acl_cpu_at(run->scratch, (size_t)thread * plan->thread_bytes);
    for (size_t part = parts.begin; part < parts.end; part++) {
        const size_t band = part / grid.panel_parts;
        const acl_product_place place = acl_product_place_of(&plan->product, band / grid.row_parts);
        const acl_range tiles =
            acl_range_part(acl_pieces(all_rows, tile), grid.row_parts, band % grid.row_parts);
        const acl_range panels =
            acl_range_part(plan->panels, grid.panel_parts, part % grid.panel_parts);
        const size_t end = ACL_MIN(tiles.end * tile, all_rows);
        for (size_t row = tiles.begin * tile; row < end; row += plan->block_rows)
            multiply_block(run, &place, (acl_range){row, ACL_MIN(row + plan->block_rows, end)},
                           panels, scratch);
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const acl_lowp_plan *plan = state;
    const acl_product *product = &plan->product;
    const int32_t zero_point = acl_product_a_zero_point(
        product, acl_product_operand(product, data, ACL_LOWP_A_ZERO_POINT));
    gemm_run job = {
        .plan = plan,
        .a = data->inputs[ACL_LOWP_A],
        .padding = (uint8_t)zero_point,
        .recoding = acl_recoding_of(product->a_type, zero_point, plan->kernels->a_form),
        .packed = plan->packed,
        .bias = acl_product_operand(product, data, ACL_LOWP_BIAS),
        .addend = acl_product_operand(product, data, ACL_LOWP_ADDEND),
        .y = data->outputs[0],
        .scratch = data->scratch,
    };
    if (!plan->packed) {
        void *packed = acl_cpu_at(data->scratch, plan->packed_at);
        acl_lowp_pack(plan, pool, data->inputs[ACL_LOWP_B],
                      acl_product_operand(product, data, ACL_LOWP_B_ZERO_POINT), packed);
        job.packed = packed;
    }
    const size_t parts = plan->grid.row_parts * plan->grid.panel_parts;
    acl_cpu_share(pool, product->count * parts, plan->work / (double)parts, multiply_parts, &job);
}

acl_kernel acl_cpu_lowp_gemm(const acl_prepare_context *context, const acl_product *product)
{
    const acl_lowp_plan *plan = acl_lowp_plan_of(context, product);
    return (acl_kernel){
        .algorithm = acl_format(context->arena, "%s gemm %zux%zu", plan->kernels->name,
                                plan->kernels->tile_rows, plan->kernels->tile_columns),
        .state = plan,
        .scratch_bytes = plan->scratch_bytes,
        .packed_operands = plan->packed ? 1U << ACL_LOWP_B : 0,
        .run = run,
    };
}
