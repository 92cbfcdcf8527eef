/* What the tests that use an OpenCL device share. */

#ifndef TESTS_TOOLS_OPENCL_H
#define TESTS_TOOLS_OPENCL_H

#include "tests/tools/tool.h"

/* A suite's fixture, in place of tool_enter_scratch(). The cache folder is "cache". "relu.yaml"
 * takes x of [batch, 4], and "x.npy" holds [[-1, 2, -3, 4.0001]]. */
void tool_enter_opencl_scratch(void);

/* Skips the test if there is no device, or fails it if ACL_TEST_NEEDS_OPENCL is set. Otherwise it
 * gives device 0 as --list-devices describes it. */
typedef struct tool_device {
    char name[128], driver[64];
} tool_device;

tool_device tool_need_device(void);

#define RUN_ON_DEVICE(...) ACL_RUN("--backend=opencl", "--device=0", __VA_ARGS__)

#endif
