/* Reading a plan. */

#include "runtime/plan.h"
#include "api/options.h"

void acl_plan_destroy(acl_plan *plan)
{
    if (plan)
        acl_arena_destroy(plan->arena);
}

size_t acl_plan_input_count(const acl_plan *plan)
{
    return plan ? plan->checked->inputs.count : 0;
}

const acl_tensor *acl_plan_input(const acl_plan *plan, size_t index)
{
    return index < acl_plan_input_count(plan) ? &plan->summary.inputs[index] : NULL;
}

size_t acl_plan_state_count(const acl_plan *plan)
{
    return plan ? plan->checked->states.count : 0;
}

const acl_tensor *acl_plan_state(const acl_plan *plan, size_t index)
{
    return index < acl_plan_state_count(plan)
               ? &plan->summary.inputs[acl_plan_input_count(plan) + index]
               : NULL;
}

const char *acl_plan_state_next(const acl_plan *plan, size_t index)
{
    const acl_value *next =
        index < acl_plan_state_count(plan) ? plan->checked->states.items[index].next : NULL;
    return next ? next->name : NULL;
}

size_t acl_plan_output_count(const acl_plan *plan)
{
    return plan ? plan->checked->outputs.count : 0;
}

const char *acl_plan_output_name(const acl_plan *plan, size_t index)
{
    return index < acl_plan_output_count(plan) ? plan->checked->outputs.items[index].name : NULL;
}

const char *acl_plan_output_source(const acl_plan *plan, size_t index)
{
    return index < acl_plan_output_count(plan) ? plan->checked->outputs.items[index].value->name
                                               : NULL;
}

const char *acl_plan_input_alias(const acl_plan *plan, size_t input, size_t index)
{
    return input < acl_plan_input_count(plan)
               ? acl_text_at(&plan->checked->inputs.items[input].aliases, index)
               : NULL;
}

const char *acl_plan_output_alias(const acl_plan *plan, size_t output, size_t index)
{
    return output < acl_plan_output_count(plan)
               ? acl_text_at(&plan->checked->outputs.items[output].aliases, index)
               : NULL;
}

const char *acl_plan_signature(const acl_plan *plan, size_t index)
{
    return plan ? acl_text_at(&plan->checked->signatures, index) : NULL;
}

size_t acl_plan_node_count(const acl_plan *plan)
{
    return plan ? plan->checked->nodes.count : 0;
}

const acl_node_info *acl_plan_node(const acl_plan *plan, size_t index)
{
    return index < acl_plan_node_count(plan) ? &plan->summary.nodes[index] : NULL;
}

size_t acl_plan_step_count(const acl_plan *plan)
{
    return plan ? plan->summary.steps.count : 0;
}

const acl_step_info *acl_plan_step(const acl_plan *plan, size_t index)
{
    return index < acl_plan_step_count(plan) ? &plan->summary.steps.items[index] : NULL;
}

uint64_t acl_plan_weight_bytes(const acl_plan *plan)
{
    return plan ? plan->summary.weight_bytes : 0;
}

uint64_t acl_plan_peak_bytes(const acl_plan *plan)
{
    return plan ? plan->summary.peak_bytes : 0;
}

const char *acl_plan_isa(const acl_plan *plan)
{
    return plan ? acl_isa_name(acl_best_isa(plan->target.features)) : NULL;
}

int acl_plan_thread_count(const acl_plan *plan)
{
    return plan ? plan->target.threads : 0;
}

const char *acl_plan_device(const acl_plan *plan)
{
    return plan && plan->summary.uses_device ? plan->target.gpu.name : NULL;
}

uint64_t acl_plan_device_peak_bytes(const acl_plan *plan)
{
    return plan ? plan->summary.device_peak_bytes : 0;
}
