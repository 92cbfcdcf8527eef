/* One node in a graph of its own. */

#include "tests/support/node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/diagnostics/report.h"
#include "ops/registry.h"

static void require(bool condition, const char *problem, const char *text)
{
    if (condition)
        return;
    fprintf(stderr, "test node: %s: %s\n", problem, text);
    abort();
}

acl_desc test_desc(const char *text)
{
    acl_desc desc = {0};
    const char *bracket = strchr(text, '[');
    require(bracket &&
                acl_type_parse(acl_phrase_of("%.*s", (int)(bracket - text), text).text, &desc.type),
            "not a descriptor", text);
    for (const char *at = bracket + 1; *at != ']';) {
        char *end;
        require(desc.rank < ACL_MAX_RANK, "too many extents", text);
        desc.shape[desc.rank++] = strtoll(at, &end, 10);
        require(end > at, "not an extent", at);
        at = end + (*end == ',');
    }
    return desc;
}

static void set_numbers(acl_node *node, const acl_attribute *attribute, char *list)
{
    bool are_floats = attribute->kind == ACL_FLOAT || attribute->kind == ACL_FLOATS;
    int64_t ints[4 * ACL_MAX_RANK] = {0};
    double floats[ACL_COUNT(ints)] = {0};
    size_t count = 0;
    char *rest;
    for (char *item = strtok_r(list, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
        require(count < ACL_COUNT(ints), "too many numbers", attribute->name);
        require(are_floats ? acl_parse_float(item, &floats[count])
                           : acl_parse_int(item, &ints[count]),
                "not a number", item);
        count++;
    }
    if (are_floats)
        acl_node_set_floats(node, attribute->name, floats, count);
    else
        acl_node_set_ints(node, attribute->name, ints, count);
}

static void set(acl_node *node, char *setting)
{
    size_t length = strcspn(setting, "=");
    require(setting[length] == '=', "not KEY=VALUE", setting);
    setting[length] = '\0';
    char *value = setting + length + 1;

    int index = acl_op_attribute(node->op, setting);
    require(index >= 0, "no such attribute", setting);
    const acl_attribute *attribute = &node->op->attributes[index];
    int choice = attribute->words ? acl_attribute_choice(attribute, value) : ACL_NO_CHOICE;
    if (choice != ACL_NO_CHOICE) {
        acl_node_set_choice(node, attribute->name, choice);
    } else if (attribute->kind == ACL_FLAG) {
        bool flag = false;
        require(acl_parse_bool(value, &flag), "not a flag", value);
        acl_node_set_flag(node, attribute->name, flag);
    } else {
        set_numbers(node, attribute, value);
    }
}

test_node *test_node_create(acl_arena *arena, const char *op, const char *settings)
{
    require(acl_op_find(op), "no such operator", op);
    test_node *test = ACL_NEW(arena, test_node);
    test->arena = arena;
    test->report = acl_report_in(arena);

    test->graph = acl_graph_create(arena, NULL);
    test->node = acl_node_create(test->graph, acl_op_find(op), "node", ACL_NOWHERE);
    acl_graph_append(test->graph, test->node);
    test_node_add_result(test);

    char *text = acl_copy_string(arena, settings, strlen(settings));
    char *rest;
    for (char *item = strtok_r(text, " ", &rest); item; item = strtok_r(NULL, " ", &rest))
        set(test->node, item);
    return test;
}

void test_node_add_result(test_node *test)
{
    const char *name = acl_format(test->arena, "result%zu", test->node->outputs.count);
    acl_node_add_result(test->graph, test->node, name);
}

static acl_value *add_operand(test_node *test, acl_value_kind kind, acl_desc desc, const void *data)
{
    size_t index = test->node->inputs.count;
    const acl_operand *operand = acl_op_operand(test->node->op, index);
    const char *name = operand ? operand->name : "extra";
    if (operand && operand->flags & ACL_REPEATED)
        name = acl_format(test->arena, "%s%zu", name, index);

    acl_value *value = acl_graph_add_value(test->graph, kind, name, ACL_NOWHERE);
    value->known = true;
    value->desc = desc;
    value->data = data;
    acl_node_add_input(test->node, value);
    return value;
}

acl_value *test_node_input(test_node *test, acl_desc desc, const void *data)
{
    return add_operand(test, ACL_INPUT, desc, data);
}

acl_value *test_node_constant(test_node *test, acl_desc desc, const void *data)
{
    return add_operand(test, ACL_CONSTANT, desc, data);
}

void test_node_skip(test_node *test)
{
    acl_node_add_input(test->node, NULL);
}

bool test_node_imply(test_node *test)
{
    const acl_op *op = test->node->op;
    for (size_t i = test->node->inputs.count; i < acl_op_operand_count(op); i++) {
        acl_desc desc = {0};
        acl_implied implied = ACL_NOT_NEEDED;
        if (op->operands[i].flags & ACL_WEIGHT)
            implied = op->imply(test->node, i, &desc, test->report);
        if (implied == ACL_CANNOT_IMPLY)
            return false;
        if (implied == ACL_IMPLIED)
            test_node_constant(test, desc, NULL);
        else
            test_node_skip(test);
    }
    return true;
}

bool test_node_check(test_node *test)
{
    while (test->node->inputs.count < acl_op_operand_count(test->node->op))
        test_node_skip(test);
    return acl_node_check(test->node, test->report);
}

const char *test_node_error(const test_node *test)
{
    const acl_diagnostic *first = acl_report_diagnostic(test->report, 0);
    return first ? first->message : "";
}

const void *test_node_evaluate(test_node *test)
{
    acl_node_evaluate(test->arena, test->node);
    return test->node->outputs.items[0]->data;
}
