/* Reads a node's attributes, as its operator's table types them. */

#include "formats/yaml/reader.h"

static bool read_ints(acl_yaml_reader *reader, const acl_attribute *attribute, acl_yaml_ref ref,
                      acl_setting *setting)
{
    acl_arena *arena = reader->graph->arena;
    bool takes_list = attribute->kind != ACL_INT;
    size_t count = takes_list ? acl_yaml_length(ref) : 1;
    int64_t *ints = ACL_NEW_ARRAY(arena, int64_t, count);
    const char **names = NULL;
    for (size_t i = 0; i < count; i++) {
        acl_yaml_ref element = takes_list ? acl_yaml_element(reader, ref, i) : ref;
        const char *name;
        if (!acl_yaml_extent(reader, element, attribute->name, attribute->words, &ints[i], &name))
            return false;
        if (name && !names)
            names = ACL_NEW_ARRAY(arena, const char *, count);
        if (name)
            names[i] = name;
    }
    setting->count = count;
    setting->ints = ints;
    setting->extent_names = names;
    return true;
}

static bool read_floats(acl_yaml_reader *reader, const acl_attribute *attribute, acl_yaml_ref ref,
                        acl_setting *setting)
{
    bool takes_list = attribute->kind == ACL_FLOATS;
    setting->count = takes_list ? acl_yaml_length(ref) : 1;
    double *floats = ACL_NEW_ARRAY(reader->graph->arena, double, setting->count);
    setting->floats = floats;
    for (size_t i = 0; i < setting->count; i++)
        if (!acl_yaml_float(reader, takes_list ? acl_yaml_element(reader, ref, i) : ref,
                            attribute->name, &floats[i]))
            return false;
    return true;
}

static bool read_flag(acl_yaml_reader *reader, const acl_attribute *attribute, acl_yaml_ref ref,
                      acl_setting *setting)
{
    static const int64_t flags[] = {0, 1};
    bool flag;
    if (!acl_yaml_flag(reader, ref, attribute->name, &flag))
        return false;
    setting->count = 1;
    setting->ints = &flags[flag];
    return true;
}

static bool read_from(acl_yaml_reader *reader, const acl_yaml_scope *scope, const char *key,
                      acl_yaml_ref ref, acl_setting *setting)
{
    static const char *const keys[] = {"from", NULL};
    acl_yaml_field from;
    if (!acl_yaml_fields(reader, ref, keys, &from))
        return false;
    if (!from.key.item)
        return acl_yaml_error(reader, ref, "'%s' is empty; give a value, or {from: NAME}", key);
    setting->from = acl_yaml_use(reader, scope, from.value, "from").value;
    return !setting->from->broken;
}

static bool read_setting(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                         const acl_attribute *attribute, acl_yaml_ref ref, acl_setting *setting)
{
    if (acl_yaml_is(ref, ACL_YAML_MAPPING))
        return read_from(reader, scope, attribute->name, ref, setting);
    switch (attribute->kind) {
    case ACL_INTS_OR_CHOICE:
        if (acl_yaml_is_word(ref))
            setting->choice = acl_attribute_choice(attribute, ref.item->text);
        return setting->choice != ACL_NO_CHOICE || read_ints(reader, attribute, ref, setting);
    case ACL_INT:
    case ACL_INTS:
        return read_ints(reader, attribute, ref, setting);
    case ACL_FLOAT:
    case ACL_FLOATS:
        return read_floats(reader, attribute, ref, setting);
    case ACL_FLAG:
        return read_flag(reader, attribute, ref, setting);
    default:
        return acl_yaml_choice(reader, ref, attribute->name, attribute->words, &setting->choice);
    }
}

bool acl_yaml_read_settings(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_node *node,
                            const acl_yaml_field *fields)
{
    bool ok = true;
    size_t count = acl_op_attribute_count(node->op);
    for (size_t i = 0; i < count; i++) {
        if (!acl_yaml_given(&fields[i]) || node->op->attributes[i].kind == ACL_BRANCH)
            continue;
        acl_setting setting = {.given = true,
                               .where = acl_yaml_field_where(reader, &fields[i]),
                               .choice = ACL_NO_CHOICE};
        if (read_setting(reader, scope, &node->op->attributes[i], fields[i].value, &setting))
            node->settings[i] = setting;
        else
            ok = false;
    }
    return ok;
}
