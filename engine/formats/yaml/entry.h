/* An entry of a `nodes` list, read as far as what it asks for: which operator or block, whether,
 * and how often. Measuring and building both start from this, so they agree on what is expanded. */

#ifndef ACL_FORMATS_YAML_ENTRY_H
#define ACL_FORMATS_YAML_ENTRY_H

#include "formats/yaml/reader.h"

/* The keys that every node takes. */
enum {
    ACL_KEY_NAME,
    ACL_KEY_OP,
    ACL_KEY_IN,
    ACL_KEY_OUT,
    ACL_KEY_BACKEND,
    ACL_KEY_REPEAT,
    ACL_KEY_FIRST,
    ACL_KEY_WHEN,
    ACL_KEY_UNLESS,
    ACL_NODE_KEY_COUNT
};
extern const char *const acl_yaml_node_keys[ACL_NODE_KEY_COUNT + 1];

typedef struct acl_yaml_entry {
    acl_yaml_ref mapping;
    /* At most one of these is set, and neither if the `op` is missing or unknown. */
    const acl_op *op;
    const acl_yaml_block *block;
    bool broken;
    bool undecided; /* a mistake leaves open whether, or how often, it is there */
    bool skipped;
    bool repeats;
    int64_t count, first;
    /* The common keys, then the operator's attributes and keyed operands, or the block's
     * parameters. */
    acl_yaml_field *fields;
} acl_yaml_entry;

#define ACL_YAML_MAX_FIELDS (ACL_NODE_KEY_COUNT + ACL_YAML_MAX_PARAMETERS)

/* Entry `index` of the scope's nodes. It leaves the entry as the subject of errors. */
acl_yaml_entry acl_yaml_read_entry(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                                   size_t index, acl_yaml_field fields[ACL_YAML_MAX_FIELDS]);

/* Sets up the scope of an entry's block, as far as its arguments. */
void acl_yaml_enter_block(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                          const acl_yaml_entry *entry, acl_yaml_scope *inner,
                          acl_yaml_ref arguments[ACL_YAML_MAX_PARAMETERS]);

/* Sets up the scope of the block that attribute `index` of an entry's operator names. False if the
 * attribute is no branch, is absent or has a mistake. */
bool acl_yaml_enter_branch(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                           const acl_yaml_entry *entry, size_t index, acl_yaml_scope *inner,
                           acl_yaml_ref arguments[ACL_YAML_MAX_PARAMETERS]);

/* custom.c: the keys that a `custom` node has in place of attributes, and their reader. */
extern const char *const acl_yaml_custom_keys[];
bool acl_yaml_read_custom(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                          const acl_yaml_entry *entry, acl_node *node);

#endif
