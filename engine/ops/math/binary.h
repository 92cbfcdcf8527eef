/* Operators on two tensors that broadcast. Back ends see each as activation(a OP b). */

#ifndef ACL_OPS_MATH_BINARY_H
#define ACL_OPS_MATH_BINARY_H

#include "ops/common/broadcast.h"
#include "ops/quant/quantised.h"

enum { ACL_BINARY_A, ACL_BINARY_B };

typedef enum acl_binary_kind {
    ACL_BINARY_ADD,
    ACL_BINARY_MUL,
    ACL_BINARY_SUB,
    ACL_BINARY_DIV,
    ACL_BINARY_MIN, /* NaN if either is, as is the next */
    ACL_BINARY_MAX,
    ACL_BINARY_POW,
    ACL_BINARY_PRELU, /* a, or a * b below zero */
    ACL_BINARY_MOD,   /* with the sign of b */
    ACL_BINARY_FMOD,  /* with the sign of a */
    ACL_BINARY_EQUAL,
    ACL_BINARY_LESS,
    ACL_BINARY_LESS_EQUAL,
    ACL_BINARY_GREATER,
    ACL_BINARY_GREATER_EQUAL,
    ACL_BINARY_AND,
    ACL_BINARY_OR,
    ACL_BINARY_XOR,
} acl_binary_kind;

typedef struct acl_binary_params {
    acl_binary_kind kind;
    acl_broadcast broadcast;
    acl_activation activation; /* none, for plain integers */

    /* One operand is quantised and the other is a constant of one float, so that the node is a
     * function of one operand (see table.h). It has none of what follows. */
    bool has_number;

    /* For two quantised operands, whose types may differ from each other's and the result's. With
     * A = f32(a - zero_points[0]) and B = f32(b - zero_points[1]), the result's steps are
     *   add, sub, min, max   (A * multipliers[0]) OP (B * multipliers[1])
     *   mul                  (A * B) * multipliers[0] */
    int32_t zero_points[2];
    float multipliers[2];
    acl_rounding rounding; /* with the activation */
} acl_binary_params;

static inline bool acl_binary_compares(acl_binary_kind kind)
{
    return kind >= ACL_BINARY_EQUAL && kind <= ACL_BINARY_GREATER_EQUAL;
}

/* Gives the result `type` and the shape to which all operands broadcast, and finds its walk. */
bool acl_infer_broadcast(acl_node *node, acl_type type, acl_broadcast *walk, acl_report *report);

/* What the members of the family share. The first checks that a and b have one type. */
bool acl_binary_validate(const acl_node *node, acl_report *report);
bool acl_binary_infer(acl_node *node, acl_report *report);
void acl_binary_reference(const acl_node *node, const acl_data *data);

/* Their parts for a node with a quantised operand. */
bool acl_quantised_binary_validate(const acl_node *node, acl_report *report);
bool acl_quantised_binary_infer(acl_node *node, acl_binary_params *params, acl_report *report);
void acl_quantised_binary_reference(const acl_node *node, const acl_data *data);

static inline bool acl_binary_is_quantised(const acl_node *node)
{
    return acl_is_quantised(acl_node_input(node, ACL_BINARY_A)) ||
           acl_is_quantised(acl_node_input(node, ACL_BINARY_B));
}

/* Defines a member. What follows its text sets further fields of acl_op. */
#define ACL_BINARY_OPERATOR(word, kind, traits, text, ...)                                         \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .flags = ACL_OP_ELEMENTWISE | (traits),                                                    \
        .variant = &(const acl_binary_kind){kind},                                                 \
        .infer = acl_binary_infer,                                                                 \
        .reference = acl_binary_reference,                                                         \
        .permute = acl_permute_any,                                                                \
        __VA_ARGS__,                                                                               \
    }

/* The operands of `where`. Its `params` is their acl_broadcast. */
enum { ACL_WHERE_CONDITION, ACL_WHERE_A, ACL_WHERE_B };

#endif
