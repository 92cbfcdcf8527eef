/* What the float GEMM kernels share: where a batch's matrices are, and the epilogue. */

#define INLINE static inline __attribute__((always_inline))

/* The first parameters of each. GEMM z multiplies the matrices that `pairs[z]` names, or without
 * that table, z * `pair_steps`. */
#define GEMM_PARAMETERS                                                                            \
    int m, int n, int k, READS(pairs), int2 pair_steps, READS(bias), READS(residual), WRITES(y),   \
        float alpha, float beta, ACTIVATION

#define PAIR_OF(z)                                                                                 \
    (pairs_base ? ((__global const int2 *)(pairs_base + (size_t)pairs_offset * 64))[z]             \
                : pair_steps * (z))

/* y = activation(alpha * sum + beta * bias + residual). Rows count on through the batch. */
typedef struct epilogue {
    __global const element *bias, *residual;
    __global element *y;
    int n, activation_kind;
    float alpha, beta, activation_alpha, activation_beta;
} epilogue;

#define EPILOGUE(name)                                                                             \
    INPUT(element, bias);                                                                          \
    INPUT(element, residual);                                                                      \
    OUTPUT(element, y);                                                                            \
    const epilogue name = {                                                                        \
        bias, residual, y, n, activation_kind, alpha, beta, activation_alpha, activation_beta}

INLINE void finish(const epilogue *end, int row, int column, float sum)
{
    const int at = row * end->n + column;
    sum *= end->alpha;
    if (end->bias)
        sum += end->beta * LOAD(end->bias + column);
    if (end->residual)
        sum += LOAD(end->residual + at);
    STORE(end->y + at,
          activate(sum, end->activation_kind, end->activation_alpha, end->activation_beta));
}

/* The first `count` of four neighbours, as far as the row goes. If that is all four, `column` is a
 * multiple of 4. */
INLINE void finish4(const epilogue *end, int row, int column, float4 sums, int count)
{
    count = min(count, end->n - column);
    if (count < 4 || end->n % 4 != 0) {
#pragma unroll 1
        for (int i = 0; i < count; i++, sums = sums.yzwx)
            finish(end, row, column + i, sums.x);
        return;
    }
    const int at = row * end->n + column;
    sums *= end->alpha;
    if (end->bias)
        sums += end->beta * LOAD_ALIGNED(4, end->bias + column);
    if (end->residual)
        sums += LOAD_ALIGNED(4, end->residual + at);
    STORE_ALIGNED(
        4, end->y + at,
        activate4(sums, end->activation_kind, end->activation_alpha, end->activation_beta));
}

/* Four elements, of which those past the first `count` are zeros and are not read. If `aligned`,
 * both the address and `count` are multiples of four elements. */
INLINE float4 load_up_to(__global const element *at, int count, bool aligned)
{
    if (aligned)
        return count > 0 ? LOAD_ALIGNED(4, at) : 0;
    if (count >= 4)
        return LOAD_N(4, at);
    return (float4)(count > 0 ? LOAD(at) : 0, count > 1 ? LOAD(at + 1) : 0,
                    count > 2 ? LOAD(at + 2) : 0, 0);
}
