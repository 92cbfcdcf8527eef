/* The check that keeps a wrong configuration from winning. No kernel is wrong on purpose, so these
 * hand it the results themselves. */

#include <criterion/criterion.h>
#include <math.h>

#include "tools/tune/sample.h"

static bool is_right(acl_desc desc, const void *expected, void *actual, acl_phrase *why)
{
    acl_value value = {.desc = desc, .data = expected}, *results[] = {&value};
    const acl_node node = {.outputs = {results, 1}};
    const acl_cl_trial trial = {.node = &node, .after = actual, .result_offsets = (int64_t[]){0}};
    return tune_trial_is_right(&trial, &node, why);
}

Test(tune_sample, rounding_passes_and_a_wrong_or_unwritten_element_does_not)
{
    const acl_desc desc = {ACL_F32, 1, {4}};
    const float expected[] = {1, 0, -2, INFINITY};
    acl_phrase why;
    cr_expect(is_right(desc, expected, (float[]){1.00001F, 1e-5F, -2, INFINITY}, &why));
    cr_expect_not(is_right(desc, expected, (float[]){1, NAN, -2, INFINITY}, &why));
    cr_expect_not(is_right(desc, expected, (float[]){1, 0, -2, 3e38F}, &why));
    cr_expect_not(is_right(desc, expected, (float[]){1, 0, -2.01F, INFINITY}, &why));
    cr_expect_str_eq(why.text, "its result is wrong: element 2 is -2.01, not -2");
}

Test(tune_sample, plain_integers_must_be_exact)
{
    const acl_desc desc = {ACL_I32, 1, {2}};
    acl_phrase why;
    cr_expect(is_right(desc, (int32_t[]){7, 100000}, (int32_t[]){7, 100000}, &why));
    cr_expect_not(is_right(desc, (int32_t[]){7, 100000}, (int32_t[]){7, 100001}, &why));
}
