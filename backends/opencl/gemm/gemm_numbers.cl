/* The GEMM of doubles and of plain integers. A work-item sums 4 x 4 results in registers. Its
 * columns lie a quarter of a row apart, so that neighbouring work-items read neighbouring elements.
 */

enum { SIDE = 4 };

/* `sizes` are m, n, k and the batch, whose walks count whole matrices. */
__kernel void gemm_numbers(int type, READS(lhs), walk lhs_walk, READS(rhs), walk rhs_walk,
                           READS(bias), READS(residual), WRITES(y), int4 sizes, int rhs_is_n_by_k,
                           ACTIVATION)
{
    INPUT(uchar, lhs);
    INPUT(uchar, rhs);
    INPUT(uchar, bias);
    INPUT(uchar, residual);
    OUTPUT(uchar, y);
    const int m = sizes.x, n = sizes.y, k = sizes.z, spacing = (n + SIDE - 1) / SIDE;
    const int left = get_global_id(0), top = get_global_id(1) * SIDE, matrix = get_global_id(2);
    if (left >= spacing || top >= m || matrix >= sizes.w)
        return;

    int rows[SIDE], columns[SIDE];
    UNROLLED (int i = 0; i < SIDE; i++) {
        const int column = min(left + i * spacing, n - 1);
        rows[i] = (place(lhs_walk, matrix) * m + min(top + i, m - 1)) * k;
        columns[i] = place(rhs_walk, matrix) * n * k + column * (rhs_is_n_by_k ? k : 1);
    }
    number sums[SIDE * SIDE] = {0};
    for (int depth = 0; depth < k; depth++) {
        number a[SIDE], b[SIDE];
        UNROLLED (int i = 0; i < SIDE; i++) {
            a[i] = LOAD_NUMBER(lhs, rows[i] + depth);
            b[i] = LOAD_NUMBER(rhs, columns[i] + depth * (rhs_is_n_by_k ? 1 : n));
        }
        UNROLLED (int i = 0; i < SIDE * SIDE; i++) {
            sums[i] = PLUS(sums[i], TIMES(a[i / SIDE], b[i % SIDE]));
        }
    }

    UNROLLED (int i = 0; i < SIDE * SIDE; i++) {
        const int row = top + i / SIDE, column = left + i % SIDE * spacing;
        if (row >= m || column >= n)
            continue;
        const int at = (matrix * m + row) * n + column;
        number sum = sums[i];
#if !IS_INTEGER
        sum += bias ? LOAD_NUMBER(bias, column) : 0;
        sum = ACTIVATE(residual ? sum + LOAD_NUMBER(residual, at) : sum);
#endif
        STORE_NUMBER(y, at, sum);
    }
}
