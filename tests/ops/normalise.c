/* batch_norm and softmax. */

#include "ops/nn/norm.h"
#include "tests/ops/expect.h"

TestSuite(op_normalise, .fini = release_nodes);

/* With an epsilon of 1, channel 0 is (x - 1) / 2 * 4 + 10, and channel 1 is (x - 2) / 3 * 9 + 20.
 */
#define STATISTICS "; f32[2] = 4 9; f32[2] = 10 20; f32[2] = 1 2; f32[2] = 3 8"

Test(op_normalise, batch_norm_scales_and_shifts_each_channel)
{
    gives("batch_norm", "epsilon=1", "f32[1,2,2] = 1 2 3 4" STATISTICS, "f32[1,2,2] = 10 12 23 26");
    gives("batch_norm", "epsilon=1 layout=nhwc", "f16[1,2,2] = 1 2 3 4" STATISTICS,
          "f16[1,2,2] = 10 20 14 26");
    gives("batch_norm", "epsilon=1", "f32[2,2] = 1 2 3 4" STATISTICS, "f32[2,2] = 10 20 14 26");
    gives("batch_norm", "", "f32[2] = 1 2; f32[1] = 1; f32[1] = 0; f32[1] = 0; f32[1] = 0",
          "f32[2] = 316.22777 632.45553");
}

Test(op_normalise, batch_norm_implies_and_checks_its_statistics)
{
    test_node *test = node_of("batch_norm", "layout=nhwc", "f32[1,8,8,3]");
    cr_assert(test_node_imply(test));
    expect_results(test, "f32[1,8,8,3]");
    cr_expect_str_eq(acl_desc_phrase(acl_node_input(test->node, ACL_NORM_VARIANCE)).text, "f32[3]");

    refuses("batch_norm", "", "f32[1,3,8]; f32[3]; f32[3]; f32[4]",
            "`running_mean` must have shape [3], for the 3 channels of 'x' (f32[1,3,8])");
    refuses("batch_norm", "", "f32[]", "must have rank 1 or more");
}

Test(op_normalise, softmax_sums_to_one_along_its_axis)
{
#define SCORES "f32[2,2] = 0 1.0986123 0 0" /* the logarithm of 3 */
    gives("softmax", "", SCORES, "f32[2,2] = 0.25 0.75 0.5 0.5");
    gives("softmax", "axis=-2", SCORES, "f32[2,2] = 0.5 0.75 0.5 0.25");
    gives("softmax", "axis=1", "f16[2,2,2] = 0 0 0 -inf -inf 9 5 9",
          "f16[2,2,2] = 0.5 1 0.5 0 0 0.5 1 0.5");
    gives("softmax", "", "f32[2,2] = 1e4 1e4 -1e4 -1e4", "f32[2,2] = 0.5 0.5 0.5 0.5");
}

Test(op_normalise, softmax_refuses_an_axis_that_is_not_there)
{
    refuses("softmax", "axis=2", "f32[2,2]", "has no axis 2; `axis` may be -2 to 1");
    refuses("softmax", "axis=-9223372036854775807", "f32[2,2]", "has no axis -9223372036854775807");
    refuses("softmax", "", "f32[]", "must have rank 1 or more");
}
