/* Memory runs out around custom operators, and in the calls that their callbacks make. */

#include <stdlib.h>

#include "base/map.h"
#include "tests/faults/sweep.h"

TestSuite(memory_custom, .init = faults_begin, .fini = faults_end);

static int entered, instances;

static const char inner[] = "format: 1\ninputs: {x: {shape: [1]}}\noutputs: [x]\n";

static acl_status infer(acl_custom_node *node)
{
    (void)node;
    entered++;
    acl_options *options = acl_options_create();
    const acl_status status = options ? acl_options_set_dim(options, "n", 1) : ACL_OUT_OF_MEMORY;
    acl_options_destroy(options);
    entered--;
    return status;
}

static acl_status create(acl_custom_node *node)
{
    entered++;
    acl_model *model;
    const acl_status status =
        acl_model_load_memory(inner, sizeof inner - 1, NULL, 0, NULL, &model, NULL);
    node->state = model;
    instances += status == ACL_OK;
    entered--;
    return status;
}

static acl_status run(acl_custom_node *node)
{
    for (size_t i = 0; i < node->outputs[0]->count; i++)
        ((float *)node->outputs[0]->data)[i] = ((const float *)node->inputs[0]->data)[i] + 1;
    return ACL_OK;
}

static void destroy(acl_custom_node *node)
{
    acl_model_destroy(node->state);
    instances--;
}

static const char graph[] =
    "format: 1\ninputs: {x: {shape: [n], type: f64, defaults: {n: 2}, aliases: a}}\n"
    "blocks: {step: {inputs: [i, h], nodes: [{op: custom, operator: Next}]}}\n"
    "nodes:\n"
    "  - {op: cast, to: f32}\n"
    "  - {name: once, op: custom, operator: Next, attributes: {a: [b, c], d: 1.5}}\n"
    "  - {name: y, op: loop, in: [{value: 2}, ~, once], body: step}\n"
    "outputs: [y]\n";

/* A model's whole life. Should a reshape fail, the executor must still be fit to destroy. */
static acl_status live(acl_report *report, uint64_t *digest)
{
    acl_model *model = NULL;
    acl_executor *executor = NULL, *clone = NULL;
    acl_status status =
        acl_model_load_memory(graph, sizeof graph - 1, NULL, 0, graphs_options, &model, report);
    status = status ? status : acl_executor_create(model, NULL, &executor, report);
    status =
        status ? status : acl_executor_reshape_inputs(executor, NULL, (int64_t[]){1, 3}, report);
    status = status ? status : acl_executor_clone(executor, &clone, report);
    status = status ? status : acl_executor_run(clone, report);
    mock_memory_relent();
    if (status == ACL_OK) {
        const acl_tensor *y = acl_executor_output(clone, 0);
        cr_assert(y->count == 3 && acl_tensor_element(y, 2) == 3);
        *digest = acl_hash(ACL_HASH_SEED, y->data, y->bytes);
    }
    acl_executor_destroy(clone);
    acl_executor_destroy(executor);
    acl_model_destroy(model);
    cr_assert_eq(entered, 0, "a callback was jumped across");
    cr_assert_eq(instances, 0);
    return status;
}

Test(memory_custom, no_callback_is_jumped_across_and_every_instance_is_destroyed)
{
    const acl_custom_op next = {sizeof next, "Next", NULL, infer, create, run, destroy};
    cr_assert_eq(acl_options_add_custom_op(graphs_options, &next), ACL_OK);
    sweep_memory("custom", live, ACL_OK);
}

static acl_status refuse(acl_report *report, uint64_t *digest)
{
    acl_model *model;
    const acl_status status =
        acl_model_load_memory(graph, sizeof graph - 1, NULL, 0, graphs_options, &model, report);
    mock_memory_relent();
    *digest = model != NULL;
    return status;
}

Test(memory_custom, a_refusal_keeps_nothing)
{
    sweep_memory("refuse", refuse, ACL_INVALID);
}
