/* Finds a plan's nodes and values by their names. */

#ifndef RUN_NAMES_H
#define RUN_NAMES_H

#include "base/map.h"
#include "tools/common/program.h"

typedef struct run_names {
    const acl_plan *plan;
    acl_map nodes, producers; /* nodes, by their own names and by their results' */
} run_names;

/* It lies in cli_scratch(). */
run_names run_names_of(const acl_plan *plan);

/* These give NULL if there is none. */
const acl_node_info *run_node_named(const run_names *names, const char *name);
const acl_node_info *run_producer_of(const run_names *names, const char *value);
/* An input or a result, without data. */
const acl_tensor *run_value_named(const run_names *names, const char *name);

/* The node with the most multiply-adds in a step; of equals, the first. */
const acl_node_info *run_main_node(const run_names *names, const acl_step_info *step);

#endif
