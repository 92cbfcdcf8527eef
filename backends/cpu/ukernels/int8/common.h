/* What the int8 micro-kernels share. They take a vector of bytes at a time, as four of floats. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_COMMON_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_COMMON_H

#include <string.h>

#include "backends/cpu/int8_ukernels.h"
#include "backends/cpu/ukernels/common.h"

enum { BYTES = 4 * LANES, SHORTS = 2 * LANES };

TEMPLATE vec_bytes bytes_splat(uint8_t x)
{
    return (vec_bytes){0} + x;
}

TEMPLATE vec_shorts shorts_splat(uint16_t x)
{
    return (vec_shorts){0} + x;
}

TEMPLATE vec_bytes bytes_load(const uint8_t *from)
{
    vec_bytes v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* Copies fewer than BYTES, as two moves of a fixed size that may overlap. */
TEMPLATE void copy_few(uint8_t *to, const uint8_t *from, size_t count)
{
    UNROLLED (size_t size = BYTES / 2; size > 0; size /= 2) {
        if (count >= size) {
            memcpy(to, from, size);
            memcpy(to + count - size, from + count - size, size);
            return;
        }
    }
}

/* Stores the first `count` bytes, or all if that is more. */
TEMPLATE void bytes_store(uint8_t *to, vec_bytes v, size_t count)
{
    if (__builtin_expect(count >= BYTES, 1)) {
        memcpy(to, &v, sizeof v);
    } else {
        uint8_t all[BYTES];
        memcpy(all, &v, sizeof v);
        copy_few(to, all, count);
    }
}

/* Where a whole vector can be read that starts as `from` does, which has `left` bytes. */
TEMPLATE const uint8_t *readable(const uint8_t *from, size_t left, uint8_t spare[BYTES])
{
    if (__builtin_expect(left >= BYTES, 1))
        return from;
    memset(spare, 0, BYTES);
    copy_few(spare, from, left);
    return spare;
}

/* A byte in the low bits of 2^23 is that float plus the byte, so one XOR flips and converts it, and
 * one subtraction takes away the zero point too. */
TEMPLATE vec steps_of(vec_bits widened, uint8_t flip, vec zero_points)
{
    return vec_sub((vec)(widened ^ (0x4b000000 | flip)), vec_add(vec_splat(0x1p23F), zero_points));
}

TEMPLATE void load_steps(const uint8_t *from, acl_coding coding, vec steps[4])
{
    vec_bits widened[4];
    bytes_load_widened(from, widened);
    UNROLLED (size_t i = 0; i < 4; i++)
        steps[i] = steps_of(widened[i], coding.flip, vec_splat(coding.zero_point));
}

/* Leaves out the coding's bounds. */
TEMPLATE vec_bytes encode(const vec steps[4], acl_coding coding)
{
    return bytes_round(steps, coding.zero_point) ^ coding.flip;
}

#endif
