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
