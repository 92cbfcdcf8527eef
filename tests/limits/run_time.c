/* Indices and divisors that arrive at run time: every back end follows the rule of docs/limits.md.
 */

#include <inttypes.h>
#include <math.h>

#include "api/options.h"
#include "base/element.h"
#include "tests/support/graphs.h"

static void begin(void)
{
    graphs_begin();
    acl_options_set_random_weights(graphs_options, false);
}

TestSuite(run_time, .init = begin, .fini = graphs_end);

static acl_executor *prepare(const char *graph)
{
    acl_executor *executor = graphs_prepare(graph);
    cr_assert(executor, "%s\n%s", graph, files_messages());
    return executor;
}

static void feed(acl_executor *executor, size_t input, const int64_t *numbers, size_t count)
{
    const acl_tensor *tensor = acl_executor_input(executor, input);
    cr_assert_eq(tensor->count, count);
    for (size_t i = 0; i < count; i++)
        acl_store_integer(tensor->type, tensor->data, (int64_t)i, numbers[i]);
}

static void look_away(void *context, size_t step, const acl_tensor *value)
{
    (void)context, (void)step, (void)value;
}

static void expect_output(acl_executor *executor, size_t output, const int64_t *wanted,
                          size_t count)
{
    cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK, "%s", files_messages());
    const acl_tensor *tensor = acl_executor_output(executor, output);
    cr_assert_eq(tensor->count, count);
    for (size_t i = 0; i < count; i++) {
        const bool same =
            tensor->type == ACL_F32
                ? acl_tensor_element(tensor, i) == (double)wanted[i]
                : acl_load_integer(tensor->type, tensor->data, (int64_t)i) == wanted[i];
        cr_expect(same, "%s[%zu] of %s is %g, not %g", tensor->name, i, acl_type_name(tensor->type),
                  acl_tensor_element(tensor, i), (double)wanted[i]);
    }
}

#define NUMBERS(...) ((const int64_t[]){__VA_ARGS__})
#define FEED(executor, input, ...)                                                                 \
    feed(executor, input, NUMBERS(__VA_ARGS__), ACL_COUNT(NUMBERS(__VA_ARGS__)))
#define EXPECT_OUTPUT(executor, output, ...)                                                       \
    expect_output(executor, output, NUMBERS(__VA_ARGS__), ACL_COUNT(NUMBERS(__VA_ARGS__)))

/* The run fails, and so does an observed one. */
static void expect_error(acl_executor *executor, const char *message)
{
    cr_expect_eq(acl_executor_run(executor, files_report), ACL_INVALID, "no '%s'", message);
    const char *said = files_messages();
    cr_expect(strstr(said, message), "no '%s' in: %s", message, said);
    cr_expect_eq(acl_executor_observe(executor, look_away, NULL, files_report), ACL_INVALID);
    cr_expect(strstr(files_messages(), message));
}

static const acl_type index_types[] = {ACL_I32, ACL_I64};

/* `node` picks from [10, 20, 30], or writes to it, by 3 indices. */
static void expect_indices(acl_type type, const char *op, const char *rest, const int64_t *wanted)
{
    acl_executor *executor = prepare(acl_format(
        files_arena,
        "inputs: {at: {shape: [3], type: %s}}\n"
        "constants: {x: {shape: [3], value: [10, 20, 30]}, new: {shape: [3], value: [1, 2, 3]}}\n"
        "nodes:\n"
        "- {name: tuples, op: reshape, in: at, shape: [3, 1]}\n"
        "- {name: y, op: %s, %s}\n"
        "outputs: [y]\n",
        acl_type_name(type), op, rest));
    /* In i64, the fourth would be 1 if it were cut to 32 bits. */
    const int64_t highest = acl_type_highest(type);
    const int64_t wild[] = {acl_type_lowest(type), -4, 3, highest / 2 + 2, highest};
    for (size_t i = 0; i < ACL_COUNT(wild); i++) {
        int64_t indices[] = {0, 1, 2};
        indices[i % 3] = wild[i];
        feed(executor, 0, indices, ACL_COUNT(indices));
        expect_error(executor, acl_format(files_arena,
                                          "%s 'y': '%s' holds the index %" PRId64 ", but those for "
                                          "axis 0 of 'x' (f32[3]) may be -3 to 2",
                                          op, strstr(rest, "tuples") ? "tuples" : "at", wild[i]));
        FEED(executor, 0, 2, -3, -2);
        expect_output(executor, 0, wanted, 3);
    }
}

static void expect_gathers_and_scatters(acl_type type)
{
    expect_indices(type, "gather", "in: [x, at]", NUMBERS(30, 10, 20));
    expect_indices(type, "gather_elements", "in: [x, at]", NUMBERS(30, 10, 20));
    expect_indices(type, "gather_nd", "in: [x, tuples]", NUMBERS(30, 10, 20));
    expect_indices(type, "scatter_nd", "in: [x, tuples, new]", NUMBERS(2, 3, 1));
    expect_indices(type, "scatter_nd", "in: [x, tuples, new], reduction: add", NUMBERS(12, 23, 31));
}

static void expect_each_axis_of_a_tuple(void)
{
    acl_executor *executor =
        prepare("inputs: {at: {shape: [2, 2], type: i32}}\n"
                "constants: {x: {value: [[1, 2, 3], [4, 5, 6]], type: f32}}\n"
                "nodes: [{name: y, op: gather_nd, in: [x, at], negative_indices: false}]\n"
                "outputs: [y]\n");
    FEED(executor, 0, 1, 2, 0, 1);
    EXPECT_OUTPUT(executor, 0, 6, 2);
    FEED(executor, 0, 1, 2, 2, 1);
    expect_error(executor, "index 2, but those for axis 0 of 'x' (f32[2,3]) may be 0 to 1");
    FEED(executor, 0, 1, -1, 0, 1);
    expect_error(executor, "index -1, but those for axis 1 of 'x' (f32[2,3]) may be 0 to 2");
}

/* The second fails only because the first did. The indices are computed, and x is laid out. */
static void expect_the_first_error_as_written(void)
{
    acl_executor *executor = prepare(
        "inputs: {at: {shape: [1], type: i32}, x: {shape: [1, 2, 4, 4]}}\n"
        "constants: {w: {shape: [2, 2, 1, 1], value: 1}, table: {value: [1, 9], type: i32}}\n"
        "nodes:\n"
        "- {name: c, op: conv, in: [x, w], bias: false}\n"
        "- {name: first, op: gather, in: [table, at]}\n"
        "- {name: second, op: gather, in: [c, first], axis: 1}\n"
        "outputs: [second]\n");
    FEED(executor, 0, 7);
    expect_error(executor, "gather 'first': 'at' holds the index 7");
    FEED(executor, 0, 1);
    expect_error(executor, "gather 'second': 'first' holds the index 9, but those for axis 1 of "
                           "'c' (f32[1,2,4,4]) may be -2 to 1");
    FEED(executor, 0, 0);
    cr_expect_eq(acl_executor_run(executor, NULL), ACL_OK, "the violation is remembered");
    FEED(executor, 0, 1);
    expect_error(executor, "gather 'second'");
}

/* As TFLite's IF is imported: y is table[at] / by, or -1 or -2 if a condition is false. */
static void expect_arms_that_are_not_taken(void)
{
    acl_executor *executor =
        prepare("inputs: {outer: {shape: [1], type: bool}, at: {shape: [], type: i64},\n"
                "         by: {shape: [], type: i32}}\n"
                "constants: {table: {value: [10, 20], type: i32}}\n"
                "nodes:\n"
                "- {name: unread, op: gather, in: [table, at]}\n"
                "- {name: picked, op: gather, in: [table, at]}\n"
                "- {name: is_two, op: equal, in: [at, {value: -2}]}\n"
                "- {name: share, op: div, in: [picked, by]}\n"
                "- {name: inner, op: where, in: [is_two, {value: -2}, share]}\n"
                "- {name: condition, op: squeeze, in: outer}\n"
                "- {name: y, op: where, in: [condition, inner, {value: -1}]}\n"
                "outputs: [y]\n");
    FEED(executor, 0, false);
    FEED(executor, 1, 5);
    FEED(executor, 2, 0);
    EXPECT_OUTPUT(executor, 0, -1);
    FEED(executor, 0, true);
    expect_error(executor, "gather 'picked': 'at' holds the index 5");
    FEED(executor, 1, -2);
    EXPECT_OUTPUT(executor, 0, -2);
    FEED(executor, 1, 1);
    expect_error(executor, "div 'share': 'by' holds the divisor 0");
    FEED(executor, 2, 4);
    EXPECT_OUTPUT(executor, 0, 5);
}

/* Each step adds 1 to the state, so the last state is the length that was taken. */
static void expect_lengths(acl_type type)
{
    acl_executor *executor = prepare(acl_format(
        files_arena,
        "inputs: {lengths: {shape: [5], type: %s}}\n"
        "constants: {x: {shape: [3, 5, 1], value: 1}, w: {shape: [1, 1, 1], value: 1}}\n"
        "nodes:\n"
        "- {name: [all, last], op: rnn, in: [x, w, w, ~, lengths], cell_activation: relu}\n"
        "- {name: [back, first], op: rnn, in: [x, w, w, ~, lengths], cell_activation: relu,\n"
        "   direction: reverse}\n"
        "outputs: [last, first]\n",
        acl_type_name(type)));
    FEED(executor, 0, 0, 0, 2, 4, 3);
    expect_error(executor,
                 "holds the length 4, but those for axis 0 of 'x' (f32[3,5,1]) may be 0 to 3");
    FEED(executor, 0, 0, -1, 2, 3, 3);
    expect_error(executor, "holds the length -1");
    FEED(executor, 0, 0, 0, 2, 3, 3);
    EXPECT_OUTPUT(executor, 0, 0, 0, 2, 3, 3);
    EXPECT_OUTPUT(executor, 1, 0, 0, 2, 3, 3);
}

static void expect_samples(void)
{
    acl_executor *executor = prepare(
        "inputs: {images: {shape: [5], type: i64}, places: {shape: [5]}}\n"
        "constants: {x: {shape: [1, 1, 2, 2], value: 7}, row: {shape: [1, 1, 2], value: [1, 2]},\n"
        "            box: {shape: [5, 4], value: 1}}\n"
        "nodes:\n"
        "- {name: grid, op: reshape, in: places, shape: [1, 5, 1]}\n"
        "- {name: zeros, op: grid_sample, in: [row, grid]}\n"
        "- {name: border, op: grid_sample, in: [row, grid], padding: border, mode: nearest}\n"
        "- {name: regions, op: roi_align, in: [x, box, images], samples: 1}\n"
        "outputs: [zeros, border, regions]\n");
    FEED(executor, 0, 0, 0, 0, 1, 0);
    expect_error(executor, "roi_align 'regions': 'images' holds the index 1");
    FEED(executor, 0, 0, 0, 0, 0, 0);
    const float places[] = {-INFINITY, -3e38F, NAN, 3e38F, INFINITY};
    memcpy(acl_executor_input(executor, 1)->data, places, sizeof places);
    EXPECT_OUTPUT(executor, 0, 0, 0, 0, 0, 0);
    EXPECT_OUTPUT(executor, 1, 1, 1, 0, 2, 2);
    EXPECT_OUTPUT(executor, 2, 7, 7, 7, 7, 7);
}

static void expect_division(acl_type type)
{
    acl_executor *executor =
        prepare(acl_format(files_arena,
                           "inputs: {a: {shape: [6], type: %s}, b: {shape: [6], type: %s}}\n"
                           "nodes:\n"
                           "- {name: div, op: div, in: [a, b]}\n"
                           "- {name: mod, op: mod, in: [a, b]}\n"
                           "- {name: fmod, op: mod, in: [a, b], fmod: true}\n"
                           "- {name: pow, op: pow, in: [a, b]}\n"
                           "outputs: [div, mod, fmod, pow]\n",
                           acl_type_name(type), acl_type_name(type)));
    const int64_t lowest = acl_type_lowest(type), highest = acl_type_highest(type);
    const bool is_signed = lowest < 0;
    FEED(executor, 0, 7, 0, lowest, 0, 2, is_signed ? -7 : 7);
    FEED(executor, 1, 1, 1, 1, 1, 1, 0);
    expect_error(executor, "div 'div': 'b' holds the divisor 0");
    FEED(executor, 1, 1, 1, is_signed ? -1 : 1, is_signed ? -1 : 1, highest, 2);
    EXPECT_OUTPUT(executor, 0, 7, 0, lowest, 0, 0, is_signed ? -3 : 3);
    EXPECT_OUTPUT(executor, 1, 0, 0, 0, 0, 2, 1);
    EXPECT_OUTPUT(executor, 2, 0, 0, 0, 0, 2, is_signed ? -1 : 1);
    EXPECT_OUTPUT(executor, 3, 7, 0, 0, 0, 0, 49);
}

static void expect_remainders_by_zero(void)
{
    for (int fmod = 0; fmod < 2; fmod++)
        expect_error(prepare(acl_format(files_arena,
                                        "inputs: {b: {shape: [3], type: i32}}\n"
                                        "nodes: [{name: zero, op: sub, in: [b, b]},\n"
                                        " {name: y, op: mod, in: [b, zero], fmod: %s}]\n"
                                        "outputs: [y]\n",
                                        fmod ? "true" : "false")),
                     "mod 'y': 'zero' holds the divisor 0");
}

static void expect_the_rules(void)
{
    for (size_t i = 0; i < ACL_COUNT(index_types); i++) {
        expect_gathers_and_scatters(index_types[i]);
        expect_lengths(index_types[i]);
    }
    expect_each_axis_of_a_tuple();
    expect_the_first_error_as_written();
    expect_arms_that_are_not_taken();
    expect_samples();
    /* No integer division may leave the device unnoticed. */
    acl_options_set_fallback(graphs_options, !acl_same_word(graphs_options->backend, "opencl"));
    for (acl_type type = ACL_I8; type <= ACL_I64; type++)
        expect_division(type);
    expect_remainders_by_zero();
}

Test(run_time, wild_indices_and_divisors_follow_the_rules_on_the_reference)
{
    acl_options_set_backend(graphs_options, "reference");
    expect_the_rules();
}

Test(run_time, wild_indices_and_divisors_follow_the_rules_on_the_cpu)
{
    acl_options_set_backend(graphs_options, "cpu");
    expect_the_rules();
}

Test(run_time, wild_indices_and_divisors_follow_the_rules_on_opencl)
{
    graphs_need_opencl();
    expect_the_rules();
}

Test(run_time, a_constant_divisor_of_zero_is_found_by_a_check)
{
    const char *const operands[] = {"x", "{value: 7, type: i32}", "large"};
    for (size_t i = 0; i < ACL_COUNT(operands); i++) {
        graphs_check(acl_format(files_arena,
                                "inputs: {x: {shape: [2], type: i32}}\n"
                                "constants: {by: {value: [1, 0], type: i32},\n"
                                " large: {shape: [100000, 2], type: i32, value: 7}}\n"
                                "nodes: [{name: y, op: div, in: [%s, by]}]\noutputs: [y]\n",
                                operands[i]));
        cr_expect_eq(acl_report_status(files_report), ACL_INVALID);
        cr_expect(strstr(files_messages(), "div 'y': 'by' holds the divisor 0"), "%s", operands[i]);
    }
}

Test(run_time, without_range_checks_wild_numbers_stay_within_the_tensors)
{
    acl_options_set_range_checks(graphs_options, false);
    acl_executor *executor = prepare(
        "inputs: {at: {shape: [3], type: i64}}\n"
        "constants: {x: {value: [10, 20, 30], type: i64}}\n"
        "nodes: [{name: picked, op: gather, in: [x, at]}, {name: y, op: div, in: [x, at]}]\n"
        "outputs: [picked, y]\n");
    FEED(executor, 0, INT64_MIN, 0, 5);
    EXPECT_OUTPUT(executor, 0, 10, 10, 30);
    EXPECT_OUTPUT(executor, 1, 0, 0, 6);
}

Test(run_time, random_weights_fail_no_run)
{
    acl_options_set_random_weights(graphs_options, true);
    graphs_run("inputs: {x: {shape: [2], type: i32}}\n"
               "constants: {by: {shape: [2], type: i32}}\n"
               "nodes: [{name: c, op: div, in: [by, by]}, {name: y, op: div, in: [x, c]}]\n"
               "outputs: [y]\n");
}

/* A long operand is checked a block at a time. */
Test(run_time, the_first_bad_integer_is_found_wherever_it_lies)
{
    static const struct {
        const char *op;
        int64_t bad[2];
    } cases[] = {{"gather", {5, -6}}, {"gather_nd", {5, INT32_MIN}}, {"div", {0, 0}}};
    static const int64_t places[] = {0, 95, 96, 191, 500, 959, 960, 999};
    for (size_t i = 0; i < 2 * ACL_COUNT(cases); i++) {
        const char *op = cases[i / 2].op, *type = i % 2 ? "i32" : "i64";
        acl_executor *executor = graphs_prepare(
            acl_format(files_arena,
                       "inputs: {x: {shape: [%s], type: %s}, at: {shape: [500, 2], type: %s}}\n"
                       "nodes: [{name: y, op: %s, in: [x, at]}]\noutputs: [y]",
                       *op == 'd' ? "1" : "5, 3", type, type, op));
        cr_assert(executor, "%s", files_messages());
        const acl_tensor *at = acl_executor_input(executor, 1);
        for (int64_t k = 0; k < 1000; k++) /* the ends of the two axes' ranges */
            acl_store_integer(at->type, at->data, k, k % 2 ? -3 : 4);
        for (size_t k = 0; k < ACL_COUNT(places); k++) {
            cr_expect_eq(acl_executor_run(executor, files_report), ACL_OK, "%s", files_messages());
            const int64_t good = acl_load_integer(at->type, at->data, places[k]);
            const int64_t bad = cases[i / 2].bad[k % 2];
            acl_store_integer(at->type, at->data, places[k], bad);
            EXPECT_REFUSAL(acl_executor_run(executor, files_report) != ACL_INVALID,
                           acl_phrase_of(" %d, ", (int)bad).text);
            acl_store_integer(at->type, at->data, places[k], good);
        }
    }
}
