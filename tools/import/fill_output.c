/* Says what the output holds, and gives it its labels. */

#include <string.h>

#include "api/planning.h"
#include "base/own_report.h"
#include "formats/labels.h"
#include "formats/yaml/amend.h"
#include "graph/setting.h"
#include "tools/import/convert.h"
#include "tools/import/outputs.h"
#include "vision/results/anchors.h"

static bool amend(const import_output *self, const char *origin, const char *keys)
{
    return acl_yaml_amend_output(self->graph, self->index, origin,
                                 acl_format(self->graph->arena, "{%s}", keys),
                                 self->filling->report);
}

static bool has_boxes(const import_output *self)
{
    return import_shown(self)->spec && import_shown(self)->spec->kind == ACL_OUTPUT_BOXES;
}

static bool misuse(import_filling *filling, const char *message)
{
    filling->misused = true;
    return acl_report_error(filling->report, ACL_NOWHERE, "%s", message);
}

/* Returns a report of its own. */
static acl_report *check(import_output *self)
{
    acl_arena *arena = self->graph->arena;
    acl_report *report = acl_report_in(arena);
    acl_validation validation = {ACL_FOR_LOADING, &self->sizes, false, acl_backend_names};
    self->checked = acl_validate(arena, self->graph, &validation, report);
    return report;
}

/* ---- Applying the flags --------------------------------------------------------------------- */

/* The word for the kind that is asked for, "classes" included; or NULL to leave it as it is. */
static const char *wanted_kind(const import_filling *filling)
{
    const import_preset *preset = filling->preset;
    const char *decode = import_result_flag(filling, "decode");
    if (filling->flags->kind)
        return filling->flags->kind;
    if (decode && (strcmp(decode, "indices") == 0 || strcmp(decode, "scores") == 0))
        return "mask";
    if (decode || import_result_flag(filling, "scores") || import_result_flag(filling, "iou"))
        return "boxes";
    if (!preset)
        return NULL;
    return preset->output ? acl_copy_string(filling->graph->arena, preset->output,
                                            strcspn(preset->output, ":"))
                          : "classes";
}

static bool is_kind(const import_output *self, const char *kind)
{
    const acl_result_spec *spec = import_shown(self)->spec;
    return strcmp(spec ? acl_result_word(spec->kind) : "classes", kind) == 0;
}

static bool amend_result(const import_output *self, const char *origin, const char *name,
                         const char *value)
{
    acl_arena *arena = self->graph->arena;
    if (!import_shown(self)->spec)
        return misuse(self->filling, acl_format(arena,
                                                "%s is for boxes, a mask or a picture; say which "
                                                "with --kind, --decode or --preset",
                                                origin));
    const char *keys =
        acl_format(arena, "%s: {%s}", acl_result_word(import_shown(self)->spec->kind),
                   import_key_text(arena, name, value));
    self->filling->misused |= !amend(self, origin, keys);
    return !self->filling->misused;
}

static bool apply_flags(const import_output *self)
{
    const import_ends *flags = self->filling->flags;
    acl_arena *arena = self->graph->arena;
    bool ok = true;
    for (const import_key *key = flags->result; key < flags->result + IMPORT_RESULT_KEYS; key++)
        if (key->value)
            ok &= amend_result(self, acl_format(arena, "--%s", key->name), key->name, key->value);
    for (size_t i = 0; i < flags->with.count; i++) {
        const char *pair = flags->with.items[i], *equals = strchr(pair, '=');
        ok &= equals
                  ? amend_result(self, "--with",
                                 acl_copy_string(arena, pair, (size_t)(equals - pair)), equals + 1)
                  : misuse(self->filling, "--with takes KEY=VALUE, as in --with strides=8,16");
    }
    if (flags->softmax && import_shown(self)->spec)
        return misuse(self->filling, "--softmax is for a classifier; for the scores of boxes, "
                                     "say --with activation=softmax");
    import_shown(self)->softmax |= flags->softmax;
    return ok;
}

static bool read_labels(const import_output *self, const char *path)
{
    acl_graph *graph = self->graph;
    acl_bytes contents;
    ACL_PUSH(graph->arena, graph->files, path);
    import_shown(self)->labels_where = (acl_location){
        acl_duplicate(graph->arena, &(acl_source){.name = path}, 1, sizeof(acl_source))};
    return acl_file_read(graph->arena, path, ACL_NOWHERE, &contents, self->filling->report) &&
           acl_labels_read(graph->arena, path, contents, import_shown(self), self->filling->report);
}

static bool is_given_with(const import_ends *flags, const char *start)
{
    for (size_t i = 0; i < flags->with.count; i++)
        if (strncmp(flags->with.items[i], start, strlen(start)) == 0)
            return true;
    return false;
}

/* This comes last, because it needs to know where the scores are. */
static bool activate_logits(const import_output *self, const char *origin)
{
    const import_filling *filling = self->filling;
    size_t scores = has_boxes(self)
                        ? acl_key_choice(import_shown(self)->spec, ACL_KEY_SCORES, self->index)
                        : self->index;
    return !filling->preset->for_logits || import_holds_probabilities(self->graph, scores) ||
           scores == import_postprocessed(self->graph, 2) ||
           is_given_with(filling->flags, "activation=") ||
           amend(self, origin, filling->preset->for_logits);
}

/* A model that ends in `detection_postprocess` has decoded and thinned its boxes itself. Where a
 * box takes several rows, the count is not of rows; those left over are empty, and so drop out. */
static bool adopt_postprocessing(const import_output *self, const char *origin)
{
    import_name_output(self, ACL_KEY_CLASSES, import_postprocessed(self->graph, 1));
    import_name_output(self, ACL_KEY_SCORES, import_postprocessed(self->graph, 2));
    const acl_node *node = import_origin_of(self->graph, self->index)->producer;
    if (acl_node_int(node, "classes_per_detection") == 1)
        import_name_output(self, ACL_KEY_COUNT, import_postprocessed(self->graph, 3));
    return amend(self, origin,
                 "boxes: {decode: corners, order: yx, units: normalized, background: ~, iou: 1}");
}

static bool declare(const import_output *self, const char *kind)
{
    const import_preset *preset = self->filling->preset;
    acl_arena *arena = self->graph->arena;
    const char *origin = preset ? acl_format(arena, "--preset %s", preset->name) : "--kind";
    bool is_new = preset || (kind && !is_kind(self, kind));
    if (is_new) {
        import_shown(self)->spec = NULL;
        import_shown(self)->softmax = false;
    }
    if (preset && preset->output && strncmp(preset->output, kind, strlen(kind)) == 0 &&
        !amend(self, origin, preset->output))
        return false;
    bool follows_preset =
        preset && is_kind(self, kind) && !preset->output == !import_shown(self)->spec;
    if (kind && !is_kind(self, kind) && !amend(self, "--kind", acl_format(arena, "%s: true", kind)))
        return false;
    if (is_new && has_boxes(self) && self->index == import_postprocessed(self->graph, 0) &&
        !adopt_postprocessing(self, origin))
        return false;
    if (!apply_flags(self))
        return false;
    if (is_new && has_boxes(self))
        import_guess_scores(self);
    return !follows_preset || activate_logits(self, origin);
}

/* ---- What validation lets pass -------------------------------------------------------------- */

static bool check_classes(const import_output *self)
{
    if (self->index >= self->graph->outputs.count || import_may_hold_classes(self, self->index))
        return true;
    return acl_report_error(
        self->filling->report, (acl_location){.source = self->graph->source},
        "output '%s' is %s, which cannot hold classes as [batch, classes] "
        "does; choose another --preset or --kind, or another output with "
        "--from, or give the preprocessing alone with --range, --mean and --std",
        self->graph->outputs.items[self->index].name,
        acl_desc_phrase(import_desc_of(self, self->index)).text);
}

/* It is no error: a YOLOX model that decodes its own boxes gives them as YOLOv5 does. */
static void warn_of_yolox(const import_output *self)
{
    const acl_decoder *decoder = self->checked->outputs.items[self->index].presentation.decoder;
    if (decoder && decoder->coding == ACL_BOXES_YOLOV5 &&
        acl_fills_yolox_grids(decoder, decoder->box_count))
        acl_report_warning(self->filling->report, (acl_location){.source = self->graph->source},
                           "there is 1 box for each cell at strides 8, 16 and 32, as in YOLOX, "
                           "where YOLOv5 has 3; if nothing is found, use --preset yolox");
}

bool import_fill_output(import_filling *filling)
{
    const import_ends *flags = filling->flags;
    const char *kind = wanted_kind(filling);
    if (!kind && !flags->from && !flags->labels && !flags->softmax &&
        !import_result_flag(filling, NULL) && flags->with.count == 0)
        return true;
    import_output self = {filling, filling->graph};
    self.sizes = import_guess_extents(self.graph->arena, self.graph,
                                      &(acl_validation){.bindings = &self.sizes});
    bool was_valid = acl_report_errors(check(&self)) == 0;
    bool wants_boxes = kind && strcmp(kind, "boxes") == 0;
    bool wants_classes = kind ? strcmp(kind, "classes") == 0 : flags->softmax;
    if (!flags->from)
        import_guess_output(&self, wants_boxes, wants_classes);
    if ((flags->from && !import_find_named(&self, flags->from)) || !declare(&self, kind) ||
        (flags->labels && !read_labels(&self, flags->labels)))
        return false;

    /* Later, a declaration that fits at no size would pass for a model that needs other sizes. */
    acl_report *faults = check(&self);
    if (wants_classes && !check_classes(&self))
        return false;
    if (wants_boxes && acl_report_errors(faults) == 0)
        warn_of_yolox(&self);
    if (!was_valid || acl_report_errors(faults) == 0)
        return true;
    acl_report_merge(filling->report, faults);
    return false;
}
