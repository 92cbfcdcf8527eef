/* The GEMM micro-kernel of f64, i32 or i64. all.h includes this for each, having defined T, which
 * is unsigned for integers; TYPE, its acl_type; NAME(word); and MULTIPLY_ADD(a, b, c).
 *
 * A tile is 6 rows by TYPED_TILE_VECTORS vectors of sums, beside as many of B and an element of A.
 * Every panel is padded to a whole tile, and a last strip repeats its last row. */

enum {
    NAME(lanes) = TYPED_VECTOR_BYTES / sizeof(T),
    NAME(width) = TYPED_TILE_VECTORS * NAME(lanes)
};

typedef T NAME(vector)
    __attribute__((vector_size(TYPED_VECTOR_BYTES), aligned(sizeof(T)), may_alias));

static void NAME(pack_b)(const acl_gemm_columns *columns, void *packed)
{
    const acl_weight_layout *layout = columns->layout;
    const T *b = columns->b;
    T *panel = packed;
    for (size_t k = 0; k < layout->channels; k++, panel += NAME(width)) {
        const T *row = b + k * layout->channel_stride;
        if (layout->column_stride == 1 && columns->count == NAME(width))
            memcpy(panel, row, NAME(width) * sizeof(T));
        else
            for (size_t i = 0; i < NAME(width); i++)
                panel[i] = i < columns->count ? row[i * layout->column_stride] : 0;
    }
}

TEMPLATE void NAME(add_products)(int rows, const T *const *a, const T *b, size_t depth,
                                 T tile[][NAME(width)])
{
    NAME(vector) sums[TYPED_TILE_ROWS][TYPED_TILE_VECTORS];
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < TYPED_TILE_VECTORS; v++)
            sums[r][v] = (NAME(vector)){0};
    for (size_t k = 0; k < depth; k++, b += NAME(width))
        UNROLLED (int r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < TYPED_TILE_VECTORS; v++)
                sums[r][v] = MULTIPLY_ADD(((const NAME(vector) *)b)[v], a[r][k], sums[r][v]);
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < TYPED_TILE_VECTORS; v++)
            ((NAME(vector) *)tile[r])[v] = sums[r][v];
}

static void NAME(finish_row)(const acl_gemm_args *args, T *sums, size_t row, size_t column)
{
    const size_t count = ACL_MIN(args->columns - column, NAME(width));
    const size_t corner = row * args->c_stride + column;
    const T *bias = args->epilogue.bias, *residual = args->epilogue.residual;
    if (bias)
        EACH (size_t i = 0; i < count; i++)
            sums[i] += bias[column + i];
    if (residual)
        EACH (size_t i = 0; i < count; i++)
            sums[i] += residual[corner + i];
    memcpy((T *)args->c + corner, sums, count * sizeof(T));
}

static void NAME(ukernel)(const acl_gemm_args *args)
{
    for (size_t row = 0; row < args->rows; row += TYPED_TILE_ROWS) {
        const size_t rows = ACL_MIN(args->rows - row, TYPED_TILE_ROWS);
        const T *a[TYPED_TILE_ROWS];
        for (size_t r = 0; r < TYPED_TILE_ROWS; r++)
            a[r] =
                (const T *)args->a[(row + ACL_MIN(r, rows - 1)) * args->a_stride] + args->a_offset;
        for (size_t column = 0; column < args->columns; column += NAME(width)) {
            const T *b = (const T *)args->b + column * args->run_length;
            T tile[TYPED_TILE_ROWS][NAME(width)];
            if (rows == 1)
                NAME(add_products)(1, a, b, args->run_length, tile);
            else
                NAME(add_products)(TYPED_TILE_ROWS, a, b, args->run_length, tile);
            for (size_t r = 0; r < rows; r++)
                NAME(finish_row)(args, tile[r], row + r, column);
        }
    }
}

static const acl_gemm_config NAME(gemm) = {
    .a_type = TYPE,
    .b_type = TYPE,
    .sum_type = TYPE,
    .c_type = TYPE,
    .tile_rows = TYPED_TILE_ROWS,
    .tile_columns = NAME(width),
    .lanes = NAME(width),
    .depth_group = 1,
    .pack_b = NAME(pack_b),
    .ukernel = NAME(ukernel),
};

#undef T
#undef TYPE
#undef NAME
#undef MULTIPLY_ADD
