/* A decoder's cache as state: updated in place, restored after a failure, and cheap to reshape. */

#include "api/handles.h"
#include "tests/support/graphs.h"

TestSuite(cache, .init = graphs_begin, .fini = graphs_end);

static acl_executor *prepare(const char *graph)
{
    acl_options_set_backend(graphs_options, "cpu");
    acl_options_set_random_weights(graphs_options, false); /* which check no ranges */
    acl_executor *executor = graphs_prepare(graph);
    cr_assert(executor, "%s", files_messages());
    return executor;
}

static const void *state_data(const acl_executor *executor)
{
    return acl_flow_slot(executor->flow, executor->flow->source->states.items[0].value)->data;
}

/* Element i of the first input becomes `first` + i; any other inputs are integers. */
static acl_status run_with(acl_executor *executor, float first, int64_t second, int64_t third)
{
    const acl_tensor *x = acl_executor_input(executor, 0);
    for (size_t i = 0; i < x->count; i++)
        ((float *)x->data)[i] = first + (float)i;
    for (size_t i = 1; i < acl_executor_input_count(executor); i++)
        *(int64_t *)acl_executor_input(executor, i)->data = i == 1 ? second : third;
    acl_report_clear(files_report);
    return acl_executor_run(executor, files_report);
}

static double result(const acl_executor *executor, size_t element)
{
    return acl_tensor_element(acl_executor_output(executor, 0), element);
}

/* Its scores are all 0, so it gives the mean of the tokens so far. */
#define DECODER(options)                                                                           \
    "inputs: {x: {shape: [2, 3, 1, 2]}}\n"                                                         \
    "state: {seen: {shape: [2, 3, past, 2], next: all}}\n"                                         \
    "nodes:\n"                                                                                     \
    "- {name: all, op: concat, in: [seen, x], axis: 2}\n"                                          \
    "- {name: y, op: attention, in: [x, all, all], scale: 0, " options "}\n"                       \
    "outputs: [y]\n"

Test(cache, tokens_on_an_inner_axis_are_appended_in_place)
{
    acl_executor *executor = prepare(DECODER("causal: true, align: bottom_right"));
    size_t moves = 0;
    for (int turn = 0; turn < 300; turn++) {
        const void *before = state_data(executor);
        cr_assert_eq(run_with(executor, (float)turn, 0, 0), ACL_OK, "%s", files_messages());
        for (size_t i = 0; i < 12; i++)
            cr_assert_float_eq(result(executor, i), turn / 2.0 + (double)i, 1e-3);
        moves += state_data(executor) != before;
    }
    cr_expect_lt(moves, 10);
    cr_expect_eq(acl_plan_step_count(acl_executor_plan(executor)) <= 3, true);
}

Test(cache, causal_attention_over_a_state_must_name_its_alignment)
{
    graphs_check(DECODER("causal: true"));
    cr_assert_eq(acl_report_count(files_report), 1);
    cr_expect_eq(acl_report_diagnostic(files_report, 0)->line, 6);
    cr_expect(strstr(files_messages(), "`align: bottom_right`"));
    acl_report_clear(files_report);
    acl_executor *first_key = prepare(DECODER("causal: true, align: top_left"));
    for (int turn = 0; turn < 3; turn++) {
        cr_assert_eq(run_with(first_key, 5 + (float)turn, 0, 0), ACL_OK);
        cr_expect_eq(result(first_key, 0), 5);
    }
}

/* It writes x at `at`, and then gives the token at `look`, which may be out of range. */
#define STORE(output)                                                                              \
    "inputs: {x: {shape: [1, 1, 1]}, at: {shape: [1], type: i64}, look: {shape: [1], type: "       \
    "i64}}\n"                                                                                      \
    "state: {kept: {shape: [1, 4, 1], next: all}}\n"                                               \
    "nodes:\n"                                                                                     \
    "- {name: all, op: update_cache, in: [kept, x, at]}\n"                                         \
    "- {name: y, op: gather, in: [" output ", look], axis: 1}\n"                                   \
    "outputs: [y]\n"

Test(cache, a_failed_run_puts_back_what_it_overwrote)
{
    acl_executor *executor = prepare(STORE("all"));
    cr_assert_eq(run_with(executor, 7, 2, 2), ACL_OK, "%s", files_messages());
    const void *place = state_data(executor);
    cr_expect_eq(run_with(executor, 8, 2, 99), ACL_INVALID);
    cr_expect_eq(run_with(executor, 8, 4, 0), ACL_INVALID);
    cr_expect(strstr(files_messages(), "position 4"), "%s", files_messages());
    cr_assert_eq(run_with(executor, 9, 0, 2), ACL_OK, "%s", files_messages());
    cr_expect_eq(result(executor, 0), 7);
    cr_expect_eq(state_data(executor), place);
}

Test(cache, one_that_is_read_after_its_update_is_not_overwritten)
{
    acl_executor *executor = prepare(STORE("kept"));
    for (int turn = 0; turn < 4; turn++) {
        cr_assert_eq(run_with(executor, (float)turn + 1, 1, 1), ACL_OK, "%s", files_messages());
        cr_expect_eq(result(executor, 0), turn);
    }
}

/* The kernel of the step that makes `y` is the same object for as long as it is not prepared. */
Test(cache, a_step_that_a_change_does_not_reach_is_not_prepared_again)
{
    acl_executor *executor = prepare("inputs: {x: {shape: [1, 1, 4]}}\n"
                                     "state: {seen: {shape: [1, past, 4], next: all}}\n"
                                     "nodes:\n"
                                     "- {name: all, op: concat, in: [seen, x], axis: 1}\n"
                                     "- {op: reduce_max, in: all, axes: [1]}\n"
                                     "- {name: y, op: neg}\n"
                                     "outputs: [y]\n");
    const acl_runner *runner = executor->flow->segments.items[0].variants[0];
    for (int turn = 0; turn < 20; turn++) {
        acl_kernel *kernel =
            &runner->kernels.of[runner->plan.steps.items[runner->plan.steps.count - 1]->id];
        kernel->algorithm = turn > 4 ? "marked" : kernel->algorithm;
        cr_assert_eq(run_with(executor, (float)turn, 0, 0), ACL_OK, "%s", files_messages());
        cr_assert_eq(result(executor, 3), -turn - 3);
        cr_assert(turn <= 4 || strcmp(kernel->algorithm, "marked") == 0);
    }
}
