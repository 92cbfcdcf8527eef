/* The random operators. Each bound on a statistic is five of its standard errors. */

#include <math.h>
#include <stdlib.h>

#include "base/element.h"
#include "ops/math/random.h"
#include "tests/ops/expect.h"

TestSuite(op_random, .fini = release_nodes);

static const void *draw(test_node *test, uint64_t seed)
{
    cr_assert(test_node_check(test), "%s", test_node_error(test));
    void *numbers =
        acl_allocate_buffer(test->arena, acl_desc_bytes(acl_node_output(test->node, 0)));
    test->node->op->reference(test->node, &(acl_data){.outputs = &numbers, .seed = seed});
    return numbers;
}

Test(op_random, normal_numbers_have_their_mean_deviation_and_tails)
{
    enum { COUNT = 40001 };
    const float *numbers = draw(node_of("random_normal", "mean=3 deviation=2", "f32[40001]"), 1);
    double sum = 0, squares = 0, pairs = 0, far = 0;
    for (int i = 0; i < COUNT; i++) {
        const double z = (numbers[i] - 3) / 2.0;
        sum += z;
        squares += z * z;
        pairs += z * (numbers[(i + 1) % COUNT] - 3) / 2.0;
        far += fabs(z) > 2;
    }
    cr_expect_float_eq(sum / COUNT, 0, 0.025);
    cr_expect_float_eq(squares / COUNT, 1, 0.036);
    cr_expect_float_eq(pairs / COUNT, 0, 0.025);
    cr_expect_float_eq(far / COUNT, 0.0455, 0.0053);
}

Test(op_random, uniform_numbers_fill_their_range_and_stay_below_its_end)
{
    static const char *const likes[] = {"f32[]", "f16[]"};
    for (size_t k = 0; k < ACL_COUNT(likes); k++) {
        test_node *test = node_of("random_uniform", "low=-1 high=3 shape=200,200", likes[k]);
        const void *numbers = draw(test, 1);
        int counts[4] = {0};
        for (int i = 0; i < 200 * 200; i++) {
            const double number = acl_load(acl_node_output(test->node, 0), numbers, i);
            cr_assert(number >= -1 && number < 3);
            counts[(int)(number + 1)]++;
        }
        for (size_t i = 0; i < ACL_COUNT(counts); i++)
            cr_expect_leq(abs(counts[i] - 10000), 433);
    }
}

Test(op_random, the_numbers_follow_from_both_seeds_and_the_name)
{
    const size_t bytes = 4 * sizeof(float);
    const void *first = draw(node_of("random_uniform", "", "f32[4]"), 7);
    cr_expect_arr_eq(first, draw(node_of("random_uniform", "", "f32[4]"), 7), bytes);
    cr_expect_arr_neq(first, draw(node_of("random_uniform", "", "f32[4]"), 8), bytes);
    cr_expect_arr_neq(first, draw(node_of("random_uniform", "seed=1", "f32[4]"), 7), bytes);
    test_node *other = node_of("random_uniform", "", "f32[4]");
    other->node->name = "other";
    cr_expect_arr_neq(first, draw(other, 7), bytes);
}

Test(op_random, any_stretch_can_be_drawn_alone_and_f64_has_the_same_numbers)
{
    static const char *const ops[] = {"random_normal", "random_uniform"};
    for (size_t k = 0; k < ACL_COUNT(ops); k++) {
        test_node *test = node_of(ops[k], "", "f32[7]");
        const float *whole = draw(test, 3);
        const double *precise = draw(node_of(ops[k], "", "f64[7]"), 3);
        float parts[7];
        const acl_data data = {.outputs = (void *[]){parts}, .seed = 3};
        acl_random_fill(test->node, &data, 4, 7);
        acl_random_fill(test->node, &data, 0, 4);
        cr_expect_arr_eq(parts, whole, sizeof parts);
        for (size_t i = 0; i < ACL_COUNT(parts); i++)
            cr_expect_float_eq(precise[i], whole[i], 1e-5);
    }
}

Test(op_random, settings_that_describe_no_distribution_are_refused)
{
    gives("random_normal", "shape=2,0", "f16[3]", "f16[2,0]");
    refuses("random_normal", "shape=2,-1", "f32[]", "the negative extent -1");
    refuses("random_normal", "shape=1,1,1,1,1,1,1,1,1", "f32[]", "over the limit of 8");
    refuses("random_normal", "shape=1000000,1000000", "f32[]", "over the limit");
    refuses("random_normal", "deviation=-1", "f32[]", "must be 0 or more");
    refuses("random_uniform", "low=2", "f32[]", "`high` is 1, which is below `low`, 2");
    refuses("random_uniform", "high=1e39", "f32[]", "must be a finite f32");
}
