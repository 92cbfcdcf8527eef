/* Spells what decides a node's speed: "relu(f32[1,8]) -> f32[1,8]", and then its settings.
 *
 * Tuning files hold these, so another spelling would orphan their entries. Absent operands at the
 * end and settings at their defaults are left out, and settings are sorted, so that an operator's
 * tables can grow. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/strips.h"
#include "backends/opencl/tuning/tuning.h"
#include "graph/setting.h"

static const char *value_text(acl_arena *arena, const acl_value *value)
{
    if (!value)
        return "none";
    const acl_desc *desc = &value->desc;
    const char *scales = desc->quant.count > 1 ? "per-channel " : "quantised ";
    const bool is_narrow = acl_has_strip_blocks(value, 0) || acl_has_strip_blocks(value, 1);
    const acl_weight_blocks *blocks = is_narrow ? acl_blocks_of(value) : NULL;
    const char *constant = !blocks ? "const " : blocks->codes->bits ? "4-bit " : "8-bit ";
    return acl_format(arena, "%s%s%s%s", acl_value_is_constant(value) ? constant : "",
                      desc->quant.count ? scales : "", acl_type_name(desc->type),
                      acl_phrase_ints(desc->shape, (size_t)desc->rank).text);
}

static double number_at(const acl_setting *setting, size_t index)
{
    return setting->floats ? setting->floats[index] : (double)setting->ints[index];
}

/* A list of equal numbers is spelt as one, as a graph may write it. NULL for a default. */
static const char *numbers_text(acl_arena *arena, const acl_setting *setting, const char *fallback)
{
    size_t count = 1;
    for (size_t i = 1; i < setting->count; i++)
        if (number_at(setting, i) != number_at(setting, 0))
            count = setting->count;
    double usual;
    if (count == 1 && fallback && acl_parse_float(fallback, &usual) &&
        (float)usual == (float)number_at(setting, 0))
        return NULL;

    acl_phrase text = {""};
    for (size_t i = 0; i < count; i++) {
        if (setting->floats)
            acl_phrase_append(&text, "%s%g", i ? "," : "", setting->floats[i]);
        else
            acl_phrase_append(&text, "%s%" PRId64, i ? "," : "", setting->ints[i]);
    }
    return acl_format(arena, "%s", text.text);
}

/* NULL if it has no value, or its default. */
static const char *setting_text(acl_arena *arena, const acl_attribute *attribute,
                                const acl_setting *setting)
{
    const char *fallback = attribute->fallback;
    if (attribute->words && setting->choice != ACL_NO_CHOICE) {
        const char *word = attribute->words[setting->choice];
        return fallback && acl_same_word(word, fallback) ? NULL : word;
    }
    if (setting->count == 0 || !(setting->ints || setting->floats))
        return NULL;
    if (attribute->kind != ACL_FLAG)
        return numbers_text(arena, setting, fallback);
    bool usual = false;
    if (fallback)
        acl_parse_bool(fallback, &usual);
    if (usual == (number_at(setting, 0) != 0))
        return NULL;
    return usual ? "false" : "true";
}

/* These only repeat the weights' shape, and so some formats give them and others do not. */
static bool describes_weights(const acl_op *op, const char *name)
{
    return op->imply && (strcmp(name, "filters") == 0 || strcmp(name, "kernel") == 0 ||
                         strcmp(name, "units") == 0);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *with_settings(acl_arena *arena, const char *text, const acl_node *node)
{
    const size_t most = acl_op_attribute_count(node->op);
    const char **words = ACL_NEW_ARRAY(arena, const char *, most + 1);
    size_t count = 0;
    for (size_t i = 0; i < most; i++) {
        const acl_attribute *attribute = &node->op->attributes[i];
        const char *value = setting_text(arena, attribute, &node->settings[i]);
        if (value && !describes_weights(node->op, attribute->name))
            words[count++] = acl_format(arena, "%s=%s", attribute->name, value);
    }
    qsort(words, count, sizeof *words, compare_texts);
    for (size_t i = 0; i < count; i++)
        text = acl_format(arena, "%s %s", text, words[i]);
    return text;
}

/* Each longer text takes the place of the one before, as a node may have thousands of operands. */
static const char *with_value(acl_arena *arena, acl_arena **holder, const char *text,
                              const char *separator, const acl_value *value)
{
    acl_arena *next = acl_arena_child(arena);
    text = acl_format(next, "%s%s%s", text, separator, value_text(next, value));
    acl_arena_destroy(*holder);
    *holder = next;
    return text;
}

const char *acl_cl_signature(acl_arena *arena, const acl_node *node)
{
    size_t operands = node->inputs.count;
    while (operands > 1 && !acl_node_value(node, operands - 1))
        operands--;

    acl_arena *holder = NULL;
    const char *text = node->op->name;
    for (size_t i = 0; i < ACL_MAX(operands, 1U); i++)
        text = with_value(arena, &holder, text, i ? ", " : "(", acl_node_value(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        text = with_value(arena, &holder, text, i ? ", " : ") -> ", node->outputs.items[i]);
    text = acl_format(arena, "%s", with_settings(holder, text, node));
    acl_arena_destroy(holder);
    return text;
}
