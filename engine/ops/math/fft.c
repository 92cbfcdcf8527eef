/* fft: the discrete Fourier transform. The reference is the sum that defines it. */

#include "ops/math/fft.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, 0,
     "The signals. The last axis is 1 for real numbers, or 2 for real and imaginary parts."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, 0, "-2", "The axis to transform: any but the last."},
    {"length", ACL_INT, ACL_POSITIVE | ACL_SIZES, NULL,
     "The length of the transform, to which x is cut or padded with zeros. By default it is the "
     "axis's extent n, or 2 * (n - 1) if the transform is `inverse` and `onesided`."},
    {"inverse", ACL_FLAG, 0, "false", "Whether it is the inverse, which divides by the length."},
    {"onesided", ACL_FLAG, 0, "false",
     "Whether the spectrum holds only the first length / 2 + 1 frequencies, which say all about a "
     "real signal. The inverse then gives that signal, with a last axis of 1."},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, 0, 2, ACL_MAX_RANK, report) || !acl_require_axis(node, report))
        return false;
    const acl_desc *x = acl_node_input(node, 0);
    if (x->shape[x->rank - 1] != 1 && x->shape[x->rank - 1] != 2)
        return acl_reject_operand(report, node, 0,
                                  "the last axis of %s must be 1, for real numbers, or 2, for "
                                  "complex ones; `unsqueeze` a real signal",
                                  acl_operand_phrase(node, 0).text);
    if (acl_node_axis(node) == x->rank - 1)
        return acl_reject(report, node, "axis",
                          "the last axis of %s holds the parts of each number, so it cannot be "
                          "transformed; -2 is the one before",
                          acl_operand_phrase(node, 0).text);
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    const int axis = acl_node_axis(node), last = x->rank - 1;
    acl_fft_params params = {
        .lines = {acl_desc_span(x, 0, axis), x->shape[axis], acl_desc_span(x, axis + 1, last)},
        .parts = x->shape[last],
        .length = acl_node_int(node, "length"),
        .inverse = acl_node_flag(node, "inverse"),
        .onesided = acl_node_flag(node, "onesided"),
    };
    const bool gives_reals = params.inverse && params.onesided;
    if (!acl_node_has(node, "length"))
        params.length = gives_reals ? 2 * (x->shape[axis] - 1) : x->shape[axis];
    if (params.length < 1)
        return acl_reject(report, node, "axis",
                          "axis %d of %s, of extent %" PRId64
                          ", is too short to transform without a `length`",
                          axis, acl_operand_phrase(node, 0).text, x->shape[axis]);

    params.result_lines = params.lines;
    params.result_lines.extent =
        params.onesided && !params.inverse ? params.length / 2 + 1 : params.length;
    params.result_parts = gives_reals ? 1 : 2;
    acl_desc *result = acl_node_output(node, 0);
    *result = *x;
    result->shape[axis] = params.result_lines.extent;
    result->shape[last] = params.result_parts;
    ACL_SET_PARAMS(node, params);
    node->scratch_bytes = 4 * params.length * (int64_t)sizeof(double); /* the roots, and a line */
    return true;
}

acl_complex acl_root_of_unity(int64_t power, int64_t order)
{
    const double angle = -2 * M_PI * (double)power / (double)order;
    const acl_complex root = {cos(angle), sin(angle)};
    return 4 * power % order == 0 ? (acl_complex){rint(root.real), rint(root.imaginary)} : root;
}

/* Returns how many elements it read. In half a spectrum, each frequency but 0 and length / 2 also
 * stands for its mirror image. */
static int64_t load_line(const acl_node *node, const void *x, int64_t line, acl_complex *terms)
{
    const acl_fft_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    const int64_t count = acl_fft_read_extent(params);
    for (int64_t j = 0; j < count; j++) {
        const int64_t at = acl_line_element(&params->lines, line, j) * params->parts;
        const bool is_half = params->result_parts == 1, has_mirror = 2 * j % params->length != 0;
        const double weight = is_half && has_mirror ? 2 : 1;
        const bool is_real = params->parts == 1 || (is_half && !has_mirror);
        terms[j] = (acl_complex){weight * acl_load(desc, x, at),
                                 is_real ? 0 : weight * acl_load(desc, x, at + 1)};
    }
    return count;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_fft_params *params = node->params;
    const acl_desc *result = acl_node_output(node, 0);
    const int64_t length = params->length;
    const double divisor = params->inverse ? (double)length : 1;
    acl_complex *roots = data->scratch, *terms = roots + length;
    for (int64_t j = 0; j < length; j++)
        roots[j] = acl_root_of_unity(params->inverse ? -j : j, length);

    for (int64_t line = 0; line < acl_line_count(&params->lines); line++) {
        const int64_t count = load_line(node, data->inputs[0], line, terms);
        for (int64_t k = 0; k < params->result_lines.extent; k++) {
            double sums[2] = {0, 0};
            for (int64_t j = 0, turn = 0; j < count; j++) {
                const acl_complex term = terms[j], root = roots[turn];
                sums[0] += term.real * root.real - term.imaginary * root.imaginary;
                sums[1] += term.real * root.imaginary + term.imaginary * root.real;
                turn += turn + k < length ? k : k - length;
            }
            const int64_t at = acl_line_element(&params->result_lines, line, k);
            acl_store(result, data->outputs[0], at * params->result_parts, sums[0] / divisor);
            if (params->result_parts == 2)
                acl_store(result, data->outputs[0], 2 * at + 1, sums[1] / divisor);
        }
    }
}

static double reads_per_result(const acl_node *node)
{
    return 2 * (double)acl_fft_read_extent(node->params);
}

const acl_op acl_op_fft = {
    .name = "fft",
    .doc = "The discrete Fourier transform along an axis, of any length: y[k] is the sum of "
           "x[j] * exp(-2 pi i j k / length). The result is complex, with a last axis of 2.",
    .operands = operands,
    .attributes = attributes,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .reads_per_result = reads_per_result,
};
