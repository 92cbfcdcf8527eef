/* Custom operators: what their callbacks are given, when they are called, and how they fail. */

#include <math.h>

#include "base/element.h"
#include "tests/support/allocations.h"
#include "tests/support/graphs.h"
#include "tests/tools/tool.h"

/* "Gain" multiplies by its attribute `by`. Each instance knows its size, and counts its runs. */
static struct {
    int created, destroyed, runs;
    int64_t infer_refuses, create_refuses; /* a size; 0 for none */
    size_t last_runs;
} tally;

typedef struct instance {
    size_t count, runs;
} instance;

static acl_status infer_gain(acl_custom_node *node)
{
    cr_assert_eq(node->context, &tally);
    const bool fits = !tally.infer_refuses || node->inputs[0]->shape[0] != tally.infer_refuses;
    return fits ? ACL_OK : acl_custom_fail(node, "%zu will not do", node->inputs[0]->count);
}

static acl_status create_gain(acl_custom_node *node)
{
    static instance instances[64];
    if (node->inputs[0]->shape[0] == tally.create_refuses)
        return ACL_UNSUPPORTED;
    cr_assert_lt(tally.created, 64);
    instances[tally.created] = (instance){node->inputs[0]->count};
    node->state = &instances[tally.created++];
    return ACL_OK;
}

static acl_status run_gain(acl_custom_node *node)
{
    instance *self = node->state;
    cr_assert_eq(self->count, node->outputs[0]->count);
    tally.runs++;
    tally.last_runs = ++self->runs;
    const acl_desc y = acl_desc_of(node->outputs[0]);
    const double by = acl_tensor_element(acl_custom_attribute(node, "by"), 0);
    for (size_t i = 0; i < self->count; i++) {
        const double x = acl_tensor_element(node->inputs[0], i);
        if (isinf(x))
            return acl_custom_fail(node, "element %zu is 100%% infinite", i);
        acl_store(&y, node->outputs[0]->data, (int64_t)i, x * by);
    }
    return ACL_OK;
}

static void destroy_gain(acl_custom_node *node)
{
    instance *self = node->state;
    cr_assert_eq(self->count, node->inputs[0]->count, "it is destroyed twice, or wrongly");
    self->count = SIZE_MAX;
    tally.destroyed++;
}

static const acl_custom_op gain = {sizeof gain, "Gain",   &tally,      infer_gain,
                                   create_gain, run_gain, destroy_gain};

static void begin(void)
{
    graphs_begin();
    cr_assert_eq(acl_options_add_custom_op(graphs_options, &gain), ACL_OK);
}

static void end(void)
{
    graphs_end();
    if (tally.created != tally.destroyed)
        abort(); /* an assertion here would not fail the test */
}

TestSuite(custom, .init = begin, .fini = end);

#define GAIN(by) "op: custom, operator: Gain, attributes: {by: " #by "}"
#define FREE_X "inputs: {x: {shape: [n], defaults: {n: 4}}}\n"

static const char chain[] =
    FREE_X "nodes:\n"
           "  - {op: neg}\n"
           "  - {name: first, " GAIN(2) "}\n"
                                        "  - {name: second, " GAIN(
                                            3) "}\n"
                                               "  - {name: y, op: add, in: [second, x]}\n"
                                               "outputs: [y]\n";

static void expect_multiple(acl_executor *executor, double factor)
{
    graphs_fill(executor);
    cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK, "%s", files_messages());
    const acl_tensor *x = acl_executor_input(executor, 0), *y = acl_executor_output(executor, 0);
    cr_assert_eq(y->count, x->count);
    for (size_t i = 0; i < y->count; i++)
        cr_expect_float_eq(acl_tensor_element(y, i), factor * acl_tensor_element(x, i), 1e-5);
}

static acl_status resize(acl_executor *executor, int64_t size)
{
    acl_options_set_dim(graphs_options, "n", size);
    return acl_executor_reshape(executor, graphs_options, files_report);
}

Test(custom, run_between_other_nodes_without_a_fallback_and_allocate_nothing)
{
    acl_options_set_fallback(graphs_options, false);
    acl_executor *executor = graphs_prepare(chain);
    cr_assert(executor, "%s", files_messages());
    cr_expect(tally.created == 2 && tally.runs == 0);
    const size_t before = allocations_so_far();
    cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK);
    cr_expect_eq(allocations_so_far(), before);
    expect_multiple(executor, -5);
    cr_expect_str_eq(acl_plan_step(acl_executor_plan(executor), 1)->algorithm, "custom");
    cr_expect_str_eq(acl_plan_node(acl_executor_plan(executor), 1)->op, "Gain");
    acl_options_set_backend(graphs_options, "reference");
    expect_multiple(graphs_prepare(chain), -5);
}

Test(custom, run_between_nodes_on_a_device_and_are_a_fallback_there_unless_pinned)
{
    graphs_need_opencl();
    acl_executor *executor = graphs_prepare(chain);
    expect_multiple(executor, -5);
    cr_expect_str_eq(acl_plan_node(acl_executor_plan(executor), 3)->backend, "opencl");
    cr_assert_eq(resize(executor, 900), ACL_OK);
    expect_multiple(executor, -5);
    acl_options_set_fallback(graphs_options, false);
    EXPECT_REFUSAL(graphs_prepare(chain), "Gain 'first': it would fall back to cpu");
    expect_multiple(graphs_prepare(FREE_X "nodes: [{op: neg}, {name: y, backend: cpu, " GAIN(
                        2) "}]\noutputs: [y]"),
                    -2);
}

Test(custom, are_created_anew_only_where_a_shape_changes)
{
    acl_executor *executor = graphs_run(
        "inputs: {x: {shape: [n], defaults: {n: 4}}, z: {shape: [2]}}\n"
        "nodes: [{name: y, " GAIN(2) "}, {name: w, in: z, " GAIN(3) "}]\noutputs: [y, w]");
    cr_assert_eq(resize(executor, 7), ACL_OK);
    cr_expect(tally.created == 3 && tally.destroyed == 1);
    expect_multiple(executor, 2);
    cr_expect_eq(tally.last_runs, 2, "the other has kept its state");
}

Test(custom, clones_and_derived_executors_have_instances_of_their_own)
{
    acl_executor *original = graphs_run(chain), *clone, *derived;
    cr_assert_eq(acl_executor_clone(original, &clone, files_report), ACL_OK);
    cr_assert_eq(acl_executor_derive(original, NULL, &derived, files_report), ACL_OK);
    cr_expect_eq(tally.created, 6);
    expect_multiple(clone, -5);
    cr_expect_eq(tally.last_runs, 1);
    acl_executor_destroy(clone);
    cr_expect_eq(tally.destroyed, 2);
    expect_multiple(derived, -5);
    acl_executor_destroy(derived);
}

Test(custom, run_in_loops_and_on_constants_each_time)
{
    expect_multiple(
        graphs_prepare(FREE_X "blocks: {step: {inputs: [i, h], nodes: [{" GAIN(
            2) "}]}}\n"
               "nodes: [{name: y, op: loop, in: [{value: 3}, ~, x], body: step}]\noutputs: [y]"),
        8);
    cr_expect(tally.created == 1 && tally.runs == 3);
    acl_executor *executor = graphs_run(FREE_X "nodes: [{name: c, in: [{value: [1.5]}], " GAIN(
        2) "}, {name: y, op: mul, in: [x, c]}]\n"
           "outputs: [y]");
    expect_multiple(executor, 3);
    cr_expect_eq(tally.runs, 5);
}

Test(custom, get_the_layout_that_the_graph_gives_them_between_convolutions)
{
    const char *steps =
        graphs_agree("inputs: {x: {shape: [1, 3, 5, 7]}}\n"
                     "nodes: [{op: conv, filters: 4, kernel: 3}, {name: gain, " GAIN(
                         2) "}, "
                            "{name: y, op: conv, filters: 2, kernel: 1}]\noutputs: [y]");
    EXPECT_HOLDS(steps, "| gain |");
}

Test(custom, get_the_types_that_the_graph_gives_them)
{
    const acl_executor *executor =
        graphs_run("inputs: {x: {shape: [3], type: f16}, q: {shape: [3], type: i8, scale: 0.5}}\n"
                   "nodes: [{op: neg}, {name: y, " GAIN(2) "}, {name: r, in: q, " GAIN(
                       1) "}]\noutputs: [y, r]");
    cr_expect_eq(acl_executor_output(executor, 0)->type, ACL_F16);
    for (size_t i = 0; i < 3; i++) {
        cr_expect_eq(acl_tensor_element(acl_executor_output(executor, 0), i),
                     -2 * acl_tensor_element(acl_executor_input(executor, 0), i));
        cr_expect_eq(acl_tensor_element(acl_executor_output(executor, 1), i),
                     acl_tensor_element(acl_executor_input(executor, 1), i));
    }
}

Test(custom, a_failure_reaches_the_caller_at_the_nodes_line_and_the_executor_goes_on)
{
    acl_executor *executor = graphs_prepare(chain);
    ((float *)acl_executor_input(executor, 0)->data)[2] = INFINITY;
    cr_expect_eq(acl_executor_run(executor, files_report), ACL_INVALID);
    cr_expect_eq(acl_report_diagnostic(files_report, 0)->line, 5);
    EXPECT_REFUSAL(false, "Gain 'first': element 2 is 100% infinite");
    expect_multiple(executor, -5);

    tally.infer_refuses = 5;
    tally.create_refuses = 6;
    EXPECT_REFUSAL(resize(executor, 5) != ACL_INVALID, "Gain 'first': 5 will not do");
    expect_multiple(executor, -5);
    EXPECT_REFUSAL(resize(executor, 6) != ACL_UNSUPPORTED, "Gain 'first': the operator failed");
    expect_multiple(executor, -5);
    cr_expect_eq(acl_executor_input(executor, 0)->count, 4);
    EXPECT_REFUSAL(graphs_prepare(chain), "the operator failed");
}

static const char *seen;

static const char *describe(const acl_tensor *tensor)
{
    if (!tensor)
        return "~";
    const acl_desc desc = acl_desc_of(tensor);
    const char *text = acl_format(files_arena, "%s", acl_desc_phrase(&desc).text);
    for (size_t i = 0; tensor->data && i < tensor->count; i++)
        text = acl_format(files_arena, "%s %.12g", text, acl_tensor_element(tensor, i));
    return text;
}

static acl_status infer_probe(acl_custom_node *node)
{
    seen = "";
    for (size_t i = 0; i < node->input_count; i++)
        seen = acl_format(files_arena, "%s%s; ", seen, describe(node->inputs[i]));
    for (size_t i = 0; i < node->attribute_count; i++) {
        const acl_tensor *attribute = node->attributes[i];
        cr_expect_eq(((const char *)attribute->data)[attribute->bytes], 0);
        seen = acl_format(files_arena, "%s%s: %s; ", seen, attribute->name, describe(attribute));
    }
    acl_tensor *last = node->outputs[node->output_count - 1];
    const acl_tensor *rank = acl_custom_attribute(node, "rank");
    last->type = ACL_I64;
    last->rank = rank ? (int)acl_tensor_element(rank, 0) : 1;
    last->shape[0] = node->input_count == 3 ? (int64_t)acl_tensor_element(node->inputs[2], 0) : -1;
    return ACL_OK;
}

static void register_probe(void)
{
    const acl_custom_op probe = {sizeof probe, "a.Probe", .infer = infer_probe, .run = run_gain};
    cr_assert_eq(acl_options_add_custom_op(graphs_options, &probe), ACL_OK);
}

#define PROBE(keys)                                                                                \
    FREE_X "nodes: [{name: [y, z], op: custom, operator: a.Probe, " keys "}]\noutputs: [y, z]"

Test(custom, infer_is_given_constants_and_attributes_of_every_kind)
{
    register_probe();
    const acl_plan *plan = graphs_check(
        PROBE("in: [x, ~, {value: 7, type: i32}], attributes: {i: 3, f: [0.1, 2], t: hi, n: '1', "
              "l: [a, b], b: true, e: [], m: {value: [[1, 2]], type: u16}, none: ~}"));
    cr_assert(plan, "%s", files_messages());
    cr_expect_str_eq(seen,
                     "f32[4]; ~; i32[] 7; i: i64[] 3; f: f64[2] 0.1 2; t: u8[2] 104 105; "
                     "n: u8[1] 49; l: u8[3] 97 0 98; b: bool[] 1; e: i64[0]; m: u16[1,2] 1 2; ");
    cr_expect_str_eq(describe(acl_plan_node(plan, 0)->results[0]), "f32[4]");
    cr_expect_str_eq(describe(acl_plan_node(plan, 0)->results[1]), "i64[7]");
}

Test(custom, mistakes_of_a_graph_or_of_infer_are_refused)
{
    register_probe();
    EXPECT_REFUSAL(graphs_prepare(PROBE("in: x")), "gave output 1 a negative extent");
    EXPECT_REFUSAL(graphs_prepare(PROBE("attributes: {rank: 9}")), "gave output 1 a rank");
    EXPECT_REFUSAL(graphs_load(PROBE("attributes: [1]")), "'attributes' takes a mapping");
    EXPECT_REFUSAL(graphs_load(PROBE("attributes: {a: 1, a: 2}")), "'a' is given twice");
    EXPECT_REFUSAL(graphs_load(PROBE("attributes: {a: [b, [1]]}")), "'a' takes texts");
    EXPECT_REFUSAL(graphs_load(PROBE("by: 2")), "'by'");
    EXPECT_REFUSAL(graphs_load(FREE_X "nodes: [{name: y, op: custom}]\noutputs: [y]"),
                   "'operator' is missing");
    EXPECT_REFUSAL(graphs_load(FREE_X "nodes: [{name: y, op: a.Probe}]\noutputs: [y]"),
                   "write 'op: custom'");
}

Test(custom, a_registration_needs_its_size_a_name_and_run)
{
    struct {
        acl_custom_op op;
        void *later;
    } newer = {gain};
    newer.op.size = sizeof newer;
    cr_expect_eq(acl_options_add_custom_op(graphs_options, &newer.op), ACL_OK);
    newer.later = &newer;
    cr_expect_eq(acl_options_add_custom_op(graphs_options, &newer.op), ACL_UNSUPPORTED);
    const acl_custom_op wrong[] = {{0, "a", .run = run_gain},
                                   {sizeof gain, NULL, .run = run_gain},
                                   {sizeof gain, "", .run = run_gain},
                                   {sizeof gain, "a"}};
    for (size_t i = 0; i < ACL_COUNT(wrong); i++)
        cr_expect_eq(acl_options_add_custom_op(graphs_options, &wrong[i]), ACL_BAD_ARGUMENT);
    cr_expect_eq(acl_options_add_custom_op(graphs_options, NULL), ACL_BAD_ARGUMENT);
}
