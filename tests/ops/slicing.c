/* The operators that cut, pad and repeat, and those that work on shapes. */

#include "ops/common/strided.h"
#include "tests/ops/expect.h"

#define LARGEST "9223372036854775807"
#define SMALLEST "-9223372036854775808"

TestSuite(op_slicing, .fini = release_nodes);

static const int to_channels_last[] = {0, 2, 3, 1};

/* The result's descriptor, once the node has followed its operand to channels-last. */
static void follows(const char *op, const char *settings, const char *result)
{
    test_node *test = checked_node(op, settings, "f32[1,4,6,8]");
    cr_assert(test->node->op->permute(test->node, to_channels_last, 4));
    acl_node_value(test->node, 0)->desc = test_desc("f32[1,6,8,4]");
    expect_results(test, result);
}

/* With three scales along `axis` of its first operand. */
static test_node *per_channel(test_node *test, int axis, const int32_t *zero_points)
{
    static const float scales[] = {1, 2, 4};
    acl_node_value(test->node, 0)->desc.quant = (acl_quantisation){3, scales, zero_points, axis};
    return test;
}

Test(op_slicing, squeeze_and_unsqueeze_drop_and_add_axes)
{
    gives("squeeze", "", "f32[1,3,1,0]", "f32[3,0]");
    gives("squeeze", "axes=-2", "f32[1,3,1,2]", "f32[1,3,2]");
    gives("unsqueeze", "axes=-1,0", "f32[3,2]", "f32[1,3,2,1]");
    gives("unsqueeze", "axes=0", "i64[] = 7", "i64[1] = 7");
    refuses("squeeze", "axes=1", "f32[1,3]", "axis 1 of 'x' (f32[1,3]) has 3");
    refuses("unsqueeze", "axes=3", "f32[1,3]", "has no axis 3");
    refuses("unsqueeze", "axes=0,-3", "f32[3]", "names axis 0 twice");
    refuses("unsqueeze", "axes=0,1,2,3,4,5,6", "f32[1,3]", "rank 9, over the limit of 8");
}

Test(op_slicing, shape_and_size_describe_a_tensor)
{
    gives("shape", "", "u8[2,0,4]", "i64[3] = 2 0 4");
    gives("shape", "start=-2 end=" LARGEST, "u8[2,0,4]", "i64[2] = 0 4");
    gives("shape", "start=" SMALLEST " end=-1", "u8[2,0,4]", "i64[2] = 2 0");
    gives("shape", "start=2 end=1", "u8[2,0,4]", "i64[0]");
    gives("size", "", "f32[2,3] = 0 0 0 0 0 0", "i64[] = 6");
}

Test(op_slicing, range_counts_up_or_down)
{
    gives("range", "start=1 limit=2 delta=0.375", "f32[] = 0", "f32[3] = 1 1.375 1.75");
    gives("range", "start=10 limit=4 delta=-3", "i32[] = 0", "i32[2] = 10 7");
    gives("range", "start=9 limit=-9 delta=-2", "i32[] = 0", "i32[9] = 9 7 5 3 1 -1 -3 -5 -7");
    gives("range", "start=4294967296 limit=-9 delta=-1073741824", "i64[] = 0",
          "i64[5] = 4294967296 3221225472 2147483648 1073741824 0");
    gives("range", "limit=4.5 delta=0.5", "f32[] = 0", "f32[9] = 0 0.5 1 1.5 2 2.5 3 3.5 4");
    gives("range", "limit=-1", "i64[]", "i64[0]");
    refuses("range", "limit=1 delta=0", "f32[]", "`delta` may not be 0");
    refuses("range", "limit=1.5", "i32[]", "must be a whole number");
    refuses("range", "limit=1e300", "f32[]", "over the limit");
}

/* The corners are at 0, 426, 1114 and 2220 Hz: bins 0, 0, 2 and 4. */
Test(op_slicing, mel_filters_are_triangles_between_whole_bins)
{
    gives("mel_filters", "bands=2 length=15 rate=8000 high=4000", "f32[]",
          "f32[8,2] = 1 0  0.5 0.5  0 1  0 0.5  0 0  0 0  0 0  0 0");
    gives("mel_filters", "bands=2 length=5 rate=3000 high=4000", "f64[]",
          "f64[3,2] = 1 0  0.5 0.5  0 1");
    refuses("mel_filters", "bands=2 length=4 rate=8 low=3 high=2", "f32[]", "at least `low` (3)");
}

Test(op_slicing, trilu_keeps_a_triangle)
{
    const char *x = "i16[2,3] = 1 2 3 4 5 6";
    gives("trilu", "", x, "i16[2,3] = 1 2 3 0 5 6");
    gives("trilu", "k=-1 upper=false", x, "i16[2,3] = 0 0 0 4 0 0");
    gives("trilu", "k=" SMALLEST, x, x);
    refuses("trilu", "", "f32[3]", "rank 2 or more");
}

Test(op_slicing, slice_steps_either_way_and_clamps_any_bound)
{
    const char *x = "u8[5] = 0 1 2 3 4";
    gives("slice", "starts=1 ends=" LARGEST " steps=2", x, "u8[2] = 1 3");
    gives("slice", "starts=" LARGEST " ends=" SMALLEST " steps=-2", x, "u8[3] = 4 2 0");
    gives("slice", "starts=" SMALLEST " ends=-1 steps=" LARGEST, x, "u8[1] = 0");
    gives("slice", "starts=-2 ends=0 steps=" SMALLEST, x, "u8[1] = 3");
    gives("slice", "starts=3 ends=2", x, "u8[0]");
    gives("slice", "starts=-1 ends=" SMALLEST " steps=-1", "u8[0]", "u8[0]");
    gives("slice", "starts= ends=", "u8[] = 3", "u8[] = 3");
    gives("slice", "starts=1 ends=3 axes=-1", "i64[2,3] = 1 2 3 4 5 6", "i64[2,2] = 2 3 5 6");
    refuses("slice", "starts=0 ends=1 steps=0", x, "a step may not be 0");
    refuses("slice", "starts=0 ends=1,1", x, "`ends` has 2 numbers, but `starts` has 1");
    refuses("slice", "starts=0,0 ends=1,1", x, "has rank 1");
    refuses("slice", "starts=0 ends=1 axes=" SMALLEST, x, "has no axis");
}

Test(op_slicing, a_strided_copy_has_as_few_axes_as_possible)
{
    const acl_strided_params *copy =
        checked_node("slice", "starts=4 ends=8 axes=3", "f32[1,5,6,8]")->node->params;
    cr_expect_eq(copy->start, 4);
    cr_expect_str_eq(acl_phrase_ints(copy->shape, copy->rank).text, "[30,4]");
    cr_expect_str_eq(acl_phrase_ints(copy->strides, copy->rank).text, "[8,1]");
}

Test(op_slicing, expand_and_tile_repeat)
{
    gives("expand", "shape=2,1,2", "i32[2,1] = 1 2", "i32[2,2,2] = 1 1 2 2 1 1 2 2");
    gives("expand", "shape=", "bool[] = 1", "bool[] = 1");
    gives("expand", "shape=0,3", "f32[]", "f32[0,3]");
    gives("tile", "repeats=2,2", "u8[2,1] = 1 2", "u8[4,2] = 1 1 2 2 1 1 2 2");
    gives("tile", "repeats=2147483647,2147483647,2147483647", "u8[0,0,0]", "u8[0,0,0]");
    refuses("expand", "shape=3", "f32[2]", "the extents 2 and 3 differ");
    refuses("expand", "shape=-1", "f32[2]", "to keep the operand's, write 1");
    refuses("expand", "shape=" LARGEST "," LARGEST, "f32[]", "over the limit");
    refuses("tile", "repeats=2147483647", "u8[68719476736]", "over the limit");
    refuses("tile", "repeats=2", "f32[2,2]", "has rank 2");
}

Test(op_slicing, pad_makes_each_kind_of_border)
{
    const char *x = "i8[3] = 1 2 3";
    gives("pad", "pads=1,2", x, "i8[6] = 0 1 2 3 0 0");
    gives("pad", "pads=2,1 mode=edge", x, "i8[6] = 1 1 1 2 3 3");
    gives("pad", "pads=5,1 mode=reflect", x, "i8[9] = 2 1 2 3 2 1 2 3 2");
    gives("pad", "pads=4,1 mode=symmetric", x, "i8[8] = 3 3 2 1 1 2 3 3");
    gives("pad", "pads=4,1 mode=wrap", x, "i8[8] = 3 1 2 3 1 2 3 1");
    gives("pad", "pads=1,1 mode=reflect", "i8[1] = 5", "i8[3] = 5 5 5");
    gives("pad", "pads=1,0 axes=-1", "f32[2,1] = 1 2; f32[] = 9", "f32[2,2] = 9 1 9 2");
    gives("pad", "pads=", "f32[] = 1", "f32[] = 1");
}

Test(op_slicing, negative_pads_cut_first)
{
    gives("pad", "pads=-1,2 mode=wrap", "i8[3] = 1 2 3", "i8[4] = 2 3 2 3");
    gives("pad", "pads=4,-5", "i8[3] = 1 2 3", "i8[2] = 0 0");
    refuses("pad", "pads=-2,-2", "i8[3]", "cuts 4 from axis 0");
    refuses("pad", "pads=-3,1 mode=edge", "i8[3]", "nothing is left of axis 0");
    refuses("pad", "pads=" SMALLEST "," LARGEST, "i8[3]", "over the limit");
    refuses("pad", "pads=1,1", "i8[3,3]", "has 2 numbers, but needs 4");
    refuses("pad", "pads=1,1", "i8[3]; i8[2]", "must be one element");
}

Test(op_slicing, quantised_padding_is_the_zero_point)
{
    test_node *test = node_of("pad", "pads=0,1,0,0", "i16[3,1] = 1 2 3");
    expect_results(per_channel(test, 0, (const int32_t[]){-7, -7, -7}),
                   "i16[3,2] = -7 1 -7 2 -7 3");
    const int32_t unequal[] = {1, 2, 3};
    expect_refused(per_channel(node_of("pad", "pads=0,1,0,0", "i8[3,1]"), 0, unequal),
                   "different zero points");
}

Test(op_slicing, scales_follow_their_channels_or_are_refused)
{
    const int32_t zero_points[] = {1, 2, 3};
    test_node *test = node_of("slice", "starts=2 ends=-9 steps=-2", "i8[3]");
    expect_results(per_channel(test, 0, zero_points), "i8[2]");
    const acl_quantisation *quant = &acl_node_output(test->node, 0)->quant;
    cr_expect(quant->count == 2 && quant->scales[0] == 4 && quant->zero_points[1] == 1);

    test = per_channel(node_of("expand", "shape=2,1", "i8[3]"), 0, zero_points);
    expect_results(test, "i8[2,3]");
    cr_expect_eq(acl_node_output(test->node, 0)->quant.axis, 1);
    test = per_channel(node_of("gather", "", "i8[4,3]; i32[2,2]"), 1, zero_points);
    expect_results(test, "i8[2,2,3]");
    cr_expect_eq(acl_node_output(test->node, 0)->quant.axis, 2);

    const char *words = "has a scale for each index of axis 1";
    const char *x = "i8[1,3,2,2]";
    expect_refused(per_channel(node_of("tile", "repeats=1,2,1,1", x), 1, zero_points), words);
    expect_refused(per_channel(node_of("pad", "pads=1,0 axes=1", x), 1, zero_points), words);
    expect_refused(per_channel(node_of("space_to_depth", "block=2", x), 1, zero_points), words);
}

Test(op_slicing, lists_follow_a_transposition)
{
    follows("slice", "starts=0,1 ends=1,3", "f32[1,6,8,2]");
    follows("slice", "starts=1 ends=4 axes=-1", "f32[1,6,3,4]");
    follows("pad", "pads=0,1,2,3,0,0,0,0", "f32[1,8,11,5]");
    follows("tile", "repeats=1,2,3,4", "f32[1,18,32,8]");
    follows("expand", "shape=6,1", "f32[1,6,8,4]");
    follows("depth_to_space", "block=2", "f32[1,12,16,1]");
    follows("space_to_batch", "block=3,2", "f32[6,2,4,4]");
}
