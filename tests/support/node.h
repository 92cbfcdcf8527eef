/* One node in a graph of its own: built, checked and evaluated with no file and no executor.
 *
 *     test_node *test = test_node_create(arena, "conv", "stride=2 pad=0,1 layout=nhwc");
 *     test_node_input(test, test_desc("f32[1,8,8,3]"), pixels);
 *     test_node_constant(test, test_desc("f32[4,3,3,3]"), weights);
 *     if (test_node_check(test))
 *         expected = test_node_evaluate(test);
 *
 * A misuse, such as an unknown attribute, aborts with a message. */

#ifndef TESTS_SUPPORT_NODE_H
#define TESTS_SUPPORT_NODE_H

#include "graph/check.h"
#include "graph/setting.h"

typedef struct test_node {
    acl_arena *arena;
    acl_graph *graph;
    acl_node *node;
    acl_report *report;
} test_node;

/* "f32[1,3,8,8]", or "i64[]" for a scalar. */
acl_desc test_desc(const char *text);

/* The arena owns it. `settings` are KEY=VALUE, with spaces between them and commas in a list; more
 * can be set on `node`, with graph/setting.h. It has one result. */
test_node *test_node_create(acl_arena *arena, const char *op, const char *settings);
void test_node_add_result(test_node *test);

/* These add the next operand, named as in the operator's table. `data` is not copied, and may be
 * NULL if the node is not evaluated. */
acl_value *test_node_input(test_node *test, acl_desc desc, const void *data);
acl_value *test_node_constant(test_node *test, acl_desc desc, const void *data);
void test_node_skip(test_node *test);

/* Adds the weights that were left out, without data, as validation would. */
bool test_node_imply(test_node *test);
/* Operands that were not added are absent. */
bool test_node_check(test_node *test);
/* The message of the first error, or "". */
const char *test_node_error(const test_node *test);
/* Runs the reference code on a checked node, and returns the data of its first result. */
const void *test_node_evaluate(test_node *test);

#endif
