/* The best classes. */

#include <criterion/criterion.h>
#include <math.h>

#include "tests/support/node.h"
#include "vision/results/classes.h"

Test(classes, are_told_by_shape_and_type)
{
    static const struct {
        const char *type;
        size_t items;
    } cases[] = {{"f32[10]", 1},      {"f16[4,10]", 4}, {"u8[2,10,1,1]", 2},
                 {"i8[2,1,1,10]", 2}, {"f32[4,1]", 0},  {"f32[]", 0},
                 {"f32[1,3,8,8]", 0}, {"i64[1,10]", 0}, {"f32[0,10]", 0}};
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        acl_desc desc = test_desc(cases[i].type);
        cr_expect_eq(acl_class_items(&desc), cases[i].items, "%s", cases[i].type);
    }
}

Test(classes, come_best_first_with_ties_by_index_and_nan_last)
{
    const float scores[] = {NAN, 2, -INFINITY, 7, 2, NAN, 3};
    const size_t order[] = {3, 6, 1, 4, 2, 0, 5};
    acl_desc desc = test_desc("f32[7]");
    for (size_t capacity = 0; capacity <= 8; capacity++) {
        acl_class best[8];
        size_t count = acl_top_classes(&desc, scores, NULL, 0, best, capacity);
        cr_assert_eq(count, ACL_MIN(capacity, 7));
        for (size_t i = 0; i < count; i++)
            cr_expect_eq(best[i].index, order[i], "place %zu of %zu", i, capacity);
    }
}

Test(classes, get_labels_and_probabilities_from_quantised_scores)
{
    acl_desc desc = test_desc("u8[2,3]");
    desc.quant = (acl_quantisation){1, (float[]){logf(2)}, (int32_t[]){0}};
    const uint8_t scores[] = {9, 0, 0, 200, 202, 201};
    acl_presentation shown = {
        .labels = (const char *[]){"ant", "bee"}, .label_count = 2, .softmax = true};
    acl_class best[2];
    cr_assert_eq(acl_top_classes(&desc, scores, &shown, 1, best, 2), 2);
    cr_expect_str_eq(best[0].label, "bee");
    cr_expect_null(best[1].label);
    cr_expect_float_eq(best[0].score, 4.0 / 7, 1e-4);
    cr_expect_float_eq(best[1].score, 2.0 / 7, 1e-4);
    cr_expect_eq(acl_top_classes(&desc, scores, &shown, 2, best, 2), 0);
}
