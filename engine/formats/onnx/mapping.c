/* Applies a row of the table to an ONNX node. */

#include <inttypes.h>
#include <string.h>

#include "base/element.h"
#include "formats/onnx/table.h"
#include "ops/registry.h"

static const acl_attribute *our_attribute(const acl_onnx_call *call, const char *key)
{
    return &call->node->op->attributes[acl_op_attribute(call->node->op, key)];
}

void acl_onnx_set_from(acl_onnx_call *call, const char *key, acl_onnx_item *item)
{
    if (!item)
        return;
    acl_arena *arena = call->reader->arena;
    acl_attribute_kind kind = our_attribute(call, key)->kind;
    bool real = kind == ACL_FLOAT || kind == ACL_FLOATS;
    bool list = kind == ACL_INTS || kind == ACL_FLOATS;
    bool constant = acl_onnx_is_constant(call->reader, item) && item->data;
    size_t count = constant ? (size_t)acl_desc_count(&item->desc) : 0;

    /* Validation says what is wrong with a constant that does not suit. */
    if (!constant || (!list && count != 1) || (!real && acl_type_is_float(item->desc.type))) {
        acl_node_set_from(call->node, key, acl_onnx_value(call->reader, item, key));
    } else if (real) {
        double *numbers = ACL_NEW_ARRAY(arena, double, count);
        for (size_t i = 0; i < count; i++)
            numbers[i] = acl_load(&item->desc, item->data, (int64_t)i);
        acl_import_floats(call->node, key, (acl_floats){numbers, count});
    } else {
        int64_t *numbers = ACL_NEW_ARRAY(arena, int64_t, count);
        for (size_t i = 0; i < count; i++)
            numbers[i] = acl_load_integer(item->desc.type, item->data, (int64_t)i);
        acl_import_ints(call->node, key, (acl_ints){numbers, count});
    }
}

void acl_onnx_set_word(acl_onnx_call *call, const char *key, const char *theirs, const char *word)
{
    /* Older opsets say "bilinear" and "bicubic" where the newer ones say "linear" and "cubic". */
    bool older = strcmp(word, "bilinear") == 0 || strcmp(word, "bicubic") == 0;
    if (!acl_import_word(call->node, key, older ? word + strlen("bi") : word))
        acl_onnx_refuse(call, "'%s' is '%s', and the engine has only %s", theirs, word,
                        acl_phrase_choices(our_attribute(call, key)->words).text);
}

/* ONNX gives some choices as words, and some by their number. */
static void copy_choice(acl_onnx_call *call, const acl_onnx_attribute *theirs, const char *key)
{
    const char *const *words = our_attribute(call, key)->words;
    for (int64_t i = 0; theirs->ints.count == 1 && words[i]; i++) {
        if (theirs->ints.items[0] == i) {
            acl_import_word(call->node, key, words[i]);
            return;
        }
    }
    acl_onnx_set_word(call, key, theirs->name, acl_onnx_take_word(call, theirs->name, words[0]));
}

static void copy_attribute(acl_onnx_call *call, const acl_onnx_attribute *theirs, const char *key)
{
    acl_node *node = call->node;
    switch (our_attribute(call, key)->kind) {
    case ACL_INT:
        acl_import_int(node, key, acl_onnx_take_int(call, theirs->name, 0));
        break;
    case ACL_FLAG:
        acl_import_int(node, key, acl_onnx_take_int(call, theirs->name, 0) != 0);
        break;
    case ACL_FLOAT:
        acl_import_float(node, key,
                         theirs->ints.count == 1 ? (double)theirs->ints.items[0]
                                                 : acl_onnx_take_float(call, theirs->name, 0));
        break;
    case ACL_FLOATS:
        if (theirs->floats.count == 0)
            acl_onnx_refuse(call, "'%s' must hold floats", theirs->name);
        acl_import_floats(node, key, (acl_floats){theirs->floats.items, theirs->floats.count});
        break;
    case ACL_CHOICE:
        copy_choice(call, theirs, key);
        break;
    default:
        acl_import_ints(node, key, acl_onnx_take_ints(call, theirs->name));
    }
}

static void apply_rule(acl_onnx_call *call, const acl_onnx_rule *rule)
{
    if (rule->input_since > 0 && call->opset >= rule->input_since) {
        acl_onnx_set_from(call, rule->ours, acl_onnx_take_input(call, (size_t)rule->input));
        return;
    }
    const acl_onnx_attribute *theirs = rule->theirs ? acl_onnx_take(call, rule->theirs) : NULL;
    if (theirs && rule->ours)
        copy_attribute(call, theirs, rule->ours);
}

void acl_onnx_apply_rules(acl_onnx_call *call)
{
    const acl_onnx_rule *rule = acl_onnx_row_find(call->source)->rules;
    for (; rule && (rule->theirs || rule->ours); rule++)
        apply_rule(call, rule);
}

/* It has no reason but that, unless it is no part of a neural network. */
static void refuse_unknown(acl_onnx_call *call)
{
    static const char *const for_text[] = {"RegexFullMatch", "StringConcat", "StringNormalizer",
                                           "StringSplit", "TfIdfVectorizer"};
    const acl_onnx_node *node = call->source;
    const char *purpose = NULL;
    if (strcmp(node->domain, "ai.onnx.ml") == 0)
        purpose = "classical machine learning";
    else if (strcmp(node->domain, "ai.onnx.preview.training") == 0)
        purpose = "training";
    for (size_t i = 0; i < ACL_COUNT(for_text) && !*node->domain; i++)
        if (strcmp(node->op_type, for_text[i]) == 0)
            purpose = "text";
    if (purpose)
        acl_onnx_refuse(
            call,
            "it is one of ONNX's operators for %s, and the engine is for running neural networks",
            purpose);
    call->refused = true;
}

void acl_onnx_map(acl_onnx_call *call)
{
    const acl_onnx_node *source = call->source;
    const acl_onnx_row *row = acl_onnx_row_find(source);
    if (!row) {
        refuse_unknown(call);
        return;
    }
    if (call->opset < ACL_MAX(row->since, 1)) {
        acl_onnx_refuse(call,
                        "the engine reads it from opset %d on, to which onnx.version_converter can "
                        "bring the file",
                        ACL_MAX(row->since, 1));
        return;
    }
    if (call->opset < 6) /* a hint about memory */
        acl_onnx_take(call, "consumed_inputs");

    if (row->op)
        acl_onnx_begin(call, row->op);
    size_t operands =
        row->operands == ACL_ONNX_ALL_INPUTS ? source->inputs.count : (size_t)row->operands;
    for (size_t i = 0; i < operands; i++)
        acl_onnx_add_operand(call, acl_onnx_take_input(call, i));
    acl_onnx_apply_rules(call);
    if (row->formula) {
        acl_onnx_bind(call, row->signature);
        acl_onnx_result(call, 0, row->formula);
    }
    if (row->function)
        row->function(call);
    acl_onnx_refuse_the_untaken(call);
}
