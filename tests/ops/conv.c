/* Convolution: its sums, its geometry, its layouts and its refusals. */

#include "ops/nn/conv.h"
#include "tests/ops/expect.h"

TestSuite(op_conv, .fini = release_nodes);

#define ROW "f32[1,1,4] = 1 2 3 4; "

Test(op_conv, sums_each_window_without_flipping_the_kernel)
{
    gives("conv", "", "f32[1,1,2,3] = 1 2 3 4 5 6; f32[1,1,2,2] = 1 10 100 1000",
          "f32[1,1,1,2] = 5421 6532");
    gives("conv", "", "f16[2,1,2] = 1 2 3 4; f16[1,1,2] = 1 10", "f16[2,1,1] = 21 43");
    gives("conv", "", "f32[1,1,3,1,2] = 1 2 3 4 5 6; f32[1,1,2,1,1] = 1 10",
          "f32[1,1,2,1,2] = 31 42 53 64");
    gives("conv", "dilation=2", ROW "f32[1,1,2] = 1 10", "f32[1,1,2] = 31 42");
    gives("conv", "", "f32[1,3,1] = 1e9 1 -1e9; f32[1,3,1] = 1 1 1", "f32[1,1,1] = 1");
}

Test(op_conv, pads_by_numbers_and_by_words)
{
    gives("conv", "pad=1", ROW "f32[1,1,2] = 1 10", "f32[1,1,5] = 10 21 32 43 4");
    gives("conv", "pad=0,3", ROW "f32[1,1,2] = 1 10", "f32[1,1,6] = 21 32 43 4 0 0");
    gives("conv", "pad=same stride=2", ROW "f32[1,1,3] = 1 1 1", "f32[1,1,2] = 6 7");
    gives("conv", "pad=same_lower stride=2", ROW "f32[1,1,3] = 1 1 1", "f32[1,1,2] = 3 9");
    gives("conv", "pad=same stride=4", ROW "f32[1,1,1] = 1", "f32[1,1,1] = 1");
    gives("conv", "pad=half dilation=2", ROW "f32[1,1,3] = 1 1 1", "f32[1,1,4] = 4 6 4 6");
    gives("conv", "pad=valid", ROW "f32[1,1,3] = 1 1 1", "f32[1,1,2] = 6 9");
    gives("conv", "pad=1,2,3,4", "f32[1,1,5,5]; f32[1,1,1,1]", "f32[1,1,9,11]");
}

Test(op_conv, keeps_groups_apart)
{
    gives("conv", "groups=2", "f32[1,2,1,1] = 1 10; f32[4,1,1,1] = 1 2 3 4",
          "f32[1,4,1,1] = 1 2 30 40");
    gives("conv", "groups=2", "f32[1,4,1] = 1 10 100 1000; f32[2,2,1] = 1 2 3 4",
          "f32[1,2,1] = 21 4300");
}

Test(op_conv, adds_bias_and_residual_before_the_activation)
{
    gives("conv", "activation=relu6",
          "f32[1,1,2] = 1 2; f32[2,1,1] = 1 -1; f32[2] = 3 1; f32[1,2,2] = 1 2 2 0",
          "f32[1,2,2] = 5 6 2 0");
}

Test(op_conv, gives_the_same_sums_in_every_layout)
{
#define X "f32[1,2,2] = 1 10 100 1000; "
    gives("conv", "", X "f32[2,2,2] = 1 2 3 4 5 6 7 8", "f32[1,2,1] = 4321 8765");
    gives("conv", "weight_layout=ohwi", X "f32[2,2,2] = 1 3 2 4 5 7 6 8", "f32[1,2,1] = 4321 8765");
    gives("conv", "weight_layout=hwio", X "f32[2,2,2] = 1 5 3 7 2 6 4 8", "f32[1,2,1] = 4321 8765");
    gives("conv", "weight_layout=ihwo", X "f32[2,2,2] = 1 5 2 6 3 7 4 8", "f32[1,2,1] = 4321 8765");
    gives("conv", "layout=nhwc pad=0,1", "f32[1,2,2] = 1 100 10 1000; f32[2,2,2] = 1 2 3 4 5 6 7 8",
          "f32[1,2,2] = 4321 8765 3010 7050");
}

Test(op_conv, takes_zero_extents)
{
    gives("conv", "", "f32[0,3,5,5]; f32[4,3,3,3]", "f32[0,4,3,3]");
    gives("conv", "pad=same", "f32[1,3,0,5]; f32[4,3,3,3]", "f32[1,4,0,5]");
    gives("conv", "", "f32[1,0,2] =; f32[1,0,1] =; f32[1] = 7", "f32[1,1,2] = 7 7");
}

Test(op_conv, implies_its_weights_and_counts_its_work)
{
    test_node *test =
        node_of("conv", "filters=16 kernel=3,5 dilation=2 groups=2", "f16[1,8,16,16]");
    cr_assert(test_node_imply(test));
    expect_results(test, "f16[1,16,12,8]");
    cr_expect_str_eq(acl_desc_phrase(acl_node_input(test->node, 1)).text, "f16[16,4,3,5]");
    cr_expect_str_eq(acl_desc_phrase(acl_node_input(test->node, 2)).text, "f16[16]");
    cr_expect_eq(test->node->multiply_adds, 16 * 12 * 8 * 4 * 3 * 5);

    test = node_of("conv", "filters=7 kernel=3,5 weight_layout=hwio bias=false", "f32[1,2,9,9]");
    cr_assert(test_node_imply(test));
    cr_expect_str_eq(acl_desc_phrase(acl_node_input(test->node, 1)).text, "f32[3,5,2,7]");
    cr_expect_null(acl_node_input(test->node, ACL_CONV_BIAS));
}

Test(op_conv, refuses_attributes_that_do_not_suit_the_input)
{
    const char *x = "f32[1,6,5,5]";
    refuses("conv", "filters=8 kernel=3 groups=4", x,
            "4 groups do not divide the 6 channels of 'x' (f32[1,6,5,5])");
    refuses("conv", "filters=8 kernel=3 groups=3", x, "3 groups do not divide the 8 filters");
    refuses("conv", "", x, "needs `filters` and `kernel`, or its weights");
    refuses("conv", "filters=8", x, "needs `kernel`,");
    refuses("conv", "filters=8 kernel=7", x,
            "a kernel of 7 does not fit the height of 'x' (f32[1,6,5,5]), which is 5;");
    refuses("conv", "filters=8 kernel=1,3 dilation=4 pad=1", x,
            "3 (9 with its dilation) does not fit the width of 'x' (f32[1,6,5,5]), which is 5 (7");
    refuses("conv", "filters=8 kernel=3,3,3", x, "`kernel` has 3 numbers, but");
    refuses("conv", "filters=8 kernel=3 stride=1,1,1", x, "has 2 spatial axes; give 1 or 2");
    refuses("conv", "filters=8 kernel=3 dilation=1,1,1", x, "`dilation` has 3 numbers");
    refuses("conv", "filters=8 kernel=3 pad=1,1,1", x, "or 4 for the begins and then the ends");
    refuses("conv", "filters=8 kernel=3", "f32[6,5]", "`x` must have rank 3 to 5");
}

Test(op_conv, refuses_weights_that_do_not_agree)
{
#define PICTURE "f32[1,6,5,5]; "
    refuses("conv", "", PICTURE "f32[8,6,3]", "(f32[8,6,3]) must have rank 4");
    refuses("conv", "", PICTURE "f32[8,4,3,3]", "take 4 channels, but 'x' (f32[1,6,5,5]) has 6");
    refuses("conv", "groups=2", PICTURE "f32[8,4,3,3]", "has 3 in each of 2 groups");
    refuses("conv", "groups=2", PICTURE "f32[7,3,3,3]", "2 groups do not divide the 7 filters of");
    refuses("conv", "filters=9", PICTURE "f32[8,6,3,3]", "`filters` is 9, but the weights");
    refuses("conv", "kernel=3", PICTURE "f32[8,6,3,1]", "have a kernel of [3,1]");
    refuses("conv", "", PICTURE "f32[8,6,3,0]", "have an empty kernel");
    refuses("conv", "", PICTURE "f16[8,6,3,3]", "(f16[8,6,3,3]) must have the same type");
    refuses("conv", "", PICTURE "f32[8,6,3,3]; f32[7]", "must have shape [8], for the 8 filters");
    refuses("conv", "", PICTURE "f32[8,6,3,3]; f16[8]", "(f16[8]) must have the same type");
    refuses("conv", "bias=false", PICTURE "f32[8,6,3,3]; f32[8]", "`bias` is false, but");
    refuses("conv", "", PICTURE "f32[8,6,3,3]; ~; f32[1,8,1,1]", "of the result, f32[1,8,3,3]");
    refuses("conv", "", PICTURE "f32[8,6,3,3]; ~; f16[1,8,3,3]", "must have the same type");
}

Test(op_conv, hints_at_what_was_meant)
{
    refuses("conv", "", "f32[1,6,5,5]; f32[6,1,3,3]", "did you mean `groups: 6`?");
    refuses("conv", "", "f32[1,5,5,3]; f32[8,3,3,3]", "did you mean `layout: nhwc`?");

    test_node *test = node_of("conv", "", "f32[8,4,3,3]; f32[1,6,5,5]");
    acl_node_value(test->node, ACL_CONV_X)->kind = ACL_CONSTANT;
    expect_refused(test, "are they swapped?");
}

Test(op_conv, overflows_on_no_numbers)
{
    refuses("conv", "pad=2147483647", "f32[1,1,1,1,1]; f32[1,1,1,1,1]", "over the limit");
    refuses("conv", "dilation=2147483647 pad=same", "f32[1,1,1]; f32[1,1,17179869184]",
            "over the limit");
    test_node *test =
        checked_node("conv", "pad=same", "f32[1,1,17179869184]; f32[1,1,17179869184]");
    cr_expect_eq(test->node->multiply_adds, INT64_MAX);
}
