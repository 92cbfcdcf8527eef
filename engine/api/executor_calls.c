/* Takes all of an executor's shapes or buffers at once, for bindings in which each call is dear. */

#include "api/handles.h"
#include "api/options.h"

typedef struct reshaping {
    acl_executor *executor;
    acl_options options;
    const int64_t *shapes;
} reshaping;

static bool reshape(acl_arena *arena, void *arguments, acl_report *report)
{
    reshaping *self = arguments;
    const size_t count = acl_executor_input_count(self->executor);
    acl_given_shape *given = ACL_NEW_ARRAY(arena, acl_given_shape, count);
    const int64_t *next = self->shapes;
    for (size_t i = 0; i < count; i++) {
        const char *name = acl_executor_input(self->executor, i)->name;
        const int64_t rank = *next++;
        if (rank < 0 || rank > ACL_MAX_RANK)
            return acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                                      "input '%s' is given a rank outside 0 to %d", name,
                                      ACL_MAX_RANK);
        given[i] = (acl_given_shape){.input = name, .rank = (int)rank};
        for (int axis = 0; axis < rank; axis++)
            if ((given[i].shape[axis] = *next++) < 0)
                return acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                                          "input '%s' is given a negative extent", name);
    }
    self->options.bindings.shapes.items = given;
    self->options.bindings.shapes.count = self->options.bindings.shapes.capacity = count;
    acl_executor_reshape(self->executor, &self->options, report);
    return false;
}

acl_status acl_executor_reshape_inputs(acl_executor *executor, const acl_options *options,
                                       const int64_t *shapes, acl_report *report)
{
    if (!executor || !shapes)
        return acl_bad_argument(report, "acl_executor_reshape_inputs needs an executor and shapes");
    return acl_call(reshape, &(reshaping){executor, *acl_options_or_defaults(options), shapes},
                    report);
}

/* NULL for either list stands for the executor's own memory. */
static acl_status lend_all(acl_executor *executor, const acl_io_buffer *inputs,
                           const acl_io_buffer *outputs, acl_report *report)
{
    const acl_graph *ends = &executor->flow->ends;
    acl_status status = ACL_OK;
    for (size_t i = 0; status == ACL_OK && i < ends->inputs.count; i++) {
        const acl_io_buffer buffer = inputs ? inputs[i] : (acl_io_buffer){0};
        status = acl_executor_set_input_buffer(executor, i, buffer.data, buffer.bytes, report);
    }
    for (size_t i = 0; status == ACL_OK && i < ends->outputs.count; i++) {
        const acl_io_buffer buffer = outputs ? outputs[i] : (acl_io_buffer){0};
        status = acl_executor_set_output_buffer(executor, i, buffer.data, buffer.bytes, report);
        executor->flow->outputs[i].may_spill = buffer.may_spill;
    }
    return status;
}

acl_status acl_executor_run_on(acl_executor *executor, const acl_io_buffer *inputs,
                               const acl_io_buffer *outputs, acl_report *report)
{
    if (!executor)
        return acl_bad_argument(report, "acl_executor_run_on needs an executor");
    acl_status status = lend_all(executor, inputs, outputs, report);
    if (status == ACL_OK)
        status = acl_executor_run(executor, report);
    lend_all(executor, NULL, NULL, NULL);
    return status;
}
