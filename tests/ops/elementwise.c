/* The binary operators other than add and mul, and logic, where and cast. */

#include "tests/ops/expect.h"

#define I64_MIN "-9223372036854775808"
#define I64_MAX "9223372036854775807"

TestSuite(op_elementwise, .fini = release_nodes);

Test(op_elementwise, sub_and_div_keep_the_order_of_their_operands)
{
    gives("sub", "", "f32[2,1] = 1 2; f32[2] = 10 20", "f32[2,2] = -9 -19 -8 -18");
    gives("sub", "", "u8[1] = 1; u8[1] = 2", "u8[1] = 255");
    gives("div", "", "f16[4] = 3 1 -1 0; f16[4] = 2 0 0 0", "f16[4] = 1.5 inf -inf nan");
    gives("div", "activation=relu", "f32[2] = 6 -6; f32[] = 3", "f32[2] = 2 0");
}

Test(op_elementwise, integer_division_truncates_and_never_traps)
{
    gives("div", "", "i32[4] = 7 -7 7 -2147483648; i32[4] = 2 2 0 -1",
          "i32[4] = 3 -3 0 -2147483648");
    gives("div", "", "i64[2] = " I64_MIN " " I64_MAX "; i64[] = -1",
          "i64[2] = " I64_MIN " -" I64_MAX);
    gives("div", "", "u32[1] = 4294967295; u32[1] = 2", "u32[1] = 2147483647");
    gives("mod", "", "i64[2] = " I64_MIN " 5; i64[2] = -1 0", "i64[2] = 0 0");
}

Test(op_elementwise, a_remainder_has_the_sign_of_b_or_with_fmod_that_of_a)
{
    gives("mod", "", "i8[5] = 7 -7 7 -7 6; i8[5] = 3 3 -3 -3 -3", "i8[5] = 1 2 -2 -1 0");
    gives("mod", "fmod=true", "i8[4] = 7 -7 7 -7; i8[4] = 3 3 -3 -3", "i8[4] = 1 -1 1 -1");
    gives("mod", "", "f32[3] = -7.5 7.5 1; f32[3] = 2 -2 0", "f32[3] = 0.5 -0.5 nan");
    gives("mod", "fmod=true", "f32[2] = -7.5 7.5; f32[2] = 2 -2", "f32[2] = -1.5 1.5");
}

Test(op_elementwise, min_and_max_keep_nan_from_either_side)
{
    gives("min", "", "f32[3] = 1 nan 3; f32[3] = 2 2 nan", "f32[3] = 1 nan nan");
    gives("max", "", "f32[3] = 1 nan 3; f32[3] = 2 2 nan", "f32[3] = 2 nan nan");
    gives("max", "", "i64[] = 9007199254740993; i64[] = 9007199254740992",
          "i64[] = 9007199254740993");
    gives("min", "", "u32[] = 4294967295; u32[] = 1", "u32[] = 1");
}

Test(op_elementwise, a_power_has_the_type_of_its_base)
{
    gives("pow", "", "f32[3] = -2 0 4; i64[3] = 3 0 -1", "f32[3] = -8 1 0.25");
    gives("pow", "", "i32[2] = 10 9; f32[] = 0.5", "i32[2] = 3 3");
    gives("pow", "", "i64[] = 3; u8[] = 39", "i64[] = 4052555153018976267");
    gives("pow", "", "i32[5] = 2 1 -1 -1 0; i32[5] = -1 -5 -3 -2 -1", "i32[5] = 0 1 -1 1 0");
}

Test(op_elementwise, prelu_broadcasts_its_slopes_one_way)
{
    gives("prelu", "", "f32[2,2] = -1 -1 -2 3; f32[2] = 0.5 2", "f32[2,2] = -0.5 -2 -1 3");
    gives("prelu", "", "i32[2] = -3 3; i32[] = 2", "i32[2] = -6 3");
    refuses("prelu", "", "f32[1,3,4,4]; f32[3]", "as in [channels, 1, 1]");
    refuses("prelu", "", "f32[1]; f32[3]", "does not broadcast to");
    refuses("prelu", "shared=true", "f32[3]; f32[3]", "`shared` means 1 slope");
}

static void expect_slopes(const char *settings, const char *x, const char *weight)
{
    test_node *test = node_of("prelu", settings, x);
    cr_assert(test_node_imply(test) && test_node_check(test), "%s", test_node_error(test));
    cr_expect_str_eq(acl_desc_phrase(acl_node_input(test->node, 1)).text, weight);
}

Test(op_elementwise, prelu_implies_a_slope_for_each_channel)
{
    expect_slopes("", "f32[2,3,3,3]", "f32[3,1,1]");
    expect_slopes("", "f16[2,5]", "f16[5]");
    expect_slopes("shared=true", "f32[2,3,4]", "f32[1,1]");
    expect_slopes("", "f32[7]", "f32[1]");
}

Test(op_elementwise, comparisons_are_false_for_nan_and_exact_for_integers)
{
#define AGAINST_TWO "f32[4] = 1 2 3 nan; f32[] = 2"
    gives("equal", "", AGAINST_TWO, "bool[4] = 0 1 0 0");
    gives("less", "", AGAINST_TWO, "bool[4] = 1 0 0 0");
    gives("less_equal", "", AGAINST_TWO, "bool[4] = 1 1 0 0");
    gives("greater", "", AGAINST_TWO, "bool[4] = 0 0 1 0");
    gives("greater_equal", "", AGAINST_TWO, "bool[4] = 0 1 1 0");
#define NEIGHBOURS                                                                                 \
    "i64[3] = 9007199254740991 9007199254740992 9007199254740993; i64[] = 9007199254740992"
    gives("equal", "", NEIGHBOURS, "bool[3] = 0 1 0");
    gives("less", "", NEIGHBOURS, "bool[3] = 1 0 0");
    gives("less_equal", "", NEIGHBOURS, "bool[3] = 1 1 0");
    gives("greater", "", NEIGHBOURS, "bool[3] = 0 0 1");
    gives("greater_equal", "", NEIGHBOURS, "bool[3] = 0 1 1");
    refuses("less", "", "f32[2]; i32[2]", "must have the same type");
}

Test(op_elementwise, logic_is_on_bools_or_on_bits)
{
#define TRUTH_TABLE "bool[2,1] = 0 1; bool[2] = 0 1"
    gives("and", "", TRUTH_TABLE, "bool[2,2] = 0 0 0 1");
    gives("or", "", TRUTH_TABLE, "bool[2,2] = 0 1 1 1");
    gives("xor", "", TRUTH_TABLE, "bool[2,2] = 0 1 1 0");
    gives("not", "", "bool[2] = 0 1", "bool[2] = 1 0");
    gives("and", "", "i16[] = -4; i16[] = 7", "i16[] = 4");
    gives("not", "", "u8[2] = 0 5", "u8[2] = 255 250");
}

Test(op_elementwise, where_broadcasts_all_three_operands)
{
    gives("where", "", "bool[2,1] = 1 0; i64[2] = 9007199254740993 2; i64[] = -1",
          "i64[2,2] = 9007199254740993 2 -1 -1");
    gives("where", "", "bool[0]; f16[1]; f16[3,1]", "f16[3,0]");
    refuses("where", "", "bool[2]; f32[2]; f16[2]", "must have the same type");
    refuses("where", "", "bool[2]; f32[1]; f32[3]", "(bool[2]) and 'b' (f32[3]) do not");
    refuses("where", "", "bool[1]; f32[2]; f32[3]", "(f32[2]) and 'b' (f32[3]) do not");
}

Test(op_elementwise, cast_saturates_floats_and_wraps_integers)
{
    gives("cast", "to=i8", "f32[5] = 1.9 -1.9 300 -inf nan", "i8[5] = 1 -1 127 -128 0");
    gives("cast", "to=u8", "i32[2] = 257 -1", "u8[2] = 1 255");
    gives("cast", "to=bool", "f32[3] = 0 0.5 nan", "bool[3] = 0 1 1");
    gives("cast", "to=bool", "i32[2] = 0 256", "bool[2] = 0 1");
    gives("cast", "to=f16", "i32[2] = 2049 70000", "f16[2] = 2048 inf");
}

Test(op_elementwise, cast_takes_only_the_type_of_like)
{
    gives("cast", "", "f32[1] = 2.5; i64[7]", "i64[1] = 2");
    cr_expect_null(acl_node_value(checked_node("cast", "", "f32[1]; i64[7]")->node, 1));
    refuses("cast", "", "f32[1]", "as in `to: f32`");
    refuses("cast", "to=f32", "f32[1]; f16[1]", "remove one of them");
}

Test(op_elementwise, not_equal_finds_nan)
{
    gives("not_equal", "", "f32[3] = 1 2 nan; f32[3] = 1 3 nan", "bool[3] = 0 1 1");
    gives("not_equal", "", "i64[2] = 9007199254740992 9007199254740993; i64[] = 9007199254740992",
          "bool[2] = 0 1");
}

Test(op_elementwise, atan2_knows_the_quadrant)
{
    gives("atan2", "", "f32[4] = 1 1 -1 -0; f32[4] = 1 -1 0 -1",
          "f32[4] = 0.78539816 2.3561945 -1.5707963 -3.1415927");
    refuses("atan2", "", "f32[1]; f16[1]", "the same type");
}

Test(op_elementwise, a_shift_by_a_count_outside_the_type_leaves_only_the_sign)
{
    gives("shift_left", "", "i8[] = 3; i8[5] = 1 6 8 64 -1", "i8[5] = 6 -64 0 0 0");
    gives("shift_right", "", "i8[] = -7; i8[4] = 1 8 64 -1", "i8[4] = -4 -1 -1 -1");
    gives("shift_right", "", "u32[] = 4294967295; u32[3] = 31 32 4294967295", "u32[3] = 1 0 0");
    gives("shift_left", "", "i64[] = 1; i64[2] = 63 64", "i64[2] = -9223372036854775808 0");
}

Test(op_elementwise, a_cast_may_widen_the_type_of_like)
{
    gives("cast", "widen=true", "i32[] = 3; f16[2]", "f32[] = 3");
    gives("cast", "widen=true", "i32[] = 3; f64[2]", "f64[] = 3");
    refuses("cast", "widen=true to=f16", "i32[]", "`widen` is for the type of `like`");
}

Test(op_elementwise, a_bitcast_keeps_the_bytes_lowest_first)
{
    gives("bitcast", "to=i32", "f32[2] = 1 -0", "i32[2] = 1065353216 -2147483648");
    gives("bitcast", "to=u8", "u16[1] = 513", "u8[1,2] = 1 2");
    gives("bitcast", "to=f64", "u32[2] = 0 1072693248", "f64[] = 1");
    gives("bitcast", "to=i8", "bool[2] = 0 1", "i8[2] = 0 1");
    refuses("bitcast", "to=i32", "u8[4,2]", "one i32 is made of a last axis of 4");
    refuses("bitcast", "to=u8", "f32[1,1,1,1,1,1,1,1]", "over the limit of 8");
    refuses("bitcast", "to=bool", "u8[2]", "only 0 or 1");
}
