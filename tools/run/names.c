/* Indexes a plan by name, with JSON objects for hash tables. */

#include "tools/run/names.h"

#include "tools/common/program.h"

#include <string.h>

void run_index_put(json_t *table, const char *name, size_t index)
{
    if (json_object_set_new_nocheck(table, name, json_integer((json_int_t)index)) != 0)
        cli_need(NULL);
}

size_t run_index_find(const json_t *table, const char *name)
{
    const json_t *index = json_object_get(table, name);
    return index ? (size_t)json_integer_value(index) : SIZE_MAX;
}

run_names run_names_of(const acl_plan *plan)
{
    run_names names = {plan, json_object(), json_object()};
    for (size_t i = 0; i < acl_plan_node_count(plan); i++) {
        const acl_node_info *node = acl_plan_node(plan, i);
        run_index_put(names.nodes, node->name, i);
        for (size_t k = 0; k < node->result_count; k++)
            run_index_put(names.producers, node->results[k]->name, i);
    }
    return names;
}

void run_free_names(run_names *names)
{
    json_decref(names->nodes);
    json_decref(names->producers);
}

const acl_node_info *run_node_named(const run_names *names, const char *name)
{
    return acl_plan_node(names->plan, run_index_find(names->nodes, name));
}

const acl_node_info *run_producer_of(const run_names *names, const char *value)
{
    return acl_plan_node(names->plan, run_index_find(names->producers, value));
}

const acl_tensor *run_value_named(const run_names *names, const char *name)
{
    const acl_node_info *node = run_producer_of(names, name);
    for (size_t i = 0; node && i < node->result_count; i++)
        if (strcmp(node->results[i]->name, name) == 0)
            return node->results[i];
    for (size_t i = 0; i < acl_plan_input_count(names->plan); i++)
        if (strcmp(acl_plan_input(names->plan, i)->name, name) == 0)
            return acl_plan_input(names->plan, i);
    return NULL;
}

const acl_node_info *run_main_node(const run_names *names, const acl_step_info *step)
{
    const acl_node_info *best = NULL;
    for (size_t i = 0; i < step->node_count; i++) {
        const acl_node_info *node = run_node_named(names, step->nodes[i]);
        if (!best || node->multiply_adds > best->multiply_adds)
            best = node;
    }
    return best;
}
