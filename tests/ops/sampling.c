/* grid_sample and roi_align, whose points come at run time and may be anything. */

#include "tests/ops/expect.h"

TestSuite(op_sampling, .fini = release_nodes);

#define SQUARE "f32[1,1,2,2] = 1 2 3 4; "
#define ROW "f32[1,1,3] = 1 2 3; "

Test(op_sampling, a_grid_gives_x_before_y)
{
    gives("grid_sample", "", SQUARE "f32[1,1,3,2] = 0.5 -0.5  0 0  -1 -1",
          "f32[1,1,1,3] = 2 2.5 0.25");
    gives("grid_sample", "align_corners=true", SQUARE "f32[1,1,1,2] = -1 1", "f32[1,1,1,1] = 3");
    gives("grid_sample", "mode=cubic", "f32[1,1,4] = 32 0 0 0; f32[1,1,1] = 0", "f32[1,1,1] = -3");
}

Test(op_sampling, padding_says_what_is_beyond_the_input)
{
#define BEYOND "mode=nearest align_corners=true padding="
    gives("grid_sample", BEYOND "zeros", ROW "f32[1,2,1] = 2 -3", "f32[1,1,2] = 0 0");
    gives("grid_sample", BEYOND "border", ROW "f32[1,2,1] = 2 -3", "f32[1,1,2] = 3 1");
    gives("grid_sample", BEYOND "reflection", ROW "f32[1,2,1] = 2 -3", "f32[1,1,2] = 2 3");
    gives("grid_sample", "padding=reflection", ROW "f32[1,1,1] = 2", "f32[1,1,1] = 2");
}

Test(op_sampling, wild_points_have_defined_results)
{
    gives("grid_sample", "", ROW "f32[1,3,1] = nan inf -1e38", "f32[1,1,3] = 0 0 0");
    gives("grid_sample", "padding=border", ROW "f32[1,3,1] = nan inf -1e38", "f32[1,1,3] = 0 3 1");
    gives("grid_sample", "padding=reflection mode=cubic align_corners=true",
          "f32[1,1,1] = 5; f32[1,1,1] = inf", "f32[1,1,1] = 5");
}

Test(op_sampling, a_region_is_pooled_in_bins)
{
#define WHOLE SQUARE "f32[1,4] = 0 0 2 2; i64[1] = 0"
    gives("roi_align", "size=2", WHOLE, "f32[1,1,2,2] = 1 2 3 4");
    gives("roi_align", "size=1,2", WHOLE, "f32[1,1,1,2] = 2 3");
    gives("roi_align", "size=1,2 layout=nhwc",
          "f32[1,2,2,2] = 1 10 2 20 3 30 4 40; f32[1,4] = 0 0 2 2; i64[1] = 0",
          "f32[1,1,2,2] = 2 20 3 30");
    gives("roi_align", "mode=max", WHOLE, "f32[1,1,1,1] = 4");
    gives("roi_align", "scale=0.5 samples=1", WHOLE, "f32[1,1,1,1] = 1");
    gives("roi_align", "half_pixel=false", SQUARE "f32[1,4] = 0 0 0 0; i32[1] = 0",
          "f32[1,1,1,1] = 2.5");
}

Test(op_sampling, wild_regions_give_zeros_at_once)
{
    gives("roi_align", "",
          SQUARE "f32[5,4] = nan 0 1 1  0 0 inf 1  -1e29 -1e29 1e29 1e29  0 0 2 2  0 0 2 2;"
                 "i64[5] = 0 0 0 1 -1",
          "f32[5,1,1,1] = 0 0 0 0 0");
}

Test(op_sampling, refuses_points_of_the_wrong_shape)
{
    refuses("grid_sample", "", "f32[1,1,2,2]; f32[1,2,2,3]", "must be 2: a coordinate");
    refuses("grid_sample", "", "f32[1,1,2,2]; f32[2,2,2,2]", "the same batch extent");
    refuses("roi_align", "", "f32[1,1,2,2]; f32[3,5]; i64[3]", "[regions, 4]");
    refuses("roi_align", "", "f32[1,1,2,2]; f32[3,4]; i64[2]", "for the 3 regions");
    refuses("roi_align", "samples=2000", WHOLE, "over the limit of 1024");
}

Test(op_sampling, roi_pool_takes_the_largest_whole_element_of_each_bin)
{
#define NINE "f32[1,1,3,3] = -1 -2 -3  -4 -5 -6  -7 9 -9; "
    gives("roi_pool", "size=2", NINE "f32[1,4] = 0 0 2 2; i32[1] = 0", "f32[1,1,2,2] = -1 -2 9 9");
    gives("roi_pool", "scale=0.5", NINE "f32[1,4] = 3 1 4 2; i32[1] = 0", "f32[1,1,1,1] = -6");
    gives("roi_pool", "", NINE "f32[2,4] = 5 5 6 6  nan 0 1 1; i32[2] = 0 0", "f32[2,1,1,1] = 0 0");
    gives("roi_pool", "layout=nhwc",
          "f32[1,1,2,17] = nan 2 3 4 5 6 7 8 9 8 7 6 5 4 3 -2 1  5 5 5 5 5 5 5 5 5 5 5 5 5 5 nan "
          "-5 5; f32[1,4] = 0 0 1 0; i64[1] = 0",
          "f32[1,1,1,17] = nan 5 5 5 5 6 7 8 9 8 7 6 5 5 nan -2 5");
    gives("roi_pool", "layout=nhwc", "f32[1,1,2,2] = 1 nan 3 2; f32[1,4] = 0 0 1 0; i64[1] = 0",
          "f32[1,1,1,2] = 3 nan");
}
