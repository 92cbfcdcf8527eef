/* Loads and stores of f16, for the vector layers that have none. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_HALF_H
#define ACL_BACKENDS_CPU_UKERNELS_HALF_H

#include "backends/cpu/ukernels/math.h"

/* An f16 has 5 bits of exponent, biased by 15, and 10 of fraction; a float has 8, 127 and 23. */
enum { HALF_REBIAS = (127 - 15) << 23, HALF_DROPS = 13, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00 };

#ifndef VEC_CONVERTS_F16

TEMPLATE vec widen_f16(vec_bits halves)
{
    const vec_bits size = halves & 0x7fff;
    const vec subnormal = vec_mul(from_integers(size), vec_splat(0x1p-24F));
    const vec_bits rebias = HALF_REBIAS + ((vec_bits)(size >= HALF_INFINITY) & HALF_REBIAS);
    const vec other = (vec)((size << HALF_DROPS) + rebias);
    return with_sign_of(IF_LANES(size < 0x400, subnormal, other),
                        (vec)((vec_unsigned)halves << 16));
}

/* Ties go to even. Added to 0.5, a subnormal f16 is rounded into the last bits. */
TEMPLATE vec_bits narrow_to_f16(vec x)
{
    const vec size = vec_min(vec_splat(65536), magnitude(x)), shifter = vec_splat(0.5F);
    const vec_unsigned subnormal = (vec_unsigned)vec_add(size, shifter) - (vec_unsigned)shifter;
    const vec_unsigned bits = (vec_unsigned)size - HALF_REBIAS;
    const vec_unsigned normal = (bits + 0xfff + (bits >> HALF_DROPS & 1)) >> HALF_DROPS;
    const vec number = vec_if_less(size, vec_splat(0x1p-14F), (vec)subnormal, (vec)normal);
    const vec any = IF_LANES(size <= vec_splat(INFINITY), number, (vec)((vec_bits){0} + HALF_NAN));
    return (vec_bits)((vec_unsigned)any | ((vec_unsigned)x & SIGN_BIT) >> 16);
}

TEMPLATE vec vec_load_f16(const uint16_t *from)
{
    return widen_f16(vec_load_u16(from));
}

TEMPLATE void vec_store_f16(uint16_t *to, vec v)
{
    vec_store_u16(to, narrow_to_f16(v));
}

#endif

#endif
