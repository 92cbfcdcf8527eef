/* Registers an operator of its own: the moving average of a signal, over `window` samples. An ONNX
 * node of the domain "com.example" and the type "Smooth" would use it just as this graph does. */

#include "common.h"

static const char graph[] =
    "format: 1\n"
    "inputs: {signal: {shape: [6]}}\n"
    "nodes:\n"
    "  - {op: abs}\n"
    "  - {name: smooth, op: custom, operator: com.example.Smooth, attributes: {window: 3}}\n"
    "outputs: [smooth]\n";

static acl_status infer(acl_custom_node *node)
{
    const acl_tensor *x = node->input_count == 1 ? node->inputs[0] : NULL;
    if (!x || x->type != ACL_F32 || x->rank != 1 || node->output_count != 1)
        return acl_custom_fail(node, "it takes one vector of f32, and gives one");
    /* An attribute that is absent reads as NaN. */
    const double window = acl_tensor_element(acl_custom_attribute(node, "window"), 0);
    if (!(window >= 1 && window <= (double)x->count))
        return acl_custom_fail(node, "`window` must be from 1 to %zu", x->count);
    node->outputs[0]->shape[0] = x->shape[0] - (int64_t)window + 1;
    return ACL_OK;
}

/* Room for the running totals, so that a run allocates nothing. */
static acl_status create(acl_custom_node *node)
{
    node->state = calloc(node->inputs[0]->count + 1, sizeof(double));
    return node->state ? ACL_OK : ACL_OUT_OF_MEMORY;
}

static acl_status run(acl_custom_node *node)
{
    const acl_tensor *x = node->inputs[0], *y = node->outputs[0];
    const size_t window = x->count - y->count + 1;
    double *totals = node->state;
    for (size_t i = 0; i < x->count; i++)
        totals[i + 1] = totals[i] + ((const float *)x->data)[i];
    for (size_t i = 0; i < y->count; i++)
        ((float *)y->data)[i] = (float)((totals[i + window] - totals[i]) / (double)window);
    return ACL_OK;
}

static void destroy(acl_custom_node *node)
{
    free(node->state);
}

int main(void)
{
    const acl_custom_op smooth = {
        .size = sizeof smooth,
        .name = "com.example.Smooth",
        .infer = infer,
        .create = create,
        .run = run,
        .destroy = destroy,
    };
    acl_report *report = printing_report();
    acl_options *options = acl_options_create();
    acl_model *model;
    acl_executor *executor;
    must(acl_options_add_custom_op(options, &smooth));
    must(acl_model_load_memory(graph, sizeof graph - 1, NULL, 0, options, &model, report));
    must(acl_executor_create(model, NULL, &executor, report));

    const float signal[] = {3, -6, 0, 9, -3, 6};
    for (size_t i = 0; i < 6; i++)
        ((float *)acl_executor_input(executor, 0)->data)[i] = signal[i];
    must(acl_executor_run(executor, report));
    const acl_tensor *output = acl_executor_output(executor, 0);
    for (size_t i = 0; i < output->count; i++)
        printf("%g\n", acl_tensor_element(output, i));

    acl_executor_destroy(executor);
    acl_model_destroy(model);
    acl_options_destroy(options);
    acl_report_destroy(report);
    return 0;
}
