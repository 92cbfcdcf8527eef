/* Lazy constants that copy, convert, scale and dequantise another, a piece at a time. */

#include "passes/lazy_constant.h"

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
    const float *scales;
    const int32_t *zero_points; /* or NULL */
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

static void write_dequantised(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    const dequantised *self = (const dequantised *)lazy;
    const int sign = self->source->type == ACL_I8 ? 128 : 0;
    unsigned char piece[PIECE];
    for (size_t done = 0, part; done < count; done += part) {
        part = ACL_MIN(count - done, PIECE);
        self->source->write(self->source, first + done, part, piece);
        for (size_t i = 0; i < part;) {
            const int64_t element = (int64_t)(first + done + i);
            const int64_t index = acl_scale_index(&self->params, element);
            const int zero = sign + (self->zero_points ? self->zero_points[index] : 0);
            const float step = self->scales[index];
            for (const size_t end = i + ACL_MIN(run_from(&self->params, element), part - i);
                 i < end; i++)
                ((float *)to)[done + i] = (float)((piece[i] ^ sign) - zero) * step;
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
    constant->key = ACL_HASH_WORDS(acl_constant_key(from), constant->desc.type);
    derive_from(graph, constant, from,
                converted_to(graph->arena, constant->desc.type, lazy_of(graph->arena, from)));
}

void acl_set_lazy_scaled(const acl_graph *graph, acl_value *constant, acl_value *from, int axis,
                         const double *gains)
{
    constant->key = acl_hash_words(ACL_HASH_WORDS(acl_constant_key(from), (uint64_t)axis),
                                   (const uint64_t *)from->desc.shape, (size_t)from->desc.rank);
    constant->key = acl_hash(constant->key, gains, (size_t)from->desc.shape[axis] * sizeof *gains);
    const acl_lazy_constant *source = lazy_of(graph->arena, from);
    const scaled self = {{write_scaled, ACL_F32, source->depth + 1},
                         source,
                         gains,
                         (size_t)from->desc.shape[axis],
                         (size_t)acl_desc_span(&from->desc, axis + 1, from->desc.rank)};
    derive_from(graph, constant, from, acl_duplicate(graph->arena, &self, 1, sizeof self));
}

/* A copy in the graph's arena; NULL for an operand that is absent. */
static const void *copy_as(const acl_graph *graph, acl_type type, acl_value *value)
{
    if (!value)
        return NULL;
    acl_desc desc = value->desc;
    desc.type = type;
    void *copy = acl_allocate_buffer(graph->arena, (uint64_t)acl_desc_bytes(&desc));
    acl_convert(&value->desc, acl_constant_data(graph->arena, value), &desc, copy);
    if (value->lazy)
        acl_release_constant(value);
    return copy;
}

void acl_set_lazy_dequantised(const acl_graph *graph, const acl_node *node)
{
    acl_value *from = acl_node_value(node, ACL_QUANTIZE_X);
    const acl_lazy_constant *source = lazy_of(graph->arena, from);
    dequantised self = {{write_dequantised, ACL_F32, source->depth + 1},
                        source,
                        *(const acl_quantize_params *)node->params,
                        from->desc.quant.scales,
                        from->desc.quant.zero_points};
    if (!acl_is_quantised(&from->desc)) {
        self.scales = copy_as(graph, ACL_F32, acl_node_value(node, ACL_QUANTIZE_SCALE));
        self.zero_points = copy_as(graph, ACL_I32, acl_node_value(node, ACL_QUANTIZE_ZERO_POINT));
    }
    derive_from(graph, node->outputs.items[0], from,
                acl_duplicate(graph->arena, &self, 1, sizeof self));
}
