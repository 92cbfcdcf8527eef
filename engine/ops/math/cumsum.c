/* cumsum: the running sum along an axis. */

#include "base/element.h"
#include "ops/common/lines.h"
#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

typedef struct acl_cumsum_params {
    acl_lines lines;
    bool exclusive, reverse;
} acl_cumsum_params;

static const acl_operand operands[] = {
    {"x", ACL_NUMBER_TYPES, ACL_LAID_OUT, "The terms."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, ACL_REQUIRED, NULL, "The axis to sum along; -1 is the last."},
    {"exclusive", ACL_FLAG, 0, "false", "Whether each sum leaves out the element in its place."},
    {"reverse", ACL_FLAG, 0, "false", "Whether the sums run from the end of the axis."},
    {0},
};

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, 0);
    acl_cumsum_params params = {acl_lines_along(x, acl_node_axis(node)),
                                acl_node_flag(node, "exclusive"), acl_node_flag(node, "reverse")};
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *x;
    return true;
}

static void sum_line(const acl_node *node, const acl_data *data, int64_t line)
{
    const acl_cumsum_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    int64_t extent = params->lines.extent;
    double real_sum = 0;
    uint64_t integer_sum = 0;

    for (int64_t step = 0; step < extent; step++) {
        int64_t i =
            acl_line_element(&params->lines, line, params->reverse ? extent - 1 - step : step);
        if (acl_type_is_float(desc->type)) {
            double before = real_sum;
            real_sum += acl_load(desc, data->inputs[0], i);
            acl_store(desc, data->outputs[0], i, params->exclusive ? before : real_sum);
        } else {
            uint64_t before = integer_sum;
            integer_sum += (uint64_t)acl_load_integer(desc->type, data->inputs[0], i);
            acl_store_integer(desc->type, data->outputs[0], i,
                              (int64_t)(params->exclusive ? before : integer_sum));
        }
    }
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_cumsum_params *params = node->params;
    for (int64_t line = 0; line < acl_line_count(&params->lines); line++)
        sum_line(node, data, line);
}

const acl_op acl_op_cumsum = {
    .name = "cumsum",
    .doc = "The running sum along an axis. Integers wrap around.",
    .operands = operands,
    .attributes = attributes,
    .validate = acl_require_axis,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_axis,
};
