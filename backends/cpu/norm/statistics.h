/* The micro-kernels behind the reductions, the normalisations and attention. */

#ifndef ACL_BACKENDS_CPU_NORM_STATISTICS_H
#define ACL_BACKENDS_CPU_NORM_STATISTICS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kinds of reduction. The extremes keep NaN. */
typedef enum acl_reduction {
    ACL_REDUCTION_MAX,
    ACL_REDUCTION_MIN,
    ACL_REDUCTION_PRODUCT,
    ACL_REDUCTION_SUM,         /* the sum of x - centre */
    ACL_REDUCTION_SUM_ABS,     /* the sum of |x| */
    ACL_REDUCTION_SUM_SQUARES, /* the sum of (x - centre)^2 */
    ACL_REDUCTION_SUM_EXP,     /* the sum of exp(x - centre), where no x is above the centre */
} acl_reduction;

/* The reduction of nothing. */
static inline float acl_reduction_identity(acl_reduction reduction)
{
    if (reduction == ACL_REDUCTION_MAX || reduction == ACL_REDUCTION_MIN)
        return reduction == ACL_REDUCTION_MAX ? -INFINITY : INFINITY;
    return reduction == ACL_REDUCTION_PRODUCT ? 1 : 0;
}

/* The reduction of a whole, from those of two parts. */
static inline double acl_reduction_combine(acl_reduction reduction, double a, double b)
{
    if (reduction == ACL_REDUCTION_MAX)
        return b > a || isnan(b) ? b : a;
    if (reduction == ACL_REDUCTION_MIN)
        return b < a || isnan(b) ? b : a;
    return reduction == ACL_REDUCTION_PRODUCT ? a * b : a + b;
}

/* Some columns of a matrix. */
typedef struct acl_strip {
    const float *x;
    size_t rows, columns, stride;
} acl_strip;

/* (x - centre) * scale + shift */
typedef struct acl_rescaling {
    float centre, scale, shift;
} acl_rescaling;

typedef struct acl_statistics_kernels {
    double (*reduce_row)(acl_reduction reduction, const float *x, size_t count, float centre);
    /* Combines the reduction of each column with its element of `totals`. Without `centres` they
     * are 0. */
    void (*reduce_columns)(acl_reduction reduction, const acl_strip *strip, const float *centres,
                           float *totals);

    /* y = rescaled x * weights + biases. Either of those may be NULL, and y may be x. */
    void (*rescale_row)(const float *x, float *y, size_t count, acl_rescaling by,
                        const float *weights, const float *biases);
    /* Each column has a rescaling of its own. y has the strip's stride. */
    void (*rescale_columns)(const acl_strip *strip, float *y, const float *centres,
                            const float *scales, const float *shifts);

    /* The row in which each column's x * sign is largest, or is NaN. */
    void (*find_peaks)(const acl_strip *strip, float sign, bool last_wins, int32_t *winners);
    /* Replaces scores, a whole number of vectors, by exp(score - largest), and gives their sum. */
    float (*exponentiate)(float *scores, size_t count);
} acl_statistics_kernels;

/* A norm magnifies the error of the mean where the elements are nearly equal. Summed about the
 * first of them, such elements lose nothing. */
static inline double acl_row_mean(const acl_statistics_kernels *kernels, const float *x,
                                  size_t count)
{
    const float origin = count > 0 && isfinite(x[0]) ? x[0] : 0;
    return origin + kernels->reduce_row(ACL_REDUCTION_SUM, x, count, origin) / (double)count;
}

#endif
