/* add, mul and matmul, and the broadcasting that they share. */

#include "ops/math/binary.h"
#include "tests/ops/expect.h"

TestSuite(op_arithmetic, .fini = release_nodes);

Test(op_arithmetic, both_operands_broadcast)
{
    gives("add", "", "f32[2,1] = 1 2; f32[2] = 10 20", "f32[2,2] = 11 21 12 22");
    gives("mul", "", "f16[] = 3; f16[2] = 1 2", "f16[2] = 3 6");
    gives("mul", "", "f32[] = 3; f32[] = 2", "f32[] = 6");
    gives("add", "", "i32[2,1,2] = 1 2 3 4; i32[2,1] = 10 20",
          "i32[2,2,2] = 11 12 21 22 13 14 23 24");
    gives("add", "", "f32[0,3]; f32[1,3]", "f32[0,3]");
    gives("add", "activation=relu", "f32[2] = 1 2; f32[2] = -3 3", "f32[2] = 0 5");
}

static void expect_walk(const char *operands, const char *shape, const char *strides_of_b)
{
    const acl_binary_params *params = checked_node("add", "", operands)->node->params;
    const acl_broadcast *walk = &params->broadcast;
    cr_expect_str_eq(acl_phrase_ints(walk->shape, walk->rank).text, shape);
    cr_expect_str_eq(acl_phrase_ints(walk->strides[ACL_BINARY_B], walk->rank).text, strides_of_b);
}

Test(op_arithmetic, a_broadcast_has_as_few_axes_as_possible)
{
    expect_walk("f32[2,3,4]; f32[2,3,4]", "[24]", "[1]");
    expect_walk("f32[2,3,4]; f32[]", "[24]", "[0]");
    expect_walk("f32[1,5,6,7]; f32[7]", "[30,7]", "[0,1]");
    expect_walk("f32[2,7,5,6]; f32[7,1,1]", "[2,7,30]", "[0,1,0]");
    expect_walk("f32[1,1]; f32[1]", "[1]", "[0]");
}

Test(op_arithmetic, integers_are_exact_and_wrap_around)
{
    gives("add", "", "i64[2] = 9007199254740992 9223372036854775807; i64[] = 1",
          "i64[2] = 9007199254740993 -9223372036854775808");
    gives("mul", "", "i64[2] = 3000000001 4294967296; i64[2] = 3000000001 4294967296",
          "i64[2] = 9000000006000000001 0");
    gives("add", "", "u8[1] = 200; u8[1] = 100", "u8[1] = 44");
    gives("matmul", "", "i64[2] = 3000000001 1; i64[2] = 3000000001 2",
          "i64[] = 9000000006000000003");
}

Test(op_arithmetic, refuses_operands_that_clash)
{
    refuses("add", "", "f32[2,3]; f32[2,4]", "but 3 meets 4");
    refuses("add", "", "f32[0]; f32[2]", "but 0 meets 2");
    refuses("mul", "", "f32[2]; i32[2]", "'a' (f32[2]) and 'b' (i32[2]) must have the same type");
    refuses("add", "activation=tanh", "i32[2]; i32[2]", "`activation` is for floats");
    refuses("add", "", "f32[8589934592,1]; f32[8589934592]", "over the limit");
}

Test(op_arithmetic, matmul_follows_numpy)
{
#define MATRIX "f32[2,3] = 1 2 3 4 5 6"
    gives("matmul", "", "f32[2,2] = 1 10 100 0; " MATRIX, "f32[2,3] = 41 52 63 100 200 300");
    gives("matmul", "", "f32[2] = 1 10; " MATRIX, "f32[3] = 41 52 63");
    gives("matmul", "", MATRIX "; f32[3] = 1 10 100", "f32[2] = 321 654");
    gives("matmul", "", "f16[2,1,1,2] = 1 2 3 4; f16[2,2,1] = 1 10 100 0",
          "f16[2,2,1,1] = 21 100 43 300");
    gives("matmul", "", "f32[2,0] =; f32[0,1] =", "f32[2,1] = 0 0");
    cr_expect_eq(checked_node("matmul", "", "f32[2,3,5]; f32[5,7]")->node->multiply_adds, 210);
}

Test(op_arithmetic, matmul_refuses_operands_that_clash)
{
    refuses("matmul", "", "f32[2,3]; f32[4,5]", "has 3 columns, but 'b' (f32[4,5]) has 4 rows");
    refuses("matmul", "", "f32[2,3]; f32[4,2]", "are they swapped?");
    refuses("matmul", "", "f32[2,3]; f32[4,3]", "should the second be transposed?");
    refuses("matmul", "", "f32[2,1,1]; f32[3,1,1]", "but 2 meets 3");
    refuses("matmul", "", "f32[2]; f32[]", "`b` must have rank 1 or more");
    refuses("matmul", "", "f32[2]; f16[2]", "must have the same type");
    refuses("matmul", "", "f32[8589934592,1]; f32[1,8589934592]", "over the limit");
}
