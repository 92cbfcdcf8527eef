/* Cuts one picture's share out of the outputs of a batch. */

#include "tools/run/show/result.h"

#include <string.h>

static const acl_tensor *whole_of(const run_result *result, size_t index)
{
    return acl_executor_output(result->session->executor, index);
}

run_output run_output_of(const run_result *result, size_t index)
{
    const acl_tensor *whole = whole_of(result, index);
    run_output output = {
        .index = index,
        .part = {.name = whole->name, .type = whole->type, .rank = whole->rank},
        .item_count = acl_executor_output_items(result->session->executor, index),
    };
    memcpy(output.part.shape, whole->shape, sizeof whole->shape);
    output.part.count = whole->count;

    /* An output that does not start with the batch belongs to all its pictures. */
    size_t size = result->batch_size;
    if (size > 1 && whole->rank > 0 && whole->shape[0] == (int64_t)size) {
        output.part.shape[0] = 1;
        output.part.count /= size;
        output.first_element = result->item * output.part.count;
        output.item_count /= size;
        output.first_item = result->item * output.item_count;
    }
    return output;
}

double run_output_element(const run_result *result, const run_output *output, size_t index)
{
    return acl_tensor_element(whole_of(result, output->index), output->first_element + index);
}

bool run_output_integer(const run_result *result, const run_output *output, size_t index,
                        int64_t *integer)
{
    const acl_tensor *whole = whole_of(result, output->index);
    if (whole->type == ACL_F32 || whole->type == ACL_F16 || whole->scale_count)
        return false;
    if (whole->type == ACL_I64) /* too wide for a double */
        *integer = ((const int64_t *)whole->data)[output->first_element + index];
    else
        *integer = (int64_t)run_output_element(result, output, index);
    return true;
}

acl_class *run_output_classes(const run_result *result, const run_output *output, size_t item,
                              size_t *count)
{
    size_t top = (size_t)result->session->flags->top;
    size_t capacity = top < output->part.count ? top : output->part.count;
    acl_class *classes = cli_allocate(capacity, sizeof *classes);
    *count = acl_executor_top_classes(result->session->executor, output->index,
                                      output->first_item + item, classes, capacity);
    return classes;
}
