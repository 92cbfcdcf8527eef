/* dynamic_quantize: to u8, with a scale that is taken from the data in each run. */

#include "base/element.h"
#include "ops/quant/quantize.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_TYPE_BIT(ACL_F32), 0, "Of any shape."},
    {0},
};

float acl_dynamic_scale(float least, float greatest, int32_t *zero_point)
{
    const float step = (greatest - least) / 255, scale = step > 0 ? step : 1;
    *zero_point = (int32_t)acl_quantize(-least, scale, 0, ACL_U8);
    return scale;
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    acl_desc results[] = {*acl_node_input(node, 0), {.type = ACL_F32}, {.type = ACL_U8}};
    results[ACL_DYNAMIC_Y].type = ACL_U8;
    for (size_t i = 0; i < ACL_MIN(node->outputs.count, ACL_COUNT(results)); i++)
        *acl_node_output(node, i) = results[i];
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const float *x = data->inputs[0];
    const int64_t count = acl_desc_count(acl_node_input(node, 0));
    float least = 0, greatest = 0;
    for (int64_t i = 0; i < count; i++) {
        least = fminf(least, x[i]);
        greatest = fmaxf(greatest, x[i]);
    }
    int32_t zero_point;
    const float scale = acl_dynamic_scale(least, greatest, &zero_point);
    for (int64_t i = 0; i < count; i++)
        acl_store_integer(ACL_U8, data->outputs[ACL_DYNAMIC_Y], i,
                          acl_quantize(x[i], scale, zero_point, ACL_U8));
    if (acl_node_output(node, ACL_DYNAMIC_SCALE))
        *(float *)data->outputs[ACL_DYNAMIC_SCALE] = scale;
    if (acl_node_output(node, ACL_DYNAMIC_ZERO_POINT))
        acl_store_integer(ACL_U8, data->outputs[ACL_DYNAMIC_ZERO_POINT], 0, zero_point);
}

const acl_op acl_op_dynamic_quantize = {
    .name = "dynamic_quantize",
    .doc = "x as plain u8, over the range that holds 0 and all its elements. The second and third "
           "results are the scale and the zero point.",
    .operands = operands,
    .results = 3,
    .flags = ACL_OP_QUANTISED,
    .infer = infer,
    .reference = reference,
};
