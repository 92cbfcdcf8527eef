/* Signs, masks and rounding: what can be done to floats through their bits. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_BITS_H
#define ACL_BACKENDS_CPU_UKERNELS_BITS_H

#include "backends/cpu/ukernels/common.h"

typedef uint32_t vec_unsigned __attribute__((vector_size(sizeof(vec))));

#define SIGN_BIT 0x80000000U

/* Each lane of a comparison of vectors is all ones or all zeros. */
#define IF_LANES(comparison, yes, no) blend((vec_unsigned)(comparison), yes, no)

TEMPLATE vec blend(vec_unsigned mask, vec yes, vec no)
{
    return (vec)((mask & (vec_unsigned)yes) | (~mask & (vec_unsigned)no));
}

TEMPLATE vec magnitude(vec x)
{
    return (vec)((vec_unsigned)x & ~SIGN_BIT);
}

TEMPLATE vec minus_magnitude(vec x)
{
    return (vec)((vec_unsigned)x | SIGN_BIT);
}

TEMPLATE vec negated(vec x)
{
    return (vec)((vec_unsigned)x ^ SIGN_BIT);
}

/* For an x that is not negative, or has that sign already. */
TEMPLATE vec with_sign_of(vec x, vec model)
{
    return (vec)((vec_unsigned)x | ((vec_unsigned)model & SIGN_BIT));
}

/* For |x| < 2^22. The sum has no bits left for a fraction. */
TEMPLATE vec round_small(vec x)
{
    const vec shifter = vec_splat(0x1.8p23F);
    return vec_sub(vec_add(x, shifter), shifter);
}

/* Ties go to even. From 2^23 on, every float is whole. */
TEMPLATE vec round_any(vec x)
{
    const vec shifter = vec_splat(0x1p23F), size = magnitude(x);
    const vec rounded = vec_sub(vec_add(size, shifter), shifter);
    return vec_if_less(size, shifter, with_sign_of(rounded, x), x);
}

#endif
