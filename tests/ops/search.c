/* The operators whose results are as long as what they find. */

#include <stdlib.h>

#include "base/random.h"
#include "ops/common/sort.h"
#include "ops/image/boxes.h"
#include "tests/ops/expect.h"

TestSuite(op_search, .fini = release_nodes);

Test(op_search, non_zero_lists_indices_in_row_major_order)
{
    gives("non_zero", "", "bool[2,2] = 1 0 1 1", "i64[2,3] = 0 1 1 0 0 1");
    gives("non_zero", "", "f32[4] = -0.0 nan 0 -2", "i64[1,2] = 1 3");
    gives("non_zero", "", "f16[3] = -0.0 1 0", "i64[1,1] = 1");
    gives("non_zero", "", "i16[2] = -32768 0", "i64[1,1] = 0");
    gives("non_zero", "", "i64[2,2,2] = 0 4294967296 0 0 0 0 1 0", "i64[3,2] = 0 1 0 1 1 0");
    gives("non_zero", "", "u8[2] = 0 0", "i64[1,0]");
    gives("non_zero", "", "f32[3,0]", "i64[2,0]");
    gives("non_zero", "", "f32[] = 3", "i64[0,1]");
}

Test(op_search, non_zero_finds_one_element_anywhere_among_zeros)
{
    static const char *const descs[] = {"bool[50]", "i16[50]", "f16[50]",
                                        "f32[50]",  "i64[50]", "f64[50]"};
    for (size_t k = 0; k < ACL_COUNT(descs); k++) {
        for (int place = 0; place < 50; place++) {
            test_node *test = node_of("non_zero", "", descs[k]);
            acl_value *x = acl_node_value(test->node, 0);
            void *data = ACL_NEW_ARRAY(test->arena, double, 50);
            for (int i = 0; i < 50; i++) /* an integer then has only its sign set */
                acl_store(&x->desc, data, i, i == place ? -INFINITY : -0.0);
            x->data = data;
            expect_results(test, acl_phrase_of("i64[1,1] = %d", place).text);
        }
    }
}

Test(op_search, compress_keeps_the_slices_that_are_asked_for)
{
    gives("compress", "axis=0", "f32[3,2] = 1 2 3 4 5 6; bool[3] = 0 1 1", "f32[2,2] = 3 4 5 6");
    gives("compress", "axis=-1", "f32[3,2] = 1 2 3 4 5 6; bool[2] = 0 1", "f32[3,1] = 2 4 6");
    gives("compress", "", "i16[3,2] = 1 2 3 4 5 6; bool[5] = 0 1 0 0 1", "i16[2] = 2 5");
    gives("compress", "", "u8[2] = 1 2; bool[3] = 1 0 0", "u8[1] = 1");
    gives("compress", "axis=0", "f32[1,2] = 1 2; bool[1] = 0", "f32[0,2]");
    refuses("compress", "", "u8[2] = 1 2; bool[3] = 0 0 1", "is true, but 'x' (u8[2]) has only 2");
    refuses("compress", "", "u8[2]; bool[1,2]", "`condition` must have rank 1");
    refuses("compress", "axis=1", "u8[2]; bool[2]", "has no axis 1");
}

Test(op_search, unique_gives_values_first_places_an_inverse_and_counts)
{
    const char *x = "f32[6] = 2 1 1 3 4 3";
    gives("unique", "", x,
          "f32[4] = 1 2 3 4; i64[4] = 1 0 3 4; i64[6] = 1 0 0 2 3 2; i64[4] = 2 1 2 1");
    gives("unique", "sorted=false", x,
          "f32[4] = 2 1 3 4; i64[4] = 0 1 3 4; i64[6] = 0 1 1 2 3 2; i64[4] = 1 2 2 1");
    gives("unique", "", "i8[2,2] = 1 -3 -3 0", "i8[3] = -3 0 1");
    gives("unique", "", "f32[5] = nan 0 -0.0 nan -inf", "f32[3] = -inf 0 nan; i64[3] = 4 1 0");
    gives("unique", "", "i64[0]", "i64[0]; i64[0]; i64[0]; i64[0]");
}

Test(op_search, unique_numbers_many_elements_whether_few_differ_or_all)
{
    enum { COUNT = 9000 };
    static int64_t x[COUNT];
    static const int64_t periods[] = {1, 3000, COUNT};
    for (size_t k = 0; k < ACL_COUNT(periods); k++) {
        const int64_t period = periods[k];
        for (int64_t i = 0; i < COUNT; i++)
            x[i] = -(i % period) * (i % period);
        test_node *test = node_of("unique", "", "i64[9000]");
        acl_node_value(test->node, 0)->data = x;
        expect_results(test,
                       acl_phrase_of("i64[%d]; i64[%d]; i64[9000]", (int)period, (int)period).text);
        const int64_t *values = test_node_evaluate(test),
                      *inverse = test->node->outputs.items[2]->data;
        int wrong = 0;
        for (int64_t i = 0; i < COUNT; i++)
            wrong += inverse[i] != period - 1 - i % period || values[inverse[i]] != x[i];
        cr_expect_eq(wrong, 0, "%d", (int)period);
    }
}

Test(op_search, unique_orders_slices_lexicographically)
{
    gives("unique", "axis=0", "i32[4,2] = 1 5 0 9 1 4 1 5",
          "i32[3,2] = 0 9 1 4 1 5; i64[3] = 1 2 0; i64[4] = 2 0 1 2; i64[3] = 1 1 2");
    gives("unique", "axis=-1", "i32[2,3] = 1 1 1 7 2 7", "i32[2,2] = 1 1 2 7; i64[2] = 1 0");
    refuses("unique", "axis=2", "i32[2,3]", "has no axis 2");
}

Test(op_search, a_check_without_data_takes_the_trial_extent_as_far_as_is_possible)
{
    static const struct {
        const char *op, *settings, *operands;
        int axis;
        int64_t most;
    } cases[] = {
        {"non_zero", "", "f32[2,3]", 1, 6},
        {"compress", "axis=1", "f32[2,5]; bool[4]", 1, 4},
        {"unique", "axis=1", "f32[2,5]", 1, 5},
        {"non_max_suppression", "max_boxes=2", "f32[1,9,4]; f32[1,3,9]", 0, 6},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        for (int64_t trial = 3; trial < 10; trial += 6) {
            test_node *test = node_of(cases[i].op, cases[i].settings, cases[i].operands);
            test->node->trial_extent = trial;
            cr_assert(test_node_check(test), "%s", test_node_error(test));
            cr_expect_eq(acl_node_output(test->node, 0)->shape[cases[i].axis],
                         ACL_MIN(trial, cases[i].most), "%s", cases[i].op);
        }
    }
}

Test(op_search, the_sort_is_stable_for_few_items_and_for_many)
{
    acl_random random = {1};
    static acl_keyed items[1000], spare[ACL_COUNT(items)];
    for (size_t count = 1; count <= ACL_COUNT(items); count *= 10) {
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++) {
            items[i] = (acl_keyed){acl_random_bits(&random) & 0x8000000300000100, (int64_t)i};
            sum += items[i].key ^ i;
        }
        acl_sort_keyed(items, spare, count);
        for (size_t i = 0; i < count; i++) {
            cr_assert(i == 0 || items[i - 1].key < items[i].key ||
                      (items[i - 1].key == items[i].key && items[i - 1].index < items[i].index));
            sum -= items[i].key ^ (uint64_t)items[i].index;
        }
        cr_expect_eq(sum, 0);
    }
}

/* The first two share a third of their union. */
#define THREE_BOXES "f32[1,3,4] = 0 0 1 2  1 3 0 1  0 10 1 11; "

Test(op_search, a_box_is_dropped_if_it_overlaps_a_better_one_by_more_than_iou)
{
    const char *op = "non_max_suppression", *operands = THREE_BOXES "f32[1,1,3] = 0.5 0.75 0.25";
    gives(op, "iou=0.3", operands, "i64[2,3] = 0 0 1 0 0 2; f32[2] = 0.75 0.25");
    gives(op, "iou=0.4", operands, "i64[3,3] = 0 0 1 0 0 0 0 0 2");
    gives(op, "iou=0.4 threshold=0.25", operands, "i64[2,3] = 0 0 1 0 0 0");
    gives(op, "max_boxes=1", operands, "i64[1,3] = 0 0 1");
    gives(op, "max_boxes=-1", operands, "i64[0,3]");
    gives(op, "threshold=1", operands, "i64[0,3]; f32[0]");
    gives(op, "iou=0", operands, "i64[2,3] = 0 0 1 0 0 2");
    gives(op, "iou=0 inclusive=true", operands, "i64[1,3] = 0 0 1");
    gives(op, "", "f32[1,0,4]; f32[1,1,0]", "i64[0,3]");

    const char *halves = "f16[1,2,4] = 0 0 1 2  0 0 1 1; f16[1,1,2] = 1 1";
    gives(op, "iou=0.5", halves, "i64[2,3] = 0 0 0 0 0 1");
    gives(op, "iou=0.5 inclusive=true", halves, "i64[1,3] = 0 0 0");
    gives(op, "iou=0.3 centred=true", "f32[1,2,4] = 1 0 2 1  2 0 2 1; f32[1,1,2] = 1 2",
          "i64[1,3] = 0 0 1");
}

Test(op_search, each_picture_and_class_is_suppressed_alone)
{
    gives("non_max_suppression", "max_boxes=9223372036854775807",
          "f32[2,2,4] = 0 0 1 1 0 0 1 1  0 0 1 1 nan 0 1 1; f32[2,2,2] = 1 2 2 1  1 2 nan 1",
          "i64[5,3] = 0 0 1  0 1 0  1 0 1  1 0 0  1 1 1");
    refuses("non_max_suppression", "", "f32[1,3,5]; f32[1,1,3]", "must have 4 numbers");
    refuses("non_max_suppression", "", "f32[1,3,4]; f32[1,3,1]", "must be [1,classes,3]");
}

/* With this sigma, an overlap of a third halves a score. */
Test(op_search, soft_suppression_lowers_scores_and_so_changes_the_order)
{
    const char *operands = THREE_BOXES "f32[1,1,3] = 0.5 0.75 0.375";
    gives("non_max_suppression", "iou=1 sigma=0.08014972449", operands,
          "i64[3,3] = 0 0 1 0 0 2 0 0 0; f32[3] = 0.75 0.375 0.25");
    gives("non_max_suppression", "iou=1 sigma=0.08014972449 threshold=0.3", operands,
          "i64[2,3] = 0 0 1 0 0 2");
}

Test(op_search, pruning_keeps_the_boxes_that_comparing_all_pairs_keeps)
{
    enum { COUNT = 700 };
    static acl_box boxes[COUNT];
    static float scores[COUNT];
    static acl_candidate candidates[COUNT];
    acl_random random = {2};
    for (int32_t i = 0; i < COUNT; i++) {
        const float top = acl_random_float(&random, -20, 20);
        const float left = acl_random_float(&random, -100, 100);
        boxes[i] = (acl_box){top, left, top + acl_random_float(&random, 0, 20),
                             left + acl_random_float(&random, 0, i % 50 ? 20 : 150)};
        scores[i] = (float)acl_random_int(&random, -50, 50);
        candidates[i] = (acl_candidate){.score = scores[i], .box = i};
    }
    const size_t kept = acl_suppress(boxes, candidates, COUNT, 0.125F, COUNT);
    cr_assert(kept > COUNT / 10 && kept < COUNT / 2, "%zu", kept);

    /* With a low limit, only the best boxes are looked at, unless they run out. */
    for (size_t most = 1; most < 2 * kept; most += 1 + most / 4) {
        const acl_phrase settings = acl_phrase_of("iou=0.125 max_boxes=%zu", most);
        test_node *test =
            node_of("non_max_suppression", settings.text, "f32[1,700,4]; f32[1,1,700]");
        acl_node_value(test->node, 0)->data = boxes;
        acl_node_value(test->node, 1)->data = scores;
        cr_assert(test_node_check(test));
        cr_assert_eq(acl_node_output(test->node, 0)->shape[0], (int64_t)ACL_MIN(kept, most));
        const int64_t *rows = test_node_evaluate(test);
        for (size_t i = 0; i < ACL_MIN(kept, most); i++)
            cr_assert_eq(rows[3 * i + 2], candidates[i].box);
    }
}

Test(op_search, the_worst_box_is_kept_if_all_the_others_are_one)
{
    enum { COUNT = 1000 };
    static acl_box boxes[COUNT] = {{5, 5, 6, 6}};
    static float scores[COUNT];
    for (int i = 1; i < COUNT; i++) {
        boxes[i] = (acl_box){0, 0, 1, 1};
        scores[i] = (float)i;
    }
    test_node *test = node_of("non_max_suppression", "max_boxes=2", "f32[1,1000,4]; f32[1,1,1000]");
    acl_node_value(test->node, 0)->data = boxes;
    acl_node_value(test->node, 1)->data = scores;
    expect_results(test, "i64[2,3] = 0 0 999  0 0 0");
}
