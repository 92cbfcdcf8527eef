/* Finds constants in the weights file, by the names that a graph gives or implies. A graph that has
 * no weights can get seeded random ones, so that it can be timed. */

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/element.h"
#include "base/random.h"
#include "formats/tensors/stored.h"
#include "graph/check.h"
#include "graph/setting.h"
#include "passes/lazy_constant.h"
#include "passes/validate/checker.h"

typedef struct random_weights {
    acl_lazy_constant lazy;
    acl_random random;
    float low, high;
} random_weights;

static void write_random(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    const random_weights self = *(const random_weights *)lazy;
    const acl_type type = lazy->type;
    acl_random random = acl_random_after(self.random, first);
    for (size_t i = 0; i < count; i++) {
        if (type == ACL_F32)
            ((float *)to)[i] = acl_random_float(&random, self.low, self.high);
        else if (type == ACL_F64)
            ((double *)to)[i] = acl_random_float(&random, self.low, self.high);
        else if (type == ACL_F16)
            ((uint16_t *)to)[i] = acl_float_to_half(acl_random_float(&random, self.low, self.high));
        else
            acl_store_integer(type, to, (int64_t)i,
                              acl_random_int(&random, 0, lazy->bits ? 7 : 127));
    }
}

static int bits_of(const acl_value *constant)
{
    return constant->declared ? constant->declared->bits : 0;
}

/* The same for the same name and descriptor, and of a size that keeps activations near 1: neither
 * infinities nor denormals, which would change the timings. */
static void give_random_weights(const acl_graph *graph, acl_value *constant)
{
    const char *name = constant->name;
    const acl_desc *desc = &constant->desc;
    if (!acl_type_is_float(desc->type) && desc->quant.count == 0 && !bits_of(constant)) {
        /* Plain integers may be indices, and 0 is always one. */
        void *zeros = acl_allocate_buffer(graph->arena, (uint64_t)acl_desc_bytes(desc));
        constant->data = memset(zeros, 0, (size_t)acl_desc_bytes(desc));
        return;
    }

    /* A vector is a variance or a gain, or else a bias. A matrix keeps the variance of its input.
     */
    float middle = 0, reach = 0.1F;
    if (desc->rank > 1)
        reach = sqrtf(3.0F / (float)ACL_MAX(acl_desc_span(desc, 1, desc->rank), 1));
    else if (!acl_ends_with(name, "bias") && !acl_ends_with(name, "mean"))
        middle = 1;
    const random_weights self = {{write_random, desc->type, .bits = bits_of(constant)},
                                 {acl_hash(ACL_HASH_SEED, name, strlen(name))},
                                 middle - reach,
                                 middle + reach};
    acl_set_lazy(graph, constant, acl_duplicate(graph->arena, &self, 1, sizeof self));
}

/* For all the suggestions of one validation. */
enum { MOST_NAMES_COMPARED = 200000 };

static bool reject(const acl_checker *checker, const acl_value *constant, const acl_node *node,
                   const char *words)
{
    if (node)
        return acl_reject(checker->report, node, NULL, "%s", words);
    return acl_report_error(checker->report, constant->where, "%s", words);
}

/* A checkpoint often has the same names under a prefix, such as "module." */
static acl_phrase suggest(acl_checker *checker, const char *name)
{
    const acl_weights *weights = checker->source->weights;
    acl_speller speller = {name};
    acl_phrase ending = acl_phrase_of(".%s", name);
    const char *prefixed = NULL;
    if (checker->names_compared > MOST_NAMES_COMPARED)
        return acl_speller_hint(&speller);
    checker->names_compared += weights->count;
    for (size_t i = 0; i < weights->count; i++) {
        const char *other = weights->tensors[i].name;
        if (checker->weights_used[i])
            continue;
        acl_speller_offer(&speller, other);
        if (!prefixed && acl_ends_with(other, ending.text))
            prefixed = other;
    }
    if (!speller.best)
        speller.best = prefixed;
    return acl_speller_hint(&speller);
}

static bool reject_missing(acl_checker *checker, const acl_value *constant, const acl_node *node)
{
    bool is_bias =
        node && acl_op_attribute(node->op, "bias") >= 0 && acl_ends_with(constant->name, ".bias");
    return reject(checker, constant, node,
                  acl_format(checker->graph->arena, "%s is missing from '%s'%s",
                             acl_value_phrase(constant).text, checker->source->weights->file,
                             is_bias ? "; if the layer has no bias, say `bias: false`"
                                     : suggest(checker, constant->name).text));
}

static bool needs_data(const acl_checker *checker, const acl_value *constant)
{
    return checker->validation->purpose == ACL_FOR_RUNNING ||
           acl_desc_count(&constant->desc) <= ACL_SMALL_TENSOR;
}

static void do_without(acl_checker *checker, acl_value *constant)
{
    if (!checker->validation->random_weights) {
        if (checker->missing_count++ == 0)
            checker->first_missing = constant;
    } else if (needs_data(checker, constant)) {
        give_random_weights(checker->graph, constant);
    }
}

/* What the file should hold for a constant, which `node`, if there is one, implied. */
static acl_desc stored_desc(const acl_value *constant, const acl_node *node)
{
    for (size_t i = 0; node && i < node->inputs.count; i++)
        if (acl_node_value(node, i) == constant &&
            (acl_op_operand(node->op, i)->flags & ACL_STORED_FLAT))
            return (acl_desc){constant->desc.type, 1, {acl_desc_count(&constant->desc)}};
    return constant->desc;
}

static bool take_packed(acl_checker *checker, acl_value *constant, const acl_named_tensor *stored)
{
    const acl_desc *desc = &constant->desc, packed = acl_packed_rows_desc(desc);
    if (stored->desc.type != packed.type || !acl_same_shape(&packed, &stored->desc))
        return acl_report_error(
            checker->report, constant->where,
            "'%s' is %s%s, two to a byte, so it must be stored as %s, but it is %s in '%s'",
            constant->name, acl_range_of(desc->type, 4).name,
            acl_phrase_ints(desc->shape, (size_t)desc->rank).text, acl_desc_phrase(&packed).text,
            acl_desc_phrase(&stored->desc).text, checker->source->weights->file);
    if (needs_data(checker, constant))
        acl_set_lazy(checker->graph, constant,
                     acl_unpacked_rows(checker->graph->arena, desc, stored));
    return true;
}

bool acl_find_weights(acl_checker *checker, acl_value *constant, const acl_node *node)
{
    const acl_weights *weights = checker->source->weights;
    const acl_desc *shaped = &constant->desc; /* random weights follow from their shape too */
    constant->key =
        acl_hash(ACL_HASH_WORDS(0, shaped->type), constant->name, strlen(constant->name));
    constant->key =
        acl_hash_words(constant->key, (const uint64_t *)shaped->shape, (size_t)shaped->rank);
    if (!weights) {
        do_without(checker, constant);
        return true;
    }
    const acl_named_tensor *stored = acl_map_get(&weights->by_name, constant->name);
    if (!stored)
        return reject_missing(checker, constant, node);
    checker->weights_used[stored - weights->tensors] = true;
    if (bits_of(constant))
        return take_packed(checker, constant, stored);

    const acl_desc wanted = stored_desc(constant, node), *desc = &wanted;
    bool both_float = acl_type_is_float(desc->type) && acl_type_is_float(stored->desc.type);
    if (!acl_same_shape(desc, &stored->desc) || (desc->type != stored->desc.type && !both_float))
        return reject(checker, constant, node,
                      acl_format(checker->graph->arena,
                                 "'%s' must be %s for the graph, but it is %s in '%s'",
                                 constant->name, acl_desc_phrase(desc).text,
                                 acl_desc_phrase(&stored->desc).text, weights->file));
    if (desc->type == stored->desc.type || needs_data(checker, constant))
        acl_take_stored(checker->graph, constant, stored);
    return true;
}

static bool may_look_at_operands(acl_checker *checker, const acl_node *node)
{
    int64_t indices = 0, scales = 0;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *value = acl_node_value(node, i);
        if (value && value->data && acl_op_operand(node->op, i)->types == ACL_INDEX_TYPES)
            indices += acl_desc_count(&value->desc);
        scales += value ? (int64_t)value->desc.quant.count : 0;
    }
    return acl_may_look_at(checker, node->where, indices, scales);
}

static const char *weight_name(const acl_checker *checker, const acl_node *node, size_t operand)
{
    return acl_format(checker->graph->arena, "%s.%s", node->name, node->op->operands[operand].name);
}

bool acl_check_with_weights(acl_checker *checker, acl_node *node)
{
    if (!may_look_at_operands(checker, node))
        return false;
    size_t first = node->inputs.count;
    for (size_t i = first; i < acl_op_operand_count(node->op); i++) {
        const acl_operand *operand = &node->op->operands[i];
        acl_desc desc = {0};
        acl_implied implied = operand->flags & ACL_WEIGHT
                                  ? node->op->imply(node, i, &desc, checker->report)
                                  : ACL_NOT_NEEDED;
        if (implied == ACL_CANNOT_IMPLY)
            return false;
        acl_value *constant = NULL;
        if (implied == ACL_IMPLIED) {
            if (!acl_desc_fits(&desc))
                return acl_reject(checker->report, node, NULL,
                                  "its %s, %s, is over the limit of %" PRId64 " bytes for a tensor",
                                  operand->name, acl_desc_phrase(&desc).text, ACL_MAX_TENSOR_BYTES);
            constant =
                acl_graph_add_constant(checker->graph, weight_name(checker, node, i), &desc, NULL);
            constant->where = node->where;
        }
        acl_node_add_input(node, constant);
    }
    node->implied_count = node->op->imply ? node->inputs.count - first : 0;
    if (!acl_node_check(node, checker->report))
        return false;

    /* The graph alone settles the node's results, so later nodes are checked whatever the file
     * says. */
    for (size_t i = first; i < node->inputs.count; i++)
        if (acl_node_value(node, i) && !acl_find_weights(checker, acl_node_value(node, i), node))
            break;
    return true;
}

static void report_missing(const acl_checker *checker)
{
    const acl_graph *source = checker->source;
    bool checking = checker->validation->purpose == ACL_FOR_CHECKING;
    if (checker->missing_count == 0 || source->weights_file) /* opening the file has told of it */
        return;
    const char *words =
        acl_format(checker->graph->arena, "the graph names no weights file for '%s'%s",
                   checker->first_missing->name,
                   checker->missing_count > 1
                       ? acl_phrase_of(" and %zu more tensors", checker->missing_count - 1).text
                       : "");
    acl_location where = {.source = source->source};
    if (checking)
        acl_report_warning(checker->report, where, "%s, so the weights are not checked", words);
    else
        acl_report_error(checker->report, where,
                         "%s; add `weights: FILE.safetensors`, or give the file as an option",
                         words);
}

/* A branch that is not taken is not checked, but at other sizes it reads its weights. */
static void count_branches_as_readers(acl_checker *checker, const acl_node_list *nodes,
                                      bool in_branch)
{
    const acl_weights *weights = checker->source->weights;
    for (size_t n = 0; n < nodes->count; n++) {
        const acl_node *node = nodes->items[n];
        for (size_t i = node->inputs.count; in_branch && i < acl_op_operand_count(node->op); i++) {
            const acl_named_tensor *stored =
                acl_map_get(&weights->by_name, weight_name(checker, node, i));
            if (stored)
                checker->weights_used[stored - weights->tensors] = true;
        }
        for (size_t i = 0; i < acl_op_attribute_count(node->op); i++)
            if (node->settings[i].branch)
                count_branches_as_readers(checker, &node->settings[i].branch->nodes, true);
    }
}

static bool may_be_unused(const acl_graph *source, const char *name)
{
    for (size_t i = 0; i < source->unused_weights.count; i++)
        if (fnmatch(source->unused_weights.items[i], name, 0) == 0)
            return true;
    return acl_ends_with(name, "num_batches_tracked");
}

static void report_unused(const acl_checker *checker)
{
    enum { MOST_NAMED = 3 };
    const acl_weights *weights = checker->source->weights;
    acl_phrase names = {""};
    size_t count = 0;
    for (size_t i = 0; i < weights->count; i++) {
        const char *name = weights->tensors[i].name;
        if (checker->weights_used[i] || may_be_unused(checker->source, name))
            continue;
        if (++count <= MOST_NAMED)
            acl_phrase_append(&names, "%s'%s'", count > 1 ? ", " : "", name);
    }
    if (count == 0)
        return;
    acl_location where = checker->source->weights_where;
    where.source = checker->source->source;
    acl_report_warning(checker->report, where, "%zu %s in '%s' %s unused: %s%s", count,
                       count == 1 ? "tensor" : "tensors", weights->file, count == 1 ? "is" : "are",
                       names.text, count > MOST_NAMED ? ", ..." : "");
}

void acl_report_on_weights(acl_checker *checker)
{
    if (!checker->source->weights) {
        report_missing(checker);
        return;
    }
    if (!acl_graph_is_known(checker->graph) || acl_report_errors(checker->report) > 0 ||
        !checker->has_news)
        return;
    if (checker->skipped_a_branch)
        count_branches_as_readers(checker, &checker->source->nodes, false);
    report_unused(checker);
}
