/* What operators share whose result may have another scale than their operands. */

#include "ops/quant/rescale.h"

#include "base/element.h"

bool acl_infer_encoding(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    return !acl_is_quantised(x) || (acl_require_one_scale(node, 0, report) &&
                                    acl_choose_encoding(node, x, acl_node_output(node, 0), report));
}

int32_t acl_load_steps(const acl_desc *desc, const void *data, int64_t index)
{
    return (int32_t)acl_load_integer(desc->type, data, index) - desc->quant.zero_points[0];
}

void acl_store_steps(const acl_desc *desc, void *data, int64_t index, float steps)
{
    const acl_rounding rounding = {desc->quant.zero_points[0], (int32_t)acl_type_lowest(desc->type),
                                   (int32_t)acl_type_highest(desc->type)};
    acl_store_integer(desc->type, data, index, acl_round_steps(rounding, steps));
}

void acl_store_recoded(const acl_desc *x, int64_t stored, const acl_desc *result, void *data,
                       int64_t index)
{
    if (acl_same_encoding(x, result))
        acl_store_integer(result->type, data, index, stored);
    else
        acl_store(result, data, index,
                  (float)(stored - x->quant.zero_points[0]) * x->quant.scales[0]);
}
