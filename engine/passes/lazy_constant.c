/* Lazy constants that copy, convert, scale, dequantise and join others, a piece at a time. */

#include "passes/lazy_constant.h"

#include <string.h>

#include "base/element.h"
#include "formats/tensors/stored.h"
#include "ops/quant/quantize.h"

/* A piece goes through a whole chain of them while it is in L1. Deeper chains would strain the
 * stack. */
enum { PIECE = 2048, PIECES_PER_TASK = 8, DEEPEST = 4 };

static const acl_lazy_constant *stored_at(acl_arena *arena, acl_type type, const void *bytes)
{
    return acl_stored_set_lazy(arena, acl_stored_type_at(type), bytes);
}

typedef struct converted {
    acl_lazy_constant lazy;
    const acl_lazy_constant *source;
} converted;

static void write_converted(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    const acl_lazy_constant *source = ((const converted *)lazy)->source;
    double piece[PIECE / 2];
    for (size_t done = 0, part; done < count; done += part) {
        part = ACL_MIN(count - done, sizeof piece / acl_type_size(source->type));
        source->write(source, first + done, part, piece);
        acl_convert(&(acl_desc){source->type, 1, {(int64_t)part}}, piece,
                    &(acl_desc){lazy->type, 1, {(int64_t)part}},
                    (char *)to + done * acl_type_size(lazy->type));
    }
}

static const acl_lazy_constant *converted_to(acl_arena *arena, acl_type type,
                                             const acl_lazy_constant *source)
{
    if (source->type == type)
        return source;
    const converted self = {{write_converted, type, source->depth + 1}, source};
    return acl_duplicate(arena, &self, 1, sizeof self);
}

typedef struct scaled {
    acl_lazy_constant lazy;
    const acl_lazy_constant *source;
    const double *gains;
    size_t channels, run; /* a run of elements shares a gain */
} scaled;

static void scale(float *x, size_t count, float gain)
{
    enum { STRETCH = 8 }; /* compilers vectorise a loop of fixed length */
    for (; count >= STRETCH; count -= STRETCH, x += STRETCH)
        for (size_t i = 0; i < STRETCH; i++)
            x[i] *= gain;
    for (size_t i = 0; i < count; i++)
        x[i] *= gain;
}

static void write_scaled(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    const scaled *self = (const scaled *)lazy;
    self->source->write(self->source, first, count, to);
    size_t channel = first / self->run % self->channels, left = self->run - first % self->run;
    for (size_t done = 0; done < count; done += left, left = self->run) {
        scale((float *)to + done, ACL_MIN(left, count - done), (float)self->gains[channel]);
        channel = channel + 1 < self->channels ? channel + 1 : 0;
    }
}

typedef struct dequantised {
    acl_lazy_constant lazy;
    const acl_lazy_constant *source; /* of bytes */
    acl_quantize_params params;
    const acl_lazy_constant *scales, *zero_points; /* f32; and integers, or NULL */
} dequantised;

/* How many elements from this one on share its scale. */
static size_t run_from(const acl_quantize_params *params, int64_t element)
{
    if (params->block == 0)
        return (size_t)(params->inner - element % params->inner);
    const int64_t along = element % params->extent;
    return params->inner > 1
               ? 1
               : (size_t)ACL_MIN(params->block - along % params->block, params->extent - along);
}

/* How many elements from this one on have scales that follow each other. */
static size_t stretch_from(const acl_quantize_params *params, int64_t element)
{
    const int64_t span = params->block == 0 ? params->extent * params->inner : params->inner;
    return params->block > 0 && span == 1 ? SIZE_MAX : (size_t)(span - element % span);
}

static void write_dequantised(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    const dequantised *self = (const dequantised *)lazy;
    const int sign = self->source->type == ACL_I8 ? 128 : 0;
    unsigned char piece[PIECE];
    float scales[PIECE];
    int32_t zero_points[PIECE];
    for (size_t done = 0, part; done < count; done += part) {
        const int64_t start = (int64_t)(first + done);
        part = ACL_MIN(ACL_MIN(count - done, PIECE), stretch_from(&self->params, start));
        const int64_t least = acl_scale_index(&self->params, start);
        const size_t needed =
            (size_t)(acl_scale_index(&self->params, start + (int64_t)part - 1) - least) + 1;
        self->source->write(self->source, (size_t)start, part, piece);
        self->scales->write(self->scales, (size_t)least, needed, scales);
        if (self->zero_points)
            self->zero_points->write(self->zero_points, (size_t)least, needed, zero_points);
        for (size_t i = 0, index = 0; i < part; index++) {
            const int64_t zero = self->zero_points ? acl_load_integer(self->zero_points->type,
                                                                      zero_points, (int64_t)index)
                                                   : 0;
            const size_t end = i + ACL_MIN(run_from(&self->params, start + (int64_t)i), part - i);
            for (; i < end; i++)
                ((float *)to)[done + i] =
                    (float)((piece[i] ^ sign) - sign - (int)zero) * scales[index];
        }
    }
}

typedef struct writing {
    const acl_lazy_constant *lazy;
    size_t count;
    unsigned char *to;
} writing;

static void write_pieces(const void *context, size_t task, int thread)
{
    (void)thread;
    const writing *job = context;
    const size_t size = acl_type_size(job->lazy->type), start = task * PIECES_PER_TASK * PIECE;
    const size_t end = ACL_MIN(start + (size_t)PIECES_PER_TASK * PIECE, job->count);
    const size_t piece = job->lazy->depth > 0 ? PIECE : end - start;
    for (size_t first = start; first < end; first += piece)
        job->lazy->write(job->lazy, first, ACL_MIN(piece, end - first), job->to + first * size);
}

void acl_materialise(const acl_value *constant, acl_pool *pool, void *to)
{
    const writing job = {constant->lazy, (size_t)acl_desc_count(&constant->desc), to};
    const size_t tasks = job.count / ((size_t)PIECES_PER_TASK * PIECE) + 1;
    if (pool)
        acl_pool_run(pool, tasks, write_pieces, &job);
    else
        for (size_t task = 0; task < tasks; task++)
            write_pieces(&job, task, 0);
}

const void *acl_constant_data(acl_arena *arena, acl_value *value)
{
    if (!value->data && value->lazy) {
        value->storage = acl_arena_child(arena);
        void *data = acl_allocate_buffer(value->storage, (uint64_t)acl_desc_bytes(&value->desc));
        acl_materialise(value, NULL, data);
        value->data = data;
    }
    return value->data;
}

uint64_t acl_constant_key(acl_value *constant)
{
    const acl_desc *desc = &constant->desc;
    if (!constant->key && constant->data)
        constant->key = acl_hash(ACL_HASH_WORDS(ACL_HASH_SEED, desc->type), constant->data,
                                 (size_t)acl_desc_bytes(desc));
    return constant->key;
}

void acl_release_constant(acl_value *value)
{
    if (!value->storage)
        return;
    acl_arena_destroy(value->storage);
    value->storage = NULL;
    value->data = NULL;
}

static void make_eager(acl_arena *arena, acl_value *constant)
{
    acl_constant_data(arena, constant);
    constant->lazy = NULL;
}

void acl_set_lazy(const acl_graph *graph, acl_value *constant, const acl_lazy_constant *lazy)
{
    constant->data = NULL;
    constant->lazy = lazy;
    if (!graph->files_arena || acl_desc_count(&constant->desc) <= ACL_SMALL_TENSOR ||
        lazy->depth >= DEEPEST)
        make_eager(graph->arena, constant);
}

void acl_take_stored(const acl_graph *graph, acl_value *constant, const acl_named_tensor *stored)
{
    const acl_type type = stored->desc.type;
    const acl_lazy_constant *source = graph->files_arena ? stored->lazy : NULL;
    if (!source && type == constant->desc.type &&
        (uintptr_t)stored->data % acl_type_size(type) == 0) {
        constant->data = stored->data;
        return;
    }
    source = source ? source : stored_at(graph->arena, type, stored->data);
    acl_set_lazy(graph, constant, converted_to(graph->arena, constant->desc.type, source));
}

static const acl_lazy_constant *lazy_of(acl_arena *arena, const acl_value *value)
{
    return value->lazy ? value->lazy : stored_at(arena, value->desc.type, value->data);
}

/* Data that a pass made is freed once no node reads it, so no lazy constant may wait on it. */
static void derive_from(const acl_graph *graph, acl_value *constant, const acl_value *from,
                        const acl_lazy_constant *lazy)
{
    acl_set_lazy(graph, constant, lazy);
    if (from->storage && !from->lazy)
        make_eager(graph->arena, constant);
}

void acl_set_lazy_converted(const acl_graph *graph, acl_value *constant, acl_value *from)
{
    constant->key = acl_constant_key(from);
    if (constant->desc.type != from->desc.type)
        constant->key = ACL_HASH_WORDS(constant->key, constant->desc.type);
    derive_from(graph, constant, from,
                converted_to(graph->arena, constant->desc.type, lazy_of(graph->arena, from)));
}

static const acl_lazy_constant *scaled_along(acl_arena *arena, const acl_lazy_constant *source,
                                             const acl_desc *desc, int axis, const double *gains)
{
    const scaled self = {{write_scaled, ACL_F32, source->depth + 1},
                         source,
                         gains,
                         (size_t)desc->shape[axis],
                         (size_t)acl_desc_span(desc, axis + 1, desc->rank)};
    return acl_duplicate(arena, &self, 1, sizeof self);
}

static acl_desc grid_of(const acl_weight_blocks *blocks)
{
    return (acl_desc){ACL_F32,
                      2,
                      {acl_divide_up(blocks->shape[0], blocks->block[0]),
                       acl_divide_up(blocks->shape[1], blocks->block[1])}};
}

static const acl_lazy_constant *dequantised_blocks(acl_arena *arena, acl_weight_blocks blocks)
{
    const int axis = blocks.block[0] > 1 ? 0 : 1;
    const dequantised self = {
        {write_dequantised, ACL_F32, 1, .blocks = acl_duplicate(arena, &blocks, 1, sizeof blocks)},
        blocks.codes,
        {axis ? blocks.shape[0] : 1, blocks.shape[axis], axis ? 1 : blocks.shape[1],
         blocks.block[axis]},
        blocks.scales,
        blocks.zero_points,
    };
    return acl_duplicate(arena, &self, 1, sizeof self);
}

void acl_set_lazy_scaled(const acl_graph *graph, acl_value *constant, acl_value *from, int axis,
                         const double *gains)
{
    acl_arena *arena = graph->arena;
    constant->key = acl_hash_words(ACL_HASH_WORDS(acl_constant_key(from), (uint64_t)axis),
                                   (const uint64_t *)from->desc.shape, (size_t)from->desc.rank);
    constant->key = acl_hash(constant->key, gains, (size_t)from->desc.shape[axis] * sizeof *gains);
    const acl_weight_blocks *blocks = acl_blocks_of(from);
    if (!blocks || blocks->block[axis] > 1 || blocks->scales->depth >= DEEPEST) {
        derive_from(graph, constant, from,
                    scaled_along(arena, lazy_of(arena, from), &from->desc, axis, gains));
        return;
    }
    const acl_desc grid = grid_of(blocks);
    acl_weight_blocks rescaled = *blocks;
    rescaled.scales = scaled_along(arena, blocks->scales, &grid, axis, gains);
    acl_set_lazy(graph, constant, dequantised_blocks(arena, rescaled));
}

/* What a pass made for the value is then never freed. NULL for an operand that is absent. */
static const acl_lazy_constant *lasting(acl_arena *arena, acl_value *value)
{
    if (value && !value->lazy)
        value->storage = NULL;
    return value ? lazy_of(arena, value) : NULL;
}

typedef struct repetition {
    acl_lazy_constant lazy;
    int64_t element; /* its first bytes */
} repetition;

static void write_repeated(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    (void)first;
    const size_t size = acl_type_size(lazy->type);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to + i * size, &((const repetition *)lazy)->element, size);
}

/* The first number of a lazy constant, again and again. NULL stays so. */
static const acl_lazy_constant *repeated(acl_arena *arena, const acl_lazy_constant *lazy)
{
    if (!lazy)
        return NULL;
    repetition self = {{write_repeated, lazy->type}};
    lazy->write(lazy, 0, 1, &self.element);
    return acl_duplicate(arena, &self, 1, sizeof self);
}

/* A block lies within one row or one column. */
static acl_weight_blocks blocks_of(acl_arena *arena, const acl_node *node, const dequantised *whole)
{
    const acl_desc *desc = acl_node_output(node, 0);
    const acl_quantize_params *params = &whole->params;
    acl_weight_blocks blocks = {{desc->shape[0], desc->shape[1]},
                                {1, desc->shape[1]},
                                whole->source,
                                whole->scales,
                                whole->zero_points};
    const int axis = params->inner > 1 ? 0 : 1;
    if (params->block > 0) {
        blocks.block[1 - axis] = 1;
        blocks.block[axis] = ACL_MIN(params->block, desc->shape[axis]);
    } else if (params->extent == 1) {
        blocks.scales = repeated(arena, whole->scales);
        blocks.zero_points = repeated(arena, whole->zero_points);
    } else if (axis == 1) {
        blocks.block[0] = desc->shape[0];
        blocks.block[1] = 1;
    }
    return blocks;
}

static bool has_rows_and_columns(const acl_desc *desc)
{
    return desc->rank == 2 && ACL_MIN(desc->shape[0], desc->shape[1]) > 1;
}

void acl_set_lazy_dequantised(const acl_graph *graph, const acl_node *node)
{
    acl_arena *arena = graph->arena;
    acl_value *from = acl_node_value(node, ACL_QUANTIZE_X), *result = node->outputs.items[0];
    const bool is_matrix = has_rows_and_columns(&from->desc);
    const acl_lazy_constant *source = is_matrix ? lasting(arena, from) : lazy_of(arena, from);
    dequantised self = {{write_dequantised, ACL_F32, source->depth + 1},
                        source,
                        *(const acl_quantize_params *)node->params};
    if (acl_is_quantised(&from->desc)) {
        self.scales = stored_at(arena, ACL_F32, from->desc.quant.scales);
        self.zero_points = stored_at(arena, ACL_I32, from->desc.quant.zero_points);
    } else {
        self.scales =
            converted_to(arena, ACL_F32, lasting(arena, acl_node_value(node, ACL_QUANTIZE_SCALE)));
        self.zero_points = lasting(arena, acl_node_value(node, ACL_QUANTIZE_ZERO_POINT));
    }
    derive_from(graph, result, from,
                is_matrix ? dequantised_blocks(arena, blocks_of(arena, node, &self))
                          : acl_duplicate(arena, &self, 1, sizeof self));
}

const acl_lazy_constant *acl_blocks_by_columns(acl_arena *arena, const acl_value *matrix)
{
    const acl_weight_blocks *blocks = acl_blocks_of(matrix);
    if (!blocks || blocks->scales->write != write_repeated || blocks->block[1] == 1)
        return NULL;
    acl_weight_blocks columns = *blocks;
    columns.block[0] = blocks->shape[0];
    columns.block[1] = 1;
    return dequantised_blocks(arena, columns);
}

static void write_zeros(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    (void)first;
    memset(to, 0, count * acl_type_size(lazy->type));
}

static const acl_lazy_constant *zeros(acl_arena *arena, acl_type type, int bits)
{
    const acl_lazy_constant self = {write_zeros, type, .bits = bits};
    return acl_duplicate(arena, &self, 1, sizeof self);
}

void acl_outline_blocks(acl_arena *arena, const acl_node *node)
{
    const acl_value *from = acl_node_value(node, ACL_QUANTIZE_X);
    if (!has_rows_and_columns(&from->desc) || acl_desc_count(&from->desc) <= ACL_SMALL_TENSOR)
        return;
    const acl_declaration *declared = from->written ? from->written->declared : NULL;
    const int bits = from->lazy ? from->lazy->bits : declared ? declared->bits : 0;
    dequantised whole = {.source = zeros(arena, from->desc.type, bits),
                         .params = *(const acl_quantize_params *)node->params,
                         .scales = zeros(arena, ACL_F32, 0)};
    if (acl_is_quantised(&from->desc))
        whole.zero_points = zeros(arena, ACL_I32, 0);
    else if (acl_node_value(node, ACL_QUANTIZE_ZERO_POINT))
        whole.zero_points = zeros(arena, from->desc.type, 0);
    node->outputs.items[0]->lazy = dequantised_blocks(arena, blocks_of(arena, node, &whole));
}

/* ---- Joining --------------------------------------------------------------------------------- */

typedef struct joined_part {
    const acl_lazy_constant *lazy;
    size_t width;
} joined_part;

/* Each of its rows is a row of each part. It holds no piece of its own, so it adds no depth. */
typedef struct joined {
    acl_lazy_constant lazy;
    ACL_LIST(joined_part) parts;
    size_t width;
} joined;

static void write_joined(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    const joined *self = (const joined *)lazy;
    for (size_t done = 0, run; done < count; done += run) {
        size_t column = (first + done) % self->width;
        const joined_part *part = self->parts.items;
        for (; column >= part->width; part++)
            column -= part->width;
        run = ACL_MIN(count - done, part->width - column);
        part->lazy->write(part->lazy, (first + done) / self->width * part->width + column, run,
                          (char *)to + done * acl_type_size(lazy->type));
    }
}

static void join(acl_arena *arena, joined *self, const acl_lazy_constant *lazy,
                 const acl_desc *desc, int axis)
{
    const joined_part part = {lazy, (size_t)acl_desc_span(desc, axis, desc->rank)};
    ACL_PUSH(arena, self->parts, part);
    self->width += part.width;
    self->lazy = (acl_lazy_constant){write_joined, lazy->type,
                                     ACL_MAX(self->lazy.depth, lazy->depth), lazy->bits};
}

bool acl_can_join(const acl_value *a, const acl_value *b, int axis)
{
    const acl_weight_blocks *one = acl_blocks_of(a), *other = acl_blocks_of(b);
    if (!one || !other)
        return one == other;
    const bool have_like_zero_points = one->zero_points && other->zero_points
                                           ? one->zero_points->type == other->zero_points->type
                                           : one->zero_points == other->zero_points;
    return one->block[axis] == 1 && other->block[axis] == 1 &&
           one->block[1 - axis] == other->block[1 - axis] &&
           one->codes->type == other->codes->type && one->codes->bits == other->codes->bits &&
           have_like_zero_points;
}

static const acl_lazy_constant *joined_blocks(acl_arena *arena, const acl_desc *whole,
                                              acl_value *const *parts, size_t count, int axis)
{
    acl_weight_blocks all = *acl_blocks_of(parts[0]);
    joined *codes = ACL_NEW(arena, joined), *scales = ACL_NEW(arena, joined);
    joined *zero_points = all.zero_points ? ACL_NEW(arena, joined) : NULL;
    for (size_t i = 0; i < count; i++) {
        const acl_weight_blocks *blocks = acl_blocks_of(parts[i]);
        const acl_desc grid = grid_of(blocks);
        join(arena, codes, blocks->codes, &parts[i]->desc, axis);
        join(arena, scales, blocks->scales, &grid, axis);
        if (zero_points)
            join(arena, zero_points, blocks->zero_points, &grid, axis);
    }
    all.shape[axis] = whole->shape[axis];
    all.codes = &codes->lazy;
    all.scales = &scales->lazy;
    all.zero_points = zero_points ? &zero_points->lazy : NULL;
    return dequantised_blocks(arena, all);
}

void acl_set_lazy_joined(const acl_graph *graph, acl_value *constant, acl_value *const *parts,
                         size_t count, int axis, bool dry)
{
    acl_arena *arena = graph->arena;
    if (acl_blocks_of(parts[0]))
        constant->lazy = joined_blocks(arena, &constant->desc, parts, count, axis);
    if (dry)
        return;
    constant->key = ACL_HASH_WORDS(ACL_HASH_SEED, (uint64_t)axis, count);
    for (size_t i = 0; i < count; i++)
        constant->key = ACL_HASH_WORDS(constant->key, acl_constant_key(parts[i]),
                                       (uint64_t)parts[i]->desc.shape[axis]);
    if (constant->lazy)
        return;
    joined *self = ACL_NEW(arena, joined);
    bool must_copy = false; /* a large part that a pass made is about to be freed */
    for (size_t i = 0; i < count; i++) {
        acl_value *part = parts[i];
        const bool is_small = acl_desc_count(&part->desc) <= ACL_SMALL_TENSOR;
        join(arena, self, is_small ? lasting(arena, part) : lazy_of(arena, part), &part->desc,
             axis);
        must_copy |= part->storage && !part->lazy;
    }
    acl_set_lazy(graph, constant, &self->lazy);
    if (must_copy)
        make_eager(arena, constant);
}
