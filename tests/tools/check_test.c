/* acl-check's table, JSON and drawing. */

#include "tests/tools/tool.h"

static void set_up(void)
{
    tool_enter_scratch();
    tool_write_graph("good.yaml", "inputs: {x: {shape: [batch, 3, 8, 8]}}\n"
                                  "nodes:\n"
                                  "  - {name: c, op: conv, filters: 4, kernel: 3}\n"
                                  "  - {name: [a, b], op: split, axis: 1}\n"
                                  "outputs: {first: {from: a}, second: {from: b}}\n");
    tool_write_graph("bad.yaml", "inputs: {x: {shape: [1, 6, 8, 8]}}\n"
                                 "nodes:\n"
                                 "  - {name: r, op: relu}\n"
                                 "  - {name: c, op: conv, filters: 8, kernel: 3, groups: 4}\n"
                                 "outputs: [c]\n");
}

TestSuite(acl_check, .init = set_up, .fini = tool_leave_scratch);

/* The convolution has 4 * 3 * 3 * 3 + 4 = 112 parameters, and 4 * 6 * 6 * 27 = 3888 multiply-adds
 * for each item of the batch. */

Test(acl_check, the_table_gives_shapes_costs_and_totals)
{
    const tool_outcome *outcome = ACL_CHECK("good.yaml");
    cr_expect_eq(outcome->status, 0, "%s", outcome->err);
    EXPECT_HOLDS(outcome->out, "name    op        result        parameters  multiply-adds\n"
                               "x       (input)   f32[1,3,8,8]\n"
                               "c       conv      f32[1,4,6,6]         112          3,888\n"
                               "a       split     f32[1,2,6,6]\n"
                               "b       split     f32[1,2,6,6]\n"
                               "first   (output)  f32[1,2,6,6]\n");
    EXPECT_HOLDS(outcome->out, "weights        448 B\n");
    EXPECT_HOLDS(outcome->out, "peak memory");
}

Test(acl_check, json_has_an_entry_for_each_result)
{
    const tool_outcome *outcome = ACL_CHECK("--json", "--dim", "batch=2", "good.yaml");
    tool_expect_lines(outcome, 0, 1);
    tool_expect_json(outcome, "0/ok", "true");
    tool_expect_json(outcome, "0/inputs",
                     "[{'name': 'x', 'type': 'f32', 'shape': [2, 3, 8, 8], 'aliases': []}]");
    tool_expect_json(outcome, "0/nodes/0",
                     "{'name': 'c', 'op': 'conv', 'type': 'f32', 'shape': [2, 4, 6, 6], 'line': 4,"
                     " 'parameters': 112, 'multiply_adds': 7776}");
    tool_expect_json(outcome, "0/nodes/1/name", "'a'");
    tool_expect_json(outcome, "0/nodes/2/name", "'b'");
    tool_expect_json(
        outcome, "0/outputs/1",
        "{'name': 'second', 'from': 'b', 'type': 'f32', 'shape': [2, 2, 6, 6], 'aliases': []}");
    tool_expect_json(outcome, "0/totals/multiply_adds", "7776");
    cr_expect_geq(json_integer_value(tool_json(outcome, "0/totals/peak_bytes")), 2 * 3 * 64 * 4);
}

Test(acl_check, every_model_gets_its_line_whatever_is_wrong)
{
    const tool_outcome *outcome = ACL_CHECK("--json", "absent.yaml", "bad.yaml", "good.yaml");
    tool_expect_lines(outcome, 1, 3);
    tool_expect_json(outcome, "0/model", "'absent.yaml'");
    tool_expect_json(outcome, "0/ok", "false");
    tool_expect_json(outcome, "0/nodes", "[]");
    tool_expect_json(outcome, "0/diagnostics/0/severity", "'error'");
    tool_expect_json(outcome, "1/ok", "false");
    tool_expect_json(outcome, "1/nodes/0/shape", "[1, 6, 8, 8]");
    tool_expect_json(outcome, "1/nodes/1/shape", "null");
    EXPECT_HOLDS(outcome->out, "\"line\": 5, \"column\": 48, \"node\": \"c\"");
    tool_expect_json(outcome, "2/ok", "true");
}

Test(acl_check, errors_go_to_standard_error_with_their_line)
{
    const tool_outcome *outcome = ACL_CHECK("bad.yaml");
    cr_expect_eq(outcome->status, 1);
    cr_expect_str_empty(outcome->out);
    EXPECT_HOLDS(outcome->err, "bad.yaml:5:48: error: ");
    EXPECT_HOLDS(outcome->err, "^~~~~~");
}

Test(acl_check, strict_fails_on_a_warning)
{
    tool_write_graph("warns.yaml", "weights: absent.safetensors\n"
                                   "inputs: {x: {shape: [1, 4]}}\n"
                                   "nodes: [{name: y, op: fully_connected, units: 2}]\n"
                                   "outputs: [y]\n");
    tool_expect_lines(ACL_CHECK("--json", "warns.yaml"), 0, 1);
    const tool_outcome *outcome = ACL_CHECK("--json", "--strict", "warns.yaml");
    tool_expect_lines(outcome, 1, 1);
    tool_expect_json(outcome, "0/ok", "false");
    tool_expect_json(outcome, "0/diagnostics/0/severity", "'warning'");
    cr_expect_eq(ACL_CHECK("--strict", "--dim=batch=1", FASHION "fashion.yaml")->status, 0);
}

Test(acl_check, a_plan_gives_back_ends_and_reasons_for_any_target)
{
    const tool_outcome *outcome = ACL_CHECK("--json", "--plan", "good.yaml");
    tool_expect_json(outcome, "0/nodes/0/backend", "'cpu'");
    cr_expect_gt(json_string_length(tool_json(outcome, "0/nodes/0/reason")), 0);
    tool_expect_json(ACL_CHECK("--json", "--plan", "--backend", "reference", "good.yaml"),
                     "0/nodes/0/backend", "'reference'");
    EXPECT_HOLDS(ACL_CHECK("--target", "cortex-a53", "good.yaml")->out, "neon\n");
}

Test(acl_check, a_target_shows_what_its_kernels_lack)
{
    tool_write_graph("half.yaml",
                     "inputs: {a: {shape: [4, 4], type: i8, scale: 0.1}}\n"
                     "nodes: [{name: y, op: gemm_lowp, in: [a, a], out: {type: f16}}]\n"
                     "outputs: [y]\n");
    EXPECT_HOLDS(ACL_CHECK("--target", "cortex-a53", "half.yaml")->out,
                 "reference  unsupported on cpu: an f16 result needs a processor with fp16");
    tool_expect_json(ACL_CHECK("--json", "--target", "cortex-a76", "half.yaml"),
                     "0/nodes/0/backend", "'cpu'");
}

Test(acl_check, a_float_operator_asks_for_a_dequantize)
{
    tool_write_graph("div.yaml", "inputs: {a: {shape: [4], type: i8, scale: 0.1}}\n"
                                 "nodes: [{name: y, op: div, in: [a, a]}]\n"
                                 "outputs: [y]\n");
    EXPECT_FAILURE(ACL_CHECK("div.yaml"), 1, "put a `dequantize` before it");
}

Test(acl_check, dot_draws_edges_and_escapes_names)
{
    tool_write_graph("odd.yaml", "inputs: {x: {shape: [2]}}\n"
                                 "nodes:\n"
                                 "  - {name: 'a\"b\\N&c', op: relu}\n"
                                 "  - {name: y, op: add, in: [x, 'a\"b\\N&c']}\n"
                                 "outputs: [y]\n");
    const tool_outcome *outcome = ACL_CHECK("--dot", "odd.yaml");
    cr_expect_eq(outcome->status, 0, "%s", outcome->err);
    EXPECT_HOLDS(outcome->out, "a\\\"b\\\\N&amp;c\\n");
    EXPECT_HOLDS(outcome->out, "  n0 -> n2;\n  n1 -> n2;\n");
    EXPECT_HOLDS(outcome->out, "  n2 -> n3;\n}\n");
}
