/* detection_postprocess: from an SSD's offsets and scores to its best boxes. */

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ops/common/rules.h"
#include "ops/image/boxes.h"
#include "ops/registry.h"

enum { OFFSETS, SCORES, ANCHORS };
enum { BEST_BOXES, BEST_CLASSES, BEST_SCORES, FOUND, RESULTS };
enum { Y, X, HEIGHT, WIDTH, COORDINATES };

static const acl_operand operands[] = {
    {"offsets", ACL_TYPE_BIT(ACL_F32), 0,
     "[batch, anchors, 4 or more]: the shifts down and across, in sizes of the anchor, and the "
     "logarithms of the factors on its height and width. Any others are not read."},
    {"scores", ACL_TYPE_BIT(ACL_F32), 0, "[batch, anchors, classes]."},
    {"anchors", ACL_TYPE_BIT(ACL_F32), 0, "[anchors, 4]: the centre's y and x, height and width."},
    {0},
};

static const acl_attribute attributes[] = {
    {"max_detections", ACL_INT, ACL_REQUIRED | ACL_POSITIVE, NULL, "The most boxes to keep."},
    {"classes", ACL_INT, ACL_POSITIVE, NULL,
     "By default, one for each score. If it is one fewer, the first score is the background's, "
     "which is left out."},
    {"scales", ACL_FLOATS, ACL_POSITIVE, "1",
     "What the offsets are divided by: one number, or one for each of the four."},
    {"threshold", ACL_FLOAT, 0, "0", "The lowest score that counts."},
    {"iou", ACL_FLOAT, ACL_NOT_NEGATIVE, "0.5",
     "A box is dropped if its intersection over union with a better one is above this."},
    {"per_class", ACL_FLAG, 0, "false",
     "Whether boxes compete within each class, and not all together by their best scores."},
    {"detections_per_class", ACL_INT, ACL_POSITIVE, "100",
     "With `per_class`, the most boxes of one class."},
    {"classes_per_detection", ACL_INT, ACL_POSITIVE, "1",
     "Without `per_class`, each box takes this many rows, for its best classes."},
    {0},
};

typedef struct detection_params {
    size_t anchors, offsets_each, scores_each, classes;
    size_t most, most_of_a_class, rows_each;
    float scales[COORDINATES], score_threshold, iou_threshold;
    bool per_class;
} detection_params;

static int64_t class_count(const acl_node *node)
{
    return acl_node_has(node, "classes") ? acl_node_int(node, "classes")
                                         : acl_node_input(node, SCORES)->shape[2];
}

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, OFFSETS, 3, 3, report) ||
        !acl_require_rank(node, SCORES, 3, 3, report) ||
        !acl_require_rank(node, ANCHORS, 2, 2, report))
        return false;
    const int64_t *offsets = node->inputs.items[OFFSETS].value->desc.shape;
    const int64_t *scores = node->inputs.items[SCORES].value->desc.shape;
    const int64_t *anchors = node->inputs.items[ANCHORS].value->desc.shape;
    if (offsets[2] < COORDINATES || offsets[1] > INT32_MAX)
        return acl_reject_operand(report, node, OFFSETS,
                                  "%s must have 4 or more numbers for each of at most %d anchors",
                                  acl_operand_phrase(node, OFFSETS).text, INT32_MAX);
    if (scores[0] != offsets[0] || scores[1] != offsets[1] || scores[2] < 1 ||
        scores[2] > INT32_MAX)
        return acl_reject_operand(report, node, SCORES, "%s must have scores for each anchor of %s",
                                  acl_operand_phrase(node, SCORES).text,
                                  acl_operand_phrase(node, OFFSETS).text);
    if (anchors[0] != offsets[1] || anchors[1] != COORDINATES)
        return acl_reject_operand(report, node, ANCHORS, "%s must be [%" PRId64 ",4], to suit %s",
                                  acl_operand_phrase(node, ANCHORS).text, offsets[1],
                                  acl_operand_phrase(node, OFFSETS).text);
    if (class_count(node) != scores[2] && class_count(node) != scores[2] - 1)
        return acl_reject(report, node, "classes",
                          "`classes` is %" PRId64 ", so %s must have that many scores, or one more",
                          class_count(node), acl_operand_phrase(node, SCORES).text);
    size_t scales = acl_node_floats(node, "scales").count;
    if (scales != 1 && scales != COORDINATES)
        return acl_reject(report, node, "scales", "`scales` has %zu numbers, but needs 1 or 4",
                          scales);
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *offsets = acl_node_input(node, OFFSETS);
    detection_params params = {
        .anchors = (size_t)offsets->shape[1],
        .offsets_each = (size_t)offsets->shape[2],
        .scores_each = (size_t)acl_node_input(node, SCORES)->shape[2],
        .classes = (size_t)class_count(node),
        .most = (size_t)acl_node_int(node, "max_detections"),
        .most_of_a_class = (size_t)acl_node_int(node, "detections_per_class"),
        .rows_each = (size_t)acl_node_int(node, "classes_per_detection"),
        .per_class = acl_node_flag(node, "per_class"),
    };
    double threshold = 0, iou = 0;
    if (!acl_read_real(node, "threshold", &threshold, report) ||
        !acl_read_real(node, "iou", &iou, report))
        return false;
    params.score_threshold = (float)threshold;
    params.iou_threshold = (float)iou;
    acl_floats scales = acl_node_floats(node, "scales");
    for (size_t i = 0; i < COORDINATES; i++)
        params.scales[i] = (float)scales.items[i % scales.count];

    static const int ranks[RESULTS] = {3, 2, 2, 1};
    const int64_t shape[] = {offsets->shape[0], (int64_t)params.most * (int64_t)params.rows_each,
                             COORDINATES};
    for (size_t i = 0; i < node->outputs.count; i++) {
        *acl_node_output(node, i) = (acl_desc){.type = ACL_F32, .rank = ranks[i]};
        memcpy(acl_node_output(node, i)->shape, shape, (size_t)ranks[i] * sizeof *shape);
    }
    ACL_SET_PARAMS(node, params);
    /* The boxes; and those that are kept, followed by a candidate for each anchor or class. */
    int64_t candidates = (int64_t)params.most + offsets->shape[1] + class_count(node);
    node->scratch_bytes =
        offsets->shape[1] * (int64_t)sizeof(acl_box) + candidates * (int64_t)sizeof(acl_candidate);
    return true;
}

/* One item of the batch. */
typedef struct picture {
    const detection_params *params;
    const float *scores; /* from the first class that is not the background */
    acl_box *boxes;
    acl_candidate *candidates;
    float *results[RESULTS]; /* NULL where one is not named */
} picture;

static acl_box decode(const float *scales, const float *offsets, const float *anchor)
{
    float y = (float)((double)offsets[Y] / scales[Y] * anchor[HEIGHT] + anchor[Y]);
    float x = (float)((double)offsets[X] / scales[X] * anchor[WIDTH] + anchor[X]);
    float up = (float)(exp((double)offsets[HEIGHT] / scales[HEIGHT]) * anchor[HEIGHT] / 2);
    float across = (float)(exp((double)offsets[WIDTH] / scales[WIDTH]) * anchor[WIDTH] / 2);
    return (acl_box){y - up, x - across, y + up, x + across};
}

/* NaN scores nothing. */
static acl_candidate candidate_at(const picture *self, size_t anchor, size_t label)
{
    float score = self->scores[anchor * self->params->scores_each + label];
    return (acl_candidate){isnan(score) ? -INFINITY : score, (int32_t)label, (int32_t)anchor};
}

static void write_row(const picture *self, size_t row, acl_candidate found)
{
    memcpy(self->results[BEST_BOXES] + row * COORDINATES, &self->boxes[found.box], sizeof(acl_box));
    if (self->results[BEST_CLASSES])
        self->results[BEST_CLASSES][row] = (float)found.label;
    if (self->results[BEST_SCORES])
        self->results[BEST_SCORES][row] = found.score;
}

static size_t choose_per_class(const picture *self)
{
    const detection_params *params = self->params;
    size_t kept = 0;
    for (size_t label = 0; label < params->classes; label++) {
        acl_candidate *rivals = self->candidates + kept;
        size_t count = 0;
        for (size_t anchor = 0; anchor < params->anchors; anchor++) {
            rivals[count] = candidate_at(self, anchor, label);
            count += rivals[count].score >= params->score_threshold;
        }
        kept += acl_suppress(self->boxes, rivals, count, params->iou_threshold,
                             ACL_MIN(params->most_of_a_class, params->most));
        acl_sort_candidates(self->candidates, kept);
        kept = ACL_MIN(kept, params->most);
    }
    for (size_t i = 0; i < kept; i++)
        write_row(self, i, self->candidates[i]);
    return kept;
}

static size_t choose_together(const picture *self)
{
    const detection_params *params = self->params;
    size_t count = 0;
    for (size_t anchor = 0; anchor < params->anchors; anchor++) {
        const float *scores = self->scores + anchor * params->scores_each;
        float best = -INFINITY;
        for (size_t label = 0; label < params->classes; label++)
            best = scores[label] > best ? scores[label] : best;
        if (best >= params->score_threshold)
            self->candidates[count++] = (acl_candidate){.score = best, .box = (int32_t)anchor};
    }
    size_t kept =
        acl_suppress(self->boxes, self->candidates, count, params->iou_threshold, params->most);
    acl_candidate *classes = self->candidates + kept;
    for (size_t i = 0; i < kept; i++) {
        for (size_t label = 0; label < params->classes; label++)
            classes[label] = candidate_at(self, (size_t)self->candidates[i].box, label);
        acl_sort_candidates(classes, params->classes);
        for (size_t k = 0; k < ACL_MIN(params->rows_each, params->classes); k++)
            write_row(self, i * params->rows_each + k, classes[k]);
    }
    return kept;
}

static void detect(const acl_node *node, const acl_data *data, size_t item)
{
    const detection_params *params = node->params;
    const float *offsets = data->inputs[OFFSETS], *anchors = data->inputs[ANCHORS];
    const float *scores = data->inputs[SCORES];
    size_t first = item * params->anchors;
    picture self = {
        .params = params,
        .scores = scores + first * params->scores_each + (params->scores_each - params->classes),
        .boxes = data->scratch,
        .candidates = (acl_candidate *)((acl_box *)data->scratch + params->anchors),
    };
    for (size_t i = 0; i < RESULTS && (i == BEST_BOXES || i < node->outputs.count); i++) {
        const acl_desc *result = acl_node_output(node, i);
        size_t each = (size_t)acl_desc_span(result, 1, result->rank);
        self.results[i] = memset((float *)data->outputs[i] + item * each, 0, each * sizeof(float));
    }
    for (size_t i = 0; i < params->anchors; i++)
        self.boxes[i] = decode(params->scales, offsets + (first + i) * params->offsets_each,
                               anchors + i * COORDINATES);
    size_t found = params->per_class ? choose_per_class(&self) : choose_together(&self);
    if (self.results[FOUND])
        *self.results[FOUND] = (float)found;
}

static void reference(const acl_node *node, const acl_data *data)
{
    for (int64_t item = 0; item < acl_node_input(node, OFFSETS)->shape[0]; item++)
        detect(node, data, (size_t)item);
}

const acl_op acl_op_detection_postprocess = {
    .name = "detection_postprocess",
    .doc = "Moves anchors by their offsets, and keeps the best boxes that do not overlap much. It "
           "gives, all in f32: the boxes, as [batch, rows, 4] of top, left, bottom and right; "
           "their classes; their scores; and how many were kept. There are max_detections * "
           "classes_per_detection rows, best first, with zeros in those that are left over.",
    .operands = operands,
    .attributes = attributes,
    .results = RESULTS,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .reads_per_result = acl_reads_whole_operand,
};
