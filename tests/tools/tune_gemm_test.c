/* acl-tune gemm. */

#include "tests/tools/opencl.h"

#include <stdlib.h>

#define TUNE_GEMM(...) RUN_TOOL("tools/acl-tune", "gemm", __VA_ARGS__)

TestSuite(tune_gemm, .init = tool_enter_opencl_scratch, .fini = tool_leave_scratch);

Test(tune_gemm, a_broken_rule_is_told_before_a_device_is_needed)
{
    setenv("OCL_ICD_VENDORS", ".", 1);
    unsetenv("OCL_ICD_FILENAMES");
    EXPECT_FAILURE(TUNE_GEMM("8", "8", "8", "--m0=9"), 1, "m0 must be from 1 to 8");
    EXPECT_FAILURE(TUNE_GEMM("8", "8", "8", "--h0=0"), 1, "h0 must be at least 1");
    EXPECT_FAILURE(TUNE_GEMM("8", "8", "8", "--n0=3", "--export-image"), 1, "n0 must be 4, 8");
    const tool_outcome *outcome = TUNE_GEMM("8", "8", "8", "--kernel=reshaped");
    EXPECT_FAILURE(outcome, 1, "exactly one");
    cr_expect_str_empty(outcome->out);
    EXPECT_FAILURE(TUNE_GEMM("8", "8", "8", "--m0=8"), 1, "OpenCL");
}

Test(tune_gemm, wrong_sizes_and_factors_are_named)
{
    EXPECT_FAILURE(TUNE_GEMM("8", "8"), 2, "M, N and K");
    EXPECT_FAILURE(TUNE_GEMM("8", "0", "8"), 2, "N must be", "'0'");
    EXPECT_FAILURE(TUNE_GEMM("8", "8", "8", "--alpha=nan"), 2, "--alpha", "'nan'");
    EXPECT_FAILURE(TUNE_GEMM("65536", "8", "65536"), 1, "2^30");
}

Test(tune_gemm, a_configuration_is_checked_timed_and_printed)
{
    tool_need_device();
    const tool_outcome *outcome = TUNE_GEMM("9", "7", "5", "2", "--device=0", "--m0=3", "--h0=2",
                                            "--alpha=2", "--beta=0.5", "--precision=f16");
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    EXPECT_HOLDS(outcome->out, "M=9 N=7 K=5 B=2 f16 alpha=2 beta=0.5");
    EXPECT_HOLDS(outcome->out, "reshaped_only_rhs m0=3 n0=4 k0=4 h0=2");
    EXPECT_HOLDS(outcome->out, " ms");
    EXPECT_HOLDS(outcome->out, "FMA rate");
    cr_expect_str_empty(outcome->err);
}

Test(tune_gemm, without_a_configuration_it_searches)
{
    tool_need_device();
    const tool_outcome *outcome = TUNE_GEMM("16", "16", "16", "--device=0", "--budget=1", "--json");
    tool_expect_lines(outcome, 0, 1);
    tool_expect_json(outcome, "0/product/k", "16");
    EXPECT_HOLDS(outcome->err, "the best so far");
    const double time = json_number_value(tool_json(outcome, "0/ms"));
    cr_expect(time > 0 && time <= json_number_value(tool_json(outcome, "0/default_ms")));
    cr_expect_gt(json_number_value(tool_json(outcome, "0/fma_share")), 0);
}
