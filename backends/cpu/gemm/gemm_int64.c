/* The quantised GEMM in plain 64-bit arithmetic: for 16-bit tensors, and for sums that may
 * not fit 32 bits. It reads B where it lies. */

#include "backends/cpu/gemm/gemm_int8.h"

/* An item of work is one row by this many columns. */
enum { STRIP = 64 };

typedef struct wide_plan {
    acl_int8_operands operands;
    size_t strips; /* in a row */
} wide_plan;

static inline int32_t element(acl_type type, const void *data, size_t index)
{
    if (type == ACL_I16)
        return ((const int16_t *)data)[index];
    return type == ACL_I8 ? ((const int8_t *)data)[index] : ((const uint8_t *)data)[index];
}

/* A row of A or a column of B. */
typedef struct line {
    const void *data;
    int32_t zero_point;
} line;

/* No product overflows, because 16-bit tensors are symmetric. */
static inline __attribute__((always_inline)) int64_t
dot_of(acl_type a_type, acl_type b_type, const acl_weight_layout *layout, line a, line b)
{
    int64_t sum = 0;
    for (size_t tap = 0, k = 0; tap < layout->taps; tap++) {
        size_t at = tap * layout->tap_stride;
        for (size_t i = 0; i < layout->channels; i++, k++, at += layout->channel_stride)
            sum += (int64_t)((element(a_type, a.data, k) - a.zero_point) *
                             (element(b_type, b.data, at) - b.zero_point));
    }
    return sum;
}

/* i16 by i8, where both lie side by side. Compilers vectorise a stretch, whose sum fits 32 bits. */
static int64_t dot_in_stretches(const int16_t *a, const int8_t *b, size_t count)
{
    enum { STRETCH = 32 };
    int64_t sum = 0;
    for (; count >= STRETCH; count -= STRETCH, a += STRETCH, b += STRETCH) {
        int32_t part = 0;
        for (size_t i = 0; i < STRETCH; i++)
            part += a[i] * (int16_t)b[i];
        sum += part;
    }
    for (size_t i = 0; i < count; i++)
        sum += (int64_t)a[i] * b[i];
    return sum;
}

static int64_t dot(const acl_int8_operands *operands, line a, line b)
{
    const acl_weight_layout *layout = &operands->gemm.weights;
    if (operands->a_type != ACL_I16)
        return dot_of(operands->a_type, operands->b_type, layout, a, b);
    if (operands->b_type == ACL_I16)
        return dot_of(ACL_I16, ACL_I16, layout, a, b);
    if (layout->channel_stride == 1 &&
        (layout->taps == 1 || layout->tap_stride == layout->channels))
        return dot_in_stretches(a.data, b.data, operands->depth);
    return dot_of(ACL_I16, ACL_I8, layout, a, b);
}

/* The items are counted through the batch, the groups, the rows and the strips. A thread's scratch
 * is a row of A. */
static void multiply_strips(const acl_cpu_call *call, acl_range items)
{
    const wide_plan *plan = call->state;
    const acl_int8_operands *operands = &plan->operands;
    const acl_gemm *gemm = &operands->gemm;
    const acl_data *data = call->data;
    const void *b_zero_points = acl_int8_operand(operands, data, ACL_LOWP_B_ZERO_POINT);
    const size_t b_size = acl_type_size(operands->b_type);
    const line a = {call->scratch, acl_int8_a_zero_point(operands, data)};

    for (size_t item = items.begin; item < items.end; item++) {
        const size_t row = item / plan->strips % gemm->rows,
                     index = item / plan->strips / gemm->rows;
        const size_t group = index % gemm->groups, matrix = index / gemm->groups;
        const size_t a_start =
            acl_gemm_matrix(gemm, ACL_GEMM_A, matrix) * gemm->rows * operands->depth +
            group * gemm->weights.channels;
        acl_im2col(operands, &(acl_im2col_rows){data->inputs[ACL_LOWP_A],
                                                a_start,
                                                {row, row + 1},
                                                (uint8_t)a.zero_point,
                                                call->scratch,
                                                0});

        const size_t b_start =
            acl_gemm_matrix(gemm, ACL_GEMM_B, matrix) * operands->depth * gemm->columns;
        const size_t y_start = (matrix * gemm->rows + row) * gemm->groups * gemm->columns;
        const size_t first = group * gemm->columns + item % plan->strips * STRIP;
        for (size_t j = first; j < ACL_MIN(first + STRIP, (group + 1) * gemm->columns); j++) {
            const size_t at = operands->depth ? b_start + j * gemm->weights.column_stride : 0;
            const line b = {(const char *)data->inputs[ACL_LOWP_B] + at * b_size,
                            acl_int8_b_zero_point(operands, b_zero_points, j)};
            acl_lowp_finish(operands->node, data, (int64_t)j, (int64_t)(y_start + j),
                            dot(operands, a, b));
        }
    }
}

acl_kernel acl_gemm_int64_prepare(const acl_prepare_context *context,
                                  const acl_int8_operands *operands)
{
    const acl_gemm *gemm = &operands->gemm;
    wide_plan *plan = ACL_NEW(context->arena, wide_plan);
    *plan = (wide_plan){*operands, acl_pieces(gemm->columns, STRIP)};
    acl_cpu_loop loop = {multiply_strips, plan,
                         acl_gemm_batch_count(gemm) * gemm->groups * gemm->rows * plan->strips,
                         (double)(operands->depth + 1) * (double)ACL_MIN(STRIP, gemm->columns)};
    acl_cpu_reserve(&loop.thread_bytes, operands->depth + ACL_GATHER_OVERRUN, operands->a_size);
    return acl_cpu_loop_kernel(context, "64-bit product", loop);
}
