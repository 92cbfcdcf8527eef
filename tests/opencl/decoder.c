/* Decoders on a device: what they upload, what a step costs, and what a failed one leaves. */

#include <string.h>

#include "backends/opencl/runtime/api.h"
#include "base/random.h"
#include "tests/support/graphs.h"

static __typeof__(acl_cl) real;

/* What the driver has been asked for. */
static struct {
    size_t copied_bytes, work_items, arguments, uploaded_bytes;
} asked;

static cl_int count_copy(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                         size_t to_offset, size_t bytes, cl_uint waits, const cl_event *wait_list,
                         cl_event *event)
{
    asked.copied_bytes += bytes;
    return real.EnqueueCopyBuffer(queue, from, to, from_offset, to_offset, bytes, waits, wait_list,
                                  event);
}

static cl_int count_write(cl_command_queue queue, cl_mem to, cl_bool blocks, size_t offset,
                          size_t bytes, const void *from, cl_uint waits, const cl_event *wait_list,
                          cl_event *event)
{
    asked.copied_bytes += bytes;
    return real.EnqueueWriteBuffer(queue, to, blocks, offset, bytes, from, waits, wait_list, event);
}

static cl_int count_launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                           const size_t *offsets, const size_t *items, const size_t *group,
                           cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    asked.work_items += items[0] * items[1] * items[2];
    return real.EnqueueNDRangeKernel(queue, kernel, axes, offsets, items, group, waits, wait_list,
                                     event);
}

static cl_int count_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    asked.arguments++;
    return real.SetKernelArg(kernel, index, size, value);
}

static cl_mem count_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *data,
                           cl_int *status)
{
    asked.uploaded_bytes += data ? bytes : 0;
    return real.CreateBuffer(context, flags, bytes, data, status);
}

static void begin(void)
{
    graphs_begin();
    graphs_need_opencl();
    acl_options_set_fallback(graphs_options, false);
    real = acl_cl;
    acl_cl.EnqueueCopyBuffer = count_copy;
    acl_cl.EnqueueWriteBuffer = count_write;
    acl_cl.EnqueueNDRangeKernel = count_launch;
    acl_cl.SetKernelArg = count_argument;
    acl_cl.CreateBuffer = count_buffer;
}

TestSuite(opencl_decoder, .init = begin, .fini = graphs_end, .timeout = 600);

typedef struct pair {
    const char *graph;
    acl_executor *device, *reference;
} pair;

static pair prepare_both(const char *graph)
{
    pair made = {graph};
    acl_options_set_backend(graphs_options, "opencl");
    made.device = graphs_prepare(graph);
    cr_assert(made.device, "%s", files_messages());
    acl_options_set_backend(graphs_options, "reference");
    made.reference = graphs_prepare(graph);
    cr_assert(made.reference, "%s", files_messages());
    return made;
}

/* Every integer of its inputs is `integer`. */
static void feed(const acl_executor *executor, uint64_t seed, int64_t integer)
{
    acl_random random = {seed + 1};
    for (size_t k = 0; k < acl_executor_input_count(executor); k++) {
        const acl_tensor *input = acl_executor_input(executor, k);
        for (size_t i = 0; i < input->count; i++)
            if (input->type == ACL_F32)
                ((float *)input->data)[i] = acl_random_float(&random, -1, 1);
            else
                ((int64_t *)input->data)[i] = integer;
    }
}

/* Counts what the run asks for. */
static void step(pair both, uint64_t seed, int64_t integer, acl_status wanted)
{
    memset(&asked, 0, sizeof asked);
    for (int i = 0; i < 2; i++) {
        acl_executor *executor = i ? both.reference : both.device;
        feed(executor, seed, integer);
        const acl_status status = acl_executor_run(executor, files_report);
        const char *said = files_messages();
        cr_assert_eq(status, wanted, "seed %d, executor %d: %s %s", (int)seed, i,
                     acl_status_name(status), said);
    }
    if (wanted == ACL_OK)
        graphs_expect_same_outputs(both.device, both.reference, false, both.graph);
}

static void take_tokens(pair both, int64_t tokens)
{
    acl_options_set_dim(graphs_options, "tokens", tokens);
    cr_assert(acl_executor_reshape(both.device, graphs_options, files_report) == ACL_OK &&
                  acl_executor_reshape(both.reference, graphs_options, files_report) == ACL_OK,
              "%s", files_messages());
}

#define ATTEND "{name: y, op: attention, in: [x, keys, values], causal: true, align: bottom_right"

/* The new keys are written straight into their cache, and the new values by a step. */
static const char *const growing[] = {
    "inputs: {x: {shape: [1, tokens, 64]}}\n"
    "state: {k: {shape: [1, past, 64], next: keys}, v: {shape: [1, past, 64], next: values}}\n"
    "nodes: [{name: t, op: tanh, in: x}, {name: keys, op: concat, in: [k, t], axis: 1},"
    " {name: values, op: concat, in: [v, x], axis: 1}, " ATTEND ", heads: 2}]\noutputs: [y]\n",
    "inputs: {x: {shape: [1, 3, tokens, 10]}}\n"
    "state: {k: {shape: [1, 3, past, 10], next: keys}, v: {shape: [1, 3, past, 10], next: "
    "values}}\n"
    "nodes: [{name: t, op: tanh, in: x}, {name: keys, op: concat, in: [k, t], axis: 2},"
    " {name: values, op: concat, in: [v, x], axis: 2}, " ATTEND ", window: 90}]\noutputs: [y]\n",
};

Test(opencl_decoder, a_step_costs_no_more_for_the_tokens_that_are_held)
{
    for (size_t i = 0; i < ACL_COUNT(growing); i++) {
        acl_options_set_dim(graphs_options, "tokens", 1);
        const pair both = prepare_both(growing[i]);
        for (int turn = 0; turn < 9; turn++) /* its buffers double meanwhile */
            step(both, (uint64_t)turn, 0, ACL_OK);
        step(both, 9, 0, ACL_OK);
        const size_t early_items = asked.work_items;
        take_tokens(both, 70);
        step(both, 10, 0, ACL_OK);
        take_tokens(both, 1);
        for (int turn = 11; turn < 15; turn++) {
            step(both, (uint64_t)turn, 0, ACL_OK);
            cr_expect_eq(asked.copied_bytes, acl_executor_input(both.device, 0)->bytes);
            cr_expect_leq(asked.work_items, early_items);
        }
        cr_assert(acl_executor_reset(both.device, NULL) == ACL_OK &&
                  acl_executor_reset(both.reference, NULL) == ACL_OK);
        for (int turn = 0; turn < 3; turn++)
            step(both, (uint64_t)turn, 0, ACL_OK);
    }
}

static void look_away(void *context, size_t index, const acl_tensor *value)
{
    (void)context, (void)index, (void)value;
}

Test(opencl_decoder, a_cache_goes_to_the_host_and_back_for_an_observed_run)
{
    acl_options_set_dim(graphs_options, "tokens", 2);
    const pair both = prepare_both(growing[0]);
    for (uint64_t turn = 0; turn < 9; turn++) {
        step(both, turn, 0, ACL_OK);
        if (turn % 3 != 2)
            continue;
        cr_assert(acl_executor_observe(both.device, look_away, NULL, files_report) == ACL_OK &&
                  acl_executor_run(both.reference, files_report) == ACL_OK);
        graphs_expect_same_outputs(both.device, both.reference, false, both.graph);
    }
}

/* The device finds a position or an index to be wrong only when it has written the caches. */
Test(opencl_decoder, a_cache_is_updated_in_place_and_a_failed_run_leaves_it_as_it_was)
{
    acl_options_set_random_weights(graphs_options, false); /* which would turn range checks off */
    const pair both = prepare_both(
        "inputs: {x: {shape: [1, 2, 32]}, at: {shape: [1], type: i64}}\n"
        "constants: {r: {value: [1, 2, 3, 4, 5, 6, 7, 8, 9]}}\n"
        "state: {k: {shape: [1, 4000, 32], next: keys}, v: {shape: [past, 2, 32], next: all}}\n"
        "nodes: [{name: first, op: abs, in: at}, {name: keys, op: update_cache, in: [k, x, first]},"
        " {name: all, op: concat, in: [v, x], axis: 0}, {name: sum, op: reduce_sum, axes: [0]},"
        " {name: head, op: slice, in: keys, starts: [0], ends: [9], axes: [1]},"
        " {name: top, op: reduce_max, axes: [1]}, {name: y, op: add, in: [sum, top]},"
        " {name: twice, op: add, in: [at, at]}, {name: row, op: gather, in: [r, twice]}]\n"
        "outputs: [y, row]\n");
    for (int turn = 0; turn < 4; turn++)
        step(both, (uint64_t)turn, turn, ACL_OK);
    cr_expect_lt(asked.work_items + asked.copied_bytes, 4000);
    for (int turn = 4; turn < 8; turn++) {
        step(both, (uint64_t)turn, turn == 5 ? 3999 : turn + 1, ACL_INVALID);
        step(both, (uint64_t)turn + 10, turn - 4, ACL_OK);
    }
}

/* Most of its steps do not depend on the cache. */
Test(opencl_decoder, a_reshape_sets_only_the_arguments_that_change)
{
    acl_options_set_dim(graphs_options, "tokens", 1);
    const pair both =
        prepare_both("inputs: {x: {shape: [1, tokens, 64]}}\n"
                     "state: {k: {shape: [1, past, 64], next: keys}}\n"
                     "nodes: [{name: t, op: fully_connected, units: 64}, {name: keys, op: concat, "
                     "in: [k, t], axis: 1},"
                     " {op: attention, in: [t, keys, keys], heads: 2}, {op: rms_norm},"
                     " {op: fully_connected, units: 64}, {op: glu}, {op: rms_norm},"
                     " {name: y, op: fully_connected, units: 8}]\noutputs: [y]\n");
    size_t fewest = SIZE_MAX, most = 0;
    for (uint64_t turn = 0; turn < 60; turn++) { /* the arena is replaced in some of these */
        step(both, turn, 0, ACL_OK);
        fewest = ACL_MIN(fewest, turn > 0 ? asked.arguments : fewest);
        most = ACL_MAX(most, asked.arguments);
    }
    cr_expect_lt(4 * fewest, most);
}

static cl_int allow_small_buffers(cl_device_id device, cl_device_info what, size_t room, void *to,
                                  size_t *told)
{
    const cl_int status = real.GetDeviceInfo(device, what, room, to, told);
    if (to && what == CL_DEVICE_MAX_MEM_ALLOC_SIZE)
        *(cl_ulong *)to = 100000;
    return status;
}

/* As floats, it would fit in no buffer. */
Test(opencl_decoder, a_tied_table_of_4_bits_is_uploaded_once_and_as_it_is)
{
    acl_cl.GetDeviceInfo = allow_small_buffers;
    acl_options_set_dim(graphs_options, "tokens", 1);
    const pair both =
        prepare_both("inputs: {ids: {shape: [tokens], type: i64}}\n"
                     "constants: {q: {shape: [512, 64], type: i4}, s: {shape: [512, 2]}}\n"
                     "nodes: [{name: w, op: dequantize, in: [q, s], block_size: 32},"
                     " {name: h, op: gather, in: [w, ids]},"
                     " {name: y, op: fully_connected, in: [h, w], bias: false}]\noutputs: [y]\n");
    cr_expect_eq(asked.uploaded_bytes, 512 * (64 / 2 + 2 * sizeof(float)));
    for (int64_t tokens = 1; tokens < 30; tokens *= 3) {
        take_tokens(both, tokens);
        step(both, 0, 500 - tokens, ACL_OK);
        cr_expect_eq(asked.uploaded_bytes, 0);
    }
}
