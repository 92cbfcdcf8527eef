/* Resizing: its extents, its coordinate rules and its filters. */

#include "tests/ops/expect.h"

TestSuite(op_resize, .fini = release_nodes);

#define PAIR "f32[2] = 0 12"
#define FOUR "f32[4] = 1 2 3 4"

Test(op_resize, coordinates_place_the_outputs)
{
    gives("resize", "mode=linear sizes=4", PAIR, "f32[4] = 0 3 9 12");
    gives("resize", "mode=linear sizes=4 coordinates=asymmetric", PAIR, "f32[4] = 0 6 12 12");
    gives("resize", "mode=linear sizes=4 coordinates=align_corners", PAIR, "f32[4] = 0 4 8 12");
    gives("resize", "mode=linear sizes=1", PAIR, "f32[1] = 6");
    gives("resize", "mode=linear sizes=1 coordinates=pytorch_half_pixel", PAIR, "f32[1] = 0");
    gives("resize", "mode=linear scales=0.625 coordinates=half_pixel_symmetric", FOUR,
          "f32[2] = 1.7 3.3");
}

Test(op_resize, rounding_picks_the_nearest)
{
    gives("resize", "sizes=2", FOUR, "f32[2] = 1 3");
    gives("resize", "sizes=2 rounding=round_prefer_ceil", FOUR, "f32[2] = 2 4");
    gives("resize", "sizes=3 rounding=floor coordinates=asymmetric", FOUR, "f32[3] = 1 2 3");
    gives("resize", "sizes=3 rounding=ceil coordinates=asymmetric", FOUR, "f32[3] = 1 3 4");
}

Test(op_resize, filters_have_their_weights)
{
    /* Halfway, the cubic's are -3/32, 19/32, 19/32 and -3/32. */
    gives("resize", "mode=cubic sizes=2", "f32[4] = 0 32 0 0", "f32[2] = 19 -3");
    gives("resize", "mode=cubic sizes=2 exclude_outside=true", "f32[4] = 0 35 0 0",
          "f32[2] = 19 -3");
    gives("resize", "mode=linear sizes=2 antialias=true", "f32[4] = 0 8 0 0", "f32[2] = 3 1");
}

Test(op_resize, integers_are_rounded_and_saturate)
{
    gives("resize", "mode=linear sizes=4", "u8[2] = 0 3", "u8[4] = 0 1 2 3");
    gives("resize", "mode=cubic sizes=2", "u8[4] = 0 32 0 0", "u8[2] = 19 0");
    gives("resize", "scales=2", "i64[1] = -7", "i64[2] = -7 -7");
}

Test(op_resize, a_crop_extrapolates_outside_the_input)
{
    gives("resize",
          "mode=linear sizes=3 coordinates=tf_crop_and_resize roi=0.5,1.5 extrapolation=9", PAIR,
          "f32[3] = 6 12 9");
}

Test(op_resize, extents_follow_axes_scales_and_aspect)
{
    gives("resize", "scales=0.7,2.5 axes=-1,0", "f16[3,4,10]", "f16[7,4,7]");
    gives("resize", "sizes=6,6 aspect=not_larger", "f32[2,3]", "f32[4,6]");
    gives("resize", "sizes=6,6 aspect=not_smaller", "f32[2,3]", "f32[6,9]");
    gives("resize", "scales=1e-60 mode=cubic antialias=true", "f32[5]", "f32[0]");
}

Test(op_resize, its_axes_follow_a_transposition)
{
    acl_node *node = checked_node("resize", "sizes=5,7 axes=2,-1", "f32[1,2,3,4]")->node;
    cr_assert(node->op->permute(node, (const int[]){0, 2, 3, 1}, 4));
    acl_ints axes = acl_node_ints(node, "axes");
    cr_expect_str_eq(acl_phrase_ints(axes.items, axes.count).text, "[1,2]");
}

Test(op_resize, refuses_what_says_no_extents)
{
    refuses("resize", "", PAIR, "needs `sizes` or `scales`");
    refuses("resize", "sizes=2 scales=2", PAIR, "but not both");
    refuses("resize", "scales=2,2", "f32[1,3,8,8]", "name them in `axes`");
    refuses("resize", "scales=2,2 axes=0,-1", PAIR, "names axis 0 twice");
    refuses("resize", "scales=2 axes=1", PAIR, "has no axis 1");
    refuses("resize", "scales=1e30", PAIR, "over the limit");
    refuses("resize", "scales=1e300", PAIR, "must be finite");
    refuses("resize", "sizes=2", "f32[0]", "is empty");
}
