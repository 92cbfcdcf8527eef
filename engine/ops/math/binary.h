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
    ACL_BINARY_NOT_EQUAL, /* true if either is NaN */
    ACL_BINARY_ATAN2,     /* the angle of the point (b, a) */
    /* A count outside the type's bits shifts them all out. To the right, the sign comes in. */
    ACL_BINARY_SHIFT_LEFT,
    ACL_BINARY_SHIFT_RIGHT,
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
    return (kind >= ACL_BINARY_EQUAL && kind <= ACL_BINARY_GREATER_EQUAL) ||
           kind == ACL_BINARY_NOT_EQUAL;
}

/* a OP b, for reference code. Integers wrap around. */
double acl_binary_on_floats(acl_binary_kind kind, double a, double b);
int64_t acl_binary_on_integers(acl_binary_kind kind, int64_t a, int64_t b);

/* The operands of `where`. Its `params` is their acl_broadcast. */
enum { ACL_WHERE_CONDITION, ACL_WHERE_A, ACL_WHERE_B };

#endif
