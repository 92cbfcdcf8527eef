/* Inputs and outputs in the caller's memory. */

#include "api/handles.h"
#include "runtime/runner.h"

static acl_status move(acl_runner *runner, const char *kind, acl_tensor *tensor, void *data,
                       size_t bytes, acl_report *report)
{
    const acl_desc desc = acl_desc_of(tensor);
    if (bytes < tensor->bytes)
        return acl_bad_argument(report, "%s '%s' is %s and needs %zu bytes, but its buffer has %zu",
                                kind, tensor->name, acl_desc_phrase(&desc).text, tensor->bytes,
                                bytes);
    if ((uintptr_t)data % acl_type_size(tensor->type) != 0)
        return acl_bad_argument(report, "%s '%s' is %s, so its buffer must be aligned to %zu bytes",
                                kind, tensor->name, acl_type_name(tensor->type),
                                acl_type_size(tensor->type));
    runner->has_moved |= tensor->data != data;
    tensor->data = data;
    return ACL_OK;
}

acl_status acl_executor_set_input_buffer(acl_executor *executor, size_t input, void *data,
                                         size_t bytes, acl_report *report)
{
    const size_t count = acl_executor_input_count(executor);
    if (input >= count)
        return acl_bad_argument(report, "there is no input %zu: the executor has %zu", input,
                                count);
    acl_runner *runner = executor->runner;
    return move(runner, "input", &runner->inputs[input], data ? data : acl_own_input(runner, input),
                data ? bytes : SIZE_MAX, report);
}

acl_status acl_executor_set_output_buffer(acl_executor *executor, size_t output, void *data,
                                          size_t bytes, acl_report *report)
{
    const size_t count = acl_executor_output_count(executor);
    if (output >= count)
        return acl_bad_argument(report, "there is no output %zu: the executor has %zu", output,
                                count);
    acl_runner *runner = executor->runner;
    return move(runner, "output", &runner->outputs[output],
                data ? data : acl_own_output(runner, output), data ? bytes : SIZE_MAX, report);
}
