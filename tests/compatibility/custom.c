/* Custom operators, aliases and signatures, as a program first used them. */

#include "caller.h"

static const char graph[] = "format: 1\n"
                            "inputs: {x: {shape: [1], type: f64, aliases: [a]}}\n"
                            "nodes: [{name: y, op: custom, operator: Add, attributes: {n: 2}}]\n"
                            "outputs: {y: {aliases: [b]}}\n";

static acl_status run(acl_custom_node *node)
{
    const acl_tensor *n = acl_custom_attribute(node, "n");
    if (!n)
        return acl_custom_fail(node, "%s needs `n`", node->name);
    *(double *)node->outputs[0]->data =
        acl_tensor_element(node->inputs[0], 0) + acl_tensor_element(n, 0);
    return ACL_OK;
}

void call_custom_operators(void)
{
    acl_options *options = acl_options_create();
    acl_model *model;
    acl_executor *executor;
    OK(acl_options_add_custom_op(options,
                                 &(acl_custom_op){sizeof(acl_custom_op), "Add", .run = run}));
    OK(acl_model_load_memory(graph, sizeof graph - 1, NULL, 0, options, &model, report));
    CHECK(same(acl_model_input_alias(model, 0, 0), "a") && acl_model_find_input(model, "a") == 0);
    CHECK(same(acl_model_output_alias(model, 0, 0), "b") && acl_model_find_output(model, "b") == 0);
    CHECK(!acl_model_input_alias(model, 0, 1) && acl_model_find_input(model, "b") == SIZE_MAX);
    CHECK(!acl_model_signature(model, 0));

    OK(acl_options_set_input_shape(options, "a", 1, (const int64_t[]){1}));
    OK(acl_executor_create(model, options, &executor, report));
    OK(acl_executor_run(executor, report));
    CHECK(acl_tensor_element(acl_executor_output(executor, 0), 0) == 2);
    const acl_plan *plan = acl_executor_plan(executor);
    CHECK(same(acl_plan_input_alias(plan, 0, 0), "a") &&
          same(acl_plan_output_alias(plan, 0, 0), "b"));
    CHECK(!acl_plan_signature(plan, 0));
    acl_executor_destroy(executor);
    acl_model_destroy(model);

    OK(acl_options_set_signature(options, "none"));
    CHECK(acl_model_check("model.yaml", options, NULL, NULL) == ACL_BAD_ARGUMENT);
    acl_options_destroy(options);
}
