/* Resolves every operand to an address ahead of the runs.
 *
 * A caller's buffer becomes the home of a whole root, so that its views, and the parts that were
 * placed inside it, move with it. An output that is not the whole of a computed root is copied. */

#include "runtime/runner.h"

static const acl_place *place_of(const acl_runner *runner, const acl_value *value)
{
    return &runner->plan.memory.places[value->id];
}

void *acl_own_input(const acl_runner *runner, size_t input)
{
    return runner->memory + place_of(runner, runner->plan.graph->inputs.items[input].value)->offset;
}

void *acl_own_output(const acl_runner *runner, size_t output)
{
    return runner->memory + runner->plan.memory.output_offsets[output];
}

void *acl_address_of(const acl_runner *runner, const acl_value *value)
{
    const acl_place *place = place_of(runner, value);
    if (acl_value_is_constant(place->root))
        return (void *)place->root->data;
    unsigned char *home = runner->homes[place->root->id];
    return home ? home + (place->offset - place_of(runner, place->root)->offset)
                : runner->memory + place->offset;
}

static bool is_apart(const acl_tensor *output, const char *kind, const acl_tensor *other,
                     acl_report *report)
{
    const uintptr_t a = (uintptr_t)output->data, b = (uintptr_t)other->data;
    return output == other || ACL_MAX(a, b) >= ACL_MIN(a + output->bytes, b + other->bytes) ||
           acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                              "the buffer of output '%s' overlaps that of %s '%s'; give each "
                              "output memory of its own",
                              output->name, kind, other->name);
}

/* This waits for a run, because buffers that change places overlap in the meantime. */
static bool outputs_are_apart(const acl_runner *runner, acl_report *report)
{
    const acl_graph *graph = runner->plan.graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_tensor *output = &runner->outputs[i];
        for (size_t k = 0; k < graph->inputs.count; k++)
            if (!is_apart(output, "input", &runner->inputs[k], report))
                return false;
        for (size_t k = 0; output->data != acl_own_output(runner, i) && k < graph->outputs.count;
             k++)
            if (!is_apart(output, "output", &runner->outputs[k], report))
                return false;
    }
    return true;
}

static void choose_homes(acl_runner *runner)
{
    const acl_graph *graph = runner->plan.graph;
    for (size_t i = 0; i < graph->outputs.count; i++)
        runner->homes[place_of(runner, graph->outputs.items[i].value)->root->id] = NULL;
    for (size_t i = 0; i < graph->inputs.count; i++)
        runner->homes[graph->inputs.items[i].value->id] = runner->inputs[i].data;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_value *root = place_of(runner, graph->outputs.items[i].value)->root;
        const acl_tensor *output = &runner->outputs[i];
        if (output->data != acl_own_output(runner, i) && root->kind == ACL_RESULT &&
            acl_desc_bytes(&root->desc) == (int64_t)output->bytes)
            runner->homes[root->id] = output->data;
    }
}

static void aim_host_step(const acl_runner *runner, const acl_node *node, const acl_step *step)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            step->inputs[i] = acl_address_of(runner, acl_node_value(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        step->outputs[i] = acl_address_of(runner, node->outputs.items[i]);
}

static void aim_transfer(const acl_runner *runner, const acl_node *node, const acl_step *step)
{
    const acl_value *from = acl_node_value(node, 0), *to = node->outputs.items[0];
    runner->driver->aim_copy(step->command, acl_address_of(runner, to->on_device ? from : to),
                             place_of(runner, to->on_device ? to : from)->offset,
                             (size_t)acl_desc_bytes(&to->desc));
}

bool acl_settle_addresses(acl_runner *runner, acl_report *report)
{
    if (!runner->has_moved)
        return true;
    if (!outputs_are_apart(runner, report))
        return false;
    choose_homes(runner);
    const acl_plan *plan = &runner->plan;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_step *step = &runner->steps[i];
        if (step->is_transfer)
            aim_transfer(runner, plan->steps.items[i], step);
        else if (!step->command)
            aim_host_step(runner, plan->steps.items[i], step);
    }
    for (size_t i = 0; i < plan->graph->outputs.count; i++) {
        const void *source = acl_address_of(runner, plan->graph->outputs.items[i].value);
        runner->output_sources[i] = source != runner->outputs[i].data ? source : NULL;
    }
    runner->has_moved = false;
    return true;
}
