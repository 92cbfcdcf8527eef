/* MediaPipe's custom operators. Pictures are channels-last, and points are (x, y) in pixels. */

#include <inttypes.h>

#include "formats/tensors/stored.h"
#include "formats/tflite/reader.h"

enum { SAME = 1 };

/* Some keep their options as a C structure of i32. */
static int32_t field_at(acl_tflite_call *call, size_t index)
{
    if (call->custom_options.size >= (index + 1) * sizeof(int32_t))
        return (int32_t)acl_little_endian(call->custom_options.data + index * sizeof(int32_t), 4);
    acl_tflite_refuse(call, "its options are cut off");
    return 0;
}

static acl_tflite_tensor *number(acl_tflite_call *call, double value)
{
    return acl_tflite_scalar(call, ACL_F32, value);
}

static acl_tflite_tensor *integer(acl_tflite_call *call, int64_t value)
{
    return acl_tflite_scalar(call, ACL_I64, (double)value);
}

static acl_tflite_tensor *matrix(acl_tflite_call *call, int64_t rows, int64_t columns,
                                 const double *numbers)
{
    float *data = ACL_NEW_ARRAY(call->reader->arena, float, (size_t)(rows * columns));
    for (int64_t i = 0; i < rows * columns; i++)
        data[i] = (float)numbers[i];
    return acl_tflite_constant(call, (acl_desc){ACL_F32, 2, {rows, columns}}, data);
}

/* ---- Convolution2DTransposeBias, MaxPoolingWithArgmax2D and MaxUnpooling2D ------------------- */

enum { PADDING, STRIDE_ACROSS, STRIDE_DOWN, KERNEL_ACROSS, KERNEL_DOWN, ACTIVATION };

static void set_window(acl_tflite_call *call, acl_tflite_tensor *y)
{
    const int64_t stride[] = {field_at(call, STRIDE_DOWN), field_at(call, STRIDE_ACROSS)};
    acl_import_word(y->node, "layout", "nhwc");
    acl_import_ints(y->node, "stride", acl_import_shortened((acl_ints){stride, 2}));
    if (field_at(call, PADDING) == SAME)
        acl_import_word(y->node, "pad", "same");
}

acl_tflite_tensor *acl_tflite_transpose_conv_bias(acl_tflite_call *call)
{
    acl_tflite_tensor *y =
        acl_tflite_layer(call, "conv_transpose", call->in[0], call->in[1], call->in[2]);
    set_window(call, y);
    acl_import_word(y->node, "weight_layout", "ohwi");
    return call->refused ? NULL : y;
}

/* Where along an axis each window of x starts, given what pooling made of it. */
static acl_tflite_tensor *window_starts(acl_tflite_call *call, acl_tflite_tensor *pooled, int axis)
{
    acl_tflite_tensor *count = acl_tflite_extent(call, pooled, axis);
    const int64_t stride = field_at(call, axis == 1 ? STRIDE_DOWN : STRIDE_ACROSS);
    const int64_t kernel = field_at(call, axis == 1 ? KERNEL_DOWN : KERNEL_ACROSS);
    acl_tflite_tensor *pad = ACL_TFLITE_OP(call, "mul", count, integer(call, stride));
    pad = ACL_TFLITE_OP(call, "add", pad, integer(call, kernel - stride));
    pad = ACL_TFLITE_OP(call, "sub", pad, acl_tflite_extent(call, call->in[0], axis));
    pad = ACL_TFLITE_OP(call, "div", ACL_TFLITE_OP(call, "relu", pad), integer(call, 2));
    acl_tflite_tensor *starts = ACL_TFLITE_OP(
        call, "mul", acl_tflite_count(call, ACL_I64, count, 3 - axis), integer(call, stride));
    return ACL_TFLITE_OP(call, "sub", starts, pad);
}

static acl_tflite_tensor *place_in_window(acl_tflite_call *call, acl_tflite_tensor *row,
                                          acl_tflite_tensor *column)
{
    row = ACL_TFLITE_OP(call, "mul", row, integer(call, field_at(call, KERNEL_ACROSS)));
    return ACL_TFLITE_OP(call, "add", row, column);
}

/* The second output is each maximum's place in its window, as a float that is 0.1 more. */
acl_tflite_tensor *acl_tflite_pool_with_places(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0], *y = ACL_TFLITE_OP(call, "max_pool", x);
    const int64_t kernel[] = {field_at(call, KERNEL_DOWN), field_at(call, KERNEL_ACROSS)};
    const int32_t activation = field_at(call, ACTIVATION);
    set_window(call, y);
    acl_import_ints(y->node, "kernel", acl_import_shortened((acl_ints){kernel, 2}));
    if (call->refused)
        return NULL;
    acl_tflite_tensor *flat = acl_tflite_results(call, y, 2, false)[1];
    acl_tflite_tensor *width = acl_tflite_extent(call, x, 2);
    acl_tflite_tensor *row = ACL_TFLITE_OP(call, "div", flat, width);
    row = ACL_TFLITE_OP(call, "mod", row, acl_tflite_extent(call, x, 1));
    acl_tflite_tensor *place = place_in_window(call, row, ACL_TFLITE_OP(call, "mod", flat, width));
    acl_tflite_tensor *top = window_starts(call, y, 1);
    place =
        ACL_TFLITE_OP(call, "sub", place, place_in_window(call, top, window_starts(call, y, 2)));
    acl_tflite_give(
        call, 1,
        ACL_TFLITE_OP(call, "add", acl_tflite_cast(call, place, ACL_F32), number(call, 0.1)));
    /* It can only clamp. */
    call->activation = activation > 0 && activation < ACL_TFLITE_TANH ? activation : 0;
    return y;
}

/* Each pixel becomes a window, with its channels in the places that the second input gives. */
acl_tflite_tensor *acl_tflite_unpool(acl_tflite_call *call)
{
    const int64_t down = field_at(call, KERNEL_DOWN), across = field_at(call, KERNEL_ACROSS);
    if (down < 1 || across < 1 || down != field_at(call, STRIDE_DOWN) ||
        across != field_at(call, STRIDE_ACROSS) || call->in[1]->desc.type != ACL_F32)
        return acl_tflite_refuse(call, "its strides must be its window's extents, and its places "
                                       "floats");
    acl_tflite_tensor *spread[] = {call->in[0], ACL_TFLITE_OP(call, "floor", call->in[1])};
    for (size_t i = 0; i < ACL_COUNT(spread); i++) {
        spread[i] = ACL_TFLITE_OP(call, "unsqueeze", spread[i]);
        acl_node_set_ints(spread[i]->node, "axes", (int64_t[]){2, 4}, 2);
    }
    acl_tflite_tensor *places =
        acl_tflite_reshape(call, acl_tflite_count(call, ACL_F32, integer(call, down * across), 0),
                           (int64_t[]){down, 1, across, 1}, 4);
    acl_tflite_tensor *y = ACL_TFLITE_OP(
        call, "where", ACL_TFLITE_OP(call, "equal", spread[1], places), spread[0], number(call, 0));
    return acl_tflite_reshape_to(
        call, y,
        ACL_TFLITE_OP(call, "mul", ACL_TFLITE_OP(call, "shape", call->in[0]),
                      acl_tflite_vector(call, ACL_I64, (int64_t[]){1, down, across, 1}, 4)));
}

/* ---- Resampler and TransformTensorBilinear --------------------------------------------------- */

static acl_tflite_tensor *width_and_height(acl_tflite_call *call)
{
    acl_tflite_tensor *extents =
        ACL_TFLITE_OP(call, "gather", ACL_TFLITE_OP(call, "shape", call->in[0]),
                      acl_tflite_vector(call, ACL_I32, (int64_t[]){2, 1}, 2));
    return acl_tflite_cast(call, extents, ACL_F32);
}

/* The first input at these points, with zeros all around it. */
static acl_tflite_tensor *sample(acl_tflite_call *call, acl_tflite_tensor *points,
                                 acl_tflite_tensor *size)
{
    acl_tflite_tensor *half = ACL_TFLITE_OP(call, "mul", size, number(call, 0.5));
    acl_tflite_tensor *grid =
        ACL_TFLITE_OP(call, "sub", points, ACL_TFLITE_OP(call, "sub", half, number(call, 0.5)));
    grid = ACL_TFLITE_OP(call, "div", grid, half);
    acl_tflite_tensor *x = acl_tflite_transpose(call, call->in[0], (int64_t[]){0, 3, 1, 2}, 4);
    return acl_tflite_transpose(call, ACL_TFLITE_OP(call, "grid_sample", x, grid),
                                (int64_t[]){0, 2, 3, 1}, 4);
}

acl_tflite_tensor *acl_tflite_resample(acl_tflite_call *call)
{
    return sample(call, call->in[1], width_and_height(call));
}

static bool has_known_version(acl_tflite_call *call)
{
    if (call->version != 1 && call->version != 2)
        acl_tflite_refuse(call, "the engine has versions 1 and 2, not %" PRId32, call->version);
    return !call->refused;
}

/* Points, as [batch or 1, count, 2], through the second input's 4 x 4 matrices. The translation is
 * multiplied by `scale`. */
static acl_tflite_tensor *transform(acl_tflite_call *call, acl_tflite_tensor *points, double scale)
{
    acl_tflite_tensor *rows = acl_tflite_cut(
        call, acl_tflite_reshape(call, call->in[1], (int64_t[]){-1, 4, 4}, 3), 1, 0, 2);
    acl_tflite_tensor *columns = acl_tflite_transpose(call, rows, (int64_t[]){0, 2, 1}, 3);
    acl_tflite_tensor *y =
        ACL_TFLITE_OP(call, "matmul", points, acl_tflite_cut(call, columns, 1, 0, 2));
    acl_tflite_tensor *shift = acl_tflite_cut(call, columns, 1, 3, 4);
    if (scale != 1)
        shift = ACL_TFLITE_OP(call, "mul", shift, number(call, scale));
    return ACL_TFLITE_OP(call, "add", y, shift);
}

/* The matrix takes the output's pixels to the input's: their centres in version 1, and in version 2
 * from their corners on. A point that is not between the input's centres gives zeros. */
acl_tflite_tensor *acl_tflite_transform_tensor(acl_tflite_call *call)
{
    const acl_desc *wanted = &call->out[0]->desc;
    if (!has_known_version(call) || wanted->rank != 4)
        return acl_tflite_refuse(call, "its output must be a picture, of rank 4");
    const int64_t height = wanted->shape[1], width = wanted->shape[2];
    acl_tflite_tensor *across =
        ACL_TFLITE_OP(call, "mul", acl_tflite_count(call, ACL_F32, integer(call, width), 1),
                      matrix(call, 1, 2, (double[]){1, 0}));
    acl_tflite_tensor *down =
        ACL_TFLITE_OP(call, "mul", acl_tflite_count(call, ACL_F32, integer(call, height), 2),
                      matrix(call, 1, 2, (double[]){0, 1}));
    acl_tflite_tensor *points = acl_tflite_reshape(call, ACL_TFLITE_OP(call, "add", across, down),
                                                   (int64_t[]){1, -1, 2}, 3);
    if (call->version == 2)
        points = ACL_TFLITE_OP(call, "add", points, number(call, 0.5));
    points = transform(call, points, 1);
    if (call->version == 2)
        points = ACL_TFLITE_OP(call, "sub", points, number(call, 0.5));

    acl_tflite_tensor *size = width_and_height(call), *far_outside = number(call, -2);
    acl_tflite_tensor *last = ACL_TFLITE_OP(call, "sub", size, number(call, 1));
    points = ACL_TFLITE_OP(call, "where", ACL_TFLITE_OP(call, "less_equal", points, last), points,
                           far_outside);
    points = ACL_TFLITE_OP(call, "where", ACL_TFLITE_OP(call, "less", points, number(call, 0)),
                           far_outside, points);
    return sample(call, acl_tflite_reshape(call, points, (int64_t[]){0, height, width, 2}, 4),
                  size);
}

/* ---- TransformLandmarks and Landmarks2TransformMatrix ---------------------------------------- */

static double option_or(acl_flex_map options, const char *key, double usual)
{
    const acl_flex_entry *entry = acl_flex_numbers(options, key);
    return entry ? entry->floats[0] : usual;
}

/* A third coordinate stays as it is. */
acl_tflite_tensor *acl_tflite_transform_landmarks(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0];
    const acl_flex_map options = call->version == 1 ? acl_tflite_flex(call) : (acl_flex_map){0};
    const double coordinates = call->version == 1
                                   ? option_or(options, "dimensions", 3)
                                   : (double)x->desc.shape[ACL_MAX(x->desc.rank, 1) - 1];
    if (!has_known_version(call) || (coordinates != 2 && coordinates != 3))
        return acl_tflite_refuse(call, "a landmark has 2 or 3 coordinates, not %g", coordinates);
    acl_tflite_tensor *points =
        acl_tflite_reshape(call, x, (int64_t[]){0, -1, (int64_t)coordinates}, 3);
    acl_tflite_tensor *y =
        transform(call, coordinates == 2 ? points : acl_tflite_cut(call, points, 2, 0, 2),
                  option_or(options, "scale", 1));
    if (coordinates == 3)
        y = acl_tflite_join(call, y, acl_tflite_cut(call, points, 2, 2, 3), 2);
    return acl_tflite_reshape_to(call, y, ACL_TFLITE_OP(call, "shape", x));
}

/* Each pair is for x and y. */
typedef struct crop {
    double margin[2]; /* how much larger it is than the landmarks' box */
    double steps[2];  /* how many pixels of the output span it */
    double gain[2];   /* from the landmarks' unit to the input's pixels */
} crop;

static double positive(acl_tflite_call *call, acl_flex_map options, const char *key, size_t index)
{
    const double value = acl_tflite_option(call, options, key, index);
    if (!(value > 0))
        acl_tflite_refuse(call, "its option '%s' is %g, but must be above 0", key, value);
    return call->refused ? 1 : value;
}

static crop read_crop(acl_tflite_call *call, acl_flex_map options)
{
    crop self;
    for (size_t i = 0; i < 2; i++) {
        if (call->version == 1) {
            self.margin[i] = acl_tflite_option(call, options, "bbox_size_multiplier", 0);
            self.steps[i] = positive(call, options, "output_hw", 1 - i) - 1;
            self.gain[i] = positive(call, options, "input_hw", 1 - i) - 1;
            self.gain[i] /= positive(call, options, "landmarks_range", 0);
        } else {
            self.margin[i] = positive(call, options, i == 0 ? "scale_x" : "scale_y", 0);
            self.steps[i] = positive(call, options, i == 0 ? "output_width" : "output_height", 0);
            self.gain[i] = 1;
        }
    }
    return self;
}

/* Those that an option lists, as [batch, count, 2]. */
static acl_tflite_tensor *landmarks_of(acl_tflite_call *call, acl_flex_map options, const char *key,
                                       acl_tflite_tensor *points)
{
    const acl_flex_entry *entry = acl_flex_numbers(options, key);
    if (!entry || !entry->ints)
        return acl_tflite_refuse(call, "its option '%s' must give landmarks by their indices", key);
    acl_tflite_tensor *y = ACL_TFLITE_OP(
        call, "gather", points, acl_tflite_vector(call, ACL_I64, entry->ints, entry->count));
    return acl_tflite_with(acl_tflite_with(y, "axis", 1), "negative_indices", false);
}

/* As [batch, 2, 2]: what turns the x axis towards `line`, less the target angle. Version 1 does not
 * tell a line from its opposite. */
static acl_tflite_tensor *rotation_to(acl_tflite_call *call, acl_flex_map options,
                                      acl_tflite_tensor *line)
{
    acl_tflite_tensor *x = acl_tflite_cut(call, line, 2, 0, 1),
                      *y = acl_tflite_cut(call, line, 2, 1, 2);
    acl_tflite_tensor *angle = call->version == 1
                                   ? ACL_TFLITE_OP(call, "atan", ACL_TFLITE_OP(call, "div", y, x))
                                   : ACL_TFLITE_OP(call, "atan2", y, x);
    const double target = call->version == 1 ? 0 : option_or(options, "target_rotation_radians", 0);
    if (target != 0)
        angle = ACL_TFLITE_OP(call, "sub", angle, number(call, target));
    acl_tflite_tensor *cosines = ACL_TFLITE_OP(call, "mul", ACL_TFLITE_OP(call, "cos", angle),
                                               matrix(call, 2, 2, (double[]){1, 0, 0, 1}));
    acl_tflite_tensor *sines = ACL_TFLITE_OP(call, "mul", ACL_TFLITE_OP(call, "sin", angle),
                                             matrix(call, 2, 2, (double[]){0, -1, 1, 0}));
    return ACL_TFLITE_OP(call, "add", cosines, sines);
}

/* The matrix from the pixels of a crop to those of the picture. The crop lies around some
 * landmarks, along the line between two of them: gain * rotation * (corner + pixel * size / steps).
 */
acl_tflite_tensor *acl_tflite_landmarks_to_matrix(acl_tflite_call *call)
{
    const acl_flex_map options = acl_tflite_flex(call);
    if (!has_known_version(call) || option_or(options, "dimensions", 3) != 3)
        return acl_tflite_refuse(call, "its landmarks must have 3 coordinates");
    const crop self = read_crop(call, options);
    acl_tflite_tensor *points = acl_tflite_cut(
        call, acl_tflite_reshape(call, call->in[0], (int64_t[]){0, -1, 3}, 3), 2, 0, 2);
    acl_tflite_tensor *left = landmarks_of(call, options, "left_rotation_idx", points);
    acl_tflite_tensor *right = landmarks_of(call, options, "right_rotation_idx", points);
    points = landmarks_of(call, options, call->version == 1 ? "subset" : "subset_idxs", points);
    if (call->refused)
        return NULL;

    acl_tflite_tensor *rotation =
        rotation_to(call, options, ACL_TFLITE_OP(call, "sub", right, left));
    acl_tflite_tensor *upright = ACL_TFLITE_OP(call, "matmul", points, rotation);
    acl_tflite_tensor *low = acl_tflite_along(call, "reduce_min", upright, 1, true);
    acl_tflite_tensor *high = acl_tflite_along(call, "reduce_max", upright, 1, true);
    acl_tflite_tensor *size = ACL_TFLITE_OP(call, "mul", ACL_TFLITE_OP(call, "sub", high, low),
                                            matrix(call, 1, 2, self.margin));
    acl_tflite_tensor *corner =
        ACL_TFLITE_OP(call, "sub", ACL_TFLITE_OP(call, "add", high, low), size);
    corner = ACL_TFLITE_OP(call, "mul", corner, number(call, 0.5));
    if (call->version == 1)
        rotation = ACL_TFLITE_OP(call, "mul", rotation, matrix(call, 2, 1, self.gain));
    acl_tflite_tensor *linear = ACL_TFLITE_OP(
        call, "mul", rotation, ACL_TFLITE_OP(call, "div", size, matrix(call, 1, 2, self.steps)));
    acl_tflite_tensor *shift =
        acl_tflite_along(call, "reduce_sum", ACL_TFLITE_OP(call, "mul", rotation, corner), 2, true);
    acl_tflite_tensor *rows =
        acl_tflite_join(call, acl_tflite_lengthen(call, linear, 2, 1), shift, 2);
    return ACL_TFLITE_OP(call, "add", acl_tflite_lengthen(call, rows, 1, 2),
                         matrix(call, 4, 4, (double[16]){[10] = 1, [15] = 1}));
}
