/* Finds the output that is meant, and the others that belong to it. */

#include "tools/import/outputs.h"

#include <string.h>

#include "vision/results/classes.h"

/* ---- What the model itself tells ------------------------------------------------------------ */

static bool is_one_of(const acl_node *node, const char *const *names)
{
    for (; node && *names; names++)
        if (strcmp(node->op->name, *names) == 0)
            return true;
    return false;
}

const acl_value *import_origin_of(const acl_graph *graph, size_t output)
{
    static const char *const movers[] = {"identity",  "reshape",    "flatten",    "squeeze",
                                         "unsqueeze", "concat",     "transpose",  "cast",
                                         "quantize",  "requantize", "dequantize", NULL};
    const acl_value *value = graph->outputs.items[output].value;
    while (is_one_of(value->producer, movers) && acl_node_value(value->producer, 0))
        value = acl_node_value(value->producer, 0);
    return value;
}

bool import_holds_probabilities(const acl_graph *graph, size_t output)
{
    return is_one_of(import_origin_of(graph, output)->producer,
                     (const char *[]){"softmax", "sigmoid", NULL});
}

size_t import_postprocessed(const acl_graph *graph, size_t result)
{
    size_t i = 0;
    for (; i < graph->outputs.count; i++) {
        const acl_value *value = import_origin_of(graph, i);
        const acl_node *node = value->producer;
        if (is_one_of(node, (const char *[]){"detection_postprocess", NULL}) &&
            result < node->outputs.count && node->outputs.items[result] == value)
            break;
    }
    return i;
}

const acl_desc *import_desc_of(const import_output *self, size_t output)
{
    const acl_value *value =
        output < self->checked->outputs.count ? self->checked->outputs.items[output].value : NULL;
    return value && value->known ? &value->desc : NULL;
}

/* How many numbers an output would have for each box; 0 if it is not shaped for boxes. */
static int64_t width_of(const import_output *self, size_t output)
{
    const acl_desc *desc = import_desc_of(self, output);
    return desc && desc->rank == 3 ? desc->shape[2] : 0;
}

bool import_may_hold_classes(const import_output *self, size_t output)
{
    const acl_desc *desc = import_desc_of(self, output);
    return !desc || acl_class_items(desc) > 0;
}

/* ---- Choosing outputs ----------------------------------------------------------------------- */

bool import_find_named(import_output *self, const char *wanted)
{
    acl_phrase names = {""};
    for (self->index = 0; self->index < self->graph->outputs.count; self->index++) {
        const char *name = self->graph->outputs.items[self->index].name;
        if (strcmp(name, wanted) == 0)
            return true;
        acl_phrase_append(&names, "%s'%s'", self->index ? ", " : "", name);
    }
    return acl_report_error(self->filling->report, (acl_location){.source = self->graph->source},
                            "there is no output '%s'; it has %s", wanted, names.text);
}

/* The one that the graph declares already. Failing that, boxes are in the first table of 4 numbers
 * a row, or else in the widest table; classes are in the first output that can hold them; and
 * anything else is in the first output. */
void import_guess_output(import_output *self, bool wants_boxes, bool wants_classes)
{
    const acl_graph *graph = self->graph;
    const char *scores = import_result_flag(self->filling, "scores");
    int64_t best = 0;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_presentation *said = &graph->outputs.items[i].presentation;
        int64_t width =
            wants_boxes ? width_of(self, i) : wants_classes && import_may_hold_classes(self, i);
        int64_t likelihood = said->spec || said->labels || said->softmax ? INT64_MAX
                             : width == 4                                ? INT64_MAX - 1
                                                                         : width;
        if (likelihood > best && !(scores && strcmp(scores, graph->outputs.items[i].name) == 0)) {
            best = likelihood;
            self->index = i;
        }
    }
}

static acl_result_spec *own_spec(const import_output *self)
{
    acl_result_spec *spec =
        acl_duplicate(self->graph->arena, import_shown(self)->spec, 1, sizeof *spec);
    import_shown(self)->spec = spec;
    return spec;
}

void import_name_output(const import_output *self, acl_key key, size_t output)
{
    acl_result_spec *spec = own_spec(self);
    if (!spec->keys[key].given && output < self->graph->outputs.count)
        spec->keys[key] = (acl_key_value){true, spec->where, output};
}

void import_guess_scores(const import_output *self)
{
    size_t coding = acl_key_choice(import_shown(self)->spec, ACL_KEY_DECODE, ACL_BOXES_CORNERS);
    bool are_apart = width_of(self, self->index) == 4 || coding >= ACL_BOXES_SSD;
    bool is_yolo = coding >= ACL_BOXES_YOLOV5 && coding <= ACL_BOXES_YOLOX;
    if (self->graph->outputs.count == 2 && are_apart && !is_yolo)
        import_name_output(self, ACL_KEY_SCORES, 1 - self->index);
}
