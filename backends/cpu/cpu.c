/* The cpu back end's verdicts and costs, and the table from operators to algorithms. */

#include "backends/cpu/cpu.h"

#include "backends/cpu/algorithms.h"
#include "backends/cpu/conv/conv.h"
#include "backends/cpu/fused/groups.h"
#include "graph/check.h"
#include "ops/image/grid_sample.h"
#include "ops/image/resize.h"
#include "ops/image/roi_align.h"
#include "ops/math/reduce.h"
#include "ops/nn/attention.h"
#include "ops/nn/conv.h"
#include "ops/nn/norm.h"
#include "ops/nn/pool.h"
#include "ops/nn/recurrent.h"
#include "ops/registry.h"
#include "ops/tensor/concat.h"
#include "ops/tensor/gather.h"

static const char no_kernel[] = "it has no kernel for this operator";

static const char no_f16_kernel[] = "it has no f16 kernel for this operator";

static const char *unless_f32(const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count + node->outputs.count; i++) {
        const acl_desc *desc = i < node->inputs.count
                                   ? acl_node_input(node, i)
                                   : acl_node_output(node, i - node->inputs.count);
        if (!desc || desc->type == ACL_F32)
            continue;
        if (acl_type_is_float(desc->type))
            return desc->type == ACL_F16 ? no_f16_kernel : "it has no f64 kernel for this operator";
        return desc->quant.count > 0 ? "it has no quantised kernel for this operator"
                                     : "it has no integer kernel for this operator";
    }
    return NULL;
}

/* Any type without a scale will do, but f16 only where its bits tell all. */
static const char *unless_plain(const acl_node *node)
{
    const bool reads_bits =
        node->op == &acl_op_abs || node->op == &acl_op_equal || node->op == &acl_op_not_equal;
    if (reads_bits && !acl_is_quantised(acl_node_input(node, 0)))
        return NULL;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_desc *desc = acl_node_input(node, i);
        if (desc && (desc->type == ACL_F16 || acl_is_quantised(desc)))
            return desc->type == ACL_F16 ? no_f16_kernel : unless_f32(node);
    }
    return NULL;
}

static const char *unless_searchable(const acl_node *node)
{
    const acl_arg_max_params *params = node->params;
    if (!acl_desc_is(acl_node_input(node, 0), ACL_TYPE_BIT(ACL_F32) | ACL_INTEGER_TYPES))
        return unless_f32(node);
    return params->lines.extent > INT32_MAX ? "it counts along the axis in 32 bits" : NULL;
}

static const char *unless_reducible(const acl_node *node)
{
    return ((const acl_reduce_params *)node->params)->kind <= ACL_REDUCE_PROD ? unless_plain(node)
                                                                              : unless_f32(node);
}

static const char *unless_summing_or_multiplying(const acl_node *node)
{
    return node->op == &acl_op_log_cumsum_exp ? no_kernel : unless_plain(node);
}

static const char *unless_scattering_in_order(const acl_node *node)
{
    const int reduction = acl_node_choice(node, "reduction");
    if (reduction == ACL_SCATTER_MEAN)
        return "it has no kernel for `reduction: mean`";
    if (reduction != ACL_SCATTER_NONE && acl_node_input(node, ACL_GATHER_X)->type == ACL_BOOL)
        return unless_f32(node);
    return reduction == ACL_SCATTER_NONE ? NULL : unless_plain(node);
}

/* GEMMs of the other types have no activation. */
static const char *unless_multipliable(const acl_node *node)
{
    const bool activates = acl_op_attribute(node->op, "activation") >= 0 &&
                           acl_node_activation(node).kind != ACL_ACTIVATION_NONE;
    const unsigned types = ACL_TYPE_BIT(ACL_F64) | ACL_INDEX_TYPES;
    return acl_desc_is(acl_node_input(node, 0), types) && !activates ? NULL : unless_f32(node);
}

static const char *unless_sampling_f32(const acl_node *node)
{
    const acl_grid_sample_params *params = node->params;
    if (params->spatial_rank > 3 || params->inputs > UINT32_MAX)
        return "it samples up to three axes, and counts their places in 32 bits";
    return unless_f32(node);
}

static const char *unless_first_or_second_norm(const acl_node *node)
{
    const double power = ((const acl_pool_params *)node->params)->power;
    return power == 1 || power == 2 ? unless_f32(node)
                                    : "it has kernels only for the powers 1 and 2";
}

static const char *unless_rows_weigh_alike(const acl_node *node)
{
    const acl_layer_norm_params *params = node->params;
    if (acl_desc_count(acl_node_input(node, ACL_AFFINE_X)) == 0)
        return "it has nothing to normalise";
    for (size_t i = ACL_AFFINE_WEIGHT; i <= ACL_AFFINE_BIAS; i++) {
        const acl_desc *weights = acl_node_input(node, i);
        if (weights &&
            (acl_desc_count(weights) != params->columns ||
             acl_broadcast_offset(&params->walk, i, params->columns - 1) != params->columns - 1))
            return "it needs weights of the shape of the normalised axes";
    }
    return unless_f32(node);
}

static const char *unless_attending_in_f32(const acl_node *node)
{
    const acl_attention_params *params = node->params;
    const acl_desc *mask = acl_node_input(node, ACL_ATTENTION_MASK);
    if (params->keys == 0 || params->size == 0)
        return "it needs keys that are not empty";
    const bool has_f32_mask = !mask || mask->type == ACL_BOOL || mask->type == ACL_F32;
    return has_f32_mask && acl_node_output(node, 0)->type == ACL_F32 ? NULL : unless_f32(node);
}

static const char *unless_power_of_its_type(const acl_node *node)
{
    const acl_desc *base = acl_node_input(node, ACL_BINARY_A),
                   *exponent = acl_node_input(node, ACL_BINARY_B);
    const bool is_one = acl_desc_count(exponent) == 1;
    if (is_one && (base->type == ACL_F32 || base->type == ACL_F64))
        return NULL;
    if (base->type != exponent->type && (!is_one || acl_type_is_float(exponent->type)))
        return "it needs the exponents to be of the bases' type";
    return unless_plain(node);
}

static const char *unless_rounded_once(const acl_node *node)
{
    const bool is_twice =
        acl_node_input(node, 0)->type == ACL_F64 && acl_node_output(node, 0)->type == ACL_F16;
    return is_twice ? "it has no cast from f64 to f16" : NULL;
}

/* The operands from `first` to `last` are the weights. */
static const char *unless_constants(const acl_node *node, size_t first, size_t last)
{
    for (size_t i = first; i <= last; i++)
        if (acl_node_value(node, i) && !acl_value_is_constant(acl_node_value(node, i)))
            return "it needs the weights and the bias to be constants";
    return NULL;
}

static const char *unless_fixed_layer(const acl_node *node)
{
    const char *refusal = unless_f32(node);
    return refusal ? refusal : unless_constants(node, ACL_CONV_WEIGHT, ACL_CONV_BIAS);
}

static const char *unless_plain_gates(const acl_node *node)
{
    const acl_recurrent_params *params = node->params;
    if (acl_node_input(node, ACL_RECURRENT_X)->type != ACL_F32)
        return unless_f32(node);
    if (acl_node_has(node, "clip") || params->couple_gates ||
        acl_node_value(node, ACL_RECURRENT_PEEPHOLES))
        return "it has no kernel with `clip`, `couple_gates` or peepholes";
    if (acl_has_rare_activation(params))
        return "it has no kernel with these activations";
    return unless_constants(node, ACL_RECURRENT_WEIGHT, ACL_RECURRENT_BIAS);
}

static const char *unless_uncropped(const acl_node *node)
{
    const acl_resize_params *params = node->params;
    return params->coordinates == ACL_TF_CROP_AND_RESIZE
               ? "it has no kernel for `tf_crop_and_resize`"
               : unless_f32(node);
}

static const char *unless_averaging_f32(const acl_node *node)
{
    if (((const acl_roi_align_params *)node->params)->is_max)
        return "it has no kernel for `mode: max`";
    return acl_node_input(node, ACL_ROI_X)->type == ACL_F32 ? NULL : unless_f32(node);
}

static const char *unless_plain_maxima(const acl_node *node)
{
    if (!acl_node_output(node, ACL_POOL_INDICES) || acl_node_input(node, 0)->type != ACL_F32)
        return unless_f32(node);
    return ((const acl_pool_params *)node->params)->column_major
               ? "it counts the indices only row by row"
               : NULL;
}

static const char *unless_binary_kernel(const acl_node *node)
{
    const acl_binary_params *params = node->params;
    const bool may_activate = acl_node_input(node, ACL_BINARY_A)->type == ACL_F32;
    return params->activation.kind == ACL_ACTIVATION_NONE || may_activate ? unless_plain(node)
                                                                          : unless_f32(node);
}

/* The row also serves the rest of its operator's family, which share `infer` and differ in their
 * `variant`. Of those, only the ones with ACL_OP_REQUANTISES have the int8 form. */
#define FAMILY true

typedef struct support {
    const acl_op *op;
    const char *(*refusal)(const acl_node *node); /* NULL if every valid node will do */
    acl_cpu_algorithm *prepare;                   /* NULL if there is only the int8 form */
    const acl_cpu_quantised *int8;                /* NULL if there is none, or it only moves data */
    bool is_family;
} support;

static const acl_cpu_quantised int8_conv = {NULL, acl_cpu_conv}, int8_dense = {NULL, acl_cpu_dense};

/* The first row that matches counts. */
static const support operators[] = {
    {&acl_op_pow, unless_power_of_its_type, acl_cpu_pow},
    {&acl_op_abs, unless_plain, acl_cpu_unary, &acl_cpu_int8_table, FAMILY},
    {&acl_op_add, unless_binary_kernel, acl_cpu_binary, &acl_cpu_int8_binary, FAMILY},
    {&acl_op_clip, unless_plain, acl_cpu_clamp, &acl_cpu_int8_table, FAMILY},
    {&acl_op_cumsum, unless_summing_or_multiplying, acl_cpu_scan, NULL, FAMILY},
    {&acl_op_reduce_sum, unless_reducible, acl_cpu_reduce, &acl_cpu_int8_reduction, FAMILY},
    {&acl_op_rnn, unless_plain_gates, acl_cpu_recurrent, NULL, FAMILY},
    {&acl_op_sigmoid, unless_plain, acl_cpu_activation, &acl_cpu_int8_table, FAMILY},

    {&acl_op_arg_max, unless_searchable, acl_cpu_arg_max, &acl_cpu_int8_arg_max},
    {&acl_op_arg_min, unless_searchable, acl_cpu_arg_max, &acl_cpu_int8_arg_max},
    {&acl_op_attention, unless_attending_in_f32, acl_cpu_attention},
    {&acl_op_avg_pool, unless_f32, acl_cpu_avg_pool, &acl_cpu_int8_pool},
    {&acl_op_batch_norm, unless_f32, acl_cpu_batch_norm},
    {&acl_op_batch_to_space, NULL, acl_cpu_space_batch},
    {&acl_op_cast, unless_rounded_once, acl_cpu_cast},
    {&acl_op_channel_shuffle, NULL, acl_cpu_strided},
    {&acl_op_col2im, unless_plain, acl_cpu_col2im},
    {&acl_op_concat, NULL, acl_cpu_concat, &acl_cpu_int8_concat},
    {&acl_op_conv, unless_f32, acl_cpu_conv, &int8_conv},
    {&acl_op_conv_transpose, unless_fixed_layer, acl_cpu_conv_transpose},
    {&acl_op_depth_to_space, NULL, acl_cpu_strided},
    {&acl_op_dequantize, NULL, NULL, &acl_cpu_int8_convert},
    {&acl_op_det, NULL, acl_cpu_serial},
    {&acl_op_detection_postprocess, NULL, acl_cpu_serial},
    {&acl_op_dynamic_quantize, NULL, NULL, &acl_cpu_int8_dynamic},
    {&acl_op_expand, NULL, acl_cpu_strided},
    {&acl_op_fft, unless_plain, acl_cpu_fft},
    {&acl_op_fully_connected, unless_multipliable, acl_cpu_dense, &int8_dense},
    {&acl_op_gather, NULL, acl_cpu_gather},
    {&acl_op_gather_elements, NULL, acl_cpu_indexed},
    {&acl_op_gather_nd, NULL, acl_cpu_indexed},
    {&acl_op_gemm_lowp, NULL, NULL, &int8_dense},
    {&acl_op_global_avg_pool, unless_f32, acl_cpu_avg_pool, &acl_cpu_int8_pool},
    {&acl_op_global_max_pool, unless_f32, acl_cpu_max_pool, &acl_cpu_int8_pool},
    {&acl_op_glu, unless_f32, acl_cpu_glu},
    {&acl_op_grid_sample, unless_sampling_f32, acl_cpu_grid_sample},
    {&acl_op_group_norm, unless_f32, acl_cpu_group_norm},
    {&acl_op_instance_norm, unless_f32, acl_cpu_group_norm},
    {&acl_op_layer_norm, unless_rows_weigh_alike, acl_cpu_layer_norm},
    {&acl_op_log_softmax, unless_f32, acl_cpu_log_softmax},
    {&acl_op_lp_norm, unless_f32, acl_cpu_lp_norm},
    {&acl_op_lp_pool, unless_first_or_second_norm, acl_cpu_lp_pool},
    {&acl_op_lrn, unless_f32, acl_cpu_lrn},
    {&acl_op_matmul, unless_multipliable, acl_cpu_dense, &int8_dense},
    {&acl_op_max_pool, unless_plain_maxima, acl_cpu_max_pool, &acl_cpu_int8_pool},
    {&acl_op_mel_filters, NULL, acl_cpu_serial},
    {&acl_op_not, NULL, acl_cpu_not},
    {&acl_op_pad, NULL, acl_cpu_pad},
    {&acl_op_quantize, NULL, NULL, &acl_cpu_int8_convert},
    {&acl_op_random_normal, NULL, acl_cpu_random},
    {&acl_op_random_uniform, NULL, acl_cpu_random},
    {&acl_op_range, NULL, acl_cpu_range},
    {&acl_op_requantize, NULL, NULL, &acl_cpu_int8_convert},
    {&acl_op_resize, unless_uncropped, acl_cpu_resize, &acl_cpu_int8_resize},
    {&acl_op_rms_norm, unless_rows_weigh_alike, acl_cpu_layer_norm},
    {&acl_op_roi_align, unless_averaging_f32, acl_cpu_roi_align},
    {&acl_op_roi_pool, NULL, acl_cpu_roi_pool},
    {&acl_op_rotary_embedding, unless_plain, acl_cpu_rotary},
    {&acl_op_scatter_elements, unless_scattering_in_order, acl_cpu_indexed},
    {&acl_op_scatter_nd, unless_scattering_in_order, acl_cpu_indexed},
    {&acl_op_slice, NULL, acl_cpu_strided},
    {&acl_op_softmax, unless_f32, acl_cpu_softmax, &acl_cpu_int8_softmax},
    {&acl_op_space_to_batch, NULL, acl_cpu_space_batch},
    {&acl_op_space_to_depth, NULL, acl_cpu_strided},
    {&acl_op_split, NULL, acl_cpu_split},
    {&acl_op_tile, NULL, acl_cpu_strided},
    {&acl_op_top_k, unless_plain, acl_cpu_top_k},
    {&acl_op_transpose, NULL, acl_cpu_transpose},
    {&acl_op_trilu, NULL, acl_cpu_trilu},
    {&acl_op_update_cache, NULL, acl_cpu_serial},
    {&acl_op_where, NULL, acl_cpu_where},
    {&acl_op_zip, NULL, acl_cpu_zip},
};

static const support *support_for(const acl_op *op)
{
    static const support view = {.prepare = acl_cpu_copy}, none = {0};
    for (const support *row = operators; row < operators + ACL_COUNT(operators); row++)
        if (row->is_family ? row->op->infer == op->infer : row->op == op)
            return row;
    return op->flags & ACL_OP_VIEW ? &view : &none;
}

/* NULL unless the node computes on quantised tensors. */
static const acl_cpu_quantised *int8_form(const support *row, const acl_node *node)
{
    if (!row->int8 || (row->is_family && !(node->op->flags & ACL_OP_REQUANTISES)))
        return NULL;
    const acl_desc *x = acl_node_input(node, 0);
    const bool is_quantised = node->op->flags & ACL_OP_QUANTISED || acl_node_lowp(node) ||
                              acl_is_quantised(x) || acl_is_quantised(acl_node_output(node, 0));
    const bool will_do = row->int8->takes_plain_bytes && acl_type_size(x->type) == 1;
    return is_quantised || will_do ? row->int8 : NULL;
}

acl_cpu_algorithm *acl_cpu_algorithm_of(const acl_node *node)
{
    if (node->op == &acl_op_fused_group)
        return acl_cpu_fused_group;
    const support *row = support_for(node->op);
    return int8_form(row, node) ? row->int8->prepare : row->prepare;
}

bool acl_cpu_is_elementwise_loop(const acl_node *node)
{
    const support *row = support_for(node->op);
    return node->op->flags & ACL_OP_ELEMENTWISE && row->prepare && !int8_form(row, node) &&
           (!row->refusal || !row->refusal(node));
}

/* The f16 micro-kernels cover GEMMs, pooling, activations and arithmetic other than powers. */
static bool has_f16_kernel(const support *row, const acl_node *node)
{
    if (row->prepare == acl_cpu_binary)
        return ((const acl_binary_params *)node->params)->kind <= ACL_BINARY_PRELU;
    if (row->prepare == acl_cpu_conv)
        return !acl_cpu_is_long_f16_depthwise(node->params);
    acl_activation activation;
    return node->op->flags & ACL_OP_GEMM || row->prepare == acl_cpu_avg_pool ||
           row->prepare == acl_cpu_max_pool || row->prepare == acl_cpu_glu ||
           acl_node_is_activation(node, &activation);
}

static bool runs_in_f16(const acl_node *node, const acl_target *target)
{
    if (!(target->features & ACL_FEATURE_FP16) || node->outputs.count != 1)
        return false;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_input(node, i) && acl_node_input(node, i)->type != ACL_F16)
            return false;
    return acl_node_output(node, 0)->type == ACL_F16 && has_f16_kernel(support_for(node->op), node);
}

static acl_type type_of_table(const acl_node *node, const acl_target *target)
{
    const acl_type type = acl_node_output(node, 0)->type;
    if (node->op == &acl_op_fused_group)
        return acl_is_chain(node->params) ? ACL_F32 : type;
    if (node->op->flags & ACL_OP_GEMM && !acl_node_lowp(node))
        return type;
    return runs_in_f16(node, target) ? ACL_F16 : ACL_F32;
}

static const char *refusal(const acl_node *node, const acl_target *target)
{
    if (node->op->flags & ACL_OP_CUSTOM) /* the runner calls it */
        return NULL;
    if (node->op == &acl_op_fused_group) {
        const acl_cpu_kernels kernels =
            acl_cpu_kernels_for(target->features, type_of_table(node, target));
        return acl_cpu_can_run_group(&kernels, node->params) ? NULL : "its shapes do not fuse";
    }
    const support *row = support_for(node->op);
    const acl_cpu_quantised *int8 = int8_form(row, node);
    const bool lacks_fp16 =
        target->features & ACL_FEATURE_NEON && !(target->features & ACL_FEATURE_FP16);
    if (int8 && acl_node_lowp(node) && acl_node_output(node, 0)->type == ACL_F16 && lacks_fp16)
        return "an f16 result needs a processor with fp16";
    if (int8)
        return int8->refusal ? int8->refusal(node) : NULL;
    if (!row->prepare)
        return no_kernel;
    return row->refusal && !runs_in_f16(node, target) ? row->refusal(node) : NULL;
}

/* The roofline: arithmetic or memory, whichever takes longer. */
static double cost(const acl_node *node, const acl_target *target)
{
    if (node->op->flags & ACL_OP_VIEW)
        return 0;
    const double arithmetic =
        2 * (double)node->multiply_adds / (target->core_flops * target->threads);
    const double memory = acl_node_traffic(node) / target->memory_bandwidth;
    return ACL_MAX(arithmetic, memory);
}

static void do_nothing(const void *state, const acl_data *data, acl_pool *pool)
{
    (void)state;
    (void)data;
    (void)pool;
}

static bool prepare(const acl_prepare_context *context, const acl_node *node, acl_kernel *kernel)
{
    if (acl_node_is_empty(node)) {
        *kernel = (acl_kernel){.algorithm = "empty", .run = do_nothing};
        return true;
    }
    const acl_type type = type_of_table(node, context->target);
    const acl_cpu_kernels *kernels = context->compiled ? context->compiled->micro_kernels : NULL;
    if (!kernels) {
        const acl_cpu_kernels table = acl_cpu_kernels_for(context->target->features, type);
        kernels = acl_duplicate(context->arena, &table, 1, sizeof table);
    }
    *kernel = acl_cpu_algorithm_of(node)(context, kernels, node);
    kernel->micro_kernels = kernels;
    if (type == ACL_F16)
        kernel->algorithm = acl_cpu_name(context, "f16 %s", kernel->algorithm);
    return true;
}

static size_t find_group(const acl_node *first, const acl_readers *readers,
                         const acl_target *target, const acl_node **members)
{
    const acl_type type = runs_in_f16(first, target) ? ACL_F16 : ACL_F32;
    const acl_cpu_kernels kernels = acl_cpu_kernels_for(target->features, type);
    return acl_cpu_find_group(&kernels, first, readers, target, members);
}

static bool works_in_place(const acl_node *node)
{
    acl_cpu_algorithm *algorithm = acl_cpu_algorithm_of(node);
    return algorithm == acl_cpu_activation || algorithm == acl_cpu_clamp ||
           algorithm == acl_cpu_binary || algorithm == acl_cpu_batch_norm ||
           (algorithm == acl_cpu_fused_group && acl_chain_works_in_place(node->params));
}

/* A residual would have to be spaced as the result is. */
static bool space_rows(acl_node *node, int64_t stride)
{
    const acl_conv_params *params = node->params;
    if (node->op != &acl_op_conv || params->lowp || params->groups > 1 ||
        acl_node_value(node, ACL_CONV_RESIDUAL))
        return false;
    acl_conv_params *spaced = acl_duplicate(node->arena, params, 1, sizeof *params);
    spaced->spaced_stride = stride;
    node->params = spaced;
    return true;
}

const acl_backend acl_backend_cpu = {
    .name = "cpu",
    .channels_last = true,
    .refusal = refusal,
    .cost = cost,
    .find_group = find_group,
    .prepare = prepare,
    .works_in_place = works_in_place,
    .space_rows = space_rows,
};
