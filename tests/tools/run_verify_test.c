/* acl-run --verify and --expected. */

#include "tests/tools/tool.h"

#define FAULTY_RUN(...) RUN_TOOL("tests/faulty-run", __VA_ARGS__)
#define NETWORK "net.yaml", "grey.pgm", "--random-weights"

static void begin(void)
{
    tool_enter_scratch();
    tool_write_picture("grey.pgm", 8, 8, 200);
    tool_write_graph("net.yaml", "inputs: {x: {shape: [1, 1, 8, 8], image: {range: [0, 1]}}}\n"
                                 "nodes:\n"
                                 "- {name: first, op: conv, filters: 4, kernel: 3, pad: 1}\n"
                                 "- {name: second, op: conv, filters: 7, kernel: 3}\n"
                                 "- {name: norm, op: batch_norm}\n"
                                 "- {name: act, op: relu}\n"
                                 "- {name: y, op: conv, filters: 2, kernel: 3}\n"
                                 "outputs: [y]\n");
    tool_write_npy("x.npy", "<f4", "(2,)", (float[]){4, -1}, 2 * sizeof(float));
}

TestSuite(run_verify, .init = begin, .fini = tool_leave_scratch);

Test(run_verify, a_planted_wrong_kernel_is_found)
{
    const tool_outcome *outcome = ACL_RUN(NETWORK, "--verify");
    cr_expect_eq(outcome->status, 0, "%s", outcome->err);
    EXPECT_HOLDS(outcome->out, "values agree with the reference");

    outcome = FAULTY_RUN(NETWORK, "--verify", "--json");
    EXPECT_FAILURE(outcome, 1, "net.yaml:5", "conv 'second' diverges");
    EXPECT_HOLDS(outcome->err, "element  [0,3,0,1]");
    tool_expect_json(outcome, "1/verify/fault/nodes", "['second', 'norm', 'act']");
    tool_expect_json(outcome, "1/verify/fault/backend", "'cpu'");
    cr_expect_float_eq(json_number_value(tool_json(outcome, "1/verify/fault/got")) -
                           json_number_value(tool_json(outcome, "1/verify/fault/expected")),
                       1, 1e-4);
}

Test(run_verify, int8_arithmetic_passes_but_a_wrong_kernel_for_it_does_not)
{
    tool_write_graph("g.yaml", "inputs: {x: {shape: [1, 96]}}\n"
                               "constants: {q: {shape: [71, 96], type: i4}, s: {shape: [71, 3]}}\n"
                               "nodes:\n"
                               "- {name: w, op: dequantize, in: [q, s], block_size: 32}\n"
                               "- {name: y, op: fully_connected, in: [x, w], arithmetic: int8}\n"
                               "outputs: [y]\n");
#define LAYER "g.yaml", "--random-weights", "--backend", "cpu", "--verify"
    const tool_outcome *outcome = ACL_RUN(LAYER);
    cr_expect_eq(outcome->status, 0, "%s", outcome->err);
    EXPECT_FAILURE(ACL_RUN(LAYER, "--tolerance", "0.001"), 1, "fully_connected 'y' diverges");
    EXPECT_FAILURE(FAULTY_RUN(LAYER), 1, "fully_connected 'y' diverges");
}

Test(run_verify, a_file_checks_values_that_fusion_hides)
{
    cr_assert_eq(
        ACL_RUN(NETWORK, "--backend", "reference", "--dump", "second", "--save", "e.safetensors")
            ->status,
        0);
    EXPECT_HOLDS(ACL_RUN(NETWORK, "--expected", "e.safetensors")->out, "2 values agree");
    const tool_outcome *outcome = FAULTY_RUN(NETWORK, "--expected", "e.safetensors");
    EXPECT_FAILURE(outcome, 1, "conv 'second' diverges");
    EXPECT_HOLDS(outcome->err, "value    'second'");

    tool_write_pairs("typo.safetensors", TOOL_WORDS("secnod"));
    EXPECT_FAILURE(ACL_RUN(NETWORK, "--expected", "typo.safetensors"), 1, "did you mean 'second'");
    EXPECT_FAILURE(ACL_RUN(NETWORK, "--expected", "x.npy"), 1, "f32[2]", "f32[1,2,4,4]");
}

Test(run_verify, the_tolerance_is_a_share_of_the_largest)
{
    tool_write_graph("g.yaml",
                     "inputs: {x: {shape: [2]}}\nnodes: [{name: y, op: relu}]\noutputs: [y]\n");
    tool_write_npy("e.npy", "<f4", "(2,)", (float[]){4, 0.2F}, 2 * sizeof(float));
    cr_expect_eq(ACL_RUN("g.yaml", "x.npy", "--expected", "e.npy", "--tolerance", "0.06")->status,
                 0);
    EXPECT_FAILURE(ACL_RUN("g.yaml", "x.npy", "--expected", "e.npy", "--tolerance", "0.04"), 1,
                   "relu 'y' diverges");
}

Test(run_verify, nan_and_infinity_are_named_but_a_mask_is_not)
{
    tool_write_graph("g.yaml",
                     "inputs: {x: {shape: [2]}}\n"
                     "nodes: [{name: root, op: sqrt}, {name: y, op: tanh}]\noutputs: [y]\n");
    EXPECT_FAILURE(ACL_RUN("g.yaml", "x.npy", "--verify"), 1, "sqrt 'root' turns NaN");
    tool_write_graph("g.yaml",
                     "inputs: {x: {shape: [2]}}\n"
                     "nodes: [{op: relu}, {name: l, op: log}, {name: y, op: exp}]\noutputs: [y]\n");
    EXPECT_FAILURE(ACL_RUN("g.yaml", "x.npy", "--verify"), 1, "log 'l' turns infinite");
    tool_write_graph("g.yaml",
                     "inputs: {x: {shape: [2]}}\n"
                     "nodes: [{op: relu}, {op: log}, {name: y, op: softmax}]\noutputs: [y]\n");
    cr_expect_eq(ACL_RUN("g.yaml", "x.npy", "--verify")->status, 0);
}
