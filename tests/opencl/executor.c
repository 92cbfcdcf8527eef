/* Whole graphs on a device: splits, half precision, clones, and a driver that fails. */

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/opencl/runtime/api.h"
#include "tests/support/graphs.h"
#include "tests/support/skip.h"

static void begin(void)
{
    graphs_begin();
    graphs_need_opencl();
}

TestSuite(opencl_executor, .init = begin, .fini = graphs_end);

static const char network[] = "inputs: {x: {shape: [2, 8, 9, 9]}}\n"
                              "nodes: [{op: conv, filters: 8, kernel: 3, pad: 1}, {name: c, op: "
                              "batch_norm}, {name: s, op: add, in: [c, x]},"
                              " {name: r, op: relu}, {op: global_avg_pool}, {op: flatten}, {name: "
                              "y, op: fully_connected, units: 5}]\n"
                              "outputs: [y]\n";

static size_t count_steps(const acl_executor *executor, const char *algorithm)
{
    const acl_plan *plan = acl_executor_plan(executor);
    size_t count = 0;
    for (size_t i = 0; i < acl_plan_step_count(plan); i++)
        count += strcmp(acl_plan_step(plan, i)->algorithm, algorithm) == 0;
    return count;
}

static __typeof__(acl_cl.Finish) real_finish;
static int finishes;

static cl_int count_finish(cl_command_queue queue)
{
    finishes++;
    return real_finish(queue);
}

Test(opencl_executor, tensors_stay_on_the_device_and_a_run_waits_once)
{
    acl_options_set_fallback(graphs_options, false);
    acl_executor *executor = graphs_run(network);
    cr_expect(count_steps(executor, "upload") == 1 && count_steps(executor, "download") == 1);
    real_finish = acl_cl.Finish;
    acl_cl.Finish = count_finish;
    cr_expect_eq(acl_executor_run(executor, NULL), ACL_OK);
    cr_expect_eq(finishes, 1);
    graphs_agree(network);
}

Test(opencl_executor, a_graph_that_is_split_gives_the_same_and_copies_each_value_once)
{
    const char *graph =
        "inputs: {x: {shape: [2, 8, 9, 9]}}\n"
        "nodes: [{name: a, op: conv, filters: 8, kernel: 3, pad: 1, backend: opencl},"
        " {name: b, op: conv, filters: 8, kernel: 1, backend: cpu}, {name: c, op: mul, in: [a, b], "
        "backend: cpu},"
        " {name: d, op: add, in: [c, a], backend: opencl}, {name: v, op: flatten},"
        " {name: e, op: tanh, backend: reference}]\noutputs: [e, v]\n";
    acl_options_set_backend(graphs_options, "auto");
    acl_executor *executor = graphs_run(graph);
    cr_expect_eq(count_steps(executor, "upload"), 2);
    cr_expect_eq(count_steps(executor, "download"), 2);
    graphs_agree(graph);
}

Test(opencl_executor, auto_never_takes_the_processor_for_a_device)
{
    acl_device_list *list;
    cr_assert_eq(acl_device_list_create(&list, NULL), ACL_OK);
    size_t index = 0;
    while (index < acl_device_list_count(list) && !acl_device_list_device(list, index)->is_cpu)
        index++;
    bool found = index < acl_device_list_count(list);
    acl_device_list_destroy(list);
    if (!found)
        skip_without("an OpenCL device that is a processor");
    acl_options_set_device(graphs_options, acl_format(files_arena, "%zu", index));
    acl_options_set_backend(graphs_options, "auto");
    const acl_plan *plan = acl_executor_plan(graphs_run(network));
    cr_expect_null(acl_plan_device(plan));
    cr_expect(strstr(acl_plan_node(plan, 0)->reason, "only the processor"));
}

Test(opencl_executor, half_precision_is_close_and_keeps_the_types_of_both_ends)
{
    acl_options_set_fallback(graphs_options, false);
    const acl_tensor *single = acl_executor_output(graphs_run(network), 0);
    acl_options_set_precision(graphs_options, "f16");
    const acl_tensor *half = acl_executor_output(graphs_run(network), 0);
    cr_assert_eq(half->type, ACL_F32);
    double worst = 0;
    for (size_t i = 0; i < half->count; i++)
        worst = fmax(worst, fabs(acl_tensor_element(half, i) - acl_tensor_element(single, i)));
    cr_expect(worst > 1e-6 && worst < 5e-3, "%g", worst);
}

Test(opencl_executor, a_constant_that_no_half_can_hold_keeps_its_node_in_f32)
{
    acl_options_set_precision(graphs_options, "f16");
    graphs_agree("inputs: {x: {shape: [8]}}\nnodes: [{name: y, op: mul, in: [x, {value: "
                 "1e9}]}]\noutputs: [y]\n");
}

Test(opencl_executor, a_clone_has_its_own_values)
{
    acl_executor *original = graphs_run(network), *clone;
    cr_assert_eq(acl_executor_clone(original, &clone, NULL), ACL_OK);
    const acl_tensor *wanted = acl_executor_output(original, 0),
                     *got = acl_executor_output(clone, 0);
    cr_expect_eq(acl_executor_run(clone, NULL), ACL_OK);
    cr_expect_arr_neq(got->data, wanted->data, got->bytes);
    acl_executor_set_input_tensor(clone, 0, acl_executor_input(original, 0), NULL);
    cr_expect_eq(acl_executor_run(clone, NULL), ACL_OK);
    cr_expect_arr_eq(got->data, wanted->data, got->bytes);
    acl_executor_destroy(clone);
}

Test(opencl_executor, a_forked_child_gets_an_error_and_does_not_hang, .timeout = 120)
{
    acl_executor *executor = graphs_run(network);
    pid_t child = fork();
    if (child == 0)
        _exit((int)acl_executor_run(executor, NULL));
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_expect(WIFEXITED(status) && WEXITSTATUS(status) == ACL_DEVICE_ERROR);
}

/* Stand-ins for the driver's functions, which fail at the call that `countdown` reaches 0 on. */
static acl_cl_functions real;
static int countdown;

static cl_int failing_enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *offset, const size_t *items, const size_t *group,
                              cl_uint count, const cl_event *after, cl_event *event)
{
    return countdown-- == 0 ? CL_OUT_OF_RESOURCES
                            : real.EnqueueNDRangeKernel(queue, kernel, rank, offset, items, group,
                                                        count, after, event);
}

static cl_int failing_finish(cl_command_queue queue)
{
    cl_int status = real.Finish(queue);
    return countdown-- == 0 ? CL_OUT_OF_RESOURCES : status;
}

static cl_mem failing_allocation(cl_context context, cl_mem_flags flags, size_t bytes, void *data,
                                 cl_int *status)
{
    *status = CL_OUT_OF_RESOURCES;
    return countdown-- == 0 ? NULL : real.CreateBuffer(context, flags, bytes, data, status);
}

Test(opencl_executor, each_call_that_fails_is_named_in_an_error_or_got_round_with_a_warning)
{
    real = acl_cl;
    acl_cl.EnqueueNDRangeKernel = failing_enqueue;
    acl_cl.Finish = failing_finish;
    acl_cl.CreateBuffer = failing_allocation;
    const char *graph = "inputs: {x: {shape: [8]}}\n"
                        "nodes: [{op: tanh}, {name: t, op: relu}, {name: y, op: mul, in: [t, "
                        "{value: 2}]}]\noutputs: [y]\n";
    int failures = 0;
    for (;; failures++) {
        countdown = failures;
        acl_executor *executor = graphs_prepare(graph);
        const bool ran = executor && acl_executor_run(executor, files_report) == ACL_OK;
        if (ran && countdown >= 0)
            break;
        cr_assert_eq(acl_report_status(files_report), ran ? ACL_OK : ACL_DEVICE_ERROR);
        const char *said = files_messages();
        const char *start = ran ? "a kernel is passed over for the next best: cl" : "cl";
        cr_assert(strncmp(said, start, strlen(start)) == 0 && strstr(said, "CL_OUT_OF_RESOURCES"),
                  "%s", said);
        cr_assert(!executor || acl_executor_run(executor, NULL) == ACL_OK, "it does not recover");
    }
    cr_expect_geq(failures, 6);
}
