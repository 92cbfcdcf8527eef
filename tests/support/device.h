/* For tests that need an OpenCL device. */

#ifndef TESTS_SUPPORT_DEVICE_H
#define TESTS_SUPPORT_DEVICE_H

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

/* Skips the test aloud, or fails it if ACL_TEST_NEEDS_OPENCL is set. Criterion shows a skip only
 * when it is verbose, and a warning of its own would fail the run. */
static inline void skip_without_device(const char *why)
{
    cr_assert_null(getenv("ACL_TEST_NEEDS_OPENCL"), "%s", why);
    fprintf(stderr, "SKIPPED: %s needs an OpenCL device\n", criterion_current_test->name);
    cr_skip_test("%s", why);
}

#endif
