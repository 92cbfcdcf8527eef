/* attention. */

#include "tests/ops/expect.h"

TestSuite(op_attention, .fini = release_nodes);

/* Scores of 0 and the logarithm of 3 weigh the values by a quarter and three quarters. */
#define LOG_3 "1.0986123"
#define ONE_HEAD "f32[1,1,2,1] = 1 0; f32[1,1,2,1] = 0 " LOG_3 "; f32[1,1,2,2] = 4 0 8 4"

Test(op_attention, each_query_mixes_the_values)
{
    gives("attention", "", ONE_HEAD, "f32[1,1,2,2] = 7 3 6 2");
    gives("attention", "scale=-1", ONE_HEAD, "f32[1,1,2,2] = 5 1 6 2");
    gives("attention", "",
          "f32[1,1,1,4] = 2 0 0 0; f32[1,1,2,4] = 0 0 0 0 " LOG_3 " 0 0 0; f32[1,1,2,1] = 4 8",
          "f32[1,1,1,1] = 7");
    gives("attention", "", "f32[1,1,1,1] = 1; f32[1,1,0,1]; f32[1,1,0,1]", "f32[1,1,1,1] = 0");
}

Test(op_attention, masks_hide_keys_or_add_to_scores)
{
    gives("attention", "causal=true", ONE_HEAD, "f32[1,1,2,2] = 4 0 6 2");
    gives("attention", "", ONE_HEAD "; bool[2,2] = 0 1 0 0", "f32[1,1,2,2] = 8 4 0 0");
    gives("attention", "", ONE_HEAD "; f32[2] = " LOG_3 " 0", "f32[1,1,2,2] = 6 2 5 1");
}

#define NAN_IN_VALUES "f32[1,1,2,1] = 1 1; f32[1,1,2,1] = 1 1; f32[1,1,2,2] = nan 1 3 3"

Test(op_attention, only_a_query_whose_keys_are_all_masked_gives_zeros)
{
    gives("attention", "", NAN_IN_VALUES "; bool[2,2] = 1 1 0 0", "f32[1,1,2,2] = nan 2 0 0");
    gives("attention", "", NAN_IN_VALUES "; f32[2,1] = -inf 0", "f32[1,1,2,2] = 0 0 nan 2");
    gives("attention", "causal=true", ONE_HEAD "; bool[2] = 0 1", "f32[1,1,2,2] = 0 0 8 4");
    gives("attention", "", "f32[1,1,1,1] = -inf; f32[1,1,1,1] = 1; f32[1,1,1,1] = 1; bool[1] = 1",
          "f32[1,1,1,1] = nan");
    gives("attention", "safe_softmax=false", ONE_HEAD "; bool[2,2] = 0 1 0 0",
          "f32[1,1,2,2] = 8 4 nan nan");
}

Test(op_attention, heads_may_lie_side_by_side)
{
    gives("attention", "heads=2", "f32[1,2,6] = 1 0  0 0  4 0   0 1  " LOG_3 " " LOG_3 "  8 4",
          "f32[1,2,2] = 7 2 6 3");
    gives("attention", "heads=2", "f32[1,1,2] = 1 0; f32[1,2,1] = 0 " LOG_3 "; f32[1,2,1] = 4 8",
          "f32[1,1,2] = 7 6");
}

Test(op_attention, shapes_that_disagree_are_named)
{
    refuses("attention", "", "f32[1,2,6]", "'heads' is missing");
    refuses("attention", "heads=2147483647", "f32[1,2,6]", "a query, a key and a value of");
    refuses("attention", "heads=1", "f32[1,2,6]; f32[1,2,6]", "give both a key and a value");
    refuses("attention", "heads=3", ONE_HEAD, "`heads` is 3, but");
    refuses("attention", "", "f32[1,3,2,4]; f32[1,2,2,4]; f32[1,2,2,4]", "whose number divides 3");
    refuses("attention", "heads=2", "f32[1,2,8]; f32[1,2,9]; f32[1,2,8]", "heads of size 4");
    refuses("attention", "heads=2", "f32[1,2,8]; f32[1,2,8]; f32[1,3,8]", "the 2 tokens of");
    refuses("attention", "", ONE_HEAD "; f32[3]", "does not broadcast to the scores, [1,1,2,2]");
}

/* A quarter turn for the first pair, and a half turn for the second. */
#define TURNS "; f32[2] = 0 -1; f32[2] = 1 0"

Test(op_attention, rotary_embedding_turns_halves_or_neighbours)
{
    gives("rotary_embedding", "", "f32[1,5] = 1 2 3 4 5" TURNS, "f32[1,5] = -3 -2 1 -4 5");
    gives("rotary_embedding", "interleaved=true", "f32[5] = 1 2 3 4 5" TURNS,
          "f32[5] = -2 1 -3 -4 5");
    gives("rotary_embedding", "", "f32[2,2] = 1 2 3 4; f32[2,1] = 1 0; f32[2,1] = 0 1",
          "f32[2,2] = 1 2 -4 3");
    refuses("rotary_embedding", "", "f32[3]" TURNS, "at most half");
    refuses("rotary_embedding", "", "f32[2,4]; f32[3,2]; f32[3,2]", "must broadcast");
    refuses("rotary_embedding", "", "f32[4]; f32[2]; f32[1]", "must have the shape");
}

/* Equal scores, so a query gives the mean of the values that it sees. */
#define ONE_QUERY "f32[1,1,1,1] = 0; " CACHE
#define TWO_QUERIES "f32[1,1,2,1] = 0 0; " CACHE
#define CACHE "f32[1,1,4,1] = 0 0 0 0; f32[1,1,4,1] = 1 3 8 20"

Test(op_attention, queries_stand_among_the_keys_as_they_are_aligned)
{
    gives("attention", "causal=true", TWO_QUERIES, "f32[1,1,2,1] = 1 2");
    gives("attention", "causal=true align=top_left", TWO_QUERIES, "f32[1,1,2,1] = 1 2");
    gives("attention", "causal=true align=bottom_right", TWO_QUERIES, "f32[1,1,2,1] = 4 8");
    gives("attention", "causal=true align=1", TWO_QUERIES, "f32[1,1,2,1] = 2 4");
    gives("attention", "causal=true align=-1 safe_softmax=false", TWO_QUERIES,
          "f32[1,1,2,1] = 0 1");
    refuses("attention", "align=1,2", TWO_QUERIES, "or the place of one key");
}

Test(op_attention, a_window_and_lengths_limit_the_keys)
{
    gives("attention", "causal=true align=bottom_right window=2", TWO_QUERIES,
          "f32[1,1,2,1] = 5.5 14");
    gives("attention", "align=2 window=1", TWO_QUERIES, "f32[1,1,2,1] = 14 20");
    gives("attention", "", ONE_QUERY "; ~; i32[1] = 3", "f32[1,1,1,1] = 4");
    gives("attention", "", ONE_QUERY "; ~; i64[1] = 9", "f32[1,1,1,1] = 8");
    gives("attention", "causal=true align=bottom_right", TWO_QUERIES "; ~; i32[1] = 2",
          "f32[1,1,2,1] = 1 2");
    refuses("attention", "", ONE_QUERY "; ~; i32[2]", "item");
}

Test(op_attention, scores_are_capped_before_the_mask_is_added)
{
    gives("attention", "softcap=" LOG_3,
          "f32[1,1,1,1] = 1; f32[1,1,2,1] = 0 99; f32[1,1,2,1] = 4 8", "f32[1,1,1,1] = 7");
    gives("attention", "softcap=" LOG_3,
          "f32[1,1,1,1] = 1; f32[1,1,2,1] = 0 99; f32[1,1,2,1] = 4 8; f32[2] = 0 " LOG_3,
          "f32[1,1,1,1] = 7.6");
}

Test(op_attention, axes_may_come_in_other_orders_and_packed_heads_may_be_shared)
{
    gives("attention", "layout=bshd kv_layout=sbhd",
          "f32[1,1,2,1] = 0 0; f32[2,1,2,1] = 0 0 0 0; f32[2,1,2,1] = 1 10 3 30",
          "f32[1,1,2,1] = 2 20");
    gives("attention", "heads=2 kv_heads=1", "f32[1,2,4] = 1 0 0 4  0 1 " LOG_3 " 8",
          "f32[1,2,2] = 7 6 6 7");
    refuses("attention", "heads=3 kv_heads=2", "f32[1,2,7]", "must divide `heads`");
    refuses("attention", "kv_heads=1", ONE_QUERY, "is for a query that holds all three");
    refuses("attention", "heads=1 layout=bshd", "f32[1,2,3]", "at rank 4");
}

Test(op_attention, rotary_heads_side_by_side_share_their_angles)
{
    gives("rotary_embedding", "heads=2", "f32[1,4] = 1 2 3 4; f32[1] = 0; f32[1] = 1",
          "f32[1,4] = -2 1 -4 3");
    refuses("rotary_embedding", "heads=3", "f32[4]; f32[1]; f32[1]",
            "does not divide into 3 heads");
}

Test(op_attention, a_gated_unit_has_its_gates_first)
{
    gives("glu", "gate=relu", "f32[2,4] = 1 -1 5 7  2 3 4 5", "f32[2,2] = 5 0 8 15");
    gives("glu", "", "f32[2] = " LOG_3 " 4", "f32[1] = 3.2958369");
    refuses("glu", "", "f32[3]", "as many gates as values");
}

#define TWO_ITEMS "i32[2,3,1] = 1 2 3 4 5 6; i32[2,2,1] = 7 8 9 10; "

Test(op_attention, a_cache_takes_each_items_tokens_at_its_own_position)
{
    gives("update_cache", "", TWO_ITEMS "i64[2] = 1 0",
          "i32[2,3,1] = 1 7 8 9 10 6; i32[2,2,1] = 2 3 4 5");
    gives("update_cache", "circular=true", TWO_ITEMS "i64[2] = 2 -3", "i32[2,3,1] = 8 2 7 9 10 6");
    gives("update_cache", "length=5", TWO_ITEMS "i32[2] = 3 2",
          "i32[2,5,1] = 1 2 3 7 8  4 5 9 10 0");
    gives("update_cache", "axis=0 batch_axis=1", "u8[2,2] = 1 2 3 4; u8[1,2] = 8 9; i32[2] = 1 0",
          "u8[2,2] = 1 9 8 4");
    refuses("update_cache", "", "u8[1,1,2]; u8[1,2,2]; i32[1]", "the cache has room for 1");
    refuses("update_cache", "", "u8[1,2,2]; u8[1,1,3]; i32[1]", "but for axis 1");
    refuses("update_cache", "", "u8[2,2]; u8[1,2]; i32[2]", "not that of the tokens");
}
