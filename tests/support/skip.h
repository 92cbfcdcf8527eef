/* Skipping a test, and saying so. */

#ifndef TESTS_SUPPORT_SKIP_H
#define TESTS_SUPPORT_SKIP_H

#include <criterion/criterion.h>
#include <stdio.h>

/* Criterion shows a skip only when it is verbose, and a warning of its own would fail the run. */
static inline void skip_without(const char *need)
{
    fprintf(stderr, "SKIPPED: %s needs %s\n", criterion_current_test->name, need);
    cr_skip_test("it needs %s", need);
}

static inline void need_importers(void)
{
#ifdef ACL_WITHOUT_IMPORTERS
    skip_without("the ONNX and TFLite readers, which --disable-importers leaves out");
#endif
}

#endif
