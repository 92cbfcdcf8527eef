/* Drops the nodes that repeat an earlier one, as each layer of an export does with its cosines and
 * masks. A value is named by a hash of how it is made, as the weight cache names constants. */

#include <string.h>

#include "passes/rewrite/rules.h"

typedef struct naming {
    uint64_t *names;         /* by the id of a value; 0 if it has none yet */
    const uint64_t *checked; /* the same for the checked graph, from which sizes come */
} naming;

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? acl_hash(hash, text, strlen(text) + 1) : ACL_HASH_WORDS(hash, 0);
}

/* Each use of a literal is a value of its own. */
static bool is_literal(const acl_value *value)
{
    enum { LONGEST = 64 };
    return value->data && value->kind != ACL_INPUT && !value->varies &&
           value->desc.quant.count == 0 && acl_desc_count(&value->desc) <= LONGEST;
}

static uint64_t name_of(const naming *self, const acl_value *value)
{
    const acl_desc *desc = &value->desc;
    if (!is_literal(value))
        return self->names[value->id] ? self->names[value->id]
                                      : ACL_HASH_WORDS(ACL_HASH_SEED, value->id);
    const uint64_t hash =
        acl_hash_words(ACL_HASH_WORDS(ACL_HASH_SEED, desc->type, (uint64_t)desc->rank),
                       (const uint64_t *)desc->shape, (size_t)desc->rank);
    return acl_hash(hash, value->data, (size_t)acl_desc_bytes(desc));
}

/* Where the settings of a checked node come from, if they may change. */
static uint64_t hash_sources(const naming *self, uint64_t hash, const acl_node *node)
{
    for (size_t i = 0; node->written && node->op->attributes[i].name; i++) {
        const acl_setting *setting = &node->settings[i], *written = &node->written->settings[i];
        if (setting->varies && written->from)
            hash = ACL_HASH_WORDS(hash, i, self->checked[setting->from_id]);
        for (size_t k = 0; setting->varies && !written->from && k < written->count; k++)
            hash = hash_text(ACL_HASH_WORDS(hash, i), written->extent_names[k]);
    }
    return hash;
}

static uint64_t hash_result(uint64_t hash, const acl_value *result)
{
    const acl_quantisation *quant = &result->desc.quant;
    hash = ACL_HASH_WORDS(hash, result->desc.type, result->varies, (uint64_t)quant->axis);
    hash = acl_hash(hash, quant->scales, quant->count * sizeof *quant->scales);
    return acl_hash(hash, quant->zero_points, quant->count * sizeof *quant->zero_points);
}

/* Returns the node's own name, or 0 if it is like no other. */
static uint64_t name_results(const naming *self, const acl_node *node, const acl_node *sized_by)
{
    if (node->extent_rule || (node->op->flags & (ACL_OP_RANDOM | ACL_OP_CUSTOM | ACL_OP_CONTROL)))
        return 0;
    uint64_t hash = hash_text(hash_text(ACL_HASH_SEED, node->op->name), node->pin);
    hash = acl_hash_settings(ACL_HASH_WORDS(hash, node->unchecked, node->serves), node);
    hash = sized_by ? hash_sources(self, hash, sized_by) : hash;
    for (size_t i = 0; i < node->inputs.count; i++)
        hash = ACL_HASH_WORDS(hash,
                              acl_node_value(node, i) ? name_of(self, acl_node_value(node, i)) : 0);
    for (size_t i = 0; i < node->outputs.count; i++)
        hash = hash_result(hash, node->outputs.items[i]);
    for (size_t i = 0; i < node->outputs.count; i++)
        self->names[node->outputs.items[i]->id] = ACL_HASH_WORDS(hash, i);
    return hash;
}

static naming name_inputs(acl_arena *arena, const acl_graph *graph, const acl_graph *checked)
{
    uint64_t *names = ACL_NEW_ARRAY(arena, uint64_t, checked->values.count);
    const naming written = {names, names};
    for (size_t i = 0; i < checked->values.count; i++)
        names[i] = ACL_HASH_WORDS(ACL_HASH_SEED, i);
    for (size_t i = 0; i < checked->nodes.count; i++)
        name_results(&written, checked->nodes.items[i], checked->nodes.items[i]);

    const naming self = {ACL_NEW_ARRAY(arena, uint64_t, graph->values.count), names};
    for (size_t i = 0; i < checked->values.count; i++)
        if (graph->values.items[i]->kind == ACL_INPUT) /* as the shape program's results are */
            self.names[i] = names[i];
    return self;
}

typedef struct slot {
    uint64_t name;
    acl_node *node;
} slot;

void acl_drop_duplicates(acl_editor *editor)
{
    const acl_graph *graph = editor->graph;
    acl_arena *brief = acl_arena_child(graph->arena);
    const naming self = name_inputs(brief, graph, editor->checked);
    const size_t slot_count = 2 * graph->nodes.count + 1;
    slot *slots = ACL_NEW_ARRAY(brief, slot, slot_count);
    acl_value **successors = ACL_NEW_ARRAY(brief, acl_value *, graph->values.count);
    bool *stays = ACL_NEW_ARRAY(brief, bool, graph->nodes.count); /* it gives an output */
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].value->producer)
            stays[graph->outputs.items[i].value->producer->id] = true;

    for (size_t i = 0; i < graph->nodes.count; i++) {
        acl_node *node = graph->nodes.items[i];
        for (size_t k = 0; node && k < node->inputs.count; k++)
            if (acl_node_value(node, k) && successors[acl_node_value(node, k)->id])
                acl_editor_set_operand(editor, node, k, successors[acl_node_value(node, k)->id]);
        const uint64_t name = node ? name_results(&self, node, node->follows) : 0;
        if (!name || stays[i])
            continue;
        size_t at = (size_t)(name % slot_count);
        while (slots[at].node && slots[at].name != name)
            at = (at + 1) % slot_count;
        if (!slots[at].node) {
            slots[at] = (slot){name, node};
            continue;
        }
        for (size_t k = 0; k < node->outputs.count; k++)
            successors[node->outputs.items[k]->id] = slots[at].node->outputs.items[k];
        acl_editor_credit(slots[at].node, node);
        acl_editor_remove(editor, node);
    }
    acl_arena_destroy(brief);
}
