/* Values in another type: by a cast, by converting a constant, or only for a trial. */

#include "passes/rewrite/casts.h"

#include "graph/check.h"
#include "graph/setting.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"
#include "passes/rewrite/editor.h"

acl_value *acl_converted_constant(acl_graph *graph, const acl_value *constant, acl_type type,
                                  bool dry)
{
    acl_desc desc = constant->desc;
    desc.type = type;
    acl_value *converted = acl_graph_add_constant(graph, constant->name, &desc, NULL);
    if (acl_has_contents(constant) && (!dry || acl_desc_count(&desc) <= ACL_SMALL_TENSOR))
        acl_set_lazy_converted(graph, converted, constant);
    return converted;
}

acl_node *acl_append_cast(acl_graph *graph, acl_value *value, acl_type type, const acl_node *served,
                          acl_report *report)
{
    acl_node *node = acl_node_create(graph, &acl_op_cast, value->name, served->where);
    const acl_attribute *to = &acl_op_cast.attributes[acl_op_attribute(&acl_op_cast, "to")];
    acl_node_set_choice(node, "to", acl_attribute_choice(to, acl_type_name(type)));
    acl_editor_credit(node, served);
    node->serves = true;
    acl_node_add_input(node, value);
    acl_node_add_result(graph, node, value->name);
    acl_node_check(node, report);
    acl_graph_append(graph, node);
    return node;
}

acl_value *acl_retyped_stand_in(acl_graph *graph, const acl_value *value, acl_type type)
{
    acl_value *stand_in = acl_duplicate(graph->arena, value, 1, sizeof *value);
    stand_in->desc.type = type;
    stand_in->data = NULL;
    stand_in->lazy = NULL;
    return stand_in;
}

bool acl_trial_works(acl_node *trial, const acl_node *node)
{
    if (!acl_node_check(trial, NULL))
        return false;
    for (size_t i = 0; i < node->outputs.count; i++)
        if (!acl_same_shape(acl_node_output(trial, i), acl_node_output(node, i)))
            return false;
    return true;
}
