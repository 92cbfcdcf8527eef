/* mel_filters: the matrix that takes a spectrum to bands of the mel scale. */

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"like", ACL_NUMBER_TYPES, 0, "The result has its type. Its elements are not read."},
    {0},
};

static const acl_attribute attributes[] = {
    {"bands", ACL_INT, ACL_REQUIRED | ACL_NOT_NEGATIVE | ACL_SIZES, NULL, "How many filters."},
    {"length", ACL_INT, ACL_REQUIRED | ACL_NOT_NEGATIVE | ACL_SIZES, NULL,
     "The length of the Fourier transform."},
    {"rate", ACL_FLOAT, ACL_REQUIRED | ACL_POSITIVE | ACL_SIZES, NULL, "Samples a second."},
    {"low", ACL_FLOAT, ACL_NOT_NEGATIVE | ACL_SIZES, "0", "The lowest frequency, in hertz."},
    {"high", ACL_FLOAT, ACL_REQUIRED | ACL_NOT_NEGATIVE | ACL_SIZES, NULL, "The highest."},
    {0},
};

typedef struct mel_params {
    double first, step; /* of log(1 + hertz / 700), from corner to corner */
    double bins_per_hertz;
} mel_params;

static bool validate(const acl_node *node, acl_report *report)
{
    const double low = acl_node_float(node, "low"), high = acl_node_float(node, "high");
    if (!isfinite(high) || low > high)
        return acl_reject(report, node, "high", "`high` must be finite, and at least `low` (%g)",
                          low);
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const int64_t bands = acl_node_int(node, "bands"), length = acl_node_int(node, "length");
    const double first = log1p(acl_node_float(node, "low") / 700);
    const mel_params params = {
        first, (log1p(acl_node_float(node, "high") / 700) - first) / (double)(bands + 2),
        (double)(length + 1) / acl_node_float(node, "rate")};
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = (acl_desc){
        .type = acl_node_input(node, 0)->type, .rank = 2, .shape = {length / 2 + 1, bands}};
    return true;
}

static int64_t corner(const mel_params *params, int64_t index)
{
    const double hertz = 700 * expm1(params->first + (double)index * params->step);
    return (int64_t)fmin(hertz * params->bins_per_hertz, 0x1p53);
}

/* Rows are cleared just ahead of the triangle that reaches them, while they are in the cache. */
static void reference(const acl_node *node, const acl_data *data)
{
    const acl_desc *y = acl_node_output(node, 0);
    const int64_t bins = y->shape[0], bands = y->shape[1];
    const size_t row_bytes = (size_t)bands * acl_type_size(y->type);
    char *const rows = data->outputs[0];
    int64_t cleared = 0, peak = corner(node->params, 0), right = corner(node->params, 1);
    for (int64_t band = 0; band < bands; band++) {
        const int64_t left = peak;
        peak = right;
        right = corner(node->params, band + 2);
        const int64_t end = ACL_MIN(right + 1, bins);
        memset(rows + (size_t)cleared * row_bytes, 0, (size_t)(end - cleared) * row_bytes);
        cleared = end;
        for (int64_t bin = left; bin < end; bin++) {
            const double height = bin == peak  ? 1
                                  : bin < peak ? (double)(bin - left) / (double)(peak - left)
                                               : (double)(right - bin) / (double)(right - peak);
            if (y->type == ACL_F32)
                ((float *)data->outputs[0])[bin * bands + band] = (float)height;
            else
                acl_store(y, rows, bin * bands + band, height);
        }
    }
    memset(rows + (size_t)cleared * row_bytes, 0, (size_t)(bins - cleared) * row_bytes);
}

const acl_op acl_op_mel_filters = {
    .name = "mel_filters",
    .doc = "Triangular filters as [length / 2 + 1, bands], by which to multiply a spectrum. Their "
           "corners are evenly spaced in mels and rounded down to whole bins, as in ONNX's "
           "MelWeightMatrix.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_SHAPE_ONLY,
    .validate = validate,
    .infer = infer,
    .reference = reference,
};
