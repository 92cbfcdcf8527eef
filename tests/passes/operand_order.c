/* Operands that are given in the wrong order. */

#include "tests/support/graphs.h"

TestSuite(operand_order, .init = graphs_begin, .fini = graphs_end);

static const char *messages_of(const char *node)
{
    graphs_check(acl_format(files_arena,
                            "inputs:\n"
                            "  x: {shape: [1, 3, 8, 8]}\n"
                            "  tiny: {shape: [1, 3, 2, 2]}\n"
                            "  given: {shape: [4, 3, 3, 3]}\n"
                            "  v: {shape: [2, 6]}\n"
                            "  ids: {shape: [2], type: i64}\n"
                            "  a: {shape: [2, 6], type: u8}\n"
                            "constants:\n"
                            "  w: {shape: [4, 3, 3, 3], value: 1}\n"
                            "  back: {shape: [3, 4, 3, 3], value: 1}\n"
                            "  b: {shape: [4], value: 1}\n"
                            "  dense: {shape: [4, 6], value: 1}\n"
                            "  m: {shape: [6, 4], value: 1}\n"
                            "  c: {shape: [3], value: 1}\n"
                            "  gain: {shape: [6], value: 1}\n"
                            "  q: {shape: [6, 4], type: i8, value: 1}\n"
                            "  mask: {shape: [2, 6], type: bool, value: 1}\n"
                            "nodes: [{name: y, %s}]\n"
                            "outputs: [y]\n",
                            node));
    cr_expect_eq(acl_report_count(files_report), 1, "%s", node);
    return files_messages();
}

Test(operand_order, a_swap_is_named_whatever_the_operator)
{
    static const char *const cases[][2] = {
        {"op: conv, in: [w, x]", "'w' and 'x' swapped? The order of the operands is x, weight"},
        {"op: conv, in: [w, x], filters: 4, kernel: 3", "'w' and 'x' swapped?"},
        {"op: conv, in: [given, x], filters: 4", "'given' and 'x' swapped?"},
        {"op: conv, in: [x, b, w]", "'b' and 'w' swapped? The order of the operands is x, weight, "
                                    "bias"},
        {"op: conv_transpose, in: [back, x]", "swapped? In `in`, the input comes before"},
        {"op: fully_connected, in: [dense, v], units: 4", "'dense' and 'v' swapped?"},
        {"op: fully_connected, in: [v, b, dense]", "'b' and 'dense' swapped?"},
        {"op: matmul, in: [m, v]", "are they swapped?"},
        {"op: gemm_lowp, in: [q, a]", "are they swapped?"},
        {"op: gather, in: [ids, dense]", "'ids' and 'dense' swapped?"},
        {"op: batch_norm, in: [c, x, c, c, c]", "'c' and 'x' swapped?"},
        {"op: batch_norm, in: [c, c, c, c, x]", "is x, weight, bias, running_mean, running_var"},
        {"op: layer_norm, in: [gain, v, gain]", "'gain' and 'v' swapped?"},
        {"op: prelu, in: [gain, v]", "'gain' and 'v' swapped?"},
        {"op: where, in: [v, v, mask]", "'v' and 'mask' swapped? The order of the operands is "
                                        "condition"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        const char *said = messages_of(cases[i][0]);
        cr_expect(strstr(said, cases[i][1]), "%s: %s", cases[i][0], said);
    }
}

Test(operand_order, other_mistakes_are_not_called_a_swap)
{
    static const char *const nodes[] = {"op: conv, in: [tiny, w]", "op: conv, in: [x, w, c]",
                                        "op: add, in: [v, m]", "op: gather, in: [v, v]"};
    for (size_t i = 0; i < ACL_COUNT(nodes); i++) {
        const char *said = messages_of(nodes[i]);
        cr_expect_null(strstr(said, "swapped"), "%s", said);
    }
}

Test(operand_order, accumulate_as_a_flag_says_what_it_takes)
{
    cr_expect(strstr(messages_of("op: gemm_lowp, in: [a, q], accumulate: true"),
                     "not a flag: it names the i32 tensor that the product is added to; declare"));
    cr_expect(
        strstr(messages_of("op: gemm_lowp, in: [a, q], accumulate: False"), "remove the key"));
}
