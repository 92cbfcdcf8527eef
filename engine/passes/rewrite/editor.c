/* Copies a checked graph, and edits it while keeping each value's use count up to date. */

#include "passes/rewrite/editor.h"

#include <string.h>

#include "graph/check.h"
#include "graph/setting.h"
#include "graph/uses.h"
#include "ops/registry.h"

static size_t *use_count(acl_editor *editor, const acl_value *value)
{
    while (editor->uses.count <= value->id)
        ACL_PUSH(editor->graph->arena, editor->uses, 0);
    return &editor->uses.items[value->id];
}

size_t acl_editor_uses(const acl_editor *editor, const acl_value *value)
{
    return value->id < editor->uses.count ? editor->uses.items[value->id] : 0;
}

/* Exporters give a shared weight a name for each reader. The passes must see that it is shared. */
static const acl_value *first_name_of(const acl_value *value)
{
    enum { MOST_NAMES = 8 };
    for (int i = 0; i < MOST_NAMES && value->fixed && !value->varies && value->producer &&
                    value->producer->op == &acl_op_identity;
         i++)
        value = acl_node_value(value->producer, 0);
    return value;
}

static void copy_node(acl_graph *graph, const acl_node *original)
{
    acl_node *node = acl_node_copy(graph, original);
    ACL_PUSH(graph->arena, node->origins, original);
    node->follows = acl_node_sizes_vary(original) ? original : NULL;
    if (node->out) { /* the shape has been checked, and layouts will change it */
        acl_declaration *out = acl_duplicate(graph->arena, node->out, 1, sizeof *out);
        out->has_shape = false;
        node->out = out;
    }
    for (size_t i = 0; i < original->inputs.count; i++) {
        const acl_value *value = acl_node_value(original, i);
        acl_node_add_input(node, value ? graph->values.items[first_name_of(value)->id] : NULL);
    }
    for (size_t i = 0; i < original->outputs.count; i++) {
        acl_value *result = graph->values.items[original->outputs.items[i]->id];
        result->producer = node;
        ACL_PUSH(graph->arena, node->outputs, result);
    }
    acl_graph_append(graph, node);
}

static acl_value *copy_value(acl_arena *arena, const acl_value *checked)
{
    acl_value *value = acl_duplicate(arena, checked, 1, sizeof *value);
    value->producer = NULL;
    value->storage = NULL; /* the checked graph has the data too */
    if (value->is_assumed) {
        value->varies = value->shape_varies = value->is_evaluated = false;
    } else if (value->varies) {
        value->kind = value->is_evaluated ? ACL_INPUT : ACL_RESULT;
        value->fixed = false;
        value->data = NULL;
        value->lazy = NULL;
    }
    if (acl_has_contents(value))
        value->kind = ACL_CONSTANT;
    return value;
}

acl_editor acl_editor_open(acl_arena *arena, const acl_graph *checked, bool dry, acl_report *report)
{
    acl_graph *graph = acl_graph_create(arena, checked->source);
    graph->files_arena = checked->files_arena;
    for (size_t i = 0; i < checked->values.count; i++)
        ACL_PUSH(arena, graph->values, copy_value(arena, checked->values.items[i]));
    acl_value **values = graph->values.items;
    for (size_t i = 0; i < acl_graph_entry_count(checked); i++) {
        acl_input input = i < checked->inputs.count ? checked->inputs.items[i] : (acl_input){0};
        input.value = values[acl_graph_entry(checked, i)->id];
        ACL_PUSH(arena, graph->inputs, input);
    }
    for (size_t i = 0; i < checked->nodes.count; i++) {
        const acl_node *node = checked->nodes.items[i];
        bool is_needed = false;
        for (size_t k = 0; k < node->outputs.count; k++)
            is_needed |= values[node->outputs.items[k]->id]->kind == ACL_RESULT;
        if (is_needed)
            copy_node(graph, node);
    }
    for (size_t i = 0; i < acl_graph_exit_count(checked); i++) {
        const acl_value *value = acl_graph_exit(checked, i);
        acl_output output =
            i < checked->outputs.count ? checked->outputs.items[i] : (acl_output){value->name};
        output.value = values[value->id];
        ACL_PUSH(arena, graph->outputs, output);
    }
    acl_editor editor = acl_editor_resume(graph, dry, report);
    editor.checked = checked;
    return editor;
}

acl_editor acl_editor_resume(acl_graph *graph, bool dry, acl_report *report)
{
    const size_t count = graph->values.count;
    acl_editor editor = {.graph = graph, .dry = dry, .report = report};
    editor.uses.items = acl_count_uses(graph->arena, graph);
    editor.uses.count = editor.uses.capacity = count;
    return editor;
}

acl_graph *acl_editor_close(acl_editor *editor)
{
    acl_graph *graph = editor->graph;
    size_t slots = graph->nodes.count;
    graph->nodes.count = 0;
    for (size_t i = 0; i < slots; i++)
        if (graph->nodes.items[i])
            acl_graph_append(graph, graph->nodes.items[i]);
    return graph;
}

acl_node *acl_editor_source(const acl_node *node, size_t operand)
{
    const acl_value *value = acl_node_value(node, operand);
    acl_node *source = value ? value->producer : NULL;
    return source && acl_same_placement(source, node) ? source : NULL;
}

acl_node *acl_editor_sole_source(const acl_editor *editor, const acl_node *node, size_t operand)
{
    acl_node *source = acl_editor_source(node, operand);
    const bool is_sole = source && source->outputs.count == 1 &&
                         acl_editor_uses(editor, source->outputs.items[0]) == 1;
    return is_sole ? source : NULL;
}

void acl_editor_set_operand(acl_editor *editor, acl_node *node, size_t operand, acl_value *value)
{
    while (node->inputs.count <= operand)
        acl_node_add_input(node, NULL);
    acl_value *old = node->inputs.items[operand].value;
    node->inputs.items[operand].value = value;
    if (value)
        ++*use_count(editor, value);
    if (old)
        --*use_count(editor, old);
}

void acl_editor_set_output(acl_editor *editor, size_t output, acl_value *value)
{
    acl_value **shown = &editor->graph->outputs.items[output].value;
    --*use_count(editor, *shown);
    ++*use_count(editor, value);
    *shown = value;
}

static void drop_use(void *editor, const acl_value *value, const acl_node *user)
{
    (void)user;
    --*use_count(editor, value);
}

void acl_editor_remove(acl_editor *editor, acl_node *node)
{
    acl_visit_node_uses(node, drop_use, editor);
    for (size_t i = 0; i < node->inputs.count; i++)
        node->inputs.items[i].value = NULL;
    editor->graph->nodes.items[node->id] = NULL;
}

/* From a node that is gone. The shorter list joins the longer, or a chain of fusions would copy
 * its origins again at each. */
static void take_origins(acl_node *successor, acl_node *gone)
{
    if (gone->origins.count <= successor->origins.count) {
        acl_editor_credit(successor, gone);
        return;
    }
    const acl_node before = *successor;
    successor->origins = gone->origins;
    gone->origins = before.origins;
    acl_editor_credit(successor, &before);
}

static void take_place(acl_editor *editor, acl_node *node, acl_node *old)
{
    acl_editor_remove(editor, old);
    node->id = old->id;
    editor->graph->nodes.items[node->id] = node;
    node->outputs = old->outputs;
    for (size_t i = 0; i < node->outputs.count; i++)
        node->outputs.items[i]->producer = node;
    take_origins(node, old);
}

void acl_editor_absorb(acl_editor *editor, acl_node *survivor, acl_node *follower)
{
    editor->graph->nodes.items[survivor->id] = NULL;
    take_place(editor, survivor, follower);
    acl_editor_check(editor, survivor);
}

acl_node *acl_editor_replace(acl_editor *editor, acl_node *old, const acl_op *op)
{
    acl_node *node = acl_node_create(editor->graph, op, old->name, old->where);
    node->pin = old->pin;
    node->pin_where = old->pin_where;
    node->out = old->out;
    take_place(editor, node, old);
    return node;
}

static bool is_dead(const acl_editor *editor, const acl_node *node)
{
    for (size_t i = 0; i < node->outputs.count; i++)
        if (acl_editor_uses(editor, node->outputs.items[i]) > 0)
            return false;
    return editor->graph->nodes.items[node->id] == node;
}

void acl_editor_remove_dead_nodes(acl_editor *editor)
{
    const acl_node_list *nodes = &editor->graph->nodes;
    for (size_t i = nodes->count; i-- > 0;)
        if (nodes->items[i] && is_dead(editor, nodes->items[i]))
            acl_editor_remove(editor, nodes->items[i]);
}

void acl_editor_release(acl_editor *editor, const acl_value *value, acl_node *successor)
{
    acl_node *node = value ? value->producer : NULL;
    if (!node || !is_dead(editor, node))
        return;
    editor->graph->nodes.items[node->id] = NULL;
    take_origins(successor, node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        acl_editor_set_operand(editor, node, i, NULL);
        acl_editor_release(editor, operand, successor);
    }
}

acl_node *acl_editor_collapse(acl_editor *editor, acl_node *old, const acl_op *op,
                              acl_value *const *operands, size_t count)
{
    const acl_use *read =
        acl_duplicate(editor->graph->arena, old->inputs.items, old->inputs.count, sizeof *read);
    acl_node *node = acl_editor_replace(editor, old, op);
    for (size_t i = 0; i < count; i++)
        acl_editor_set_operand(editor, node, i, operands[i]);
    for (size_t i = 0; i < old->inputs.count; i++)
        acl_editor_release(editor, read[i].value, node);
    return node;
}

/* Sees to it that a gap follows soon after `next`. If none does, all the later nodes get gaps too,
 * so that this is seldom needed. */
static void make_room(acl_graph *graph, const acl_node *next)
{
    enum { FARTHEST = 32, GAPS = 3 };
    acl_node_list *nodes = &graph->nodes;
    for (size_t id = next->id; id < next->id + FARTHEST; id++)
        if (id == nodes->count || !nodes->items[id])
            return;
    const size_t count = nodes->count - next->id;
    acl_node **later = acl_duplicate(graph->arena, nodes->items + next->id, count, sizeof *later);
    nodes->count = next->id;
    for (size_t i = 0; i < count; i++) {
        if (!later[i])
            continue;
        acl_graph_append(graph, later[i]);
        for (int gap = 0; gap < GAPS; gap++)
            ACL_PUSH(graph->arena, *nodes, NULL);
    }
}

acl_node *acl_editor_insert(acl_editor *editor, acl_node *next, const acl_op *op,
                            acl_value *const *operands, size_t count)
{
    acl_graph *graph = editor->graph;
    acl_node *node = acl_node_create(graph, op, next->name, next->where);
    node->pin = next->pin;
    node->pin_where = next->pin_where;
    acl_editor_credit(node, next);
    for (size_t i = 0; i < count; i++)
        acl_editor_set_operand(editor, node, i, operands[i]);
    acl_node_add_result(graph, node, next->name);

    /* Each node moves up by one, as far as the next gap. */
    make_room(graph, next);
    acl_node *moved = node;
    for (size_t id = next->id; moved; id++) {
        if (id == graph->nodes.count)
            ACL_PUSH(graph->arena, graph->nodes, NULL);
        acl_node *displaced = graph->nodes.items[id];
        graph->nodes.items[id] = moved;
        moved->id = id;
        moved = displaced;
    }
    return node;
}

acl_value *acl_editor_reshaped(acl_editor *editor, acl_node *next, acl_value *value,
                               const int64_t *shape, size_t rank, const acl_extent_rule *rule)
{
    if (!rule && (size_t)value->desc.rank == rank &&
        memcmp(value->desc.shape, shape, rank * sizeof *shape) == 0)
        return value;
    acl_node *node = acl_editor_insert(editor, next, &acl_op_reshape, &value, 1);
    acl_node_set_ints(node, "shape", shape, rank);
    node->extent_rule = rule;
    acl_editor_check(editor, node);
    return node->outputs.items[0];
}

acl_value *acl_editor_transposed(acl_editor *editor, acl_node *next, acl_value *value,
                                 const int64_t *perm)
{
    acl_node *node = acl_editor_insert(editor, next, &acl_op_transpose, &value, 1);
    acl_node_set_ints(node, "perm", perm, (size_t)value->desc.rank);
    acl_editor_check(editor, node);
    return node->outputs.items[0];
}

static bool has_origin(const acl_node *node, const acl_node *origin)
{
    for (size_t i = node->origins.count; i > 0 && node->origins.items[i - 1]->id >= origin->id; i--)
        if (node->origins.items[i - 1] == origin)
            return true;
    return false;
}

/* Origins stay in the order in which they were written. */
void acl_editor_credit(acl_node *node, const acl_node *replaced)
{
    for (size_t i = 0; i < replaced->origins.count; i++) {
        const acl_node *origin = replaced->origins.items[i];
        if (has_origin(node, origin))
            continue;
        size_t at = node->origins.count;
        ACL_PUSH(node->arena, node->origins, origin);
        for (; at > 0 && node->origins.items[at - 1]->id > origin->id; at--)
            node->origins.items[at] = node->origins.items[at - 1];
        node->origins.items[at] = origin;
    }
}

void acl_editor_check(const acl_editor *editor, acl_node *node)
{
    acl_node_check(node, editor->report);
}

bool acl_editor_rely_on(acl_editor *editor, bool (*holds)(const void *, const acl_graph *),
                        const void *context, size_t bytes)
{
    acl_graph *graph = editor->graph;
    if (!editor->checked || !holds(context, editor->checked))
        return false;
    const acl_guard_test guard = {holds, acl_duplicate(graph->arena, context, 1, bytes)};
    ACL_PUSH(graph->arena, graph->guards, guard);
    return true;
}

bool acl_editor_assume_sizes(const acl_editor *editor, const acl_node *node)
{
    if (!node->follows)
        return true;
    const char *name = node->follows->outputs.items[0]->name;
    if (!editor->known_to_vary || acl_map_get(editor->known_to_vary, name))
        return false;
    ((acl_node *)node->follows)->sizes_are_assumed = true;
    return true;
}

/* A cast that a pass added has the shape of what was written. */
static size_t checked_id(const acl_value *value)
{
    while (value->producer && value->producer->op == &acl_op_cast && value->producer->serves)
        value = acl_node_value(value->producer, 0);
    return value->id;
}

typedef struct known_width {
    size_t value;
    int64_t width;
} known_width;

static bool has_width(const void *context, const acl_graph *checked)
{
    const known_width *known = context;
    if (known->value >= checked->values.count)
        return false;
    const acl_desc *desc = &checked->values.items[known->value]->desc;
    return desc->shape[desc->rank - 1] == known->width;
}

bool acl_editor_assume_width(acl_editor *editor, const acl_value *value)
{
    const known_width known = {checked_id(value), value->desc.shape[value->desc.rank - 1]};
    return !value->shape_varies || acl_editor_rely_on(editor, has_width, &known, sizeof known);
}

acl_value *acl_editor_constant(acl_editor *editor, const char *name, const acl_desc *desc,
                               bool wanted, void **data)
{
    acl_value *constant = acl_graph_add_constant(editor->graph, name, desc, NULL);
    *data = NULL;
    if (wanted) {
        constant->storage = acl_arena_child(editor->graph->arena);
        *data = acl_allocate_buffer(constant->storage, (uint64_t)acl_desc_bytes(desc));
        constant->data = *data;
    }
    return constant;
}
