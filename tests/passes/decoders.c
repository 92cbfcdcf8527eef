/* A decoder's layer, as exporters spell it out, is fused; and its cache is laid out to grow. */

#include <math.h>

#include "tests/passes/steps.h"

TestSuite(decoders, .init = steps_begin, .fini = graphs_end);

static const char *graph_of(const char *inputs, const char *nodes)
{
    return acl_format(files_arena, "inputs: {%s}\nnodes: [%s]\noutputs: [y]\n", inputs, nodes);
}

/* ---- Rotary embeddings ----------------------------------------------------------------------- */

#define ANGLES(twice)                                                                              \
    "{name: all, op: concat, in: " twice ", axis: -1}, {name: c, op: cos},"                        \
    "{name: s, op: sin, in: all},"
#define HALVES(x) "{name: [" x "a, " x "b], op: split, in: " x ", axis: -1},"
#define SLICES(x)                                                                                  \
    "{name: " x "a, op: slice, in: " x ", starts: 0, ends: 4, axes: -1},"                          \
    "{name: " x "b, op: slice, in: " x ", starts: 4, ends: 999, axes: -1},"
#define TURN(x, y)                                                                                 \
    "{name: " x "n, op: neg, in: " x "b}, {name: " x "h, op: concat, in: [" x "n, " x              \
    "a], axis: -1},"                                                                               \
    "{name: " x "c, op: mul, in: [" x ", c]}, {name: " x "s, op: mul, in: [s, " x "h]},"           \
    "{name: " y ", op: add, in: [" x "c, " x "s]},"
#define HEADS_AND_ANGLES "x: {shape: [2, 3, 5, 8]}, p: {shape: [5, 4]}, o: {shape: [5, 4]}"

static bool turns_in_one_step(const char *inputs, const char *nodes)
{
    const char *steps = steps_found(graph_of(inputs, nodes));
    const char *found = strstr(steps, "rotary_embedding");
    return found && !strchr(found, ' ');
}

Test(decoders, a_rotary_embedding_is_found_if_its_tables_hold_each_angle_twice)
{
    cr_expect(turns_in_one_step(HEADS_AND_ANGLES, ANGLES("[p, p]") HALVES("x") TURN("x", "y")));
    cr_expect(turns_in_one_step(HEADS_AND_ANGLES, ANGLES("[p, p]") SLICES("x") TURN("x", "y")));
    cr_expect(!turns_in_one_step(HEADS_AND_ANGLES, ANGLES("[p, o]") SLICES("x") TURN("x", "y")));
#define GATHERED(last)                                                                             \
    "{name: at, op: arg_max, in: p, axis: 1, keep_dims: false},"                                   \
    "{name: c, op: gather, in: [{value: [[1.5, 2, 1.5, 2], [3, 4, 3, " last "]]}, at]},"           \
    "{name: s, op: gather, in: [{value: [[0.5, 1, 0.5, 1], [5, 6, 5, 6]]}, at]}," HALVES("x")      \
        TURN("x", "y")
    cr_expect(turns_in_one_step("x: {shape: [3, 5, 4]}, p: {shape: [5, 2]}", GATHERED("4")));
    cr_expect(!turns_in_one_step("x: {shape: [3, 5, 4]}, p: {shape: [5, 2]}", GATHERED("5")));
}

Test(decoders, tables_of_constant_angles_are_halved_once)
{
    cr_expect_str_eq(
        steps_found("inputs: {x: {shape: [2, 2000, 8]}}\nconstants: {p: {shape: [2000, 4]}}\n"
                    "nodes: [" ANGLES("[p, p]") HALVES("x") TURN("x", "u") SLICES("u")
                        TURN("u", "y") "]\noutputs: [y]\n"),
        "rotary_embedding rotary_embedding");
}

Test(decoders, a_rotary_embedding_is_found_by_halves_and_on_part_of_a_row)
{
#define BY_HALVES(second)                                                                          \
    HALVES("x")                                                                                    \
    "{name: ac, op: mul, in: [xa, p]}, {name: bs, op: mul, in: [xb, o]},"                          \
    "{name: bc, op: mul, in: [xb, " second "]}, {name: as, op: mul, in: [o, xa]},"                 \
    "{name: f, op: sub, in: [ac, bs]}, {name: g, op: add, in: [as, bc]},"                          \
    "{name: y, op: concat, in: [f, g], axis: -1}"
    cr_expect(turns_in_one_step(HEADS_AND_ANGLES, BY_HALVES("p")));
    cr_expect(!turns_in_one_step(HEADS_AND_ANGLES, BY_HALVES("o")));
#define PARTLY(rest)                                                                               \
    ANGLES("[p, p]")                                                                               \
    "{name: [u, rest], op: split, in: x, axis: -1, sizes: [8, " rest "]}," SLICES("u")             \
        TURN("u", "t") "{name: y, op: concat, in: [t, rest], axis: 2}"
    cr_expect(turns_in_one_step("x: {shape: [3, 5, 11]}, p: {shape: [5, 4]}", PARTLY("3")));
    cr_expect(turns_in_one_step("x: {shape: [3, 5, 8]}, p: {shape: [5, 4]}", PARTLY("0")));
}

/* One executor, at each of these sizes of `n` in turn, against the reference. */
static void expect_right_at(const char *graph, const int64_t *sizes, size_t count)
{
    acl_executor *executor = graphs_run(graph);
    for (size_t i = 0; i < count; i++) {
        acl_options_set_dim(graphs_options, "n", sizes[i]);
        acl_options_set_backend(graphs_options, "cpu");
        cr_assert_eq(acl_executor_reshape(executor, graphs_options, files_report), ACL_OK, "%s",
                     files_messages());
        graphs_fill(executor);
        cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK);
        acl_options_set_backend(graphs_options, "reference");
        graphs_expect_same_outputs(executor, graphs_run(graph), false, graph);
    }
}

Test(decoders, halves_that_become_unequal_are_no_rotary_embedding)
{
    const char *inputs = "h: {shape: [3, 5, n], defaults: {n: 4}}, p: {shape: [5, n]}";
    const char *nodes =
        "{name: x, op: concat, in: [h, h], axis: 2}," ANGLES("[p, p]") SLICES("x") TURN("x", "y");
    cr_expect(turns_in_one_step(inputs, nodes));
    expect_right_at(graph_of(inputs, nodes), (int64_t[]){6, 4, 3}, 3);
}

/* ---- Attention ------------------------------------------------------------------------------- */

#define REPEAT(x, y, axis, repeats)                                                                \
    "{op: unsqueeze, in: " x ", axes: " axis "}, {op: expand, shape: " repeats "},"                \
    "{name: " y ", op: reshape, shape: [0, 6, -1, 8]},"
#define SHARED(x, y) REPEAT(x, y, "2", "[1, 1, 3, 1, 1]")
#define CYCLED(x, y) REPEAT(x, y, "1", "[1, 3, 1, 1, 1]")
#define ATTEND(q, k, v, scores)                                                                    \
    "{name: kt, op: transpose, in: " k ", perm: [0, 1, 3, 2]},"                                    \
    "{name: raw, op: matmul, in: [" q ", kt]}," scores "{name: w, op: softmax, axis: -1},"         \
    "{name: nan, op: not_equal, in: [w, w]}, {name: safe, op: where, in: [nan, {value: 0.0}, w]}," \
    "{name: y, op: matmul, in: [safe, " v "]},"
#define GROUPED                                                                                    \
    "q: {shape: [2, 6, 3, 8]}, k: {shape: [2, 2, n, 8], defaults: {n: 5}}, v: {shape: [2, 2, n, "  \
    "8]}"

Test(decoders, attention_reads_shared_heads_and_not_their_copies)
{
#define FUSED "{name: y, op: attention, in: [q, kk, vv]}"
    cr_expect_str_eq(steps_found(graph_of(GROUPED, SHARED("k", "kk") SHARED("v", "vv") FUSED)),
                     "attention");
    cr_expect_str_eq(steps_found(graph_of(GROUPED, CYCLED("k", "kk") SHARED("v", "vv") FUSED)),
                     "expand expand attention");
    const char *graph =
        graph_of(GROUPED, SHARED("k", "kk") SHARED("v", "vv") ATTEND("q", "kk", "vv", ""));
    cr_expect_str_eq(steps_found(graph), "attention");
    expect_right_at(graph, (int64_t[]){1, 8, 3}, 3);
}

Test(decoders, a_softmax_whose_nans_are_replaced_gives_zeros_where_all_keys_are_masked)
{
    const char *graph =
        graph_of("x: {shape: [1, 1, 2, 4]}",
                 ATTEND("x", "x", "x", "{op: add, in: [raw, {value: [[0], [-.inf]]}]},"));
    cr_expect_str_eq(steps_found(graph), "attention");
    const acl_tensor *y = acl_executor_output(graphs_run(graph), 0);
    for (size_t i = 0; i < y->count; i++)
        cr_expect_eq(acl_tensor_element(y, i) == 0, i >= 4);
}

#define LEAST "{value: -3.4028235e38}"
#define MASKED "x: {shape: [2, 3, n, 4], defaults: {n: 5}}, m: {shape: [2, 1, n, n]}"
#define SEEN "{name: seen, op: greater, in: [m, {value: 0.0}]},"

Test(decoders, masks_that_choose_add_and_clamp_are_joined_into_one)
{
    static const char *const cases[] = {
        "{op: where, in: [seen, {value: -.inf}, raw]},",
        "{op: where, in: [seen, " LEAST ", raw]},",
        "{name: h, op: where, in: [seen, raw, " LEAST "]}, {op: add, in: [h, m]},",
        "{name: h, op: add, in: [m, raw]}, {op: max, in: [h, " LEAST "]},",
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        const char *graph =
            graph_of(MASKED, acl_format(files_arena, SEEN ATTEND("x", "x", "x", "%s"), cases[i]));
        acl_options_set_backend(graphs_options, "cpu");
        graphs_agree(graph);
        const char *steps = steps_operators(graphs_check(graph));
        cr_expect(strstr(steps, "attention") && !strstr(steps, "matmul"), "%s for %s", steps,
                  graph);
        expect_right_at(graph, (int64_t[]){1, 7}, 2);
    }
    cr_expect(strstr(
        steps_found(graph_of(
            MASKED, SEEN ATTEND("x", "x", "x", "{op: where, in: [seen, raw, {value: -1.0}]},"))),
        "softmax"));
}

Test(decoders, scores_of_rank_3_may_be_masked_item_by_item)
{
    const char *graph = graph_of(
        "q: {shape: [6, 2, 4]}, k: {shape: [6, n, 4], defaults: {n: 5}}, m: {shape: [2, 1, 2, n]}",
        "{name: t, op: transpose, in: k, perm: [0, 2, 1]}, {op: matmul, in: [q, t]},"
        "{name: s, op: reshape, shape: [2, 3, 2, n]}, {op: add, in: [s, m]},"
        "{op: reshape, shape: [6, 2, n]}, {name: w, op: softmax}, {name: y, op: matmul, in: [w, "
        "k]}");
    cr_expect_str_eq(steps_found(graph), "attention");
    expect_right_at(graph, (int64_t[]){1, 7}, 2);
}

Test(decoders, an_rms_norm_between_the_casts_of_an_f16_model_is_one_step)
{
    const acl_plan *plan = graphs_check(
        "inputs: {x: {shape: [3, 8], type: f16}}\nconstants: {w: {shape: [8], type: f16}}\n"
        "nodes: [{op: tanh}, {name: f, op: cast, to: f32}, {op: pow, in: [f, {value: 2}]},"
        "{name: m, op: reduce_mean, axes: -1}, {op: add, in: [m, {value: 0.1}]}, {name: r, op: "
        "sqrt},"
        "{op: div, in: [f, r]}, {name: h, op: cast, to: f16}, {name: y, op: mul, in: [w, h]}]\n"
        "outputs: [y]\n");
    cr_expect_str_eq(steps_operators(plan), "cast tanh rms_norm cast");
}

Test(decoders, rotation_and_attention_are_found_between_the_casts_of_an_f16_model)
{
    const acl_plan *plan = graphs_check(graph_of(
        "h: {shape: [2, 3, 5, 8], type: f16}, p: {shape: [5, 4]}",
        "{name: x, op: tanh, in: h}, {name: all, op: concat, in: [p, p], axis: -1}, {op: cos},"
        "{name: c, op: cast, to: f16}, {op: sin, in: all}, {name: s, op: cast, to: f16}," SLICES(
            "x")
            TURN("x",
                 "q") "{name: t, op: transpose, in: x, perm: [0, 1, 3, 2]}, {op: matmul, in: [q, "
                      "t]},"
                      "{op: cast, to: f32}, {op: softmax, axis: -1}, {name: w, op: cast, to: f16},"
                      "{name: y, op: matmul, in: [w, x]}"));
    cr_expect(strstr(steps_operators(plan), "rotary_embedding attention cast"), "%s",
              steps_operators(plan));
}

/* ---- Duplicates ------------------------------------------------------------------------------ */

Test(decoders, nodes_that_repeat_others_run_once)
{
#define TWICE(first, second)                                                                       \
    "{name: a, " first "}, {name: b, " second "}, {name: y, op: matmul, in: [a, b]}"
#define SOFT(axis) "op: softmax, in: x, axis: " axis
    const char *x = "x: {shape: [4, 4]}";
    cr_expect_str_eq(steps_found(graph_of(x, TWICE(SOFT("1"), SOFT("1")))), "softmax matmul");
    cr_expect_str_eq(steps_found(graph_of(x, TWICE(SOFT("1"), SOFT("0")))),
                     "softmax softmax matmul");
#define PLUS(number) "op: add, in: [x, {value: " number "}]"
    cr_expect_str_eq(graphs_agree(graph_of(x, TWICE(PLUS("1"), PLUS("1")))), "a+b | y");
    graphs_agree(graph_of(x, TWICE(PLUS("1"), PLUS("2"))));
#define NOISE "op: random_uniform, shape: [4, 4]"
    cr_expect_str_eq(steps_operators(graphs_check(graph_of(x, TWICE(NOISE, NOISE)))),
                     "random_uniform random_uniform matmul");
}

Test(decoders, sizes_that_are_equal_by_chance_make_no_duplicates)
{
#define CUTS(second)                                                                               \
    graph_of("x: {shape: [3, 9]}, u: {shape: [n], defaults: {n: 4}}, v: {shape: [m], defaults: "   \
             "{m: 4}}",                                                                            \
             "{name: i, op: shape, in: u}, {name: k, op: shape, in: " second "},"                  \
             "{name: a, op: slice, in: x, starts: 0, ends: {from: i}, axes: 1},"                   \
             "{name: b, op: slice, in: x, starts: 0, ends: {from: k}, axes: 1},"                   \
             "{name: y, op: concat, in: [a, b], axis: 1}")
    cr_expect_str_eq(steps_found(CUTS("u")), "slice concat");
    cr_expect_str_eq(steps_found(CUTS("v")), "slice slice concat");
}

/* ---- A whole layer, with its cache ----------------------------------------------------------- */

#define PROJECT(name, units, heads)                                                                \
    "{op: fully_connected, in: x, units: " units "}, {op: reshape, shape: [0, 0, " heads ", 8]},"  \
    "{name: " name ", op: transpose, perm: [0, 2, 1, 3]},"

static const char *layer(const char *outputs)
{
    return acl_format(
        files_arena,
        "inputs: {x: {shape: [batch, n, 16], defaults: {batch: 1, n: 3}}, p: {shape: [n, 4]}}\n"
        "state:\n"
        "  old_keys: {shape: [batch, 2, past, 8], next: keys}\n"
        "  old_values: {shape: [batch, 2, past, 8], next: values}\n"
        "nodes: [%s %s]\noutputs: [%s]\n",
        ANGLES("[p, p]") PROJECT("q", "48", "6") PROJECT("k", "16", "2") PROJECT("v", "16", "2")
            SLICES("q") TURN("q", "qr") SLICES("k") TURN("k", "kr"),
        "{name: keys, op: concat, in: [old_keys, kr], axis: 2},"
        "{name: values, op: concat, in: [old_values, v], axis: 2}," SHARED("keys", "kk")
            SHARED("values", "vv")
                ATTEND("qr", "kk", "vv", "") "{op: reshape, shape: [0, 6, -1, 8]},"
                                             "{op: transpose, perm: [0, 2, 1, 3]}, {name: z, op: "
                                             "reshape, shape: [0, 0, 48]}",
        outputs);
}

static void step(acl_executor *executor, const char *backend, int64_t tokens, int turn)
{
    acl_options_set_backend(graphs_options, backend);
    acl_options_set_dim(graphs_options, "n", tokens);
    cr_assert_eq(acl_executor_reshape(executor, graphs_options, files_report), ACL_OK, "%s",
                 files_messages());
    graphs_fill(executor);
    const acl_tensor *x = acl_executor_input(executor, 0);
    for (size_t i = 0; i < x->count; i++)
        ((float *)x->data)[i] += sinf((float)turn + (float)i);
    cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK, "%s", files_messages());
}

/* Prompts and lone tokens, before a reset and after it. */
static void expect_decoding(const char *graph, const char *backend, int64_t batch)
{
    static const int64_t tokens[] = {1, 1, 5, 1, 1, 2, 1, 0, 4, 1, 1, 9, 1};
    acl_options_set_dim(graphs_options, "batch", batch);
    acl_options_set_backend(graphs_options, backend);
    acl_executor *tuned = graphs_prepare(graph);
    acl_options_set_backend(graphs_options, "reference");
    acl_executor *reference = graphs_prepare(graph);
    cr_assert(tuned && reference, "%s", files_messages());
    for (int i = 0; i < (int)ACL_COUNT(tokens); i++) {
        if (tokens[i] == 0) {
            cr_assert_eq(acl_executor_reset(tuned, files_report), ACL_OK);
            cr_assert_eq(acl_executor_reset(reference, files_report), ACL_OK);
            continue;
        }
        step(tuned, backend, tokens[i], i);
        step(reference, "reference", tokens[i], i);
        graphs_expect_same_outputs(tuned, reference, false, graph);
    }
}

Test(decoders, a_layer_decodes_as_the_reference_does_in_batches_and_with_its_cache_shown)
{
    for (int64_t batch = 1; batch <= 3; batch += 2) {
        expect_decoding(layer("z"), "cpu", batch);
        expect_decoding(layer("z, keys, values"), "cpu", batch);
        expect_decoding(layer("z, y, kk"), "cpu", batch);
    }
}

Test(decoders, a_layer_decodes_on_opencl_too)
{
    graphs_need_opencl();
    expect_decoding(layer("z, keys"), "opencl", 2);
}

Test(decoders, a_layer_transposes_neither_a_prompt_nor_its_cache)
{
    acl_executor *executor = graphs_prepare(layer("z"));
    static const int64_t tokens[] = {1, 1, 4, 1};
    for (int i = 0; i < (int)ACL_COUNT(tokens); i++) {
        step(executor, "cpu", tokens[i], i);
        const char *steps = steps_operators(acl_executor_plan(executor));
        cr_expect(!strstr(steps, "transpose") && !strstr(steps, "expand"), "%s", steps);
        cr_expect(strstr(steps, "rotary_embedding rotary_embedding"), "%s", steps);
        cr_expect_str_eq(strrchr(steps, ' '), " attention");
    }
}

Test(decoders, a_cache_that_is_stored_tokens_first_is_shown_as_it_was_written)
{
    acl_executor *executor = graphs_prepare(
        "inputs: {x: {shape: [2, 3, 1, 1]}}\nstate: {old: {shape: [2, 3, past, 1], next: y}}\n"
        "nodes: [{name: y, op: concat, in: [old, x], axis: 2}]\noutputs: [y]\n");
    for (int tokens = 1; tokens <= 5; tokens++) {
        for (int row = 0; row < 6; row++)
            ((float *)acl_executor_input(executor, 0)->data)[row] = (float)(10 * row + tokens);
        cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK);
        const acl_tensor *y = acl_executor_output(executor, 0);
        cr_assert_eq(y->count, 6 * (size_t)tokens);
        for (int row = 0; row < 6; row++)
            for (int token = 0; token < tokens; token++)
                cr_expect_eq(((const float *)y->data)[row * tokens + token],
                             (float)(10 * row + token + 1));
    }
}
