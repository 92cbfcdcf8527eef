/* A model's inputs and outputs: their shapes, whose memory they are in, and how they are shown. */

#include <string.h>

#include "runtime/flow.h"

static acl_value *copy_value(acl_arena *arena, const acl_value *value)
{
    acl_value *copy = acl_duplicate(arena, value, 1, sizeof *copy);
    copy->known = true;
    return copy;
}

void acl_open_ends(acl_flow *flow)
{
    acl_arena *arena = flow->arena;
    const acl_graph *checked = flow->root->checked;
    const size_t inputs = checked->inputs.count, outputs = checked->outputs.count;
    flow->inputs = ACL_NEW_ARRAY(arena, acl_end, inputs);
    flow->outputs = ACL_NEW_ARRAY(arena, acl_end, outputs);
    flow->input_tensors = ACL_NEW_ARRAY(arena, acl_tensor, inputs);
    flow->output_tensors = ACL_NEW_ARRAY(arena, acl_tensor, outputs);
    flow->ends = (acl_graph){.source = checked->source};
    for (size_t i = 0; i < inputs; i++) {
        acl_input input = checked->inputs.items[i];
        input.value = copy_value(arena, input.value);
        ACL_PUSH(arena, flow->ends.inputs, input);
        flow->inputs[i].tensor = &flow->input_tensors[i];
        flow->input_tensors[i].name = input.value->name;
    }
    for (size_t i = 0; i < outputs; i++) {
        acl_output output = checked->outputs.items[i];
        output.value = copy_value(arena, output.value);
        ACL_PUSH(arena, flow->ends.outputs, output);
        flow->outputs[i].tensor = &flow->output_tensors[i];
        flow->output_tensors[i].name = output.name;
    }
}

static bool is_described_by(const acl_end *end, const acl_desc *desc)
{
    return end->own.data && acl_same_shape(&end->own.desc, desc) &&
           acl_same_encoding(&end->own.desc, desc);
}

static void show(acl_flow *flow, acl_end *end, acl_value *value)
{
    const acl_tensor before = *end->tensor;
    *end->tensor =
        acl_tensor_of(before.name, &end->own.desc, end->lent ? end->lent : end->own.data);
    end->tensor->is_sized_by_run = before.is_sized_by_run;
    flow->must_present |= !acl_same_shape(&value->desc, &end->own.desc);
    flow->has_moved = true;
    value->desc = end->own.desc;
}

void acl_size_input(acl_flow *flow, size_t index, const acl_desc *desc)
{
    acl_end *end = &flow->inputs[index];
    if (is_described_by(end, desc))
        return;
    /* Should memory run out, it is left empty. */
    end->tensor->count = end->tensor->bytes = 0;
    end->tensor->data = end->lent = NULL;
    acl_slot_reserve(&flow->buffers, &end->own, desc, ACL_GROWS_SELDOM);
    show(flow, end, flow->ends.inputs.items[index].value);
}

bool acl_size_output(acl_flow *flow, acl_end *end, const acl_desc *desc, void *place,
                     acl_report *report)
{
    const bool is_same = is_described_by(end, desc);
    if (is_same && (!place || place == end->own.data))
        return true;
    const bool is_too_large = (uint64_t)acl_desc_bytes(desc) > end->lent_bytes;
    if ((!is_same && !end->tensor->is_sized_by_run) || (is_too_large && end->may_spill))
        end->lent = NULL;
    if (end->lent && is_too_large)
        return acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                                  "output '%s' is %s in this run, but its buffer has %zu bytes",
                                  end->tensor->name, acl_desc_phrase(desc).text, end->lent_bytes);
    if (end->lent && (uintptr_t)end->lent % acl_type_size(desc->type) != 0)
        return acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                                  "output '%s' is %s in this run, so its buffer must be aligned to "
                                  "%zu bytes",
                                  end->tensor->name, acl_type_name(desc->type),
                                  acl_type_size(desc->type));
    end->tensor->count = end->tensor->bytes = 0;
    if (place)
        acl_slot_lend(&flow->buffers, &end->own, desc, place);
    else
        acl_slot_reserve(&flow->buffers, &end->own, desc, ACL_GROWS_SELDOM);
    show(flow, end, flow->ends.outputs.items[end - flow->outputs].value);
    return true;
}

void acl_flow_lend(acl_flow *flow, acl_end *end, void *data, size_t bytes)
{
    end->lent = data;
    end->lent_bytes = bytes;
    end->may_spill = false;
    data = data ? data : end->own.data;
    flow->has_moved |= end->tensor->data != data;
    end->tensor->data = data;
}

static bool is_apart(const acl_end *output, const char *kind, const acl_end *other,
                     acl_report *report)
{
    if (output == other || (!output->lent && !other->lent))
        return true;
    const uintptr_t a = (uintptr_t)output->tensor->data, b = (uintptr_t)other->tensor->data;
    const bool may_fill = output->lent && output->tensor->is_sized_by_run;
    const size_t bytes = may_fill ? output->lent_bytes : output->tensor->bytes;
    return ACL_MAX(a, b) >= ACL_MIN(a + bytes, b + other->tensor->bytes) ||
           acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                              "the buffer of output '%s' overlaps that of %s '%s'; give each "
                              "output memory of its own",
                              output->tensor->name, kind, other->tensor->name);
}

/* This waits for a run, because buffers that change places overlap in the meantime. */
bool acl_ends_are_apart(acl_flow *flow, acl_report *report)
{
    for (size_t i = 0; flow->has_moved && i < flow->ends.outputs.count; i++) {
        const acl_end *output = &flow->outputs[i];
        for (size_t k = 0; k < flow->ends.inputs.count; k++)
            if (!is_apart(output, "input", &flow->inputs[k], report))
                return false;
        for (size_t k = 0; output->lent && k < flow->ends.outputs.count; k++)
            if (!is_apart(output, "output", &flow->outputs[k], report))
                return false;
    }
    flow->has_moved = false;
    return true;
}

bool acl_present(acl_flow *flow, acl_report *report)
{
    acl_graph *ends = &flow->ends;
    const acl_validation_hooks *hooks = flow->compiler.planning.validation.hooks;
    const size_t errors = acl_report_errors(report);
    if (!flow->must_present)
        return true;
    for (size_t i = 0; i < ends->outputs.count; i++) {
        ends->outputs.items[i].presentation.decoder = NULL;
        ends->outputs.items[i].presentation.labels_misfit = false;
    }
    ends->arena = flow->presenting;
    acl_arena_reset(flow->presenting);
    for (size_t i = 0; i < ends->inputs.count; i++)
        if (ends->inputs.items[i].image)
            hooks->check_image(&ends->inputs.items[i], false, report);
    for (size_t i = 0; i < ends->outputs.count; i++)
        hooks->check_presentation(ends, i, ends->outputs.items[i].anchors, false, report);
    flow->must_present = acl_report_errors(report) > errors;
    return !flow->must_present;
}
