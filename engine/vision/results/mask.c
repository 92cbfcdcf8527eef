/* From a map of classes or of scores to the class of each pixel of the original picture.
 *
 * Indices are taken from the nearest cell. Scores are interpolated before they are compared, so a
 * coarse map gives smooth edges. */

#include <math.h>
#include <stdlib.h>

#include "base/element.h"
#include "vision/results/result.h"

#define MOST_CLASSES (1 << 20)

typedef struct map {
    acl_cell_grid grid; /* transposed, where the scene is */
    acl_desc desc;
    const void *data;
    int64_t start;
    bool has_indices;
    double threshold; /* of a single channel, before any sigmoid */
    int32_t *cells;   /* the class of each, by rows */
    int32_t highest;
} map;

/* The two cells that a pixel lies between along one axis. */
typedef struct between {
    int before, after; /* ACL_NO_CLASS if a crop hid it */
    double weight;     /* of the second */
} between;

static inline double score_at(const map *self, int y, int x, int64_t channel)
{
    const acl_cell_grid *grid = &self->grid;
    return acl_load(&self->desc, self->data,
                    self->start + y * grid->y_step + x * grid->x_step +
                        channel * grid->channel_step);
}

static inline double mix(double first, double second, double weight)
{
    return weight == 0 ? first : first * (1 - weight) + second * weight;
}

static inline double score_along(const map *self, int y, between x, int64_t channel)
{
    double first = score_at(self, y, x.before, channel);
    return x.weight == 0 ? first : mix(first, score_at(self, y, x.after, channel), x.weight);
}

/* Ties go to the lower index, and NaN never wins. */
static int32_t best_class(const map *self, between y, between x)
{
    double best = -INFINITY;
    int32_t winner = 0;
    for (int64_t channel = 0; channel < self->grid.channels; channel++) {
        double score = score_along(self, y.before, x, channel);
        if (y.weight != 0)
            score = mix(score, score_along(self, y.after, x, channel), y.weight);
        if (score > best) {
            best = score;
            winner = (int32_t)channel;
        }
    }
    return self->grid.channels == 1 ? best > self->threshold : winner;
}

static bool classify_cells(map *self, const acl_decoding *decoding)
{
    int32_t *cell = self->cells;
    for (int y = 0; y < self->grid.height; y++)
        for (int x = 0; x < self->grid.width; x++, cell++) {
            double index = self->has_indices ? nearbyint(score_at(self, y, x, 0))
                                             : best_class(self, (between){y, y}, (between){x, x});
            if (index >= MOST_CLASSES)
                return acl_report_error(decoding->report, decoding->decoder->spec->where,
                                        "output '%s' holds %.15g, but the index of a class is "
                                        "below %d; if it holds scores, say `decode: scores`",
                                        decoding->outputs[decoding->decoder->output].name, index,
                                        MOST_CLASSES);
            *cell = index >= 0 ? (int32_t)index : ACL_NO_CLASS;
            self->highest = ACL_MAX(self->highest, *cell);
        }
    return true;
}

static between locate(const map *self, const acl_scene_axis *axis, int pixel, int cells)
{
    const double rounding = 1e-9; /* a centre on a cell's very edge belongs to the cell it starts */
    double fraction = acl_scene_fraction(axis, pixel);
    if (fraction < 0 || fraction >= 1)
        return (between){ACL_NO_CLASS, ACL_NO_CLASS};
    if (self->has_indices) {
        int nearest = ACL_MIN((int)(fraction * cells + rounding), cells - 1);
        return (between){nearest, nearest};
    }
    double place = fmin(fmax(fraction * cells - 0.5, 0), cells - 1);
    int before = (int)(place + rounding);
    double weight = place - before < rounding ? 0 : place - before;
    return (between){before, before + (weight > 0), weight};
}

/* A class that is the best in all four cells is the best between them too. */
static int32_t class_between(const map *self, between y, between x)
{
    if (y.before < 0 || x.before < 0)
        return ACL_NO_CLASS;
    const int32_t *above = self->cells + (size_t)y.before * (size_t)self->grid.width;
    const int32_t *below = self->cells + (size_t)y.after * (size_t)self->grid.width;
    int32_t first = above[x.before];
    bool agree = above[x.after] == first && below[x.before] == first && below[x.after] == first;
    return agree ? first : best_class(self, y, x);
}

static int largest_first(const void *left, const void *right)
{
    const acl_segment *a = left, *b = right;
    if (a->pixels != b->pixels)
        return a->pixels > b->pixels ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void list_segments(const acl_decoding *decoding, acl_result *result, size_t classes)
{
    uint64_t *pixels = ACL_NEW_ARRAY(decoding->scratch, uint64_t, classes);
    const int32_t *mask = result->mask.data;
    for (size_t i = 0; i < result->mask.count; i++)
        if (mask[i] != ACL_NO_CLASS)
            pixels[mask[i]]++;
    for (size_t i = 0; i < classes; i++)
        if (pixels[i] > 0)
            ACL_PUSH(result->arena, result->segments,
                     (acl_segment){i, acl_result_label(decoding, result, i), pixels[i]});
    if (result->segments.count > 0)
        qsort(result->segments.items, result->segments.count, sizeof(acl_segment), largest_first);
}

static map open_map(const acl_decoding *decoding)
{
    const acl_decoder *decoder = decoding->decoder;
    const acl_tensor *tensor = &decoding->outputs[decoder->output];
    const acl_cell_grid *grid = &decoder->grid;
    map self = {*grid, acl_desc_of(tensor), tensor->data, decoding->item * grid->item_step,
                .has_indices = decoder->classes == 0};
    if (decoding->scene.transposed) {
        self.grid.width = grid->height;
        self.grid.height = grid->width;
        self.grid.x_step = grid->y_step;
        self.grid.y_step = grid->x_step;
    }
    self.threshold = decoding->threshold ? *decoding->threshold
                                         : acl_key_number(decoder->spec, ACL_KEY_THRESHOLD, 0, 0.5);
    if (acl_key_choice(decoder->spec, ACL_KEY_ACTIVATION, 0) == ACL_SCORES_SIGMOID)
        self.threshold = log(self.threshold) - log(1 - self.threshold);
    self.cells =
        ACL_NEW_ARRAY(decoding->scratch, int32_t, (size_t)grid->width * (size_t)grid->height);
    return self;
}

bool acl_decode_mask(const acl_decoding *decoding, acl_result *result)
{
    const acl_scene *scene = &decoding->scene;
    map self = open_map(decoding);
    if (!classify_cells(&self, decoding))
        return false;

    acl_desc desc = {ACL_I32, 2, {result->height, result->width}};
    int32_t *next = acl_allocate_buffer(result->arena, (uint64_t)acl_desc_bytes(&desc));
    result->mask = acl_tensor_of("mask", &desc, next);
    between *columns = ACL_NEW_ARRAY(decoding->scratch, between, (size_t)result->width);
    for (int x = 0; x < result->width; x++)
        columns[x] = locate(&self, &scene->x, x, self.grid.width);
    for (int y = 0; y < result->height; y++) {
        between row = locate(&self, &scene->y, y, self.grid.height);
        for (int x = 0; x < result->width; x++)
            *next++ = class_between(&self, row, columns[x]);
    }
    list_segments(decoding, result, (size_t)ACL_MAX(decoding->decoder->classes, self.highest + 1));
    return true;
}
