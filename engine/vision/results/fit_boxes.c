/* Checks an output's `boxes` against its tensors, and finds where each box's numbers lie. */

#include <inttypes.h>

#include "base/element.h"
#include "vision/results/anchors.h"

/* A table with more numbers for each box than this, and fewer boxes, is probably transposed. */
#define MOST_LIKELY_FIELDS 256

static const char *coding_word(const acl_decoder *decoder)
{
    return acl_result_keys(ACL_OUTPUT_BOXES)->words[decoder->coding];
}

static bool is_given(const acl_fitting *fitting, acl_key key)
{
    return fitting->spec->keys[key].given;
}

static const acl_output *output_at(const acl_fitting *fitting, acl_key key)
{
    return &fitting->graph->outputs.items[fitting->spec->keys[key].choice];
}

static bool check_keys(const acl_fitting *fitting)
{
    bool sound = true;
    for (const acl_key_row *row = acl_result_keys(ACL_OUTPUT_BOXES); row->name; row++) {
        if (!is_given(fitting, row->key))
            continue;
        bool lays_anchors = row->key >= ACL_KEY_STRIDES && row->key <= ACL_KEY_ASPECT_RATIOS;
        if (row->codings && !(row->codings >> fitting->decoder->coding & 1))
            sound = acl_misfit(fitting, row->key,
                               "`decode: %s` has no use for `%s`; remove it, or change `decode`",
                               coding_word(fitting->decoder), row->name);
        else if (lays_anchors && is_given(fitting, ACL_KEY_ANCHORS))
            sound = acl_misfit(fitting, row->key,
                               "`%s` makes anchors, but `anchors` gives them; keep one of the two",
                               row->name);
        else if (row->form == ACL_FORM_OUTPUT && output_at(fitting, row->key) == fitting->output)
            sound = acl_misfit(fitting, row->key,
                               "`%s` names the boxes themselves; name another value, or remove it",
                               row->name);
        else if (row->form == ACL_FORM_OUTPUT)
            sound &= output_at(fitting, row->key)->value->known;
    }
    if (sound && is_given(fitting, ACL_KEY_CLASSES) && !is_given(fitting, ACL_KEY_SCORES))
        return acl_misfit(fitting, ACL_KEY_CLASSES,
                          "`classes` needs `scores`, the value with each box's score");
    return sound;
}

static bool in_columns(const acl_decoder *decoder)
{
    size_t usual = decoder->coding == ACL_BOXES_YOLOV8 ? ACL_BOXES_IN_COLUMNS : ACL_BOXES_IN_ROWS;
    return acl_key_choice(decoder->spec, ACL_KEY_LAYOUT, usual) == ACL_BOXES_IN_COLUMNS;
}

static acl_box_table table_of(const acl_decoder *decoder, size_t output, int64_t fields)
{
    bool columns = in_columns(decoder);
    return (acl_box_table){output, fields, .item_step = decoder->box_count * fields,
                           .box_step = columns ? 1 : fields,
                           .field_step = columns ? decoder->box_count : 1};
}

static acl_box_table part_of(acl_box_table table, int64_t first, int64_t fields)
{
    table.start = first * table.field_step;
    table.fields = fields;
    return table;
}

static bool find_places(const acl_fitting *fitting)
{
    acl_decoder *decoder = fitting->decoder;
    const acl_desc *desc = fitting->desc;
    bool columns = in_columns(decoder);
    int first = desc->rank > 2;
    if (desc->rank < 2 || desc->type == ACL_BOOL)
        return acl_misfit(fitting, ACL_KEY_DECODE,
                          "%s cannot hold boxes, which need numbers shaped like %s; reshape it, or "
                          "change `from`",
                          acl_desc_phrase(desc).text,
                          columns ? "[batch, numbers, boxes]" : "[batch, boxes, numbers]");
    int64_t fields = desc->shape[columns ? first : desc->rank - 1];
    decoder->items = first ? desc->shape[0] : 1;
    decoder->box_count = acl_desc_span(desc, first + columns, desc->rank - !columns);
    decoder->places = table_of(decoder, decoder->output, fields);
    if (ACL_MAX(decoder->box_count, fields) > INT32_MAX)
        return acl_misfit(fitting, ACL_KEY_DECODE, "%s is over the limit of %d boxes or classes",
                          acl_desc_phrase(desc).text, INT32_MAX);
    if (is_given(fitting, ACL_KEY_LAYOUT) ||
        fields <= ACL_MAX(decoder->box_count, MOST_LIKELY_FIELDS))
        return true;
    const char *by_rows = acl_fills_yolox_grids(decoder, fields) ? "yolox" : "yolov5";
    return acl_misfit(fitting, ACL_KEY_DECODE,
                      "`decode: %s` reads %s as %" PRId64 " boxes of %" PRId64
                      " numbers each; try `decode: %s`, or say `layout: %s` if each box is a %s",
                      coding_word(decoder), acl_desc_phrase(desc).text, decoder->box_count, fields,
                      columns ? by_rows : "yolov8", columns ? "rows" : "columns",
                      columns ? "row" : "column");
}

/* The scores follow each box's place, in the same tensor. */
static bool find_own_scores(const acl_fitting *fitting)
{
    acl_decoder *decoder = fitting->decoder;
    const acl_box_table whole = decoder->places;
    int64_t extras = (int64_t)acl_key_number(fitting->spec, ACL_KEY_EXTRAS, 0, 0);
    int64_t left = whole.fields - 4 - extras;
    const char *wanted = "4 for its place and 1 for each class";
    if (decoder->coding == ACL_BOXES_CORNERS) {
        wanted = "4 for its place, a score and perhaps a class";
        decoder->scores = part_of(whole, 4, left == 1 || left == 2);
        decoder->indices = part_of(whole, 5, left == 2);
    } else if (decoder->coding == ACL_BOXES_YOLOV5 || decoder->coding == ACL_BOXES_YOLOX) {
        wanted = "4 for its place, 1 for objectness and 1 for each class";
        decoder->objectness = part_of(whole, 4, 1);
        decoder->scores = part_of(whole, 5, left - 1);
    } else {
        decoder->scores = part_of(whole, 4, left);
    }
    if (decoder->scores.fields > 0)
        return true;
    bool may_be_apart = !decoder->objectness.fields && decoder->coding != ACL_BOXES_YOLOV8;
    return acl_misfit(fitting, extras ? ACL_KEY_EXTRAS : ACL_KEY_DECODE,
                      "%s has %" PRId64 " numbers for each box, but `decode: %s` needs %s%s; %s",
                      acl_desc_phrase(fitting->desc).text, whole.fields, coding_word(decoder),
                      wanted, extras ? ", before the `extras`" : "",
                      may_be_apart ? "name the value that holds the scores in `scores`, or change "
                                     "`decode`"
                                   : "change `decode` or `layout`");
}

/* The table in another output, which has one number for each box, or one for each box and class. */
static bool find_table(const acl_fitting *fitting, acl_key key, bool by_class, acl_box_table *table)
{
    const acl_decoder *decoder = fitting->decoder;
    const acl_output *other = output_at(fitting, key);
    const acl_desc *desc = &other->value->desc;
    bool columns = in_columns(decoder);
    int first = fitting->desc->rank > 2;
    int64_t fields = 0;
    if (desc->rank > first && (!first || desc->shape[0] == decoder->items)) {
        if (acl_desc_span(desc, first, desc->rank) == decoder->box_count)
            fields = 1;
        else if (by_class &&
                 acl_desc_span(desc, first + columns, desc->rank - !columns) == decoder->box_count)
            fields = desc->shape[columns ? first : desc->rank - 1];
    }
    *table = table_of(decoder, fitting->spec->keys[key].choice, fields);
    return (fields > 0 && fields <= INT32_MAX) ||
           acl_misfit(fitting, key,
                      "'%s' is %s, but the boxes are %s, so it needs %s for each of %" PRId64
                      " boxes; name another value, or reshape it",
                      other->name, acl_desc_phrase(desc).text, acl_desc_phrase(fitting->desc).text,
                      by_class ? "a score, or one for each class," : "1 number",
                      decoder->box_count);
}

static bool find_other_scores(const acl_fitting *fitting)
{
    acl_decoder *decoder = fitting->decoder;
    bool has_indices = is_given(fitting, ACL_KEY_CLASSES);
    if (decoder->places.fields < 4)
        return acl_misfit(fitting, ACL_KEY_DECODE,
                          "%s has %" PRId64 " numbers for each box, whose place needs 4; change "
                          "`layout`, or swap `from` and `scores`",
                          acl_desc_phrase(fitting->desc).text, decoder->places.fields);
    bool sound = find_table(fitting, ACL_KEY_SCORES, !has_indices, &decoder->scores);
    return (!has_indices || find_table(fitting, ACL_KEY_CLASSES, false, &decoder->indices)) &&
           sound;
}

static bool check_count(const acl_fitting *fitting)
{
    if (!is_given(fitting, ACL_KEY_COUNT))
        return true;
    const acl_output *count = output_at(fitting, ACL_KEY_COUNT);
    return acl_desc_count(&count->value->desc) == fitting->decoder->items ||
           acl_misfit(fitting, ACL_KEY_COUNT,
                      "'%s' is %s, but `count` needs 1 number for each item of a batch of %" PRId64
                      "; name another value",
                      count->name, acl_desc_phrase(&count->value->desc).text,
                      fitting->decoder->items);
}

static bool settle_classes(const acl_fitting *fitting)
{
    acl_decoder *decoder = fitting->decoder;
    int64_t classes = decoder->classes = decoder->indices.fields ? 0 : decoder->scores.fields;
    if (classes < 2 && acl_key_choice(fitting->spec, ACL_KEY_ACTIVATION, 0) == ACL_SCORES_SOFTMAX)
        return acl_misfit(fitting, ACL_KEY_ACTIVATION,
                          "each box has 1 score, whose softmax is always 1; use `sigmoid`");
    if (!is_given(fitting, ACL_KEY_BACKGROUND))
        return true;
    int64_t given = (int64_t)acl_key_number(fitting->spec, ACL_KEY_BACKGROUND, 0, 0);
    decoder->background = given < 0 ? classes - 1 : given;
    if (classes == 0)
        return given >= 0 ||
               acl_misfit(fitting, ACL_KEY_BACKGROUND,
                          "the classes are given as indices, so none is the last; give its index");
    if (classes == 1)
        return acl_misfit(fitting, ACL_KEY_BACKGROUND,
                          "there is 1 class, so nothing else would be left; remove `background`");
    return given < classes || acl_misfit(fitting, ACL_KEY_BACKGROUND,
                                         "`background` is %" PRId64 ", but there are %" PRId64
                                         " classes; give an index from 0, or -1 for the last",
                                         given, classes);
}

/* They are copied, because the constants that no step reads are let go. */
static bool take_anchors(const acl_fitting *fitting, const acl_value *anchors)
{
    acl_decoder *decoder = fitting->decoder;
    const acl_desc *desc = &anchors->desc;
    if (!anchors->known)
        return false;
    if (desc->rank < 2 || desc->shape[desc->rank - 1] != 4 ||
        acl_desc_count(desc) != 4 * decoder->box_count)
        return acl_misfit(fitting, ACL_KEY_ANCHORS,
                          "%s does not fit the boxes, %s; give a centre and a size for each, as "
                          "[%" PRId64 ",4]",
                          acl_value_phrase(anchors).text, acl_desc_phrase(fitting->desc).text,
                          decoder->box_count);
    if (!anchors->data) /* it is being checked without its weights */
        return true;
    float *copy = ACL_NEW_ARRAY(fitting->graph->arena, float, (size_t)acl_desc_count(desc));
    for (int64_t i = 0; i < 4 * decoder->box_count; i++)
        copy[i] = (float)acl_load(desc, anchors->data, i);
    decoder->anchors = copy;
    return true;
}

static bool check_anchor_count(const acl_fitting *fitting)
{
    const acl_decoder *decoder = fitting->decoder;
    int64_t count = acl_anchor_count(decoder);
    return count == decoder->box_count ||
           acl_misfit(fitting, ACL_KEY_STRIDES,
                      "%s has %" PRId64 " boxes, but strides of %s make %" PRId64
                      " on an input of %d by %d; give the model's own `strides`%s",
                      acl_desc_phrase(fitting->desc).text, decoder->box_count,
                      acl_strides_phrase(decoder).text, count, decoder->input_width,
                      decoder->input_height,
                      decoder->coding == ACL_BOXES_YOLOX ? ", or change `decode`"
                                                         : ", or its `anchors` as a constant");
}

bool acl_fit_boxes(const acl_fitting *fitting, const acl_value *anchors)
{
    acl_decoder *decoder = fitting->decoder;
    decoder->coding = (acl_box_coding)acl_key_choice(fitting->spec, ACL_KEY_DECODE, 0);
    if (decoder->input_width == 0)
        return acl_misfit(
            fitting, ACL_KEY_DECODE,
            "boxes lie on a picture, but no input takes one; give one an `image` key");
    if (!check_keys(fitting) || !find_places(fitting))
        return false;
    bool sound =
        is_given(fitting, ACL_KEY_SCORES) ? find_other_scores(fitting) : find_own_scores(fitting);
    sound = sound && settle_classes(fitting);
    sound &= check_count(fitting);
    if (acl_has_anchors(decoder))
        sound &= anchors ? take_anchors(fitting, anchors) : check_anchor_count(fitting);
    return sound;
}
