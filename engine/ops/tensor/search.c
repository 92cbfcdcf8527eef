/* non_zero, compress and unique: results that are as long as what a search of the data finds. */

#include <inttypes.h>

#include "graph/check.h"
#include "ops/common/lines.h"
#include "ops/common/movement.h"
#include "ops/common/sort.h"
#include "ops/registry.h"

#define PLAIN_TYPES (ACL_NUMBER_TYPES | ACL_TYPE_BIT(ACL_BOOL))

/* ---- non_zero -------------------------------------------------------------------------------- */

/* The bits of an element that are clear in a zero: all but a float's sign. */
static uint64_t magnitude_bits(acl_type type)
{
    return UINT64_MAX >> (64 - 8 * acl_type_size(type) + acl_type_is_float(type));
}

static inline bool is_set(const void *data, int64_t index, size_t size, uint64_t bits)
{
    uint8_t byte;
    uint16_t half;
    uint32_t word;
    uint64_t wide;
    void *element = size == 1   ? (void *)&byte
                    : size == 2 ? (void *)&half
                    : size == 4 ? (void *)&word
                                : (void *)&wide;
    acl_move_element(element, 0, data, index, size);
    return ((size == 1 ? byte : size == 2 ? half : size == 4 ? word : wide) & bits) != 0;
}

enum { BLOCK = 16 }; /* elements */

static inline bool is_any_set(const void *data, int64_t first, size_t size, uint64_t bits)
{
    uint64_t any = 0, word;
#pragma GCC unroll 16
    for (size_t i = 0; i < BLOCK * size / sizeof word; i++) {
        acl_move_element(&word, 0, (const char *)data + (size_t)first * size, (int64_t)i,
                         sizeof word);
        any |= word;
    }
    for (size_t width = 32; width >= 8 * size; width /= 2)
        any |= any >> width;
    return (any & bits) != 0;
}

/* It is inlined for each size, and skips blocks of zeros. In the others, a place is written before
 * it is known to count, which spares a branch that no processor could predict. */
__attribute__((always_inline)) static inline int64_t
scan(const void *data, int64_t count, size_t size, uint64_t bits, int64_t *places, int64_t expected)
{
    int64_t found = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t end = ACL_MIN(first + BLOCK, count);
        if (end == first + BLOCK && !is_any_set(data, first, size, bits))
            continue;
        for (int64_t i = first; !places && i < end; i++)
            found += is_set(data, i, size, bits);
        for (int64_t i = first; places && i < end && found < expected; i++) {
            places[found] = i;
            found += is_set(data, i, size, bits);
        }
    }
    return found;
}

/* Counts the elements that are not zero, or lists the first `expected` of them in `places`. */
static int64_t find_non_zero(const acl_desc *desc, const void *data, int64_t *places,
                             int64_t expected)
{
    const int64_t count = acl_desc_count(desc);
    const uint64_t bits = magnitude_bits(desc->type);
    switch (acl_type_size(desc->type)) {
    case 1:
        return scan(data, count, 1, bits, places, expected);
    case 2:
        return scan(data, count, 2, bits, places, expected);
    case 4:
        return scan(data, count, 4, bits, places, expected);
    default:
        return scan(data, count, 8, bits, places, expected);
    }
}

static int64_t count_non_zero(const acl_node *node, size_t operand)
{
    const acl_value *value = acl_node_value(node, operand);
    return value->data ? find_non_zero(&value->desc, value->data, NULL, 0)
                       : acl_trial_count(node, acl_desc_count(&value->desc));
}

static bool infer_non_zero(acl_node *node, acl_report *report)
{
    (void)report;
    *acl_node_output(node, 0) = (acl_desc){
        .type = ACL_I64,
        .rank = 2,
        .shape = {acl_node_input(node, 0)->rank, count_non_zero(node, 0)},
    };
    return true;
}

/* The first row takes the flat places, and each later axis is then divided out of it. */
static void non_zero(const acl_node *node, const acl_data *data)
{
    const acl_desc *x = acl_node_input(node, 0);
    const int64_t count = acl_node_output(node, 0)->shape[1];
    int64_t *places = data->outputs[0];
    find_non_zero(x, data->inputs[0], places, count);
    for (int axis = x->rank - 1; axis > 0; axis--) {
        const int64_t extent = x->shape[axis];
        int64_t *row = places + axis * count;
        for (int64_t i = 0, line = 0; i < count; i++) {
            if (places[i] - line * extent >= extent)
                line = places[i] / extent;
            row[i] = places[i] - line * extent;
            places[i] = line;
        }
    }
}

static const acl_operand non_zero_operands[] = {
    {"x", PLAIN_TYPES, 0, "Of any shape. NaN is not zero."},
    {0},
};

const acl_op acl_op_non_zero = {
    .name = "non_zero",
    .doc = "The indices of the elements that are not zero, in row-major order, as "
           "i64[rank, found].",
    .operands = non_zero_operands,
    .flags = ACL_OP_SIZED_BY_DATA,
    .infer = infer_non_zero,
    .reference = non_zero,
};

/* ---- The slices that compress and unique choose among ---------------------------------------- */

static bool validate_slices(const acl_node *node, acl_report *report)
{
    return !acl_node_has(node, "axis") || acl_require_axis(node, report);
}

static acl_lines slices_of(const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0);
    return acl_node_has(node, "axis") ? acl_lines_along(x, acl_node_axis(node))
                                      : acl_lines_across(x, 0, x->rank);
}

static acl_desc desc_of_slices(const acl_node *node, int64_t count)
{
    acl_desc result = *acl_node_input(node, 0);
    if (!acl_node_has(node, "axis"))
        return (acl_desc){result.type, 1, {count}, result.quant};
    result.shape[acl_node_axis(node)] = count;
    return result;
}

static inline void copy_sized(void *target, const void *source, const acl_lines *slices,
                              const int64_t *places, int64_t count, size_t bytes)
{
    for (int64_t outer = 0; outer < slices->outer; outer++)
        for (int64_t i = 0; i < count; i++)
            acl_move_element(target, outer * count + i, source, outer * slices->extent + places[i],
                             bytes);
}

static void copy_slices(const acl_node *node, const acl_data *data, const int64_t *places,
                        int64_t count)
{
    const acl_lines slices = slices_of(node);
    const size_t bytes = (size_t)slices.inner * acl_type_size(acl_node_input(node, 0)->type);
    if (bytes == sizeof(float))
        copy_sized(data->outputs[0], data->inputs[0], &slices, places, count, sizeof(float));
    else if (bytes == sizeof(int64_t))
        copy_sized(data->outputs[0], data->inputs[0], &slices, places, count, sizeof(int64_t));
    else if (bytes == 1)
        copy_sized(data->outputs[0], data->inputs[0], &slices, places, count, 1);
    else if (bytes > 0)
        copy_sized(data->outputs[0], data->inputs[0], &slices, places, count, bytes);
}

/* ---- compress -------------------------------------------------------------------------------- */

enum { CONDITION = 1 };

static bool validate_compress(const acl_node *node, acl_report *report)
{
    if (!validate_slices(node, report) || !acl_require_rank(node, CONDITION, 1, 1, report))
        return false;
    const int axis =
        acl_node_has(node, "axis") ? acl_node_axis(node) : acl_node_input(node, 0)->quant.axis;
    return acl_require_scales_stay(node, axis, report);
}

static bool infer_compress(acl_node *node, acl_report *report)
{
    const acl_value *condition = acl_node_value(node, CONDITION);
    const int64_t extent = slices_of(node).extent;
    for (int64_t i = extent; condition->data && i < condition->desc.shape[0]; i++)
        if (is_set(condition->data, i, 1, UINT64_MAX))
            return acl_reject_operand(
                report, node, CONDITION, "element %" PRId64 " of %s is true, but %s has only %s", i,
                acl_operand_phrase(node, CONDITION).text, acl_operand_phrase(node, 0).text,
                acl_count_phrase(extent, acl_node_has(node, "axis") ? "slice" : "element").text);

    const int64_t found = count_non_zero(node, CONDITION), count = ACL_MIN(found, extent);
    *acl_node_output(node, 0) = desc_of_slices(node, count);
    ACL_SET_PARAMS(node, count);
    node->scratch_bytes = count * (int64_t)sizeof(int64_t);
    return true;
}

static void compress(const acl_node *node, const acl_data *data)
{
    const int64_t count = *(const int64_t *)node->params;
    find_non_zero(acl_node_input(node, CONDITION), data->inputs[CONDITION], data->scratch, count);
    copy_slices(node, data, data->scratch, count);
}

static const acl_operand compress_operands[] = {
    {"x", ACL_ALL_TYPES, 0, "The result keeps its type and its quantisation."},
    {"condition", ACL_TYPE_BIT(ACL_BOOL), 0,
     "A vector: whether to keep each slice. Those past its end are dropped."},
    {0},
};

static const acl_attribute slice_attributes[] = {
    {"axis", ACL_INT, 0, NULL, "The axis to choose along. Without it, x is flattened first."},
    {0},
};

const acl_op acl_op_compress = {
    .name = "compress",
    .doc = "The slices along an axis for which a condition is true.",
    .operands = compress_operands,
    .attributes = slice_attributes,
    .flags = ACL_OP_SIZED_BY_DATA,
    .validate = validate_compress,
    .infer = infer_compress,
    .reference = compress,
};

/* ---- unique ---------------------------------------------------------------------------------- */

enum { VALUES, FIRSTS, INVERSE, COUNTS, UNIQUE_RESULTS };

typedef struct unique_params {
    int64_t count;
    int64_t *results[UNIQUE_RESULTS]; /* all but the values */
} unique_params;

/* Of element `column` of a slice. */
static uint64_t key_in_slice(const acl_value *x, const acl_lines *slices, int64_t slice,
                             int64_t column)
{
    const int64_t index =
        acl_line_count(slices) == 1 ? slice : acl_line_element(slices, column, slice);
    return acl_element_key(x->desc.type, x->data, index);
}

/* A stable sort by each column in turn, from the last, leaves them in lexicographic order. */
static acl_keyed *sort_slices(acl_arena *arena, const acl_value *x, const acl_lines *slices)
{
    acl_keyed *order = acl_allocate_buffer(arena, 2 * (uint64_t)slices->extent * sizeof *order);
    for (int64_t i = 0; i < slices->extent; i++)
        order[i] = (acl_keyed){.index = i};
    for (int64_t column = acl_line_count(slices) - 1; column >= 0; column--) {
        for (int64_t i = 0; i < slices->extent; i++)
            order[i].key = key_in_slice(x, slices, order[i].index, column);
        acl_sort_keyed(order, order + slices->extent, (size_t)slices->extent);
    }
    return order;
}

/* Their keys are those of the first column. */
static bool are_equal(const acl_value *x, const acl_lines *slices, acl_keyed a, acl_keyed b)
{
    bool equal = a.key == b.key;
    for (int64_t column = 1; equal && column < acl_line_count(slices); column++)
        equal =
            key_in_slice(x, slices, a.index, column) == key_in_slice(x, slices, b.index, column);
    return equal;
}

/* These two number the groups of equal slices in ascending order, and return how many there are. */
static int64_t group_by_sorting(acl_arena *arena, const acl_value *x, const acl_lines *slices,
                                int64_t *groups)
{
    const acl_keyed *order = sort_slices(arena, x, slices);
    int64_t count = 0;
    for (int64_t i = 0; i < slices->extent; i++) {
        count += i == 0 || !are_equal(x, slices, order[i - 1], order[i]);
        groups[order[i].index] = count - 1;
    }
    return count;
}

/* For many single elements of few values, of which only the distinct ones are sorted. It returns 0
 * if they are not so, or as soon as its table is crowded. */
static int64_t group_by_hashing(acl_arena *arena, const acl_value *x, const acl_lines *slices,
                                int64_t *groups)
{
    enum { BITS = 13, SLOTS = 1 << BITS, MOST_PROBES = 32 };
    if (acl_line_count(slices) != 1 || slices->extent < SLOTS)
        return 0;
    /* A slot's index says whether it is taken, and in the end which group it has. */
    acl_keyed *table = ACL_NEW_ARRAY(arena, acl_keyed, SLOTS);
    acl_keyed *distinct = ACL_NEW_ARRAY(arena, acl_keyed, SLOTS);
    int64_t count = 0;
    for (int64_t i = 0; i < slices->extent; i++) {
        const uint64_t key = acl_element_key(x->desc.type, x->data, i);
        size_t slot = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BITS));
        for (int probes = 0; table[slot].index && table[slot].key != key; slot = (slot + 1) % SLOTS)
            if (++probes > MOST_PROBES)
                return 0;
        if (!table[slot].index) {
            table[slot] = (acl_keyed){key, 1};
            distinct[count++] = (acl_keyed){key, (int64_t)slot};
        }
        groups[i] = (int64_t)slot;
    }
    acl_sort_keyed(distinct, table, (size_t)count);
    for (int64_t group = 0; group < count; group++)
        table[distinct[group].index].index = group;
    for (int64_t i = 0; i < slices->extent; i++)
        groups[i] = table[groups[i]].index;
    return count;
}

static unique_params find_unique(const acl_node *node, const acl_lines *slices)
{
    const acl_value *x = acl_node_value(node, 0);
    acl_arena *brief = acl_arena_child(node->arena);
    int64_t *inverse = acl_allocate_buffer(node->arena, (uint64_t)slices->extent * sizeof *inverse);
    unique_params found = {.count = group_by_hashing(brief, x, slices, inverse)};
    if (found.count == 0)
        found.count = group_by_sorting(brief, x, slices, inverse);
    if (!acl_node_flag(node, "sorted")) {
        int64_t *ordinals = ACL_NEW_ARRAY(brief, int64_t, (size_t)found.count);
        for (int64_t i = 0, seen = 0; i < slices->extent; i++) {
            if (ordinals[inverse[i]] == 0)
                ordinals[inverse[i]] = ++seen;
            inverse[i] = ordinals[inverse[i]] - 1;
        }
    }
    acl_arena_destroy(brief);

    found.results[INVERSE] = inverse;
    found.results[FIRSTS] = ACL_NEW_ARRAY(node->arena, int64_t, (size_t)found.count);
    found.results[COUNTS] = ACL_NEW_ARRAY(node->arena, int64_t, (size_t)found.count);
    for (int64_t i = slices->extent - 1; i >= 0; i--) {
        found.results[FIRSTS][inverse[i]] = i;
        found.results[COUNTS][inverse[i]]++;
    }
    return found;
}

static bool infer_unique(acl_node *node, acl_report *report)
{
    const acl_lines slices = slices_of(node);
    const acl_desc inverse = {.type = ACL_I64, .rank = 1, .shape = {slices.extent}};
    if (!acl_require_fits(node, &inverse, report))
        return false;
    unique_params params = {.count = acl_trial_count(node, slices.extent)};
    if (acl_node_value(node, 0)->data || slices.extent == 0)
        params = find_unique(node, &slices);

    *acl_node_output(node, VALUES) = desc_of_slices(node, params.count);
    for (size_t i = FIRSTS; i < node->outputs.count; i++) {
        *acl_node_output(node, i) = inverse;
        if (i != INVERSE)
            acl_node_output(node, i)->shape[0] = params.count;
    }
    ACL_SET_PARAMS(node, params);
    return true;
}

static void unique(const acl_node *node, const acl_data *data)
{
    const unique_params *params = node->params;
    copy_slices(node, data, params->results[FIRSTS], params->count);
    for (size_t i = FIRSTS; i < node->outputs.count; i++)
        memcpy(data->outputs[i], params->results[i],
               (size_t)acl_desc_bytes(acl_node_output(node, i)));
}

static const acl_operand unique_operands[] = {
    {"x", PLAIN_TYPES, 0, "All NaNs count as one number, which is the largest."},
    {0},
};

static const acl_attribute unique_attributes[] = {
    {"axis", ACL_INT, 0, NULL, "The axis whose slices are compared. Without it, x is flattened."},
    {"sorted", ACL_FLAG, 0, "true",
     "Whether they come in ascending order, and not in that of their first occurrences."},
    {0},
};

const acl_op acl_op_unique = {
    .name = "unique",
    .doc = "The distinct elements or slices of x. Further results, all i64 vectors: the index in x "
           "of each one's first occurrence; for each of x's, its index in the first result; and "
           "how often each occurs.",
    .operands = unique_operands,
    .attributes = unique_attributes,
    .results = UNIQUE_RESULTS,
    .flags = ACL_OP_SIZED_BY_DATA,
    .validate = validate_slices,
    .infer = infer_unique,
    .reference = unique,
};
