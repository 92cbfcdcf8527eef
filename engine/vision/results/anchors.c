/* Lays anchors on grids, as YOLOX, TensorFlow's object detection and MediaPipe do.
 *
 * Each stride is a layer. Anchors go by grid, row and cell; layers that follow each other with one
 * stride share a grid, and take turns within each cell. */

#include "vision/results/anchors.h"

#include <inttypes.h>
#include <math.h>

typedef struct numbers {
    const double *items;
    size_t count;
} numbers;

#define NUMBERS(array) ((numbers){array, ACL_COUNT(array)})

static numbers given_or(const acl_decoder *decoder, acl_key key, numbers fallback)
{
    const acl_key_value *value = &decoder->spec->keys[key];
    return value->given ? (numbers){value->numbers, value->count} : fallback;
}

static numbers strides_of(const acl_decoder *decoder)
{
    static const double yolox[] = {8, 16, 32}, ssd[] = {16, 32, 64, 128, 256, 512},
                        mediapipe[] = {8, 16, 16, 16};
    return given_or(decoder, ACL_KEY_STRIDES,
                    decoder->coding == ACL_BOXES_YOLOX ? NUMBERS(yolox)
                    : decoder->coding == ACL_BOXES_SSD ? NUMBERS(ssd)
                                                       : NUMBERS(mediapipe));
}

/* The sizes of the anchors in one cell. */
typedef struct cell {
    size_t count;
    acl_anchor_box anchors[ACL_MOST_KEY_NUMBERS * (ACL_MOST_KEY_NUMBERS + 1)];
} cell;

/* `size` is a fraction of the input's shorter side, and `ratio` is the width over the height. */
static void add_shape(cell *shapes, const acl_decoder *decoder, double size, double ratio)
{
    double side = size * ACL_MIN(decoder->input_width, decoder->input_height);
    shapes->anchors[shapes->count++] =
        (acl_anchor_box){.width = (float)(side * sqrt(ratio) / decoder->input_width),
                         .height = (float)(side / sqrt(ratio) / decoder->input_height)};
}

/* Sizes rise evenly over the layers, and a square lies between each size and the next. Usually
 * the first layer has just three anchors. */
static void add_ssd_layer(cell *shapes, const acl_decoder *decoder, size_t layer, bool usual)
{
    static const double usual_ratios[] = {1, 2, 0.5, 3, 1.0 / 3};
    size_t last = strides_of(decoder).count - 1;
    double smallest = acl_key_number(decoder->spec, ACL_KEY_ANCHOR_SIZES, 0, 0.2);
    double largest = acl_key_number(decoder->spec, ACL_KEY_ANCHOR_SIZES, 1, 0.95);
    double step = (largest - smallest) / (double)ACL_MAX(last, 1);
    double size = smallest + step * (double)layer;
    if (layer == 0 && usual) {
        add_shape(shapes, decoder, 0.1, 1);
        add_shape(shapes, decoder, size, 2);
        add_shape(shapes, decoder, size, 0.5);
        return;
    }
    numbers ratios = given_or(decoder, ACL_KEY_ASPECT_RATIOS, NUMBERS(usual_ratios));
    for (size_t i = 0; i < ratios.count; i++)
        add_shape(shapes, decoder, size, ratios.items[i]);
    add_shape(shapes, decoder, sqrt(size * (layer == last ? 1 : size + step)), 1);
}

static void add_layer(cell *shapes, const acl_decoder *decoder, size_t layer, bool usual)
{
    double stride = strides_of(decoder).items[layer];
    if (decoder->coding == ACL_BOXES_SSD)
        add_ssd_layer(shapes, decoder, layer, usual);
    else if (decoder->coding == ACL_BOXES_YOLOX)
        shapes->anchors[shapes->count++] =
            (acl_anchor_box){.width = (float)(stride / decoder->input_width),
                             .height = (float)(stride / decoder->input_height)};
    else
        for (int i = 0; i < (usual ? 2 : 1); i++)
            shapes->anchors[shapes->count++] = (acl_anchor_box){.width = 1, .height = 1};
}

/* Returns their number. `anchors` may be NULL. */
static int64_t lay_anchors(const acl_decoder *decoder, bool usual, acl_anchor_box *anchors)
{
    numbers strides = strides_of(decoder);
    bool from_corner = decoder->coding == ACL_BOXES_YOLOX;
    int64_t total = 0;
    cell shapes = {0};
    for (size_t layer = 0; layer < strides.count; layer++) {
        add_layer(&shapes, decoder, layer, usual);
        if (layer + 1 < strides.count && strides.items[layer + 1] == strides.items[layer])
            continue;
        int64_t across = acl_divide_up(decoder->input_width, (int64_t)strides.items[layer]);
        int64_t down = acl_divide_up(decoder->input_height, (int64_t)strides.items[layer]);
        for (int64_t at = 0; anchors && at < across * down; at++)
            for (size_t i = 0; i < shapes.count; i++) {
                int64_t column = at % across, row = at / across;
                acl_anchor_box anchor = shapes.anchors[i];
                float x = (float)column, y = (float)row;
                anchor.x = from_corner ? x * anchor.width : (x + 0.5F) / (float)across;
                anchor.y = from_corner ? y * anchor.height : (y + 0.5F) / (float)down;
                *anchors++ = anchor;
            }
        total += across * down * (int64_t)shapes.count;
        shapes.count = 0;
    }
    return total;
}

static bool is_usual(const acl_decoder *decoder)
{
    return lay_anchors(decoder, true, NULL) == decoder->box_count ||
           lay_anchors(decoder, false, NULL) != decoder->box_count;
}

int64_t acl_anchor_count(const acl_decoder *decoder)
{
    return lay_anchors(decoder, is_usual(decoder), NULL);
}

acl_phrase acl_strides_phrase(const acl_decoder *decoder)
{
    numbers strides = strides_of(decoder);
    int64_t whole[ACL_MOST_KEY_NUMBERS];
    for (size_t i = 0; i < strides.count; i++)
        whole[i] = (int64_t)strides.items[i];
    return acl_phrase_ints(whole, strides.count);
}

const acl_anchor_box *acl_anchors_make(acl_arena *arena, const acl_decoder *decoder)
{
    acl_anchor_box *anchors = ACL_NEW_ARRAY(arena, acl_anchor_box, (size_t)decoder->box_count);
    if (!decoder->anchors) {
        lay_anchors(decoder, is_usual(decoder), anchors);
        return anchors;
    }
    int x = acl_y_comes_first(decoder), y = !x;
    for (int64_t i = 0; i < decoder->box_count; i++) {
        const float *given = decoder->anchors + 4 * i;
        anchors[i] = (acl_anchor_box){given[x], given[y], given[2 + x], given[2 + y]};
    }
    return anchors;
}
