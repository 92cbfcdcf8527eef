/* Selection between the cpu and a device, for hardware that is not at hand. */

#include "tests/support/graphs.h"

TestSuite(selector, .init = graphs_begin, .fini = graphs_end);

#define HEAVY "op: conv, filters: 256, kernel: 3, pad: 1"

/* The back ends of the steps in order, with runs of one counted once. */
static const char *route(const char *target, const char *nodes)
{
    acl_options_set_target(graphs_options, target);
    acl_options_set_threads(graphs_options, 0);
    const acl_plan *plan = graphs_check(acl_format(
        files_arena, "inputs: {x: {shape: [1, 256, 32, 32]}}\nnodes:\n%soutputs: [y]\n", nodes));
    const char *text = "", *last = "";
    for (size_t i = 0; i < acl_plan_step_count(plan); i++) {
        const char *backend = acl_plan_step(plan, i)->backend;
        if (strcmp(backend, last) != 0)
            text = acl_format(files_arena, "%s%s%s", text, i ? " " : "", backend);
        last = backend;
    }
    return text;
}

Test(selector, auto_takes_a_gpu_only_where_it_pays)
{
    const char *heavy = "- {name: y, " HEAVY ", repeat: 4}\n";
    cr_expect_str_eq(route("adreno-650", heavy), "opencl");
    cr_expect_str_eq(route("mali-g52", heavy), "cpu");
    cr_expect_str_eq(route("cortex-a76", heavy), "cpu");
    cr_expect_str_eq(route("adreno-650", "- {name: y, op: softmax}\n"), "cpu");
}

Test(selector, auto_splits_a_graph_around_what_the_device_lacks)
{
    cr_expect_str_eq(route("adreno-650", "- {name: a, " HEAVY ", repeat: 4}\n"
                                         "- {op: cumsum, axis: 1}\n"
                                         "- {name: y, " HEAVY ", repeat: 4}\n"),
                     "opencl reference opencl");
    cr_expect_str_eq(route("adreno-650", "- {name: a, " HEAVY ", repeat: 4}\n"
                                         "- {op: cumsum, axis: 1}\n- {name: y, op: relu}\n"),
                     "opencl reference cpu");
}

Test(selector, the_plan_gives_the_reason_and_the_device)
{
    acl_options_set_target(graphs_options, "adreno-650");
    const acl_plan *plan = graphs_check("inputs: {x: {shape: [1, 256, 32, 32]}}\n"
                                        "nodes: [{name: y, " HEAVY ", repeat: 4}]\noutputs: [y]\n");
    cr_expect(strstr(acl_plan_node(plan, 0)->reason, "on cpu"), "%s",
              acl_plan_node(plan, 0)->reason);
    cr_expect_str_eq(acl_plan_device(plan), "Adreno 650");
    cr_expect_geq(acl_plan_device_peak_bytes(plan), 2 * 256 * 32 * 32 * sizeof(float));
}

Test(selector, a_pin_is_kept_or_is_an_error_at_its_line)
{
    const char *pinned = "- {op: tanh}\n- {name: y, op: relu, backend: opencl}\n";
    cr_expect_str_eq(route("mali-g610", pinned), "cpu opencl");
    acl_report_clear(files_report);
    route("cortex-a53", pinned);
    cr_expect_eq(acl_report_status(files_report), ACL_UNSUPPORTED);
    cr_expect_eq(acl_report_diagnostic(files_report, 0)->line, 5);
    cr_expect(strstr(files_messages(), "no OpenCL device"));
    route("mali-g610", "- {name: y, op: cumsum, axis: 1, backend: opencl}\n");
    cr_expect(strstr(files_messages(), "pinned to opencl"));
}

Test(selector, a_named_device_gets_all_it_supports_and_may_forbid_the_rest)
{
    const char *nodes = "- {op: relu}\n- {name: y, op: cumsum, axis: 1}\n";
    acl_options_set_backend(graphs_options, "opencl");
    cr_expect_str_eq(route("mali-g52", nodes), "opencl reference");
    acl_options_set_fallback(graphs_options, false);
    route("mali-g52", nodes);
    cr_expect(strstr(files_messages(), "would fall back to reference"));
}
