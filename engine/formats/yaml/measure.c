/* Holds what aliases, blocks and repeats would expand to against the limits, building nothing.
 *
 * Work is counted in items. The body of a repeat is walked once, and counts many times. */

#include "formats/yaml/entry.h"

/* What a node costs beyond its items, and how many bytes of text cost as much as an item. */
#define ENTRY_WORK 4
#define BYTES_PER_ITEM 16
/* What it costs to walk a node of a block here, which a repeat does only once. */
#define WALK_WORK 32

typedef enum excess { NONE, WORK, NESTING, NODES, BLOCK_DEPTH } excess;

typedef struct tally {
    acl_yaml_reader *reader;
    int64_t work, nodes;
} tally;

/* `times` is at most ACL_YAML_MAX_WORK * ACL_MAX_NODES, so the product is taken with care. */
static excess spend(tally *t, int64_t work, int64_t times)
{
    if (times > ACL_YAML_MAX_WORK)
        return WORK;
    t->work += work * times;
    return t->work > ACL_YAML_MAX_WORK ? WORK : NONE;
}

static excess weigh(tally *t, acl_yaml_ref ref, int64_t times, int depth)
{
    const acl_yaml_item *item = ref.item;
    if (item->kind != ACL_YAML_LIST && item->kind != ACL_YAML_MAPPING)
        return spend(t, 1 + item->count / BYTES_PER_ITEM, times);
    if (depth == ACL_YAML_MAX_NESTING)
        return NESTING;
    excess found = spend(t, 1, times);
    for (size_t i = 0; !found && i < item->count; i++)
        found = weigh(t, acl_yaml_child(t->reader, ref, i), times, depth + 1);
    return found;
}

static excess weigh_entry(tally *t, const acl_yaml_scope *scope, size_t index, int64_t times);

static excess weigh_body(tally *t, const acl_yaml_scope *inner, int64_t times)
{
    const acl_yaml_block *block = inner->block;
    if (inner->depth > ACL_YAML_MAX_BLOCK_DEPTH)
        return BLOCK_DEPTH;
    excess found = spend(t, (int64_t)block->parameter_count, times);
    if (!found)
        found = spend(t, WALK_WORK * (int64_t)inner->nodes->count, 1);
    if (!found && block->constants)
        found = weigh(t, (acl_yaml_ref){block->constants, inner}, times, 0);
    if (!found && block->outputs)
        found =
            weigh(t, acl_yaml_resolve(t->reader, (acl_yaml_ref){block->outputs, inner}), times, 0);
    for (size_t i = 0; !found && i < inner->nodes->count; i++)
        found = weigh_entry(t, inner, i, times);
    return found;
}

static excess weigh_entry(tally *t, const acl_yaml_scope *scope, size_t index, int64_t times)
{
    acl_yaml_field fields[ACL_YAML_MAX_FIELDS];
    acl_yaml_entry entry = acl_yaml_read_entry(t->reader, scope, index, fields);
    bool is_there = !entry.undecided && !entry.skipped && entry.count > 0;
    if (is_there)
        times *= entry.count;
    if (is_there && !entry.block && (t->nodes += times) > ACL_MAX_NODES)
        return NODES;
    excess found = spend(t, ENTRY_WORK, times);
    if (!found)
        found = weigh(t, entry.mapping, times, 0);
    if (found || !is_there)
        return found;

    acl_yaml_scope inner;
    acl_yaml_ref arguments[ACL_YAML_MAX_PARAMETERS];
    if (entry.block) {
        acl_yaml_enter_block(t->reader, scope, &entry, &inner, arguments);
        return weigh_body(t, &inner, times);
    }
    for (size_t i = 0; !found && entry.op && i < acl_op_attribute_count(entry.op); i++)
        if (acl_yaml_enter_branch(t->reader, scope, &entry, i, &inner, arguments))
            found = weigh_body(t, &inner, times);
    return found;
}

static bool refuse(acl_yaml_reader *reader, acl_yaml_item *item, excess found)
{
    static const struct {
        const char *what;
        int limit;
        const char *unit;
    } limits[] = {
        [WORK] = {"aliases, blocks and repeats expand", ACL_YAML_MAX_WORK, "keys and values"},
        [NESTING] = {"aliases and parameters nest", ACL_YAML_MAX_NESTING, "levels"},
        [NODES] = {"the graph grows", ACL_MAX_NODES, "nodes"},
        [BLOCK_DEPTH] = {"blocks nest", ACL_YAML_MAX_BLOCK_DEPTH, "levels"},
    };
    return acl_report_error(reader->report, acl_yaml_item_where(reader->graph->source, item),
                            "%s past the limit of %d %s here", limits[found].what,
                            limits[found].limit, limits[found].unit);
}

bool acl_yaml_document_fits(acl_yaml_reader *reader, acl_yaml_ref root)
{
    tally t = {reader};
    for (size_t i = 0; i < root.item->count; i++) {
        excess found = weigh(&t, acl_yaml_child(reader, root, i), 1, 1);
        if (found)
            return refuse(reader, &root.item->children[i - i % 2], found);
    }
    return true;
}

bool acl_yaml_nodes_fit(acl_yaml_reader *reader, const acl_yaml_scope *top)
{
    tally t = {reader};
    excess found = NONE;
    size_t next = 0;
    reader->quiet = true;
    while (!found && next < top->nodes->count)
        found = weigh_entry(&t, top, next++, 1);
    reader->quiet = false;
    return !found || refuse(reader, &top->nodes->children[next - 1], found);
}
