/* Plans an 8-bit product, and packs its weights. */

#include "backends/cpu/gemm/gemm_int8_plan.h"

typedef struct packing {
    const acl_lowp_plan *plan;
    const uint8_t *b;
    const void *zero_points;
    char *packed;
} packing;

/* The panels are counted through all the matrices. */
static void pack_panels(const void *context, acl_range panels, int thread)
{
    (void)thread;
    const packing *job = context;
    const acl_lowp_plan *plan = job->plan;
    const acl_product *product = &plan->product;
    const acl_gemm *gemm = &product->gemm;
    const float *multipliers = product->lowp->multipliers;
    for (size_t index = panels.begin; index < panels.end; index++) {
        const size_t matrix = index / plan->panels, panel = index % plan->panels;
        const size_t first = panel * plan->kernels->tile_columns;
        const size_t column = (gemm->batch ? 0 : matrix * gemm->columns) + first;
        const size_t start =
            acl_product_b_start(product, matrix) + first * gemm->weights.column_stride;
        int32_t zero_points[ACL_LOWP_MOST_TILE_COLUMNS];
        const acl_lowp_columns columns = {
            .b = product->depth > 0 ? job->b + start : NULL,
            .type = product->b_type,
            .layout = &gemm->weights,
            .count = ACL_MIN(plan->kernels->tile_columns, gemm->columns - first),
            .zero_points = zero_points,
            .multipliers = multipliers ? multipliers + column : NULL,
        };
        for (size_t j = 0; j < columns.count; j++)
            zero_points[j] = acl_product_b_zero_point(product, job->zero_points, column + j);
        plan->kernels->pack(&columns,
                            job->packed + matrix * plan->matrix_bytes + panel * plan->panel_bytes);
    }
}

void acl_lowp_pack(const acl_lowp_plan *plan, acl_pool *pool, const void *b,
                   const void *zero_points, void *packed)
{
    acl_cpu_share(pool, plan->b_matrices * plan->panels, (double)plan->panel_bytes, pack_panels,
                  &(packing){plan, b, zero_points, packed});
}

static bool needs_row_sums(const acl_product *product, acl_lowp_form form)
{
    if (acl_node_value(product->node, ACL_LOWP_B_ZERO_POINT))
        return form != ACL_AS_WORDS;
    for (int64_t j = 0; j < product->lowp->columns; j++)
        if (acl_recoding_of(product->b_type, product->lowp->b_zero_points[j], form).zero_point != 0)
            return true;
    return false;
}

static bool tiles_finish(const acl_product *product)
{
    const acl_lowp *lowp = product->lowp;
    if (lowp->stage == ACL_LOWP_SUMS)
        return !acl_node_value(product->node, ACL_LOWP_ADDEND);
    if (product->y_type != ACL_U8 && product->y_type != ACL_I8)
        return false;
    for (int64_t j = 0; j < lowp->columns; j++)
        if (lowp->multipliers[j] >= 1)
            return false;
    return true;
}

bool acl_lowp_biases_fit(const acl_lowp *lowp, const int32_t *biases, size_t count)
{
    for (size_t j = 0; j < count; j++)
        if (!acl_lowp_fits_32_bits(lowp, biases[j]))
            return false;
    return true;
}

static bool biases_are_known_to_fit(const acl_product *product)
{
    const acl_lowp *lowp = product->lowp;
    if (lowp->stage != ACL_LOWP_REQUANTISE || !acl_node_value(product->node, ACL_LOWP_BIAS))
        return true;
    const int32_t *biases = acl_cpu_constant(product->node, ACL_LOWP_BIAS);
    return biases && acl_lowp_biases_fit(lowp, biases, (size_t)lowp->columns);
}

static void plan_panels(acl_lowp_plan *plan)
{
    const acl_lowp_kernels *kernels = plan->kernels;
    const acl_product *product = &plan->product;
    const size_t columns = product->gemm.columns;
    const size_t column_bytes = ACL_PANEL_HEADER_ROWS * sizeof(int32_t) +
                                plan->padded_depth * acl_form_size(kernels->b_form);
    plan->b_matrices = acl_product_place_of(product, product->count - 1).b_matrix + 1;
    plan->panels = acl_pieces(columns, kernels->tile_columns);
    plan->panel_bytes = kernels->tile_columns * column_bytes;
    acl_cpu_reserve(&plan->matrix_bytes, acl_pieces(columns, kernels->lanes) * kernels->lanes,
                    column_bytes);
}

static void plan_tasks(acl_lowp_plan *plan, const acl_target *target)
{
    enum { MOST_TILES = 24 };
    const acl_lowp_kernels *kernels = plan->kernels;
    const acl_gemm *gemm = &plan->product.gemm;

    /* The arithmetic, which is twice as quick as f32's, reading B, and writing the result. */
    const double rows = (double)gemm->rows, depth = (double)plan->padded_depth;
    plan->work = (double)ACL_MAX(gemm->columns, kernels->lanes) *
                 (rows * depth / ACL_MULTIPLY_ADDS_PER_ELEMENT + depth + rows) / 2;
    const acl_tiling tiling = {
        .products = plan->product.count,
        .rows = gemm->rows,
        .panels = plan->panels,
        .tile_rows = kernels->tile_rows,
        .tile_columns = kernels->tile_columns,
        .work = plan->work,
        .edge_cost = 8,
    };
    plan->grid = acl_task_grid_for(&tiling, target->threads);

    const size_t row_bytes = ACL_MAX(plan->padded_depth, 1) * acl_form_size(kernels->a_form);
    const size_t tiles = target->l2_bytes / 2 / row_bytes / kernels->tile_rows;
    plan->block_rows = ACL_MAX(ACL_MIN(tiles, MOST_TILES), 1) * kernels->tile_rows;
}

static void plan_scratch(acl_lowp_plan *plan, int threads)
{
    const size_t rows = ACL_MIN(plan->block_rows, plan->product.gemm.rows);
    size_t *bytes = &plan->thread_bytes;
    if (plan->gathers)
        plan->gathered_at = acl_cpu_reserve(bytes, plan->padded_depth + ACL_GATHER_OVERRUN, rows);
    plan->recoded_at =
        acl_cpu_reserve(bytes, plan->padded_depth, rows * acl_form_size(plan->kernels->a_form));
    if (plan->kernels->arrange)
        plan->arranged_at = acl_cpu_reserve(bytes, plan->padded_depth, rows);
    plan->row_sums_at = acl_cpu_reserve(bytes, rows, sizeof(int32_t));
    plan->sums_at = acl_cpu_reserve(bytes, rows, plan->kernels->tile_columns * sizeof(int32_t));

    acl_cpu_reserve(&plan->scratch_bytes, (size_t)threads, plan->thread_bytes);
    if (!plan->packed)
        plan->packed_at =
            acl_cpu_reserve(&plan->scratch_bytes, plan->b_matrices, plan->matrix_bytes);
}

/* The kernels for a single row keep B in bytes, where an instruction set has a choice. */
static const acl_lowp_kernels *kernels_for(const acl_target *target, const acl_product *product)
{
    return acl_cpu_lowp_kernels_for(target->features, target->low_memory ? 1 : product->gemm.rows);
}

/* To save memory, weights that would be packed as words are packed anew in each run. */
static bool packs_ahead(const acl_target *target, const acl_product *product)
{
    return !target->low_memory || kernels_for(target, product)->b_form != ACL_AS_WORDS;
}

static acl_lowp_plan *plan_product(const acl_prepare_context *context, const acl_product *product)
{
    const acl_lowp_kernels *kernels = kernels_for(context->target, product);
    const size_t padded_depth =
        acl_pieces(product->depth, kernels->depth_group) * kernels->depth_group;
    acl_lowp_plan *plan = ACL_NEW(context->arena, acl_lowp_plan);
    *plan = (acl_lowp_plan){
        .product = *product,
        .kernels = kernels,
        .from_f32 = acl_cpu_kernels_for(context->target->features).from_f32,
        .padded_depth = padded_depth,
        .y_size = acl_type_size(product->y_type),
        .gathers = product->gemm.taps || product->gemm.groups > 1 ||
                   padded_depth != product->depth || padded_depth == 0,
        .needs_row_sums = needs_row_sums(product, kernels->b_form),
        .tiles_finish = tiles_finish(product),
        .biases_fit = biases_are_known_to_fit(product),
    };
    plan_panels(plan);
    plan_tasks(plan, context->target);
    return plan;
}

static uint64_t packed_form(const acl_lowp_plan *plan)
{
    const acl_lowp_kernels *kernels = plan->kernels;
    const acl_gemm *gemm = &plan->product.gemm;
    return ACL_PACK_KEY("lowp gemm", (uintptr_t)kernels->pack, kernels->tile_columns,
                        plan->panel_bytes, acl_layout_form(gemm->weights), gemm->groups,
                        gemm->columns, gemm->batch != NULL,
                        acl_lowp_stage_form(plan->product.lowp));
}

const acl_lowp_plan *acl_lowp_plan_of(const acl_prepare_context *context,
                                      const acl_product *product)
{
    const void *b = acl_cpu_constant(product->node, ACL_LOWP_B);
    const void *zero_points = acl_cpu_constant(product->node, ACL_LOWP_B_ZERO_POINT);
    acl_lowp_plan *plan;
    if (b && (zero_points || !acl_node_value(product->node, ACL_LOWP_B_ZERO_POINT)) &&
        packs_ahead(context->target, product)) {
        acl_arena *temporary = acl_arena_child(context->arena);
        acl_product bundled = *product;
        if (!context->target->low_memory)
            b = acl_product_bundle(&bundled, temporary, b, zero_points);
        plan = plan_product(context, &bundled);
        const acl_reservation claim = acl_cpu_reserve_packed(context, packed_form(plan),
                                                             plan->b_matrices, plan->matrix_bytes);
        if (claim.is_new)
            acl_lowp_pack(plan, context->pool, b, zero_points, claim.packed);
        plan->packed = claim.packed;
        acl_arena_destroy(temporary);
    } else {
        plan = plan_product(context, product);
    }
    plan_scratch(plan, context->target->threads);
    return plan;
}
