/* The f16 micro-kernels, compiled for ARMv8.2's f16 arithmetic, over a vector layer of their own.
 * portable/vector.h says what each of its functions does. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include <arm_neon.h>
#include <stddef.h>
#include <string.h>

#define LANES 8
#define REGISTERS 32
#define VEC_HOLDS_F16
#define SCALAR_TYPE ACL_F16

typedef float16_t scalar;
typedef float16x8_t vec;
typedef int16x8_t vec_bits;

static inline vec vec_splat(scalar x)
{
    return vdupq_n_f16(x);
}

static inline vec vec_load(const scalar *from)
{
    return vld1q_f16(from);
}

static inline void vec_store(scalar *to, vec v)
{
    vst1q_f16(to, v);
}

/* Parts go through two words, the last elements first, so that nothing spills to the stack. */
static inline vec vec_load_part(const scalar *from, size_t count)
{
    uint64_t first = 0, rest = 0;
    if (count & 1) {
        uint16_t one;
        memcpy(&one, from + count - 1, sizeof one);
        rest = one;
    }
    if (count & 2) {
        uint32_t two;
        memcpy(&two, from + (count & 4), sizeof two);
        rest = rest << 32 | two;
    }
    if (count & 4)
        memcpy(&first, from, sizeof first);
    return (vec)(count & 4 ? (uint64x2_t){first, rest} : (uint64x2_t){rest, 0});
}

static inline void vec_store_part(scalar *to, vec v, size_t count)
{
    uint64_t rest = ((uint64x2_t)v)[0];
    if (count & 4) {
        memcpy(to, &rest, 4 * sizeof *to);
        rest = ((uint64x2_t)v)[1];
        to += 4;
    }
    if (count & 2) {
        memcpy(to, &rest, 2 * sizeof *to);
        rest >>= 32;
        to += 2;
    }
    if (count & 1)
        memcpy(to, &rest, sizeof *to);
}

static inline vec vec_add(vec a, vec b)
{
    return vaddq_f16(a, b);
}

static inline vec vec_sub(vec a, vec b)
{
    return vsubq_f16(a, b);
}

static inline vec vec_mul(vec a, vec b)
{
    return vmulq_f16(a, b);
}

static inline vec vec_fma(vec a, vec b, vec c)
{
    return vfmaq_f16(c, a, b);
}

/* As in vector.h. */
#define VEC_HAS_FMA_IN_ORDER
static inline vec vec_fma_in_order(vec a, vec b, vec c)
{
    __asm__ volatile("fmla %0.8h, %1.8h, %2.8h" : "+w"(c) : "w"(a), "w"(b));
    return c;
}

static inline vec vec_min(vec a, vec b)
{
    return vminq_f16(a, b);
}

static inline vec vec_max(vec a, vec b)
{
    return vmaxq_f16(a, b);
}

static inline vec vec_max_or_nan(vec a, vec b)
{
    return vmaxq_f16(a, b);
}

static inline vec vec_div(vec a, vec b)
{
    return vdivq_f16(a, b);
}

static inline vec vec_if_less(vec a, vec b, vec yes, vec no)
{
    return vbslq_f16(vcltq_f16(a, b), yes, no);
}

static inline vec vec_permute(vec v, vec_bits from)
{
    vec_bits bytes = from * 0x0202 + 0x0100;
    return (vec)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)bytes);
}

/* Three perfect shuffles of the rows. */
static inline void vec_transpose(vec rows[LANES])
{
    _Pragma("GCC unroll 3") for (int round = 0; round < 3; round++)
    {
        vec zipped[LANES];
        _Pragma("GCC unroll 4") for (size_t i = 0; i < LANES / 2; i++)
        {
            zipped[2 * i] = vzip1q_f16(rows[i], rows[i + LANES / 2]);
            zipped[2 * i + 1] = vzip2q_f16(rows[i], rows[i + LANES / 2]);
        }
        _Pragma("GCC unroll 8") for (size_t i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
}

/* The lanes of a vector as f32, for sums that grow long. */
typedef struct wide_vec {
    float32x4_t low, high;
} wide_vec;

static inline wide_vec wide_add(wide_vec total, vec v)
{
    return (wide_vec){vaddq_f32(total.low, vcvt_f32_f16(vget_low_f16(v))),
                      vaddq_f32(total.high, vcvt_high_f32_f16(v))};
}

static inline vec wide_round(wide_vec total)
{
    return vcvt_high_f16_f32(vcvt_f16_f32(total.low), total.high);
}

/* In assembly for the reason that vector.h gives. The factor must be in v0 to v15. */
#define FMA_LANE(number)                                                                           \
    if (lane == (number))                                                                          \
    __asm__("fmla %0.8h, %1.8h, %2.h[" #number "]" : "+w"(c) : "w"(a), "x"(b))

#define VEC_HAS_FMA_LANE
static inline __attribute__((always_inline)) vec vec_fma_lane(vec a, vec b, int lane, vec c)
{
    FMA_LANE(0);
    FMA_LANE(1);
    FMA_LANE(2);
    FMA_LANE(3);
    FMA_LANE(4);
    FMA_LANE(5);
    FMA_LANE(6);
    FMA_LANE(7);
    return c;
}

/* 6 by 32: 24 sums, 6 vectors of A and 2 of B at a time, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define TILE_PREFETCHES 1

#include "backends/cpu/ukernels/binary.h"
#include "backends/cpu/ukernels/depthwise.h"
#include "backends/cpu/ukernels/gemm.h"
#include "backends/cpu/ukernels/pool.h"
#include "backends/cpu/ukernels/winograd.h"

/* The GEMM's sums have three levels: short
 * sums in registers, middle sums of a few short ones, and totals in f32. Widening takes the
 * Neoverse N1 a sixth as long as a short sum, so only middle sums are widened. */
enum { SHORT_SUMS_IN_MIDDLE = ACL_MIDDLE_SUM / ACL_SHORT_SUM };

/* The upper two levels, which stay in memory. */
typedef struct carried_sums {
    vec middles[TILE_ROWS * TILE_VECTORS];
    wide_vec totals[TILE_ROWS * TILE_VECTORS];
} carried_sums;

/* Empties the sums. `count` is how many carries there have been, this one included. */
TEMPLATE void carry(int rows, int vectors, tile_row *sums, carried_sums *upper, size_t count)
{
    vec *middles = afresh(upper->middles);
    wide_vec *totals = afresh(upper->totals);
    if (count % SHORT_SUMS_IN_MIDDLE == 1) {
        UNROLLED (int i = 0; i < rows * vectors; i++)
            middles[i] = sums[i / vectors][i % vectors];
    } else if (count % SHORT_SUMS_IN_MIDDLE != 0) {
        UNROLLED (int i = 0; i < rows * vectors; i++)
            middles[i] = vec_add(middles[i], sums[i / vectors][i % vectors]);
    } else {
        if (count == SHORT_SUMS_IN_MIDDLE)
            UNROLLED (int i = 0; i < rows * vectors; i++)
                totals[i] = (wide_vec){0};
        totals = afresh(totals);
        UNROLLED (int i = 0; i < rows * vectors; i++)
            totals[i] = wide_add(totals[i], vec_add(middles[i], sums[i / vectors][i % vectors]));
    }
    UNROLLED (int i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] = vec_splat(0);
}

/* Brings back what `count` carries took. */
TEMPLATE void collect(int rows, int vectors, tile_row *sums, carried_sums *upper, size_t count)
{
    vec *middles = afresh(upper->middles);
    wide_vec *totals = afresh(upper->totals);
    if (count % SHORT_SUMS_IN_MIDDLE != 0)
        UNROLLED (int r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] = vec_add(sums[r][v], middles[r * vectors + v]);
    if (count >= SHORT_SUMS_IN_MIDDLE)
        UNROLLED (int r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] = wide_round(wide_add(totals[r * vectors + v], sums[r][v]));
}

TEMPLATE const scalar *add_products(int rows, int vectors, tile_sums sums,
                                    const acl_gemm_args *args, const void *const *starts,
                                    const scalar *b, prefetcher *ahead)
{
    carried_sums upper;
    const size_t end = args->a_offset + args->run_length;
    size_t carries = 0;
    for (size_t run = 0, taken = 0; run < args->runs; run++) {
        const scalar *a[TILE_ROWS];
        find_run(rows, starts + run, args->a_stride, a);
        for (size_t k = args->a_offset; k < end; k += ACL_SHORT_SUM) {
            const size_t length = ACL_MIN(end - k, ACL_SHORT_SUM);
            if (taken + length > ACL_SHORT_SUM) {
                carry(rows, vectors, sums, &upper, ++carries);
                taken = 0;
            }
            taken += length;
            b = step_through(rows, vectors, sums, a, k, length, b, ahead);
        }
    }
    collect(rows, vectors, sums, &upper, carries);
    return b;
}

static void clamp_rows(acl_activation activation, const void *x, void *y, size_t rows,
                       size_t columns, size_t stride)
{
    for (size_t row = 0; row < rows; row++) {
        const scalar *from = (const scalar *)x + row * stride;
        scalar *to = (scalar *)y + row * stride;
        for (size_t i = 0; i < columns; i += LANES) {
            const size_t lanes = lanes_at(i, columns);
            const vec v = load_lanes(from + i, lanes);
            store_lanes(to + i, clamp(v, activation.alpha, activation.beta), lanes);
        }
    }
}

/* The sum is in f32, and so is the divisor, which f16 may not hold. */
static void wide_window_mean(const acl_pool_window *window, float divisor, void *y)
{
    for (size_t channel = 0; channel < window->channels; channel += LANES) {
        const size_t lanes = lanes_at(channel, window->channels);
        wide_vec total = {0};
        for (size_t plane = 0; plane < window->extents[0]; plane++) {
            for (size_t row = 0; row < window->extents[1]; row++) {
                const scalar *x = (const scalar *)window->x + plane * window->strides[0] +
                                  row * window->strides[1] + channel;
                for (size_t i = 0; i < window->extents[2]; i++)
                    total = wide_add(total, load_lanes(x + i * window->strides[2], lanes));
            }
        }
        const wide_vec mean = {total.low / divisor, total.high / divisor};
        store_lanes((scalar *)y + channel, wide_round(mean), lanes);
    }
}

static const acl_cpu_kernels f16_kernels = {
    .type = ACL_F16,
    .element_bytes = sizeof(scalar),
    .lanes = LANES,
    .gemm = &float_gemm,
    .slide = {{slide_3_by_1, slide_3_by_2},
              {slide_5_by_1, slide_5_by_2},
              {slide_7_by_1, slide_7_by_2}},
    .lanewise = lanewise,
    .winograd = winograd_sizes,
    .window_max = window_max,
    .window_mean = wide_window_mean,
    .binary = binary,
    .activate = clamp_rows,
    .spread = spread,
    .copy_rows = copy_rows,
    .transpose = transpose,
};

const acl_cpu_isa acl_cpu_fp16 = {&f16_kernels};
