/* The operators that trade space for channels or for batch, and channel_shuffle. */

#include "tests/ops/expect.h"

#define EIGHT " = 0 1 2 3 4 5 6 7"

TestSuite(op_shuffle, .fini = release_nodes);

static void each_undoes_the_other(const char *settings, const char *deep, const char *wide)
{
    gives("depth_to_space", settings, deep, wide);
    gives("space_to_depth", settings, wide, deep);
}

Test(op_shuffle, depth_and_space_trade_in_both_modes_and_layouts)
{
    each_undoes_the_other("block=2", "u8[1,8,1,1]" EIGHT, "u8[1,2,2,2] = 0 2 4 6 1 3 5 7");
    each_undoes_the_other("block=2 mode=crd", "u8[1,8,1,1]" EIGHT, "u8[1,2,2,2]" EIGHT);
    each_undoes_the_other("block=2", "u8[1,4,1,2]" EIGHT, "u8[1,1,2,4] = 0 2 1 3 4 6 5 7");
    each_undoes_the_other("block=2 layout=nhwc", "u8[1,1,1,8]" EIGHT, "u8[1,2,2,2]" EIGHT);
    each_undoes_the_other("block=2 layout=nhwc", "u8[1,1,2,4]" EIGHT,
                          "u8[1,2,4,1] = 0 1 4 5 2 3 6 7");
    each_undoes_the_other("block=2 layout=nhwc mode=crd", "u8[1,1,1,8]" EIGHT,
                          "u8[1,2,2,2] = 0 4 1 5 2 6 3 7");
}

Test(op_shuffle, blocks_must_divide_what_they_cut)
{
    refuses("depth_to_space", "block=2", "f32[1,6,2,2]", "not a multiple of `block` squared, 4");
    refuses("space_to_depth", "block=2", "f32[1,1,2,3]", "the width of 'x' (f32[1,1,2,3]) is 3");
    refuses("depth_to_space", "block=2147483647", "f32[1,0,9,9]", "over the limit");
    refuses("channel_shuffle", "groups=4", "f32[1,6]", "do not make 4 groups");
}

Test(op_shuffle, a_shuffle_takes_a_channel_from_each_group_in_turn)
{
    gives("channel_shuffle", "groups=2", "u8[1,4,2]" EIGHT, "u8[1,4,2] = 0 1 4 5 2 3 6 7");
    gives("channel_shuffle", "groups=2 layout=nhwc", "u8[1,1,8]" EIGHT,
          "u8[1,1,8] = 0 4 1 5 2 6 3 7");
}

Test(op_shuffle, phases_become_images_with_the_phase_varying_slowest)
{
    const char *wide = "u8[2,2,2,1]" EIGHT, *batched = "u8[8,1,1,1] = 0 4 1 5 2 6 3 7";
    gives("space_to_batch", "block=2 layout=nhwc", wide, batched);
    gives("batch_to_space", "block=2 layout=nhwc", batched, wide);

    wide = "f32[1,2,3] = 1 2 3 4 5 6";
    batched = "f32[2,2,2] = 0 2 0 5 1 3 4 6";
    gives("space_to_batch", "block=2 pad=1,0", wide, batched);
    gives("batch_to_space", "block=2 crop=1,0", batched, wide);
}

Test(op_shuffle, phases_must_come_out_even)
{
    refuses("space_to_batch", "block=2", "f32[1,1,3]", "not a multiple of 2; change `pad`");
    refuses("space_to_batch", "block=2,2", "f32[1,1,4]", "`block` has 2 numbers");
    refuses("space_to_batch", "block=2 pad=", "f32[1,1,4]", "`pad` has 0 numbers");
    refuses("batch_to_space", "block=2", "f32[6,1,3,3]", "a multiple of the blocks' product, 4");
    refuses("batch_to_space", "block=2 crop=2", "f32[2,1,1]", "cuts 4 from axis 2");
}
