/* Reshapes, state and loops on a device, against the reference back end. */

#include <math.h>

#include "backends/opencl/runtime/api.h"
#include "base/random.h"
#include "tests/opencl/varying.h"
#include "tests/support/graphs.h"

static void begin(void)
{
    graphs_begin();
    graphs_need_opencl();
}

TestSuite(opencl_reshape, .init = begin, .fini = graphs_end, .timeout = 600);

static acl_executor *prepare_on(const char *backend, const char *graph)
{
    acl_options_set_backend(graphs_options, backend);
    acl_executor *executor = graphs_prepare(graph);
    cr_assert(executor, "%s\n%s", graph, files_messages());
    return executor;
}

static void feed_and_run(acl_executor *executor, uint64_t seed)
{
    const acl_tensor *input = acl_executor_input(executor, 0);
    acl_random random = {seed + 1};
    for (size_t i = 0; i < input->count; i++)
        ((float *)input->data)[i] = acl_random_float(&random, -2, 2);
    cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK, "%s", files_messages());
}

static void expect_alike(acl_executor *device, acl_executor *reference, const char *name, int turn)
{
    feed_and_run(device, (uint64_t)turn);
    feed_and_run(reference, (uint64_t)turn);
    for (size_t k = 0; k < acl_executor_output_count(reference); k++) {
        const acl_tensor *got = acl_executor_output(device, k);
        const acl_tensor *wanted = acl_executor_output(reference, k);
        cr_assert_eq(got->count, wanted->count, "%s, turn %d", name, turn);
        double error = 0, norm = 0;
        for (size_t i = 0; i < got->count; i++) {
            error += pow(acl_tensor_element(got, i) - acl_tensor_element(wanted, i), 2);
            norm += pow(acl_tensor_element(wanted, i), 2);
        }
        cr_expect(sqrt(error) <= 1e-4 * fmax(sqrt(norm), 1e-3), "%s, turn %d: '%s' is off by %g",
                  name, turn, got->name, sqrt(error / norm));
    }
}

static void take_all_sizes(int first)
{
    acl_options_set_fallback(graphs_options, false);
    for (const varying_graph *tested = varying_graphs; tested->name; tested++) {
        varying_choose(first);
        acl_executor *device = prepare_on("opencl", tested->graph);
        for (int size = 0; size < VARYING_SIZES; size++) {
            varying_choose(size);
            cr_assert_eq(acl_executor_reshape(device, graphs_options, files_report), ACL_OK, "%s",
                         files_messages());
            expect_alike(device, prepare_on("reference", tested->graph), tested->name, size);
        }
    }
}

Test(opencl_reshape, what_was_compiled_small_is_right_at_every_size)
{
    take_all_sizes(0);
}

Test(opencl_reshape, what_was_compiled_large_is_right_at_every_size)
{
    take_all_sizes(3);
}

static __typeof__(acl_cl.GetDeviceInfo) real_get_device_info;

/* A GPU with fast local memory takes other kernels, which any device can run. */
static cl_int pose_as_a_gpu(cl_device_id device, cl_device_info what, size_t room, void *to,
                            size_t *told)
{
    const cl_int status = real_get_device_info(device, what, room, to, told);
    if (to && what == CL_DEVICE_TYPE)
        *(cl_device_type *)to = CL_DEVICE_TYPE_GPU;
    if (to && what == CL_DEVICE_LOCAL_MEM_TYPE)
        *(cl_device_local_mem_type *)to = CL_LOCAL;
    return status;
}

Test(opencl_reshape, the_spare_kernels_of_a_desktop_gpu_are_right_too)
{
    real_get_device_info = acl_cl.GetDeviceInfo;
    acl_cl.GetDeviceInfo = pose_as_a_gpu;
    take_all_sizes(0);
    take_all_sizes(3);
}

#define X "inputs: {x: {shape: [2, 16]}}\n"

static const char *const flows[] = {
    /* State that is read on the device alone, that grows, and that the host reads too. */
    X "state: {sum: {shape: [2, 16], next: total}, old: {shape: [2, 16], next: sum},"
      " seen: {shape: [past, 16], next: all}, both: {shape: [2, 16], next: bent}}\n"
      "nodes: [{name: total, op: add, in: [sum, x]}, {name: all, op: concat, in: [seen, old, x], "
      "axis: 0},"
      " {name: y, op: tanh}, {name: z, op: add, in: [both, total], backend: cpu},"
      " {name: bent, op: tanh}]\noutputs: [y, z, old]\n",
    /* A loop that carries a value, stacks another, and ends on a condition. */
    X "blocks: {step: {inputs: [i, v], outputs: [more, next, bent], nodes: ["
      " {name: bent, op: tanh, in: v}, {name: next, op: add, in: [v, {value: 0.75}]},"
      " {name: top, op: reduce_max}, {name: more, op: less, in: [top, {value: 5}]}]}}\n"
      "nodes: [{name: r, op: relu}, {name: [last, each], op: loop, body: step,"
      " in: [{value: 9}, {type: bool, value: true}, r]}, {name: y, op: tanh, in: last}]\n"
      "outputs: [y, each, last]\n",
    /* Two states that append to one, one that is appended to and shown, and one that follows. */
    X "state: {a: {shape: [past, 16], next: ax}, b: {shape: [past, 16], next: at},"
      " c: {shape: [past, 16], next: ax}, d: {shape: [past, 16], next: y}}\n"
      "nodes: [{name: t, op: tanh, in: x}, {name: ax, op: concat, in: [a, x], axis: 0},"
      " {name: at, op: concat, in: [a, t], axis: 0}, {name: y, op: concat, in: [d, t], axis: 0},"
      " {name: bc, op: concat, in: [b, c, t], axis: 0}, {name: z, op: tanh}]\noutputs: [y, z]\n",
    /* A loop that appends to what it carries. */
    X "blocks: {step: {inputs: [i, v], outputs: [more, next], nodes: ["
      " {name: mean, op: reduce_mean, in: v, axes: [0], keep_dims: true}, {name: bent, op: cos},"
      " {name: next, op: concat, in: [v, bent], axis: 0}, {name: more, op: equal, in: [i, i]}]}}\n"
      "nodes: [{name: r, op: relu}, {name: last, op: loop, body: step,"
      " in: [{value: 9}, {type: bool, value: true}, r]}, {name: y, op: tanh}]\noutputs: [y]\n",
    /* Sequences that the device's values are split into and joined from. */
    X
    "nodes: [{name: r, op: relu}, {name: rows, op: split_to_sequence, axis: 0},"
    " {name: row, op: sequence_at, in: [rows, {type: i64, value: 1}]}, {name: t, op: tanh},"
    " {name: more, op: sequence_insert, in: [rows, t]}, {name: y, op: concat_sequence, axis: 0}]\n"
    "outputs: [y]\n",
    /* Numbers that are drawn anew in each run. */
    X "nodes: [{name: n, op: random_normal}, {name: u, op: random_uniform, in: x, seed: 7},"
      " {name: y, op: mul, in: [n, u]}]\noutputs: [y]\n",
    /* Shapes from data, and a value that passes them by. */
    X "nodes: [{name: r, op: relu}, {name: where, op: non_zero}, {name: f, op: cast, to: f32},"
      " {name: count, op: reduce_sum}, {name: y, op: mul, in: [r, count]}]\noutputs: [y, where]\n",
};

Test(opencl_reshape, state_loops_and_segments_are_right_from_run_to_run)
{
    for (size_t i = 0; i < ACL_COUNT(flows); i++) {
        acl_executor *device = prepare_on("opencl", flows[i]);
        acl_executor *reference = prepare_on("reference", flows[i]);
        for (int turn = 0; turn < 7; turn++) {
            expect_alike(device, reference, flows[i], turn);
            if (turn == 4)
                cr_assert(acl_executor_reset(device, NULL) == ACL_OK &&
                          acl_executor_reset(reference, NULL) == ACL_OK);
        }
    }
}
