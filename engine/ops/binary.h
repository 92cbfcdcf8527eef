/* Arithmetic on two tensors that broadcast, as back ends see it: activation(a OP b). */

#ifndef ACL_OPS_BINARY_H
#define ACL_OPS_BINARY_H

#include "ops/activation.h"
#include "ops/broadcast.h"

enum { ACL_BINARY_A, ACL_BINARY_B };

typedef enum acl_binary_kind { ACL_BINARY_ADD, ACL_BINARY_MUL } acl_binary_kind;

typedef struct acl_binary_params {
    acl_binary_kind kind;
    acl_broadcast broadcast;
    acl_activation activation; /* none, for integers */
} acl_binary_params;

#endif
