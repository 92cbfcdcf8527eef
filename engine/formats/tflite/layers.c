/* TFLite's convolutions, GEMMs, pools, resizing and detection. Weights are used in place. */

#include <float.h>
#include <math.h>

#include "base/element.h"
#include "formats/tflite/reader.h"

enum { PADDING }; /* the first field of all options with a window */
enum { SAME, VALID };

/* The fields of the options with a number for each spatial axis, in our order. */
typedef struct window_fields {
    size_t count;
    int stride[3], dilation[3]; /* 0 where there is none */
} window_fields;

static const window_fields conv_fields = {2, {2, 1}, {5, 4}};
static const window_fields depthwise_fields = {2, {2, 1}, {6, 5}};
static const window_fields conv_3d_fields = {3, {1, 3, 2}, {5, 7, 6}};
static const window_fields undilated_fields = {2, {2, 1}};

static void set_axes(acl_tflite_call *call, acl_node *node, const char *key, const int *fields,
                     size_t count, int32_t fallback)
{
    int64_t numbers[3];
    for (size_t i = 0; i < count; i++)
        numbers[i] = acl_flat_int(call->options, fields[i], fallback);
    acl_import_ints(node, key, acl_import_shortened((acl_ints){numbers, count}));
}

static void set_window(acl_tflite_call *call, acl_node *node, const window_fields *fields)
{
    acl_import_word(node, "layout", "nhwc");
    set_axes(call, node, "stride", fields->stride, fields->count, 0);
    if (fields->dilation[0])
        set_axes(call, node, "dilation", fields->dilation, fields->count, 1);
    if (acl_flat_byte(call->options, PADDING) == SAME)
        acl_import_word(node, "pad", "same");
}

static double scale_at(const acl_quantisation *quant, int64_t index)
{
    return quant->count == 0 ? 1 : quant->scales[(size_t)index % quant->count];
}

/* The quantisation of a tensor as the file has it, before it was dequantised. */
static const acl_quantisation *stored_scales(const acl_tflite_tensor *tensor)
{
    return tensor->quantised ? &tensor->quantised->desc.quant : &tensor->desc.quant;
}

/* An integer bias as the layer needs it: in steps of the input's scale times the weights', or in
 * f32. It is used in place if the file's steps are those, but for rounding. */
static acl_tflite_tensor *suit_bias(acl_tflite_call *call, const acl_tflite_tensor *x,
                                    const acl_tflite_tensor *weight, acl_tflite_tensor *bias)
{
    if (!bias || acl_desc_count(&bias->desc) == 0)
        return NULL;
    if (!bias->data || !acl_desc_is(&bias->desc, ACL_INDEX_TYPES))
        return bias;
    int64_t count = acl_desc_count(&bias->desc);
    if (!acl_flat_spend(&call->reader->file, (uint64_t)count))
        return bias;
    acl_desc desc = {call->on_integers ? bias->desc.type : ACL_F32, 1, {count}};
    void *data = acl_allocate(call->reader->arena, (size_t)count, acl_type_size(desc.type));
    bool differs = !call->on_integers;
    for (int64_t i = 0; i < count; i++) {
        double wanted = scale_at(stored_scales(x), 0) * scale_at(stored_scales(weight), i);
        double given = bias->wide_quant.count ? scale_at(&bias->wide_quant, i) : wanted;
        double stored = (double)acl_load_integer(bias->desc.type, bias->data, i);
        bool same = fabs(given - wanted) <= 1e-4 * wanted || given <= FLT_MIN;
        differs |= !same;
        acl_store(&desc, data, i,
                  call->on_integers ? rint(same ? stored : stored * given / wanted)
                                    : stored * given);
    }
    return differs ? acl_tflite_constant(call, desc, data) : bias;
}

acl_tflite_tensor *acl_tflite_layer(acl_tflite_call *call, const char *op, acl_tflite_tensor *x,
                                    acl_tflite_tensor *weight, acl_tflite_tensor *bias)
{
    bias = suit_bias(call, x, weight, bias);
    return acl_tflite_with(ACL_TFLITE_OP(call, op, x, weight, bias), "bias", bias != NULL);
}

static acl_tflite_tensor *convolve(acl_tflite_call *call, const char *weight_layout,
                                   const window_fields *fields, int64_t groups)
{
    acl_tflite_tensor *y = acl_tflite_layer(call, "conv", call->in[0], call->in[1], call->in[2]);
    set_window(call, y->node, fields);
    acl_import_word(y->node, "weight_layout", weight_layout);
    return acl_tflite_with(y, "groups", ACL_MAX(groups, 1));
}

acl_tflite_tensor *acl_tflite_conv(acl_tflite_call *call)
{
    int64_t channels = call->in[0]->desc.shape[3], per_group = call->in[1]->desc.shape[3];
    return convolve(call, "ohwi", &conv_fields, per_group > 0 ? channels / per_group : 1);
}

/* LiteRT goes by the shapes, since the multiplier may be missing. */
acl_tflite_tensor *acl_tflite_depthwise(acl_tflite_call *call)
{
    enum { MULTIPLIER = 3 };
    int64_t multiplier = ACL_MAX(acl_flat_int(call->options, MULTIPLIER, 1), 1);
    int64_t channels = call->in[0]->desc.rank == 4 ? call->in[0]->desc.shape[3]
                                                   : call->in[1]->desc.shape[3] / multiplier;
    return convolve(call, "ihwo", &depthwise_fields, channels);
}

acl_tflite_tensor *acl_tflite_conv_3d(acl_tflite_call *call)
{
    return convolve(call, "hwio", &conv_3d_fields, 1);
}

/* The result's shape is an input. Whatever it cuts off is shared as `same` shares it. */
static acl_tflite_tensor *convolve_transposed(acl_tflite_call *call, const char *weight_layout,
                                              const window_fields *fields)
{
    enum { SHAPE, WEIGHT, X, BIAS };
    acl_tflite_tensor **in = call->in;
    acl_tflite_tensor *y = acl_tflite_layer(call, "conv_transpose", in[X], in[WEIGHT], in[BIAS]);
    set_window(call, y->node, fields);
    acl_import_word(y->node, "pad", "same");
    acl_import_word(y->node, "weight_layout", weight_layout);
    return acl_tflite_with_from(call, y, "output_shape", acl_tflite_cut(call, in[SHAPE], 0, 1, -1));
}

acl_tflite_tensor *acl_tflite_transpose_conv(acl_tflite_call *call)
{
    return convolve_transposed(call, "ohwi", &undilated_fields);
}

acl_tflite_tensor *acl_tflite_transpose_conv_3d(acl_tflite_call *call)
{
    return convolve_transposed(call, "hwoi", &conv_3d_fields);
}

/* Whether LiteRT quantises the first input in each run, to multiply it by integer weights. */
static bool is_hybrid(const acl_tflite_call *call)
{
    const acl_tflite_tensor *weight = call->in[1], *stored = weight->quantised;
    const bool is_constant =
        stored && (stored->data || (stored->value && acl_value_is_constant(stored->value)));
    return (is_constant || weight->is_unblocked) && weight->desc.rank == 2 &&
           !call->in[0]->quantised;
}

static acl_tflite_tensor *dense(acl_tflite_call *call, acl_tflite_tensor *x,
                                acl_tflite_tensor *bias)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "fully_connected", x, call->in[1], bias);
    if (is_hybrid(call))
        acl_import_word(y->node, "arithmetic", "int8");
    return acl_tflite_with(y, "bias", bias != NULL);
}

acl_tflite_tensor *acl_tflite_fully_connected(acl_tflite_call *call)
{
    enum { WEIGHTS_FORMAT = 1, KEEP_AXES };
    acl_tflite_tensor *x = call->in[0], *weight = call->in[1];
    if (acl_flat_byte(call->options, WEIGHTS_FORMAT))
        return acl_tflite_refuse(call, "the engine lacks the shuffled format of its weights");
    acl_tflite_tensor *bias = suit_bias(call, x, weight, call->in[2]);
    int64_t depth = weight->desc.shape[1];
    if (!acl_flat_byte(call->options, KEEP_AXES) &&
        (x->desc.rank != 2 || x->desc.shape[1] != depth))
        x = acl_tflite_reshape(call, x, (int64_t[]){-1, depth}, 2);
    return dense(call, x, bias);
}

static acl_tflite_tensor *adjoint(acl_tflite_call *call, int operand)
{
    acl_tflite_tensor *x = call->in[operand];
    int rank = x->desc.rank;
    if (!acl_flat_byte(call->options, operand) || rank < 2)
        return x;
    int64_t perm[ACL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        perm[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return acl_tflite_transpose(call, x, perm, (size_t)rank);
}

acl_tflite_tensor *acl_tflite_matmul(acl_tflite_call *call)
{
    enum { ADJOINT_B = 1 };
    acl_tflite_tensor *a = adjoint(call, 0);
    if (is_hybrid(call))
        return acl_tflite_with(dense(call, a, NULL), "transposed",
                               !acl_flat_byte(call->options, ADJOINT_B));
    return ACL_TFLITE_OP(call, "matmul", a, adjoint(call, 1));
}

/* A mean leaves out the padding, in TFLite and by default here. */
static acl_tflite_tensor *pool(acl_tflite_call *call, acl_tflite_tensor *x)
{
    static const int kernel[] = {4, 3};
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, call->row->op, x);
    set_axes(call, y->node, "kernel", kernel, ACL_COUNT(kernel), 0);
    set_window(call, y->node, &undilated_fields);
    return y;
}

acl_tflite_tensor *acl_tflite_pool(acl_tflite_call *call)
{
    return pool(call, call->in[0]);
}

acl_tflite_tensor *acl_tflite_l2_pool(acl_tflite_call *call)
{
    return ACL_TFLITE_OP(call, "sqrt", pool(call, acl_tflite_square(call)));
}

/* LiteRT's integer kernels have no epsilon. */
acl_tflite_tensor *acl_tflite_l2_norm(acl_tflite_call *call)
{
    acl_tflite_tensor *y = acl_tflite_plain(call);
    if (!call->in[0]->quantised)
        acl_import_float(y->node, "epsilon", 1e-6F);
    return y;
}

acl_tflite_tensor *acl_tflite_lrn(acl_tflite_call *call)
{
    enum { RADIUS, BIAS, ALPHA, BETA };
    int64_t size = 2 * (int64_t)acl_flat_int(call->options, RADIUS, 0) + 1;
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "lrn", call->in[0]);
    acl_import_word(y->node, "layout", "nhwc");
    acl_import_float(y->node, "alpha", acl_flat_float(call->options, ALPHA) * (float)size);
    acl_import_float(y->node, "beta", acl_flat_float(call->options, BETA));
    acl_import_float(y->node, "bias", acl_flat_float(call->options, BIAS));
    return acl_tflite_with(y, "size", size);
}

acl_tflite_tensor *acl_tflite_softmax(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0];
    float beta = acl_flat_float(call->options, 0);
    if (beta != 1 && call->on_integers) {
        acl_desc sharper = x->desc;
        float scale = sharper.quant.scales[0] * beta;
        sharper.quant.scales = acl_duplicate(call->reader->arena, &scale, 1, sizeof scale);
        x = acl_tflite_with_encoding(ACL_TFLITE_OP(call, "reinterpret", x), &sharper);
    } else if (beta != 1) {
        x = ACL_TFLITE_OP(call, "mul", x, acl_tflite_scalar(call, x->desc.type, beta));
    }
    return ACL_TFLITE_OP(call, "softmax", x);
}

static acl_tflite_tensor *resize(acl_tflite_call *call, const char *mode, const char *coordinates)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "resize", call->in[0]);
    acl_node_set_ints(y->node, "axes", (int64_t[]){1, 2}, 2);
    acl_import_word(y->node, "mode", mode);
    acl_import_word(y->node, "coordinates", coordinates);
    return acl_tflite_with_from(call, y, "sizes", call->in[1]);
}

acl_tflite_tensor *acl_tflite_bilinear(acl_tflite_call *call)
{
    enum { ALIGN_CORNERS = 2, HALF_PIXEL };
    if (acl_flat_byte(call->options, ALIGN_CORNERS))
        return resize(call, "linear", "align_corners");
    return resize(call, "linear",
                  acl_flat_byte(call->options, HALF_PIXEL) ? "half_pixel" : "asymmetric");
}

/* LiteRT's default kernel for bytes steps in fixed point, unless either option is set. */
acl_tflite_tensor *acl_tflite_nearest(acl_tflite_call *call)
{
    enum { ALIGN_CORNERS, HALF_PIXEL };
    static const char *const coordinates[2][2] = {{"asymmetric", "half_pixel"},
                                                  {"align_corners", "tf_half_pixel_corners"}};
    const bool corners = acl_flat_byte(call->options, ALIGN_CORNERS);
    const bool centres = acl_flat_byte(call->options, HALF_PIXEL);
    const bool floors = !corners && !centres;
    acl_tflite_tensor *y = resize(call, "nearest", coordinates[corners][centres]);
    acl_import_word(y->node, "rounding", floors ? "floor" : "round_prefer_ceil");
    acl_import_word(y->node, "arithmetic",
                    floors && acl_type_size(call->out[0]->desc.type) == 1 ? "fixed_point" : "f32");
    return y;
}

/* ---- TFLite_Detection_PostProcess, whose options are a flexbuffer ---------------------------- */

static void copy_count(acl_tflite_call *call, acl_flex_map options, acl_tflite_tensor *y,
                       const char *ours, const char *theirs)
{
    double number = acl_tflite_option(call, options, theirs, 0);
    if (!(number >= 1 && number <= INT32_MAX))
        acl_tflite_refuse(call, "its option '%s' is %g, but must be a count", theirs, number);
    else
        acl_tflite_with(y, ours, (int64_t)number);
}

acl_tflite_tensor *acl_tflite_detection(acl_tflite_call *call)
{
    acl_tflite_tensor *y = acl_tflite_plain(call);
    const acl_flex_map options = acl_tflite_flex(call);
    const acl_flex_entry *regular = acl_flex_numbers(options, "use_regular_nms");
    const bool per_class = regular && regular->floats[0] != 0;
    acl_tflite_with(y, "per_class", per_class);
    copy_count(call, options, y, "max_detections", "max_detections");
    copy_count(call, options, y, "classes", "num_classes");
    copy_count(call, options, y, "classes_per_detection", "max_classes_per_detection");
    if (per_class && acl_flex_numbers(options, "detections_per_class"))
        copy_count(call, options, y, "detections_per_class", "detections_per_class");
    acl_import_float(y->node, "threshold",
                     (float)acl_tflite_option(call, options, "nms_score_threshold", 0));
    acl_import_float(y->node, "iou",
                     (float)acl_tflite_option(call, options, "nms_iou_threshold", 0));

    static const char *const keys[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    double scales[ACL_COUNT(keys)];
    for (size_t i = 0; i < ACL_COUNT(keys); i++)
        scales[i] = (float)acl_tflite_option(call, options, keys[i], 0);
    acl_node_set_floats(y->node, "scales", scales, ACL_COUNT(scales));
    return call->refused ? NULL : acl_tflite_give_all(call, y);
}
