/* Expands the body of a block: for a use of it, or as a branch of a node. */

#include "formats/yaml/entry.h"

static acl_yaml_values read_results(acl_yaml_reader *reader, const acl_yaml_scope *inner)
{
    acl_yaml_ref outputs = acl_yaml_resolve(reader, (acl_yaml_ref){inner->block->outputs, inner});
    acl_yaml_values results = {.count = acl_yaml_length(outputs)};
    results.items = ACL_NEW_ARRAY(reader->scratch, acl_value *, results.count);
    reader->subject = (acl_subject){"block", inner->block->name};
    for (size_t i = 0; i < results.count; i++)
        results.items[i] =
            acl_yaml_use(reader, inner, acl_yaml_element(reader, outputs, i), "outputs").value;
    return results;
}

acl_yaml_values acl_yaml_read_body(acl_yaml_reader *reader, acl_yaml_scope *inner)
{
    acl_subject subject = reader->subject;
    if (inner->block->constants)
        acl_yaml_read_constants(reader, (acl_yaml_ref){inner->block->constants, inner});
    acl_yaml_read_nodes(reader, inner);

    acl_yaml_values results = inner->results;
    if (inner->block->outputs)
        results = read_results(reader, inner);
    else if (results.count == 0 && inner->previous)
        results = (acl_yaml_values){
            acl_duplicate(reader->scratch, &inner->previous, 1, sizeof(acl_value *)), 1};
    reader->subject = subject;
    return results;
}

static const acl_branch *read_branch(acl_yaml_reader *reader, acl_yaml_scope *inner,
                                     acl_location where)
{
    acl_arena *arena = reader->graph->arena;
    acl_branch *branch = ACL_NEW(arena, acl_branch);
    branch->name = inner->block->name;
    inner->branch = branch;
    inner->use = acl_duplicate(arena, &(acl_block_use){branch->name, where}, 1, sizeof *inner->use);
    inner->first_name = reader->name_list.count;
    inner->pin = inner->outer->pin;
    inner->previous = inner->outer->previous;

    acl_yaml_values results = acl_yaml_read_body(reader, inner);
    for (size_t i = 0; i < results.count; i++)
        ACL_PUSH(arena, branch->results, results.items[i]);
    for (size_t i = inner->first_name; i < reader->name_list.count; i++)
        reader->name_list.items[i]->sealed = true;
    return branch;
}

bool acl_yaml_read_branches(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                            const acl_yaml_entry *entry, const char *prefix, acl_node *node)
{
    const acl_yaml_field *out = &entry->fields[ACL_KEY_OUT];
    bool ok = !acl_yaml_given(out) ||
              acl_yaml_error(reader, out->key, "it has no 'out'; put that on the branches' nodes");
    for (size_t i = 0; i < acl_op_attribute_count(node->op); i++) {
        const acl_attribute *attribute = &node->op->attributes[i];
        const acl_yaml_field *field = &entry->fields[ACL_NODE_KEY_COUNT + i];
        acl_yaml_scope inner;
        acl_yaml_ref arguments[ACL_YAML_MAX_PARAMETERS];
        if (!acl_yaml_enter_branch(reader, scope, entry, i, &inner, arguments)) {
            ok &= attribute->kind != ACL_BRANCH || !acl_yaml_given(field);
            continue;
        }
        inner.prefix = acl_format(reader->scratch, "%s%s.", prefix, attribute->name);
        acl_location where = acl_yaml_field_where(reader, field);
        node->settings[i] = (acl_setting){.given = true,
                                          .where = where,
                                          .choice = ACL_NO_CHOICE,
                                          .branch = read_branch(reader, &inner, where)};
        ok &= !inner.broken;
    }
    return ok;
}
