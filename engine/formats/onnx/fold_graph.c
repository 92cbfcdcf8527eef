/* The fold's bookkeeping: counts readers, makes nodes and values, and sweeps away the unread. */

#include "passes/rewrite/qdq.h"

acl_onnx_note *acl_onnx_note_of(acl_onnx_folder *folder, const acl_value *value)
{
    while (folder->notes.count <= value->id)
        ACL_PUSH(folder->scratch, folder->notes, ACL_NEW(folder->scratch, acl_onnx_note));
    return folder->notes.items[value->id];
}

const acl_desc *acl_onnx_encoding(acl_onnx_folder *folder, const acl_value *twin)
{
    return &acl_onnx_note_of(folder, twin)->encoding;
}

typedef void visitor(acl_onnx_note *note);

/* Visits all that a node reads; and all that its branches hold, since those stay as they are. */
static void visit_reads(acl_onnx_folder *folder, const acl_node *node, visitor *visit)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            visit(acl_onnx_note_of(folder, acl_node_value(node, i)));
    for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++) {
        if (node->settings[i].from)
            visit(acl_onnx_note_of(folder, node->settings[i].from));
        const acl_branch *branch = node->settings[i].branch;
        for (size_t k = 0; branch && k < branch->results.count; k++)
            visit(acl_onnx_note_of(folder, branch->results.items[k]));
        for (size_t k = 0; branch && k < branch->nodes.count; k++) {
            const acl_node *inner = branch->nodes.items[k];
            visit_reads(folder, inner, visit);
            for (size_t result = 0; result < inner->outputs.count; result++)
                visit(acl_onnx_note_of(folder, inner->outputs.items[result]));
        }
    }
}

static void add_reader(acl_onnx_note *note)
{
    note->readers++;
}

void acl_onnx_count_readers(acl_onnx_folder *folder)
{
    const acl_graph *graph = folder->reader->graph;
    for (size_t i = 0; i < graph->nodes.count; i++)
        visit_reads(folder, graph->nodes.items[i], add_reader);
    for (size_t i = 0; i < graph->outputs.count; i++)
        add_reader(acl_onnx_note_of(folder, graph->outputs.items[i].value));
}

static acl_node *list(acl_onnx_folder *folder, acl_node *node, acl_value *x)
{
    acl_node_add_input(node, x);
    ACL_PUSH(folder->scratch, folder->nodes, node);
    return node;
}

acl_node *acl_onnx_emit(acl_onnx_folder *folder, const acl_op *op, acl_value *x)
{
    return list(folder, acl_node_create(folder->reader->graph, op, "", folder->reader->where), x);
}

acl_node *acl_onnx_emit_like(acl_onnx_folder *folder, const acl_node *model, acl_value *x)
{
    return list(folder, acl_node_copy(folder->reader->graph, model), x);
}

static acl_value *noted(acl_onnx_folder *folder, acl_value *value, const acl_desc *encoding,
                        const acl_value *namesake)
{
    acl_onnx_note *note = acl_onnx_note_of(folder, value);
    note->encoding = *encoding;
    note->namesake = namesake;
    return value;
}

acl_value *acl_onnx_new_result(acl_onnx_folder *folder, acl_node *node, const acl_desc *encoding,
                               const acl_value *namesake)
{
    return noted(folder, acl_node_add_result(folder->reader->graph, node, ""), encoding, namesake);
}

acl_value *acl_onnx_encoded_result(acl_onnx_folder *folder, acl_node *node,
                                   const acl_desc *encoding, const acl_value *namesake)
{
    acl_import_out(node, encoding);
    return acl_onnx_new_result(folder, node, encoding, namesake);
}

acl_value *acl_onnx_new_constant(acl_onnx_folder *folder, const acl_desc *desc, const void *data,
                                 const acl_value *namesake)
{
    return noted(folder, acl_import_constant(folder->reader->graph, "", desc, data), desc,
                 namesake);
}

static void keep(acl_onnx_note *note)
{
    note->live = true;
}

/* Leaves NULL in the place of each node whose results are all unread. */
static void mark(acl_onnx_folder *folder)
{
    const acl_graph *graph = folder->reader->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        keep(acl_onnx_note_of(folder, graph->inputs.items[i].value));
    for (size_t i = 0; i < graph->outputs.count; i++)
        keep(acl_onnx_note_of(folder, graph->outputs.items[i].value));
    for (size_t i = folder->nodes.count; i-- > 0;) {
        acl_node *node = folder->nodes.items[i];
        bool live = false;
        for (size_t k = 0; k < node->outputs.count; k++)
            live |= acl_onnx_note_of(folder, node->outputs.items[k])->live;
        if (!live) {
            folder->nodes.items[i] = NULL;
            continue;
        }
        visit_reads(folder, node, keep);
        for (size_t k = 0; k < node->outputs.count; k++) {
            keep(acl_onnx_note_of(folder, node->outputs.items[k]));
            node->outputs.items[k]->producer = node;
        }
    }
}

static const char *name_for(acl_onnx_folder *folder, const acl_onnx_note *note)
{
    acl_onnx_reader *reader = folder->reader;
    acl_onnx_note *owner = acl_onnx_note_of(folder, note->namesake);
    if (!note->part && !owner->live && !owner->name_is_taken) {
        owner->name_is_taken = true;
        return note->namesake->name;
    }
    const char *part = note->part ? note->part : acl_type_name(note->encoding.type);
    return acl_names_take(reader->arena, &reader->names,
                          acl_format(reader->arena, "%s.%s", note->namesake->name, part));
}

/* What stands for a value after the sweep, or NULL. Only stored integers are the same as their
 * twin: floats are of another type, or were never rounded. */
static const acl_value *survivor(acl_onnx_folder *folder, const acl_value *value)
{
    const acl_onnx_note *note = acl_onnx_note_of(folder, value);
    if (note->live)
        return value;
    bool has_heir = note->twin && !note->is_real && acl_onnx_note_of(folder, note->twin)->live;
    return has_heir ? note->twin : NULL;
}

void acl_onnx_sweep(acl_onnx_folder *folder)
{
    acl_graph *graph = folder->reader->graph;
    mark(folder);
    for (size_t i = 0; i < graph->aliases.count; i++)
        if (graph->aliases.items[i].value)
            graph->aliases.items[i].value = survivor(folder, graph->aliases.items[i].value);
    for (size_t i = 0; i < graph->values.count; i++) {
        const acl_onnx_note *note = acl_onnx_note_of(folder, graph->values.items[i]);
        if (note->live && note->namesake)
            graph->values.items[i]->name = name_for(folder, note);
    }

    size_t kept = 0;
    for (size_t i = 0; i < graph->values.count; i++) {
        acl_value *value = graph->values.items[i];
        if (acl_onnx_note_of(folder, value)->live) {
            value->id = kept;
            graph->values.items[kept++] = value;
        }
    }
    graph->values.count = kept;

    graph->nodes.count = 0;
    for (size_t i = 0; i < folder->nodes.count; i++) {
        acl_node *node = folder->nodes.items[i];
        if (node) {
            node->name = node->outputs.items[0]->name;
            acl_graph_append(graph, node);
        }
    }
}
