/* Says what the output holds, and gives it its labels. */

#include <string.h>

#include "api/planning.h"
#include "api/presets/overrides.h"
#include "base/diagnostics/report.h"
#include "formats/labels.h"
#include "formats/yaml/read.h"
#include "graph/result_keys.h"
#include "graph/setting.h"
#include "ops/registry.h"
#include "passes/validate/validate.h"
#include "vision/results/anchors.h"
#include "vision/results/classes.h"

typedef struct result_output {
    acl_filling *filling;
    acl_graph *graph;
    acl_arena *scratch;
    acl_validation validation; /* at sizes that the graph takes, if any were found */
    const acl_graph *checked;  /* for the outputs' shapes, where those are known */
    size_t index;
    bool softmax;
} result_output;

static acl_presentation *shown(const result_output *self)
{
    return &self->graph->outputs.items[self->index].presentation;
}

static const char *given(const acl_filling *filling, const char *key)
{
    return acl_override_value(&filling->options->result_keys, key);
}

static bool amend(const result_output *self, const char *origin, const char *keys)
{
    return acl_yaml_amend_output(self->graph, self->index, origin,
                                 acl_format(self->graph->arena, "{%s}", keys),
                                 self->filling->report);
}

static bool has_boxes(const result_output *self)
{
    return shown(self)->spec && shown(self)->spec->kind == ACL_OUTPUT_BOXES;
}

/* Returns a report of its own. */
static acl_report *check(result_output *self)
{
    acl_report *report = acl_report_in(self->scratch);
    self->checked = acl_validate(self->scratch, self->graph, &self->validation, report);
    return report;
}

/* ---- What the model itself tells ------------------------------------------------------------ */

static bool is_among(const char *word, const char *const *words)
{
    for (; *words; words++)
        if (strcmp(word, *words) == 0)
            return true;
    return false;
}

static bool made_by(const acl_value *value, unsigned trait)
{
    return value->producer && (value->producer->op->flags & trait);
}

/* The value whose numbers an output shows, before they were moved or converted. */
static const acl_value *origin_of(const acl_graph *graph, size_t output)
{
    const acl_value *value = graph->outputs.items[output].value;
    while (made_by(value, ACL_OP_KEEPS_VALUES) && acl_node_value(value->producer, 0))
        value = acl_node_value(value->producer, 0);
    return value;
}

static bool holds_probabilities(const acl_graph *graph, size_t output)
{
    return made_by(origin_of(graph, output), ACL_OP_PROBABILITIES);
}

/* The output that shows a result of `detection_postprocess`, or the count of outputs. */
static size_t postprocessed(const acl_graph *graph, size_t result)
{
    size_t i = 0;
    for (; i < graph->outputs.count; i++) {
        const acl_value *value = origin_of(graph, i);
        const acl_node *node = value->producer;
        if (node && node->op == &acl_op_detection_postprocess && result < node->outputs.count &&
            node->outputs.items[result] == value)
            break;
    }
    return i;
}

/* NULL if it is not known. */
static const acl_desc *desc_of(const result_output *self, size_t output)
{
    const acl_value *value =
        output < self->checked->outputs.count ? self->checked->outputs.items[output].value : NULL;
    return value && value->known ? &value->desc : NULL;
}

/* How many numbers an output would have for each box; 0 if it is not shaped for boxes. */
static int64_t width_of(const result_output *self, size_t output)
{
    const acl_desc *desc = desc_of(self, output);
    return desc && desc->rank == 3 ? desc->shape[2] : 0;
}

static bool may_hold_classes(const result_output *self, size_t output)
{
    const acl_desc *desc = desc_of(self, output);
    return !desc || acl_class_items(desc) > 0;
}

/* ---- Choosing outputs ----------------------------------------------------------------------- */

static bool find_named(result_output *self, const char *wanted)
{
    acl_phrase names = {""};
    self->index = acl_graph_find_output(self->graph, wanted);
    if (self->index != SIZE_MAX)
        return true;
    for (size_t i = 0; i < self->graph->outputs.count; i++)
        acl_phrase_append(&names, "%s'%s'", i ? ", " : "", self->graph->outputs.items[i].name);
    return acl_report_error(self->filling->report, (acl_location){.source = self->graph->source},
                            "there is no output '%s'; it has %s", wanted, names.text);
}

/* The one that the graph declares already. Failing that, boxes are in the first table of 4 numbers
 * a row, or else in the widest table; classes are in the first output that can hold them; and
 * anything else is in the first output. */
static void guess_output(result_output *self, bool wants_boxes, bool wants_classes)
{
    const acl_graph *graph = self->graph;
    const char *scores = given(self->filling, "scores");
    int64_t best = 0;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_presentation *said = &graph->outputs.items[i].presentation;
        int64_t width =
            wants_boxes ? width_of(self, i) : wants_classes && may_hold_classes(self, i);
        int64_t likelihood = said->spec || said->labels || said->softmax ? INT64_MAX
                             : width == 4                                ? INT64_MAX - 1
                                                                         : width;
        if (likelihood > best && !(scores && strcmp(scores, graph->outputs.items[i].name) == 0)) {
            best = likelihood;
            self->index = i;
        }
    }
}

static acl_result_spec *own_spec(const result_output *self)
{
    acl_result_spec *spec = acl_duplicate(self->graph->arena, shown(self)->spec, 1, sizeof *spec);
    shown(self)->spec = spec;
    return spec;
}

/* Has a key name another output, unless the key is given or there is no such output. */
static void name_output(const result_output *self, acl_key key, size_t output)
{
    acl_result_spec *spec = own_spec(self);
    if (!spec->keys[key].given && output < self->graph->outputs.count)
        spec->keys[key] = (acl_key_value){true, spec->where, output};
}

/* Of two outputs, the one that does not hold the boxes holds their scores, but for YOLO. */
static void guess_scores(const result_output *self)
{
    size_t coding = acl_key_choice(shown(self)->spec, ACL_KEY_DECODE, ACL_BOXES_CORNERS);
    bool are_apart = width_of(self, self->index) == 4 || coding >= ACL_BOXES_SSD;
    bool is_yolo = coding >= ACL_BOXES_YOLOV5 && coding <= ACL_BOXES_YOLOX;
    if (self->graph->outputs.count == 2 && are_apart && !is_yolo)
        name_output(self, ACL_KEY_SCORES, 1 - self->index);
}

/* ---- Applying the options ------------------------------------------------------------------- */

/* The word for the kind that is asked for, "classes" included; or NULL to leave it as it is. */
static const char *wanted_kind(const acl_filling *filling)
{
    const acl_preset *preset = filling->preset;
    const char *decode = given(filling, "decode");
    if (given(filling, "kind"))
        return given(filling, "kind");
    if (decode && (strcmp(decode, "indices") == 0 || strcmp(decode, "scores") == 0))
        return "mask";
    if (decode || given(filling, "scores") || given(filling, "iou"))
        return "boxes";
    if (!preset)
        return NULL;
    return preset->output ? acl_copy_string(filling->graph->arena, preset->output,
                                            strcspn(preset->output, ":"))
                          : "classes";
}

static bool is_kind(const result_output *self, const char *kind)
{
    const acl_result_spec *spec = shown(self)->spec;
    return strcmp(spec ? acl_result_word(spec->kind) : "classes", kind) == 0;
}

static bool amend_result(const result_output *self, const char *origin, const char *name,
                         const char *value)
{
    acl_arena *arena = self->graph->arena;
    if (!shown(self)->spec)
        return acl_misuse(self->filling,
                          acl_format(arena,
                                     "%s is for boxes, a mask or a picture; say which "
                                     "with --kind, --decode or --preset",
                                     origin));
    const char *keys = acl_format(arena, "%s: {%s}", acl_result_word(shown(self)->spec->kind),
                                  acl_override_text(arena, name, value));
    self->filling->misused |= !amend(self, origin, keys);
    return !self->filling->misused;
}

static bool apply_keys(const result_output *self)
{
    static const char *const of_output[] = {"kind", "from", "softmax", NULL};
    static const char *const flags[] = {"decode", "scores", "threshold", "iou", NULL};
    const acl_overrides *keys = &self->filling->options->result_keys;
    bool ok = true;
    for (size_t i = 0; i < keys->count; i++) {
        const acl_override *key = &keys->items[i];
        const char *origin =
            acl_format(self->graph->arena, "--%s", is_among(key->key, flags) ? key->key : "with");
        if (!is_among(key->key, of_output))
            ok &= amend_result(self, origin, key->key, key->value);
    }
    if (self->softmax && shown(self)->spec)
        return acl_misuse(self->filling, "--softmax is for a classifier; for the scores of boxes, "
                                         "say --with activation=softmax");
    if (given(self->filling, "softmax"))
        shown(self)->softmax = self->softmax;
    return ok;
}

static bool read_labels(const result_output *self, const char *path)
{
    acl_graph *graph = self->graph;
    acl_bytes contents;
    path = acl_copy_string(graph->arena, path, strlen(path));
    ACL_PUSH(graph->arena, graph->files, path);
    shown(self)->labels_where = (acl_location){
        acl_duplicate(graph->arena, &(acl_source){.name = path}, 1, sizeof(acl_source))};
    return acl_file_read(graph->arena, path, ACL_NOWHERE, &contents, self->filling->report) &&
           acl_labels_read(graph->arena, path, contents, shown(self), self->filling->report);
}

/* This comes last, because it needs to know where the scores are. */
static bool activate_logits(const result_output *self, const char *origin)
{
    const acl_filling *filling = self->filling;
    size_t scores = has_boxes(self) ? acl_key_choice(shown(self)->spec, ACL_KEY_SCORES, self->index)
                                    : self->index;
    return !filling->preset->for_logits || holds_probabilities(self->graph, scores) ||
           scores == postprocessed(self->graph, 2) ||
           given(filling, has_boxes(self) ? "activation" : "softmax") ||
           amend(self, origin, filling->preset->for_logits);
}

/* A model that ends in `detection_postprocess` has decoded its boxes and applied non-maximum
 * suppression itself. Where a box takes several rows, the count is not of rows; the rows left over
 * are empty, and so drop out. */
static bool adopt_postprocessing(const result_output *self, const char *origin)
{
    name_output(self, ACL_KEY_CLASSES, postprocessed(self->graph, 1));
    name_output(self, ACL_KEY_SCORES, postprocessed(self->graph, 2));
    const acl_node *node = origin_of(self->graph, self->index)->producer;
    if (acl_node_int(node, "classes_per_detection") == 1)
        name_output(self, ACL_KEY_COUNT, postprocessed(self->graph, 3));
    return amend(self, origin,
                 "boxes: {decode: corners, order: yx, units: normalized, background: ~, iou: 1}");
}

static bool declare(const result_output *self, const char *kind)
{
    const acl_preset *preset = self->filling->preset;
    acl_arena *arena = self->graph->arena;
    const char *origin = preset ? acl_format(arena, "--preset %s", preset->name) : "--kind";
    bool is_new = preset || (kind && !is_kind(self, kind));
    if (is_new) {
        shown(self)->spec = NULL;
        shown(self)->softmax = false;
    }
    if (preset && preset->output && strncmp(preset->output, kind, strlen(kind)) == 0 &&
        !amend(self, origin, preset->output))
        return false;
    bool follows_preset = preset && is_kind(self, kind) && !preset->output == !shown(self)->spec;
    if (kind && !is_kind(self, kind) && !amend(self, "--kind", acl_format(arena, "%s: true", kind)))
        return false;
    if (is_new && has_boxes(self) && self->index == postprocessed(self->graph, 0) &&
        !adopt_postprocessing(self, origin))
        return false;
    if (!apply_keys(self))
        return false;
    if (is_new && has_boxes(self))
        guess_scores(self);
    return !follows_preset || activate_logits(self, origin);
}

/* ---- What validation lets pass -------------------------------------------------------------- */

static bool check_classes(const result_output *self)
{
    if (self->index >= self->graph->outputs.count || may_hold_classes(self, self->index))
        return true;
    return acl_report_error(
        self->filling->report, (acl_location){.source = self->graph->source},
        "output '%s' is %s, which cannot hold classes as [batch, classes] "
        "does; choose another --preset or --kind, or another output with "
        "--from, or give the preprocessing alone with --range, --mean and --std",
        self->graph->outputs.items[self->index].name,
        acl_desc_phrase(desc_of(self, self->index)).text);
}

/* It is no error: a YOLOX model that decodes its own boxes gives them as YOLOv5 does. */
static void warn_of_yolox(const result_output *self)
{
    const acl_decoder *decoder = self->checked->outputs.items[self->index].presentation.decoder;
    if (decoder && decoder->coding == ACL_BOXES_YOLOV5 &&
        acl_fills_yolox_grids(decoder, decoder->box_count))
        acl_report_warning(self->filling->report, (acl_location){.source = self->graph->source},
                           "there is 1 box for each cell at strides 8, 16 and 32, as in YOLOX, "
                           "where YOLOv5 has 3; if nothing is found, use --preset yolox");
}

static bool fill(result_output *self, const char *kind)
{
    acl_filling *filling = self->filling;
    const char *from = given(filling, "from"), *labels = filling->options->labels;
    bool was_valid = acl_report_errors(check(self)) == 0;
    bool wants_boxes = kind && strcmp(kind, "boxes") == 0;
    bool wants_classes = kind ? strcmp(kind, "classes") == 0 : self->softmax;
    if (!from)
        guess_output(self, wants_boxes, wants_classes);
    if ((from && !find_named(self, from)) || !declare(self, kind) ||
        (labels && !read_labels(self, labels)))
        return false;

    /* Later, a declaration that fits at no size would pass for a model that needs other sizes. */
    acl_report *faults = check(self);
    if (wants_classes && !check_classes(self))
        return false;
    if (wants_boxes && acl_report_errors(faults) == 0)
        warn_of_yolox(self);
    if (!was_valid || acl_report_errors(faults) == 0)
        return true;
    acl_report_merge(filling->report, faults);
    return false;
}

bool acl_fill_output(acl_filling *filling)
{
    static const char *const kinds[] = {"classes", "boxes", "mask", "picture", NULL};
    const acl_options *options = filling->options;
    if (!filling->preset && !options->labels && options->result_keys.count == 0)
        return true;
    result_output self = {filling, filling->graph};
    acl_arena *arena = self.graph->arena;
    const char *kind = wanted_kind(filling), *softmax = given(filling, "softmax");
    if (kind && !is_among(kind, kinds))
        return acl_misuse(filling, acl_format(arena, "--kind takes %s, not '%s'",
                                              acl_phrase_choices(kinds).text, kind));
    if (softmax && !acl_parse_bool(softmax, &self.softmax))
        return acl_misuse(filling,
                          acl_format(arena, "--softmax is true or false, not '%s'", softmax));
    if (self.graph->outputs.count == 0)
        return acl_report_error(filling->report, (acl_location){.source = self.graph->source},
                                "it has no output to hold a result");

    self.scratch = acl_arena_child(arena);
    self.validation = (acl_validation){ACL_FOR_LOADING, &options->bindings, options->random_weights,
                                       &acl_api_hooks, .allows_lazy = true};
    const acl_bindings sizes = acl_trial_extents(self.scratch, self.graph, &self.validation);
    self.validation.bindings = &sizes;
    bool filled = fill(&self, kind);
    acl_arena_destroy(self.scratch);
    return filled;
}
