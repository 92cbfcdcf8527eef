/* Reports that hand their diagnostics to a log. */

#include "tests/support/graphs.h"

static const char *logged;

static void append(void *context, const acl_diagnostic *diagnostic)
{
    cr_assert_eq(context, &logged);
    logged = acl_format(files_arena, "%s%s", logged, diagnostic->text);
}

static void begin(void)
{
    graphs_begin();
    logged = "";
    acl_report_set_log(files_report, append, &logged);
}

TestSuite(log, .init = begin, .fini = graphs_end);

#define EXPECT_LOGGED(words) cr_expect(strstr(logged, words), "'%s' is not in: %s", words, logged)

static const char relu[] = "inputs: {x: {shape: [4]}}\nnodes: [{name: y, op: relu}]\noutputs: [y]";

Test(log, gets_errors_that_the_report_then_does_not_keep)
{
    acl_report_clear(files_report);
    cr_expect_null(graphs_load("inputs: {x: {shape: [4]}}\nnodes: [{op: rellu}]\noutputs: [x]"));
    cr_expect_eq(acl_executor_run(NULL, files_report), ACL_BAD_ARGUMENT);
    EXPECT_LOGGED(":3:14: error: ");
    EXPECT_LOGGED("acl_executor_run needs an executor");
    cr_expect_eq(acl_report_count(files_report), 0);
}

Test(log, is_told_the_choices_and_nothing_by_a_run)
{
    acl_options_set_isa(graphs_options, "portable");
    acl_executor *executor = graphs_prepare(relu);
    EXPECT_LOGGED("note: the cpu has portable, and 1 thread\n");
    cr_expect_null(strstr(logged, "falls back"));
    logged = "";
    cr_expect_eq(acl_executor_run(executor, files_report), ACL_OK);
    cr_expect_str_empty(logged);
}

Test(log, is_told_of_nodes_that_fall_back)
{
    graphs_run("inputs: {x: {shape: [2, 3]}}\n"
               "nodes: [{name: y, op: log_cumsum_exp, axis: 1}]\noutputs: [y]");
    EXPECT_LOGGED("note: log_cumsum_exp 'y': it falls back to reference: ");
}

Test(log, once_it_is_removed_errors_are_kept_and_notes_are_not)
{
    acl_report_set_log(files_report, NULL, NULL);
    graphs_run(relu);
    cr_expect_eq(acl_report_count(files_report), 0);
    acl_executor_run(NULL, files_report);
    cr_expect_eq(acl_report_count(files_report), 1);
    cr_expect_str_empty(logged);
}
