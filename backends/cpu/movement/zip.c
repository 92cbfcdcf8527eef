/* Two tensors' channels dealt out in turn, for elements of 1, 2 or 4 bytes.
 *
 * Vectors of 16 bytes keep up with the L2 cache, and every instruction set zips them in two steps.
 */

#include "ops/tensor/concat.h"

#include <string.h>

#include "backends/cpu/algorithms.h"

enum { VECTOR = 16 };

typedef uint8_t of_1 __attribute__((vector_size(VECTOR)));
typedef uint16_t of_2 __attribute__((vector_size(VECTOR)));
typedef uint32_t of_4 __attribute__((vector_size(VECTOR)));

#ifdef __clang__
#define PICK(type, a, b, ...) (of_1) __builtin_shufflevector((type)(a), (type)(b), __VA_ARGS__)
#else
#define PICK(type, a, b, ...) (of_1) __builtin_shuffle((type)(a), (type)(b), (type){__VA_ARGS__})
#endif

TEMPLATE void zip_vectors(size_t size, const char *first, const char *second, char *y)
{
    of_1 a, b, low, high;
    memcpy(&a, first, VECTOR);
    memcpy(&b, second, VECTOR);
    if (size == 4) {
        low = PICK(of_4, a, b, 0, 4, 1, 5);
        high = PICK(of_4, a, b, 2, 6, 3, 7);
    } else if (size == 2) {
        low = PICK(of_2, a, b, 0, 8, 1, 9, 2, 10, 3, 11);
        high = PICK(of_2, a, b, 4, 12, 5, 13, 6, 14, 7, 15);
    } else {
        low = PICK(of_1, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        high = PICK(of_1, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
    memcpy(y, &low, VECTOR);
    memcpy(y + VECTOR, &high, VECTOR);
}

/* Takes so many bytes of each. The last two vectors may overlap. */
TEMPLATE void zip_run(size_t size, const char *a, const char *b, char *y, size_t bytes)
{
    if (bytes < VECTOR) {
        for (size_t i = 0; i < bytes; i += size) {
            memcpy(y + 2 * i, a + i, size);
            memcpy(y + 2 * i + size, b + i, size);
        }
        return;
    }
    const size_t last = bytes - VECTOR;
    for (size_t i = 0; i < last; i += VECTOR)
        zip_vectors(size, a + i, b + i, y + 2 * i);
    zip_vectors(size, a + last, b + last, y + 2 * last);
}

/* In bytes of an operand's row. */
typedef struct stretch {
    size_t start, bytes;
} stretch;

typedef struct zip_plan {
    size_t size, rows, row_bytes, results;
    stretch *stretches; /* for each result */
} zip_plan;

TEMPLATE void zip_rows_of(size_t size, const zip_plan *plan, const acl_data *data, acl_range rows)
{
    for (size_t row = rows.begin; row < rows.end; row++) {
        for (size_t i = 0; i < plan->results; i++) {
            const stretch taken = plan->stretches[i];
            const size_t from = row * plan->row_bytes + taken.start;
            zip_run(size, (const char *)data->inputs[0] + from,
                    (const char *)data->inputs[1] + from,
                    acl_cpu_at(data->outputs[i], 2 * row * taken.bytes), taken.bytes);
        }
    }
}

static void zip_rows(const acl_cpu_call *call, acl_range rows)
{
    const zip_plan *plan = call->state;
    if (plan->size == 4)
        zip_rows_of(4, plan, call->data, rows);
    else if (plan->size == 2)
        zip_rows_of(2, plan, call->data, rows);
    else
        zip_rows_of(1, plan, call->data, rows);
}

acl_kernel acl_cpu_zip(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    (void)kernels;
    const acl_zip_params *params = node->params;
    const size_t size = acl_type_size(acl_node_input(node, 0)->type), results = node->outputs.count;
    zip_plan *plan = ACL_NEW(context->arena, zip_plan);
    *plan = (zip_plan){size, (size_t)params->rows, (size_t)params->columns * size, results,
                       ACL_NEW_ARRAY(context->arena, stretch, results)};
    for (size_t i = 0; i < results; i++) {
        const size_t bytes = (size_t)acl_desc_bytes(acl_node_output(node, i)) / plan->rows / 2;
        plan->stretches[i] = (stretch){(size_t)params->firsts[i] * size, bytes};
    }
    return acl_cpu_loop_kernel(
        context, "zip",
        (acl_cpu_loop){zip_rows, plan, plan->rows, 4.0 * (double)plan->row_bytes / sizeof(float)});
}
