/* det: determinants, by Gaussian elimination with partial pivoting, in double. */

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

/* Columns are eliminated this many at a time, so that the rest is read once for them all. */
#define PANEL 4

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, 0, "Square matrices, in the last two axes."},
    {0},
};

static int64_t order_of(const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0);
    return x->shape[x->rank - 1];
}

/* Rows come in whole pairs, and so do their elements. Long ones keep clear of a power of two apart,
 * at which a column would crowd one set of the cache. */
static int64_t pitch_of(int64_t order)
{
    const int64_t even = acl_round_up(order, 2);
    return even % 32 == 0 ? even + 8 : even;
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
    const int64_t pitch = pitch_of(order_of(node));
    node->scratch_bytes = acl_round_up(order_of(node), 2) * pitch * (int64_t)sizeof(double);
    return true;
}

/* The product of the pivots keeps its exponent apart, so that it overflows only if the determinant
 * does. */
typedef struct product {
    double fraction;
    long exponent;
} product;

static inline void multiply(product *self, double factor)
{
    const double plain = self->fraction * factor;
    if (isnormal(plain)) {
        self->fraction = plain;
        return;
    }
    int own = 0, other = 0;
    self->fraction = frexp(self->fraction, &own) * frexp(factor, &other);
    self->exponent += own + other;
}

typedef double f64x2 __attribute__((vector_size(16), may_alias));

/* These order as the magnitudes do, with NaN last, and compare without a branch. */
static inline uint64_t magnitude_bits(const double *number)
{
    uint64_t bits;
    memcpy(&bits, number, sizeof bits);
    return bits << 1;
}

/* Eliminates column `first + k` within a panel of `width`, and leaves each row's factor in it.
 * Returns the pivot, negated if rows were swapped. */
__attribute__((always_inline)) static inline double eliminate(double *matrix, int64_t order,
                                                              int64_t first, int k, int width)
{
    const int64_t pitch = pitch_of(order);
    double *top = matrix + (first + k) * pitch + first, *best = top;
    const int64_t rows = order - first - k;
    uint64_t largest = magnitude_bits(top + k);
    for (int64_t i = 1; i < rows; i++) {
        const uint64_t bits = magnitude_bits(top + i * pitch + k);
        best = bits > largest ? top + i * pitch : best;
        largest = ACL_MAX(bits, largest);
    }
    for (int64_t j = 0; j < order - first && best != top; j += 2) {
        const f64x2 held = *(f64x2 *)(top + j);
        *(f64x2 *)(top + j) = *(f64x2 *)(best + j);
        *(f64x2 *)(best + j) = held;
    }
    const double pivot = top[k];
    for (int64_t i = 1; i < rows && pivot != 0; i++) {
        double *row = top + i * pitch;
        const double factor = row[k] /= pivot;
#pragma GCC unroll 3
        for (int j = k + 1; j < width; j++)
            row[j] -= factor * top[j];
    }
    return best == top ? pivot : -pivot;
}

/* Applies a whole panel's factors to the columns after it: in its own rows, and then in those
 * below, two at a time. All subtract in the same order, so equal rows cancel exactly. */
static void update(double *matrix, int64_t order, int64_t first)
{
    const int64_t pitch = pitch_of(order), pairs = pitch / 2, end = first + PANEL;
    f64x2 *top = (f64x2 *)matrix + first * pairs;
    const double *triangle = matrix + first * pitch + first;
    for (int64_t j = end / 2; 2 * j < order; j++) {
        f64x2 column[PANEL];
#pragma GCC unroll 4
        for (int i = 0; i < PANEL; i++) {
            column[i] = top[i * pairs + j];
#pragma GCC unroll 4
            for (int k = 0; k < i; k++)
                column[i] -= triangle[i * pitch + k] * column[k];
            top[i * pairs + j] = column[i];
        }
    }
    for (double *row = matrix + end * pitch; row < matrix + order * pitch; row += 2 * pitch) {
        double factors[2][PANEL];
        memcpy(factors[0], row + first, sizeof factors[0]);
        memcpy(factors[1], row + pitch + first, sizeof factors[1]);
        f64x2 *upper = (f64x2 *)row, *lower = upper + pairs;
        for (int64_t j = end / 2; 2 * j < order; j++) {
            f64x2 a = upper[j], b = lower[j];
#pragma GCC unroll 4
            for (int k = 0; k < PANEL; k++) {
                a -= factors[0][k] * top[k * pairs + j];
                b -= factors[1][k] * top[k * pairs + j];
            }
            upper[j] = a;
            lower[j] = b;
        }
    }
}

/* It overwrites the matrix. */
static double determinant(double *matrix, int64_t order)
{
    product pivots = {1, 0};
    int64_t first = 0;
    for (; first + PANEL <= order; first += PANEL) {
#pragma GCC unroll 4
        for (int k = 0; k < PANEL; k++)
            multiply(&pivots, eliminate(matrix, order, first, k, PANEL));
        update(matrix, order, first);
    }
    for (int k = 0; first + k < order; k++)
        multiply(&pivots, eliminate(matrix, order, first, k, (int)(order - first)));
    return pivots.exponent == 0 ? pivots.fraction : scalbln(pivots.fraction, pivots.exponent);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_desc x = *acl_node_input(node, 0), *result = acl_node_output(node, 0);
    const int64_t order = order_of(node), pitch = pitch_of(order), count = acl_desc_count(result);
    const void *elements = data->inputs[0];
    double *matrix = data->scratch;
    if (order % 2) /* no result depends on the padding, but stray numbers there can be slow */
        memset(matrix, 0, (size_t)node->scratch_bytes);
    for (int64_t i = 0, read = 0; i < count; i++) {
        for (int64_t row = 0; row < order; row++, read += order) {
            double *to = matrix + row * pitch;
            int64_t j = 0;
            for (; j + 4 <= order && x.type == ACL_F32; j += 4)
                for (int k = 0; k < 4; k++)
                    to[j + k] = ((const float *)elements)[read + j + k];
            for (; j < order; j++)
                to[j] = acl_load(&x, elements, read + j);
        }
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
