/* Rounds a matrix to integer codes, with a scale for each block of a row.
 *
 * A block tries several grids, some of which clip its largest weights. Each grid gets the scale at
 * which the error is orthogonal to the block: least squares would shrink every layer a little, and
 * that adds up over a network. The grid with the least weighted squared error is kept. */

#include <float.h>
#include <math.h>

#include "base/element.h"
#include "formats/tensors/stored.h"
#include "tools/quantize/blocks.h"

enum { LANES = 4, ROWS_PER_TASK = 16 };

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));

/* How far past the last code a block's peak may fall, in steps. */
static const float overshoots[] = {0, 0.35F, -0.35F, 0.7F, -0.7F, -1, 1.2F};
/* The side without the extra code takes the peak only for the first two. */
enum { SHORT_SIDE_TRIES = 2 };

/* A block's weights over their peak, with zeros up to a whole number of lanes. */
typedef struct block {
    const float *x, *importance;
    size_t length;
    float lowest, highest; /* of the codes */
    float least, greatest, squares;
} block;

typedef struct grid {
    float steps; /* for each unit of x */
    float zero_point, scale, error;
} grid;

static float sum_of(lanes sums)
{
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The codes less the zero point. Adding `whole` rounds, with ties to even. */
static inline lanes levels_at(const block *self, const grid *tried, size_t first, lanes *x)
{
    const float whole = 0x1.8p23F;
    const float low = self->lowest - tried->zero_point, high = self->highest - tried->zero_point;
    memcpy(x, self->x + first, sizeof *x);
    float levels[LANES];
    for (size_t i = 0; i < LANES; i++) {
        const float level = self->x[first + i] * tried->steps;
        const float raised = level > low ? level : low;
        levels[i] = raised < high ? raised : high;
    }
    lanes rounded;
    memcpy(&rounded, levels, sizeof rounded);
    return rounded + whole - whole;
}

static void try_grid(const block *self, float steps, float zero_point, grid *best)
{
    grid tried = {steps, zero_point};
    lanes plain = {0}, crossed = {0}, squared = {0};
    for (size_t first = 0; first < self->length; first += LANES) {
        lanes x, importance;
        memcpy(&importance, self->importance + first, sizeof importance);
        const lanes levels = levels_at(self, &tried, first, &x), product = x * levels;
        plain += product;
        crossed += importance * product;
        squared += importance * levels * levels;
    }
    tried.scale = self->squares / sum_of(plain);
    /* Less a term that is the same for every grid. */
    tried.error = tried.scale * (tried.scale * sum_of(squared) - 2 * sum_of(crossed));
    if (tried.error < best->error)
        *best = tried;
}

static grid best_grid(const block *self, bool has_zero_points)
{
    const float side = self->greatest >= -self->least ? 1 : -1;
    const float span = self->greatest - self->least, middle = (self->greatest + self->least) / 2;
    grid best = {.error = INFINITY};
    for (size_t i = 0; i < ACL_COUNT(overshoots); i++) {
        try_grid(self, side * (self->lowest - overshoots[i]), 0, &best);
        if (i < SHORT_SIDE_TRIES)
            try_grid(self, side * (self->highest + overshoots[i]), 0, &best);
        if (!has_zero_points)
            continue;
        const float steps = (self->highest - self->lowest + overshoots[i]) / span;
        const float zero_point = rintf(-0.5F - middle * steps);
        try_grid(self, steps, fminf(fmaxf(zero_point, self->lowest), self->highest), &best);
    }
    return best;
}

typedef struct rounder {
    quantize_matrix matrix;
    const quantize_block_format *format;
    const float *importance;
    size_t blocks, padded; /* how many a row has, and their length together */
    float *rows;           /* one for each thread */
    int8_t *codes, *zero_points;
    float *scales;
    quantize_error *errors; /* one for each task */
} rounder;

/* `weights` have zeros up to a whole block, and are overwritten. */
static void round_block(const rounder *self, size_t row, size_t index, float *weights,
                        quantize_error *error)
{
    const size_t first = index * (size_t)self->format->block_size;
    const float half = (float)(1 << (self->format->bits - 1));
    block own = {weights, self->importance + first,
                 ACL_MIN((size_t)self->format->block_size, self->matrix.length - first), -half,
                 half - 1};
    float least = 0, greatest = 0, squares = 0;
    for (size_t i = 0; i < own.length; i++) {
        least = weights[i] < least ? weights[i] : least;
        greatest = weights[i] > greatest ? weights[i] : greatest;
    }
    const float peak = ACL_MAX(ACL_MAX(greatest, -least), FLT_MIN);
    for (size_t i = 0; i < own.length; i++) {
        weights[i] /= peak;
        squares += weights[i] * weights[i];
    }
    own.least = least / peak;
    own.greatest = greatest / peak;
    own.squares = squares;
    const grid best = best_grid(&own, self->format->has_zero_points);

    int8_t *codes = self->codes + row * self->matrix.length + first;
    lanes noise = {0};
    for (size_t at = 0; at < own.length && isfinite(squares); at += LANES) {
        lanes x;
        const lanes levels = levels_at(&own, &best, at, &x), lost = x - levels * best.scale;
        noise += lost * lost;
        for (size_t i = 0; i < LANES && at + i < own.length; i++)
            codes[at + i] = (int8_t)(levels[i] + best.zero_point);
    }
    self->scales[row * self->blocks + index] = best.scale * peak;
    self->zero_points[row * self->blocks + index] = (int8_t)best.zero_point;
    error->signal += (double)squares * peak * peak;
    error->noise += peak < FLT_MAX / 4 ? (double)sum_of(noise) * peak * peak : NAN;
}

static void round_rows(const void *context, size_t task, int thread)
{
    const rounder *self = context;
    float *weights = self->rows + (size_t)thread * self->padded;
    quantize_error error = {0};
    const size_t end = ACL_MIN((task + 1) * ROWS_PER_TASK, self->matrix.rows);
    for (size_t row = task * ROWS_PER_TASK; row < end; row++) {
        quantize_read_row(&self->matrix, row, weights);
        for (size_t i = 0; i < self->blocks; i++)
            round_block(self, row, i, weights + i * (size_t)self->format->block_size, &error);
    }
    self->errors[task] = error;
}

/* Kernels keep scales in 16 bits where that is exact. These are f16 if each row's largest is a
 * normal number in that, or nearly; and otherwise f32 with the 16 bits of bf16. */
static acl_named_tensor narrow_scales(acl_arena *arena, const rounder *self)
{
    const size_t count = self->matrix.rows * self->blocks;
    bool suits_f16 = true;
    for (size_t first = 0; first < count; first += self->blocks) {
        float largest = 0;
        for (size_t i = 0; i < self->blocks; i++)
            largest = ACL_MAX(largest, fabsf(self->scales[first + i]));
        suits_f16 &= largest == 0 || (largest >= 0x1p-16F && largest <= 0x1p15F);
    }
    const acl_desc desc = {
        suits_f16 ? ACL_F16 : ACL_F32, 2, {(int64_t)self->matrix.rows, (int64_t)self->blocks}};
    void *data = acl_allocate_buffer(arena, (uint64_t)acl_desc_bytes(&desc));
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &self->scales[i], sizeof bits);
        if (suits_f16)
            ((uint16_t *)data)[i] = acl_float_to_half(self->scales[i]);
        else
            ((uint32_t *)data)[i] = (bits + 0x8000) & 0xffff0000;
    }
    return (acl_named_tensor){"scales", desc, data};
}

static acl_named_tensor stored_integers(acl_arena *arena, const rounder *self, const char *name,
                                        const int8_t *integers, size_t length)
{
    acl_named_tensor tensor = {
        name, {ACL_I8, 2, {(int64_t)self->matrix.rows, (int64_t)length}}, integers};
    if (self->format->bits == 4)
        return acl_pack_rows(arena, &tensor);
    tensor.data = acl_duplicate(arena, integers, self->matrix.rows, length);
    return tensor;
}

bool quantize_round_matrix(acl_arena *arena, acl_pool *pool, quantize_matrix matrix,
                           const float *importance, const quantize_block_format *format,
                           quantize_blocks *blocks)
{
    acl_arena *brief = acl_arena_child(arena);
    const size_t count = (size_t)acl_divide_up((int64_t)matrix.length, format->block_size);
    const size_t padded = count * (size_t)format->block_size;
    const size_t tasks = (size_t)acl_divide_up((int64_t)matrix.rows, ROWS_PER_TASK);
    const rounder self = {
        quantize_open_matrix(brief, matrix),
        format,
        memcpy(ACL_NEW_ARRAY(brief, float, padded), importance, matrix.length * sizeof(float)),
        count,
        padded,
        ACL_NEW_ARRAY(brief, float, padded *(size_t)acl_pool_threads(pool)),
        ACL_NEW_ARRAY(brief, int8_t, matrix.rows * matrix.length),
        ACL_NEW_ARRAY(brief, int8_t, matrix.rows * count),
        ACL_NEW_ARRAY(brief, float, matrix.rows *count),
        ACL_NEW_ARRAY(brief, quantize_error, tasks),
    };
    acl_pool_run(pool, tasks, round_rows, &self);

    *blocks = (quantize_blocks){0};
    for (size_t i = 0; i < tasks; i++) {
        blocks->error.signal += self.errors[i].signal;
        blocks->error.noise += self.errors[i].noise;
    }
    const bool is_finite = isfinite(blocks->error.signal + blocks->error.noise);
    if (is_finite) {
        blocks->codes = stored_integers(arena, &self, "codes", self.codes, matrix.length);
        blocks->scales = narrow_scales(arena, &self);
    }
    if (is_finite && format->has_zero_points)
        blocks->zero_points = stored_integers(arena, &self, "zero_points", self.zero_points, count);
    acl_arena_destroy(brief);
    return is_finite;
}
