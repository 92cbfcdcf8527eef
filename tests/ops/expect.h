/* Operator tests in a line or two each.
 *
 * Tensors are written as "f32[2] = 1 2", with semicolons between them and "~" for an operand that
 * is skipped. An operand without elements has no data, and such a result is checked for its type
 * and shape alone. Settings are as in tests/support/node.h. */

#ifndef TESTS_OPS_EXPECT_H
#define TESTS_OPS_EXPECT_H

#include <criterion/criterion.h>

#include "tests/support/node.h"

/* A suite's `fini`: it frees the nodes of a test. */
void release_nodes(void);

/* Unchecked. The operands are run-time values. */
test_node *node_of(const char *op, const char *settings, const char *operands);
test_node *checked_node(const char *op, const char *settings, const char *operands);

void expect_results(test_node *test, const char *results);
/* That the first error, from implying the weights or from checking, holds `words`. */
void expect_refused(test_node *test, const char *words);

static inline void gives(const char *op, const char *settings, const char *operands,
                         const char *results)
{
    expect_results(node_of(op, settings, operands), results);
}

static inline void refuses(const char *op, const char *settings, const char *operands,
                           const char *words)
{
    expect_refused(node_of(op, settings, operands), words);
}

#endif
