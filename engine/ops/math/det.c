/* det: determinants, by Gaussian elimination with partial pivoting, in double. */

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, 0, "Square matrices, in the last two axes."},
    {0},
};

static int64_t order_of(const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0);
    return x->shape[x->rank - 1];
}

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, 0, 2, ACL_MAX_RANK, report))
        return false;
    const acl_desc *x = acl_node_input(node, 0);
    return x->shape[x->rank - 2] == order_of(node) ||
           acl_reject_operand(report, node, 0,
                              "the matrices must be square, but the last two axes of %s differ",
                              acl_operand_phrase(node, 0).text);
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, 0);
    acl_desc result = {.type = x->type, .rank = x->rank - 2};
    memcpy(result.shape, x->shape, (size_t)result.rank * sizeof result.shape[0]);
    *acl_node_output(node, 0) = result;
    node->scratch_bytes = order_of(node) * order_of(node) * (int64_t)sizeof(double);
    return true;
}

/* It overwrites the matrix. The product of the pivots keeps its exponent apart, so that it
 * overflows only if the determinant does. */
static double determinant(double *matrix, int64_t order)
{
    double product = 1;
    long exponent = 0;
    for (int64_t k = 0; k < order; k++) {
        double *top = matrix + k * order, *best = top;
        for (double *row = top + order; row < matrix + order * order; row += order)
            if (fabs(row[k]) > fabs(best[k]) || isnan(row[k]))
                best = row;
        for (int64_t j = k; j < order && best != top; j++) {
            const double held = top[j];
            top[j] = best[j];
            best[j] = held;
        }
        int shift = 0;
        product = frexp(product * (best == top ? top[k] : -top[k]), &shift);
        exponent += shift;
        for (double *row = top + order; row < matrix + order * order && top[k] != 0; row += order) {
            const double factor = row[k] / top[k];
            for (int64_t j = k + 1; j < order; j++)
                row[j] -= factor * top[j];
        }
    }
    return scalbln(product, exponent);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    const int64_t order = order_of(node), size = order * order, count = acl_desc_count(result);
    double *matrix = data->scratch;
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = 0; j < size; j++)
            matrix[j] = acl_load(x, data->inputs[0], i * size + j);
        acl_store(result, data->outputs[0], i, determinant(matrix, order));
    }
}

static double reads_per_result(const acl_node *node)
{
    return pow((double)order_of(node), 3) / 3;
}

const acl_op acl_op_det = {
    .name = "det",
    .doc = "The determinant of each matrix. The result has the other axes.",
    .operands = operands,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .reads_per_result = reads_per_result,
};
