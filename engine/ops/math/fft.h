/* The discrete Fourier transform, as back ends see it. */

#ifndef ACL_OPS_MATH_FFT_H
#define ACL_OPS_MATH_FFT_H

#include "ops/common/lines.h"

/* An element of a line is `parts` numbers that lie side by side: 1 if it is real, and 2 if it is
 * complex. The operand's lines are cut or padded with zeros to what the transform reads: `length`
 * elements, or length / 2 + 1 if it is both inverse and one-sided. */
typedef struct acl_fft_params {
    acl_lines lines, result_lines; /* they differ only in extent */
    int64_t parts, result_parts;
    int64_t length;
    bool inverse, onesided;
} acl_fft_params;

/* How many elements of each of the operand's lines count. */
static inline int64_t acl_fft_read_extent(const acl_fft_params *params)
{
    const bool is_half = params->inverse && params->onesided;
    return ACL_MIN(params->lines.extent, is_half ? params->length / 2 + 1 : params->length);
}

typedef struct acl_complex {
    double real, imaginary;
} acl_complex;

/* exp(-2 pi i power / order). On the axes it is exact. */
acl_complex acl_root_of_unity(int64_t power, int64_t order);

#endif
