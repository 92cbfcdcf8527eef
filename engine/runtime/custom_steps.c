/* Creates, runs and destroys a runner's instances of custom operators. An instance belongs to one
 * node, and lasts through the reshapes that leave that node's shapes alone. */

#include "graph/custom.h"
#include "runtime/runner.h"

struct acl_custom_instance {
    acl_arena *arena;
    const acl_custom_op *op;
    acl_custom_call *call; /* NULL unless `create` has succeeded */
};

static void destroy(void *resource)
{
    acl_custom_instance *instance = resource;
    acl_custom_call *call = instance->call;
    instance->call = NULL;
    if (call && instance->op->destroy)
        instance->op->destroy(&call->node);
}

static bool fits(const acl_custom_call *call, const acl_node *node)
{
    const size_t inputs = call->node.input_count;
    for (size_t i = 0; i < inputs + call->node.output_count; i++) {
        const acl_desc *now =
            i < inputs ? acl_node_input(node, i) : acl_node_output(node, i - inputs);
        const acl_desc then = acl_desc_of(&call->tensors[i]);
        if (now && !(acl_same_shape(now, &then) && acl_same_encoding(now, &then)))
            return false;
    }
    return true;
}

/* Whatever can run out of memory comes before the callback, so that no instance is ever lost. */
static bool create(acl_runner *runner, const acl_node *node, acl_report *report)
{
    if (!runner->instances)
        runner->instances =
            ACL_NEW_ARRAY(runner->arena, acl_custom_instance, runner->plan.graph->nodes.count);
    acl_custom_instance *instance = &runner->instances[node->id];
    if (instance->call && fits(instance->call, node))
        return true;
    if (!instance->arena)
        instance->arena = acl_arena_child(runner->arena);
    acl_arena_reset(instance->arena);
    instance->op = acl_custom_of(node)->registered;
    acl_custom_call *call = acl_custom_call_create(instance->arena, node);
    acl_arena_defer(instance->arena, destroy, instance);
    if (acl_custom_invoke(instance->op->create, call, node, report) != ACL_OK)
        return false;
    instance->call = call;
    return true;
}

bool acl_create_custom_steps(acl_runner *runner, acl_report *report)
{
    for (size_t i = 0; i < runner->plan.steps.count; i++)
        if (runner->steps[i].is_custom && !create(runner, runner->plan.steps.items[i], report))
            return false;
    return true;
}

acl_status acl_run_custom_step(const acl_runner *runner, size_t index, acl_report *report)
{
    const acl_node *node = runner->plan.steps.items[index];
    const acl_step *step = &runner->steps[index];
    const acl_custom_instance *instance = &runner->instances[node->id];
    acl_custom_call *call = instance->call;
    const size_t inputs = call->node.input_count;
    for (size_t i = 0; i < inputs; i++)
        call->tensors[i].data = (void *)step->inputs[i];
    for (size_t i = 0; i < call->node.output_count; i++)
        call->tensors[inputs + i].data = step->outputs[i];
    return acl_custom_invoke(instance->op->run, call, node, report);
}
