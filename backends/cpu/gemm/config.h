/* The micro-kernels of the 8-bit matrix product.
 *
 * Each instruction set says in which form it wants A and B. What is left of their zero points in
 * those forms, za and zb, comes off afterwards, in 32 bits that wrap around:
 *
 *     sum of (a - za) * (b - zb) = sum of a * b  -  zb * sum of a  -  za * sum of (b - zb) */

#ifndef ACL_BACKENDS_CPU_GEMM_CONFIG_H
#define ACL_BACKENDS_CPU_GEMM_CONFIG_H

#include "backends/cpu/gemm/pack.h"
#include "ops/quant/lowp.h"

typedef enum acl_lowp_form {
    ACL_AS_WORDS,    /* i16, less the zero point */
    ACL_AS_UNSIGNED, /* u8 */
    ACL_AS_SIGNED,   /* i8 */
} acl_lowp_form;

static inline size_t acl_form_size(acl_lowp_form form)
{
    return form == ACL_AS_WORDS ? 2 : 1;
}

/* A stored byte comes into a form as (byte ^ flip) - shift. */
typedef struct acl_recoding {
    uint8_t flip, shift;
    int32_t zero_point; /* in that form */
} acl_recoding;

static inline acl_recoding acl_recoding_of(acl_type type, int32_t zero_point, acl_lowp_form form)
{
    const uint8_t flip = type == ACL_I8 ? 128 : 0;
    const int32_t as_unsigned = zero_point + flip;
    const int32_t shift = form == ACL_AS_WORDS ? as_unsigned : form == ACL_AS_SIGNED ? 128 : 0;
    return (acl_recoding){flip, (uint8_t)shift, as_unsigned - shift};
}

/* Up to tile_columns columns of B, as they are stored. */
typedef struct acl_lowp_columns {
    const uint8_t *b;
    acl_type type;
    const acl_weight_layout *layout;
    size_t count;
    const int32_t *zero_points;
    const float *multipliers; /* may be NULL */
} acl_lowp_columns;

/* A panel is those columns, padded to whole vectors. It starts with these rows of four bytes for
 * each column. B follows as [depth / depth_group][columns][depth_group], padded with 0. */
enum { ACL_PANEL_SUMS, ACL_PANEL_ZERO_POINTS, ACL_PANEL_MULTIPLIERS, ACL_PANEL_HEADER_ROWS };

/* Some rows of A times one panel. It writes whole vectors of columns. */
typedef struct acl_lowp_panel_product {
    size_t rows, columns;
    size_t depth;  /* a multiple of depth_group */
    const void *a; /* [rows][depth], in its form */
    int32_t a_zero_point;
    const int32_t *row_sums; /* NULL if no zero point is left in B */
    const void *panel;
    const int32_t *bias; /* may be NULL */
    void *y;
    size_t y_stride;
    /* ACL_I32 for the sums. Or ACL_U8 or ACL_I8 to requantise, if all multipliers are below 1. */
    acl_type type;
    acl_rounding rounding;
} acl_lowp_panel_product;

/* Sums that are in memory, on their way through any output stage. */
typedef struct acl_lowp_sums {
    size_t rows, columns;
    const int32_t *sums; /* without the bias; a vector may be read from any of them */
    size_t sums_stride;
    const acl_lowp *lowp;
    size_t first_column;   /* among those of `lowp` and the bias */
    const void *bias;      /* i32 to requantise, and f32 to dequantise; may be NULL */
    const int32_t *addend; /* laid out as y is; may be NULL */
    void *y;
    size_t y_stride;
    acl_type type; /* not f16 */
} acl_lowp_sums;

enum { ACL_LOWP_MOST_TILE_COLUMNS = 64 };

typedef struct acl_lowp_kernels {
    const char *name; /* of the instruction that multiplies */
    size_t lanes, tile_rows, tile_columns, depth_group;
    acl_lowp_form a_form, b_form;

    /* Brings A into its form. */
    void (*recode)(const uint8_t *from, acl_recoding recoding, void *to, size_t count);
    /* Of A in its form. */
    void (*sum_rows)(const void *a, size_t stride, size_t rows, size_t depth, int32_t *sums);
    /* Lays those rows out for `multiply`; NULL if it takes them as they are. */
    void (*arrange)(const void *a, size_t rows, size_t depth, void *arranged);
    void (*pack)(const acl_lowp_columns *columns, void *panel);
    void (*multiply)(const acl_lowp_panel_product *product);
    void (*finish)(const acl_lowp_sums *sums);
} acl_lowp_kernels;

/* The best kernels that this build has for the instruction sets, and for so many rows of A. */
const acl_lowp_kernels *acl_cpu_lowp_kernels_for(acl_features features, size_t rows);

extern const acl_lowp_kernels acl_cpu_lowp_portable;
extern const acl_lowp_kernels acl_cpu_lowp_avx2, acl_cpu_lowp_avx2_thin, acl_cpu_lowp_avxvnni;
extern const acl_lowp_kernels acl_cpu_lowp_avx512, acl_cpu_lowp_avx512vnni;
extern const acl_lowp_kernels acl_cpu_lowp_neon, acl_cpu_lowp_dotprod, acl_cpu_lowp_i8mm;

#endif
