/* The GEMM family's recipes. */

#include "backends/opencl/gemm/gemm.h"

/* Broadcasting along one axis is a step for each side; along several it takes a table. */
static acl_cl_buffer pairs_of(acl_cl_launch_plan *recipe, const acl_broadcast *batch)
{
    if (batch->rank == 1)
        return (acl_cl_buffer){ACL_CL_ABSENT};
    const size_t count = 2 * (size_t)batch->count;
    int32_t *pairs = ACL_NEW_ARRAY(recipe->arena, int32_t, count);
    for (size_t i = 0; i < count; i++)
        pairs[i] = (int32_t)acl_broadcast_offset(batch, i % 2, (int64_t)(i / 2));
    return acl_cl_constant(recipe, pairs, count * sizeof *pairs);
}

/* With the PRODUCT of kernels/gemm_common.cl. */
static acl_cl_launch *add_product(acl_cl_launch_plan *recipe, const acl_cl_gemm *gemm,
                                  const char *file, const char *kernel)
{
    const int32_t steps[] = {(int32_t)gemm->batch.strides[0][0],
                             (int32_t)gemm->batch.strides[1][0]};
    acl_cl_launch *launch = acl_cl_add_launch(
        recipe, acl_format(recipe->arena, "activation gemm_common %s", file), kernel, gemm->type);
    acl_cl_pass_int(launch, gemm->m);
    acl_cl_pass_int(launch, gemm->n);
    acl_cl_pass_int(launch, gemm->k);
    acl_cl_pass_buffer(launch, pairs_of(recipe, &gemm->batch));
    acl_cl_pass_bytes(launch, steps, sizeof steps);
    acl_cl_pass_buffer(launch, gemm->bias);
    acl_cl_pass_buffer(launch, gemm->residual);
    acl_cl_pass_buffer(launch, gemm->result);
    acl_cl_pass_float(launch, gemm->alpha);
    acl_cl_pass_float(launch, gemm->beta);
    acl_cl_pass_activation(launch, gemm->activation);
    return launch;
}

static void define_block(acl_cl_launch *launch, const acl_cl_gemm_config *config, bool is_aligned)
{
    acl_cl_define(launch, "M0", config->m0);
    acl_cl_define(launch, "N0", config->n0);
    acl_cl_define(launch, "K0", config->k0);
    acl_cl_define(launch, "ALIGNED", is_aligned);
}

static void define_group(acl_cl_launch *launch, const acl_cl_gemm_config *config, int64_t x,
                         int64_t y, int64_t z)
{
    acl_cl_define(launch, "V0", config->v0);
    acl_cl_define(launch, "H0", config->h0);
    acl_cl_tile(launch, (size_t[]){(size_t)x, (size_t)y, (size_t)z},
                (size_t[]){(size_t)config->v0 * (size_t)config->h0, 1, 1});
}

/* A side as a kernel reads it. */
typedef struct readable {
    acl_cl_buffer buffer;
    acl_cl_blocking blocking;
    acl_cl_reshaped steps;
} readable;

static readable as_given(acl_cl_buffer buffer, bool along_depth)
{
    return (readable){buffer, {.blocks_in_strip = 1, .along_depth = along_depth}};
}

static readable reshape(acl_cl_launch_plan *recipe, const acl_cl_gemm *gemm, bool is_rhs,
                        acl_cl_blocking blocking)
{
    const acl_cl_side side = is_rhs ? acl_cl_gemm_rhs(gemm) : acl_cl_gemm_lhs(gemm);
    const bool is_constant = is_rhs ? gemm->rhs_is_constant : gemm->lhs_is_constant;
    const acl_cl_reshaped steps = acl_cl_reshaped_of(side, blocking);
    const int64_t bytes = steps.count * (int64_t)acl_type_size(gemm->type);
    const acl_cl_buffer buffer = is_constant          ? acl_cl_constant(recipe, NULL, bytes)
                                 : blocking.alignment ? acl_cl_private(recipe, bytes)
                                                      : acl_cl_scratch(recipe, bytes);
    acl_cl_add_reshape(recipe, gemm->type, side, blocking, is_rhs ? gemm->rhs : gemm->lhs, buffer)
        ->is_set_up = is_constant;
    return (readable){buffer, blocking, steps};
}

static void pass_steps(acl_cl_launch *launch, const readable *side)
{
    const int32_t steps[] = {
        (int32_t)side->blocking.blocks_in_strip, (int32_t)side->steps.strips,
        (int32_t)side->steps.strip_step,         (int32_t)side->steps.depth_step,
        (int32_t)side->steps.block_step,         (int32_t)side->steps.vector_step,
    };
    acl_cl_pass_bytes(launch, steps, sizeof steps);
}

static acl_cl_image_shape image_of(const acl_cl_gemm *gemm, const acl_cl_reshaped *rhs)
{
    return (acl_cl_image_shape){
        .width = (size_t)rhs->strip_length / 4,
        .height = (size_t)(rhs->strips * acl_cl_gemm_rhs(gemm).matrices),
        .row_bytes = (size_t)rhs->strip_step * acl_type_size(gemm->type),
        .type = gemm->type,
    };
}

static bool rows_are_aligned(const acl_cl_gemm *gemm, bool reads_rhs_as_given)
{
    return gemm->k % 4 == 0 && (!reads_rhs_as_given || gemm->rhs_is_n_by_k || gemm->n % 4 == 0);
}

static void compose_blocks(acl_cl_launch_plan *recipe, const acl_cl_gemm *gemm,
                           const acl_cl_gemm_config *config)
{
    const bool reshapes_lhs = config->kernel == ACL_CL_GEMM_RESHAPED;
    const bool reshapes_rhs = config->kernel != ACL_CL_GEMM_NATIVE;
    const readable lhs = reshapes_lhs ? reshape(recipe, gemm, false, acl_cl_lhs_blocking(config))
                                      : as_given(gemm->lhs, true);
    const readable rhs = reshapes_rhs
                             ? reshape(recipe, gemm, true, acl_cl_rhs_blocking(config, recipe->gpu))
                             : as_given(gemm->rhs, gemm->rhs_is_n_by_k);

    acl_cl_launch *launch = add_product(recipe, gemm, "gemm_blocks", "gemm_blocks");
    define_block(launch, config, reshapes_lhs || rows_are_aligned(gemm, !reshapes_rhs));
    acl_cl_define(launch, "LHS_RESHAPED", reshapes_lhs);
    acl_cl_define(launch, "RHS_RESHAPED", reshapes_rhs);
    acl_cl_define(launch, "LHS_ALONG_DEPTH", lhs.blocking.along_depth);
    acl_cl_define(launch, "RHS_ALONG_DEPTH", rhs.blocking.along_depth);
    acl_cl_define(launch, "RHS_IMAGE", config->export_image);
    acl_cl_pass_buffer(launch, lhs.buffer);
    if (config->export_image)
        acl_cl_pass_image(launch, rhs.buffer, image_of(gemm, &rhs.steps));
    else
        acl_cl_pass_buffer(launch, rhs.buffer);
    pass_steps(launch, &lhs);
    pass_steps(launch, &rhs);
    acl_cl_gemm_spread(recipe, launch, 16, acl_divide_up(gemm->n, config->n0),
                       acl_divide_up(gemm->m, config->m0), gemm->batch.count);
}

/* With n and k trading places, the tiled kernel's reshape gives [n, k]. */
static acl_cl_buffer transposed_rhs(acl_cl_launch_plan *recipe, const acl_cl_gemm *gemm)
{
    acl_cl_gemm turned = *gemm;
    turned.n = gemm->k;
    turned.k = gemm->n;
    turned.rhs_is_n_by_k = true;
    return reshape(recipe, &turned, true, acl_cl_tiled_blocking(&turned)).buffer;
}

static void compose_vector(acl_cl_launch_plan *recipe, const acl_cl_gemm *gemm,
                           const acl_cl_gemm_config *config)
{
    const bool transposes = acl_cl_vector_transposes(gemm);
    const acl_cl_buffer rhs = transposes ? transposed_rhs(recipe, gemm) : gemm->rhs;
    acl_cl_launch *launch = add_product(recipe, gemm, "gemm_blocks", "gemm_vector");
    define_block(launch, config, rows_are_aligned(gemm, !transposes));
    define_group(launch, config, acl_divide_up(gemm->n, (int64_t)config->n0 * config->h0),
                 acl_divide_up(gemm->m, config->m0), gemm->batch.count);
    acl_cl_define(launch, "RHS_ALONG_DEPTH", gemm->rhs_is_n_by_k || transposes);
    acl_cl_pass_buffer(launch, gemm->lhs);
    acl_cl_pass_buffer(launch, rhs);
}

static void compose_tiled(acl_cl_launch_plan *recipe, const acl_cl_gemm *gemm,
                          const acl_cl_gemm_config *config)
{
    const bool reshapes = acl_cl_tiled_reshapes(gemm);
    const acl_cl_buffer rhs =
        reshapes ? reshape(recipe, gemm, true, acl_cl_tiled_blocking(gemm)).buffer : gemm->rhs;
    const int64_t fours_in_row = acl_divide_up(gemm->n, 4);
    const int64_t rhs_stride = reshapes ? 4 * fours_in_row : gemm->n;
    const int64_t depth = ACL_MAX(gemm->k, 1);
    const int64_t part_depth = acl_round_up(acl_divide_up(depth, config->split), config->k0);
    const int64_t parts = acl_divide_up(depth, part_depth);
    const int64_t fours = gemm->batch.count * gemm->m * fours_in_row;
    const acl_cl_buffer partial = parts > 1
                                      ? acl_cl_scratch(recipe, parts * fours * 4 * sizeof(float))
                                      : (acl_cl_buffer){ACL_CL_ABSENT};

    acl_cl_launch *launch = add_product(recipe, gemm, "gemm_tiled", "gemm_tiled");
    define_block(launch, config, rows_are_aligned(gemm, !reshapes));
    acl_cl_roll_on_processors(recipe, launch);
    define_group(launch, config,
                 acl_divide_up(gemm->m, (int64_t)config->m0 * config->v0) *
                     acl_divide_up(gemm->n, (int64_t)config->n0 * config->h0),
                 parts, gemm->batch.count);
    acl_cl_pass_buffer(launch, gemm->lhs);
    acl_cl_pass_buffer(launch, rhs);
    acl_cl_pass_int(launch, rhs_stride);
    acl_cl_pass_int(launch, rhs_stride * gemm->k);
    acl_cl_pass_int(launch, part_depth);
    acl_cl_pass_buffer(launch, partial);
    if (parts == 1)
        return;

    launch = add_product(recipe, gemm, "gemm_join", "gemm_join");
    acl_cl_pass_buffer(launch, partial);
    acl_cl_pass_int(launch, parts);
    acl_cl_pass_int(launch, fours);
    acl_cl_pass_divisor(launch, fours_in_row);
    acl_cl_spread(recipe, launch, fours, 1, 1);
}

void acl_cl_gemm_compose(acl_cl_launch_plan *recipe, const acl_cl_gemm *gemm)
{
    const acl_cl_gemm_config config = acl_cl_gemm_parse(recipe->configuration);
    if (config.kernel == ACL_CL_GEMM_TILED)
        compose_tiled(recipe, gemm, &config);
    else if (config.kernel == ACL_CL_GEMM_VECTOR)
        compose_vector(recipe, gemm, &config);
    else
        compose_blocks(recipe, gemm, &config);
}
