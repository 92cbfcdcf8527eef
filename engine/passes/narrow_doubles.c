/* Copies a source graph with f32 in place of f64: in its declarations, in its constants' data, and
 * in the attributes that name a type. Every other double follows from those. */

#include "passes/narrow_doubles.h"

#include "formats/import.h"
#include "graph/result_keys.h"
#include "graph/setting.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"

static bool has_bitcast(const acl_graph *source)
{
    for (size_t i = 0; i < source->values.count; i++)
        if (source->values.items[i]->producer &&
            source->values.items[i]->producer->op == &acl_op_bitcast)
            return true;
    return false;
}

static acl_value *own(const acl_graph *copy, const acl_value *value)
{
    return value ? copy->values.items[value->id] : NULL;
}

/* Makes a list of the copy its own, so that changing it leaves the source alone. */
#define UNSHARE(copy, list)                                                                        \
    ((list).items =                                                                                \
         acl_duplicate((copy)->arena, (list).items, (list).count, sizeof *(list).items),           \
     (list).capacity = (list).count)

static const acl_declaration *copy_declaration(const acl_graph *copy,
                                               const acl_declaration *original)
{
    if (!original)
        return NULL;
    acl_declaration *declared = acl_duplicate(copy->arena, original, 1, sizeof *declared);
    if (declared->desc.type == ACL_F64)
        declared->desc.type = ACL_F32;
    declared->scales = own(copy, declared->scales);
    declared->zero_points = own(copy, declared->zero_points);
    return declared;
}

static void copy_nodes(acl_graph *copy, acl_node_list *nodes);

static const acl_branch *copy_branch(acl_graph *copy, const acl_branch *original)
{
    acl_branch *branch = acl_duplicate(copy->arena, original, 1, sizeof *branch);
    UNSHARE(copy, branch->parameters);
    UNSHARE(copy, branch->results);
    for (size_t i = 0; i < branch->parameters.count; i++)
        branch->parameters.items[i] = own(copy, branch->parameters.items[i]);
    for (size_t i = 0; i < branch->results.count; i++)
        branch->results.items[i] = own(copy, branch->results.items[i]);
    copy_nodes(copy, &branch->nodes);
    return branch;
}

static acl_node *copy_node(acl_graph *copy, const acl_node *original)
{
    acl_node *node = acl_node_copy(copy, original);
    node->out = copy_declaration(copy, node->out);
    for (size_t i = 0; i < original->inputs.count; i++) {
        ACL_PUSH(copy->arena, node->inputs, original->inputs.items[i]);
        node->inputs.items[i].value = own(copy, acl_node_value(original, i));
    }
    for (size_t i = 0; i < original->outputs.count; i++) {
        ACL_PUSH(copy->arena, node->outputs, own(copy, original->outputs.items[i]));
        node->outputs.items[i]->producer = node;
    }
    for (size_t i = 0, count = node->op ? acl_op_attribute_count(node->op) : 0; i < count; i++) {
        acl_setting *setting = &node->settings[i];
        setting->from = own(copy, setting->from);
        if (setting->branch)
            setting->branch = copy_branch(copy, setting->branch);
        if (acl_setting_names_f64(node, i))
            acl_node_set_word(node, node->op->attributes[i].name, "f32");
    }
    return node;
}

static void copy_nodes(acl_graph *copy, acl_node_list *nodes)
{
    UNSHARE(copy, *nodes);
    for (size_t i = 0; i < nodes->count; i++)
        nodes->items[i] = copy_node(copy, nodes->items[i]);
}

static void copy_values(acl_graph *copy, const acl_graph *source)
{
    UNSHARE(copy, copy->values);
    for (size_t i = 0; i < copy->values.count; i++)
        copy->values.items[i] =
            acl_duplicate(copy->arena, source->values.items[i], 1, sizeof(acl_value));
    for (size_t i = 0; i < copy->values.count; i++) {
        acl_value *value = copy->values.items[i];
        value->declared = copy_declaration(copy, value->declared);
        if (value->desc.type != ACL_F64)
            continue;
        value->desc.type = ACL_F32;
        if (acl_has_contents(value))
            acl_set_lazy_converted(copy, value, source->values.items[i]);
    }
}

static void copy_output(const acl_graph *copy, acl_output *output)
{
    output->value = own(copy, output->value);
    if (!output->presentation.spec)
        return;
    acl_result_spec *spec = acl_duplicate(copy->arena, output->presentation.spec, 1, sizeof *spec);
    spec->keys[ACL_KEY_ANCHORS].constant = own(copy, spec->keys[ACL_KEY_ANCHORS].constant);
    output->presentation.spec = spec;
}

acl_graph *acl_narrow_doubles(acl_graph *source)
{
    if (!acl_has_doubles(source) || has_bitcast(source))
        return source;
    acl_graph *copy = acl_duplicate(source->arena, source, 1, sizeof *copy);
    copy->files_arena = source->arena; /* so that large constants are converted as they are read */
    copy_values(copy, source);
    copy_nodes(copy, &copy->nodes);
    UNSHARE(copy, copy->inputs);
    UNSHARE(copy, copy->outputs);
    UNSHARE(copy, copy->states);
    UNSHARE(copy, copy->aliases);
    for (size_t i = 0; i < copy->inputs.count; i++)
        copy->inputs.items[i].value = own(copy, copy->inputs.items[i].value);
    for (size_t i = 0; i < copy->outputs.count; i++)
        copy_output(copy, &copy->outputs.items[i]);
    for (size_t i = 0; i < copy->states.count; i++) {
        acl_state *state = &copy->states.items[i];
        *state = (acl_state){own(copy, state->value), own(copy, state->initial),
                             own(copy, state->next), state->where};
    }
    for (size_t i = 0; i < copy->aliases.count; i++)
        copy->aliases.items[i].value = own(copy, copy->aliases.items[i].value);
    return copy;
}
