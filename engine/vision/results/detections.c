/* Decodes a detector's boxes and scores, and applies non-maximum suppression. */

#include <math.h>
#include <stdlib.h>

#include "base/element.h"
#include "vision/results/anchors.h"
#include "vision/results/result.h"

#define USUAL_THRESHOLD 0.25
#define USUAL_IOU 0.45
#define USUAL_MAX_DETECTIONS 300
/* Fractions of the input overshoot 1, but not this far. */
#define PLAINLY_PIXELS 4

/* One item's part of a table. */
typedef struct table {
    acl_box_table layout;
    acl_desc desc;
    const void *data;
} table;

typedef struct detector {
    const acl_decoder *decoder;
    table places, objectness, scores, indices;
    size_t activation;
    float threshold;
    const acl_anchor_box *anchors;
    ACL_LIST(acl_box) boxes;
    ACL_LIST(acl_candidate) candidates;
} detector;

static table open_table(const acl_decoding *decoding, acl_box_table layout)
{
    const acl_tensor *tensor = &decoding->outputs[layout.output];
    layout.start += decoding->item * layout.item_step;
    return (table){layout, acl_desc_of(tensor), tensor->data};
}

static inline double field(const table *from, int64_t box, int64_t index)
{
    const acl_box_table *at = &from->layout;
    return acl_load(&from->desc, from->data,
                    at->start + box * at->box_step + index * at->field_step);
}

static double sigmoid(double logit)
{
    return 1 / (1 + exp(-logit));
}

static double activated(const detector *self, int64_t box, double score)
{
    if (self->activation != ACL_SCORES_SOFTMAX)
        return self->activation == ACL_SCORES_SIGMOID ? sigmoid(score) : score;
    double sum = 0;
    for (int64_t i = 0; i < self->scores.layout.fields; i++)
        sum += exp(field(&self->scores, box, i) - score);
    return 1 / sum;
}

/* Gives a box its best class and its score, and says whether it counts. NaN never does. */
static bool judge(const detector *self, int64_t box, acl_candidate *candidate)
{
    double objectness = 1, best = -INFINITY, label = ACL_NO_CLASS;
    if (self->objectness.layout.fields) {
        objectness = field(&self->objectness, box, 0);
        objectness = self->activation == ACL_SCORES_AS_GIVEN ? objectness : sigmoid(objectness);
        if (!((float)objectness >= self->threshold))
            return false;
    }
    if (self->indices.layout.fields) {
        best = field(&self->scores, box, 0);
        label = nearbyint(field(&self->indices, box, 0));
    }
    for (int64_t i = 0; i < self->decoder->classes; i++) {
        double score = field(&self->scores, box, i);
        if (score > best && i != self->decoder->background) {
            best = score;
            label = (double)i;
        }
    }
    if (!(label >= 0 && label <= INT32_MAX) || label == (double)self->decoder->background)
        return false;
    candidate->label = (int32_t)label;
    candidate->score = (float)(objectness * activated(self, box, best));
    return candidate->score >= self->threshold;
}

/* What field `index` is divided by. `side` is the input's extent along the field's axis. */
static double scale_of(const acl_decoder *decoder, int index, int side)
{
    double usual = decoder->coding == ACL_BOXES_SSD         ? (index < 2 ? 10 : 5)
                   : decoder->coding == ACL_BOXES_MEDIAPIPE ? side
                                                            : 1;
    return acl_key_number(decoder->spec, ACL_KEY_SCALES, (size_t)index, usual);
}

/* A box's two edges along one axis. False if it has no finite, positive length. */
static bool find_edges(const detector *self, int64_t box, bool down, float *low, float *high)
{
    const acl_decoder *decoder = self->decoder;
    int index = down != acl_y_comes_first(decoder);
    double first = field(&self->places, box, index), second = field(&self->places, box, index + 2);
    if (self->anchors) {
        acl_anchor_box anchor = self->anchors[box];
        int side = down ? decoder->input_height : decoder->input_width;
        double length = down ? anchor.height : anchor.width;
        first = (down ? anchor.y : anchor.x) + first / scale_of(decoder, index, side) * length;
        second /= scale_of(decoder, index + 2, side);
        second = (decoder->coding == ACL_BOXES_MEDIAPIPE ? second : exp(second)) * length;
    }
    bool are_corners = decoder->coding == ACL_BOXES_CORNERS;
    *low = (float)(are_corners ? first : first - second / 2);
    *high = (float)(are_corners ? second : first + second / 2);
    return isfinite(*low) && isfinite(*high) && *low < *high;
}

static int64_t count_boxes(const acl_decoding *decoding)
{
    const acl_decoder *decoder = decoding->decoder;
    const acl_key_value *count = &decoder->spec->keys[ACL_KEY_COUNT];
    if (!count->given)
        return decoder->box_count;
    const acl_tensor *tensor = &decoding->outputs[count->choice];
    acl_desc desc = acl_desc_of(tensor);
    double said = nearbyint(acl_load(&desc, tensor->data, decoding->item));
    return (int64_t)fmin(fmax(said, 0), (double)decoder->box_count);
}

static void gather(detector *self, const acl_decoding *decoding)
{
    for (int64_t i = 0, count = count_boxes(decoding); i < count; i++) {
        acl_candidate candidate = {.box = (int32_t)self->boxes.count};
        acl_box box;
        if (judge(self, i, &candidate) && find_edges(self, i, false, &box.left, &box.right) &&
            find_edges(self, i, true, &box.top, &box.bottom)) {
            ACL_PUSH(decoding->scratch, self->boxes, box);
            ACL_PUSH(decoding->scratch, self->candidates, candidate);
        }
    }
}

/* Exporters of one network differ in this: for ONNX they give pixels, and for TFLite fractions. */
static bool are_in_pixels(const detector *self)
{
    const acl_key_value *units = &self->decoder->spec->keys[ACL_KEY_UNITS];
    if (self->anchors || units->given)
        return units->given && units->choice == ACL_UNITS_PIXELS;
    size_t beyond = 0;
    for (size_t i = 0; i < self->boxes.count; i++)
        beyond += fmaxf(self->boxes.items[i].right, self->boxes.items[i].bottom) > PLAINLY_PIXELS;
    return 2 * beyond >= self->boxes.count;
}

static acl_box in_fractions(acl_box box, const acl_decoder *decoder)
{
    float width = (float)decoder->input_width, height = (float)decoder->input_height;
    return (acl_box){box.top / height, box.left / width, box.bottom / height, box.right / width};
}

/* Turns the boxes into fractions of the input, and drops those that miss the picture. */
static void keep_visible(detector *self, const acl_scene *scene)
{
    bool in_pixels = are_in_pixels(self);
    size_t kept = 0;
    for (size_t i = 0; i < self->boxes.count; i++) {
        if (in_pixels)
            self->boxes.items[i] = in_fractions(self->boxes.items[i], self->decoder);
        acl_box shown = acl_scene_box(scene, self->boxes.items[i]);
        if (shown.left < shown.right && shown.top < shown.bottom)
            self->candidates.items[kept++] = self->candidates.items[i];
    }
    self->candidates.count = kept;
}

static int by_class(const void *left, const void *right)
{
    const acl_candidate *a = left, *b = right;
    return (a->label > b->label) - (a->label < b->label);
}

/* Non-maximum suppression. Leaves the survivors at the front, best first, and returns their number.
 */
static size_t suppress(const detector *self, float iou, size_t most)
{
    acl_candidate *candidates = self->candidates.items;
    size_t count = self->candidates.count, kept = 0;
    if (count == 0)
        return 0;
    if (!acl_key_choice(self->decoder->spec, ACL_KEY_PER_CLASS, true))
        return acl_suppress(self->boxes.items, candidates, count, iou, most);
    qsort(candidates, count, sizeof *candidates, by_class);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && candidates[end].label == candidates[first].label)
            end++;
        size_t left = acl_suppress(self->boxes.items, candidates + first, end - first, iou, most);
        memmove(candidates + kept, candidates + first, left * sizeof *candidates);
        kept += left;
    }
    acl_sort_candidates(candidates, kept);
    return ACL_MIN(kept, most);
}

bool acl_decode_boxes(const acl_decoding *decoding, acl_result *result)
{
    const acl_decoder *decoder = decoding->decoder;
    const acl_result_spec *spec = decoder->spec;
    detector self = {
        .decoder = decoder,
        .places = open_table(decoding, decoder->places),
        .objectness = open_table(decoding, decoder->objectness),
        .scores = open_table(decoding, decoder->scores),
        .indices = open_table(decoding, decoder->indices),
        .activation = acl_key_choice(spec, ACL_KEY_ACTIVATION, ACL_SCORES_AS_GIVEN),
        .threshold = (float)(decoding->threshold
                                 ? *decoding->threshold
                                 : acl_key_number(spec, ACL_KEY_THRESHOLD, 0, USUAL_THRESHOLD)),
        .anchors = acl_has_anchors(decoder) ? acl_anchors_make(decoding->scratch, decoder) : NULL,
    };
    gather(&self, decoding);
    keep_visible(&self, &decoding->scene);

    double iou = decoding->iou ? *decoding->iou : acl_key_number(spec, ACL_KEY_IOU, 0, USUAL_IOU);
    double most = acl_key_number(spec, ACL_KEY_MAX_DETECTIONS, 0, USUAL_MAX_DETECTIONS);
    /* Rounding can take the overlap of equal boxes past 1. */
    size_t count = suppress(&self, iou < 1 ? (float)iou : INFINITY, (size_t)most);
    for (size_t i = 0; i < count; i++) {
        acl_candidate found = self.candidates.items[i];
        acl_box box = acl_scene_box(&decoding->scene, self.boxes.items[found.box]);
        const char *label = acl_result_label(decoding, result, (size_t)found.label);
        ACL_PUSH(result->arena, result->detections,
                 (acl_detection){(size_t)found.label, label, found.score, box.left, box.top,
                                 box.right, box.bottom});
    }
    return true;
}
