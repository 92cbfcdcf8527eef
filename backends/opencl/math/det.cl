/* Determinants. `lanes` work-items share the columns of a matrix. Step k only reads column k, so
 * one barrier a step is enough. */

__kernel void det(READS(x), SHARES(copies), WRITES(y), int count, int order, int lanes)
{
    INPUT(element, x);
    SHARED(real, copies);
    OUTPUT(element, y);
    const int index = get_global_id(0) / lanes, lane = get_global_id(0) % lanes;
    const int rows = index < count ? order : 0; /* the others only reach the barriers */
    const int first = min(index, count) * order * order;
    __global real *matrix = copies + first;
    for (int i = lane; i < rows * order; i += lanes)
        matrix[i] = LOAD(x + first + i);

    real product = 1; /* its exponent is kept apart, so that it overflows only if the result does */
    int exponent = 0;
    for (int k = 0; k < order; k++) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        int best = k;
        real pivot = rows ? matrix[k * order + k] : 0;
        for (int i = k + 1; i < rows; i++) {
            const real candidate = matrix[i * order + k];
            if (fabs(candidate) > fabs(pivot) || isnan(candidate)) {
                pivot = candidate;
                best = i;
            }
        }
        int shift;
        product = frexp(product * (best == k ? pivot : -pivot), &shift);
        exponent += isfinite(product) ? shift : 0;
        for (int j = k + 1 + lane; j < rows && pivot != 0; j += lanes) {
            const real top = matrix[best * order + j];
            matrix[best * order + j] = matrix[k * order + j];
            for (int i = k + 1; i < rows; i++)
                matrix[i * order + j] -= matrix[(i == best ? k : i) * order + k] / pivot * top;
        }
    }
    if (index < count && lane == 0)
        STORE(y + index, ldexp(product, exponent));
}
