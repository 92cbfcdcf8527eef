/* Adds inputs, constants, nodes and outputs to a source graph. */

#include "tools/quantize/builder.h"

#include "vision/results/decoder.h"

quantize_builder quantize_builder_open(acl_arena *arena, const acl_graph *pattern)
{
    quantize_builder builder = {acl_graph_create(arena, pattern->source),
                                ACL_NEW_ARRAY(arena, acl_value *, pattern->values.count)};
    for (size_t i = 0; i < pattern->inputs.count; i++) {
        acl_input input = pattern->inputs.items[i];
        const acl_value *original = input.value;
        acl_input *copy = acl_graph_add_input(builder.graph, original->name, original->declared);
        input.value = copy->value;
        *copy = input;
        builder.values[original->id] = input.value;
        acl_names_reserve(arena, &builder.names, original->name);
    }
    for (size_t i = 0; i < pattern->values.count; i++) {
        acl_value *value = pattern->values.items[i];
        if (value->kind == ACL_RESULT)
            acl_map_put(arena, &builder.results, value->name, value);
    }
    return builder;
}

acl_value *quantize_carry(quantize_builder *builder, const acl_value *value)
{
    if (value && value->kind == ACL_CONSTANT && !builder->values[value->id])
        builder->values[value->id] =
            quantize_add_constant(builder, value->name, &value->desc, value->data);
    return value ? builder->values[value->id] : NULL;
}

acl_value *quantize_add_constant(quantize_builder *builder, const char *name, const acl_desc *desc,
                                 const void *data)
{
    name = acl_names_take(builder->graph->arena, &builder->names, name);
    return acl_graph_add_constant(builder->graph, name, desc, data);
}

acl_value *quantize_add_result(quantize_builder *builder, acl_node *node, const char *name)
{
    name = acl_names_take(builder->graph->arena, &builder->names, name);
    if (node->outputs.count == 0)
        node->name = name;
    return acl_node_add_result(builder->graph, node, name);
}

acl_node *quantize_add_copy(quantize_builder *builder, const acl_node *checked,
                            const acl_node *written)
{
    acl_node *node = acl_node_create(builder->graph, checked->op, checked->name, checked->where);
    node->out = checked->out;
    node->pin = checked->pin;
    for (size_t i = 0; i < acl_op_attribute_count(node->op); i++) {
        const acl_setting *setting = written ? &written->settings[i] : &checked->settings[i];
        const acl_value *from = setting->from && setting->from->kind == ACL_RESULT
                                    ? acl_map_get(&builder->results, setting->from->name)
                                    : NULL;
        node->settings[i] = from || setting->extent_names ? *setting : checked->settings[i];
        node->settings[i].from = quantize_carry(builder, from);
    }
    acl_graph_append(builder->graph, node);
    return node;
}

acl_node *quantize_add_step(quantize_builder *builder, const acl_op *op, acl_value *operand,
                            const char *ending)
{
    acl_node *node = acl_node_create(builder->graph, op, NULL, operand->where);
    acl_node_add_input(node, operand);
    quantize_add_result(builder, node, acl_format(node->arena, "%s.%s", operand->name, ending));
    acl_graph_append(builder->graph, node);
    return node;
}

/* A spec names its anchors in the graph that it was read from, so it needs them in this one. */
static void carry_anchors(quantize_builder *builder, acl_presentation *presentation)
{
    const acl_decoder *decoder = presentation->decoder;
    if (!decoder || !decoder->anchors)
        return;
    acl_arena *arena = builder->graph->arena;
    acl_result_spec *spec = acl_duplicate(arena, presentation->spec, 1, sizeof *spec);
    acl_key_value *anchors = &spec->keys[ACL_KEY_ANCHORS];
    anchors->constant = quantize_add_constant(
        builder, anchors->constant->name, &(acl_desc){ACL_F32, 2, {decoder->box_count, 4}},
        acl_duplicate(arena, decoder->anchors, (size_t)decoder->box_count, 4 * sizeof(float)));
    presentation->spec = spec;
}

void quantize_add_output(quantize_builder *builder, acl_value *value, const acl_output *like)
{
    acl_output output = like ? *like : (acl_output){value->name, .where = value->where};
    output.value = value;
    carry_anchors(builder, &output.presentation);
    ACL_PUSH(builder->graph->arena, builder->graph->outputs, output);
}
