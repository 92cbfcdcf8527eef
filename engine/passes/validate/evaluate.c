/* Evaluates what depends only on shapes and constants, and feeds it to attributes. */

#include "base/element.h"
#include "graph/check.h"
#include "graph/domain.h"
#include "graph/setting.h"
#include "passes/lazy_constant.h"
#include "passes/validate/checker.h"
#include "passes/work.h"

static size_t operands_read(const acl_node *node)
{
    return node->op->flags & ACL_OP_SHAPE_ONLY ? 0 : node->inputs.count;
}

static bool has_its_data(const acl_node *node)
{
    for (size_t i = 0; i < operands_read(node); i++)
        if (acl_node_value(node, i) && !acl_has_contents(acl_node_value(node, i)))
            return false;
    return true;
}

static void evaluate(acl_checker *checker, const acl_node *node)
{
    checker->work += acl_node_work(node);
    if (node->op->flags & ACL_OP_VIEW)
        node->outputs.items[0]->lazy = acl_node_value(node, 0)->lazy;
    else
        for (size_t i = 0; i < operands_read(node); i++)
            if (acl_node_value(node, i))
                acl_constant_data(checker->graph->arena, acl_node_value(node, i));
    if (!checker->validation->random_weights && !acl_node_is_empty(node))
        acl_require_domain(node, checker->report);
    acl_node_evaluate(checker->graph->arena, node);
}

void acl_evaluate_if_cheap(acl_checker *checker, const acl_node *node)
{
    for (size_t i = 0; i < operands_read(node); i++)
        if (acl_node_value(node, i) && !acl_node_value(node, i)->fixed)
            return;
    for (size_t i = 0; i < node->outputs.count; i++)
        node->outputs.items[i]->fixed = true;
    if (has_its_data(node) && acl_node_work(node) <= 4 * ACL_SMALL_TENSOR &&
        checker->work < ACL_MOST_WORK / 2)
        evaluate(checker, node);
}

/* Depth first, with a stack of its own: a chain may be as long as the graph. It fails for lack of
 * weights, or with the work past its limit. Each step of the walk is work too. */
static bool evaluate_chain(acl_checker *checker, acl_value *wanted)
{
    ACL_LIST(acl_value *) stack = {0};
    ACL_PUSH(checker->graph->arena, stack, wanted);
    while (stack.count > 0 && checker->work <= ACL_MOST_WORK) {
        acl_value *value = stack.items[stack.count - 1];
        const acl_node *node = value->producer;
        if (acl_constant_data(checker->graph->arena, value)) {
            stack.count--;
        } else if (!node) {
            return false;
        } else if (!has_its_data(node)) {
            checker->work += (double)node->inputs.count * sizeof(int64_t);
            for (size_t i = 0; i < node->inputs.count; i++)
                if (acl_node_value(node, i))
                    ACL_PUSH(checker->graph->arena, stack, acl_node_value(node, i));
        } else if (checker->work + acl_node_work(node) > ACL_MOST_WORK) {
            checker->work += acl_node_work(node);
        } else {
            evaluate(checker, node);
        }
    }
    return stack.count == 0;
}

bool acl_evaluate_for(acl_checker *checker, const acl_node *node, const char *what,
                      acl_location where, acl_value *value)
{
    if (!value->fixed)
        return acl_reject_at(
            checker->report, ACL_INVALID, node, where,
            "its %s comes from '%s', which depends on the data of an input; it may "
            "depend only on shapes and constants",
            what, value->name);
    if (checker->work > ACL_MOST_WORK)
        return false; /* the value that passed the limit has been blamed */
    const bool has_data = value->data || evaluate_chain(checker, value);
    if (has_data)
        checker->work += (double)acl_desc_count(&value->desc) * sizeof(int64_t); /* as a setting */
    if (checker->work <= ACL_MOST_WORK)
        return has_data;
    return acl_reject_at(checker->report, ACL_INVALID, node, where,
                         "working out its %s from '%s' is over the limit of %.0f operations for "
                         "checking a graph; store the result as a constant",
                         what, value->name, ACL_MOST_WORK);
}

static bool take_from_value(acl_checker *checker, acl_node *node, const acl_attribute *attribute,
                            acl_setting setting)
{
    acl_value *value = acl_checked_value(checker, setting.from);
    if (!value->known)
        return false;
    const acl_desc *desc = &value->desc;
    acl_attribute_kind kind = attribute->kind;
    bool floats = kind == ACL_FLOAT || kind == ACL_FLOATS;
    bool single = kind == ACL_INT || kind == ACL_FLOAT || kind == ACL_FLAG;
    int64_t count = acl_desc_count(desc);
    if (kind == ACL_CHOICE || kind == ACL_BRANCH)
        return acl_reject_at(checker->report, ACL_INVALID, node, setting.where,
                             "'%s' is a word, so it cannot come from a value", attribute->name);
    if ((single && count != 1) ||
        (!floats && !acl_desc_is(desc, ACL_INTEGER_TYPES | ACL_TYPE_BIT(ACL_BOOL))))
        return acl_reject_at(checker->report, ACL_INVALID, node, setting.where,
                             "'%s' takes %s %s%s, but it comes from %s", attribute->name,
                             single ? "one" : "a list of", floats ? "number" : "integer",
                             single ? "" : "s", acl_value_phrase(value).text);
    if (!acl_evaluate_for(checker, node, acl_phrase_of("'%s'", attribute->name).text, setting.where,
                          value))
        return false;

    double *reals = floats ? ACL_NEW_ARRAY(node->arena, double, (size_t)count) : NULL;
    int64_t *integers = floats ? NULL : ACL_NEW_ARRAY(node->arena, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        if (floats)
            reals[i] = acl_load(desc, value->data, i);
        else
            integers[i] = acl_load_integer(desc->type, value->data, i);
    }
    *acl_node_setting(node, attribute->name) =
        (acl_setting){true, setting.where, (size_t)count, integers, reals, ACL_NO_CHOICE};
    return true;
}

static bool take_from_extents(const acl_checker *checker, const acl_node *node,
                              acl_setting *setting)
{
    int64_t *integers = acl_duplicate(node->arena, setting->ints, setting->count, sizeof(int64_t));
    for (size_t i = 0; i < setting->count; i++) {
        if (!setting->extent_names[i])
            continue;
        const acl_dim *dim = acl_map_get(&checker->extents, setting->extent_names[i]);
        if (!dim)
            return false;
        integers[i] = dim->extent;
    }
    setting->ints = integers;
    setting->extent_names = NULL;
    return true;
}

bool acl_resolve_settings(acl_checker *checker, acl_node *node)
{
    bool resolved = true;
    for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++) {
        acl_setting *setting = &node->settings[i];
        if (setting->from)
            resolved &= take_from_value(checker, node, &node->op->attributes[i], *setting);
        else if (setting->extent_names)
            resolved &= take_from_extents(checker, node, setting);
    }
    return resolved;
}

/* That of the first typed operand which takes the same types; failing that, one that will do. */
static acl_type type_for_literal(const acl_node *node, size_t literal)
{
    unsigned types = acl_op_operand(node->op, literal)->types;
    const acl_desc *own = acl_node_input(node, literal);
    acl_type type = acl_desc_is(own, types) || !(types & ACL_FLOAT_TYPES) ? own->type : ACL_F32;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_use *use = &node->inputs.items[i];
        if (!use->value || acl_op_operand(node->op, i)->types != types)
            continue;
        if (use->value->desc.quant.count || (use->adapts && use->value->desc.type == ACL_F32))
            type = ACL_F32;
        else if (!use->adapts)
            return use->value->desc.type;
    }
    return type;
}

/* An operator that takes any type only moves elements, so its literals are quantised as the other
 * operands are. This is such an operand, or NULL. */
static const acl_desc *quantised_peer(const acl_node *node, size_t literal)
{
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_desc *peer = acl_node_input(node, i);
        if (peer && peer->quant.count == 1 && acl_op_operand(node->op, i)->types == ACL_ALL_TYPES &&
            acl_op_operand(node->op, literal)->types == ACL_ALL_TYPES)
            return peer;
    }
    return NULL;
}

static bool adapt(acl_checker *checker, const acl_node *node, acl_use *use, const acl_desc *like)
{
    const acl_type type = like->type;
    const acl_value *literal = use->value;
    acl_desc desc = literal->desc;
    desc.type = type;
    desc.quant = like->quant;
    int64_t count = acl_desc_count(&desc);
    void *data = acl_allocate(node->arena, (size_t)count, acl_type_size(type));
    acl_convert(&literal->desc, literal->data, &desc, data);
    for (int64_t i = 0; i < count && !acl_type_is_float(type) && !desc.quant.count; i++) {
        double written = acl_load(&literal->desc, literal->data, i);
        if (written != acl_load(&desc, data, i))
            return acl_reject_at(checker->report, ACL_INVALID, node, use->where,
                                 "the other operand is %s, which cannot hold the literal %g",
                                 acl_type_name(type), written);
    }
    use->value = acl_graph_add_constant(checker->graph, literal->name, &desc, data);
    return true;
}

bool acl_adapt_literals(acl_checker *checker, acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++) {
        acl_use *use = &node->inputs.items[i];
        if (!use->adapts)
            continue;
        const acl_desc *peer = quantised_peer(node, i);
        const acl_desc like = peer ? *peer : (acl_desc){.type = type_for_literal(node, i)};
        if (!acl_same_encoding(&like, &use->value->desc) && !adapt(checker, node, use, &like))
            return false;
    }
    return true;
}
