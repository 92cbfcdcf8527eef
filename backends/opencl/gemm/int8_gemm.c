/* The int8 GEMM, which also takes int16: its tiles, the packing of its operands, and its output
 * stage. */

#include "backends/opencl/gemm/int8_gemm.h"
#include "base/element.h"
#include "graph/check.h"

/* ---- Zero points and the output stage ---- */

_Static_assert(ACL_LOWP_DEQUANTISE == 2, "int8_stage.cl lists the stages");

enum { STORED_I8, STORED_U8, STORED_I16 };

typedef struct output_stage {
    int32_t kind, result_bytes, bias_bytes;
    acl_cl_rounding rule;
    int32_t shares_multiplier, activation;
    float alpha, beta;
} output_stage;

int acl_cl_int8_storage(const acl_node *node, size_t operand)
{
    const acl_type type = acl_node_input(node, operand)->type;
    return type == ACL_I8 ? STORED_I8 : type == ACL_U8 ? STORED_U8 : STORED_I16;
}

bool acl_cl_int8_is_wide(const acl_node *node)
{
    const acl_lowp *lowp = acl_node_lowp(node);
    return acl_cl_int8_storage(node, ACL_LOWP_A) == STORED_I16 ||
           (lowp->stage != ACL_LOWP_SUMS && lowp->largest_sum > INT32_MAX);
}

acl_cl_buffer acl_cl_int8_zero_points(acl_cl_launch_plan *plan, size_t operand)
{
    const acl_node *node = plan->node;
    const bool is_a = operand == ACL_LOWP_A;
    const size_t keyed = is_a ? ACL_LOWP_A_ZERO_POINT : ACL_LOWP_B_ZERO_POINT;
    if (acl_node_value(node, keyed))
        return acl_cl_operand(node, keyed);
    const acl_lowp *lowp = acl_node_lowp(node);
    const acl_type type = acl_node_input(node, operand)->type;
    const int64_t count = is_a ? 1 : lowp->columns;
    void *stored = acl_allocate(plan->arena, (size_t)count, acl_type_size(type));
    for (int64_t i = 0; i < count; i++)
        acl_store_integer(type, stored, i, is_a ? lowp->a_zero_point : lowp->b_zero_points[i]);
    return acl_cl_constant(plan, stored, (size_t)count * acl_type_size(type));
}

int acl_cl_int8_zero_point_step(const acl_node *node)
{
    const acl_desc *given = acl_node_input(node, ACL_LOWP_B_ZERO_POINT);
    return !given || acl_desc_count(given) > 1;
}

void acl_cl_pass_output_stage(acl_cl_launch_plan *plan, acl_cl_launch *launch)
{
    const acl_node *node = plan->node;
    const acl_lowp *lowp = acl_node_lowp(node);
    const acl_desc *bias = acl_node_input(node, ACL_LOWP_BIAS);
    const acl_desc *scale = acl_node_input(node, ACL_LOWP_SCALE);
    const output_stage stage = {
        .kind = lowp->stage,
        .result_bytes = (int32_t)acl_type_size(acl_node_output(node, 0)->type),
        .bias_bytes = bias ? (int32_t)acl_type_size(bias->type) : 0,
        .rule = lowp->stage == ACL_LOWP_REQUANTISE ? acl_cl_rounding_of(lowp->rounding)
                                                   : (acl_cl_rounding){0, lowp->low, lowp->high},
        .shares_multiplier = scale && acl_desc_count(scale) == 1,
        .activation = lowp->activation.kind,
        .alpha = lowp->activation.alpha,
        .beta = lowp->activation.beta,
    };
    acl_cl_buffer multipliers = {ACL_CL_ABSENT};
    if (scale)
        multipliers = acl_cl_operand(node, ACL_LOWP_SCALE);
    else if (lowp->stage != ACL_LOWP_SUMS)
        multipliers =
            acl_cl_constant(plan, lowp->multipliers, (size_t)lowp->columns * sizeof(float));
    acl_cl_pass_buffer(launch, multipliers);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_LOWP_BIAS));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_LOWP_ADDEND));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_bytes(launch, &stage, sizeof stage);
}

/* ---- Tiles and launches ---- */

enum {
    MOST_WORDS = 1 << 28, /* of a packed operand */
    COLUMN_BLOCK = 8,     /* b's columns are padded to the widest tile */
    ITEMS_PER_UNIT = 256, /* with fewer, a smaller tile hides more of the memory's latency */
    MOST_SLICES = 16,
    WORDS_PER_SLICE = 8, /* with fewer, adding up the slices costs more than they save */
};

/* As in int8_pack.cl. */
typedef struct source {
    int32_t storage, channels, columns;
    int32_t matrix_step, tap_step, channel_step, column_step;
    int32_t zero_matrix_step, zero_column_step;
} source;

/* As in int8_gemm.cl. */
typedef struct extents {
    acl_cl_divisor column_tiles, row_tiles;
    int32_t tiles, slices;
    int32_t rows, columns, words;
    int32_t a_pitch, b_pitch;
    int32_t y_pitch, y_matrix_step, column_matrix_step;
    int32_t storage;
    uint32_t flip;
} extents;

typedef struct tile {
    int rows, columns;
} tile;

/* The largest first. */
static const tile tiles[] = {{4, 8}, {4, 4}, {1, 4}};

/* The sizes of a GEMM, with its depth in 32-bit words. */
typedef struct layout {
    bool is_wide;
    int64_t rows, taps, words; /* the words are those of one tap */
    int64_t matrices, b_matrices, b_pitch;
    int64_t a_runs; /* of `channels` elements, in all of a */
} layout;

static layout layout_of(const acl_node *node, acl_cl_int8_gemm gemm)
{
    const acl_window *window = &gemm.window;
    const bool is_wide = acl_cl_int8_is_wide(node);
    int64_t a_matrices = 1, b_matrices = gemm.groups;
    for (int axis = 0; axis < gemm.batch.rank; axis++) {
        a_matrices *= gemm.batch.strides[ACL_LOWP_A][axis] ? gemm.batch.shape[axis] : 1;
        b_matrices *= gemm.batch.strides[ACL_LOWP_B][axis] ? gemm.batch.shape[axis] : 1;
    }
    return (layout){
        .is_wide = is_wide,
        .rows = window->batch * acl_window_outputs(window),
        .taps = acl_window_taps(window),
        .words = acl_divide_up(gemm.channels, is_wide ? 2 : 4),
        .matrices = gemm.groups * gemm.batch.count,
        .b_matrices = b_matrices,
        .b_pitch = acl_round_up(gemm.columns, COLUMN_BLOCK),
        .a_runs = a_matrices * window->batch * acl_window_inputs(window) * gemm.groups,
    };
}

const char *acl_cl_int8_gemm_refusal(const acl_node *node, acl_cl_int8_gemm gemm)
{
    const layout size = layout_of(node, gemm);
    const double b_words = (double)size.b_matrices * (double)size.taps *
                           (double)ACL_MAX(size.words, 1) * (double)size.b_pitch;
    if (b_words >= MOST_WORDS || size.a_runs * size.words >= MOST_WORDS)
        return "its packed operands would be too large for the device";
    if (gemm.channels > 0 && acl_window_inputs(&gemm.window) == 0)
        return "it does not convolve an image without pixels";
    return acl_cl_unless_window_fits(&gemm.window);
}

static int64_t tile_count(acl_cl_int8_gemm gemm, const layout *size, tile each)
{
    return size->matrices * acl_divide_up(size->rows, each.rows) *
           acl_divide_up(gemm.columns, each.columns);
}

void acl_cl_int8_propose_groups(acl_cl_proposals *proposals, const acl_gpu *gpu, const char *name)
{
    if (gpu->is_cpu && gpu->max_work_group >= 64)
        acl_cl_propose(proposals, "%s group=64", name);
    else
        acl_cl_propose_groups(proposals, gpu, name);
}

static void propose_tile(acl_cl_proposals *proposals, const acl_gpu *gpu, tile each, int slices)
{
    acl_cl_int8_propose_groups(
        proposals, gpu,
        acl_phrase_of("dots rows=%d columns=%d slices=%d", each.rows, each.columns, slices).text);
}

/* Phones have few registers, and wide sums take two each. */
static size_t largest_tile(bool is_wide, const acl_gpu *gpu)
{
    const bool has_registers = gpu->vendor == ACL_VENDOR_NVIDIA || gpu->vendor == ACL_VENDOR_AMD;
    return has_registers && !is_wide && !gpu->is_cpu ? 0 : 1;
}

/* The largest that fills the device. */
static size_t best_tile(acl_cl_int8_gemm gemm, const layout *size, const acl_gpu *gpu)
{
    const int64_t enough = (int64_t)gpu->compute_units * ITEMS_PER_UNIT;
    size_t best = largest_tile(size->is_wide, gpu);
    while (!gpu->is_cpu && best + 1 < ACL_COUNT(tiles) &&
           (tile_count(gemm, size, tiles[best]) < enough || tiles[best].rows > size->rows))
        best++;
    return best;
}

void acl_cl_int8_gemm_propose(const acl_node *node, acl_cl_int8_gemm gemm, const acl_gpu *gpu,
                              acl_cl_proposals *proposals)
{
    if (acl_node_is_empty(node)) {
        acl_cl_propose(proposals, "empty");
        return;
    }
    const layout size = layout_of(node, gemm);
    const size_t best = best_tile(gemm, &size, gpu), last = ACL_COUNT(tiles) - 1;
    const int64_t enough = 2 * (int64_t)gpu->compute_units * ITEMS_PER_UNIT;
    const int64_t most =
        ACL_MIN(gpu->max_work_group < 16 ? 1 : MOST_SLICES, size.words / WORDS_PER_SLICE);
    int slices = 1;
    while (best == last && slices * 2 <= most &&
           tile_count(gemm, &size, tiles[last]) * slices < enough)
        slices *= 2;
    propose_tile(proposals, gpu, tiles[best], slices);
    for (size_t i = size.is_wide ? 1 : 0; i < ACL_COUNT(tiles); i++)
        if (i != best || slices > 1)
            propose_tile(proposals, gpu, tiles[i], 1);
    for (int other = 2; other <= most; other *= 2)
        if (other != slices)
            propose_tile(proposals, gpu, tiles[last], other);
}

/* All tiles read the same packed b. A processor takes one tile at every size. */
void acl_cl_int8_propose_spares(const acl_node *node, const acl_gpu *gpu, const char *compiled,
                                acl_cl_proposals *proposals)
{
    const tile large = tiles[largest_tile(acl_cl_int8_is_wide(node), gpu)];
    const tile small = tiles[ACL_COUNT(tiles) - 1];
    if (gpu->is_cpu || !acl_cl_is_named(compiled, "dots"))
        return;
    const int group = acl_cl_option(compiled, "group", 1);
    for (int i = 0; i < 3; i++)
        acl_cl_propose(proposals, "dots rows=%d columns=%d slices=%d group=%d",
                       (i ? small : large).rows, (i ? small : large).columns, ACL_MAX(i, 1), group);
}

static acl_cl_launch *add_packing(acl_cl_launch_plan *plan, const layout *size, const char *kernel,
                                  int64_t items)
{
    acl_cl_launch *launch =
        acl_cl_add_launch(plan, "types quantised int8_dots int8_stage int8_pack", kernel, ACL_U8);
    acl_cl_define(launch, "WIDE", size->is_wide);
    /* One size of group will do, and some drivers compile again for each. */
    acl_cl_launch_plan plain = *plan;
    plain.configuration = "plain group=64";
    acl_cl_spread(&plain, launch, items, 1, 1);
    return launch;
}

static bool is_in_words(const acl_node *node, acl_cl_int8_gemm gemm, const layout *size)
{
    const int64_t bytes = (int64_t)acl_type_size(acl_node_input(node, ACL_LOWP_A)->type);
    return bytes == (size->is_wide ? 2 : 1) && gemm.channels * bytes == size->words * 4;
}

static acl_cl_buffer pack_a(acl_cl_launch_plan *plan, acl_cl_int8_gemm gemm, const layout *size)
{
    const int64_t count = size->a_runs * size->words;
    const acl_cl_buffer packed = acl_cl_scratch(plan, count * sizeof(uint32_t));
    acl_cl_launch *launch = add_packing(plan, size, "pack_rows", count);
    acl_cl_pass_buffer(launch, acl_cl_operand(plan->node, ACL_LOWP_A));
    acl_cl_pass_buffer(launch, packed);
    acl_cl_pass_int(launch, count);
    acl_cl_pass_int(launch, acl_cl_int8_storage(plan->node, ACL_LOWP_A));
    acl_cl_pass_int(launch, gemm.channels);
    acl_cl_pass_divisor(launch, size->words);
    return packed;
}

typedef struct packed_b {
    acl_cl_buffer words, terms;
} packed_b;

/* Once, if b and its zero points are constant, and otherwise on each run. */
static packed_b pack_b(acl_cl_launch_plan *plan, acl_cl_int8_gemm gemm, const layout *size)
{
    const acl_node *node = plan->node;
    const acl_value *keyed = acl_node_value(node, ACL_LOWP_B_ZERO_POINT);
    const bool is_constant = acl_value_is_constant(acl_node_value(node, ACL_LOWP_B)) &&
                             (!keyed || acl_value_is_constant(keyed));
    const int64_t columns = size->b_matrices * size->b_pitch, depth = size->taps * size->words;
    const packed_b packed = {acl_cl_packed(plan, is_constant, columns * depth * 4),
                             acl_cl_packed(plan, is_constant, columns * (size->is_wide ? 16 : 8))};
    const acl_cl_buffer zero_points = acl_cl_int8_zero_points(plan, ACL_LOWP_B);
    const int step = acl_cl_int8_zero_point_step(node);
    const source from = {
        .storage = acl_cl_int8_storage(node, ACL_LOWP_B),
        .channels = (int32_t)gemm.channels,
        .columns = (int32_t)gemm.columns,
        .matrix_step = (int32_t)gemm.b_strides.matrix,
        .tap_step = (int32_t)gemm.b_strides.tap,
        .channel_step = (int32_t)gemm.b_strides.channel,
        .column_step = (int32_t)gemm.b_strides.column,
        .zero_matrix_step = gemm.groups > 1 ? (int32_t)gemm.columns * step : 0,
        .zero_column_step = step,
    };

    acl_cl_launch *launch = add_packing(plan, size, "pack_columns", columns * depth);
    launch->is_set_up = is_constant;
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_LOWP_B));
    acl_cl_pass_buffer(launch, zero_points);
    acl_cl_pass_buffer(launch, packed.words);
    acl_cl_pass_int(launch, columns * depth);
    acl_cl_pass_bytes(launch, &from, sizeof from);
    acl_cl_pass_divisor(launch, size->b_pitch);
    acl_cl_pass_divisor(launch, size->words);
    acl_cl_pass_divisor(launch, size->taps);

    launch = add_packing(plan, size, "sum_columns", columns / 4);
    launch->is_set_up = is_constant;
    acl_cl_pass_buffer(launch, packed.words);
    acl_cl_pass_buffer(launch, zero_points);
    acl_cl_pass_buffer(launch, packed.terms);
    acl_cl_pass_int(launch, columns / 4);
    acl_cl_pass_bytes(launch, &from, sizeof from);
    acl_cl_pass_divisor(launch, size->b_pitch / 4);
    acl_cl_pass_int(launch, depth);
    return packed;
}

/* Where an operand's matrices start, if groups are `group_step` apart and a batch `batch_step`. */
static acl_cl_walk matrices_of(acl_cl_int8_gemm gemm, size_t operand, int64_t group_step,
                               int64_t batch_step)
{
    if (gemm.groups > 1)
        return acl_cl_walk_of(1, &gemm.groups, &group_step);
    int64_t strides[ACL_MAX_RANK];
    for (int axis = 0; axis < gemm.batch.rank; axis++)
        strides[axis] = gemm.batch.strides[operand][axis] * batch_step;
    return acl_cl_walk_of(gemm.batch.rank, gemm.batch.shape, strides);
}

void acl_cl_int8_gemm_compose(acl_cl_launch_plan *plan, acl_cl_int8_gemm gemm)
{
    const acl_node *node = plan->node;
    const layout size = layout_of(node, gemm);
    const tile each = {acl_cl_option(plan->configuration, "rows", 1),
                       acl_cl_option(plan->configuration, "columns", 4)};
    const bool is_direct = is_in_words(node, gemm, &size), is_grouped = gemm.groups > 1;
    const acl_cl_buffer a =
        is_direct ? acl_cl_operand(node, ACL_LOWP_A) : pack_a(plan, gemm, &size);
    const packed_b b = pack_b(plan, gemm, &size);
    const extents passed = {
        .column_tiles = acl_cl_divisor_of(acl_divide_up(gemm.columns, each.columns)),
        .row_tiles = acl_cl_divisor_of(acl_divide_up(size.rows, each.rows)),
        .tiles = (int32_t)tile_count(gemm, &size, each),
        .slices = acl_cl_option(plan->configuration, "slices", 1),
        .rows = (int32_t)size.rows,
        .columns = (int32_t)gemm.columns,
        .words = (int32_t)size.words,
        .a_pitch = (int32_t)(gemm.groups * size.words),
        .b_pitch = (int32_t)(size.b_pitch / 4),
        .y_pitch = (int32_t)(gemm.groups * gemm.columns),
        .y_matrix_step = (int32_t)(gemm.columns * (is_grouped ? 1 : size.rows)),
        .column_matrix_step = is_grouped ? (int32_t)gemm.columns : 0,
        .storage = acl_cl_int8_storage(node, ACL_LOWP_A),
        .flip = is_direct && acl_node_input(node, ACL_LOWP_A)->type == ACL_U8 ? 0x80808080U : 0,
    };

    /* A processor takes long to compile each variant, and gains little from most. */
    const bool is_cpu = plan->gpu->is_cpu;
    const bool has_long_steps =
        size.words % 4 == 0 &&
        !(plan->is_general && acl_node_value(node, ACL_LOWP_B)->shape_varies) &&
        !(is_cpu && each.columns == 4);
    const bool is_symmetric =
        acl_node_lowp(node)->b_is_symmetric && acl_node_input(node, ACL_LOWP_B)->type != ACL_U8;
    acl_cl_launch *launch =
        acl_cl_add_launch(plan, ACL_CL_QUANTISED "window activation int8_dots int8_stage int8_gemm",
                          "int8_gemm", ACL_F32);
    acl_cl_define(launch, "WIDE", size.is_wide);
    acl_cl_define(launch, "ROWS", each.rows);
    acl_cl_define(launch, "LANES", 4);
    acl_cl_define(launch, "FOURS", each.columns / 4);
    acl_cl_define(launch, "STEP", has_long_steps ? 4 : 1);
    acl_cl_define(launch, "SLICED", passed.slices > 1);
    acl_cl_define(launch, "ROW_SUMS", !is_symmetric || is_cpu);
    acl_cl_roll_on_processors(plan, launch);
    acl_cl_pass_buffer(launch, a);
    acl_cl_pass_buffer(launch, acl_cl_int8_zero_points(plan, ACL_LOWP_A));
    acl_cl_pass_buffer(launch, b.words);
    acl_cl_pass_buffer(launch, b.terms);
    acl_cl_pass_walk(launch, matrices_of(gemm, ACL_LOWP_A, size.words, size.rows * size.words));
    acl_cl_pass_walk(launch, matrices_of(gemm, ACL_LOWP_B, 1, 1));
    acl_cl_pass_bytes(launch, &passed, sizeof passed);
    acl_cl_pass_window_axes(launch, &gemm.window);
    acl_cl_pass_output_stage(plan, launch);
    acl_cl_spread(plan, launch, (int64_t)passed.tiles * passed.slices, 1, 1);
}
