/* Functions of one quantised byte, as tables. A table is indexed by the operand's byte, taken as
 * unsigned, and holds the result's byte. */

#ifndef ACL_OPS_QUANT_TABLE_H
#define ACL_OPS_QUANT_TABLE_H

#include "ops/quant/quantised.h"

#define ACL_TABLE_SIZE 256

/* These four are for a node that treats each element of one quantised operand alone: a function
 * or an activation, `requantize`, or arithmetic with a number (see acl_binary_params). */

/* Which operand that is. */
size_t acl_table_operand(const acl_node *node);
/* NULL if the node can be a table once the weights are loaded; otherwise the reason. */
const char *acl_unless_table(const acl_node *node);
/* The same, for a back end whose tables may also have 16 bits on either side. */
const char *acl_unless_wide_table(const acl_node *node);
/* Runs the node's own reference code on every byte, or on every 16 bits. */
const uint8_t *acl_node_table(acl_arena *arena, const acl_node *node);

/* acl_store_recoded(), between two encodings of 8 bits. NULL if they are the same. */
const uint8_t *acl_recoding_table(acl_arena *arena, const acl_desc *from, const acl_desc *to);

#endif
