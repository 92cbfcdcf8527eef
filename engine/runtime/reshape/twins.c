/* Sorts nodes into kinds, and compares those of one kind. */

#include "runtime/reshape/twins.h"

#include <string.h>

#include "graph/check.h"
#include "graph/setting.h"

static bool has_new_settings(const acl_node *node)
{
    return node->written || node->extent_rule;
}

bool acl_same_data(const acl_value *a, const acl_value *b)
{
    return a->data == b->data ||
           (a->data && b->data && memcmp(a->data, b->data, (size_t)acl_desc_bytes(&a->desc)) == 0);
}

bool acl_same_extents(const acl_desc *a, const acl_desc *b)
{
    bool same = true;
    for (int axis = 0; axis < a->rank; axis++)
        same &= a->shape[axis] == b->shape[axis];
    return same;
}

bool acl_same_settings(const acl_node *a, const acl_node *b)
{
    for (size_t i = 0; a->op->attributes && a->op->attributes[i].name; i++)
        if (!acl_same_setting(&a->settings[i], &b->settings[i]))
            return false;
    return true;
}

/* For two nodes of one kind: whether they give the same results now. */
static bool have_same_operands(const acl_node *a, const acl_node *b)
{
    const bool reads = acl_node_is_evaluated(a) && acl_operands_read(a) > 0;
    for (size_t i = 0; i < a->inputs.count; i++) {
        const acl_value *own = a->inputs.items[i].value, *other = b->inputs.items[i].value;
        if (own != other &&
            (!acl_same_extents(&own->desc, &other->desc) || (reads && !acl_same_data(own, other))))
            return false;
    }
    return !has_new_settings(a) || acl_same_settings(a, b);
}

/* Whether two nodes differ at most in what a reshape changes. */
static bool are_of_one_kind(const acl_node *a, const acl_node *b)
{
    bool same = a->op == b->op && a->backend == b->backend && a->inputs.count == b->inputs.count &&
                a->outputs.count == b->outputs.count &&
                acl_node_is_evaluated(a) == acl_node_is_evaluated(b) &&
                has_new_settings(a) == has_new_settings(b) &&
                a->implied_count == b->implied_count && acl_same_settings(a, b);
    for (size_t i = 0; same && i < a->inputs.count; i++) {
        const acl_value *own = acl_node_value(a, i), *other = acl_node_value(b, i);
        same = !own || !other
                   ? own == other
                   : acl_value_is_constant(own) == acl_value_is_constant(other) &&
                         own->desc.type == other->desc.type && own->desc.rank == other->desc.rank;
    }
    return same;
}

/* 0 for a node whose inference depends on more than is compared. */
static uint64_t hash_kind(const acl_node *node)
{
    uint64_t hash = acl_hash_settings(ACL_HASH_WORDS(0, (uintptr_t)node->op), node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        const bool is_read = acl_node_is_evaluated(node) && i < acl_operands_read(node);
        if (!operand)
            continue;
        if (operand->desc.quant.count > 0 ||
            (is_read && (!operand->data || acl_desc_count(&operand->desc) > ACL_MAX_RANK)))
            return 0;
        hash =
            acl_hash_words(hash, (const uint64_t *)operand->desc.shape, (size_t)operand->desc.rank);
        if (is_read)
            hash = acl_hash(hash, operand->data, (size_t)acl_desc_bytes(&operand->desc));
    }
    return node->out ? 0 : hash;
}

acl_kinds acl_kinds_create(acl_arena *arena, size_t nodes)
{
    const size_t capacity = 2 * nodes + 1;
    return (acl_kinds){capacity, ACL_NEW_ARRAY(arena, uint64_t, capacity),
                       ACL_NEW_ARRAY(arena, acl_twins *, capacity)};
}

acl_twins *acl_twins_of(acl_arena *arena, const acl_kinds *table, const acl_node *compiled,
                        acl_twins_list *all)
{
    const uint64_t hash = hash_kind(compiled);
    if (hash == 0)
        return NULL;
    size_t at = hash % table->capacity;
    for (; table->twins[at]; at = (at + 1) % table->capacity)
        if (table->hashes[at] == hash && are_of_one_kind(table->twins[at]->model, compiled))
            return table->twins[at];
    table->hashes[at] = hash;
    table->twins[at] = acl_duplicate(arena, &(acl_twins){compiled}, 1, sizeof(acl_twins));
    ACL_PUSH(arena, *all, table->twins[at]);
    return table->twins[at];
}

bool acl_copy_a_twin(const acl_twins *twins, acl_node *node)
{
    for (size_t i = 0; twins && i < twins->count; i++) {
        const acl_node *twin = twins->nodes[i];
        if (!have_same_operands(node, twin))
            continue;
        node->params = twin->params;
        node->domain = twin->domain;
        node->multiply_adds = twin->multiply_adds;
        node->scratch_bytes = twin->scratch_bytes;
        for (size_t k = 0; k < node->outputs.count; k++) {
            acl_value *result = node->outputs.items[k];
            result->desc = twin->outputs.items[k]->desc;
            result->data = result->is_evaluated ? twin->outputs.items[k]->data : result->data;
        }
        return true;
    }
    return false;
}
