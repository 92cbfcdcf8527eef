/* Makes the tables of functions of one quantised byte. */

#include "ops/quant/table.h"

#include "base/element.h"
#include "ops/quant/quantised.h"

size_t acl_table_operand(const acl_node *node)
{
    return acl_is_quantised(acl_node_input(node, 0)) ? 0 : 1;
}

const char *acl_unless_table(const acl_node *node)
{
    const size_t operand = acl_table_operand(node);
    if (!acl_is_quantised_byte(acl_node_input(node, operand)) ||
        !acl_is_quantised_byte(acl_node_output(node, 0)))
        return "its tables are for tensors of 8 bits with one scale";
    return acl_unless_wide_table(node);
}

const char *acl_unless_wide_table(const acl_node *node)
{
    const size_t operand = acl_table_operand(node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *bound = acl_node_value(node, i);
        if (i != operand && bound && bound->kind != ACL_CONSTANT)
            return "it needs the bounds to be constants";
    }
    return NULL;
}

const uint8_t *acl_node_table(acl_arena *arena, const acl_node *node)
{
    /* The same node, on a vector of all that its operand can hold. */
    const size_t operand = acl_table_operand(node), count = node->inputs.count;
    acl_value x = *acl_node_value(node, operand), y = *node->outputs.items[0], *results = &y;
    x.desc.rank = 1;
    x.desc.shape[0] = acl_type_highest(x.desc.type) - acl_type_lowest(x.desc.type) + 1;
    acl_node twin = *node;
    twin.arena = acl_arena_child(arena);
    const size_t size = (size_t)x.desc.shape[0];
    void *indices = acl_allocate(twin.arena, size, acl_type_size(x.desc.type));
    for (int64_t i = 0; i < x.desc.shape[0]; i++)
        acl_store_integer(x.desc.type, indices, i, i);
    x.data = indices;
    twin.inputs.items = acl_duplicate(twin.arena, node->inputs.items, count, sizeof(acl_use));
    twin.inputs.items[operand].value = &x;
    twin.outputs.items = &results;
    node->op->infer(&twin, NULL);

    const void **inputs = ACL_NEW_ARRAY(twin.arena, const void *, count);
    for (size_t i = 0; i < count; i++)
        inputs[i] = acl_node_value(&twin, i) ? acl_node_value(&twin, i)->data : NULL;
    void *table = acl_allocate(arena, size, acl_type_size(y.desc.type));
    node->op->reference(&twin, &(acl_data){inputs, &table, NULL});
    acl_arena_destroy(twin.arena);
    return table;
}

const uint8_t *acl_recoding_table(acl_arena *arena, const acl_desc *from, const acl_desc *to)
{
    if (acl_same_encoding(from, to))
        return NULL;
    uint8_t *table = ACL_NEW_ARRAY(arena, uint8_t, ACL_TABLE_SIZE);
    for (int i = 0; i < ACL_TABLE_SIZE; i++) {
        const uint8_t byte = (uint8_t)i;
        acl_store_recoded(from, acl_load_integer(from->type, &byte, 0), to, table, i);
    }
    return table;
}
