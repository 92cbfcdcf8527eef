/* The operators that only move elements: reshape, flatten, identity, transpose, concat and split.
 */

#include "ops/tensor/transpose.h"
#include "tests/ops/expect.h"

TestSuite(op_movement, .fini = release_nodes);

Test(op_movement, reshape_copies_and_infers_extents)
{
    gives("reshape", "shape=2,0,1,-1", "i16[2,3,4]", "i16[2,3,1,4]");
    gives("reshape", "shape=", "bool[1,1] = 1", "bool[] = 1");
    gives("reshape", "shape=3,0 allow_zero=true", "f32[0,3]", "f32[3,0]");
    gives("reshape", "shape=-1,5", "f32[0,3]", "f32[0,5]");
    gives("identity", "", "u32[2] = 1 4294967295", "u32[2] = 1 4294967295");
}

Test(op_movement, a_view_has_reference_code_that_copies)
{
    const acl_node *node = checked_node("flatten", "", "i16[1,3]")->node;
    const int16_t x[] = {1, 2, 3};
    int16_t y[] = {0, 0, 0, 9};
    node->op->reference(node, &(acl_data){(const void *[]){x}, (void *[]){y}, NULL});
    cr_expect(y[0] == 1 && y[1] == 2 && y[2] == 3 && y[3] == 9);
}

Test(op_movement, reshape_refuses_a_change_of_count)
{
    const char *x = "f32[2,3,4]";
    refuses("reshape", "shape=5,5", x, "[5,5] holds 25 elements, but 'x' (f32[2,3,4]) has 24");
    refuses("reshape", "shape=5,-1", x, "holds a multiple of 5 elements");
    refuses("reshape", "shape=-1,-1", x, "only one extent may be -1");
    refuses("reshape", "shape=-2,-12", x, "-2 is not an extent");
    refuses("reshape", "shape=2,3,4,0", x, "the 0 at axis 3 copies an extent");
    refuses("reshape", "shape=0,-1", "f32[0,3]", "because another extent is 0");
    refuses("reshape", "shape=1,1,1,1,1,1,1,1,24", x, "9 extents, over the limit of 8");
    refuses("reshape", "shape=4611686018427387910,4", x, "over the limit"); /* 2^64 + 24 */
}

Test(op_movement, flatten_cuts_at_any_place)
{
    gives("flatten", "", "f32[2,3,4]", "f32[2,12]");
    gives("flatten", "axis=0", "f32[2,3,4]", "f32[1,24]");
    gives("flatten", "axis=3", "f32[2,3,4]", "f32[24,1]");
    gives("flatten", "axis=-1", "f32[2,3,4]", "f32[6,4]");
    refuses("flatten", "axis=4", "f32[2,3,4]", "it may be -3 to 3");
}

Test(op_movement, transpose_reorders_axes)
{
    gives("transpose", "", "u8[2,3] = 1 2 3 4 5 6", "u8[3,2] = 1 4 2 5 3 6");
    gives("transpose", "perm=-1,0,1", "i64[2,2,2] = 1 2 3 4 5 6 7 8",
          "i64[2,2,2] = 1 3 5 7 2 4 6 8");
    gives("transpose", "", "f16[2,2,2] = 1 2 3 4 5 6 7 8", "f16[2,2,2] = 1 5 3 7 2 6 4 8");
    gives("transpose", "", "f32[] = 3", "f32[] = 3");
    refuses("transpose", "perm=1,0", "f32[2,3,4]",
            "has 2 numbers, but 'x' (f32[2,3,4]) has rank 3");
    refuses("transpose", "perm=0,1,3", "f32[2,3,4]", "has no axis 3");
    refuses("transpose", "perm=0,2,-1", "f32[2,3,4]", "names axis 2 twice");
}

Test(op_movement, a_transposition_has_as_few_axes_as_possible)
{
    const acl_transpose_params *params =
        checked_node("transpose", "perm=0,2,3,1", "f32[1,3,4,5]")->node->params;
    cr_expect_str_eq(acl_phrase_ints(params->shape, params->rank).text, "[20,3]");
    cr_expect_str_eq(acl_phrase_ints(params->strides, params->rank).text, "[1,20]");
    params = checked_node("transpose", "perm=0,2,3,1", "f32[2,3,1,1]")->node->params;
    cr_expect(params->rank == 1 && params->shape[0] == 6 && params->strides[0] == 1);
}

Test(op_movement, concat_joins_rows)
{
    gives("concat", "", "i16[2,1] = 1 2; i16[2,0]; i16[2,2] = 3 4 5 6", "i16[2,3] = 1 3 4 2 5 6");
    gives("concat", "axis=-2", "f32[1,2] = 1 2; f32[1,2] = 3 4", "f32[2,2] = 1 2 3 4");
    refuses("concat", "", "f32[2]; f32[2]", "has no axis 1 (the default)");
    refuses("concat", "", "f32[2,1]; f32[2]", "must have the same rank");
    refuses("concat", "", "f32[2,1]; f32[2,1]; f32[3,1]", "but on axis 0 they have 2 and 3");
    refuses("concat", "", "f32[2,1]; f16[2,1]", "must have the same type");
    refuses("concat", "axis=0", "u8[68719476736]; u8[1]", "over the limit");
}

static void split_refuses(const char *settings, const char *x, size_t parts, const char *words)
{
    test_node *test = node_of("split", settings, x);
    while (test->node->outputs.count < parts)
        test_node_add_result(test);
    expect_refused(test, words);
}

Test(op_movement, split_cuts_by_sizes_or_as_evenly_as_it_can)
{
    gives("split", "sizes=1,0,2", "i16[2,3] = 1 2 3 4 5 6",
          "i16[2,1] = 1 4; i16[2,0]; i16[2,2] = 2 3 5 6");
    gives("split", "axis=-1", "u8[7] = 1 2 3 4 5 6 7", "u8[3] = 1 2 3; u8[3] = 4 5 6; u8[1] = 7");
    gives("split", "axis=0", "u8[4]", "u8[2]; u8[2]; u8[0]");
    split_refuses("axis=0", "u8[5]", 4, "has 5, too few for 3 parts of 2 and a last");
    split_refuses("sizes=1,2", "u8[1,3]", 3, "has 2 numbers, but the node names 3 results");
    split_refuses("sizes=1,3", "u8[1,3]", 2, "add up to 4, but axis 1 of 'x' (u8[1,3]) has 3");
}

static const float scales[] = {1, 2, 3};
static const int32_t zero_points[] = {10, 20, 30};

/* Gives an operand `count` of the scales above, from `first`, along axis 1. */
static test_node *quantise(test_node *test, size_t operand, size_t first, size_t count)
{
    acl_node_value(test->node, operand)->desc.quant =
        (acl_quantisation){count, scales + first, zero_points + first, 1};
    return test;
}

static void expect_scales(test_node *test, size_t result, size_t first, size_t count, int axis)
{
    cr_assert(test_node_check(test), "%s", test_node_error(test));
    const acl_quantisation *quant = &acl_node_output(test->node, result)->quant;
    cr_assert_eq(quant->count, count);
    cr_expect(count == 1 || quant->axis == axis);
    cr_expect_arr_eq(quant->scales, scales + first, count * sizeof(float));
    cr_expect_arr_eq(quant->zero_points, zero_points + first, count * sizeof(int32_t));
}

Test(op_movement, scales_follow_their_axis)
{
    expect_scales(quantise(node_of("reshape", "shape=36", "u8[6,3,2]"), 0, 1, 1), 0, 1, 1, 0);
    expect_scales(quantise(node_of("reshape", "shape=3,2,3,2", "u8[6,3,2]"), 0, 0, 3), 0, 0, 3, 2);
    expect_scales(quantise(node_of("transpose", "", "u8[2,3]"), 0, 0, 3), 0, 0, 3, 0);
    expect_refused(quantise(node_of("reshape", "shape=3,2", "u8[2,3]"), 0, 0, 3),
                   "does not keep that axis whole");
    expect_refused(quantise(node_of("flatten", "", "u8[2,3,2]"), 0, 0, 3), "does not keep");
}

Test(op_movement, scales_are_split_and_joined)
{
    test_node *split = quantise(node_of("split", "sizes=1,2", "u8[2,3]"), 0, 0, 3);
    test_node_add_result(split);
    expect_scales(split, 0, 0, 1, 1);
    expect_scales(split, 1, 1, 2, 1);

    test_node *concat = node_of("concat", "", "u8[2,1]; u8[2,2]");
    expect_scales(quantise(quantise(concat, 0, 0, 1), 1, 1, 2), 0, 0, 3, 1);
    concat = node_of("concat", "axis=0", "u8[2,2]; u8[2,2]");
    expect_refused(quantise(quantise(concat, 0, 0, 2), 1, 1, 2), "must have the same quantisation");
}

Test(op_movement, arithmetic_does_not_take_quantised_operands_for_plain_ones)
{
    expect_refused(quantise(node_of("reduce_prod", "", "u8[2,3]"), 0, 0, 1), "quantised");
}

Test(op_movement, ensure_shape_lets_only_its_shape_through)
{
    gives("ensure_shape", "shape=2,-1", "f32[2,3]", "f32[2,3]");
    refuses("ensure_shape", "shape=-1,4", "f32[2,3]", "must have the shape [any, 4]");
    refuses("ensure_shape", "shape=2", "f32[2,3]", "must have the shape [2]");
}
