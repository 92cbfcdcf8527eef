/* Evaluates nodes on constants, within the work that a check may do. */

#ifndef ACL_PASSES_WORK_H
#define ACL_PASSES_WORK_H

#include "graph/graph.h"

/* For one validation. Half of it may go on values that no attribute has asked for yet. */
#define ACL_MOST_WORK 32e6

/* Operations, elements read and bytes written. It errs on the high side. */
double acl_node_work(const acl_node *node);

/* Turns the results of a node that reads only constants into constants. A dry run passes the work
 * that it has `spent` so far, and they get data only if it is small and within the limit. */
void acl_fold_node(const acl_node *node, double *spent);

/* Whether it makes a large output from little. Every run does that again: it is quicker than a copy
 * of what was made once. */
bool acl_fills_an_output(const acl_graph *graph, const acl_node *node);

/* Gives the results of a node whose operands are constants their keys; see acl_constant_key(). */
void acl_key_results(const acl_node *node);

#endif
