/* The reductions, arg_max, arg_min, top_k and the scans. */

#include "tests/ops/expect.h"

TestSuite(op_reduce, .fini = release_nodes);

#define MATRIX "f32[2,2] = 3 -4 6 8"
#define CUBE "i32[2,2,2] = 1 2 3 4 5 6 7 8"

Test(op_reduce, each_reduction_folds_its_axis)
{
    gives("reduce_sum", "axes=1", MATRIX, "f32[2,1] = -1 14");
    gives("reduce_mean", "axes=0", MATRIX, "f32[1,2] = 4.5 2");
    gives("reduce_max", "axes=-1", MATRIX, "f32[2,1] = 3 8");
    gives("reduce_min", "axes=-1", MATRIX, "f32[2,1] = -4 6");
    gives("reduce_prod", "axes=1", MATRIX, "f32[2,1] = -12 48");
    gives("reduce_l1", "axes=1", MATRIX, "f32[2,1] = 7 14");
    gives("reduce_l2", "axes=1", MATRIX, "f32[2,1] = 5 10");
    gives("reduce_sum_square", "axes=1", MATRIX, "f32[2,1] = 25 100");
}

Test(op_reduce, any_set_of_axes_will_do)
{
    gives("reduce_sum", "axes=2,0 keep_dims=false", CUBE, "i32[2] = 14 22");
    gives("reduce_sum", "axes=1,-2", CUBE, "i32[2,1,2] = 4 6 12 14");
    gives("reduce_sum", "", CUBE, "i32[1,1,1] = 36");
    gives("reduce_sum", "keep_dims=false", CUBE, "i32[] = 36");
    gives("reduce_sum_square", "noop_if_no_axes=true", MATRIX, "f32[2,2] = 9 16 36 64");
    gives("reduce_l1", "", "f16[] = -2", "f16[] = 2");
}

Test(op_reduce, an_empty_set_gives_the_neutral_element)
{
    gives("reduce_sum", "axes=1", "f32[2,0]", "f32[2,1] = 0 0");
    gives("reduce_prod", "axes=0", "i64[0,2]", "i64[1,2] = 1 1");
    gives("reduce_max", "", "f16[0]", "f16[1] = -inf");
    gives("reduce_min", "", "u8[0]", "u8[1] = 255");
    gives("reduce_max", "", "bool[0]", "bool[1] = 0");
    gives("reduce_mean", "", "f32[0]", "f32[1] = nan");
    gives("reduce_mean", "", "i32[0]", "i32[1] = 0");
    gives("reduce_sum", "axes=1", "f32[0,3]", "f32[0,1]");
}

Test(op_reduce, integers_are_exact_and_nan_is_kept)
{
    gives("reduce_sum", "", "i64[2] = 9007199254740992 1", "i64[1] = 9007199254740993");
    gives("reduce_sum", "", "i8[2] = 127 1", "i8[1] = -128");
    gives("reduce_mean", "", "i8[2] = -128 -127", "i8[1] = -127");
    gives("reduce_l2", "", "i32[2] = 3 5", "i32[1] = 5");
    gives("reduce_min", "axes=1", "bool[2,2] = 1 1 0 1", "bool[2,1] = 1 0");
    gives("reduce_max", "", "f32[3] = 1 nan 2", "f32[1] = nan");
    gives("reduce_min", "", "f32[3] = 1 nan 0", "f32[1] = nan");
}

Test(op_reduce, a_reduction_refuses_an_axis_that_is_not_there)
{
    refuses("reduce_sum", "axes=0,2", MATRIX, "has no axis 2; each of `axes` may be -2 to 1");
    refuses("reduce_sum", "axes=-9223372036854775807", MATRIX, "has no axis -9223372036854775807");
    refuses("reduce_sum", "axes=0", "f32[]", "leave `axes` out for a scalar");
}

Test(op_reduce, a_result_follows_a_transposition_only_if_it_keeps_its_axes)
{
    const int perm[] = {0, 2, 3, 1};
    acl_node *node = checked_node("reduce_mean", "axes=-1,2", "f32[1,2,3,4]")->node;
    cr_assert(node->op->permute(node, perm, 4));
    acl_ints axes = acl_node_ints(node, "axes");
    cr_expect_str_eq(acl_phrase_ints(axes.items, axes.count).text, "[1,2]");

    node = checked_node("reduce_mean", "axes=0 keep_dims=false", "f32[1,2,3,4,5]")->node;
    cr_expect_not(node->op->permute(node, perm, 4));
    node = checked_node("arg_max", "keep_dims=false", "f32[1,2,3,4,5]")->node;
    cr_expect_not(node->op->permute(node, perm, 4));
}

Test(op_reduce, arg_max_settles_ties_and_lets_nan_win)
{
    gives("arg_max", "", "f32[2,2] = 1 5 2 5", "i64[1,2] = 1 0");
    gives("arg_max", "last=true keep_dims=false", "f32[2,2] = 1 5 2 5", "i64[2] = 1 1");
    gives("arg_min", "axis=-1", "u8[2,2] = 200 5 2 5", "i64[2,1] = 1 0");
    gives("arg_max", "", "i64[2] = 9007199254740992 9007199254740993", "i64[1] = 1");
    gives("arg_max", "", "f16[4] = 1 nan inf nan", "i64[1] = 1");
    gives("arg_min", "last=true", "f32[4] = 1 nan nan -inf", "i64[1] = 2");
    refuses("arg_max", "", "f32[0,2]", "axis 0 of 'x' (f32[0,2]) is empty");
}

Test(op_reduce, arg_max_gives_i32_if_out_asks)
{
    const acl_declaration out = {.has_type = true, .desc.type = ACL_I32};
    test_node *test = node_of("arg_max", "", "f32[3] = 1 3 2");
    test->node->out = &out;
    expect_results(test, "i32[1] = 1");

    test = node_of("arg_max", "", "u8[4294967296]");
    test->node->out = &out;
    expect_refused(test, "i32 cannot index axis 0");
}

Test(op_reduce, top_k_sorts_and_keeps_the_order_of_equals)
{
    gives("top_k", "k=5", "i16[8] = 3 9 1 7 9 3 8 2", "i16[5] = 9 9 8 7 3; i64[5] = 1 4 6 3 0");
    gives("top_k", "k=2 axis=0 largest=false", "f32[3,2] = 5 nan 1 2 3 4",
          "f32[2,2] = 1 2 3 4; i64[2,2] = 1 1 2 2");
    gives("top_k", "k=2", "f16[3] = 1 inf nan", "f16[2] = nan inf");
    gives("top_k", "k=2", "u8[26] = 0 1 2 3 4 5 6 7 8 9 9 9 9 9 10 9 9 9 9 9 9 9 9 9 9 9",
          "u8[2] = 10 9; i64[2] = 14 9");
    gives("top_k", "k=0", "f32[2,3]", "f32[2,0]; i64[2,0]");
    refuses("top_k", "k=4", "f32[3]", "`k` is 4, but axis 0 of 'x' (f32[3]) has only 3 elements");
}

Test(op_reduce, cumsum_runs_either_way)
{
    gives("cumsum", "axis=0", MATRIX, "f32[2,2] = 3 -4 9 4");
    gives("cumsum", "axis=-1 exclusive=true", "i64[3] = 1 2 3", "i64[3] = 0 1 3");
    gives("cumsum", "axis=0 reverse=true", "f16[3] = 1 2 3", "f16[3] = 6 5 3");
    gives("cumsum", "axis=0 reverse=true exclusive=true", "f32[3] = inf 2 3", "f32[3] = 5 3 0");
    refuses("cumsum", "", MATRIX, "'axis' is missing");
}

Test(op_reduce, cumprod_starts_from_one)
{
    gives("cumprod", "axis=0", "f32[3] = 2 3 4", "f32[3] = 2 6 24");
    gives("cumprod", "axis=0 exclusive=true reverse=true", "i64[3] = 2 3 4", "i64[3] = 12 4 1");
    gives("cumprod", "axis=0", "u8[2] = 16 17", "u8[2] = 16 16");
}

Test(op_reduce, log_cumsum_exp_does_not_overflow)
{
    gives("log_cumsum_exp", "axis=0", "f32[3] = 1000 1000 -1000",
          "f32[3] = 1000 1000.6931 1000.6931");
    gives("log_cumsum_exp", "axis=0", "f32[7] = -inf -inf 1 inf inf nan inf",
          "f32[7] = -inf -inf 1 inf inf nan nan");
    gives("log_cumsum_exp", "axis=0 exclusive=true", "f32[3] = 0 0 0",
          "f32[3] = -inf 0 0.69314718");
}
