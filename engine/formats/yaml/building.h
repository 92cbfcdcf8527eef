/* An entry of a `nodes` list while it is built. */

#ifndef ACL_FORMATS_YAML_BUILDING_H
#define ACL_FORMATS_YAML_BUILDING_H

#include "formats/yaml/entry.h"

typedef struct acl_yaml_building {
    acl_yaml_reader *reader;
    acl_yaml_scope *scope;
    acl_yaml_entry entry;
    acl_location where;
    acl_yaml_ref names; /* its item is NULL if there are none */
    size_t result_count;
    acl_use *operands;
    size_t operand_count;
} acl_yaml_building;

void acl_yaml_read_result_names(acl_yaml_building *b);
/* Its item is NULL if that result has no name. */
acl_yaml_ref acl_yaml_result_name(const acl_yaml_building *b, size_t result);
/* The result that stands for the node: the first that has a name. */
size_t acl_yaml_main_result(const acl_yaml_building *b);

acl_use acl_yaml_read_operand(acl_yaml_building *b, acl_yaml_ref ref, const char *key);
/* Those of `in`, or else the previous value. */
void acl_yaml_read_operands(acl_yaml_building *b);
/* Its own `backend`, or that of a block around it; or NULL. */
const acl_yaml_field *acl_yaml_pin_of(const acl_yaml_building *b);

/* In these two, `index` is the place in a repeat, or -1. */

/* The prefix of the names in a use of a block, or NULL if its own name cannot be had. */
const char *acl_yaml_block_prefix(const acl_yaml_building *b, int64_t index);
void acl_yaml_add_node(acl_yaml_building *b, int64_t index);

/* What the next entry reads if it has no `in`. */
void acl_yaml_set_previous(acl_yaml_scope *scope, acl_value *value, acl_yaml_values results);

#endif
