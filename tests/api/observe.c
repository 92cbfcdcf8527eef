/* Seeing inside a run: observers, and added outputs. */

#include <math.h>

#include "api/options.h"
#include "tests/support/graphs.h"

TestSuite(observe, .init = graphs_begin, .fini = graphs_end);

/* It has fusion, channels-last, rows that are spaced in a concat, a lazy transpose and a view. */
static const char network[] =
    "inputs: {x: {shape: [1, 4, 5, 6]}}\n"
    "nodes: [{name: c, op: conv, filters: 8, kernel: 3}, {name: n, op: batch_norm},"
    " {name: r, op: relu}, {name: a, op: conv, filters: 3, kernel: 1},"
    " {name: b, op: conv, in: r, filters: 5, kernel: 1}, {name: j, op: concat, axis: 1, in: [a, "
    "b]},"
    " {name: t, op: transpose, perm: [0, 3, 1, 2]}, {name: s, op: sigmoid},"
    " {name: y, op: flatten}]\noutputs: [y]\n";

typedef struct watch {
    const acl_executor *reference; /* with every value for an output */
    double tolerance;
    const char *seen;
} watch;

static void expect_as_in(const acl_executor *reference, const acl_tensor *value, double tolerance)
{
    size_t index = 0;
    while (strcmp(acl_executor_output(reference, index)->name, value->name) != 0)
        index++;
    const acl_tensor *wanted = acl_executor_output(reference, index);
    cr_assert(value->type == wanted->type && value->rank == wanted->rank);
    cr_assert_arr_eq(value->shape, wanted->shape, (size_t)value->rank * sizeof(int64_t));
    double worst = 0;
    for (size_t i = 0; i < value->count; i++)
        worst += fabs(acl_tensor_element(value, i) - acl_tensor_element(wanted, i));
    cr_expect_leq(worst / (double)value->count, tolerance, "'%s' is off", value->name);
}

static void compare(void *context, size_t step, const acl_tensor *value)
{
    (void)step;
    watch *self = context;
    expect_as_in(self->reference, value, self->tolerance);
    self->seen = acl_format(files_arena, "%s%s", self->seen, value->name);
}

static const acl_executor *run_reference(void)
{
    acl_options_set_backend(graphs_options, "reference");
    for (const char *name = "cnrabjts"; *name; name++)
        acl_options_add_output(graphs_options, (char[]){*name, 0});
    return graphs_run(network);
}

static void expect_observed(double tolerance)
{
    acl_executor *executor = graphs_prepare(network);
    watch seen = {run_reference(), tolerance, ""};
    cr_assert_eq(acl_executor_observe(executor, compare, &seen, files_report), ACL_OK);
    cr_expect_str_eq(seen.seen, "rabjtsy");
    expect_as_in(seen.reference, acl_executor_output(executor, 0), tolerance);
}

Test(observe, shows_what_is_not_fused_as_it_was_written)
{
    expect_observed(1e-5);
}

Test(observe, brings_f16_values_back_from_a_device)
{
    graphs_need_opencl();
    acl_options_set_precision(graphs_options, "f16");
    expect_observed(5e-3);
}

Test(observe, an_added_output_is_not_fused_past_or_added_twice)
{
    for (const char *const *name = (const char *[]){"c", "y", "c", "a", "c.weight", NULL}; *name;
         name++)
        acl_options_add_output(graphs_options, *name);
    const acl_executor *executor = graphs_run(network), *reference = run_reference();
    cr_assert_eq(acl_executor_output_count(executor), 4);
    for (size_t i = 0; i < 4; i++)
        expect_as_in(reference, acl_executor_output(executor, i), 1e-5);
}

Test(observe, an_unknown_name_gets_a_suggestion)
{
    acl_options_add_output(graphs_options, "c.weigth");
    EXPECT_REFUSAL(graphs_prepare(network), "did you mean 'c.weight'?");
}
