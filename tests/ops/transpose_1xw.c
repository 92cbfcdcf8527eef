/* transpose_1xw. */

#include "tests/ops/expect.h"

TestSuite(op_transpose_1xw, .fini = release_nodes);

Test(op_transpose_1xw, blocks_of_16_bytes_are_transposed_and_filled_with_zeros)
{
    gives("transpose_1xw", "", "f32[2,5] = 1 2 3 4 5 6 7 8 9 10",
          "f32[2,8] = 1 2 3 4 6 7 8 9 5 0 0 0 10 0 0 0");
    gives("transpose_1xw", "", "i64[2,3] = 1 2 3 4 5 6", "i64[2,4] = 1 2 4 5 3 0 6 0");
    gives("transpose_1xw", "", "u8[2,17]", "u8[2,32]");
}

Test(op_transpose_1xw, an_input_narrower_than_a_block_fills_one)
{
    gives("transpose_1xw", "", "f16[2,1] = 1 2", "f16[1,16] = 1 0 0 0 0 0 0 0 2 0 0 0 0 0 0 0");
}

Test(op_transpose_1xw, it_takes_a_matrix_that_is_not_empty)
{
    refuses("transpose_1xw", "", "f32[3,0]", "empty");
    refuses("transpose_1xw", "", "f32[0,3]", "empty");
    refuses("transpose_1xw", "", "f32[2,3,4]", "rank");
}
