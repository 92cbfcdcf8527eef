/* Small questions about nodes, from which the rules that recognise idioms are made. Each takes NULL
 * for a node and then finds nothing, so that a match is a chain of them with one test at its end.
 */

#ifndef ACL_PASSES_REWRITE_MATCH_H
#define ACL_PASSES_REWRITE_MATCH_H

#include <math.h>

#include "backend/backend.h"
#include "base/element.h"
#include "ops/registry.h"
#include "passes/rewrite/rules.h"

/* Of this operator, on floats, and with no activation of its own. */
static inline bool acl_is_plain(const acl_node *node, const acl_op *op)
{
    return node && node->op == op &&
           (acl_op_attribute(op, "activation") < 0 ||
            acl_node_choice(node, "activation") <= ACL_ACTIVATION_NONE) &&
           acl_type_is_float(acl_node_output(node, 0)->type);
}

/* The plain node of this operator that gives an operand, whoever else reads it. */
static inline acl_node *acl_source_of(const acl_node *node, size_t operand, const acl_op *op)
{
    acl_node *found = node ? acl_editor_source(node, operand) : NULL;
    return acl_is_plain(found, op) ? found : NULL;
}

/* The same, if nothing else does. */
static inline acl_node *acl_sole_source_of(const acl_editor *editor, const acl_node *node,
                                           size_t operand, const acl_op *op)
{
    acl_node *found = node ? acl_editor_sole_source(editor, node, operand) : NULL;
    return acl_is_plain(found, op) ? found : NULL;
}

/* NaN unless the operand, one of two, is a constant of one element that leaves the other's shape
 * alone. */
static inline double acl_scalar_of(const acl_node *node, size_t operand)
{
    const acl_value *value = node ? acl_node_value(node, operand) : NULL;
    bool is_scalar = value && acl_value_is_constant(value) && value->data &&
                     acl_desc_count(&value->desc) == 1 &&
                     value->desc.rank <= acl_node_input(node, 1 - operand)->rank;
    return is_scalar ? acl_load(&value->desc, value->data, 0) : NAN;
}

static inline bool acl_is_close(double number, double wanted)
{
    return fabs(number - wanted) <= 1e-6 * fabs(wanted);
}

/* For a node with `number` as one operand, the index of the other; or -1. */
static inline int acl_beside(const acl_node *node, double number)
{
    if (acl_is_close(acl_scalar_of(node, 1), number))
        return 0;
    return acl_is_close(acl_scalar_of(node, 0), number) ? 1 : -1;
}

/* For a node that multiplies or divides one operand by a finite number: that operand's index, with
 * *factor multiplied accordingly; or -1. */
static inline int acl_scaled_operand(const acl_node *node, double *factor)
{
    if (acl_is_plain(node, &acl_op_div) && isnormal(acl_scalar_of(node, 1))) {
        *factor /= acl_scalar_of(node, 1);
        return 0;
    }
    for (int side = 0; side < 2 && acl_is_plain(node, &acl_op_mul); side++) {
        if (isnormal(acl_scalar_of(node, (size_t)(1 - side)))) {
            *factor *= acl_scalar_of(node, (size_t)(1 - side));
            return side;
        }
    }
    return -1;
}

/* The last extent. */
static inline int64_t acl_width_of(const acl_value *value)
{
    return value->desc.rank > 0 ? value->desc.shape[value->desc.rank - 1] : 0;
}

/* Neighbouring columns, which a slice or a split cuts from the last axis of a value. */
typedef struct acl_columns {
    const acl_node *cutter;
    acl_value *whole; /* NULL if they are not that */
    int64_t first, count;
} acl_columns;

acl_columns acl_columns_of(const acl_node *node, size_t operand);
/* The value that is `front` and then `back`, and that stays so, under guards; or NULL. */
acl_value *acl_assume_whole(acl_editor *editor, acl_columns front, acl_columns back);

#endif
