/* acl-import: what it writes, that it runs as the model does, and what it refuses. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/tensors/safetensors.h"
#include "tests/tools/tool.h"

#define ACL_IMPORT(...) RUN_TOOL("tools/acl-import", __VA_ARGS__)

static char *written;

static void tear_down(void)
{
    free(written);
    tool_leave_scratch();
}

TestSuite(acl_import, .init = tool_enter_scratch, .fini = tear_down);

static void import(const char *model)
{
    const tool_outcome *outcome = ACL_IMPORT(model, "-o", "out.yaml");
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    free(written);
    written = tool_read("out.yaml");
    outcome = ACL_CHECK("--strict", "out.yaml");
    cr_expect_eq(outcome->status, 0, "%s\n%s", outcome->err, written);
}

/* The input of --bench is seeded, so both get the same. */
static void expect_same_results(const char *model, const char *dim)
{
    const char *const paths[] = {model, "out.yaml"};
    json_t *outputs[2];
    for (int i = 0; i < 2; i++) {
        const tool_outcome *outcome = ACL_RUN(paths[i], "--json", "--bench", "1", "--dim", dim);
        cr_assert_eq(outcome->status, 0, "%s\n%s", outcome->err, written);
        outputs[i] = json_incref(tool_json(outcome, "0/outputs"));
    }
    cr_expect(json_object_size(outputs[0]) > 0 && json_equal(outputs[0], outputs[1]), "%s",
              written);
    json_decref(outputs[0]);
    json_decref(outputs[1]);
}

static void write_weights(const acl_named_tensor *tensors, size_t count)
{
    acl_arena *arena = acl_arena_create();
    acl_report *report = acl_report_create();
    cr_assert(acl_safetensors_write(arena, "in.safetensors", tensors, count, report));
    acl_report_destroy(report);
    acl_arena_destroy(arena);
}

static const float *ramp(void)
{
    static float numbers[256];
    for (size_t i = 0; i < ACL_COUNT(numbers); i++)
        numbers[i] = (float)(i * 37 % 19) / 7 - 1;
    return numbers;
}

Test(acl_import, weights_and_defaults_are_left_out)
{
    const acl_named_tensor tensors[] = {{"stem.weight", {ACL_F32, 4, {4, 3, 3, 3}}, ramp()},
                                        {"b", {ACL_F32, 1, {4}}, ramp()},
                                        {"w", {ACL_F32, 2, {4, 5}}, ramp()},
                                        {"tied", {ACL_F32, 2, {5, 5}}, ramp()}};
    write_weights(tensors, ACL_COUNT(tensors));
    tool_write_graph(
        "in.yaml",
        "weights: in.safetensors\n"
        "inputs: {x: {shape: [batch, 3, 8, 8]}}\n"
        "constants: {stem.weight: {shape: [4, 3, 3, 3]}, b: {shape: [4]}, w: {shape: [4, 5]},\n"
        "            tied: {shape: [5, 5]}}\n"
        "nodes:\n"
        "  - {name: '7', op: conv, in: [x, stem.weight, b], stride: [1, 1], pad: [1, 0, 1, 0]}\n"
        "  - {op: global_avg_pool}\n"
        "  - {name: flat, op: flatten}\n"
        "  - {name: /head/head.0/Gemm_output_0, op: fully_connected, in: [flat, w], bias: false,\n"
        "     transposed: true}\n"
        "  - {name: p, op: matmul, in: [/head/head.0/Gemm_output_0, tied]}\n"
        "  - {name: y, op: fully_connected, in: [p, tied], bias: false}\n"
        "outputs: {scores: y}\n");
    import("in.yaml");
    EXPECT_HOLDS(
        written,
        "constants:\n  tied: {shape: [5, 5]}\n\nnodes:\n"
        "  - {name: stem, op: conv, filters: 4, kernel: 3, pad: [1, 0]}\n"
        "  - {op: global_avg_pool}\n"
        "  - {name: flat, op: flatten}\n"
        "  - {name: head.0.Gemm, op: fully_connected, units: 5, transposed: true, bias: false}\n"
        "  - {name: p, op: matmul, in: [head.0.Gemm, tied]}\n"
        "  - {name: scores, op: fully_connected, in: [p, tied], bias: false}\n"
        "\noutputs: [scores]\n");
    expect_same_results("in.yaml", "batch=2");

    char *comment = strstr(written, "# image:");
    cr_assert(comment);
    memmove(comment, comment + 2, strlen(comment + 2) + 1);
    tool_write("out.yaml", written);
    tool_write_picture("grey.pgm", 20, 10, 100);
    const tool_outcome *outcome = ACL_RUN("out.yaml", "grey.pgm");
    cr_expect_eq(outcome->status, 0, "%s", outcome->err);
}

Test(acl_import, a_graph_with_blocks_pictures_and_labels_gives_the_same_answers)
{
    import(FASHION "fashion.yaml");
    char *before = strdup(ACL_RUN(FASHION "fashion.yaml", FASHION "pictures", "--json")->out);
    EXPECT_HOLDS(before, "\"label\"");
    cr_expect_str_eq(ACL_RUN("out.yaml", FASHION "pictures", "--json")->out, before);
    free(before);
}

Test(acl_import, any_name_is_kept_even_inside_a_branch)
{
    static const char *const names[] = {
        "input.1",     "123",    "~",        "null",          "a: b",
        "$x",          "input",  "<<",       " # ",           "'",
        "\\\"\\\\",    "no",     "y.then.r", "größe\\x25TAG", "\\n\\t\\u2028\\u0085\\ufeff",
        "\\U0001F600", "[a, b]", "*a"};
    for (size_t i = 0; i < ACL_COUNT(names); i++) {
        const char *name = names[i];
        char graph[600];
        snprintf(graph, sizeof graph,
                 "inputs: {\"%s\": {shape: [\"n m\"]}}\n"
                 "blocks: {a: {nodes: [{name: r, op: relu, in: \"%s\"}], outputs: [\"%s\"]}}\n"
                 "nodes: [{name: v, op: if, in: {value: true}, then: a, else: a}]\n"
                 "outputs: {y: v, \"%s\": \"%s\", \"%s!\": v}\n",
                 name, name, name, name, name, name);
        tool_write_graph("in.yaml", graph);
        cr_assert_eq(ACL_IMPORT("in.yaml", "-o", "out.yaml")->status, 0, "%s", name);
        expect_same_results("in.yaml", "n m=3");
    }
}

Test(acl_import, both_branches_keep_their_weights)
{
    const acl_named_tensor tensors[] = {{"y.then.fc.weight", {ACL_F32, 2, {2, 4}}, ramp()},
                                        {"w", {ACL_F32, 2, {3, 4}}, ramp() + 9}};
    write_weights(tensors, ACL_COUNT(tensors));
    tool_write_graph(
        "in.yaml",
        "weights: in.safetensors\n"
        "inputs: {x: {shape: [batch, 4]}}\n"
        "constants: {w: {shape: [3, 4]}}\n"
        "blocks:\n"
        "  many: {nodes: [{name: fc, op: fully_connected, in: x, units: 2, bias: false}],\n"
        "         outputs: [fc, x]}\n"
        "  one: {nodes: [{name: fc, op: fully_connected, in: [x, w], bias: false}],\n"
        "        outputs: [x, fc]}\n"
        "nodes:\n"
        "  - {name: n, op: shape, in: x, end: 1}\n"
        "  - {op: greater, in: [n, {value: 1}]}\n"
        "  - {name: [y, z], op: if, then: many, else: one}\n"
        "outputs: [y, z]\n");
    import("in.yaml");
    EXPECT_HOLDS(written, "  - {name: [y, z], op: if, then: y_then, else: y_else}\n");
    expect_same_results("in.yaml", "batch=1");
    expect_same_results("in.yaml", "batch=2");
}

Test(acl_import, numbers_and_quantisation_read_back_exactly)
{
    tool_write_graph(
        "in.yaml",
        "inputs: {x: {shape: [n], defaults: {n: 8}}, q: {shape: [2], type: u8, scale: 0.1, "
        "zero_point: 3}}\n"
        "constants:\n"
        "  f: {value: [0.1, -0.0, 1e-45, 3.4028234e38, 16777216, .inf, .nan, 0.33333334]}\n"
        "  h: {value: [[0.1], [65504]], type: f16}\n"
        "  i: {value: [-9223372036854775808, 9007199254740993], type: i64}\n"
        "  none: {value: [], shape: [0, 2]}\n"
        "  s: {value: [0.5, 0.25]}\n"
        "  named: {value: [[1, 2]], type: i8, scale: s, axis: 1}\n"
        "  wide: {value: 5, shape: [9], type: i8, scale: [1, 2, 3, 4, 5, 6, 7, 8, 9], axis: 0,\n"
        "         zero_point: [0, 1, 0, 1, 0, 1, 0, 1, 0]}\n"
        "nodes:\n"
        "  - {name: y, op: mul, in: [x, f], backend: reference}\n"
        "  - {name: r, op: identity, in: q, out: {type: u8, scale: 0.1, zero_point: 3}}\n"
        "outputs: [y, r, h, i, none, named, wide]\n");
    import("in.yaml");
    EXPECT_HOLDS(written,
                 "{value: [0.1, -0.0, 1e-45, 3.4028235e+38, 16777216.0, .inf, .nan, 0.33333334]}");
    EXPECT_HOLDS(written, "out: {type: u8, scale: 0.1, zero_point: 3}");
    EXPECT_HOLDS(written, "backend: reference");
    expect_same_results("in.yaml", "n=8");
}

/* The attributes are f32 numbers, as an ONNX file holds them. */
Test(acl_import, attributes_that_are_written_short_give_the_same_bits)
{
    tool_write_graph(
        "in.yaml",
        "inputs: {x: {shape: [1, 1, n, 15], defaults: {n: 16}}}\n"
        "nodes:\n"
        "  - {name: a, op: layer_norm, in: [x, {value: 1, shape: [15]}, {value: 0, shape: [15]}],\n"
        "     epsilon: 0.699999988079071, backend: reference}\n"
        "  - {name: b, op: roi_align, in: [x, {value: [[1, 2, 19, 17]], type: f32},\n"
        "     {value: [0], type: i64}], size: 9, scale: 0.699999988079071}\n"
        "  - {name: c, op: attention, in: [x, x, x], scale: 0.699999988079071, backend: "
        "reference}\n"
        "  - {name: d, op: clip, in: {value: [2000000000], type: i32}, max: 1073741824}\n"
        "outputs: [a, b, c, d]\n");
    import("in.yaml");
    EXPECT_HOLDS(written, "scale: 0.7");
    expect_same_results("in.yaml", "n=16");
}

Test(acl_import, every_error_is_listed_and_nothing_is_written)
{
    tool_write_graph("in.yaml", "inputs: {x: {shape: [1, 4]}}\n"
                                "nodes: [{op: wobble}, {name: y, op: softmax, in: x, axis: 5}]\n"
                                "outputs: [y]\n");
    const tool_outcome *outcome = ACL_IMPORT("in.yaml", "-o", "out.yaml");
    EXPECT_FAILURE(outcome, 1, "wobble");
    EXPECT_HOLDS(outcome->err, "softmax 'y'");
    cr_expect(access("out.yaml", F_OK) != 0 && access("out.safetensors", F_OK) != 0);
}

Test(acl_import, the_model_is_never_overwritten)
{
    write_weights(&(acl_named_tensor){"w", {ACL_F32, 1, {9}}, ramp()}, 1);
    tool_write_graph("net.yaml",
                     "weights: in.safetensors\nconstants: {w: {shape: [9]}}\noutputs: [w]\n");
    cr_assert_eq(symlink("net.yaml", "link.yaml"), 0);
    EXPECT_FAILURE(ACL_IMPORT("net.yaml", "-o", "link.yaml"), 1, "would overwrite net.yaml");
    EXPECT_FAILURE(ACL_IMPORT("net.yaml", "-o", "in.yaml"), 1, "would overwrite in.safetensors");
    EXPECT_FAILURE(ACL_IMPORT("net.yaml", "-o", "absent/out.yaml"), 1, "folder absent");
    cr_expect(access("in.yaml", F_OK) != 0 && access("link.safetensors", F_OK) != 0);
    EXPECT_FAILURE(ACL_IMPORT("net.yaml"), 2, "-o net.yaml");
    EXPECT_FAILURE(ACL_IMPORT("net.yaml", "out.yaml"), 2, "follows -o");
}

Test(acl_import, only_weights_that_the_tools_wrote_are_replaced_without_force)
{
    tool_write_graph("net.yaml",
                     "inputs: {x: {shape: [2]}}\nnodes: [{name: y, op: relu}]\noutputs: [y]\n");
    tool_write_pairs("trained.safetensors", TOOL_WORDS("producer", "aclengine"));
    tool_write("text.safetensors", "not weights");
    cr_assert_eq(symlink("trained.safetensors", "cached.safetensors"), 0);
    struct stat before, after;
    cr_assert_eq(stat("trained.safetensors", &before), 0);

    EXPECT_FAILURE(ACL_IMPORT("net.yaml", "-o", "trained.yaml"), 1, "trained.safetensors",
                   "--force");
    EXPECT_FAILURE(ACL_IMPORT("net.yaml", "-o", "cached.yml"), 1, "link cached.safetensors");
    EXPECT_FAILURE(ACL_IMPORT("net.yaml", "-o", "text"), 1, "text.safetensors", "--force");
    EXPECT_FAILURE(RUN_TOOL("tools/acl-quantize", "net.yaml", "--type=f16", "-o", "trained.yaml"),
                   1, "trained.safetensors", "--force");
    cr_assert_eq(stat("trained.safetensors", &after), 0);
    cr_expect(before.st_ino == after.st_ino && before.st_size == after.st_size);
    cr_expect_neq(access("trained.yaml", F_OK), 0);

    cr_expect_eq(ACL_IMPORT("net.yaml", "-o", "trained.yaml", "--force")->status, 0);
    cr_expect_eq(
        RUN_TOOL("tools/acl-quantize", "net.yaml", "--type=f16", "-o", "trained.yaml")->status, 0);
    cr_expect_eq(ACL_IMPORT("net.yaml", "-o", "trained.yaml")->status, 0);
    EXPECT_FAILURE(ACL_IMPORT("trained.yaml", "-o", "trained.yml", "--force"), 1,
                   "part of the model");
}
