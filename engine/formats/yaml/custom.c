/* Reads what a `custom` node has beside the common keys: its operator's name and attributes. */

#include "graph/custom.h"

#include <string.h>

#include "formats/yaml/entry.h"

enum { OPERATOR, ATTRIBUTES, REASON };
const char *const acl_yaml_custom_keys[] = {"operator", "attributes", "reason", NULL};

static bool is_text(acl_yaml_ref ref)
{
    double number;
    bool flag;
    return acl_yaml_is(ref, ACL_YAML_TEXT) &&
           (ref.item->quoted ||
            (!acl_parse_float(ref.item->text, &number) && !acl_parse_bool(ref.item->text, &flag)));
}

static bool read_texts(acl_yaml_reader *reader, const acl_node *node, const char *name,
                       acl_yaml_ref value)
{
    ACL_LIST(char) bytes = {0};
    for (size_t i = 0; i < acl_yaml_length(value); i++) {
        const acl_yaml_ref element = acl_yaml_element(reader, value, i);
        if (!acl_yaml_is(element, ACL_YAML_TEXT))
            return acl_yaml_mismatch(reader, element, name, "texts, as its first is one");
        if (!acl_yaml_count_text(reader, element, 1))
            return false;
        if (i > 0)
            ACL_PUSH(reader->scratch, bytes, '\0');
        for (const char *c = element.item->text; *c; c++)
            ACL_PUSH(reader->scratch, bytes, *c);
    }
    acl_custom_add_bytes(node, name, bytes.items, bytes.count);
    return true;
}

static bool read_attribute(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                           const acl_node *node, acl_yaml_field pair)
{
    const char *name = pair.key.item->text;
    if (!acl_yaml_count_text(reader, pair.key, sizeof(acl_tensor)))
        return false;
    if (acl_yaml_length(pair.value) > 0 && is_text(acl_yaml_element(reader, pair.value, 0)))
        return read_texts(reader, node, name, pair.value);
    acl_declaration declared = {0};
    const void *data = acl_yaml_read_numbers(reader, scope, pair.value, name, &declared);
    if (data)
        acl_custom_add_tensor(node, name, &declared.desc, data);
    return data;
}

static bool read_attributes(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                            const acl_node *node, acl_yaml_ref mapping)
{
    if (!acl_yaml_is(mapping, ACL_YAML_MAPPING))
        return acl_yaml_mismatch(reader, mapping, "attributes", "a mapping such as {gain: 2}");
    acl_map seen = {0};
    bool ok = true;
    for (size_t i = 0; i < mapping.item->count / 2; i++) {
        const acl_yaml_field pair = acl_yaml_pair(reader, mapping, i);
        const char *name = pair.key.item->text;
        if ((*acl_map_counter(reader->scratch, &seen, name))++ > 0)
            ok = acl_yaml_error(reader, pair.key, "the key '%.80s' is given twice; keep one", name);
        else if (acl_yaml_given(&pair))
            ok &= read_attribute(reader, scope, node, pair);
    }
    return ok;
}

bool acl_yaml_read_custom(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                          const acl_yaml_entry *entry, acl_node *node)
{
    const acl_yaml_field *fields = entry->fields + ACL_NODE_KEY_COUNT;
    const char *name, *reason;
    if (!acl_yaml_given(&fields[OPERATOR]))
        return acl_yaml_error(reader, entry->mapping,
                              "'operator' is missing; give the name that the program registers");
    if (!acl_yaml_text(reader, fields[OPERATOR].value, "operator", &name) ||
        !acl_yaml_count_text(reader, fields[OPERATOR].value, 0))
        return false;
    acl_custom *custom = acl_node_make_custom(node, name);
    if (acl_yaml_given(&fields[REASON])) {
        if (!acl_yaml_text(reader, fields[REASON].value, "reason", &reason) ||
            !acl_yaml_count_text(reader, fields[REASON].value, 0))
            return false;
        custom->reason = acl_yaml_keep(reader, reason);
    }
    return !acl_yaml_given(&fields[ATTRIBUTES]) ||
           read_attributes(reader, scope, node, fields[ATTRIBUTES].value);
}
