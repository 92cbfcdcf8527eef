/* The families of cases that only the OpenCL harness runs. */

#ifndef ACL_TESTS_OPENCL_CASES_H
#define ACL_TESTS_OPENCL_CASES_H

#include "tests/cpu/harness.h"

/* Each ends in a zeroed entry. */
extern const case_family opencl_families[], opencl_quantised_families[];

#endif
