/* Evaluates what depends only on shapes and constants, and feeds it to attributes. */

#include <math.h>
#include <string.h>

#include "base/element.h"
#include "graph/check.h"
#include "graph/domain.h"
#include "graph/setting.h"
#include "passes/lazy_constant.h"
#include "passes/validate/checker.h"
#include "passes/work.h"

static bool has_its_data(const acl_node *node)
{
    for (size_t i = 0; i < acl_operands_read(node); i++)
        if (acl_node_value(node, i) && !acl_has_contents(acl_node_value(node, i)))
            return false;
    return true;
}

/* The limit is for checking a graph. What a reshape would evaluate is the work of running it. */
static double work_of(const acl_checker *checker, const acl_node *node)
{
    const bool is_run = checker->validation->purpose == ACL_FOR_RUNNING;
    return is_run && node->outputs.items[0]->varies ? 0 : acl_node_work(node);
}

static void evaluate(acl_checker *checker, const acl_node *node)
{
    checker->work += work_of(checker, node);
    if (node->op->flags & ACL_OP_VIEW)
        node->outputs.items[0]->lazy = acl_node_value(node, 0)->lazy;
    else
        for (size_t i = 0; i < acl_operands_read(node); i++)
            if (acl_node_value(node, i))
                acl_constant_data(checker->graph->arena, acl_node_value(node, i));
    if (!checker->validation->random_weights && !acl_node_is_empty(node) &&
        !node->outputs.items[0]->is_trial)
        acl_require_domain(node, checker->report);
    acl_node_evaluate(checker->graph->arena, node);
    if (node->op->flags & ACL_OP_VIEW ||
        acl_desc_count(acl_node_output(node, 0)) > ACL_SMALL_TENSOR)
        acl_key_results(node);
}

void acl_evaluate_if_cheap(acl_checker *checker, const acl_node *node)
{
    bool varies = node->written;
    if (node->op->flags & (ACL_OP_RANDOM | ACL_OP_CONTROL | ACL_OP_CUSTOM) || node->trial_extent)
        return;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        if (operand && i < acl_operands_read(node) && !operand->fixed)
            return;
        varies |=
            operand && (operand->shape_varies || (operand->varies && acl_operands_read(node)));
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        node->outputs.items[i]->fixed = true;
        node->outputs.items[i]->varies = varies;
    }
    const bool is_cheap =
        acl_node_work(node) <= 4 * ACL_SMALL_TENSOR && checker->work < ACL_MOST_WORK / 2;
    const bool must =
        node->op->flags & ACL_OP_SIZED_BY_DATA && checker->validation->purpose == ACL_FOR_RUNNING;
    if (has_its_data(node) && (is_cheap || must))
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
        } else if (checker->work + work_of(checker, node) > ACL_MOST_WORK) {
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
    value->is_evaluated = value->varies;
    if (checker->work > ACL_MOST_WORK)
        return false; /* the value that passed the limit has been blamed */
    const bool has_data = value->data || evaluate_chain(checker, value);
    if (has_data && value->kind != ACL_INPUT && !(node->op->flags & ACL_OP_SIZED_BY_DATA))
        checker->work += (double)acl_desc_count(&value->desc) * sizeof(int64_t); /* as a setting */
    if (checker->work <= ACL_MOST_WORK)
        return has_data;
    return acl_reject_at(checker->report, ACL_INVALID, node, where,
                         "working out its %s from '%s' is over the limit of %.0f operations for "
                         "checking a graph; store the result as a constant",
                         what, value->name, ACL_MOST_WORK);
}

static bool holds_floats(const acl_attribute *attribute)
{
    return attribute->kind == ACL_FLOAT || attribute->kind == ACL_FLOATS;
}

/* Without data, each number is `otherwise`. */
static void take_numbers(const acl_node *node, const acl_attribute *attribute,
                         const acl_value *value, int64_t otherwise, acl_setting *setting)
{
    const acl_desc *desc = &value->desc;
    const size_t count = (size_t)acl_desc_count(desc);
    const bool floats = holds_floats(attribute);
    double *reals = floats ? ACL_NEW_ARRAY(node->arena, double, count) : NULL;
    int64_t *integers = floats ? NULL : ACL_NEW_ARRAY(node->arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        if (floats)
            reals[i] = value->data ? acl_load(desc, value->data, (int64_t)i) : (double)otherwise;
        else
            integers[i] =
                value->data ? acl_load_integer(desc->type, value->data, (int64_t)i) : otherwise;
    }
    *setting = (acl_setting){true,
                             setting->where,
                             count,
                             integers,
                             reals,
                             ACL_NO_CHOICE,
                             .varies = value->varies,
                             .from_id = value->id};
}

/* Only sizes can be tried: another attribute may decide a rank. */
static bool take_trial(const acl_checker *checker, acl_node *node, const acl_attribute *attribute,
                       const acl_value *value, acl_setting *setting)
{
    const bool is_step = attribute->fallback && !(attribute->flags & ACL_STARTS);
    node->trial_extent = checker->trial_extent;
    acl_inherit_trial(node, &(acl_value){.is_trial = true, .is_guess = true});
    if (!(attribute->flags & ACL_SIZES) || acl_desc_count(&value->desc) > ACL_SMALL_TENSOR) {
        node->doubt = acl_format(node->arena, "its `%s` depends on data", attribute->name);
        return false;
    }
    take_numbers(node, attribute, value,
                 attribute->flags & ACL_STARTS ? 0
                 : is_step                     ? 1
                                               : checker->trial_extent,
                 setting);
    return true;
}

static bool take_from_value(acl_checker *checker, acl_node *node, const acl_attribute *attribute,
                            acl_setting setting)
{
    acl_value *value = acl_checked_value(checker, setting.from);
    if (!value->known)
        return false;
    const acl_desc *desc = &value->desc;
    acl_attribute_kind kind = attribute->kind;
    bool floats = holds_floats(attribute);
    bool single = kind == ACL_INT || kind == ACL_FLOAT || kind == ACL_FLAG;
    int64_t count = acl_desc_count(desc);
    if (kind == ACL_CHOICE || kind == ACL_BRANCH)
        return acl_reject_at(checker->report, ACL_INVALID, node, setting.where,
                             "'%s' is a word, so it cannot come from a value", attribute->name);
    if ((single && count != 1 && !value->is_trial) || value->is_sequence ||
        (!floats && !acl_desc_is(desc, ACL_INTEGER_TYPES | ACL_TYPE_BIT(ACL_BOOL))))
        return acl_reject_at(checker->report, ACL_INVALID, node, setting.where,
                             "'%s' takes %s %s%s, but it comes from %s", attribute->name,
                             single ? "one" : "a list of", floats ? "number" : "integer",
                             single ? "" : "s", acl_value_phrase(value).text);
    acl_setting *own = acl_node_setting(node, attribute->name);
    if (!value->fixed)
        return take_trial(checker, node, attribute, value, own);
    if (!acl_evaluate_for(checker, node, acl_phrase_of("'%s'", attribute->name).text, setting.where,
                          value))
        return false;
    take_numbers(node, attribute, value, 0, own);
    acl_inherit_trial(node, value);
    return true;
}

static bool take_from_extents(const acl_node *node, const acl_map *extents,
                              const acl_setting *written, acl_setting *setting)
{
    int64_t *integers = acl_duplicate(node->arena, written->ints, written->count, sizeof(int64_t));
    for (size_t i = 0; i < written->count; i++) {
        if (!written->extent_names[i])
            continue;
        const acl_dim *dim = acl_map_get(extents, written->extent_names[i]);
        if (!dim)
            return false;
        integers[i] = dim->extent;
    }
    setting->ints = integers;
    setting->extent_names = NULL;
    setting->varies = true;
    return true;
}

bool acl_resolve_settings(acl_checker *checker, acl_node *node, const acl_node *source)
{
    bool resolved = true;
    for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++) {
        acl_setting *setting = &node->settings[i];
        setting->varies = false;
        if (setting->from)
            resolved &= take_from_value(checker, node, &node->op->attributes[i], *setting);
        else if (setting->extent_names)
            resolved &=
                take_from_extents(node, &checker->extents.named, &source->settings[i], setting);
        node->written = setting->varies ? source : node->written;
    }
    return resolved;
}

void acl_renew_settings(acl_node *node, const acl_graph *checked, const acl_map *extents)
{
    for (size_t i = 0; node->op->attributes[i].name; i++) {
        const acl_setting *written = &node->written->settings[i];
        acl_setting *setting = &node->settings[i];
        if (setting->varies && written->from)
            take_numbers(node, &node->op->attributes[i], checked->values.items[setting->from_id], 0,
                         setting);
        else if (setting->varies)
            take_from_extents(node, extents, written, setting);
    }
}

bool acl_resolve_sizing_operands(acl_checker *checker, acl_node *node)
{
    if (!(node->op->flags & ACL_OP_SIZED_BY_DATA))
        return true;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        if (operand && (!operand->fixed || operand->is_trial))
            node->trial_extent = checker->finds_nothing ? ACL_FINDS_NOTHING : checker->trial_extent;
    }
    for (size_t i = 0; i < node->inputs.count && !node->trial_extent; i++) {
        const acl_use *use = &node->inputs.items[i];
        if (use->value && !acl_evaluate_for(checker, node, "size", use->where, use->value))
            return false;
    }
    return true;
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
            type = type == ACL_F64 ? type : ACL_F32;
        else if (!use->adapts)
            return use->value->desc.type;
        else if (use->value->desc.type == ACL_F64)
            type = ACL_F64;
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
    const double *unrounded = literal->declared ? literal->declared->unrounded : NULL;
    if (type == ACL_F64 && unrounded)
        memcpy(data, unrounded, (size_t)count * sizeof *unrounded);
    else
        acl_convert(&literal->desc, literal->data, &desc, data);
    for (int64_t i = 0; i < count && !desc.quant.count; i++) {
        const double written = acl_load(&literal->desc, literal->data, i);
        const double held = acl_load(&desc, data, i);
        if (literal->desc.type == ACL_F64 && isfinite(written) && !isfinite(held))
            return acl_reject_at(checker->report, ACL_INVALID, node, use->where,
                                 "%g is too large for %s; infinity is written .inf", written,
                                 acl_type_name(type));
        if (!acl_type_is_float(type) && written != held)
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
