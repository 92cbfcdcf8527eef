/* The operands of a quantised GEMM, as gemm_int8.c and gemm_int64.c both see them. */

#ifndef ACL_BACKENDS_CPU_GEMM_GEMM_INT8_H
#define ACL_BACKENDS_CPU_GEMM_GEMM_INT8_H

#include "backends/cpu/gemm/gemm.h"
#include "ops/quant/lowp.h"

typedef struct acl_int8_operands {
    const acl_node *node;
    const acl_lowp *lowp;
    acl_gemm gemm;
    size_t depth;
    acl_type a_type, b_type, y_type;
    size_t a_size, a_bytes; /* of an element, and of the tensor */
} acl_int8_operands;

acl_int8_operands acl_int8_operands_of(const acl_node *node, const acl_gemm *gemm);

/* The zero points and multipliers, which are packed with the weights, as part of a pack key. */
uint64_t acl_lowp_stage_key(const acl_lowp *lowp);

/* The data of an operand, or NULL if the node lacks it. */
static inline const void *acl_int8_operand(const acl_int8_operands *operands, const acl_data *data,
                                           size_t operand)
{
    return acl_node_value(operands->node, operand) ? data->inputs[operand] : NULL;
}

int32_t acl_int8_a_zero_point(const acl_int8_operands *operands, const acl_data *data);
/* `operand` is the data of the zero points, or NULL if they are not an operand. */
int32_t acl_int8_b_zero_point(const acl_int8_operands *operands, const void *operand,
                              size_t column);

/* Rows of A, to be copied to where each is in one piece. */
typedef struct acl_im2col_rows {
    const uint8_t *a; /* the whole tensor */
    size_t start;     /* of the matrix and the group, in elements */
    acl_range rows;
    uint8_t padding; /* each byte of it */
    uint8_t *to;
    size_t stride; /* in bytes */
} acl_im2col_rows;

/* It may write anything between the rows, and in this many bytes after the last. */
enum { ACL_GATHER_OVERRUN = 16 };
void acl_im2col(const acl_int8_operands *operands, const acl_im2col_rows *rows);

/* With sums of 64 bits, for what the int8 micro-kernels cannot do. */
acl_kernel acl_gemm_int64_prepare(const acl_prepare_context *context,
                                  const acl_int8_operands *operands);

#endif
