/* The int8 GEMM, as a convolution: the rows of a matrix are pixels with one tap.
 *
 * A work-item keeps ROWS by 4 * FOURS sums in registers, and takes STEP words of each row at a
 * time. Neighbouring work-items have neighbouring columns. If it is SLICED, several work-items of a
 * work-group share one tile, and each takes a part of the depth. With zero points p and q,
 *
 *     sum((a - p) (b - q)) = sum(a b) - q sum(a) - p sum(b - q). */

#define LARGEST_GROUP 256

#if STEP == 4
#define LOAD_STEP(at) (*(__global const uint4 *)(at))
#else
#define LOAD_STEP(at) (uint4)(*(at))
#endif

typedef struct extents {
    divisor column_tiles, row_tiles;
    int tiles, slices;
    int rows, columns, words; /* of one matrix; the words are those of one tap */
    int a_pitch, b_pitch;     /* in words, and in fours of words */
    int y_pitch, y_matrix_step, column_matrix_step;
    int storage;
    uint flip; /* makes a's words signed */
} extents;

__kernel void int8_gemm(READS(a), READS(a_zero), READS(b), READS(b_terms), walk a_matrices,
                        walk b_matrices, extents size, WINDOW_AXES, STAGE)
{
    INPUT(uint, a);
    INPUT(uchar, a_zero);
    INPUT(uint4, b);
    INPUT(total4, b_terms);
    OPEN_STAGE();
#if SLICED
    __local total4 partials[LARGEST_GROUP];
    const int slices = size.slices, tiles_in_group = get_local_size(0) / slices;
    const int slice = get_local_id(0) / tiles_in_group;
    const int tile = get_group_id(0) * tiles_in_group + get_local_id(0) % tiles_in_group;
#else
    const int slices = 1, slice = 0, tile = get_global_id(0);
    if (tile >= size.tiles)
        return;
#endif
    int matrix = min(tile, size.tiles - 1);
    const int first_four = take_digit(&matrix, size.column_tiles) * FOURS;
    const int first_row = take_digit(&matrix, size.row_tiles) * ROWS;
    const int taps = depth.kernel_extent * height.kernel_extent * width.kernel_extent;
    const int b_matrix = place(b_matrices, matrix);
    const int zero_point = load_signed(a_zero, 0, size.storage);
    const uint padding = in_lane(zero_point, 0) * ONES;
    a += place(a_matrices, matrix);
    b += b_matrix * taps * size.words * size.b_pitch + first_four;
    b_terms += 2 * (b_matrix * size.b_pitch + first_four);

    total4 sums[ROWS][FOURS];
    total row_sums[ROWS];
    UNROLLED (int r = 0; r < ROWS; r++) {
        row_sums[r] = 0;
        UNROLLED (int f = 0; f < FOURS; f++)
            sums[r][f] = 0;
    }

    int4 tap = 0;
    for (int t = 0; t < taps; t++, tap = next_tap(tap, depth, height, width)) {
        int starts[ROWS];
        UNROLLED (int r = 0; r < ROWS; r++) {
            const int4 origin = origin_of(min(first_row + r, size.rows - 1), depth, height, width);
            starts[r] = pixel_at(origin + tap, depth, height, width) * size.a_pitch;
        }
        for (int k = slice * STEP; k < size.words; k += slices * STEP) {
            uint4 columns[STEP][FOURS];
            UNROLLED (int s = 0; s < STEP; s++)
                UNROLLED (int f = 0; f < FOURS; f++)
                    columns[s][f] = b[(t * size.words + k + s) * size.b_pitch + f];
            UNROLLED (int r = 0; r < ROWS; r++) {
                const uint4 loaded = LOAD_STEP(a + max(starts[r], 0) + k) ^ size.flip;
                uint4 words = starts[r] < 0 ? (uint4)padding : loaded;
                UNROLLED (int s = 0; s < STEP; s++, words = words.yzwx) {
                    UNROLLED (int f = 0; f < FOURS; f++)
                        sums[r][f] = add_dots(words.x, columns[s][f], sums[r][f]);
                    if (ROW_SUMS)
                        row_sums[r] = add_dots(words.x, (uint4)ONES, (total4)row_sums[r]).x;
                }
            }
        }
    }

    UNROLLED (int r = 0; r < ROWS; r++)
        UNROLLED (int f = 0; f < FOURS; f++)
            sums[r][f] -= row_sums[r] * b_terms[2 * f + 1];

#if SLICED /* its tile is one vector */
    partials[get_local_id(0)] = sums[0][0];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slice > 0 || tile >= size.tiles)
        return;
    for (int other = 1; other < slices; other++)
        sums[0][0] += partials[get_local_id(0) + other * tiles_in_group];
#endif

    UNROLLED (int f = 0; f < FOURS; f++) {
        const int column = 4 * (first_four + f), count = size.columns - column;
        if (count <= 0)
            return;
        const column_terms terms =
            terms_of(stage, multipliers, bias, matrix * size.column_matrix_step + column, count);
        const total4 excess = (total)zero_point * b_terms[2 * f];
        UNROLLED (int r = 0; r < ROWS; r++) {
            const int row = first_row + r;
            if (row < size.rows)
                finish(stage, terms, addend, y,
                       matrix * size.y_matrix_step + row * size.y_pitch + column, count,
                       sums[r][f] - excess);
        }
    }
}
