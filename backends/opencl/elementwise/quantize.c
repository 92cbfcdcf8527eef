/* quantize, dequantize, requantize and dynamic_quantize. */

#include "ops/quant/quantize.h"

#include "backends/opencl/common/arguments.h"

enum { RANGE_SHARE = 64 }; /* the elements that a work-item searches for their range */

/* As in quantize.cl. */
typedef struct kernel_side {
    acl_cl_divisor inner, extent, block;
    int32_t type, scale_type, zero_point_type, blocks;
} kernel_side;

/* One end of a conversion. Floats have only a type. */
typedef struct side {
    acl_type type, scale_type, zero_point_type;
    acl_cl_buffer scales, zero_points;
    acl_quantize_params layout;
} side;

static acl_cl_launch *add_launch(acl_cl_launch_plan *plan, const char *kernel)
{
    return acl_cl_add_launch(plan, "types quantised quantize", kernel, ACL_F32);
}

static side side_of(acl_cl_launch_plan *plan, const acl_desc *desc)
{
    const acl_node *node = plan->node;
    const acl_quantisation *quant = &desc->quant;
    if (acl_type_is_float(desc->type))
        return (side){desc->type};
    if (acl_is_quantised(desc))
        return (side){desc->type,
                      ACL_F32,
                      ACL_I32,
                      acl_cl_constant(plan, quant->scales, quant->count * sizeof(float)),
                      acl_cl_constant(plan, quant->zero_points, quant->count * sizeof(int32_t)),
                      acl_scales_of(desc)};
    return (side){desc->type,
                  acl_node_input(node, ACL_QUANTIZE_SCALE)->type,
                  desc->type,
                  acl_cl_operand(node, ACL_QUANTIZE_SCALE),
                  acl_cl_operand(node, ACL_QUANTIZE_ZERO_POINT),
                  *(const acl_quantize_params *)node->params};
}

static void pass_side(acl_cl_launch *launch, const side *end)
{
    const acl_quantize_params *layout = &end->layout;
    const int64_t block = ACL_MIN(layout->block, layout->extent);
    const kernel_side passed = {
        .inner = acl_cl_divisor_of(layout->inner),
        .extent = acl_cl_divisor_of(layout->extent),
        .block = acl_cl_divisor_of(block),
        .type = end->type,
        .scale_type = end->scale_type,
        .zero_point_type = end->zero_point_type,
        .blocks = block ? (int32_t)acl_divide_up(layout->extent, block) : 0,
    };
    acl_cl_pass_buffer(launch, end->scales);
    acl_cl_pass_buffer(launch, end->zero_points);
    acl_cl_pass_bytes(launch, &passed, sizeof passed);
}

static void add_conversion(acl_cl_launch_plan *plan, side from, side to)
{
    const int64_t count = acl_desc_count(acl_node_output(plan->node, 0));
    acl_cl_launch *launch = add_launch(plan, "convert");
    acl_cl_pass_buffer(launch, acl_cl_operand(plan->node, ACL_QUANTIZE_X));
    pass_side(launch, &from);
    pass_side(launch, &to);
    acl_cl_pass_range(launch, to.type);
    acl_cl_pass_buffer(launch, acl_cl_result(plan->node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_spread(plan, launch, count, 1, 1);
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const side from = side_of(plan, acl_node_input(node, ACL_QUANTIZE_X));
    add_conversion(plan, from, side_of(plan, acl_node_output(node, 0)));
}

static acl_cl_buffer result_or_scratch(acl_cl_launch_plan *plan, size_t result)
{
    return acl_node_output(plan->node, result) ? acl_cl_result(plan->node, result)
                                               : acl_cl_scratch(plan, sizeof(float));
}

static void compose_dynamic(acl_cl_launch_plan *plan, const acl_node *node)
{
    side to = {ACL_U8, ACL_F32, ACL_U8};
    to.scales = result_or_scratch(plan, ACL_DYNAMIC_SCALE);
    to.zero_points = result_or_scratch(plan, ACL_DYNAMIC_ZERO_POINT);
    acl_cl_buffer searched = acl_cl_operand(node, 0);
    int64_t count = acl_desc_count(acl_node_input(node, 0));
    for (bool is_last = false; !is_last;) {
        const int64_t items = ACL_MAX(acl_divide_up(count, RANGE_SHARE), 1);
        is_last = items == 1;
        const acl_cl_buffer found =
            is_last ? to.scales : acl_cl_scratch(plan, items * 2 * sizeof(float));
        acl_cl_launch *launch = add_launch(plan, "find_range");
        acl_cl_pass_buffer(launch, searched);
        acl_cl_pass_int(launch, count);
        acl_cl_pass_int(launch, items);
        acl_cl_pass_buffer(launch, found);
        acl_cl_pass_buffer(launch, to.zero_points);
        acl_cl_spread(plan, launch, items, 1, 1);
        searched = found;
        count = 2 * items;
    }
    add_conversion(plan, (side){ACL_F32}, to);
}

ACL_CL_ALGORITHM(quantize, NULL, NULL, compose);
ACL_CL_ALGORITHM(dynamic_quantize, NULL, NULL, compose_dynamic);
