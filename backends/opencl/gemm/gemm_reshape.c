/* Packs ("reshapes") a GEMM's LHS and RHS: their layouts, and the launch that makes them. */

#include "backends/opencl/gemm/gemm.h"
#include "ops/common/rules.h"

static int64_t matrices_of(const acl_broadcast *batch, size_t side)
{
    return acl_broadcast_offset(batch, side, batch->count - 1) + 1;
}

acl_cl_side acl_cl_gemm_lhs(const acl_cl_gemm *gemm)
{
    return (acl_cl_side){matrices_of(&gemm->batch, 0), gemm->m, gemm->k, true};
}

acl_cl_side acl_cl_gemm_rhs(const acl_cl_gemm *gemm)
{
    return (acl_cl_side){matrices_of(&gemm->batch, 1), gemm->n, gemm->k, gemm->rhs_is_n_by_k};
}

acl_cl_blocking acl_cl_lhs_blocking(const acl_cl_gemm_config *config)
{
    return (acl_cl_blocking){config->m0, config->k0, config->v0, config->lhs_interleave,
                             !config->lhs_transpose};
}

acl_cl_blocking acl_cl_rhs_blocking(const acl_cl_gemm_config *config, const acl_gpu *gpu)
{
    const int64_t pitch = config->export_image && gpu ? 4 * (int64_t)gpu->image_pitch_alignment : 0;
    return (acl_cl_blocking){
        config->n0, config->k0, config->h0, config->rhs_interleave, config->rhs_transpose, pitch};
}

bool acl_cl_tiled_reshapes(const acl_cl_gemm *gemm)
{
    return gemm->rhs_is_n_by_k || (gemm->rhs_is_constant && gemm->n % 4 != 0);
}

/* One strip of blocks that are one deep is a row-major matrix. */
acl_cl_blocking acl_cl_tiled_blocking(const acl_cl_gemm *gemm)
{
    return (acl_cl_blocking){.lines = 4, .k0 = 1, .blocks_in_strip = acl_divide_up(gemm->n, 4)};
}

bool acl_cl_vector_transposes(const acl_cl_gemm *gemm)
{
    return gemm->rhs_is_constant && !gemm->rhs_is_n_by_k && gemm->k > 0 && gemm->k % 4 == 0;
}

static int width_of(acl_cl_blocking blocking)
{
    return blocking.along_depth ? blocking.k0 : blocking.lines;
}

acl_cl_reshaped acl_cl_reshaped_of(acl_cl_side side, acl_cl_blocking blocking)
{
    const int64_t width = width_of(blocking), block = (int64_t)blocking.lines * blocking.k0;
    acl_cl_reshaped reshaped = {
        .strips = acl_divide_up(side.lines, blocking.lines * blocking.blocks_in_strip),
        .depth_step = block * blocking.blocks_in_strip,
        .block_step = blocking.interleave ? width : block,
        .vector_step = blocking.interleave ? width * blocking.blocks_in_strip : width,
    };
    reshaped.strip_length = acl_divide_up(side.depth, blocking.k0) * reshaped.depth_step;
    reshaped.strip_step = acl_round_up(reshaped.strip_length, ACL_MAX(blocking.alignment, 1));
    reshaped.count = acl_capped_product(side.matrices * reshaped.strips, reshaped.strip_step);
    return reshaped;
}

/* The kernel wants what lies along its vectors first. */
static void pass_pair(acl_cl_launch *launch, bool along_depth, int64_t of_lines, int64_t of_depth)
{
    ACL_CL_PASS_INTS(launch, along_depth ? of_depth : of_lines, along_depth ? of_lines : of_depth);
}

acl_cl_launch *acl_cl_add_reshape(acl_cl_launch_plan *plan, acl_type type, acl_cl_side side,
                                  acl_cl_blocking blocking, acl_cl_buffer from, acl_cl_buffer to)
{
    const acl_cl_reshaped reshaped = acl_cl_reshaped_of(side, blocking);
    const bool along_depth = blocking.along_depth;
    const int64_t line_blocks = reshaped.strips * blocking.blocks_in_strip;
    const int64_t depth_blocks = acl_divide_up(side.depth, blocking.k0);
    const int64_t vectors = along_depth ? blocking.lines : blocking.k0;
    const int64_t along = along_depth ? depth_blocks : line_blocks;
    const int64_t across = (along_depth ? line_blocks : depth_blocks) * vectors;

    acl_cl_launch *launch = acl_cl_add_launch(plan, "gemm_reshape", "gemm_reshape", type);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_buffer(launch, to);
    pass_pair(launch, along_depth, side.lines, side.depth);
    pass_pair(launch, along_depth, side.along_depth ? side.depth : 1,
              side.along_depth ? 1 : side.lines);
    ACL_CL_PASS_INTS(launch, along, across);
    acl_cl_pass_int(launch, side.matrices);
    acl_cl_pass_int(launch, along_depth);
    acl_cl_pass_int(launch, width_of(blocking));
    acl_cl_pass_divisor(launch, vectors);
    acl_cl_pass_divisor(launch, blocking.blocks_in_strip);
    acl_cl_pass_int(launch, reshaped.strips);
    acl_cl_pass_int(launch, reshaped.strip_step);
    acl_cl_pass_int(launch, reshaped.depth_step);
    acl_cl_pass_int(launch, reshaped.block_step);
    acl_cl_pass_int(launch, reshaped.vector_step);
    acl_cl_gemm_spread(plan, launch, 8, along, across, side.matrices);
    return launch;
}

void acl_cl_gemm_spread(const acl_cl_launch_plan *plan, acl_cl_launch *launch, int64_t width,
                        int64_t x, int64_t y, int64_t z)
{
    const int64_t items = ACL_MIN(acl_cl_option(plan->configuration, "group", 64),
                                  (int64_t)plan->gpu->max_work_group);
    width = y == 1 ? items : ACL_MIN(width, items);
    const int64_t height = items / width;
    acl_cl_tile(launch, width, height, acl_divide_up(x, width), acl_divide_up(y, height), z);
}
