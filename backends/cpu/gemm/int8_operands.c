/* The operands of a quantised GEMM: their zero points, and the gathering of A (im2col). */

#include "backends/cpu/gemm/gemm_int8.h"

#include <string.h>

#include "base/element.h"

acl_int8_operands acl_int8_operands_of(const acl_node *node, const acl_gemm *gemm)
{
    const acl_desc *a = acl_node_input(node, ACL_LOWP_A);
    return (acl_int8_operands){
        .node = node,
        .lowp = acl_node_lowp(node),
        .gemm = *gemm,
        .depth = gemm->weights.taps * gemm->weights.channels,
        .a_type = a->type,
        .b_type = acl_node_input(node, ACL_LOWP_B)->type,
        .y_type = acl_node_output(node, 0)->type,
        .a_size = acl_type_size(a->type),
        .a_bytes = (size_t)acl_desc_count(a) * acl_type_size(a->type),
    };
}

int32_t acl_int8_a_zero_point(const acl_int8_operands *operands, const acl_data *data)
{
    const void *operand = acl_int8_operand(operands, data, ACL_LOWP_A_ZERO_POINT);
    return operand ? (int32_t)acl_load_integer(operands->a_type, operand, 0)
                   : operands->lowp->a_zero_point;
}

int32_t acl_int8_b_zero_point(const acl_int8_operands *operands, const void *operand, size_t column)
{
    if (!operand)
        return operands->lowp->b_zero_points[column];
    const bool is_shared =
        acl_desc_count(acl_node_input(operands->node, ACL_LOWP_B_ZERO_POINT)) == 1;
    return (int32_t)acl_load_integer(operands->b_type, operand, is_shared ? 0 : (int64_t)column);
}

enum { PIECE = ACL_GATHER_OVERRUN, SHORT_RUN = 4 * PIECE };

/* A short run is quickest to copy in whole pieces, if what follows it may be read. */
static inline void copy_run(uint8_t *to, const uint8_t *from, size_t length, bool may_overrun)
{
    if (!may_overrun || length > SHORT_RUN) {
        memcpy(to, from, length);
        return;
    }
    memcpy(to, from, PIECE);
    for (size_t done = PIECE; done < length; done += PIECE)
        memcpy(to + done, from + done, PIECE);
}

static void gather_at_edge(const acl_int8_operands *operands, const acl_im2col_rows *job,
                           const acl_pixel *pixel, uint8_t *to)
{
    const acl_window *window = &operands->gemm.indirection->window;
    const acl_window_axis *axes = window->axes;
    const size_t size = operands->a_size, length = operands->gemm.weights.channels * size;
    memset(to, job->padding, operands->depth * size);
    for (int64_t d = 0; d < axes[ACL_DEPTH].kernel; d++) {
        const int64_t plane = acl_tap_position(&axes[ACL_DEPTH], pixel->at[ACL_DEPTH], d);
        for (int64_t h = 0; h < axes[ACL_HEIGHT].kernel; h++) {
            const int64_t row = acl_tap_position(&axes[ACL_HEIGHT], pixel->at[ACL_HEIGHT], h);
            const bool inside =
                acl_is_inside(&axes[ACL_DEPTH], plane) && acl_is_inside(&axes[ACL_HEIGHT], row);
            for (int64_t w = 0; w < axes[ACL_WIDTH].kernel; w++, to += length) {
                const int64_t column = acl_tap_position(&axes[ACL_WIDTH], pixel->at[ACL_WIDTH], w);
                if (!inside || !acl_is_inside(&axes[ACL_WIDTH], column))
                    continue;
                const size_t index = acl_input_index(window, pixel->image, plane, row, column);
                memcpy(to, job->a + (job->start + index) * size, length);
            }
        }
    }
}

static void gather_inside(const acl_int8_operands *operands, const acl_im2col_rows *job,
                          const acl_pixel *pixel, size_t count, uint8_t *to)
{
    const acl_indirection *indirection = operands->gemm.indirection;
    const acl_window_axis *axes = indirection->window.axes;
    const size_t size = operands->a_size;
    const size_t length = indirection->taps_per_run * operands->gemm.weights.channels * size;
    const size_t step = (size_t)(axes[ACL_WIDTH].stride * indirection->window.channels) * size;
    const size_t corner = job->start + acl_input_index(&indirection->window, pixel->image,
                                                       acl_tap_position(&axes[0], pixel->at[0], 0),
                                                       acl_tap_position(&axes[1], pixel->at[1], 0),
                                                       acl_tap_position(&axes[2], pixel->at[2], 0));
    const size_t *offsets = indirection->offsets;
    const size_t runs = indirection->runs, stride = job->stride;
    const size_t last = (corner + offsets[runs - 1]) * size + (count - 1) * step;
    const bool may_overrun = last + length + PIECE <= operands->a_bytes;
    const uint8_t *from = job->a + corner * size;
    if (may_overrun && size == 1 && length <= PIECE && runs == 3) { /* 3 by 3, on a picture */
        const size_t second = offsets[1], third = offsets[2];
        for (size_t i = 0; i < count; i++, to += stride, from += step) {
            memcpy(to, from, PIECE);
            memcpy(to + length, from + second, PIECE);
            memcpy(to + 2 * length, from + third, PIECE);
        }
        return;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t run = 0; run < runs; run++)
            copy_run(to + i * stride + run * length, from + i * step + offsets[run] * size, length,
                     may_overrun);
}

static void gather_windows(const acl_int8_operands *operands, const acl_im2col_rows *job)
{
    const acl_window *window = &operands->gemm.indirection->window;
    acl_pixel pixel = acl_pixel_at(window, job->rows.begin);
    uint8_t *to = job->to;
    for (size_t left = job->rows.end - job->rows.begin; left > 0;) {
        const size_t inside = acl_stretch_inside(window, &pixel);
        const size_t count = inside > 0 ? ACL_MIN(inside, left) : 1;
        if (inside > 0)
            gather_inside(operands, job, &pixel, count, to);
        else
            gather_at_edge(operands, job, &pixel, to);
        to += count * job->stride;
        left -= count;
        pixel.at[ACL_WIDTH] += (int64_t)count - 1;
        acl_pixel_advance(window, &pixel);
    }
}

void acl_im2col(const acl_int8_operands *operands, const acl_im2col_rows *rows)
{
    if (operands->depth == 0)
        return;
    if (operands->gemm.indirection) {
        gather_windows(operands, rows);
        return;
    }
    const size_t length = operands->depth * operands->a_size;
    uint8_t *to = rows->to;
    for (size_t row = rows->rows.begin; row < rows->rows.end; row++, to += rows->stride) {
        const size_t from = rows->start * operands->a_size + row * operands->gemm.groups * length;
        copy_run(to, rows->a + from, length, from + length + PIECE <= operands->a_bytes);
    }
}

uint64_t acl_lowp_stage_key(const acl_lowp *lowp)
{
    const size_t columns = (size_t)lowp->columns;
    uint64_t key = ACL_PACK_KEY("stage", lowp->stage, lowp->a_zero_point, columns);
    key = acl_hash(key, lowp->b_zero_points, columns * sizeof *lowp->b_zero_points);
    return acl_hash(key, lowp->multipliers, lowp->multipliers ? columns * sizeof(float) : 0);
}
