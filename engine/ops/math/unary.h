/* Functions of one element, other than the activations, as back ends see them. OpenCL programs
 * embed this file, so it includes nothing and must also be valid OpenCL C. */

#ifndef ACL_OPS_MATH_UNARY_H
#define ACL_OPS_MATH_UNARY_H

typedef enum acl_unary_kind {
    ACL_UNARY_ABS,
    ACL_UNARY_NEG,
    ACL_UNARY_SIGN,
    ACL_UNARY_FLOOR,
    ACL_UNARY_CEIL,
    ACL_UNARY_ROUND, /* ties to even */
    ACL_UNARY_SQRT,
    ACL_UNARY_RECIPROCAL,
    ACL_UNARY_EXP,
    ACL_UNARY_LOG,
    ACL_UNARY_SIN,
    ACL_UNARY_COS,
    ACL_UNARY_ATAN,
    ACL_UNARY_ERF,
    ACL_UNARY_SOFTPLUS,
    ACL_UNARY_SOFTSIGN,
    ACL_UNARY_MISH,
    ACL_UNARY_ELU, /* celu and selu too: gamma * (x > 0 ? x : alpha * (exp(x / width) - 1)) */
    ACL_UNARY_ACOS,
    ACL_UNARY_ACOSH,
    ACL_UNARY_ASIN,
    ACL_UNARY_ASINH,
    ACL_UNARY_ATANH,
    ACL_UNARY_COSH,
    ACL_UNARY_EXPM1,
    ACL_UNARY_LOG1P,
    ACL_UNARY_SINH,
    ACL_UNARY_TAN,
} acl_unary_kind;

typedef struct acl_unary_params {
    acl_unary_kind kind;
    float alpha, gamma, width;
} acl_unary_params;

#ifndef __OPENCL_VERSION__
/* A node's `params` in full: the numbers are also kept as its type has them. */
typedef struct acl_exact_unary_params {
    acl_unary_params rounded;
    double alpha, gamma, width;
} acl_exact_unary_params;

struct acl_node;
/* What a node of the family makes of one number. */
double acl_unary_on_floats(const struct acl_node *node, double x);
#endif

#endif
