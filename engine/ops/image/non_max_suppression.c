/* non_max_suppression: the best boxes of each class that do not overlap much.
 *
 * The candidates are laid out from left to right, so a box that is kept meets only those in its own
 * stretch. Exporters rely on such pruning: they put all classes in one call, each at an offset. */

#include <inttypes.h>

#include "graph/check.h"
#include "ops/common/rules.h"
#include "ops/common/sort.h"
#include "ops/image/boxes.h"
#include "ops/registry.h"

enum { BOXES, SCORES };
enum { KEPT_INDICES, KEPT_SCORES, RESULTS };
enum { COORDINATES = 4, INDICES = 3 };

/* Rivals are met this many at a time, so that the compiler makes vectors of the loop. */
#define BLOCK 8
/* How many of a sample's best scores estimate a cutoff. */
#define SAMPLED 16

static const acl_operand operands[] = {
    {"boxes", ACL_NARROW_FLOAT_TYPES, 0,
     "[batch, boxes, 4]: two opposite corners, as y, x, y, x or as x, y, x, y."},
    {"scores", ACL_NARROW_FLOAT_TYPES, 0,
     "[batch, classes, boxes]. A box that scores NaN is dropped."},
    {0},
};

static const acl_attribute attributes[] = {
    {"max_boxes", ACL_INT, ACL_SIZES, NULL,
     "The most boxes to keep of each class in each picture. By default there is no limit."},
    {"iou", ACL_FLOAT, ACL_NOT_NEGATIVE | ACL_SIZES | ACL_STARTS, "0.5",
     "A box is dropped if its intersection over union with a better one is above this."},
    {"inclusive", ACL_FLAG, 0, "false", "Whether it is also dropped at exactly `iou`."},
    {"threshold", ACL_FLOAT, ACL_SIZES | ACL_STARTS, NULL,
     "A box is dropped unless its score is above this. By default there is none."},
    {"sigma", ACL_FLOAT, ACL_NOT_NEGATIVE | ACL_SIZES | ACL_STARTS, "0",
     "Above 0, soft NMS: each box that is kept multiplies the scores of those that remain by "
     "exp(-overlap^2 / (2 * sigma))."},
    {"centred", ACL_FLAG, 0, "false",
     "Whether a box is its centre's x and y, its width and its height."},
    {0},
};

typedef struct kept_box {
    int64_t line; /* picture * classes + class */
    int32_t box;
    float score;
} kept_box;

typedef ACL_LIST(kept_box) kept_boxes;

typedef struct suppression {
    const acl_value *boxes, *scores;
    int64_t most;
    float iou, threshold, sigma;
    bool has_threshold, centred;
    acl_arena *arena; /* for what follows */

    /* The candidates of one class, by their left edges. Each column has a block to spare. */
    size_t count, room;
    float *top, *left, *bottom, *right, *score;
    float *reach; /* the furthest right edge up to here */
    int32_t *box, *dropped;
    acl_keyed *order, *spare;
} suppression;

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, BOXES, 3, 3, report) ||
        !acl_require_rank(node, SCORES, 3, 3, report))
        return false;
    const int64_t *boxes = node->inputs.items[BOXES].value->desc.shape;
    const int64_t *scores = node->inputs.items[SCORES].value->desc.shape;
    if (boxes[2] != COORDINATES || boxes[1] > INT32_MAX)
        return acl_reject_operand(report, node, BOXES,
                                  "%s must have 4 numbers for each of at most %d boxes",
                                  acl_operand_phrase(node, BOXES).text, INT32_MAX);
    if (scores[0] != boxes[0] || scores[2] != boxes[1])
        return acl_reject_operand(report, node, SCORES,
                                  "%s must be [%" PRId64 ",classes,%" PRId64 "], to suit %s",
                                  acl_operand_phrase(node, SCORES).text, boxes[0], boxes[1],
                                  acl_operand_phrase(node, BOXES).text);
    return true;
}

static float number_at(const acl_value *value, int64_t index)
{
    return (float)acl_load(&value->desc, value->data, index);
}

/* One that holds a NaN or a negative size has no area. */
static acl_box box_at(const suppression *self, int64_t index)
{
    float at[COORDINATES];
    for (int i = 0; i < COORDINATES; i++)
        at[i] = number_at(self->boxes, index * COORDINATES + i);
    acl_box box = {at[0], at[1], at[2], at[3]};
    if (self->centred)
        box = (acl_box){at[1] - at[3] / 2, at[0] - at[2] / 2, at[1] + at[3] / 2, at[0] + at[2] / 2};
    if (isunordered(box.top, box.bottom) || isunordered(box.left, box.right) ||
        (self->centred && (at[2] < 0 || at[3] < 0)))
        return (acl_box){0};
    return (acl_box){ACL_MIN(box.top, box.bottom), ACL_MIN(box.left, box.right),
                     ACL_MAX(box.top, box.bottom), ACL_MAX(box.left, box.right)};
}

static bool counts(const suppression *self, float score)
{
    return self->has_threshold ? score > self->threshold : !isnan(score);
}

/* Smaller for a better candidate. Of equal scores, the earlier box's is the better. */
static uint64_t rank_of(const suppression *self, size_t slot)
{
    return (uint64_t)~acl_float_key(self->score[slot]) << 32 | (uint32_t)self->box[slot];
}

/* The arrays are as long as the candidates need, which may be far fewer than the boxes. */
static void make_room(suppression *self)
{
    if (self->count + BLOCK <= self->room)
        return;
    self->room = ACL_MAX(self->count + BLOCK, 2 * self->room);
    float **const columns[] = {&self->top,   &self->left,  &self->bottom,
                               &self->right, &self->score, &self->reach};
    for (size_t i = 0; i < ACL_COUNT(columns); i++)
        *columns[i] = ACL_NEW_ARRAY(self->arena, float, self->room);
    self->box = ACL_NEW_ARRAY(self->arena, int32_t, self->room);
    self->dropped = ACL_NEW_ARRAY(self->arena, int32_t, self->room);
    self->spare = ACL_NEW_ARRAY(self->arena, acl_keyed, self->room);
}

/* A score that about `wanted` boxes reach, judged from a sample. */
static float cutoff_for(const suppression *self, int64_t line, int64_t wanted)
{
    const int64_t boxes = self->scores->desc.shape[2];
    if (wanted > boxes / 2 || self->sigma > 0)
        return -INFINITY;
    float best[SAMPLED]; /* in descending order */
    for (int i = 0; i < SAMPLED; i++)
        best[i] = -INFINITY;
    for (int64_t box = 0; box < boxes; box += wanted / SAMPLED) {
        const float score = number_at(self->scores, line * boxes + box);
        for (int i = SAMPLED - 1; i >= 0 && score > best[i]; i--) {
            if (i + 1 < SAMPLED)
                best[i + 1] = best[i];
            best[i] = score;
        }
    }
    return counts(self, best[SAMPLED - 1]) ? best[SAMPLED - 1] : -INFINITY;
}

static void lay_out(suppression *self, int64_t line, float cutoff)
{
    const int64_t *shape = self->scores->desc.shape;
    const int64_t first_box = line / shape[1] * shape[2], first_score = line * shape[2];
    const float least = self->has_threshold ? fmaxf(cutoff, self->threshold) : cutoff;
    const acl_desc desc = self->scores->desc;
    const void *scores = self->scores->data;
    self->count = 0;
    for (int64_t i = 0; i < desc.shape[2]; i++) {
        const float score = (float)acl_load(&desc, scores, first_score + i);
        if (score >= least && counts(self, score))
            self->order[self->count++] =
                (acl_keyed){acl_float_key(box_at(self, first_box + i).left), i};
    }
    make_room(self);
    acl_sort_keyed(self->order, self->spare, self->count);

    float reach = -INFINITY;
    for (size_t slot = 0; slot < self->count; slot++) {
        const int64_t index = self->order[slot].index;
        const acl_box box = box_at(self, first_box + index);
        self->top[slot] = box.top;
        self->left[slot] = box.left;
        self->bottom[slot] = box.bottom;
        self->right[slot] = box.right;
        self->reach[slot] = reach = ACL_MAX(reach, box.right);
        self->score[slot] = number_at(self->scores, first_score + index);
        self->box[slot] = (int32_t)index;
        self->dropped[slot] = false;
        self->order[slot] = (acl_keyed){rank_of(self, slot), (int64_t)slot};
    }
    acl_sort_keyed(self->order, self->spare, self->count);
}

/* How many of the ascending `numbers` are at most `bound`. */
static size_t count_up_to(const float *numbers, size_t count, float bound)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (numbers[middle] <= bound)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline acl_box box_in(const suppression *self, size_t slot)
{
    return (acl_box){self->top[slot], self->left[slot], self->bottom[slot], self->right[slot]};
}

/* A last block may go past the stretch. What it meets there has no overlap, or is no candidate. */
static void suppress_around(const suppression *self, size_t kept)
{
    const acl_box box = box_in(self, kept);
    const size_t first = count_up_to(self->reach, self->count, box.left);
    const size_t end = count_up_to(self->left, self->count, box.right);
    const float iou = self->iou;
    int32_t *restrict dropped = self->dropped;
    dropped[kept] = true;
    for (size_t block = first; block < end; block += BLOCK)
        for (size_t i = 0; i < BLOCK; i++)
            dropped[block + i] |= acl_box_overlap(box, box_in(self, block + i)) > iou;

    for (size_t slot = first; self->sigma > 0 && slot < end; slot++) {
        const float overlap = acl_box_overlap(box, box_in(self, slot));
        if (!dropped[slot] && overlap > 0) {
            self->score[slot] *= expf(-0.5F / self->sigma * overlap * overlap);
            dropped[slot] = !counts(self, self->score[slot]);
        }
    }
}

/* Soft NMS changes scores, so the best of the candidates that remain must be brought forward. */
static void bring_best_to(const suppression *self, size_t place)
{
    size_t best = place;
    uint64_t best_rank = UINT64_MAX;
    for (size_t i = place; i < self->count; i++) {
        const size_t slot = (size_t)self->order[i].index;
        if (!self->dropped[slot] && rank_of(self, slot) < best_rank) {
            best_rank = rank_of(self, slot);
            best = i;
        }
    }
    const acl_keyed displaced = self->order[place];
    self->order[place] = self->order[best];
    self->order[best] = displaced;
}

static void keep_laid_out(suppression *self, int64_t line, acl_arena *arena, kept_boxes *kept)
{
    int64_t taken = 0;
    for (size_t place = 0; place < self->count && taken < self->most; place++) {
        if (self->sigma > 0)
            bring_best_to(self, place);
        const size_t slot = (size_t)self->order[place].index;
        if (self->dropped[slot] && self->sigma > 0)
            return;
        if (self->dropped[slot])
            continue;
        ACL_PUSH(arena, *kept, (kept_box){line, self->box[slot], self->score[slot]});
        taken++;
        suppress_around(self, slot);
    }
}

/* Worse boxes never change the fate of better ones. So where few are to be kept, the best few are
 * tried first, and more only if those run out. */
static void keep_best(suppression *self, int64_t line, acl_arena *arena, kept_boxes *kept)
{
    const size_t before = kept->count;
    for (int64_t wanted = 2 * self->most + 2 * SAMPLED;; wanted *= 4) {
        const float cutoff = cutoff_for(self, line, wanted);
        kept->count = before;
        lay_out(self, line, cutoff);
        keep_laid_out(self, line, arena, kept);
        if (cutoff == -INFINITY || (int64_t)(kept->count - before) == self->most)
            return;
    }
}

static kept_boxes search(const acl_node *node, suppression *self)
{
    const int64_t *shape = self->scores->desc.shape;
    self->arena = acl_arena_child(node->arena);
    self->order = acl_allocate_buffer(self->arena, (uint64_t)shape[2] * sizeof(acl_keyed));
    kept_boxes kept = {0};
    for (int64_t line = 0; line < shape[0] * shape[1]; line++)
        keep_best(self, line, node->arena, &kept);
    acl_arena_destroy(self->arena);
    return kept;
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    suppression self = {
        .boxes = node->inputs.items[BOXES].value,
        .scores = node->inputs.items[SCORES].value,
        .most = acl_node_input(node, BOXES)->shape[1],
        .iou = (float)acl_node_float(node, "iou"),
        .threshold = (float)acl_node_float(node, "threshold"),
        .sigma = (float)acl_node_float(node, "sigma"),
        .has_threshold = acl_node_has(node, "threshold"),
        .centred = acl_node_flag(node, "centred"),
    };
    if (acl_node_has(node, "max_boxes"))
        self.most = ACL_MIN(self.most, ACL_MAX(acl_node_int(node, "max_boxes"), 0));
    if (acl_node_flag(node, "inclusive")) {
        if (self.iou == 0) /* the first box drops even those that it does not touch */
            self.most = ACL_MIN(self.most, 1);
        self.iou = nextafterf(self.iou, 0);
    }

    int64_t count = acl_desc_span(&self.scores->desc, 0, 2) * self.most;
    if (count > 0 && self.boxes->data && self.scores->data) {
        const kept_boxes kept = search(node, &self);
        node->params = kept.items;
        count = (int64_t)kept.count;
    } else {
        count = acl_trial_count(node, count);
    }
    *acl_node_output(node, KEPT_INDICES) =
        (acl_desc){.type = ACL_I64, .rank = 2, .shape = {count, INDICES}};
    if (acl_node_output(node, KEPT_SCORES))
        *acl_node_output(node, KEPT_SCORES) =
            (acl_desc){.type = self.scores->desc.type, .rank = 1, .shape = {count}};
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const kept_box *kept = node->params;
    const acl_desc *scores = acl_node_output(node, KEPT_SCORES);
    const int64_t classes = acl_node_input(node, SCORES)->shape[1];
    int64_t(*rows)[INDICES] = data->outputs[KEPT_INDICES];
    for (int64_t i = 0; i < acl_node_output(node, KEPT_INDICES)->shape[0]; i++) {
        rows[i][0] = kept[i].line / classes;
        rows[i][1] = kept[i].line % classes;
        rows[i][2] = kept[i].box;
        if (scores)
            acl_store(scores, data->outputs[KEPT_SCORES], i, kept[i].score);
    }
}

const acl_op acl_op_non_max_suppression = {
    .name = "non_max_suppression",
    .doc =
        "For each picture and class in turn, keeps the best boxes that do not overlap much, best "
        "first. The result is i64[kept, 3]: the picture, the class and the box. The second is "
        "their scores, as soft NMS left them.",
    .operands = operands,
    .attributes = attributes,
    .results = RESULTS,
    .flags = ACL_OP_SIZED_BY_DATA,
    .validate = validate,
    .infer = infer,
    .reference = reference,
};
