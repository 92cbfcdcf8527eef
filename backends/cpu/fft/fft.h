/* The fast Fourier transform, of any length, in f32 or f64.
 *
 * Lengths with small prime factors take Stockham's passes, which need no reordering. Any other is a
 * convolution of such a length (Bluestein). A real signal of even length is transformed as a
 * complex one of half that. Lines never mix, so a line's result does not depend on its group. */

#ifndef ACL_BACKENDS_CPU_FFT_FFT_H
#define ACL_BACKENDS_CPU_FFT_FFT_H

#include "ops/math/fft.h"

/* All but one divide the length by 3 or more. */
#define ACL_FFT_MOST_PASSES 32

/* Tables hold complex numbers of the plan's type, each as its two parts. */
typedef struct acl_fft_pass {
    int radix;
    const void *roots;    /* [radix]: of unity */
    const void *twiddles; /* [butterflies][radix - 1] */
} acl_fft_pass;

typedef struct acl_fft_plan {
    int64_t groups;        /* of lines; they may be transformed in any order, or at once */
    int64_t scratch_bytes; /* for one group */
    double work;           /* roughly, the arithmetic operations of one group */

    acl_fft_params params;
    acl_type type;
    int64_t lanes;  /* the lines in a group */
    int64_t points; /* of the complex transform: the length, or half of it */
    int64_t padded; /* of the passes: `points`, or the length of the convolution */
    int64_t room;   /* the numbers in each of the scratch's four arrays */
    int pass_count;
    acl_fft_pass passes[ACL_FFT_MOST_PASSES];
    const void *half_turn;      /* [points + 1]: exp(-2 pi i k / length), if `points` is half */
    const void *chirp, *kernel; /* [points], and the spectrum of its conjugate, [padded] */
} acl_fft_plan;

/* `type` is ACL_F32 or ACL_F64. */
const acl_fft_plan *acl_plan_fft(acl_arena *arena, const acl_fft_params *params, acl_type type);
/* `x` and `y` are the whole operand and result, and do not overlap. It allocates nothing. */
void acl_run_fft(const acl_fft_plan *plan, const void *x, void *y, void *scratch, int64_t group);

#endif
