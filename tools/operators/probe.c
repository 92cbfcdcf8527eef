/* Grows small nodes from seeds, knowing only the operator's tables. Most are invalid, and the
 * operator's own rules sort those out. */

#include "tools/operators/probe.h"

#include "base/random.h"
#include "graph/check.h"
#include "graph/setting.h"

#define MOST_SEEDS 20000
#define QUANTISED ACL_TYPE_COUNT /* the bit after those of the plain types */

static const acl_desc shapes[] = {
    {.rank = 0},
    {.rank = 1, .shape = {1}},
    {.rank = 2, .shape = {1, 1}},
    {.rank = 2, .shape = {1, 4}},
    {.rank = 3, .shape = {1, 1, 1}},
    {.rank = 3, .shape = {1, 1, 4}},
    {.rank = 3, .shape = {1, 3, 1}},
    {.rank = 3, .shape = {1, 4, 1}},
    {.rank = 4, .shape = {1, 1, 1, 1}},
    {.rank = 4, .shape = {1, 1, 1, 2}},
    {.rank = 4, .shape = {1, 4, 4, 4}},
};

static size_t pick(acl_random *random, size_t count)
{
    return (size_t)(acl_random_bits(random) % count);
}

/* The first, unless that is a condition. */
static size_t main_operand(const acl_op *op)
{
    return op->operands[0].types == ACL_TYPE_BIT(ACL_BOOL) && op->operands[1].name ? 1 : 0;
}

/* With `type` if the operand takes it, and otherwise with the first type that it does take. */
static acl_desc typed(acl_desc desc, unsigned type, unsigned allowed)
{
    static const float scale = 1;
    static const int32_t zero_point = 0;
    if (!(allowed & ACL_TYPE_BIT(type)))
        type = (unsigned)__builtin_ctz(allowed);
    desc.type = type == QUANTISED ? ACL_U8 : (acl_type)type;
    if (type == QUANTISED)
        desc.quant = (acl_quantisation){1, &scale, &zero_point};
    return desc;
}

/* Attributes with defaults keep them. */
static void grow_settings(acl_random *random, acl_node *node)
{
    for (size_t i = 0; i < acl_op_attribute_count(node->op); i++) {
        const acl_attribute *attribute = &node->op->attributes[i];
        if (attribute->fallback || (!(attribute->flags & ACL_REQUIRED) && pick(random, 2)))
            continue;
        int64_t number = attribute->flags & ACL_POSITIVE ? 1 : (int64_t)pick(random, 2);
        bool is_list = attribute->kind == ACL_INTS || attribute->kind == ACL_FLOATS;
        size_t count = is_list ? (size_t)1 << pick(random, 4) : 1;
        int64_t ints[8];
        double floats[8];
        for (size_t k = 0; k < count; k++)
            floats[k] = (double)(ints[k] = number);
        if (attribute->words)
            acl_node_set_choice(node, attribute->name, 0);
        else if (attribute->kind == ACL_FLOAT || attribute->kind == ACL_FLOATS)
            acl_node_set_floats(node, attribute->name, floats, count);
        else
            acl_node_set_ints(node, attribute->name, ints, count);
    }
}

/* Integer weights are never implied, so they get the shape that float ones would have. */
static acl_implied imply(acl_node *node, size_t operand, unsigned type, acl_desc *desc,
                         acl_report *report)
{
    acl_desc *x = &acl_node_value(node, 0)->desc;
    if (acl_type_is_float(x->type) || operand != 1)
        return node->op->imply(node, operand, desc, report);
    const acl_desc own = *x;
    x->type = ACL_F32;
    x->quant = (acl_quantisation){0};
    const acl_implied implied = node->op->imply(node, operand, desc, report);
    *x = own;
    *desc = typed(*desc, type, node->op->operands[operand].types);
    return implied;
}

/* All but the main operand are constants, full of zeros. */
static bool grow_operands(acl_random *random, acl_graph *graph, acl_node *node, unsigned type,
                          acl_report *report)
{
    const acl_op *op = node->op;
    const acl_desc *common = &shapes[pick(random, ACL_COUNT(shapes))];
    for (size_t i = 0; i < acl_op_operand_count(op); i++) {
        const acl_operand *operand = &op->operands[i];
        const acl_desc *shape = pick(random, 2) ? common : &shapes[pick(random, ACL_COUNT(shapes))];
        acl_desc desc = typed(*shape, type, operand->types);
        acl_implied implied =
            operand->flags & ACL_OPTIONAL && pick(random, 3) ? ACL_NOT_NEEDED : ACL_IMPLIED;
        if (operand->flags & ACL_WEIGHT) {
            desc = (acl_desc){0};
            implied = acl_node_check_form(node, report) ? imply(node, i, type, &desc, report)
                                                        : ACL_CANNOT_IMPLY;
        }
        if ((op->flags & ACL_OP_QUANTISED) && type == QUANTISED && i > 0)
            implied = ACL_NOT_NEEDED; /* the scales are the tensor's own */
        if (implied == ACL_CANNOT_IMPLY)
            return false;
        acl_value *value = NULL;
        if (implied == ACL_IMPLIED)
            value = acl_graph_add_constant(
                graph, operand->name, &desc,
                acl_allocate(graph->arena, (size_t)acl_desc_bytes(&desc) + 1, 1));
        if (value && i == main_operand(op))
            *value = (acl_value){.id = value->id,
                                 .name = value->name,
                                 .kind = ACL_INPUT,
                                 .known = true,
                                 .desc = desc};
        acl_node_add_input(node, value);
    }
    return true;
}

/* A checked node, or NULL. */
static const acl_node *grow(acl_arena *arena, const acl_op *op, uint64_t seed, unsigned type)
{
    if (!(op->operands[main_operand(op)].types & ACL_TYPE_BIT(type)))
        return NULL;
    acl_report *report = acl_report_create();
    if (!report)
        acl_out_of_memory();
    acl_random random = {seed};
    acl_graph *graph = acl_graph_create(arena, NULL);
    acl_node *node = acl_node_create(graph, op, "probe", ACL_NOWHERE);
    acl_node_add_result(graph, node, "probe");
    grow_settings(&random, node);
    if ((op->flags & ACL_OP_QUANTISED) && seed % 2) {
        const acl_declaration out = {.has_type = true,
                                     .desc = typed(shapes[0], QUANTISED, ACL_ALL_TYPES)};
        node->out = acl_duplicate(arena, &out, 1, sizeof out);
    }
    bool valid = grow_operands(&random, graph, node, type, report) &&
                 acl_node_check(node, report) && !acl_node_is_empty(node);
    acl_report_destroy(report);
    return valid ? node : NULL;
}

probe_examples probe_find_examples(acl_arena *arena, const acl_op *op)
{
    probe_examples examples = {op};
    unsigned type = (unsigned)__builtin_ctz(op->operands[main_operand(op)].types);
    for (uint64_t seed = 1; seed <= MOST_SEEDS && examples.count < ACL_COUNT(examples.seeds);
         seed++) {
        acl_arena *brief = acl_arena_child(arena);
        if (grow(brief, op, seed, type))
            examples.seeds[examples.count++] = seed;
        acl_arena_destroy(brief);
    }
    return examples;
}

static bool runs_somewhere(const acl_backend *backend, const acl_node *node)
{
    for (size_t i = 0; acl_target_name(i); i++) {
        const acl_target *target = acl_target_find(acl_target_name(i));
        if (target && !backend->refusal(node, target))
            return true;
    }
    return false;
}

unsigned probe_types(acl_arena *arena, const probe_examples *examples, const acl_backend *backend)
{
    unsigned types = 0;
    for (unsigned type = 0; type <= QUANTISED; type++) {
        acl_arena *brief = acl_arena_child(arena);
        for (size_t i = 0; i < examples->count && !(types & ACL_TYPE_BIT(type)); i++) {
            const acl_node *node = grow(brief, examples->op, examples->seeds[i], type);
            if (node && runs_somewhere(backend, node))
                types |= ACL_TYPE_BIT(type);
        }
        acl_arena_destroy(brief);
    }
    return types;
}
