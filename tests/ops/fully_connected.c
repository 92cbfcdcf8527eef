/* The dense layer. */

#include "ops/nn/layer.h"
#include "tests/ops/expect.h"

TestSuite(op_fully_connected, .fini = release_nodes);

#define OP "fully_connected"

Test(op_fully_connected, takes_weights_either_way_round)
{
    gives(OP, "", "f32[1,3] = 1 10 100; f32[2,3] = 1 2 3 4 5 6", "f32[1,2] = 321 654");
    gives(OP, "transposed=true", "f16[3] = 1 10 100; f16[3,2] = 1 4 2 5 3 6", "f16[2] = 321 654");
}

Test(op_fully_connected, acts_on_the_last_axis_and_ends_in_an_activation)
{
    gives(OP, "activation=leaky_relu activation_args=0.5",
          "f32[2,1,1] = 1 2; f32[2,1] = 1 -3; f32[2] = 10 1; f32[2,1,2] = 100 0 200 1",
          "f32[2,1,2] = 111 -1 212 -2");
    gives(OP, "", "f32[2,0] =; f32[1,0] =; f32[1] = 7", "f32[2,1] = 7 7");
}

Test(op_fully_connected, implies_its_weights_and_counts_its_work)
{
    test_node *test = node_of(OP, "units=5 transposed=true", "f32[2,3,7]");
    cr_assert(test_node_imply(test));
    expect_results(test, "f32[2,3,5]");
    cr_expect_str_eq(acl_desc_phrase(acl_node_input(test->node, ACL_DENSE_WEIGHT)).text,
                     "f32[7,5]");
    cr_expect_str_eq(acl_desc_phrase(acl_node_input(test->node, ACL_DENSE_BIAS)).text, "f32[5]");
    cr_expect_eq(test->node->multiply_adds, 2 * 3 * 7 * 5);
}

Test(op_fully_connected, refuses_weights_that_do_not_agree)
{
    refuses(OP, "", "f32[2,7]", "needs `units`");
    refuses(OP, "units=5", "f32[]", "must have rank 1 or more");
    refuses(OP, "", "f32[2,7]; f32[5,7,3]", "must have rank 2, but 'weight' (f32[5,7,3])");
    refuses(OP, "", "f32[2,7]; f32[5,6]",
            "take 6 inputs, but the last axis of 'x' (f32[2,7]) has 7");
    refuses(OP, "", "f32[2,7]; f32[7,5]", "did you mean `transposed: true`?");
    refuses(OP, "", "f32[2,7,1,1]; f32[5,7]", "put a `flatten` before it");
    refuses(OP, "units=4", "f32[2,7]; f32[5,7]", "`units` is 4, but");
    refuses(OP, "", "f32[2,7]; f16[5,7]", "(f32[2,7]) and 'weight' (f16[5,7]) must have the same");
    refuses(OP, "", "f32[2,7]; f32[5,7]; f32[4]", "must have shape [5], for the 5 units");
}
