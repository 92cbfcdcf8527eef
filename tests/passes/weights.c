/* Weights stay narrow, and are held once, as they are dequantised, transposed, scaled and merged.
 */

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "tests/passes/steps.h"

TestSuite(narrow_weights, .init = steps_begin, .fini = graphs_end);

static const char *graph_of(const char *x, const char *constants, const char *nodes)
{
    return acl_format(files_arena,
                      "inputs: {x: {%s}}\nconstants: {%s}\nnodes: [%s]\noutputs: [y]\n", x,
                      constants, nodes);
}

static void expect_weights(const acl_plan *plan, size_t step, const char *format, const char *graph)
{
    cr_assert_lt(step, acl_plan_step_count(plan), "%s", graph);
    const char *algorithm = acl_plan_step(plan, step)->algorithm;
    cr_expect(strstr(algorithm, format), "'%s' for\n%s", algorithm, graph);
}

/* ---- Dequantising ---------------------------------------------------------------------------- */

enum { NEITHER = -1, EITHER = 2 };

typedef struct scale_layout {
    const char *shape, *keys;
    int unit_axis; /* for which a kernel keeps the codes of [96, 160] */
} scale_layout;

static const scale_layout layouts[] = {
    {"", "", EITHER},
    {"96", "axis: 0", 0},
    {"160", "axis: 1", 1},
    {"96, 5", "axis: 1, block_size: 32", 0},
    {"96, 3", "axis: 1, block_size: 64", 0},
    {"6, 160", "axis: 0, block_size: 16", 1},
    {"96, 23", "axis: 1, block_size: 7", NEITHER},
    {"20, 160", "axis: 0, block_size: 5", NEITHER},
};

/* Made-up bytes are all 0, so these are written out. Made-up nibbles differ. */
static const char *codes(const char *name, const char *shape, const char *type)
{
    if (strchr(type, '4'))
        return acl_format(files_arena, "%s: {shape: [%s], type: %s},", name, shape, type);
    size_t count = 1;
    for (char *at = (char *)shape; *at; at += *at == ',')
        count *= strtoul(at, &at, 10);
    char *text = acl_allocate(files_arena, count + 1, sizeof "-128,"), *end = text;
    acl_random random = {count};
    for (size_t i = 0; i < count; i++)
        end += sprintf(end, "%d,", (int)acl_random_int(&random, 0, 255) - (*type == 'i' ? 128 : 0));
    return acl_format(files_arena, "%s: {shape: [%s], type: %s, value: [%s]},", name, shape, type,
                      text);
}

static const char *blocks(const char *name, const char *shape, const char *grid, const char *type)
{
    return acl_format(files_arena, "%s %s %s_s: {shape: [%s]},",
                      codes(acl_format(files_arena, "%s_c", name), shape, type),
                      codes(acl_format(files_arena, "%s_z", name), grid, type), name, grid);
}

Test(narrow_weights, every_layout_of_scales_is_right_and_keeps_its_codes_where_it_can)
{
    for (size_t i = 0; i < 4 * ACL_COUNT(layouts); i++) {
        const scale_layout *layout = &layouts[i / 4];
        const bool is_transposed = i & 1, has_zero_points = i & 2;
        const char *graph =
            graph_of(is_transposed ? "shape: [3, 96]" : "shape: [3, 160]",
                     blocks("w", "96, 160", layout->shape, has_zero_points ? "u8" : "i8"),
                     acl_format(files_arena,
                                "{name: w, op: dequantize, in: [w_c, w_s%s], %s},"
                                "{op: fully_connected, name: f, in: [x, w], transposed: %s},"
                                "{name: y, op: mul, in: [f, {value: -0.3}]}",
                                has_zero_points ? ", w_z" : "", layout->keys,
                                is_transposed ? "true" : "false"));
        const acl_plan *plan = steps_plan(graph);
        if (layout->unit_axis != is_transposed && layout->unit_axis != EITHER)
            continue;
        cr_expect_str_eq(steps_operators(plan), "fully_connected", "%s", graph);
        expect_weights(plan, 0, "8-bit", graph);
    }
}

Test(narrow_weights, tensors_of_other_ranks_are_dequantised_piece_by_piece)
{
    static const char *const grids[][2] = {{"", ""},
                                           {"7", "axis: 0"},
                                           {"50", "axis: 1"},
                                           {"33", "axis: 2"},
                                           {"7, 4, 33", "axis: 1, block_size: 16"},
                                           {"7, 50, 3", "axis: 2, block_size: 16"}};
    for (size_t i = 0; i < ACL_COUNT(grids); i++)
        graphs_agree(graph_of("shape: [7, 50, 33]", blocks("w", "7, 50, 33", grids[i][0], "i8"),
                              acl_format(files_arena,
                                         "{name: w, op: dequantize, in: [w_c, w_s, w_z], %s},"
                                         "{name: y, op: mul, in: [x, w]}",
                                         grids[i][1])));
}

/* ---- Tied tables ----------------------------------------------------------------------------- */

#define IDS "{name: ids, op: arg_max, in: x, axis: -1, keep_dims: false},"
#define LOOK_UP(table) IDS "{name: h, op: gather, in: [" table ", ids]},"
#define TURN(table) "{name: turned, op: transpose, in: " table ", perm: [1, 0]},"
#define CAST(name, from, to) "{name: " name ", op: cast, in: " from ", to: " to "},"
#define PRODUCT(x, weight) "{name: y, op: matmul, in: [" x ", " weight "]}"
#define TABLE "{name: t, op: dequantize, in: [c, s], axis: 1, block_size: 32},"

enum { ELEMENTS = 320 * 64 };

/* Against the reference, which rounds to f16 where that is written. */
static void expect_tied(const char *constants, const char *nodes, const char *format, double bytes)
{
    const char *graph = graph_of("shape: [3, 320]", constants, nodes);
    acl_options_set_backend(graphs_options, "reference");
    const acl_tensor *wanted = acl_executor_output(graphs_run(graph), 0);
    acl_options_set_backend(graphs_options, "cpu");
    acl_executor *executor = graphs_run(graph);
    const acl_tensor *got = acl_executor_output(executor, 0);
    double error = 0, norm = 0;
    for (size_t i = 0; i < got->count; i++) {
        error += pow(acl_tensor_element(got, i) - acl_tensor_element(wanted, i), 2);
        norm += pow(acl_tensor_element(wanted, i), 2);
    }
    cr_expect(sqrt(error) < (strstr(graph, "f16") ? 2e-3 : 1e-5) * sqrt(norm), "%s", graph);

    const acl_plan *plan = acl_executor_plan(executor);
    expect_weights(plan, 1, format, graph);
    cr_expect_leq((double)acl_executor_packed_weight_bytes(executor), 1.3 * bytes * ELEMENTS, "%s",
                  graph);
    cr_expect_str_eq(graphs_steps(graphs_check(graph)), graphs_steps(plan), "%s", graph);
}

#define BLOCKS(scales) "c: {shape: [320, 64], type: i4}, s: {shape: [320, 2], type: " scales "}"

Test(narrow_weights, a_table_that_is_transposed_for_the_last_layer_is_held_once)
{
    const char *floats = "t: {shape: [320, 64]}";
    expect_tied(floats, LOOK_UP("t") TURN("t") PRODUCT("h", "turned"), "rows of f32", 4);
    expect_tied(floats,
                LOOK_UP("t") "{name: u, op: identity, in: t}," TURN(
                    "u") "{name: f, op: "
                         "fully_connected, in: [h, turned], transposed: true, bias: false},"
                         "{name: y, op: mul, in: [f, {value: 0.3}]}",
                "rows of f32", 4);
    expect_tied(BLOCKS("f32"), TABLE LOOK_UP("t") TURN("t") PRODUCT("h", "turned"), "4-bit", 0.65);
}

Test(narrow_weights, casts_of_an_f16_model_neither_untie_a_table_nor_widen_it)
{
    const char *halves = "t: {shape: [320, 64], type: f16}";
    expect_tied(halves, LOOK_UP("t") TURN("t") PRODUCT("h", "turned"), "f16", 2);
    expect_tied(halves,
                LOOK_UP("t") TURN("t") CAST("g", "h", "f32") CAST("w", "turned", "f32")
                    PRODUCT("g", "w"),
                "f16", 2);
    expect_tied(BLOCKS("f16"), TABLE LOOK_UP("t") TURN("t") PRODUCT("h", "turned"), "4-bit", 0.65);
    expect_tied(BLOCKS("f16"),
                TABLE CAST("u", "t", "f32") LOOK_UP("u") TURN("u") PRODUCT("h", "turned"), "4-bit",
                0.65);
    expect_tied(BLOCKS("f32"),
                TABLE CAST("u", "t", "f16") LOOK_UP("u") TURN("u") PRODUCT("h", "turned"), "4-bit",
                0.65);
}

Test(narrow_weights, half_precision_leaves_blocks_and_tied_tables_alone)
{
    acl_options_set_precision(graphs_options, "f16");
    acl_options_set_target(graphs_options, "cortex-a76");
    const char *nodes = TABLE LOOK_UP("t") TURN("t") PRODUCT("h", "turned");
    cr_expect_str_eq(
        steps_operators(graphs_check(graph_of("shape: [3, 320]", BLOCKS("f32"), nodes))),
        "arg_max gather fully_connected");
    cr_expect_str_eq(steps_operators(graphs_check(graph_of(
                         "shape: [3, 320]", "t: {shape: [320, 64]}", nodes + strlen(TABLE)))),
                     "arg_max gather fully_connected");
}

/* ---- Siblings -------------------------------------------------------------------------------- */

#define LAYER(name, keys) "{name: " name ", op: fully_connected, in: x, " keys "},"
#define JOINED "{name: y, op: concat, in: [b, a], axis: -1}"
#define GATED "{name: y, op: mul, in: [b, a]}"

static const char *of_floats(const char *shape, const char *nodes)
{
    return steps_found(graph_of(shape, "", nodes));
}

Test(narrow_weights, a_gate_and_its_values_are_one_product_at_any_size)
{
    cr_expect_str_eq(of_floats("shape: [100, 80]", LAYER("a", "units: 70, activation: silu")
                                                       LAYER("b", "units: 70, bias: false") GATED),
                     "fully_connected glu");
    cr_expect_str_eq(
        of_floats("shape: [2, 3, 80]",
                  LAYER("a", "units: 70, transposed: true")
                      LAYER("g", "units: 70, transposed: true") "{name: b, op: gelu}," GATED),
        "fully_connected glu");
    cr_expect_str_eq(
        of_floats("shape: [5, 8]",
                  "{name: [g, b], op: split, axis: 1}, {name: a, op: silu, in: g}," GATED),
        "glu");
    cr_expect(!strstr(of_floats("shape: [5, 8]",
                                LAYER("a", "units: 7, activation: leaky_relu, "
                                           "activation_args: [0.5]") LAYER("b", "units: 7") GATED),
                      "glu"));
}

Test(narrow_weights, a_query_a_key_and_a_value_are_one_product_at_any_size)
{
    cr_expect_str_eq(
        of_floats("shape: [2, 70, 16]",
                  LAYER("v", "units: 8") LAYER("q", "units: 24")
                      LAYER("k", "units: 8, bias: false") "{name: y, op: attention, "
                                                          "in: [q, k, v], heads: 6, causal: true}"),
        "fully_connected attention");
}

Test(narrow_weights, other_siblings_are_merged_where_rows_may_be_few)
{
    const char *nodes = LAYER("a", "units: 70") LAYER("b", "units: 3") JOINED;
    cr_expect_str_eq(of_floats("shape: [5, 80]", nodes), "fully_connected split concat");
    cr_expect_str_eq(of_floats("shape: [n, 80], defaults: {n: 100}", nodes),
                     "fully_connected split concat");
    cr_expect(!strstr(of_floats("shape: [100, 80]", nodes), "split"));
    cr_expect(!strstr(of_floats("shape: [5, 80]", LAYER("a", "units: 7, backend: reference")
                                                      LAYER("b", "units: 3") JOINED),
                      "split"));
}

static const char *two_of_blocks(const char *constants, const char *axis, const char *keys)
{
    return graph_of(
        "shape: [70, 96]", constants,
        acl_format(files_arena,
                   "{name: u, op: dequantize, in: [u_c, u_s, u_z], block_size: 32, axis: %s},"
                   "{name: w, op: dequantize, in: [w_c, w_s, w_z], block_size: 32, axis: %s},"
                   "{name: a, op: fully_connected, in: [x, u], transposed: %s, %s},"
                   "{name: b, op: fully_connected, in: [x, w], transposed: %s}," JOINED,
                   axis, axis, *axis == '0' ? "true" : "false", keys,
                   *axis == '0' ? "true" : "false"));
}

static const char *both(const char *first, const char *second)
{
    return acl_format(files_arena, "%s%s", first, second);
}

Test(narrow_weights, merged_blocks_stay_blocks)
{
    static const char *const types[][2] = {{"u8", "8-bit"}, {"i4", "4-bit"}};
    for (size_t i = 0; i < ACL_COUNT(types); i++) {
        const char *type = types[i][0];
        const char *graphs[] = {
            two_of_blocks(
                both(blocks("u", "50, 96", "50, 3", type), blocks("w", "77, 96", "77, 3", type)),
                "1", ""),
            two_of_blocks(
                both(blocks("u", "96, 50", "3, 50", type), blocks("w", "96, 77", "3, 77", type)),
                "0", ""),
        };
        for (size_t k = 0; k < ACL_COUNT(graphs); k++) {
            const acl_plan *plan = steps_plan(graphs[k]);
            cr_expect_str_eq(steps_operators(plan), "fully_connected split concat");
            expect_weights(plan, 0, types[i][1], graphs[k]);
        }
    }
}

Test(narrow_weights, layers_of_other_bits_or_another_arithmetic_stay_apart)
{
    const char *u = blocks("u", "50, 96", "50, 3", "i4");
    cr_expect(
        !strstr(steps_found(two_of_blocks(both(u, blocks("w", "77, 96", "77, 3", "i8")), "1", "")),
                "split"));
    const char *graph =
        two_of_blocks(both(u, blocks("w", "77, 96", "77, 3", "i4")), "1", "arithmetic: int8");
    cr_expect(!strstr(steps_operators(acl_executor_plan(graphs_run(graph))), "split"));
}

/* Executors of one model share packed weights by their keys. */
Test(narrow_weights, layers_that_are_merged_in_another_order_get_their_own_weights)
{
    const char *graph =
        "inputs: {x: {shape: [n, 80], defaults: {n: 3}}}\n"
        "nodes: [" LAYER("b", "units: 70")
            LAYER("a", "units: 70, activation: none") "{name: s, op: silu}, {name: y, op: mul, in: "
                                                      "[s, b]}]\noutputs: [y]\n";
    const acl_model *model = graphs_load(graph);
    acl_executor *executors[2];
    for (size_t i = 0; i < ACL_COUNT(executors); i++) {
        if (i > 0)
            acl_options_add_output(graphs_options, "a");
        cr_assert_eq(acl_executor_create(model, graphs_options, &executors[i], files_report),
                     ACL_OK);
        graphs_fill(executors[i]);
        cr_assert_eq(acl_executor_run(executors[i], files_report), ACL_OK);
    }
    cr_expect(strstr(steps_operators(acl_executor_plan(executors[0])), "glu"));
    cr_expect(strstr(steps_operators(acl_executor_plan(executors[1])), "split"));
    graphs_expect_same_outputs(executors[1], executors[0], false, graph);
    for (size_t i = 0; i < ACL_COUNT(executors); i++)
        acl_executor_destroy(executors[i]);
}
