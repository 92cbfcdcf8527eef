/* Activations, as operators and as the end of another. */

#include <math.h>

#include "ops/common/activation.h"
#include "tests/ops/expect.h"

TestSuite(op_activation, .fini = release_nodes);

Test(op_activation, each_follows_its_formula)
{
    gives("relu", "", "f32[4] = -1 2 inf nan", "f32[4] = 0 2 inf nan");
    gives("relu6", "", "f16[3] = -1 2 7", "f16[3] = 0 2 6");
    gives("leaky_relu", "", "f32[2] = -100 2", "f32[2] = -1 2");
    gives("leaky_relu", "alpha=2", "f32[2] = -100 2", "f32[2] = -200 2");
    gives("sigmoid", "", "f32[4] = -1000 0 1.0986123 1000", "f32[4] = 0 0.5 0.75 1");
    gives("tanh", "", "f32[3] = -90 0.69314718 90", "f32[3] = -1 0.6 1");
    gives("silu", "", "f32[3] = -1000 1 1000", "f32[3] = 0 0.7310586 1000");
    gives("hard_sigmoid", "", "f32[3] = -3 1 3", "f32[3] = 0 0.7 1");
    gives("hard_sigmoid", "alpha=0.5 beta=0.25", "f32[1] = 1", "f32[1] = 0.75");
    gives("hard_swish", "", "f32[3] = -4 1.5 4", "f32[3] = 0 1.125 4");
    gives("gelu", "", "f32[3] = -1 1 100", "f32[3] = -0.15865525 0.84134475 100");
    gives("gelu", "approximate=tanh", "f32[2] = -1 1", "f32[2] = -0.15880801 0.84119199");
}

Test(op_activation, clip_takes_bounds_from_attributes_or_operands)
{
#define X "f32[3] = -5 0 5"
    gives("clip", "", X, X);
    gives("clip", "min=-1 max=2", X, "f32[3] = -1 0 2");
    gives("clip", "min=-1", X "; ~; f32[] = 3", "f32[3] = -1 0 3");
    gives("clip", "", X "; f32[1] = 1", "f32[3] = 1 1 5");
    gives("clip", "min=2 max=1", X, "f32[3] = 1 1 1");
}

Test(op_activation, clamps_keep_integers_exact)
{
    gives("relu", "", "i64[2] = -1 9223372036854775806", "i64[2] = 0 9223372036854775806");
    gives("clip", "", "i64[1] = 0; i64[] = 9007199254740993", "i64[1] = 9007199254740993");
    gives("clip", "min=-1e300 max=1e300", "u8[2] = 0 255", "u8[2] = 0 255");
    gives("clip", "min=0.5 max=2.5", "i8[2] = 0 3", "i8[2] = 1 2");
}

/* Fused into x + 0, an operator must give what it gives alone. */
static void expect_fuses(const char *op, const char *settings)
{
    const char *x = "f32[5] = -7 -0.5 0 1.5 7";
    test_node *alone = checked_node(op, settings, x);
    acl_activation activation;
    cr_assert(acl_node_is_activation(alone->node, &activation), "%s", op);

    test_node *fused = node_of("add", "", acl_phrase_of("%s; f32[] = 0", x).text);
    acl_node_set_activation(fused->node, activation);
    cr_assert(test_node_check(fused), "%s", test_node_error(fused));
    cr_expect_arr_eq(test_node_evaluate(fused), test_node_evaluate(alone), 5 * sizeof(float), "%s",
                     op);
}

Test(op_activation, each_operator_can_be_fused)
{
    for (const char *const *word = acl_activation_words + 1; *word; word++)
        if (!acl_same_word(*word, "gelu_tanh"))
            expect_fuses(*word, "");
    expect_fuses("gelu", "approximate=tanh");
    expect_fuses("clip", "min=-1 max=2");
    expect_fuses("clip", "min=2 max=-1");
    expect_fuses("leaky_relu", "alpha=0.3");
    expect_fuses("hard_sigmoid", "alpha=0.3 beta=0.1");
}

Test(op_activation, only_floats_with_fixed_bounds_are_fused)
{
    acl_activation activation;
    cr_expect_not(acl_node_is_activation(checked_node("relu", "", "i32[1]")->node, &activation));
    cr_expect_not(acl_node_is_activation(checked_node("softmax", "", "f32[1]")->node, &activation));

    acl_node *clip = checked_node("clip", "", "f32[1]; f32[] = 2")->node;
    cr_expect_not(acl_node_is_activation(clip, &activation));
    acl_node_value(clip, 1)->kind = ACL_CONSTANT;
    cr_assert(acl_node_is_activation(clip, &activation));
    cr_expect(activation.alpha == 2 && activation.beta == INFINITY);
}

Test(op_activation, refuses_arguments_that_make_no_sense)
{
    refuses("clip", "min=.nan", "f32[1]", "`min` must be a number");
    refuses("clip", "max=1", "f32[1]; ~; f32[]", "`max` is also given in `in`");
    refuses("clip", "", "f32[1]; f32[2]", "`min` must have 1 element");
    refuses("clip", "", "f32[1]; i32[]", "must have the same type");
    refuses("leaky_relu", "alpha=1e300", "f32[1]", "`alpha` must be a finite f32, but is 1e+300");
    refuses("sigmoid", "", "i32[1]", "i32");

    const char *both = "f32[1]; f32[1]";
    refuses("add", "activation=clip", both, "`clip` needs its bounds");
    refuses("add", "activation=relu activation_args=1", both, "`relu` takes no `activation_args`");
    refuses("add", "activation=clip activation_args=1", both, "takes 2 numbers");
    refuses("add", "activation=clip activation_args=0,.nan", both, "not NaN");
}
