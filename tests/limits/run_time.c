/* Indices and divisors that arrive at run time: every back end follows the rule of docs/limits.md.
 */

#include <math.h>

#include "api/options.h"
#include "base/element.h"
#include "tests/support/graphs.h"

TestSuite(run_time, .init = graphs_begin, .fini = graphs_end);

static acl_executor *prepare(const char *graph)
{
    acl_executor *executor = graphs_prepare(graph);
    cr_assert(executor, "%s\n%s", graph, files_messages());
    return executor;
}

static void feed(acl_executor *executor, size_t input, const int64_t *numbers)
{
    const acl_tensor *tensor = acl_executor_input(executor, input);
    for (size_t i = 0; i < tensor->count; i++)
        acl_store_integer(tensor->type, tensor->data, (int64_t)i, numbers[i]);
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
#define EXPECT_OUTPUT(executor, output, ...)                                                       \
    expect_output(executor, output, NUMBERS(__VA_ARGS__), ACL_COUNT(NUMBERS(__VA_ARGS__)))

static const acl_type index_types[] = {ACL_I32, ACL_I64};

/* In i64, the fifth index would be 1 if it were cut to 32 bits. */
static void expect_gathers_and_scatters(acl_type type)
{
    acl_executor *executor =
        prepare(acl_format(files_arena,
                           "inputs: {at: {shape: [6], type: %s}}\n"
                           "constants: {x: {shape: [3], value: [10, 20, 30]}, new: {shape: [6], "
                           "value: [1, 2, 3, 4, 5, 6]}}\n"
                           "nodes:\n"
                           "- {name: gather, op: gather, in: [x, at]}\n"
                           "- {name: elements, op: gather_elements, in: [x, at]}\n"
                           "- {name: tuples, op: reshape, in: at, shape: [6, 1]}\n"
                           "- {name: nd, op: gather_nd, in: [x, tuples]}\n"
                           "- {name: scatter, op: scatter_nd, in: [x, tuples, new]}\n"
                           "- {name: mean, op: scatter_nd, in: [x, tuples, new], reduction: mean}\n"
                           "outputs: [gather, elements, nd, scatter, mean]\n",
                           acl_type_name(type)));
    const int64_t highest = acl_type_highest(type);
    feed(executor, 0, NUMBERS(acl_type_lowest(type), -4, 3, -2, highest / 2 + 2, highest));
    for (size_t output = 0; output < 3; output++)
        EXPECT_OUTPUT(executor, output, 10, 10, 30, 20, 30, 30);
    EXPECT_OUTPUT(executor, 3, 10, 4, 30);
    EXPECT_OUTPUT(executor, 4, 10, 12, 30);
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
    feed(executor, 0, NUMBERS(acl_type_lowest(type), -1, 2, 4, acl_type_highest(type)));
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
    feed(executor, 0, NUMBERS(INT64_MIN, -1, 0, 1, INT64_C(1) << 32));
    const float places[] = {-INFINITY, -3e38F, NAN, 3e38F, INFINITY};
    memcpy(acl_executor_input(executor, 1)->data, places, sizeof places);
    EXPECT_OUTPUT(executor, 0, 0, 0, 0, 0, 0);
    EXPECT_OUTPUT(executor, 1, 1, 1, 0, 2, 2);
    EXPECT_OUTPUT(executor, 2, 0, 0, 7, 0, 0);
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
    feed(executor, 0, NUMBERS(7, 0, lowest, 0, 2, is_signed ? -7 : 7));
    feed(executor, 1, NUMBERS(0, 0, is_signed ? -1 : 1, is_signed ? -1 : 1, highest, 2));
    EXPECT_OUTPUT(executor, 0, 0, 0, lowest, 0, 0, is_signed ? -3 : 3);
    EXPECT_OUTPUT(executor, 1, 0, 0, 0, 0, 2, 1);
    EXPECT_OUTPUT(executor, 2, 0, 0, 0, 0, 2, is_signed ? -1 : 1);
    EXPECT_OUTPUT(executor, 3, 1, 1, 0, 0, 0, 49);
}

static void expect_the_rules(void)
{
    for (size_t i = 0; i < ACL_COUNT(index_types); i++) {
        expect_gathers_and_scatters(index_types[i]);
        expect_lengths(index_types[i]);
    }
    expect_samples();
    /* No integer division may leave the device unnoticed. */
    acl_options_set_fallback(graphs_options, !acl_same_word(graphs_options->backend, "opencl"));
    for (acl_type type = ACL_I8; type <= ACL_I64; type++)
        expect_division(type);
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
