/* Finds how few bits hold a matrix of weights, and packs it into strips. */

#include "backend/strips.h"

#include <math.h>

#include "base/element.h"

enum { UNITS = ACL_STRIP_UNITS, QUAD = 4 };

const char *acl_format_name(acl_weight_format format)
{
    static const char *const names[] = {"f32", "bf16", "f16", "8-bit", "4-bit"};
    return names[format];
}

bool acl_may_be_strips(const acl_value *weights)
{
    return acl_value_is_constant(weights) && weights->desc.type == ACL_F32 &&
           weights->desc.rank == 2 && acl_desc_count(&weights->desc) > ACL_SMALL_TENSOR;
}

bool acl_has_strip_blocks(const acl_value *weights, int unit_axis)
{
    const acl_weight_blocks *blocks = acl_may_be_strips(weights) ? acl_blocks_of(weights) : NULL;
    if (!blocks || blocks->block[unit_axis] != 1)
        return false;
    const int64_t block = blocks->block[1 - unit_axis];
    return block % (ACL_LONGEST_STEP / 2) == 0 || block == blocks->shape[1 - unit_axis];
}

bool acl_may_gain_by_strips(const acl_value *weights, int unit_axis, const acl_value *x)
{
    if (weights->is_tied || acl_has_strip_blocks(weights, unit_axis))
        return true;
    if (!x || !acl_may_be_strips(weights))
        return false;
    const int64_t depth = weights->desc.shape[1 - unit_axis];
    return depth >= ACL_LONGEST_STEP && weights->desc.shape[unit_axis] >= UNITS &&
           (acl_desc_count(&x->desc) / depth <= ACL_MOST_BOUND_ROWS || x->shape_varies);
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* Elements of a unit, which are its weights or those of its blocks. */
typedef struct matrix {
    const void *data;
    acl_type type;
    size_t units, length, unit_stride, stride;
} matrix;

static matrix matrix_of(const void *data, acl_type type, size_t units, size_t length, int unit_axis)
{
    return (matrix){data, type, units, length, unit_axis ? 1 : length, unit_axis ? units : 1};
}

typedef struct reading {
    const acl_lazy_constant *lazy;
    size_t count;
    char *to;
} reading;

enum { PIECE = 1 << 16 };

static void read_piece(const void *context, size_t piece, int thread)
{
    (void)thread;
    const reading *job = context;
    const size_t first = piece * PIECE;
    job->lazy->write(job->lazy, first, ACL_MIN(job->count - first, PIECE),
                     job->to + first * acl_type_size(job->lazy->type));
}

static matrix read_matrix(acl_arena *arena, acl_pool *pool, const acl_lazy_constant *lazy,
                          size_t units, size_t length, int unit_axis)
{
    const size_t count = units * length;
    const reading job = {lazy, count,
                         acl_allocate_buffer(arena, (uint64_t)count * acl_type_size(lazy->type))};
    acl_pool_run(pool, (count + PIECE - 1) / PIECE, read_piece, &job);
    return matrix_of(job.to, lazy->type, units, length, unit_axis);
}

/* What strips are made from. Floats have only `weights`. */
typedef struct source {
    matrix weights, scales, zero_points;
    int lift; /* makes a code unsigned */
} source;

static size_t block_count(const acl_strip_layout *layout)
{
    return layout->block_steps ? (layout->steps + layout->block_steps - 1) / layout->block_steps
                               : 0;
}

static int middle_of(acl_weight_format format)
{
    return 1 << (acl_format_bits(format) - 1);
}

/* The codes themselves are left unread, unless `with_codes`. */
static source read_source(acl_arena *arena, const acl_prepare_context *context, acl_value *weights,
                          int unit_axis, const acl_strip_layout *layout, bool with_codes)
{
    const size_t units = layout->units, count = block_count(layout);
    if (!acl_format_has_codes(layout->format))
        return (source){matrix_of(acl_packing_read(context->packing, weights), ACL_F32, units,
                                  layout->depth, unit_axis)};
    const acl_weight_blocks *blocks = acl_blocks_of(weights);
    source read = {
        .scales = read_matrix(arena, context->pool, blocks->scales, units, count, unit_axis),
        .lift = blocks->codes->type == ACL_I8 ? middle_of(layout->format) : 0,
    };
    if (blocks->zero_points)
        read.zero_points =
            read_matrix(arena, context->pool, blocks->zero_points, units, count, unit_axis);
    if (with_codes)
        read.weights =
            read_matrix(arena, context->pool, blocks->codes, units, layout->depth, unit_axis);
    return read;
}

/* Less the middle code. */
static int zero_point_at(const source *from, acl_weight_format format, size_t index)
{
    const matrix *points = &from->zero_points;
    const int64_t given =
        points->data ? acl_load_integer(points->type, points->data, (int64_t)index) : 0;
    return (int)given + from->lift - middle_of(format);
}

/* ---- Choosing -------------------------------------------------------------------------------- */

/* Only finite numbers count as f16, since a NaN may lose its bits. */
static acl_weight_format narrowest_floats(const matrix *floats)
{
    enum { STRETCH = 256, F16_DROPS = 0x1fff, BF16_DROPS = 0xffff };
    const size_t count = floats->units * floats->length;
    const float *x = floats->data;
    uint32_t seen = 0, bits[STRETCH];
    for (size_t i = 0; i < count && !(seen & F16_DROPS); i += STRETCH) {
        const size_t part = ACL_MIN(count - i, STRETCH);
        memset(bits + part, 0, (STRETCH - part) * sizeof *bits);
        memcpy(bits, x + i, part * sizeof *bits);
        for (size_t k = 0; k < STRETCH; k++)
            seen |= bits[k];
    }
    if (!(seen & BF16_DROPS))
        return ACL_WEIGHTS_BF16;
    for (size_t i = 0; i < count; i++) {
        const float size = fabsf(x[i]);
        const bool is_normal = size >= 0x1p-14F && size < 0x1p16F;
        if (seen & F16_DROPS ||
            (!is_normal && (!(size < 0x1p-14F) || size * 0x1p24F != (float)(int)(size * 0x1p24F))))
            return ACL_WEIGHTS_F32;
    }
    return ACL_WEIGHTS_F16;
}

static acl_strip_layout find_layout(const acl_prepare_context *context, acl_value *weights,
                                    int unit_axis)
{
    acl_strip_layout layout = {
        .units = (size_t)weights->desc.shape[unit_axis],
        .depth = (size_t)weights->desc.shape[1 - unit_axis],
        .step = ACL_LONGEST_STEP,
    };
    size_t block = 0;
    if (acl_has_strip_blocks(weights, unit_axis)) {
        const acl_weight_blocks *blocks = acl_blocks_of(weights);
        block = (size_t)blocks->block[1 - unit_axis];
        layout.format = blocks->codes->bits ? ACL_WEIGHTS_4BIT : ACL_WEIGHTS_8BIT;
        layout.step /= block < layout.depth && block % ACL_LONGEST_STEP != 0 ? 2 : 1;
    }
    layout.steps = (layout.depth + layout.step - 1) / layout.step;
    layout.block_steps = (block + layout.step - 1) / layout.step;

    acl_arena *brief = acl_arena_child(context->arena);
    const source from = read_source(brief, context, weights, unit_axis, &layout, false);
    const size_t blocks = block_count(&layout);
    const acl_weight_format chosen = layout.format;
    if (block)
        layout.scale_format = narrowest_floats(&from.scales);
    else
        layout.format = narrowest_floats(&from.weights);
    for (size_t i = 0; i < (from.zero_points.data ? blocks * layout.units : block > 0); i++) {
        if (zero_point_at(&from, layout.format, i) > INT8_MAX) /* far above 4-bit codes */
            layout.format = ACL_WEIGHTS_8BIT;
        layout.has_zero_points |= zero_point_at(&from, chosen, i) != 0;
    }
    acl_arena_destroy(brief);

    layout.zero_points_at = blocks * UNITS * (size_t)acl_format_bits(layout.scale_format) / 8;
    layout.weights_at = (size_t)acl_round_up(
        (int64_t)(layout.zero_points_at + (layout.has_zero_points ? blocks * UNITS : 0)),
        ACL_ALIGNMENT);
    layout.strip_bytes = layout.weights_at + layout.steps * layout.step * UNITS / 8 *
                                                 (size_t)acl_format_bits(layout.format);
    return layout;
}

acl_strip_layout acl_choose_strips(const acl_prepare_context *context, acl_value *weights,
                                   int unit_axis)
{
    acl_packing_set_constant(context->packing, weights, (uint64_t)unit_axis);
    const acl_reservation entry =
        acl_packing_reserve(context, ACL_PACK_KEY("layout of strips", 0), sizeof(acl_strip_layout));
    if (entry.is_new)
        *(acl_strip_layout *)entry.packed = find_layout(context, weights, unit_axis);
    const bool has_missed = context->packing && context->packing->has_missed;
    return has_missed ? (acl_strip_layout){0} : *(const acl_strip_layout *)entry.packed;
}

/* ---- Packing --------------------------------------------------------------------------------- */

typedef struct packing {
    const acl_strip_layout *layout;
    source from;
    char *strips;
} packing;

static void pack_floats(const matrix *from, size_t first, size_t units, acl_weight_format format,
                        char *to)
{
    for (size_t k = 0; k < from->length; k++, to += UNITS * (size_t)acl_format_bits(format) / 8) {
        const float *x = (const float *)from->data + first * from->unit_stride + k * from->stride;
        uint32_t bits[UNITS] = {0};
        for (size_t unit = 0; unit < units; unit++)
            memcpy(&bits[unit], x + unit * from->unit_stride, sizeof *bits);
        if (format == ACL_WEIGHTS_F32)
            memcpy(to, bits, sizeof bits);
        for (size_t unit = 0; format == ACL_WEIGHTS_BF16 && unit < UNITS; unit++)
            ((uint16_t *)to)[unit] = (uint16_t)(bits[unit] >> 16);
        for (size_t unit = 0; format == ACL_WEIGHTS_F16 && unit < units; unit++)
            ((uint16_t *)to)[unit] = acl_float_to_half(x[unit * from->unit_stride]);
    }
}

/* Four codes of a unit, unsigned, in the order of memory. The padding meets only zeros. */
static uint32_t quad_at(const source *from, size_t unit, size_t k, uint32_t mask)
{
    const matrix *codes = &from->weights;
    const unsigned char *row = (const unsigned char *)codes->data + unit * codes->unit_stride;
    uint32_t quad = 0;
    if (codes->stride == 1 && k + QUAD <= codes->length)
        memcpy(&quad, row + k, QUAD);
    else
        for (size_t i = 0; i < QUAD && k + i < codes->length; i++)
            quad |= (uint32_t)row[(k + i) * codes->stride] << (8 * i);
    return (quad ^ (uint32_t)from->lift * 0x01010101) & mask;
}

static void pack_strip(const void *context, size_t index, int thread)
{
    (void)thread;
    const packing *job = context;
    const acl_strip_layout *layout = job->layout;
    const source *from = &job->from;
    const size_t first = index * UNITS, units = ACL_MIN(layout->units - first, UNITS);
    char *strip = memset(job->strips + index * layout->strip_bytes, 0, layout->strip_bytes);
    if (!acl_format_has_codes(layout->format)) {
        pack_floats(&from->weights, first, units, layout->format, strip);
        return;
    }
    pack_floats(&from->scales, first, units, layout->scale_format, strip);
    for (size_t block = 0; layout->has_zero_points && block < from->scales.length; block++)
        for (size_t unit = 0; unit < units; unit++)
            strip[layout->zero_points_at + block * UNITS + unit] = (char)zero_point_at(
                from, layout->format,
                (first + unit) * from->scales.unit_stride + block * from->scales.stride);

    uint32_t *words = (uint32_t *)(strip + layout->weights_at);
    const bool is_4bit = layout->format == ACL_WEIGHTS_4BIT;
    for (size_t k = 0; k < layout->depth; k += is_4bit ? 2 * QUAD : QUAD, words += UNITS)
        for (size_t unit = 0; unit < units; unit++)
            words[unit] = is_4bit ? quad_at(from, first + unit, k, 0x0f0f0f0f) |
                                        quad_at(from, first + unit, k + QUAD, 0x0f0f0f0f) << 4
                                  : quad_at(from, first + unit, k, UINT32_MAX);
}

void acl_pack_strips(const acl_prepare_context *context, acl_value *weights, int unit_axis,
                     const acl_strip_layout *layout, void *strips)
{
    acl_arena *brief = acl_arena_child(context->arena);
    const packing job = {layout, read_source(brief, context, weights, unit_axis, layout, true),
                         strips};
    acl_pool_run(context->pool, (layout->units + UNITS - 1) / UNITS, pack_strip, &job);
    acl_arena_destroy(brief);
}

/* ---- Reading back ---------------------------------------------------------------------------- */

static float float_at(acl_weight_format format, const char *floats, size_t index)
{
    if (format == ACL_WEIGHTS_F32)
        return ((const float *)floats)[index];
    const uint16_t half = ((const uint16_t *)floats)[index];
    const uint32_t bits = (uint32_t)half << 16;
    float number;
    memcpy(&number, &bits, sizeof number);
    return format == ACL_WEIGHTS_BF16 ? number : acl_half_to_float(half);
}

void acl_read_unit(const acl_strip_layout *layout, const void *strips, size_t unit, float *y)
{
    const char *strip = (const char *)strips + unit / UNITS * layout->strip_bytes;
    const size_t lane = unit % UNITS, length = layout->block_steps * layout->step;
    for (size_t k = 0; length == 0 && k < layout->depth; k++)
        y[k] = float_at(layout->format, strip, k * UNITS + lane);
    const unsigned char *codes = (const unsigned char *)strip + layout->weights_at + lane * QUAD;
    for (size_t at = lane, k = 0; length > 0 && k < layout->depth; at += UNITS) {
        const float scale = float_at(layout->scale_format, strip, at);
        const int zero =
            middle_of(layout->format) +
            (layout->has_zero_points ? ((const int8_t *)strip)[layout->zero_points_at + at] : 0);
        for (const size_t end = ACL_MIN(k + length, layout->depth); k < end; k++) {
            const int code = layout->format == ACL_WEIGHTS_8BIT
                                 ? codes[k / QUAD * QUAD * UNITS + k % QUAD]
                                 : codes[k / 8 * QUAD * UNITS + k % QUAD] >> (k & QUAD) & 15;
            y[k] = (float)(code - zero) * scale;
        }
    }
}
