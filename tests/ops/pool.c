/* The pools: their windows, their divisors and the indices of maxima. */

#include "tests/ops/expect.h"

TestSuite(op_pool, .fini = release_nodes);

#define ROW "f32[1,1,5] = 1 2 3 4 5"

Test(op_pool, strides_by_the_kernel_unless_told)
{
    gives("max_pool", "kernel=2", ROW, "f32[1,1,2] = 2 4");
    gives("max_pool", "kernel=2 stride=1 dilation=2", ROW, "f32[1,1,3] = 3 4 5");
    gives("avg_pool", "kernel=2,1", "f16[1,1,2,2] = 1 2 3 6", "f16[1,1,1,2] = 2 4");
    gives("avg_pool", "kernel=2", "f32[1,1,2,2,2] = 1 2 3 4 5 6 7 8", "f32[1,1,1,1,1] = 4.5");
    gives("max_pool", "kernel=2 layout=nhwc", "u8[1,2,2] = 1 255 3 4", "u8[1,1,2] = 3 255");
}

Test(op_pool, padding_never_wins_a_maximum_and_nan_does)
{
    gives("max_pool", "kernel=2 pad=1", "i8[1,1,2] = -1 -2", "i8[1,1,2] = -1 -2");
    gives("max_pool", "kernel=3", "f32[1,1,3] = 1 nan 2", "f32[1,1,1] = nan");
}

Test(op_pool, ceil_mode_adds_no_window_of_pure_padding)
{
    gives("max_pool", "kernel=2 ceil_mode=true", ROW, "f32[1,1,3] = 2 4 5");
    gives("max_pool", "kernel=2 pad=1 ceil_mode=true", ROW, "f32[1,1,3] = 1 3 5");
    gives("max_pool", "kernel=6 stride=2 ceil_mode=true", ROW, "f32[1,1,1] = 5");
}

Test(op_pool, an_average_counts_padding_if_asked_and_overhang_never)
{
    gives("avg_pool", "kernel=2 pad=1", ROW, "f32[1,1,3] = 1 2.5 4.5");
    gives("avg_pool", "kernel=2 pad=1 count_include_pad=true", ROW, "f32[1,1,3] = 0.5 2.5 4.5");
    gives("avg_pool", "kernel=2 ceil_mode=true count_include_pad=true", ROW,
          "f32[1,1,3] = 1.5 3.5 5");
}

Test(op_pool, a_window_that_meets_nothing_has_a_defined_result)
{
    gives("max_pool", "kernel=1 pad=1,0", "f32[1,1,1] = 3",
          "f32[1,1,2] = -inf 3; i64[1,1,2] = -1 0");
    gives("max_pool", "kernel=1 pad=1,0", "i8[1,1,1] = 3", "i8[1,1,2] = -128 3");
    gives("avg_pool", "kernel=1 pad=1,0", "f32[1,1,1] = 3", "f32[1,1,2] = 0 3");
}

Test(op_pool, indices_count_through_the_whole_input)
{
#define PLANES "f32[1,2,2,3] = 0 9 0 0 9 0  0 0 0 8 0 0"
    gives("max_pool", "kernel=2,3", PLANES, "f32[1,2,1,1] = 9 8; i64[1,2,1,1] = 1 9");
    gives("max_pool", "kernel=2,3 storage_order=column_major", PLANES,
          "f32[1,2,1,1] = 9 8; i64[1,2,1,1] = 2 7");
    gives("max_pool", "kernel=2 layout=nhwc", "f32[1,2,2] = 1 4 3 2",
          "f32[1,1,2] = 3 4; i64[1,1,2] = 1 2");
}

Test(op_pool, a_huge_window_costs_only_what_it_meets)
{
    gives("avg_pool", "kernel=2147483647 pad=same", "f32[1,1,1,1,2] = 1 3", "f32[1,1,1,1,1] = 2");
}

Test(op_pool, a_global_pool_takes_any_number_of_axes)
{
    gives("global_avg_pool", "", "f32[1,2,2,1] = 1 2 3 4", "f32[1,2,1,1] = 1.5 3.5");
    gives("global_avg_pool", "layout=nhwc", "f32[1,2,1,2] = 1 2 3 4", "f32[1,1,1,2] = 2 3");
    gives("global_avg_pool", "", "f32[1,1,2,1,1,2] = 1 2 3 4", "f32[1,1,1,1,1,1] = 2.5");
}

Test(op_pool, a_global_maximum_is_that_of_each_channel)
{
    gives("global_max_pool", "", "f32[1,2,2,1] = -1 -2 3 4", "f32[1,2,1,1] = -1 4");
    gives("global_max_pool", "layout=nhwc", "f16[1,2,2] = 5 2 3 4", "f16[1,1,2] = 5 4");
    refuses("global_max_pool", "", "f32[1,4,0]", "nothing to compare");
}

Test(op_pool, a_norm_takes_magnitudes_and_padding_adds_nothing)
{
    gives("lp_pool", "kernel=2", "f32[1,1,4] = 3 -4 5 12", "f32[1,1,2] = 5 13");
    gives("lp_pool", "kernel=2 p=1 pad=1", "f32[1,1,4] = 3 -4 5 -12", "f32[1,1,3] = 3 9 12");
}

Test(op_pool, refuses_what_it_cannot_slide_over)
{
    refuses("max_pool", "", ROW, "kernel");
    refuses("max_pool", "kernel=6", ROW, "a kernel of 6 does not fit the width");
    refuses("avg_pool", "kernel=2,2", ROW, "has 1 spatial axis; give 1");
    refuses("avg_pool", "kernel=2", "f32[4,4]", "must have rank 3 to 5");
    refuses("global_avg_pool", "", "f32[4,4]", "must have rank 3 or more");
    refuses("global_avg_pool", "", "f32[1,4,0]", "nothing to average");
}
