/* The micro-kernels on strips, on the compiler's generic vectors. */

#define ACL_PORTABLE_KERNELS

#include "backends/cpu/arch/portable/vector.h"
#include "backends/cpu/ukernels/strips/floats.h"

#define BLOCK_INSTRUCTION "int8"
#define BLOCK_ROWS 2
#define BLOCK_VECTORS 4
#define VECTORS_AT_ONCE 1

typedef vec_bits dots;

TEMPLATE dots begin_dots(vec_bits start)
{
    return start;
}

static dots add_dots(int bits, dots sums, const vec_bytes *codes, const int8_t *a, size_t quad)
{
    (void)bits;
    for (size_t i = 0; i < QUAD; i++)
        sums += (vec_bits)((vec_unsigned)*codes >> (8 * i) & 0xff) * a[quad * QUAD + i];
    return sums;
}

TEMPLATE vec_bits end_dots(int bits, dots sums, vec_bits start)
{
    (void)bits;
    (void)start;
    return sums;
}

#include "backends/cpu/ukernels/strips/blocks.h"

const acl_cpu_isa acl_cpu_portable_strips = {.strips = &strip_kernels, .blocks = &block_kernels};
