/* Local response normalisation: each channel is damped by the energy of its neighbours. */

#include <math.h>

#include "base/element.h"
#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/common/window.h"
#include "ops/nn/norm.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "A batch, channels and any further axes."},
    {0},
};

static const acl_attribute attributes[] = {
    {"size", ACL_INT, ACL_REQUIRED | ACL_POSITIVE, NULL,
     "The channels in the window. If it is even, the odd one comes after."},
    {"alpha", ACL_FLOAT, 0, "1e-4", "The factor of the mean square."},
    {"beta", ACL_FLOAT, 0, "0.75", "The exponent."},
    {"bias", ACL_FLOAT, 0, "1", "Added before the power is taken."},
    ACL_LAYOUT_ATTRIBUTE,
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    return acl_require_rank(node, 0, 2, ACL_MAX_RANK, report);
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, 0);
    acl_lines lines = acl_lines_along(x, acl_node_channel_axis(node));
    int64_t size = acl_node_int(node, "size");
    acl_lrn_params params = {
        .lines = lines,
        .before = ACL_MIN((size - 1) / 2, lines.extent),
        .after = ACL_MIN(size / 2, lines.extent),
        .bias = (float)acl_node_float(node, "bias"),
        .scale = (float)acl_node_float(node, "alpha") / (double)size,
        .beta = (float)acl_node_float(node, "beta"),
    };
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *x;
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_lrn_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    const void *x = data->inputs[0];
    int64_t channels = params->lines.extent, step = params->lines.inner;

    for (int64_t line = 0; line < acl_line_count(&params->lines); line++) {
        int64_t first = acl_line_element(&params->lines, line, 0);
        for (int64_t channel = 0; channel < channels; channel++) {
            int64_t end = ACL_MIN(channel + params->after + 1, channels);
            double squares = 0;
            for (int64_t other = ACL_MAX(channel - params->before, 0); other < end; other++)
                squares += pow(acl_load(desc, x, first + other * step), 2);
            double divisor = pow(params->bias + params->scale * squares, params->beta);
            int64_t i = first + channel * step;
            acl_store(desc, data->outputs[0], i, acl_load(desc, x, i) / divisor);
        }
    }
}

const acl_op acl_op_lrn = {
    .name = "lrn",
    .doc = "x / (bias + alpha / size * s) ^ beta, where s is the sum of the squares in a window of "
           "channels.",
    .operands = operands,
    .attributes = attributes,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_spatial,
    .reads_per_result = acl_reads_whole_operand,
};
