/* log_softmax, and the normalisations that take their statistics from the tensor. */

#include "tests/ops/expect.h"

TestSuite(op_norms, .fini = release_nodes);

static const char *implied(const char *op, const char *settings, const char *x, size_t operand)
{
    test_node *test = node_of(op, settings, x);
    cr_assert(test_node_imply(test) && test_node_check(test), "%s", test_node_error(test));
    const acl_desc *desc = acl_node_input(test->node, operand);
    return desc ? acl_format(test->arena, "%s", acl_desc_phrase(desc).text) : "absent";
}

static bool follows(const char *op, const char *settings, const char *operands, const int *perm)
{
    acl_node *node = checked_node(op, settings, operands)->node;
    return node->op->permute(node, perm, 3);
}

Test(op_norms, log_softmax_stays_finite)
{
    gives("log_softmax", "", "f32[2,2] = 7 7 0 -1000",
          "f32[2,2] = -0.69314718 -0.69314718 0 -1000");
}

Test(op_norms, flatten_makes_the_last_axes_one)
{
    gives("softmax", "axis=1 flatten=true", "f32[1,2,2] = 3 3 3 3",
          "f32[1,2,2] = 0.25 0.25 0.25 0.25");
    cr_expect(follows("softmax", "axis=1 flatten=true", "f32[2,3,4]", (int[]){0, 2, 1}));
    cr_expect_not(follows("softmax", "axis=1 flatten=true", "f32[2,3,4]", (int[]){1, 0, 2}));
}

/* The rows have means 2 and 6, and deviations 1 and 4. */
#define ROWS "f32[2,2] = 1 3 10 2"

Test(op_norms, layer_norm_gives_its_statistics_too)
{
    gives("layer_norm", "epsilon=0", ROWS "; f32[2] = 2 3; f32[2] = 10 20",
          "f32[2,2] = 8 23 12 17; f32[2,1] = 2 6; f32[2,1] = 1 0.25");
    gives("layer_norm", "epsilon=3 axis=0 affine=false", "f16[2,2] = 1 3 3 1",
          "f16[2,2] = -0.5 0.5 0.5 -0.5; f32[1,1] = 2");
}

Test(op_norms, layer_norm_broadcasts_its_weights)
{
    gives("layer_norm", "epsilon=0", ROWS "; f32[2,1] = 2 3; f32[] = 10", "f32[2,2] = 8 12 13 7");
    refuses("layer_norm", "", "f32[2,3]; f32[2]", "`weight` must have shape [3], or broadcast to");
    refuses("layer_norm", "", "f32[1,3]; f32[3]; f32[2,3]", "`bias` must have shape [3]");
    cr_expect(follows("layer_norm", "", "f32[2,3,4]; f32[4]", (int[]){1, 0, 2}));
    cr_expect_not(follows("layer_norm", "", "f32[2,3,4]; f32[3,4]", (int[]){1, 0, 2}));
    cr_expect_not(follows("layer_norm", "", "f32[2,3,4]; f32[4]", (int[]){0, 2, 1}));
}

Test(op_norms, rms_norm_does_not_centre)
{
    gives("rms_norm", "epsilon=0", "f32[2] = 1 7; f32[2] = 10 5", "f32[2] = 2 7");
}

Test(op_norms, weights_are_implied_as_pytorch_has_them)
{
    cr_expect_str_eq(implied("layer_norm", "axis=1", "f16[2,3,4]", 2), "f16[3,4]");
    cr_expect_str_eq(implied("layer_norm", "bias=false", "f32[2,3]", 2), "absent");
    cr_expect_str_eq(implied("rms_norm", "", "f32[2,3]", 1), "f32[3]");
    cr_expect_str_eq(implied("group_norm", "groups=2 layout=nhwc", "f32[1,5,6]", 2), "f32[6]");
    cr_expect_str_eq(implied("instance_norm", "affine=false", "f32[1,5,6]", 1), "absent");
    refuses("layer_norm", "bias=false", "f32[3]; f32[3]; f32[3]", "`bias` is false, but");
    refuses("instance_norm", "affine=false", "f32[1,3]; f32[3]", "`affine` is false, but");
    refuses("layer_norm", "axis=2", "f32[2,3]", "has no axis 2");
}

Test(op_norms, group_norm_takes_weights_for_channels_or_groups)
{
    gives("group_norm", "groups=2 epsilon=0",
          "f32[1,4] = 1 3 10 2; f32[4] = 1 2 3 4; f32[4] = 10 20 30 40", "f32[1,4] = 9 22 33 36");
    gives("group_norm", "groups=2 epsilon=0", "f32[1,4] = 1 3 10 2; f32[2] = 1 2; f32[2] = 10 20",
          "f32[1,4] = 9 11 22 18");
    refuses("group_norm", "groups=4", "f32[1,6,2]", "4 groups do not divide the 6 channels");
    refuses("group_norm", "groups=2", "f32[1,6,2]; f32[3]", "`weight` must have shape [6]");
}

Test(op_norms, instance_norm_takes_either_layout)
{
#define WEIGHTS "; f32[2] = 2 3; f32[2] = 10 20"
    gives("instance_norm", "epsilon=0", "f32[1,2,2] = 1 3 10 2" WEIGHTS, "f32[1,2,2] = 8 12 23 17");
    gives("instance_norm", "epsilon=0 layout=nhwc", "f16[1,2,2] = 1 10 3 2" WEIGHTS,
          "f16[1,2,2] = 8 23 12 17");
    gives("instance_norm", "", "f32[1,0,2]; f32[0]; f32[0]", "f32[1,0,2]");
}

Test(op_norms, lp_norm_leaves_zeros_alone)
{
    gives("lp_norm", "", "f32[2,2] = 3 -4 0 0", "f32[2,2] = 0.6 -0.8 0 0");
    gives("lp_norm", "p=1 axis=0", "f32[2,2] = 3 -4 -1 0", "f32[2,2] = 0.75 -1 -0.25 0");
    refuses("lp_norm", "p=3", "f32[2]", "`p` must be 1 or 2, not 3");
}

Test(op_norms, an_even_lrn_window_leans_forward)
{
    gives("lrn", "size=2 alpha=2 beta=0.5 bias=0", "f32[1,3,1] = 3 4 3", "f32[1,3,1] = 0.6 0.8 1");
    gives("lrn", "size=3 alpha=3 beta=1 layout=nhwc", "f32[1,1,3] = 1 2 2",
          "f32[1,1,3] = 0.16666667 0.2 0.22222222");
    gives("lrn", "size=2147483647", "f32[1,2] = 1 2", "f32[1,2] = 1 2");
}
