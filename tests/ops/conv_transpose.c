/* Transposed convolution and col2im: where each tap lands, what is cut off, and the weights. */

#include "tests/ops/expect.h"

TestSuite(op_conv_transpose, .fini = release_nodes);

#define ROW "f32[1,1,2] = 1 10; f32[1,1,3] = 1 2 3"

Test(op_conv_transpose, each_input_adds_a_kernel)
{
    gives("conv_transpose", "", ROW, "f32[1,1,4] = 1 12 23 30");
    gives("conv_transpose", "stride=2", ROW, "f32[1,1,5] = 1 2 13 20 30");
    gives("conv_transpose", "dilation=2", ROW, "f32[1,1,6] = 1 10 2 20 3 30");
    gives("conv_transpose", "stride=2", "f16[1,1,1,2] = 1 10; f16[1,1,2,2] = 1 2 3 4",
          "f16[1,1,2,4] = 1 2 10 20 3 4 30 40");
}

Test(op_conv_transpose, positions_that_no_tap_reaches_get_the_bias)
{
    gives("conv_transpose", "stride=4 output_pad=1 activation=relu", ROW "; f32[1] = 0.5",
          "f32[1,1,8] = 1.5 2.5 3.5 0.5 10.5 20.5 30.5 0.5");
}

Test(op_conv_transpose, padding_and_a_shape_cut_the_result)
{
    gives("conv_transpose", "stride=2 pad=2,1", ROW, "f32[1,1,2] = 13 20");
    gives("conv_transpose", "stride=2 pad=1 output_pad=1", ROW, "f32[1,1,4] = 2 13 20 30");
    gives("conv_transpose", "stride=2 pad=same", ROW, "f32[1,1,4] = 1 2 13 20");
    gives("conv_transpose", "stride=2 pad=same_lower", ROW, "f32[1,1,4] = 2 13 20 30");
    gives("conv_transpose", "stride=2 output_shape=4", ROW, "f32[1,1,4] = 2 13 20 30");
    gives("conv_transpose", "stride=2 output_shape=6", ROW, "f32[1,1,6] = 1 2 13 20 30 0");
}

Test(op_conv_transpose, groups_and_layouts_pick_their_weights)
{
    gives("conv_transpose", "groups=2", "f32[1,2,1] = 1 10; f32[2,2,1] = 1 2 3 4",
          "f32[1,4,1] = 1 2 30 40");
    gives("conv_transpose", "layout=nhwc", "f32[1,1,2] = 1 10; f32[2,2,1] = 1 2 3 4",
          "f32[1,1,2] = 31 42");
    gives("conv_transpose", "weight_layout=hwoi", "f32[1,2,1] = 1 10; f32[1,2,2] = 1 2 3 4",
          "f32[1,2,1] = 21 43");
}

Test(op_conv_transpose, implies_the_weights_of_pytorch)
{
    test_node *test =
        node_of("conv_transpose", "filters=6 kernel=4,3 stride=2 pad=1 groups=2", "f32[1,8,5,5]");
    cr_assert(test_node_imply(test));
    expect_results(test, "f32[1,6,10,9]");
    cr_expect_str_eq(acl_desc_phrase(acl_node_input(test->node, 1)).text, "f32[8,3,4,3]");
    cr_expect_str_eq(acl_desc_phrase(acl_node_input(test->node, 2)).text, "f32[6]");
}

Test(op_conv_transpose, refuses_what_does_not_fit)
{
    refuses("conv_transpose", "", "f32[1,2,3]; f32[4,2,3]", "take 4 channels (on their axis 0)");
    refuses("conv_transpose", "filters=3", ROW, "`filters` is 3");
    refuses("conv_transpose", "pad=2", ROW, "cuts 4 off an extent of 4");
    refuses("conv_transpose", "output_pad=1,1", ROW, "`output_pad` has 2 numbers");
    refuses("conv_transpose", "stride=2147483647", "f32[1,1,999]; f32[1,1,1]", "over the limit");
    refuses("conv_transpose", "stride=2147483647", "f32[1,1,9,9,9]; f32[1,1,1,1,1]",
            "over the limit");
}

Test(op_conv_transpose, col2im_adds_windows_where_they_overlap)
{
    gives("col2im", "size=3 kernel=2", "f16[1,4,2] = 1 2 10 20  3 4 30 40",
          "f16[1,2,3] = 1 12 20  3 34 40");
    gives("col2im", "size=11 kernel=2",
          "f32[1,2,10] = 1 2 3 4 5 6 7 8 9 10  0 10 20 30 40 50 60 70 80 90",
          "f32[1,1,11] = 1 2 13 24 35 46 57 68 79 90 90");
    gives("col2im", "size=6 kernel=2", "f32[1,2,5] = 1 2 3 4 5  10 20 30 40 50",
          "f32[1,1,6] = 1 12 23 34 45 50");
    /* The windows start at -1 and 1 down, and at 0 and 1 across, where their taps are 2 apart. */
    gives("col2im", "size=3,4 kernel=2 stride=2,1 pad=1,0,0,0 dilation=1,2",
          "f32[1,4,4] = 1 2 3 4  5 6 7 8  9 10 11 12  13 14 15 16",
          "f32[1,1,3,4] = 9 10 13 14  3 4 7 8  11 12 15 16");
    gives("col2im", "size=2,1,3 kernel=2,1,1 stride=2", "f32[1,2,2] = 1 2 3 4",
          "f32[1,1,2,1,3] = 1 0 2  3 0 4");
    refuses("col2im", "size=3 kernel=2", "f32[1,3,2]", "must be [batch, channels * 2, 2]");
    refuses("col2im", "size=3,3 kernel=2,2,2", "f32[1,4,4]", "`kernel` has 3 numbers");
    refuses("col2im", "size=1,1,1,1 kernel=1", "f32[1,1,1]", "give 1 to 3");
}
