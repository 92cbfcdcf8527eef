/* The functions of one element. Expected values are from tables of them. */

#include "tests/ops/expect.h"

TestSuite(op_unary, .fini = release_nodes);

Test(op_unary, signs_work_on_floats_and_integers)
{
    gives("abs", "", "f16[3] = -1.5 2 nan", "f16[3] = 1.5 2 nan");
    gives("abs", "", "i64[2] = -9007199254740993 -9223372036854775808",
          "i64[2] = 9007199254740993 -9223372036854775808");
    gives("neg", "", "f32[2] = 1 -inf", "f32[2] = -1 inf");
    gives("neg", "", "i8[2] = 5 -128", "i8[2] = -5 -128");
    gives("sign", "", "f32[4] = -0.1 0 7 nan", "f32[4] = -1 0 1 nan");
    gives("sign", "", "i32[3] = -9 0 9", "i32[3] = -1 0 1");
    gives("abs", "", "f32[2,0]", "f32[2,0]");
}

Test(op_unary, rounding_goes_down_up_or_to_even)
{
#define TIES "f32[5] = -1.5 0.5 2.5 2.75 inf"
    gives("floor", "", TIES, "f32[5] = -2 0 2 2 inf");
    gives("ceil", "", TIES, "f32[5] = -1 1 3 3 inf");
    gives("round", "", TIES, "f32[5] = -2 0 2 3 inf");
    gives("floor", "", "i64[] = 9007199254740993", "i64[] = 9007199254740993");
}

Test(op_unary, functions_have_their_known_values)
{
    gives("sqrt", "", "f32[2] = 6.25 -1", "f32[2] = 2.5 nan");
    gives("reciprocal", "", "f32[2] = -4 0", "f32[2] = -0.25 inf");
    gives("exp", "", "f32[3] = 1 -inf 100", "f32[3] = 2.7182818 0 inf");
    gives("log", "", "f32[3] = 10 0 -1", "f32[3] = 2.3025851 -inf nan");
    gives("sin", "", "f32[1] = 1", "f32[1] = 0.84147098");
    gives("cos", "", "f32[1] = 1", "f32[1] = 0.54030231");
    gives("erf", "", "f32[2] = 1 -inf", "f32[2] = 0.84270079 -1");
}

Test(op_unary, inverse_and_hyperbolic_functions_have_their_known_values)
{
    gives("tan", "", "f32[1] = 1", "f32[1] = 1.5574077");
    gives("asin", "", "f32[2] = 0.5 2", "f32[2] = 0.52359878 nan");
    gives("acos", "", "f32[2] = 0.5 -1", "f32[2] = 1.0471976 3.1415927");
    gives("sinh", "", "f32[2] = 1 -100", "f32[2] = 1.1752012 -inf");
    gives("cosh", "", "f32[1] = -1", "f32[1] = 1.5430806");
    gives("asinh", "", "f32[1] = -0.75", "f32[1] = -0.69314718");
    gives("acosh", "", "f32[2] = 1.25 0", "f32[2] = 0.69314718 nan");
    gives("atanh", "", "f32[2] = 0.6 1", "f32[2] = 0.69314718 inf");
    gives("expm1", "", "f32[2] = 1 1e-20", "f32[2] = 1.7182818 1e-20");
    gives("log1p", "", "f32[3] = 1 1e-20 -1", "f32[3] = 0.69314718 1e-20 -inf");
}

Test(op_unary, soft_activations_do_not_overflow)
{
    gives("softplus", "", "f32[4] = 0 1000 -1000 nan", "f32[4] = 0.69314718 1000 0 nan");
    gives("softsign", "", "f32[2] = 3 -1", "f32[2] = 0.75 -0.5");
    gives("mish", "", "f32[3] = 1 1000 -1000", "f32[3] = 0.86509839 1000 0");
}

Test(op_unary, exponential_linear_units_differ_in_where_alpha_goes)
{
    gives("elu", "alpha=2", "f32[2] = 3 -1", "f32[2] = 3 -1.2642411");
    gives("celu", "alpha=2", "f32[2] = 3 -1", "f32[2] = 3 -0.78693868");
    gives("selu", "", "f32[2] = 1 -inf", "f32[2] = 1.050701 -1.7580993");
    refuses("celu", "alpha=0", "f32[1]", "must not be 0");
    refuses("selu", "gamma=1e39", "f32[1]", "`gamma` must be a finite f32");
}
