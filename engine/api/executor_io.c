/* Filling an executor's inputs. */

#include "api/handles.h"
#include "base/element.h"
#include "vision/preprocess.h"

size_t acl_executor_input_count(const acl_executor *executor)
{
    return acl_plan_input_count(acl_executor_plan(executor));
}

const acl_tensor *acl_executor_input(const acl_executor *executor, size_t index)
{
    return index < acl_executor_input_count(executor) ? &executor->runner->inputs[index] : NULL;
}

static acl_status no_such_input(const acl_executor *executor, size_t input, acl_report *report)
{
    return acl_bad_argument(report, "there is no input %zu: the executor has %zu", input,
                            acl_executor_input_count(executor));
}

acl_status acl_executor_set_input_tensor(acl_executor *executor, size_t input,
                                         const acl_tensor *tensor, acl_report *report)
{
    const acl_tensor *slot = acl_executor_input(executor, input);
    if (!slot)
        return no_such_input(executor, input, report);
    if (!tensor || !tensor->data)
        return acl_bad_argument(report, "acl_executor_set_input_tensor needs a tensor with data");

    acl_desc from = acl_desc_of(tensor), to = acl_desc_of(slot);
    bool both_float = acl_type_is_float(from.type) && acl_type_is_float(to.type);
    if (!acl_same_shape(&from, &to) || (from.type != to.type && !both_float)) {
        acl_report_error(report, executor->runner->plan.graph->inputs.items[input].value->where,
                         "input '%s' is %s, but it is given %s", slot->name,
                         acl_desc_phrase(&to).text, acl_desc_phrase(&from).text);
        return ACL_INVALID;
    }
    from.quant = to.quant; /* integers are taken as they are stored */
    if (tensor->data != slot->data)
        acl_convert(&from, tensor->data, &to, slot->data);
    return ACL_OK;
}

typedef struct picture_call {
    const acl_input *input;
    void *data;
    size_t item;
    const acl_image *image;
} picture_call;

static bool preprocess(acl_arena *arena, void *arguments, acl_report *report)
{
    const picture_call *self = arguments;
    acl_preprocess(arena, self->image, self->input->image, self->input->value, self->item,
                   self->data, report);
    return false;
}

acl_status acl_executor_set_input_image(acl_executor *executor, size_t input, size_t item,
                                        const acl_image *image, acl_report *report)
{
    const acl_tensor *slot = acl_executor_input(executor, input);
    if (!slot)
        return no_such_input(executor, input, report);
    if (!image)
        return acl_bad_argument(report, "acl_executor_set_input_image needs a picture");
    picture_call self = {&executor->runner->plan.graph->inputs.items[input], slot->data, item,
                         image};
    return acl_call(preprocess, &self, report);
}
