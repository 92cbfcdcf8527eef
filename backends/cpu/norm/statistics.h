/* The micro-kernels behind the reductions, the normalisations and attention. */

#ifndef ACL_BACKENDS_CPU_NORM_STATISTICS_H
#define ACL_BACKENDS_CPU_NORM_STATISTICS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The ways to make one number of many. The extremes keep NaN. */
typedef enum acl_fold {
    ACL_FOLD_MAX,
    ACL_FOLD_MIN,
    ACL_FOLD_PRODUCT,
    ACL_FOLD_SUM,          /* the sum of x - centre */
    ACL_FOLD_MAGNITUDES,   /* the sum of |x| */
    ACL_FOLD_SQUARES,      /* the sum of (x - centre)^2 */
    ACL_FOLD_EXPONENTIALS, /* the sum of exp(x - centre), where no x is above the centre */
} acl_fold;

/* The fold of nothing. */
static inline float acl_fold_start(acl_fold fold)
{
    if (fold == ACL_FOLD_MAX || fold == ACL_FOLD_MIN)
        return fold == ACL_FOLD_MAX ? -INFINITY : INFINITY;
    return fold == ACL_FOLD_PRODUCT ? 1 : 0;
}

/* The fold of a whole, from those of two parts. */
static inline double acl_fold_join(acl_fold fold, double a, double b)
{
    if (fold == ACL_FOLD_MAX)
        return b > a || isnan(b) ? b : a;
    if (fold == ACL_FOLD_MIN)
        return b < a || isnan(b) ? b : a;
    return fold == ACL_FOLD_PRODUCT ? a * b : a + b;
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
    double (*fold_row)(acl_fold fold, const float *x, size_t count, float centre);
    /* Joins the fold of each column to its element of `totals`. Without `centres` they are 0. */
    void (*fold_columns)(acl_fold fold, const acl_strip *strip, const float *centres,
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
    return origin + kernels->fold_row(ACL_FOLD_SUM, x, count, origin) / (double)count;
}

#endif
