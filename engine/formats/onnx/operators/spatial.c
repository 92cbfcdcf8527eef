/* ONNX operators on images that are gathers, scatters or samples at coordinates that follow from
 * shapes. They have any number of spatial axes. */

#include "formats/onnx/table.h"

static const char *const window_functions[] = {
    /* How many windows lie along each axis. */
    ("windows(image, kernel) = "
     "(image + begins + ends - dilations * (kernel - 1) - 1 + strides) / strides"),
    /* Where each tap of each window is in the padded image: [taps, windows, axes]. */
    "taps(kernel, counts) = unsqueeze(points(kernel) * dilations, 1) + points(counts) * strides",
    NULL,
};

/* An attribute with a number for each spatial axis, or two. Left out, it is `least` for all. */
static acl_ints bind_list(acl_onnx_call *call, const char *name, int64_t least)
{
    const acl_ints list = acl_onnx_take_ints(call, name);
    bool suits = true;
    for (size_t i = 0; i < list.count; i++)
        suits &= list.items[i] >= least && list.items[i] <= INT32_MAX;
    if (!suits)
        acl_onnx_refuse(call, "'%s' is %s, but must hold integers from %d to %d", name,
                        acl_phrase_ints(list.items, list.count).text, (int)least, INT32_MAX);
    if (list.count > 0)
        acl_onnx_let_ints(call, name, list);
    else
        acl_onnx_let_int(call, name, least);
    return list;
}

/* Sets `strides`, `begins`, `ends` and perhaps `dilations`, for `n` axes, which is a variable. */
static void bind_window(acl_onnx_call *call, bool is_dilated)
{
    call->functions = window_functions;
    if (bind_list(call, "strides", 1).count > 0)
        acl_onnx_compute(call, "strides = ensure_shape(strides, [n])");
    if (is_dilated && bind_list(call, "dilations", 1).count > 0)
        acl_onnx_compute(call, "dilations = ensure_shape(dilations, [n])");
    acl_onnx_compute(call, bind_list(call, "pads", 0).count > 0
                               ? "pads = ensure_shape(pads, [2 * n])"
                               : "pads = expand(0, [2 * n])");
    acl_onnx_compute(call, "begins = pads[:n]; ends = pads[n:]");
}

/* The product's columns are a whole line of the grid, and not the two or three coordinates of one
 * point. Its rows are the other coordinates and a 1, which also carries the term for x. */
void acl_onnx_affine_grid(acl_onnx_call *call)
{
    static const char *const functions[] = {
        ("places(image) = span = cast(max(image - i64(align_corners != 0), 1), matrix);"
         "cast(2 * points(image) + 1 - image, matrix) / span"),
        NULL,
    };
    call->functions = functions;
    acl_onnx_bind(call, "theta, extents, align_corners: 0");
    acl_onnx_result(call, 0,
                    "batch = extents[0]; image = extents[2:]; n = size(image);"
                    "matrix = wide(ensure_shape(theta, [batch, n, n + 1]));"
                    "columns = unsqueeze(transpose(matrix, [0, 2, 1]), 2);"
                    "x = pad(unsqueeze(places(image[-1:]), 0), pads: [n - 1, 0], axes: 0);"
                    "lines = cut(columns, 1, 1, n + 1) + x * cut(columns, 1, 0, 1);"
                    "others = pad(flip(places(image[:-1]), 1), 1, pads: [0, 0, 0, 1]);"
                    "grid = matmul(others, view(lines, [batch, n, image[-1] * n]));"
                    "cast(view(grid, [batch, image, n]), theta)");
}

/* Ours has up to three axes, and adds floats. Otherwise it is a scatter, in which pixels are rows
 * so that one index serves all channels. */
void acl_onnx_col2im(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, image, block, strides: [], dilations: [], pads: []");
    const acl_desc *x = acl_onnx_known_desc(call->reader, acl_onnx_take_input(call, 0));
    const acl_desc *image = acl_onnx_known_desc(call->reader, acl_onnx_take_input(call, 1));
    const bool has_many_axes =
        (image && image->shape[0] > 3) || acl_onnx_take_ints(call, "pads").count > 6;
    if ((!x || acl_type_is_float(x->type)) && !has_many_axes) {
        acl_onnx_result(call, 0,
                        "col2im(x, size: image, kernel: block, stride: strides,"
                        "       dilation: dilations, pad: pads)");
        return;
    }
    acl_onnx_compute(call, "n = size(image); block = ensure_shape(block, [n])");
    bind_window(call, true);
    acl_onnx_result(
        call, 0,
        "counts = max(windows(image, block), 0); padded = image + begins + ends;"
        "batch = shape(x)[0]; channels = shape(x)[1] / product(block); planes = batch * channels;"
        "x = ensure_shape(x, [batch, channels * product(block), product(counts)]);"
        "at = reduce_sum(taps(block, counts) * strides_of(padded), -1);"
        "columns = transpose(view(x, [planes, shape(at)[:2]]), [1, 2, 0]);"
        "sums = scatter_nd(zeros([product(padded), planes], x), at, columns, reduction: 'add');"
        "sums = view(transpose(sums), [batch, channels, padded]);"
        "pad(sums, pads: [0, 0, -begins, 0, 0, -ends])");
}

/* The border is left, top, right and bottom. A `scale` replaces the last two. */
void acl_onnx_crop(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x");
    const size_t sizes = bind_list(call, "scale", 0).count;
    if (bind_list(call, "border", 0).count != 4 || (sizes != 0 && sizes != 2))
        acl_onnx_refuse(call, "'border' must hold 4 numbers, and 'scale' 2 or none");
    if (sizes == 0)
        acl_onnx_compute(call, "scale = shape(x)[2:] - border[[1, 0]] - border[[3, 2]]");
    acl_onnx_result(
        call, 0,
        "ensure_shape(cut(x, [2, 3], border[[1, 0]], border[[1, 0]] + scale), [-1, -1, scale])");
}

/* A region is its image's index, and then its corners. */
void acl_onnx_max_roi_pool(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, rois, spatial_scale: 1.0");
    if (bind_list(call, "pooled_shape", 1).count != 2)
        acl_onnx_refuse(call, "'pooled_shape' must be a height and a width");
    acl_onnx_result(call, 0,
                    "rois = ensure_shape(rois, [-1, 5]);"
                    "roi_pool(x, cut(rois, 1, 1, 5), i64(gather(rois, 0, 1)),"
                    "         size: pooled_shape, scale: spatial_scale)");
}

void acl_onnx_max_unpool(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, indices, output_shape?");
    if (bind_list(call, "kernel_shape", 1).count == 0)
        acl_onnx_refuse(call, "it lacks 'kernel_shape'");
    acl_onnx_compute(call,
                     "s = shape(x); n = rank(x) - 2; kernel = ensure_shape(kernel_shape, [n])");
    bind_window(call, false);
    acl_onnx_compute(call,
                     acl_onnx_has(call, "output_shape")
                         ? "extents = ensure_shape(output_shape, shape(s))"
                         : "extents = [s[:2], (s[2:] - 1) * strides + kernel - begins - ends]");
    acl_onnx_result(
        call, 0,
        "view(scatter_elements(zeros([product(extents)], x), flat(ensure_shape(indices, s)),"
        "                      flat(x), negative_indices: 0), extents)");
}

/* Samples the columns of an im2col matrix, and multiplies that. Each group of offsets is an image
 * of its own to grid_sample, whose coordinates go from -1 to 1, last axis first. */
void acl_onnx_deform_conv(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, weight, offset, bias?, mask?");
    acl_onnx_bind_count(call, "group", 1, 1);
    acl_onnx_bind_count(call, "offset_group", 1, 1);
    acl_onnx_compute(call, bind_list(call, "kernel_shape", 1).count > 0
                               ? "kernel = kernel_shape"
                               : "kernel = shape(weight)[2:]");
    acl_onnx_compute(call, "batch = shape(x)[0]; channels = shape(x)[1]; image = shape(x)[2:];"
                           "n = size(image); kernel = ensure_shape(kernel, [n])");
    bind_window(call, true);
    acl_onnx_compute(call,
                     "counts = windows(image, kernel); K = product(kernel); P = product(counts);"
                     "images = batch * offset_group; depth = channels / offset_group;"
                     "offset = wide(ensure_shape(offset, [batch, offset_group * K * n, counts]));"
                     "extent = cast(unsqueeze(image, 1), offset);"
                     "centres = cast(transpose(2 * (taps(kernel, counts) - begins) + 1 - image, "
                     "[0, 2, 1]), offset);"
                     "grid = view(offset, [images, K, n, P]) * (2 / extent) + centres / extent;"
                     "grid = transpose(flip(grid, 2), [0, 1, 3, 2]);"
                     "grid = view(grid, [images, expand(1, [n - 1]), K * P, n]);"
                     "columns = grid_sample(view(wide(x), [images, depth, image]), grid);"
                     "columns = view(columns, [images, depth, K * P])");
    if (acl_onnx_has(call, "mask"))
        acl_onnx_compute(call, "mask = wide(ensure_shape(mask, [batch, offset_group * K, counts]));"
                               "columns = columns * view(mask, [images, 1, K * P])");
    acl_onnx_compute(call, "filters = shape(weight)[0]; inputs = channels / group;"
                           "weight = wide(ensure_shape(weight, [filters, inputs, kernel]));"
                           "y = matmul(view(weight, [group, filters / group, inputs * K]),"
                           "           view(columns, [batch, group, inputs * K, P]));"
                           "y = view(y, [batch, filters, P])");
    if (acl_onnx_has(call, "bias"))
        acl_onnx_compute(call, "y = y + unsqueeze(wide(ensure_shape(bias, [filters])), 1)");
    acl_onnx_result(call, 0, "cast(view(y, [batch, filters, counts]), x)");
}
