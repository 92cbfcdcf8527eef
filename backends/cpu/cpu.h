/* The cpu back end: NEON on Arm, AVX2 or AVX-512 on x86, and portable C elsewhere. */

#ifndef ACL_CPU_CPU_H
#define ACL_CPU_CPU_H

#include "backend/backend.h"

extern const acl_backend acl_backend_cpu;

#endif
