/* Strips in int8 arithmetic: the GEMM by SMMLA, which multiplies two rows by two columns at a depth
 * of 8, and the GEMV by SDOT. */

#define USES_SDOT
#include "backends/cpu/arch/arm/strips.h"

/* 4 by 16: 16 squares of float sums, 2 of integer ones, 8 vectors of A, 2 of its scales and B. */
#define BLOCK_INSTRUCTION "smmla"
#define BLOCK_ROWS 4
#define HAS_OWN_TILE

/* Two rows of a tile are [step / 8][2][8]. */
#define CODE_PLACE(step, height, row, k)                                                           \
    ((height) == 1 ? (k) : (row) / 2 * 2 * (step) + (k) / 8 * 16 + (row) % 2 * 8 + (k) % 8)

#include "backends/cpu/ukernels/strips/blocks.h"

/* Each two quads of four columns become two pairs of columns. */
TEMPLATE void arrange_step(size_t step, char *b)
{
    for (size_t quad = 0; quad < step / QUAD; quad += 2) {
        UNROLLED (int v = 0; v < BLOCK_VECTORS; v++) {
            uint32_t *first = (uint32_t *)quad_in_panel(b, quad, v);
            uint32_t *second = (uint32_t *)quad_in_panel(b, quad + 1, v);
            const uint32x4x2_t pairs = vzipq_u32(vld1q_u32(first), vld1q_u32(second));
            vst1q_u32(first, pairs.val[0]);
            vst1q_u32(second, pairs.val[1]);
        }
    }
    /* A square has each column twice. The offsets stay as they are. */
    float *header = (float *)b;
    float32x4_t scales[BLOCK_VECTORS];
    UNROLLED (int v = 0; v < BLOCK_VECTORS; v++)
        scales[v] = load_header(b, PANEL_SCALES, v);
    UNROLLED (int v = 0; v < BLOCK_VECTORS; v++) {
        UNROLLED (int half = 0; half < 2; half++) {
            const float32x2_t two = half ? vget_high_f32(scales[v]) : vget_low_f32(scales[v]);
            const vec square = vcombine_f32(two, two);
            vec_store(header + (half ? PANEL_HIGH_SCALES : PANEL_SCALES) * BLOCK_COLUMNS +
                          v * LANES,
                      square);
            vec_store(header + (half ? PANEL_HIGH_BIASES : PANEL_BIASES) * BLOCK_COLUMNS +
                          v * LANES,
                      vec_mul(square, vec_splat(-MAGIC)));
        }
    }
}

TEMPLATE void add_step(int bits, size_t step, block_sums sums, const int8_t *a, const char *b)
{
    (void)bits;
    const vec four = vec_load(step_header(a, step, BLOCK_ROWS, ACL_STEP_SCALES, 0));
    const vec a_scales[] = {vzip1q_f32(four, four), vzip2q_f32(four, four)};
    UNROLLED (int square = 0; square < 2 * BLOCK_VECTORS; square++) {
        const int v = square / 2, half = square % 2;
        vec parts[] = {load_afresh(magic), load_afresh(magic)};
        UNROLLED (size_t k = 0; k < step; k += 8) {
            const int8x16_t columns =
                vld1q_s8((const int8_t *)quad_in_panel(b, k / QUAD + (size_t)half, v));
            UNROLLED (size_t pair = 0; pair < 2; pair++)
                __asm__ volatile("smmla %0.4s, %1.16b, %2.16b"
                                 : "+w"(parts[pair])
                                 : "w"(vld1q_s8(a + 2 * (pair * step + k))), "w"(columns));
        }
        const vec scales = load_header(b, half ? PANEL_HIGH_SCALES : PANEL_SCALES, v);
        const float *biases = (const float *)b +
                              (half ? PANEL_HIGH_BIASES : PANEL_BIASES) * BLOCK_COLUMNS + v * LANES;
        /* Loads are about as scarce as arithmetic, so every fourth square copies its bias. */
        const vec bias = load_afresh(biases);
        UNROLLED (int pair = 0; pair < 2; pair++) {
            const vec scaled = vec_fma_in_order(
                parts[pair], scales, pair && square % 4 > 0 ? load_afresh(biases) : bias);
            sums[2 * pair + half][v] =
                vec_fma_in_order(scaled, a_scales[pair], sums[2 * pair + half][v]);
        }
    }
}

/* Two squares become two rows of four columns. */
TEMPLATE void arrange_sums(block_sums sums)
{
    UNROLLED (int r = 0; r < BLOCK_ROWS; r += 2) {
        UNROLLED (int v = 0; v < BLOCK_VECTORS; v++) {
            const uint64x2_t first = (uint64x2_t)sums[r][v], second = (uint64x2_t)sums[r + 1][v];
            sums[r][v] = (vec)vzip1q_u64(first, second);
            sums[r + 1][v] = (vec)vzip2q_u64(first, second);
        }
    }
}

const acl_cpu_isa acl_cpu_i8mm_strips = {.blocks = &block_kernels};
