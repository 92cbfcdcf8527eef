/* det. Expected values are by the rule of Sarrus, or are products of diagonals. */

#include "tests/ops/expect.h"

TestSuite(op_det, .fini = release_nodes);

Test(op_det, each_matrix_has_its_determinant)
{
    gives("det", "", "f32[2,2,2] = 1 2 3 4  0 1 1 0", "f32[2] = -2 -1");
    gives("det", "", "f16[3,3] = 6 1 1  4 -2 5  2 8 7", "f16[] = -306");
    gives("det", "",
          "f32[6,6] = 0 0 0 0 0 1  0 0 0 0 2 9  0 0 0 3 8 7  0 0 4 6 5 4  0 5 3 2 1 9  6 8 7 6 5 4",
          "f32[] = -720");
    gives("det", "", "f32[2,0,0] =", "f32[2] = 1 1");
}

Test(op_det, singular_matrices_give_zero_and_nan_spreads)
{
    gives("det", "", "f32[3,2,2] = 0 1 0 2  1 2 2 4  1 2 nan 4", "f32[3] = 0 0 nan");
}

Test(op_det, the_product_overflows_only_if_the_determinant_does)
{
    gives("det", "", "f64[3,3] = 1e200 0 0  0 1e200 0  0 0 1e-300", "f64[] = 1e100");
}

Test(op_det, refuses_what_is_not_square)
{
    refuses("det", "", "f32[2,3]", "must be square");
    refuses("det", "", "f32[4]", "must have rank 2 or more");
}

/* The matrix of min(i, j), counted from 1, is a triangle of ones times its transpose. Upside down,
 * it has order / 2 swaps. */
Test(op_det, large_matrices_are_eliminated_in_panels)
{
    for (int order = 1; order <= 34; order++) {
        test_node *test = node_of("det", "", acl_phrase_of("f32[2,%d,%d]", order, order).text);
        float *x = ACL_NEW_ARRAY(test->arena, float, 2 * (size_t)(order * order));
        for (int i = 0; i < order * order; i++) {
            x[i] = (float)(1 + ACL_MIN(i / order, i % order));
            x[order * order + i] = (float)(2 + 2 * ACL_MIN(order - 1 - i / order, i % order));
        }
        acl_node_value(test->node, 0)->data = x;
        expect_results(test,
                       acl_phrase_of("f32[2] = 1 %s0x1p%d", order / 2 % 2 ? "-" : "", order).text);
    }
}
