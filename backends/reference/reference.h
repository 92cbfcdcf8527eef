/* The reference back end: the oracle for every test, and the fallback for rare operators. */

#ifndef ACL_BACKENDS_REFERENCE_H
#define ACL_BACKENDS_REFERENCE_H

#include "backend/backend.h"

extern const acl_backend acl_backend_reference;

#endif
