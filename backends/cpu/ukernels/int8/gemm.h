/* The 8-bit product: a tile of sums stays in registers through the whole depth, and leaves them as
 * bytes. There is an instance for each smaller tile too, so that edges waste no work. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_H

#include "backends/cpu/ukernels/int8/gemm_finish.h"
#include "backends/cpu/ukernels/int8/gemm_pack.h"

/* What all the tiles of a panel share. */
typedef struct panel_terms {
    vec_sums start[TILE_VECTORS]; /* the bias, less what A's zero point adds */
    acl_rounding rounding;        /* as if to u8 */
    uint8_t flip;                 /* from that to the result's type */
} panel_terms;

TEMPLATE void start_tile(int rows, int vectors, tile_sums sums,
                         const acl_lowp_panel_product *product, const panel_terms *terms,
                         size_t row)
{
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < vectors; v++)
            sums[r][v] = terms->start[v];
    if (B_BITS == 16 || !product->row_sums)
        return;
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < vectors; v++)
            sums[r][v] -= load_header(product->panel, vectors, ACL_PANEL_ZERO_POINTS, v) *
                          (uint32_t)product->row_sums[row + r];
}

/* Four vectors of sums make one of bytes, so narrow tiles round several rows at once. */
TEMPLATE void store_bytes(int rows, int vectors, tile_sums sums,
                          const acl_lowp_panel_product *product, const panel_terms *terms,
                          size_t row)
{
    const int together = 4 / vectors;
    const size_t width = (size_t)vectors * LANES;
    uint8_t *y = (uint8_t *)product->y + row * product->y_stride;
    UNROLLED (int first = 0; first < rows; first += together) {
        vec steps[4];
        UNROLLED (int i = 0; i < 4; i++) {
            const int r = ACL_MIN(first + i / vectors, rows - 1), v = i % vectors;
            const vec_sums by = load_header(product->panel, vectors, ACL_PANEL_MULTIPLIERS, v);
            steps[i] = scale_sums(sums[r][v], (vec)by);
        }
        const vec_bytes bytes = round_to_bytes(steps, terms->rounding) ^ terms->flip;
        UNROLLED (int i = 0; i < together; i++)
            if (first + i < rows)
                memcpy(y + (first + i) * product->y_stride, (const uint8_t *)&bytes + i * width,
                       width);
    }
}

TEMPLATE void multiply_tile(int rows, int vectors, const acl_lowp_panel_product *product,
                            const panel_terms *terms, size_t row)
{
    const void *b = (const vec *)product->panel + (size_t)ACL_PANEL_HEADER_ROWS * vectors;
    tile_sums sums;
    start_tile(rows, vectors, sums, product, terms, row);
    accumulate(rows, vectors, sums, (const a_element *)product->a + row * product->depth, b,
               product->depth);
    if (product->type != ACL_I32) {
        store_bytes(rows, vectors, sums, product, terms, row);
        return;
    }
    int32_t *y = (int32_t *)product->y + row * product->y_stride;
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < vectors; v++)
            store_sums(y + r * product->y_stride + (size_t)v * LANES, sums[r][v]);
}

/* The product is a copy, which the stores of bytes cannot be taken to change. */
TEMPLATE void multiply_panel(int vectors, acl_lowp_panel_product product)
{
    const uint8_t flip = product.type == ACL_I8 ? 128 : 0;
    panel_terms terms = {
        .rounding = {product.rounding.zero_point + flip, product.rounding.low + flip,
                     product.rounding.high + flip},
        .flip = flip,
    };
    UNROLLED (int v = 0; v < vectors; v++) {
        const size_t column = (size_t)v * LANES;
        terms.start[v] =
            load_optional(product.bias, column, lanes_at(column, product.columns)) -
            load_header(product.panel, vectors, ACL_PANEL_SUMS, v) * (uint32_t)product.a_zero_point;
    }

    size_t row = 0;
    for (; product.rows - row >= TILE_ROWS; row += TILE_ROWS)
        multiply_tile(TILE_ROWS, vectors, &product, &terms, row);
#if TILE_ROWS > 4
    if (product.rows - row >= 4) {
        multiply_tile(4, vectors, &product, &terms, row);
        row += 4;
    }
#endif
    if (product.rows - row >= 2) {
        multiply_tile(2, vectors, &product, &terms, row);
        row += 2;
    }
    if (product.rows > row)
        multiply_tile(1, vectors, &product, &terms, row);
}

static void multiply(const acl_lowp_panel_product *product)
{
    if (product->columns <= LANES)
        multiply_panel(1, *product);
#if TILE_VECTORS > 2
    else if (product->columns <= (size_t)2 * LANES)
        multiply_panel(2, *product);
#endif
#if TILE_VECTORS > 3
    else if (product->columns <= (size_t)3 * LANES)
        multiply_panel(3, *product);
#endif
    else
        multiply_panel(TILE_VECTORS, *product);
}

#ifndef ARRANGE_ROWS
#define ARRANGE_ROWS NULL
#endif

#define LOWP_KERNELS(instruction)                                                                  \
    {                                                                                              \
        .name = (instruction), .lanes = LANES, .tile_rows = TILE_ROWS,                             \
        .tile_columns = TILE_COLUMNS, .depth_group = DEPTH_GROUP, .a_form = A_FORM,                \
        .b_form = B_FORM, .recode = recode, .sum_rows = sum_rows, .arrange = ARRANGE_ROWS,         \
        .pack = pack, .multiply = multiply, .finish = finish_sums,                                 \
    }

#endif
