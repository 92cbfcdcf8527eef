/* Fusion after layout: what can be seen only once nodes have their back ends and their layouts. */

#include "backend/backend.h"
#include "backend/fused_group.h"
#include "backend/strips.h"
#include "graph/check.h"
#include "graph/setting.h"
#include "ops/common/rules.h"
#include "ops/common/strided.h"
#include "ops/common/window.h"
#include "ops/registry.h"
#include "ops/tensor/concat.h"
#include "passes/lower/lower.h"
#include "passes/rewrite/editor.h"
#include "passes/rewrite/rules.h"

void acl_fuse_after_layout(acl_graph *graph, bool dry, acl_report *report)
{
    static acl_rule *const rules[] = {acl_fold_channel_arithmetic, acl_fuse_residual,
                                      acl_fuse_activation};
    acl_editor editor = acl_editor_resume(graph, dry, report);
    acl_simplify_by(&editor, rules, ACL_COUNT(rules));
    acl_editor_close(&editor);
}

/* ---- Channel shuffles ------------------------------------------------------------------------ */

/* How many nodes past a shuffle are searched for its readers. */
enum { FARTHEST_READER = 64 };

static int64_t last_extent(const acl_desc *desc)
{
    return desc->shape[desc->rank - 1];
}

/* The concat of two equal halves whose channels a node shuffles on the host, or NULL. */
static acl_node *zipped_concat(const acl_editor *editor, const acl_node *node)
{
    if (node->op != &acl_op_channel_shuffle || node->backend->on_device ||
        !node->backend->channels_last || acl_node_int(node, "groups") != 2 ||
        acl_node_is_empty(node))
        return NULL;
    const acl_desc *x = acl_node_input(node, 0);
    acl_node *concat = acl_editor_sole_source(editor, node, 0);
    if (!concat || concat->op != &acl_op_concat || acl_node_channel_axis(node) != x->rank - 1 ||
        acl_type_size(x->type) > 4)
        return NULL;
    const acl_concat_params *params = concat->params;
    return params->parts == 2 && params->axis == x->rank - 1 && !params->recodes &&
                   params->part_bytes[0] == params->part_bytes[1]
               ? concat
               : NULL;
}

/* The channel at which a reader's results start, if they are whole pairs of neighbouring channels
 * of every pixel; or -1. */
static int64_t first_channel_cut(const acl_node *reader)
{
    if (reader->op != &acl_op_split && reader->op != &acl_op_slice)
        return -1;
    const acl_desc *x = acl_node_input(reader, 0);
    const int64_t pixels = acl_desc_span(x, 0, x->rank - 1);
    for (size_t i = 0; i < reader->outputs.count; i++) {
        const acl_desc *part = acl_node_output(reader, i);
        if (last_extent(part) % 2 != 0 || acl_desc_span(part, 0, part->rank - 1) != pixels)
            return -1;
    }
    if (reader->op == &acl_op_split)
        return ((const acl_concat_params *)reader->params)->axis == x->rank - 1 ? 0 : -1;
    const acl_ints steps = acl_node_ints(reader, "steps");
    for (size_t i = 0; i < steps.count; i++)
        if (steps.items[i] < 0) /* it reverses an axis whose extent is 1, until a reshape */
            return -1;
    const acl_strided_params *copy = reader->params;
    const bool is_cut = copy->rank == 2 && copy->shape[0] == pixels &&
                        copy->strides[0] == last_extent(x) && copy->strides[1] == 1;
    return is_cut && copy->start % 2 == 0 ? copy->start : -1;
}

/* The readers of a shuffle, if all of them only cut its channels. */
static acl_node_list find_cutters(const acl_editor *editor, const acl_node *shuffle)
{
    const acl_node_list *nodes = &editor->graph->nodes;
    const acl_value *shuffled = shuffle->outputs.items[0];
    acl_node_list found = {0};
    for (size_t i = shuffle->id; i < ACL_MIN(shuffle->id + FARTHEST_READER, nodes->count); i++) {
        acl_node *node = nodes->items[i];
        if (node && acl_node_value(node, 0) == shuffled && node->backend == shuffle->backend &&
            first_channel_cut(node) >= 0 && acl_editor_assume_sizes(editor, node))
            ACL_PUSH(editor->graph->arena, found, node);
    }
    return found.count == acl_editor_uses(editor, shuffled) ? found : (acl_node_list){0};
}

static void make_zip(acl_editor *editor, acl_node *concat, acl_node *shuffle)
{
    const acl_node_list cutters = find_cutters(editor, shuffle);
    acl_value *halves[] = {acl_node_value(concat, 0), acl_node_value(concat, 1)};
    acl_node *zip = acl_editor_collapse(editor, shuffle, &acl_op_zip, halves, ACL_COUNT(halves));
    ACL_LIST(int64_t) firsts = {0};
    ACL_LIST(int64_t) widths = {0};
    if (cutters.count == 0)
        ACL_PUSH(zip->arena, firsts, 0);
    else
        zip->outputs.count = 0;
    for (size_t i = 0; i < cutters.count; i++) {
        acl_node *cutter = cutters.items[i];
        int64_t channel = first_channel_cut(cutter);
        for (size_t k = 0; k < cutter->outputs.count; k++) {
            acl_value *part = cutter->outputs.items[k];
            part->producer = zip;
            ACL_PUSH(zip->arena, zip->outputs, part);
            ACL_PUSH(zip->arena, firsts, channel / 2);
            channel += last_extent(&part->desc);
        }
        acl_editor_credit(zip, cutter);
        acl_editor_remove(editor, cutter);
    }
    for (size_t i = 0; i < zip->outputs.count; i++)
        ACL_PUSH(zip->arena, widths, last_extent(acl_node_output(zip, i)));
    acl_node_set_int(zip, "columns", last_extent(&halves[0]->desc));
    acl_node_set_ints(zip, "firsts", firsts.items, firsts.count);
    acl_node_set_ints(zip, "widths", widths.items, widths.count);
    acl_editor_check(editor, zip);
    zip->backend = shuffle->backend;
    zip->reason = shuffle->reason;
}

void acl_zip_shuffles(acl_graph *graph, const acl_map *known_to_vary, acl_report *report)
{
    acl_editor editor = acl_editor_resume(graph, true, report);
    editor.known_to_vary = known_to_vary;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        acl_node *node = graph->nodes.items[i];
        acl_node *concat = node ? zipped_concat(&editor, node) : NULL;
        if (concat)
            make_zip(&editor, concat, node);
    }
    acl_editor_close(&editor);
}

/* ---- Tied weights ---------------------------------------------------------------------------- */

/* Two values have the same key where a file casts or dequantises a tensor once for each reader. */
static bool are_one_table(const acl_value *a, const acl_value *b)
{
    return a == b || (a->key && a->key == b->key && acl_same_shape(&a->desc, &b->desc));
}

void acl_find_tied_weights(acl_graph *graph)
{
    acl_node_list layers = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        acl_node *node = graph->nodes.items[i];
        if (node->op == &acl_op_fully_connected && !acl_node_flag(node, "transposed") &&
            acl_may_be_strips(acl_node_value(node, 1)))
            ACL_PUSH(graph->arena, layers, node);
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        acl_value *table = node->op == &acl_op_gather ? acl_node_value(node, 0) : NULL;
        if (!table || !acl_may_be_strips(table) || acl_node_axis(node) != 0)
            continue;
        for (size_t k = 0; k < layers.count; k++) {
            acl_value *weights = acl_node_value(layers.items[k], 1);
            if (layers.items[k]->backend != node->backend || !are_one_table(table, weights))
                continue;
            node->inputs.items[0].value = weights;
            weights->is_tied = true;
        }
    }
}

/* ---- Fused groups ---------------------------------------------------------------------------- */

static bool is_member(const acl_fused_group *group, const acl_node *node)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->members[i] == node)
            return true;
    return false;
}

/* The last member's result always counts, so that a group has one even if nothing reads it. */
static bool is_seen_outside(const acl_fused_group *group, const acl_readers *readers, size_t member)
{
    const acl_users *list = &readers->of[group->members[member]->outputs.items[0]->id];
    for (size_t i = 0; i < list->count; i++)
        if (!is_member(group, list->items[i]))
            return true;
    return member + 1 == group->count;
}

static void take_operands(acl_node *node, acl_fused_group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        const acl_node *member = group->members[i];
        group->first_operands[i] = node->inputs.count;
        for (size_t k = 0; k < member->inputs.count; k++) {
            acl_value *value = acl_node_value(member, k);
            acl_node_add_input(node, value && !is_member(group, value->producer) ? value : NULL);
        }
    }
}

/* Leaves NULL in the places of the other members. */
static void make_group(acl_graph *graph, acl_fused_group *group, const acl_readers *readers)
{
    const acl_node *first = group->members[0];
    acl_node *node = acl_node_create(graph, &acl_op_fused_group, first->name, first->where);
    node->params = group;
    node->backend = first->backend;
    node->reason = first->reason;
    take_operands(node, group);
    for (size_t i = 0; i < group->count; i++) {
        const acl_node *member = group->members[i];
        acl_editor_credit(node, member);
        node->multiply_adds += ACL_MIN(member->multiply_adds, INT64_MAX - node->multiply_adds);
        readers->is_taken[member->id] = true;
        graph->nodes.items[member->id] = NULL;
        if (!is_seen_outside(group, readers, i))
            continue;
        if (node->outputs.count == 0)
            graph->nodes.items[member->id] = node;
        member->outputs.items[0]->producer = node;
        ACL_PUSH(graph->arena, node->outputs, member->outputs.items[0]);
    }
}

void acl_fuse_groups(acl_graph *graph, const acl_target *target)
{
    acl_arena *scratch = acl_arena_child(graph->arena);
    const acl_readers readers = {acl_list_users(scratch, graph),
                                 ACL_NEW_ARRAY(scratch, bool, graph->nodes.count)};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        if (readers.is_taken[i] || !node->backend || !node->backend->find_group)
            continue;
        acl_fused_group group = {0};
        group.count = node->backend->find_group(node, &readers, target, group.members);
        if (group.count > 1)
            make_group(graph, acl_duplicate(graph->arena, &group, 1, sizeof group), &readers);
    }
    acl_arena_destroy(scratch);
    acl_editor_close(&(acl_editor){.graph = graph});
}
