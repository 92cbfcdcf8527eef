/* Plans a fast Fourier transform, and runs it in the plan's type. */

#include "backends/cpu/fft/fft.h"

#include <math.h>

#include "backends/cpu/algorithms.h"
#include "base/element.h"

#define VECTOR_BYTES 16 /* which every processor has */
#define MOST_LANES 16
/* A butterfly costs its radix for each point. Beyond this, a convolution costs less. */
#define MOST_RADIX 43

/* Where the lines start, in the operand and in the result. */
typedef struct line_group {
    int64_t count;
    int64_t from[MOST_LANES], to[MOST_LANES];
} line_group;

/* The last vector of a run ends with it. */
TEMPLATE int64_t next_vector(int64_t at, int64_t width, int64_t run)
{
    return at + width >= run ? run : ACL_MIN(at + width, run - width);
}

#define REAL float
#define NAMED(name) name##_f32
#include "backends/cpu/fft/lines.h" /* NOLINT(readability-duplicate-include) */

#define REAL double
#define NAMED(name) name##_f64
#include "backends/cpu/fft/lines.h" /* NOLINT(readability-duplicate-include) */

void acl_run_fft(const acl_fft_plan *plan, const void *x, void *y, void *scratch, int64_t group)
{
    const acl_fft_params *params = &plan->params;
    const int64_t first = group * plan->lanes;
    line_group lines = {.count = ACL_MIN(plan->lanes, acl_line_count(&params->lines) - first)};
    for (int64_t i = 0; i < lines.count; i++) {
        lines.from[i] = acl_line_element(&params->lines, first + i, 0) * params->parts;
        lines.to[i] = acl_line_element(&params->result_lines, first + i, 0) * params->result_parts;
    }
    if (plan->type == ACL_F64)
        run_group_f64(plan, x, y, scratch, &lines);
    else
        run_group_f32(plan, x, y, scratch, &lines);
}

/* ---- Planning -------------------------------------------------------------------------------- */

static void *new_table(acl_arena *arena, acl_type type, int64_t count)
{
    return acl_allocate_buffer(arena, 2 * (uint64_t)count * acl_type_size(type));
}

static void set_entry(acl_type type, void *table, int64_t index, acl_complex z)
{
    const acl_desc desc = {.type = type};
    acl_store(&desc, table, 2 * index, z.real);
    acl_store(&desc, table, 2 * index + 1, z.imaginary);
}

/* The first `count` powers of exp(-2 pi i / order). */
static const void *roots_of(acl_arena *arena, acl_type type, int64_t order, int64_t count)
{
    void *table = new_table(arena, type, count);
    for (int64_t k = 0; k < count; k++)
        set_entry(type, table, k, acl_root_of_unity(k, order));
    return table;
}

/* The radix of the next pass, or 0 if none will do. */
static int radix_for(int64_t length)
{
    if (length % 4 == 0)
        return 4;
    for (int radix = 2; radix <= MOST_RADIX; radix++)
        if (length % radix == 0)
            return radix;
    return 0;
}

static bool has_small_factors(int64_t length)
{
    while (radix_for(length) > 0)
        length /= radix_for(length);
    return length == 1;
}

/* The first length from `least` on with no prime factor above 5. */
static int64_t smooth_length(int64_t least)
{
    int64_t best = INT64_MAX;
    for (int64_t fives = 1; fives < 5 * least; fives *= 5) {
        for (int64_t odd = fives; odd < 5 * least; odd *= 3) {
            int64_t length = odd;
            while (length < least)
                length *= 2;
            best = ACL_MIN(best, length);
        }
    }
    return best;
}

static void plan_passes(acl_arena *arena, acl_fft_plan *plan)
{
    for (int64_t length = plan->padded; length > 1;) {
        const int radix = radix_for(length);
        const int64_t butterflies = length / radix;
        void *twiddles = new_table(arena, plan->type, butterflies * (radix - 1));
        for (int64_t b = 0, index = 0; b < butterflies; b++)
            for (int j = 1; j < radix; j++)
                set_entry(plan->type, twiddles, index++, acl_root_of_unity(b * j, length));
        plan->passes[plan->pass_count++] =
            (acl_fft_pass){radix, roots_of(arena, plan->type, radix, radix), twiddles};
        length = butterflies;
    }
}

/* As j k = (j^2 + k^2 - (k - j)^2) / 2, the transform is a convolution with a chirp's conjugate.
 * The spectrum of that is found in f64, and has the inverse transform's division in it. */
static void plan_convolution(acl_arena *arena, acl_fft_plan *plan)
{
    const int64_t points = plan->points, padded = plan->padded;
    acl_arena *brief = acl_arena_child(arena);
    void *chirp = new_table(arena, plan->type, points);
    acl_complex *taps = ACL_NEW_ARRAY(brief, acl_complex, (size_t)padded);
    for (int64_t j = 0, square = 0; j < points; square = (square + 2 * j++ + 1) % (2 * points)) {
        const acl_complex z = acl_root_of_unity(square, 2 * points);
        set_entry(plan->type, chirp, j, z);
        taps[j] = taps[(padded - j) % padded] =
            (acl_complex){z.real / (double)padded, -z.imaginary / (double)padded};
    }

    const acl_lines line = {1, padded, 1};
    const acl_fft_plan *exact =
        acl_plan_fft(brief, &(acl_fft_params){line, line, 2, 2, padded}, ACL_F64);
    acl_complex *spectrum = new_table(brief, ACL_F64, padded);
    acl_run_fft(exact, taps, spectrum, acl_allocate_buffer(brief, (uint64_t)exact->scratch_bytes),
                0);
    void *kernel = new_table(arena, plan->type, padded);
    for (int64_t k = 0; k < padded; k++)
        set_entry(plan->type, kernel, k, spectrum[k]);
    acl_arena_destroy(brief);
    plan->chirp = chirp;
    plan->kernel = kernel;
}

/* As many as keep the scratch in the nearest cache, but a whole vector while it is in any. */
static int64_t lanes_for(int64_t points, int64_t size)
{
    const int64_t line_bytes = 4 * points * size, width = VECTOR_BYTES / size;
    if (line_bytes > 256 * 1024)
        return 1;
    return ACL_MAX(ACL_MIN(32 * 1024 / line_bytes, MOST_LANES) / width, 1) * width;
}

const acl_fft_plan *acl_plan_fft(acl_arena *arena, const acl_fft_params *params, acl_type type)
{
    acl_fft_plan *plan = ACL_NEW(arena, acl_fft_plan);
    plan->params = *params;
    plan->type = type;
    const bool halves =
        (params->parts == 1 || params->result_parts == 1) && params->length % 2 == 0;
    plan->points = halves ? params->length / 2 : params->length;
    plan->padded =
        has_small_factors(plan->points) ? plan->points : smooth_length(2 * plan->points - 1);
    plan_passes(arena, plan);
    if (halves)
        plan->half_turn = roots_of(arena, type, params->length, plan->points + 1);
    if (plan->padded != plan->points)
        plan_convolution(arena, plan);

    const int64_t size = (int64_t)acl_type_size(type), lines = acl_line_count(&params->lines);
    plan->lanes = ACL_MAX(ACL_MIN(lanes_for(plan->padded, size), lines), 1);
    plan->groups = acl_divide_up(lines, plan->lanes);
    /* The extra lines of cache take what spills, and keep the arrays out of each other's sets. */
    const int64_t elements = ACL_MAX(plan->padded + 1, params->length);
    plan->room = acl_round_up(elements * plan->lanes * size, ACL_ALIGNMENT) / size +
                 5 * ACL_ALIGNMENT / size;
    plan->scratch_bytes = 4 * plan->room * size;
    plan->work = (double)(plan->lanes * plan->padded) * (plan->chirp ? 10 : 5) *
                 (log2((double)plan->padded) + 1);
    return plan;
}

static void transform_groups(const acl_cpu_call *call, acl_range groups)
{
    for (size_t group = groups.begin; group < groups.end; group++)
        acl_run_fft(call->state, call->data->inputs[0], call->data->outputs[0], call->scratch,
                    (int64_t)group);
}

acl_kernel acl_cpu_fft(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    (void)kernels;
    const acl_fft_plan *plan =
        acl_plan_fft(context->arena, node->params, acl_node_input(node, 0)->type);
    acl_cpu_loop loop = {transform_groups, plan, (size_t)plan->groups, plan->work / 2};
    acl_cpu_reserve(&loop.thread_bytes, (size_t)plan->scratch_bytes, 1);
    return acl_cpu_loop_kernel(context, "mixed radix", loop);
}
