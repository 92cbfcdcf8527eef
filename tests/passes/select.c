/* Selection between the cpu and a device, for hardware that is not at hand. */

#include "tests/support/graphs.h"

TestSuite(selector, .init = graphs_begin, .fini = graphs_end);

#define HEAVY "op: conv, filters: 256, kernel: 3, pad: 1"
/* The second of these has no kernel on any tuned back end. */
#define RARE(name)                                                                                 \
    "- {op: cast, to: i32}\n- {op: reduce_l2, axes: [0]}\n- {name: " name ", op: cast, to: f32}\n"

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
    cr_expect_str_eq(route("adreno-650", "- {name: a, " HEAVY ", repeat: 4}\n" RARE(
                                             "b") "- {name: y, " HEAVY ", repeat: 4}\n"),
                     "opencl cpu reference cpu opencl");
    cr_expect_str_eq(route("adreno-650", "- {name: a, " HEAVY ", repeat: 4}\n" RARE("y")),
                     "opencl cpu reference cpu");
}

Test(selector, auto_counts_the_steps_of_a_recurrent_layer_that_wait_for_each_other)
{
    acl_options_set_target(graphs_options, "adreno-650");
    const acl_plan *plan =
        graphs_check("inputs: {x: {shape: [4000, 1, 128]}}\n"
                     "constants: {w: {shape: [1, 512, 128]}, r: {shape: [1, 512, 128]}}\n"
                     "nodes: [{name: y, op: lstm, in: [x, w, r]}]\noutputs: [y]\n");
    cr_expect_str_eq(acl_plan_node(plan, 0)->backend, "cpu", "%s", acl_plan_node(plan, 0)->reason);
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
    route("mali-g610", "- {name: y, op: cast, to: f64, backend: opencl}\n");
    cr_expect(strstr(files_messages(), "pinned to opencl"));
}

Test(selector, a_named_device_gets_all_it_supports_and_may_forbid_the_rest)
{
    const char *nodes = "- {op: cast, to: i32}\n- {name: y, op: reduce_l2, axes: [0]}\n";
    acl_options_set_backend(graphs_options, "opencl");
    cr_expect_str_eq(route("mali-g52", nodes), "opencl reference");
    acl_options_set_fallback(graphs_options, false);
    route("mali-g52", nodes);
    cr_expect(strstr(files_messages(), "would fall back to reference"));
}

static void forbid_all_but(const char *backend)
{
    acl_options_set_backend(graphs_options, backend);
    acl_options_set_fallback(graphs_options, false);
}

Test(selector, without_fallback_what_passes_add_is_on_the_device_too)
{
    forbid_all_but("opencl");
    const char *nodes = "- {op: transpose, perm: [0, 1, 3, 2]}\n- {name: a, " HEAVY "}\n"
                        "- {op: flatten}\n- {name: y, op: top_k, k: 3}\n";
    cr_expect_str_eq(route("mali-g52", nodes), "opencl");
    acl_options_set_precision(graphs_options, "f16");
    cr_expect_str_eq(route("mali-g52", nodes), "opencl");
    cr_expect_eq(acl_report_status(files_report), ACL_OK, "%s", files_messages());
}

Test(selector, without_fallback_a_pin_covers_the_transposes_of_its_node)
{
    forbid_all_but("opencl");
    cr_expect_str_eq(route("mali-g52", "- {name: y, " HEAVY ", backend: cpu}\n"), "cpu");
    cr_expect_eq(acl_report_status(files_report), ACL_OK, "%s", files_messages());
}

Test(selector, without_fallback_a_transpose_between_a_pinned_node_and_another_does_not_slip)
{
    forbid_all_but("opencl");
    acl_options_set_target(graphs_options, "mali-g52");
    const acl_plan *plan = graphs_check("inputs: {x: {shape: [1, 8, 6, 6]}}\n"
                                        "nodes: [{name: a, " HEAVY ", backend: cpu},"
                                        " {name: y, op: flatten}]\noutputs: [y]\n");
    const acl_step_info *last = acl_plan_step(plan, acl_plan_step_count(plan) - 2);
    cr_expect_str_eq(last->nodes[0], "y"); /* before its download */
    cr_expect_str_eq(last->backend, "opencl");
}

Test(selector, a_device_without_doubles_only_moves_them)
{
    forbid_all_but("opencl");
    acl_options_set_target(graphs_options, "mali-g610");
#define DOUBLES "inputs: {x: {shape: [4, 6], type: f64}}\nnodes:\n- {op: transpose}\n"
    graphs_check(DOUBLES
                 "- {op: tile, repeats: [2, 1]}\n- {name: y, op: top_k, k: 2}\noutputs: [y]\n");
    cr_expect_eq(acl_report_status(files_report), ACL_OK, "%s", files_messages());
    graphs_check(DOUBLES "- {name: y, op: neg}\noutputs: [y]\n");
    cr_expect_eq(acl_report_status(files_report), ACL_UNSUPPORTED);
    cr_expect_eq(acl_report_diagnostic(files_report, 0)->line, 5);
    cr_expect(strstr(files_messages(), "the device has no doubles"), "%s", files_messages());
}
