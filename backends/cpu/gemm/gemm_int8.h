/* A low-precision product of any operator as matrices, and the two algorithms that multiply them.
 */

#ifndef ACL_BACKENDS_CPU_GEMM_GEMM_INT8_H
#define ACL_BACKENDS_CPU_GEMM_GEMM_INT8_H

#include "backends/cpu/gemm/gemm.h"
#include "ops/quant/lowp.h"

/* It is made of `count` plain products: one for each group, or for each of a batch. */
typedef struct acl_product {
    const acl_node *node;
    const acl_lowp *lowp;
    acl_gemm gemm; /* its activation is in `lowp` */
    size_t count, depth;
    acl_type a_type, b_type, y_type;
    size_t a_size, a_bytes; /* of an element, and of the tensor */
} acl_product;

acl_product acl_product_of(const acl_node *node, const acl_gemm *gemm);

/* The zero points and multipliers, which are packed with the weights, as a form; see packs.h. */
uint64_t acl_lowp_stage_form(const acl_lowp *lowp);

/* Where one plain product's matrices start, in elements. */
typedef struct acl_product_place {
    size_t a, y;
    size_t b_matrix; /* counted through the groups or the batch */
    size_t column;   /* among those of all groups */
} acl_product_place;

acl_product_place acl_product_place_of(const acl_product *product, size_t index);
size_t acl_product_b_start(const acl_product *product, size_t b_matrix);

/* The data of an operand, or NULL if the node lacks it. */
static inline const void *acl_product_operand(const acl_product *product, const acl_data *data,
                                              size_t operand)
{
    return acl_node_value(product->node, operand) ? data->inputs[operand] : NULL;
}

/* `operand` is the data of the zero point, or NULL if it is not an operand. */
int32_t acl_product_a_zero_point(const acl_product *product, const void *operand);
int32_t acl_product_b_zero_point(const acl_product *product, const void *operand, size_t column);

/* Rows of A, to be copied to where each is in one piece. */
typedef struct acl_product_rows {
    const uint8_t *a; /* the whole tensor */
    size_t start;     /* the place's */
    acl_range rows;
    uint8_t padding; /* each byte of it */
    uint8_t *to;
    size_t stride; /* in bytes */
} acl_product_rows;

/* It may write anything between the rows, and in this many bytes after the last. */
enum { ACL_GATHER_OVERRUN = 16 };
void acl_product_gather(const acl_product *product, const acl_product_rows *rows);

/* Makes a product of bytes with narrow groups into one with fewer and wider groups. Returns its
 * weights: new ones in `arena`, or `b` if nothing changed. */
const void *acl_product_bundle(acl_product *product, acl_arena *arena, const void *b,
                               const void *zero_points);

/* For bytes, with sums of 32 bits. */
acl_kernel acl_cpu_lowp_gemm(const acl_prepare_context *context, const acl_product *product);
/* For any product, with sums of 64 bits. */
acl_kernel acl_cpu_lowp_wide(const acl_prepare_context *context, const acl_product *product);

#endif
