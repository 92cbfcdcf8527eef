/* acl-run --trace, --profile and --dump. */

#include <stdlib.h>

#include "tests/tools/tool.h"

#define NETWORK "net.yaml", "--random-weights", "--bench", "1"
#define LONG_NAME "a_name_of_the_kind_that_exporters_make_by_joining_the_names_of_all_the_modules_"

static void begin(void)
{
    tool_enter_scratch();
    tool_write_graph(
        "net.yaml",
        "inputs: {x: {shape: [1, 2, 8, 8]}}\n"
        "blocks: {unit: {nodes: [{name: inner, op: conv, filters: 2, kernel: 1}, {op: relu}]}}\n"
        "nodes: [{name: u, op: unit}, {name: " LONG_NAME "end, op: conv,"
        " filters: 4, kernel: 3}, {name: y, op: relu}]\noutputs: [y]\n");
}

TestSuite(run_debug, .init = begin, .fini = tool_leave_scratch);

Test(run_debug, a_trace_has_the_loading_and_then_each_step_in_order)
{
    for (int again = 0; again < 2; again++)
        cr_assert_eq(ACL_RUN(NETWORK, "--trace", "t.json")->status, 0);
    json_t *trace = json_load_file("t.json", 0, NULL),
           *events = json_object_get(trace, "traceEvents");
    double end = 0;
    size_t spans = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        double start, length;
        if (json_unpack(json_array_get(events, i), "{sF sF}", "ts", &start, "dur", &length) != 0)
            continue;
        cr_expect_geq(start, end - 1e-3);
        end = start + length;
        spans += length > 0;
    }
    cr_expect_geq(spans, 4);
    json_decref(trace);
    char *text = tool_read("t.json");
    EXPECT_HOLDS(text, "\"results\":{\"y\":\"f32[1,4,6,6]\"}");
    free(text);
}

Test(run_debug, a_trace_replaces_nothing_else)
{
    EXPECT_FAILURE(ACL_RUN(NETWORK, "--trace", "net.yaml"), 1, "would overwrite net.yaml");
    EXPECT_FAILURE(ACL_RUN(NETWORK, "--trace", "absent/t.json"), 1, "folder absent");
    cr_expect_eq(ACL_RUN(NETWORK)->status, 0);
}

Test(run_debug, a_profile_fits_in_100_columns)
{
    const char *out = ACL_RUN(NETWORK, "--profile")->out;
    EXPECT_HOLDS(out, "modules_end +1\n");
    for (const char *line = strstr(out, "GFLOP/s"); (line = strchr(line, '\n')); line++)
        cr_expect_leq(strcspn(line + 1, "\n"), 100);
}

Test(run_debug, a_value_inside_a_block_can_be_dumped)
{
    const tool_outcome *outcome = ACL_RUN(NETWORK, "--dump", "u.inner", "--json");
    tool_expect_lines(outcome, 0, 1);
    tool_expect_json(outcome, "0/outputs/u.inner/shape", "[1, 2, 8, 8]");
}

Test(run_debug, the_uses_of_blocks_and_repeats_name_their_results)
{
    tool_write_graph("g.yaml", "inputs: {x: {shape: [2]}}\n"
                               "blocks: {twice: {nodes: [{op: mul, in: [x, {value: 2}]}],"
                               " inputs: [x]}}\n"
                               "nodes: [{name: layer, op: twice, repeat: 2},"
                               " {name: layer, op: twice, repeat: 1, first: 2}]\n"
                               "outputs: {y: {from: layer}}\n");
    tool_write_npy("x.npy", "<f4", "(2,)", (float[]){1, 3}, 2 * sizeof(float));
    const tool_outcome *outcome =
        ACL_RUN("g.yaml", "x.npy", "--dump=layer.0", "--dump=layer.1", "--dump=layer");
    EXPECT_HOLDS(outcome->out, "layer.0: f32[2]\n    2 6\n");
    EXPECT_HOLDS(outcome->out, "layer.1: f32[2]\n    4 12\n");
    EXPECT_HOLDS(outcome->out, "layer: f32[2]\n    8 24\n");
    EXPECT_HOLDS(outcome->out, "y: f32[2]\n    8 24\n");
    EXPECT_FAILURE(ACL_RUN("g.yaml", "x.npy", "--dump=layer.0", "--save=out.npy"), 1,
                   "--dump layer.0 adds one", ".safetensors");
    cr_expect_eq(ACL_RUN("g.yaml", "x.npy", "--dump=y", "--save=out.npy")->status, 0);
}
