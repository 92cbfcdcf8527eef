/* What the passes made of a graph, by the operators of its steps. */

#ifndef TESTS_PASSES_STEPS_H
#define TESTS_PASSES_STEPS_H

#include "api/options.h"
#include "runtime/plan.h"
#include "tests/support/graphs.h"

static inline void steps_begin(void)
{
    graphs_begin();
    acl_options_set_backend(graphs_options, "cpu");
}

/* "fully_connected glu" */
static inline const char *steps_operators(const acl_plan *plan)
{
    const char *text = "";
    for (size_t i = 0; i < plan->steps.count; i++)
        text =
            acl_format(files_arena, "%s%s%s", text, i ? " " : "", plan->steps.items[i]->op->name);
    return text;
}

/* The graph must give what the reference does, and a check must foretell its steps. */
static inline const acl_plan *steps_plan(const char *graph)
{
    const char *steps = graphs_agree(graph);
    const acl_plan *checked = graphs_check(graph);
    cr_assert_not_null(checked, "%s", files_messages());
    cr_expect_str_eq(graphs_steps(checked), steps, "%s", graph);
    return acl_executor_plan(graphs_run(graph));
}

static inline const char *steps_found(const char *graph)
{
    return steps_operators(steps_plan(graph));
}

#endif
