/* For tests that need an OpenCL device. */

#ifndef TESTS_SUPPORT_DEVICE_H
#define TESTS_SUPPORT_DEVICE_H

#include <stdlib.h>

#include "tests/support/skip.h"

/* Skips the test aloud, or fails it if ACL_TEST_NEEDS_OPENCL is set. */
static inline void skip_without_device(const char *why)
{
    cr_assert_null(getenv("ACL_TEST_NEEDS_OPENCL"), "%s", why);
    skip_without("an OpenCL device");
}

#endif
