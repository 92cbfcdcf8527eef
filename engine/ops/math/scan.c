/* The scans: running sums and products along an axis. */

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/math/binary.h"
#include "ops/math/reduce.h"
#include "ops/registry.h"

static const acl_operand numbers[] = {
    {"x", ACL_NUMBER_TYPES, ACL_LAID_OUT, "The terms."},
    {0},
};

static const acl_operand floats[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "The logarithms of the terms."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, ACL_REQUIRED, NULL, "The axis to run along; -1 is the last."},
    {"exclusive", ACL_FLAG, 0, "false", "Whether each result leaves out the element in its place."},
    {"reverse", ACL_FLAG, 0, "false", "Whether it runs from the end of the axis."},
    {0},
};

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, 0);
    acl_scan_params params = {
        .kind = *(const acl_scan_kind *)node->op->variant,
        .lines = acl_lines_along(x, acl_node_axis(node)),
        .exclusive = acl_node_flag(node, "exclusive"),
        .reverse = acl_node_flag(node, "reverse"),
    };
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *x;
    return true;
}

/* log(exp(a) + exp(b)). Equal infinities have no difference. */
static double log_add_exp(double a, double b)
{
    return a == b ? a + M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static void scan_line(const acl_node *node, const acl_data *data, int64_t line)
{
    const acl_scan_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    const int64_t extent = params->lines.extent;
    const bool in_logarithms = params->kind == ACL_SCAN_LOG_SUM_EXP;
    const acl_binary_kind step = params->kind == ACL_SCAN_PROD ? ACL_BINARY_MUL : ACL_BINARY_ADD;
    int64_t whole = params->kind == ACL_SCAN_PROD;
    double real = in_logarithms ? -INFINITY : (double)whole;

    for (int64_t done = 0; done < extent; done++) {
        const int64_t i =
            acl_line_element(&params->lines, line, params->reverse ? extent - 1 - done : done);
        if (acl_type_is_float(desc->type)) {
            const double before = real, term = acl_load(desc, data->inputs[0], i);
            real = in_logarithms ? log_add_exp(real, term) : acl_binary_on_floats(step, real, term);
            acl_store(desc, data->outputs[0], i, params->exclusive ? before : real);
        } else {
            const int64_t before = whole, term = acl_load_integer(desc->type, data->inputs[0], i);
            whole = acl_binary_on_integers(step, whole, term);
            acl_store_integer(desc->type, data->outputs[0], i, params->exclusive ? before : whole);
        }
    }
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_scan_params *params = node->params;
    for (int64_t line = 0; line < acl_line_count(&params->lines); line++)
        scan_line(node, data, line);
}

#define SCAN(id, kind, takes, text)                                                                \
    const acl_op acl_op_##id = {                                                                   \
        .name = #id,                                                                               \
        .doc = (text),                                                                             \
        .operands = (takes),                                                                       \
        .attributes = attributes,                                                                  \
        .variant = &(const acl_scan_kind){kind},                                                   \
        .validate = acl_require_axis,                                                              \
        .infer = infer,                                                                            \
        .reference = reference,                                                                    \
        .permute = acl_permute_axis,                                                               \
    }

SCAN(cumsum, ACL_SCAN_SUM, numbers, "The running sum along an axis. Integers wrap around.");
SCAN(cumprod, ACL_SCAN_PROD, numbers, "The running product along an axis. Integers wrap around.");
SCAN(log_cumsum_exp, ACL_SCAN_LOG_SUM_EXP, floats,
     "log(cumsum(exp(x))) along an axis, without overflow.");
