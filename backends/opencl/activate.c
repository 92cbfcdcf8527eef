/* The activations, where they are nodes of their own. */

#include "backends/opencl/recipe.h"

static const char *refusal(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    acl_activation activation;
    const char *why = acl_cl_unless_floats(node, 1);
    return why || acl_node_is_activation(node, &activation) ? why : "it needs constant bounds";
}

static void compose(acl_cl_recipe *recipe, const acl_node *node)
{
    const acl_desc *result = acl_node_output(node, 0);
    acl_activation activation;
    acl_node_is_activation(node, &activation);
    acl_cl_launch *launch =
        acl_cl_add_launch(recipe, "activation activate", "activate_each", result->type);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, acl_desc_count(result));
    acl_cl_pass_activation(launch, activation);
    acl_cl_spread(recipe, launch, acl_desc_count(result), 1, 1);
}

const acl_cl_algorithm acl_cl_algorithm_activate = {refusal, NULL, compose};
