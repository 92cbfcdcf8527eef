/* What the cpu back end refuses, and why. check-kernels covers what it accepts. */

#include <criterion/criterion.h>

#include "backends/cpu/cpu.h"
#include "tests/support/node.h"

static acl_arena *arena;

static void set_up(void)
{
    arena = acl_arena_create();
}

static void tear_down(void)
{
    acl_arena_destroy(arena);
}

TestSuite(cpu_verdicts, .init = set_up, .fini = tear_down);

static test_node *node_on(const char *op, const char *settings, const char *operand)
{
    test_node *test = test_node_create(arena, op, settings);
    test_node_input(test, test_desc(operand), NULL);
    return test;
}

static const char *verdict(test_node *test)
{
    cr_assert(test_node_check(test), "%s", test_node_error(test));
    const char *refusal = acl_backend_cpu.refusal(test->node, acl_target_find("cortex-a53"));
    return refusal ? refusal : "accepted";
}

Test(cpu_verdicts, arithmetic_names_the_type_that_it_lacks)
{
    cr_expect_str_eq(verdict(node_on("relu", "", "f32[4]")), "accepted");
    cr_expect_str_eq(verdict(node_on("relu", "", "f16[4]")),
                     "it has no f16 kernel for this operator");
    cr_expect_str_eq(verdict(node_on("relu", "", "i32[4]")), "accepted");
    cr_expect_str_eq(verdict(node_on("reduce_l2", "", "i32[4]")),
                     "it has no integer kernel for this operator");
}

Test(cpu_verdicts, moving_bytes_takes_any_type)
{
    cr_expect_str_eq(verdict(node_on("transpose", "perm=1,0", "bool[2,3]")), "accepted");
    cr_expect_str_eq(verdict(node_on("reshape", "shape=6", "i64[2,3]")), "accepted");
}

Test(cpu_verdicts, cast_never_rounds_twice)
{
    cr_expect_str_eq(verdict(node_on("cast", "to=f32", "u8[4]")), "accepted");
    cr_expect_str_eq(verdict(node_on("cast", "to=f16", "f64[4]")),
                     "it has no cast from f64 to f16");
}

Test(cpu_verdicts, max_pool_counts_its_indices_by_rows)
{
    test_node *test = node_on("max_pool", "kernel=2 storage_order=column_major", "f32[1,1,4,4]");
    test_node_add_result(test);
    cr_expect_str_eq(verdict(test), "it counts the indices only row by row");
}

Test(cpu_verdicts, layer_norm_needs_the_same_weights_for_every_row)
{
    test_node *rows = node_on("layer_norm", "", "f32[4,4]");
    test_node *columns = node_on("layer_norm", "", "f32[4,4]");
    test_node_constant(rows, test_desc("f32[4,1]"), NULL);
    test_node_constant(columns, test_desc("f32[1,4]"), NULL);
    cr_expect_str_eq(verdict(rows), "it needs weights of the shape of the normalised axes");
    cr_expect_str_eq(verdict(columns), "accepted");
}
