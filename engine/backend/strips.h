/* Strips: the packed form of a dense layer's weights, or a table's rows, where fewer than 32 bits
 * hold them exactly. It is the same for every instruction set and device.
 *
 * A strip is 16 units, whose depth is padded with zeros to whole steps. It holds, in this order:
 *
 *   scales        [blocks][16], in `scale_format`
 *   zero points   [blocks][16] of i8, less the middle code; only if one is not that
 *   weights       floats as [depth][16]
 *                 8-bit codes as [depth / 4][16][4]
 *                 4-bit codes as [depth / 8][16][4], with elements 0 to 3 in the low halves of
 *                 the bytes, and 4 to 7 in the high ones
 *
 * Codes are unsigned, and the middle one is 128 or 8. Floats have neither scales nor zero points.
 */

#ifndef ACL_BACKEND_STRIPS_H
#define ACL_BACKEND_STRIPS_H

#include "backend/weight_cache.h"

enum { ACL_STRIP_UNITS = 16, ACL_LONGEST_STEP = 32 };

/* With more rows, a product is no longer bound by memory. */
enum { ACL_MOST_BOUND_ROWS = 16 };

typedef enum acl_weight_format {
    ACL_WEIGHTS_F32,
    ACL_WEIGHTS_BF16,
    ACL_WEIGHTS_F16,
    ACL_WEIGHTS_8BIT,
    ACL_WEIGHTS_4BIT,
} acl_weight_format;

typedef struct acl_strip_layout {
    acl_weight_format format, scale_format;
    bool has_zero_points;
    size_t units, depth;
    size_t step, steps; /* 16 or 32 elements of the depth, and how many of those it takes */
    size_t block_steps; /* that share a scale */
    size_t zero_points_at, weights_at, strip_bytes; /* the last two are multiples of 64 */
} acl_strip_layout;

static inline int acl_format_bits(acl_weight_format format)
{
    return format == ACL_WEIGHTS_F32    ? 32
           : format <= ACL_WEIGHTS_F16  ? 16
           : format == ACL_WEIGHTS_8BIT ? 8
                                        : 4;
}

static inline bool acl_format_has_codes(acl_weight_format format)
{
    return format >= ACL_WEIGHTS_8BIT;
}

/* "4-bit", "bf16" */
const char *acl_format_name(acl_weight_format format);

/* Whether a value is a constant matrix of f32 that is large enough to gain by strips. */
bool acl_may_be_strips(const acl_value *weights);
/* Whether it is also made from blocks that strips can hold, with its units on this axis. */
bool acl_has_strip_blocks(const acl_value *weights, int unit_axis);

/* Whether a dense layer on `x`, or a table if that is NULL, should ask for its weights' layout. */
bool acl_may_gain_by_strips(const acl_value *weights, int unit_axis, const acl_value *x);

/* The narrowest layout that loses nothing. It reads the weights, unless the cache knows the answer.
 * From here on, the step's entries are those of these weights alone, whichever step reads them. */
acl_strip_layout acl_choose_strips(const acl_prepare_context *context, acl_value *weights,
                                   int unit_axis);

static inline uint64_t acl_strips_bytes(const acl_strip_layout *layout)
{
    return (uint64_t)acl_divide_up((int64_t)layout->units, ACL_STRIP_UNITS) * layout->strip_bytes;
}

void acl_pack_strips(const acl_prepare_context *context, acl_value *weights, int unit_axis,
                     const acl_strip_layout *layout, void *strips);

/* The weights of one unit, as floats. */
void acl_read_unit(const acl_strip_layout *layout, const void *strips, size_t unit, float *y);

#endif
