/* Checks an output's `mask` or `picture` against its tensor, and finds its height and width. */

#include <inttypes.h>
#include <math.h>

#include "vision/preprocess.h"
#include "vision/results/decoder.h"

static bool take_axes(const acl_fitting *fitting, acl_image_axes axes)
{
    acl_decoder *decoder = fitting->decoder;
    const acl_desc *desc = fitting->desc;
    int64_t width = desc->shape[axes.width_axis], height = desc->shape[axes.height_axis];
    int64_t channels = axes.channel_axis < 0 ? 1 : desc->shape[axes.channel_axis];
    if (ACL_MIN(ACL_MIN(width, height), channels) < 1 ||
        ACL_MAX(ACL_MAX(width, height), channels) > ACL_MAX_IMAGE_SIDE ||
        width * height > ACL_MAX_IMAGE_PIXELS)
        return acl_misfit(fitting, ACL_KEY_LAYOUT,
                          "%s cannot hold a %s, whose extents are from 1 to %d, with at most "
                          "%" PRId64 " pixels",
                          acl_desc_phrase(desc).text, acl_result_word(fitting->spec->kind),
                          ACL_MAX_IMAGE_SIDE, ACL_MAX_IMAGE_PIXELS);
    int64_t steps[ACL_MAX_RANK];
    acl_desc_strides(desc, steps);
    decoder->items = axes.batch_axis < 0 ? 1 : desc->shape[axes.batch_axis];
    decoder->grid = (acl_cell_grid){
        .width = (int)width,
        .height = (int)height,
        .channels = channels,
        .item_step = width * height * channels,
        .channel_step = axes.channel_axis < 0 ? 0 : steps[axes.channel_axis],
        .y_step = steps[axes.height_axis],
        .x_step = steps[axes.width_axis],
    };
    if (decoder->input_width == 0) {
        decoder->input_width = (int)width;
        decoder->input_height = (int)height;
    }
    return true;
}

/* How far a map's proportions are from the input's. */
static double distortion(const acl_decoder *decoder, int64_t height, int64_t width)
{
    double across = (double)width * ACL_MAX(decoder->input_height, 1);
    double down = (double)height * ACL_MAX(decoder->input_width, 1);
    return fmax(across, down) / fmin(across, down);
}

/* Of the three extents at `shape`: a lone channel, then the input's proportions, then its layout.
 */
static bool looks_channels_last(const acl_fitting *fitting, const int64_t *shape)
{
    if (shape[0] == 1 || shape[2] == 1)
        return shape[0] != 1;
    double first = distortion(fitting->decoder, shape[1], shape[2]);
    double last = distortion(fitting->decoder, shape[0], shape[1]);
    return first == last ? fitting->input_is_channels_last : last < first;
}

static acl_image_axes mask_axes(const acl_fitting *fitting)
{
    const acl_desc *desc = fitting->desc;
    const acl_key_value *layout = &fitting->spec->keys[ACL_KEY_LAYOUT];
    int rank = desc->rank, batch = rank == 4 ? 0 : -1;
    if (rank == 2 ||
        (rank == 3 && !layout->given && desc->shape[0] == ACL_MAX(fitting->input_batch, 1)))
        return (acl_image_axes){rank - 3, -1, rank - 2, rank - 1};
    if (layout->given ? layout->choice == ACL_CHANNELS_LAST
                      : looks_channels_last(fitting, desc->shape + rank - 3))
        return (acl_image_axes){batch, rank - 1, rank - 3, rank - 2};
    return (acl_image_axes){batch, rank - 3, rank - 2, rank - 1};
}

bool acl_fit_mask(const acl_fitting *fitting)
{
    acl_decoder *decoder = fitting->decoder;
    const acl_result_spec *spec = fitting->spec;
    const acl_desc *desc = fitting->desc;
    if (desc->rank < 2 || desc->rank > 4 ||
        (desc->rank == 2 && desc->shape[0] == 1 && decoder->input_height > 1))
        return acl_misfit(fitting, ACL_KEY_LAYOUT,
                          "%s cannot hold a mask, which needs a shape such as [batch, height, "
                          "width] or [batch, classes, height, width]; reshape it, or change `from`",
                          acl_desc_phrase(desc).text);
    if (!take_axes(fitting, mask_axes(fitting)))
        return false;

    int64_t channels = decoder->grid.channels;
    acl_key binary = spec->keys[ACL_KEY_THRESHOLD].given ? ACL_KEY_THRESHOLD : ACL_KEY_ACTIVATION;
    bool is_binary = spec->keys[binary].given;
    bool is_whole = acl_desc_is(desc, ACL_INTEGER_TYPES | ACL_TYPE_BIT(ACL_BOOL));
    size_t usual = is_whole && channels == 1 && !is_binary ? ACL_MASK_INDICES : ACL_MASK_SCORES;
    bool has_indices = acl_key_choice(spec, ACL_KEY_DECODE, usual) == ACL_MASK_INDICES;
    if (has_indices && channels > 1)
        return acl_misfit(fitting, ACL_KEY_DECODE,
                          "%s has %" PRId64 " channels, but indices need 1; say `decode: scores`, "
                          "or change `layout`",
                          acl_desc_phrase(desc).text, channels);
    if (is_binary && (has_indices || channels > 1))
        return acl_misfit(
            fitting, binary, "`%s` is for 1 channel of scores, but %s holds %s; remove it",
            binary == ACL_KEY_THRESHOLD ? "threshold" : "activation", acl_desc_phrase(desc).text,
            has_indices ? "indices" : "one for each class, of which the best wins");
    double threshold = acl_key_number(spec, ACL_KEY_THRESHOLD, 0, 0.5);
    if (acl_key_choice(spec, ACL_KEY_ACTIVATION, 0) && (threshold < 0 || threshold > 1))
        return acl_misfit(fitting, ACL_KEY_THRESHOLD,
                          "`threshold` is %g, which no sigmoid reaches; give one from 0 to 1",
                          threshold);
    decoder->classes = has_indices ? 0 : ACL_MAX(channels, 2);
    if (!has_indices && channels == 1)
        decoder->background = 0;
    return true;
}

static bool check_per_channel(const acl_fitting *fitting, acl_key key, const char *name)
{
    size_t count = fitting->spec->keys[key].count;
    int64_t channels = fitting->decoder->grid.channels;
    return count <= 1 || (int64_t)count == channels ||
           acl_misfit(fitting, key,
                      "`%s` has %zu numbers, but %s has %" PRId64
                      " channel%s; give 1, or one for each",
                      name, count, acl_desc_phrase(fitting->desc).text, channels,
                      channels == 1 ? "" : "s");
}

bool acl_fit_picture(const acl_fitting *fitting)
{
    const acl_result_spec *spec = fitting->spec;
    const acl_key_value *color = &spec->keys[ACL_KEY_COLOR], *layout = &spec->keys[ACL_KEY_LAYOUT];
    const acl_desc *desc = fitting->desc;
    acl_image_spec opaque = {
        .color = color->given ? (acl_color)(ACL_COLOR_RGB + color->choice) : ACL_COLOR_INFERRED,
        .layout =
            layout->given ? (acl_planes)(ACL_PLANES_NCHW + layout->choice) : ACL_PLANES_INFERRED,
    };
    acl_image_spec with_alpha = opaque;
    with_alpha.alpha = ACL_ALPHA_KEEP;
    with_alpha.color = color->given ? opaque.color : ACL_COLOR_RGB;
    acl_image_axes axes;
    if (desc->rank == 3 && !layout->given && desc->shape[0] == fitting->input_batch &&
        desc->shape[2] > 4 && (!color->given || opaque.color == ACL_COLOR_GRAY))
        axes = (acl_image_axes){0, -1, 1, 2}; /* a batch of 3 is not red, green and blue */
    else if ((desc->rank == 2 && desc->shape[0] == 1) ||
             (!acl_image_find_axes(&opaque, desc, &axes) &&
              !acl_image_find_axes(&with_alpha, desc, &axes)))
        return acl_misfit(fitting, layout->given ? ACL_KEY_LAYOUT : ACL_KEY_COLOR,
                          "%s cannot hold a picture, which needs a height, a width and 1, 3 or 4 "
                          "channels; %s",
                          acl_desc_phrase(desc).text,
                          layout->given || color->given
                              ? "change `layout` or `color`"
                              : "reshape it, or say `mask` if it holds scores of classes");
    if (!take_axes(fitting, axes))
        return false;

    bool sound = check_per_channel(fitting, ACL_KEY_MEAN, "mean");
    sound &= check_per_channel(fitting, ACL_KEY_STD, "std");
    if (acl_key_number(spec, ACL_KEY_RANGE, 0, 0) == acl_key_number(spec, ACL_KEY_RANGE, 1, 1))
        return acl_misfit(fitting, ACL_KEY_RANGE,
                          "`range` needs 2 different numbers: those for bytes 0 and 255");
    return sound;
}
