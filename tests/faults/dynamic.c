/* What reshapes, later compilations, loops and state ask of the mock driver, and what they leave
 * when it fails or memory runs out. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "tests/faults/mock_opencl.h"
#include "tests/faults/sweep.h"
#include "tests/opencl/varying.h"

static void begin(void)
{
    faults_begin();
    acl_options_set_backend(graphs_options, "opencl");
}

TestSuite(counted_calls, .init = begin, .fini = faults_end);

static void reshape_and_run(acl_executor *executor)
{
    cr_assert(acl_executor_reshape(executor, graphs_options, files_report) == ACL_OK &&
                  acl_executor_run(executor, files_report) == ACL_OK,
              "%s", files_messages());
}

static void pose_as(const char *vendor, bool has_local_memory)
{
    mock_opencl.pose[0] = (mock_answer){CL_DEVICE_VENDOR, vendor};
    mock_opencl.pose[1] =
        (mock_answer){CL_DEVICE_LOCAL_MEM_TYPE, NULL, has_local_memory ? CL_LOCAL : CL_GLOBAL};
    mock_opencl.pose[2] = (mock_answer){CL_DEVICE_MAX_COMPUTE_UNITS, NULL, 4};
}

static const char *algorithms_of(const acl_executor *executor)
{
    const char *text = "";
    const acl_step_info *step;
    for (size_t i = 0; (step = acl_plan_step(acl_executor_plan(executor), i)); i++)
        text = acl_format(files_arena, "%s%s; ", text, step->algorithm);
    return text;
}

static void count_reshapes(const varying_graph *tested, const char *vendor, int first)
{
    varying_choose(first);
    acl_executor *executor = graphs_run(tested->graph);
    const char *compiled = algorithms_of(executor);
    for (int round = 0; round < 2; round++) {
        const mock_driver before = mock_opencl;
        for (int size = 1; size <= VARYING_SIZES; size++) {
            varying_choose((first + size) % VARYING_SIZES);
            reshape_and_run(executor);
        }
        const bool has_images = strcmp(vendor, "QUALCOMM") == 0; /* a buffer of its own each */
        cr_expect(mock_opencl.builds == before.builds, "%s on %s from size %d builds %zu: %s",
                  tested->name, vendor, first, mock_opencl.builds - before.builds, compiled);
        cr_expect(round == 0 || (mock_opencl.kernels == before.kernels &&
                                 (has_images || mock_opencl.buffers == before.buffers)),
                  "%s on %s from size %d keeps making objects", tested->name, vendor, first);
    }
    cr_expect_str_eq(algorithms_of(executor), compiled);
    cr_expect_eq(mock_opencl.misuses, 0);
}

Test(counted_calls, reshapes_build_nothing_reuse_their_objects_and_return_to_the_first_kernels)
{
    const char *const vendors[] = {"ARM", "QUALCOMM", "NVIDIA"};
    acl_options_set_fallback(graphs_options, false);
    for (size_t i = 0; i < ACL_COUNT(vendors); i++) {
        pose_as(vendors[i], i > 0);
        for (const varying_graph *tested = varying_graphs; tested->name; tested++)
            for (int first = 0; first < 4; first++)
                count_reshapes(tested, vendors[i], first);
    }
}

/* Each has 4 MB of weights. */
static const char *const layers[] = {
    "inputs: {x: {shape: [rows, 1024]}}\nnodes: [{name: y, op: fully_connected, units: 1024}]\n"
    "outputs: [y]\n",
    "inputs: {x: {shape: [rows, 1024]}}\nconstants: {w: {shape: [1024, 1024]}}\n"
    "nodes: [{name: y, op: matmul, in: [x, w]}]\noutputs: [y]\n",
};

static const char *take_rows(acl_executor *executor, int rows)
{
    const mock_driver before = mock_opencl;
    acl_options_set_dim(graphs_options, "rows", rows);
    reshape_and_run(executor);
    cr_expect_eq(mock_opencl.builds, before.builds);
    cr_expect_eq(mock_opencl.uploaded - before.uploaded, acl_executor_input(executor, 0)->bytes);
    return algorithms_of(executor);
}

Test(counted_calls, one_row_and_many_get_their_own_kernels_on_one_copy_of_the_weights)
{
    for (size_t i = 0; i < 8; i++) {
        const bool is_desktop = i & 2;
        pose_as(is_desktop ? "NVIDIA" : "ARM", is_desktop);
        acl_options_set_dim(graphs_options, "rows", i & 4 ? 500 : 1);
        mock_opencl.uploaded = 0;
        acl_executor *executor = graphs_prepare(layers[i & 1]);
        cr_expect_lt(mock_opencl.uploaded, 5 << 20);
        const char *many = take_rows(executor, 500), *one = take_rows(executor, 1);
        EXPECT_HOLDS(many, is_desktop ? "tiled" : "reshaped");
        EXPECT_HOLDS(one, " m0=1 ");
    }
}

Test(counted_calls, executors_of_one_model_share_a_context_and_their_weights)
{
    acl_options_set_dim(graphs_options, "rows", 1);
    const acl_model *model = graphs_load(layers[0]);
    network_executor(model);
    cr_assert_gt(mock_opencl.uploaded, 4 << 20);
    mock_opencl.uploaded = 0;
    network_executor(model);
    cr_expect_eq(mock_opencl.contexts, 1);
    cr_expect_eq(mock_opencl.uploaded, 1024 * sizeof(float));
}

static const char stateful[] =
    "inputs: {x: {shape: [n]}}\nstate: {sum: {shape: [4096], next: total}}\n"
    "nodes: [{name: top, op: reduce_max}, {name: total, op: add, in: [sum, top]},"
    " {name: y, op: reduce_sum}]\noutputs: [y]\n";

static const char looping[] =
    "inputs: {x: {shape: [n]}}\n"
    "blocks: {step: {inputs: [i, v], nodes: [{name: next, op: tanh, in: v}], outputs: [next]}}\n"
    "nodes: [{name: wide, op: tile, repeats: [64]},"
    " {name: last, op: loop, in: [{value: 12}, null, wide], body: step},"
    " {name: y, op: reduce_sum}]\noutputs: [y]\n";

/* A value goes past the segment that sizes another, and a padding needs a table. */
static const char sized_by_data[] =
    "inputs: {x: {shape: [n]}}\n"
    "nodes: [{name: wide, op: pad, pads: [3, 500]}, {name: top, op: reduce_max},"
    " {name: where, op: non_zero}, {op: cast, to: f32}, {name: count, op: reduce_sum},"
    " {op: add, in: [wide, count]}, {name: y, op: reduce_sum}]\noutputs: [y]\n";

static void expect_traffic(const char *graph, size_t downloaded, size_t waits)
{
    acl_options_set_dim(graphs_options, "n", 8);
    acl_executor *executor = graphs_run(graph);
    for (int i = 0; i < 3; i++)
        cr_assert_eq(acl_executor_run(executor, NULL), ACL_OK);
    const mock_driver before = mock_opencl;
    mock_memory_watch(NEVER, NEVER);
    cr_expect_eq(acl_executor_run(executor, NULL), ACL_OK);
    const memory_ledger once = mock_memory_stop();
    cr_expect_eq(mock_opencl.buffers, before.buffers);
    cr_expect_leq(mock_opencl.uploaded - before.uploaded, 64, "%s", graph);
    cr_expect_eq(mock_opencl.downloaded - before.downloaded, downloaded, "%zu bytes in %s",
                 mock_opencl.downloaded - before.downloaded, graph);
    cr_expect_leq(mock_opencl.waits - before.waits, waits, "%s", graph);

    /* Only a search reshapes in every run, and each gives back what the one before took. */
    cr_expect(once.requests == 0 || graph == sized_by_data, "%s", graph);
    mock_memory_watch(NEVER, NEVER);
    for (int i = 0; i < 4; i++)
        acl_executor_run(executor, NULL);
    const memory_ledger later = mock_memory_stop();
    cr_expect(later.blocks == once.blocks && later.pages == once.pages, "%s", graph);
}

Test(counted_calls, state_and_carried_values_stay_on_the_device)
{
    expect_traffic(stateful, sizeof(float), 1);
    expect_traffic(looping, sizeof(float), 2);
    expect_traffic(sized_by_data, 2 * sizeof(float), 3);
}

/* The transpose moves nothing at one row, so the host has no step of its own. */
Test(counted_calls, an_upload_waits_for_the_download_of_its_bytes)
{
    acl_options_set_dim(graphs_options, "n", 1);
    acl_executor *executor =
        graphs_run("inputs: {x: {shape: [n, 64]}}\n"
                   "nodes: [{op: exp}, {op: transpose, perm: [1, 0], backend: cpu},"
                   " {name: y, op: softmax, axis: 0}]\noutputs: [y]\n");
    cr_expect(strstr(algorithms_of(executor), "download; upload"), "%s", algorithms_of(executor));
    cr_expect_eq(mock_opencl.misuses, 0);
}

Test(counted_calls, a_transpose_that_serves_a_view_stays_on_the_device)
{
    acl_options_set_dim(graphs_options, "n", 3);
    acl_executor *executor =
        graphs_run("inputs: {x: {shape: [1, 8, n]}}\n"
                   "nodes: [{op: exp}, {op: transpose, perm: [0, 2, 1]}, {op: cos},"
                   " {op: unsqueeze, axes: [1]}, {name: y, op: softmax}]\noutputs: [y]\n");
    cr_expect_not(strstr(algorithms_of(executor), "; upload"), "%s", algorithms_of(executor));
}

/* ---- Failures -------------------------------------------------------------------------------- */

TestSuite(failing_later, .init = begin, .fini = faults_end);

static const char *const dynamic_graphs[] = {stateful, looping, sized_by_data};
static const acl_model *model;
static acl_options *larger;
static uint64_t expected;

static void destroy_options(void *options)
{
    acl_options_destroy(options);
}

static void load(const char *graph)
{
    model = graphs_load(graph);
    cr_assert(model, "%s", files_messages());
    acl_options_set_dim(graphs_options, "n", 3);
    larger = acl_options_create();
    acl_arena_defer(files_arena, destroy_options, larger);
    acl_options_set_dim(larger, "n", 2000);
    expected = 0;
}

/* A call that fails is made again, with no more faults. */
static acl_status insist(acl_executor *executor, bool reshapes, acl_status first,
                         acl_report *report)
{
    for (int tries = 0;; tries++) {
        network_feed(executor, 0);
        const acl_status status = reshapes ? acl_executor_reshape(executor, larger, report)
                                           : acl_executor_run(executor, report);
        if (status == ACL_OK)
            return first;
        mock_memory_relent();
        mock_opencl.doomed = NEVER;
        cr_assert_eq(tries, 0, "the executor does not recover from %s", acl_status_name(first));
        first = status;
    }
}

/* However it failed on the way, it must end with the same outputs. */
static acl_status live(acl_report *report, uint64_t *digest)
{
    acl_executor *executor;
    acl_status status = acl_executor_create(model, graphs_options, &executor, report);
    if (status != ACL_OK)
        return status;
    for (int call = 0; call < 4; call++)
        status = insist(executor, call == 1, status, report);
    mock_memory_relent();
    expected = expected ? expected : network_digest(executor);
    cr_assert_eq(network_digest(executor), expected, "after %s", acl_status_name(status));
    *digest = status == ACL_OK ? expected : 0;
    acl_executor_destroy(executor);
    return status;
}

Test(failing_later, memory_runs_out_in_reshapes_compilations_loops_and_runs_with_state)
{
    for (size_t i = 0; i < 2 * ACL_COUNT(dynamic_graphs); i++) {
        acl_options_set_backend(graphs_options, i % 2 ? "opencl" : "cpu");
        load(dynamic_graphs[i / 2]);
        sweep_memory(dynamic_graphs[i / 2], live, ACL_OK);
        cr_expect(mock_opencl.references == 0 && mock_opencl.misuses == 0);
    }
}

Test(failing_later, each_call_to_the_device_fails_in_turn)
{
    for (size_t i = 0; i < ACL_COUNT(dynamic_graphs); i++) {
        load(dynamic_graphs[i]);
        size_t errors = 0;
        mock_opencl.failed = "";
        for (size_t doomed = 0; mock_opencl.failed; doomed += is_emulated() ? 23 : 1) {
            mock_opencl.failed = NULL;
            mock_opencl.doomed = mock_opencl.calls + doomed;
            uint64_t digest;
            const acl_status status = live(files_report, &digest);
            mock_opencl.doomed = NEVER;
            const char *said = files_messages();
            cr_assert(status == ACL_OK || (mock_opencl.failed && strstr(said, mock_opencl.failed)),
                      "call %zu: %s", doomed, said);
            cr_assert(mock_opencl.references == 0 && mock_opencl.misuses == 0, "call %zu", doomed);
            errors += status == ACL_DEVICE_ERROR;
        }
        cr_expect_gt(errors, 0);
    }
}

/* Enough work for `auto` to take the device, in a segment that only a run reaches. */
static const char heavy_later[] =
    "inputs: {x: {shape: [n, 64, 56, 56]}}\n"
    "blocks: {step: {inputs: [i, v], outputs: [next],"
    " nodes: [{name: next, op: conv, in: v, filters: 64, kernel: 5, pad: 2}]}}\n"
    "nodes: [{name: y, op: loop, in: [{value: 1}, null, x], body: step}]\noutputs: [y]\n";

static void expect_the_cpu(acl_executor *executor, const char *cause)
{
    reshape_and_run(executor);
    const char *said = files_messages();
    EXPECT_HOLDS(said, "the model goes on on the cpu, as the OpenCL device failed");
    EXPECT_HOLDS(said, cause);
    const size_t calls = mock_opencl.calls;
    reshape_and_run(executor);
    cr_expect_eq(mock_opencl.calls, calls);
    cr_expect_str_empty(files_messages());
}

Test(failing_later, auto_does_without_a_device_that_fails_for_a_later_segment_or_a_larger_shape)
{
    acl_options_set_dim(graphs_options, "n", 1);
    acl_executor *named = graphs_prepare(heavy_later);
    acl_options_set_backend(graphs_options, "auto");
    acl_options_set_isa(graphs_options, "portable");
    acl_executor *late = graphs_prepare(heavy_later), *grown = graphs_run(heavy_later);
    cr_assert(acl_plan_device(acl_executor_plan(grown)));

    mock_opencl.broken = "clBuildProgram";
    expect_the_cpu(late, "clBuildProgram");
    cr_expect_eq(acl_executor_run(named, NULL), ACL_DEVICE_ERROR);

    mock_opencl.broken = "clCreateBuffer";
    acl_options_set_dim(graphs_options, "n", 2);
    expect_the_cpu(grown, "clCreateBuffer");
}
