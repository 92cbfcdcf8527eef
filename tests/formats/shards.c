/* Checkpoints as the tools meet them: in several files, or read only in part. */

#include <sys/stat.h>
#include <unistd.h>

#include "tests/tools/tool.h"

#define BODY                                                                                       \
    "constants: {a: {shape: [2]}, b: {shape: [2]}, c: {shape: [2]}}\n"                             \
    "inputs: {x: {shape: [2]}}\n"                                                                  \
    "nodes: [{name: ab, op: mul, in: [a, b]}, {name: abc, op: sub, in: [ab, c]},\n"                \
    "        {name: y, op: add, in: [abc, x]}]\noutputs: [y]\n"
#define INDEX(c) "{\"metadata\": {}, \"weight_map\": {\"a\": \"1\", \"b\": \"1\", \"c\": " c "}}"

static void set_up(void)
{
    tool_enter_scratch();
    cr_assert(mkdir("model", 0777) == 0 && mkdir("model/w", 0777) == 0);
    tool_write_graph("model/net.yaml", "weights: w/index.json\n" BODY);
    tool_write("model/w/index.json", INDEX("\"2\""));
    tool_write_pairs("model/w/1", TOOL_WORDS("a", "b"));
    tool_write_pairs("model/w/2", TOOL_WORDS("c"));
    tool_write_npy("x.npy", "<f4", "(2,)", (const float[]){10, 20}, 2 * sizeof(float));
}

TestSuite(shards, .init = set_up, .fini = tool_leave_scratch);

/* [1, 2] * [3, 4] - [1, 2] + [10, 20] */
static void expect_result(const tool_outcome *outcome)
{
    cr_expect_eq(outcome->status, 0, "%s", outcome->err);
    cr_expect_str_empty(outcome->err);
    EXPECT_HOLDS(outcome->out, "12 26");
}

Test(shards, an_index_stands_for_the_files_beside_it)
{
    expect_result(ACL_RUN("model/net.yaml", "x.npy"));
    tool_write("model/w/index.json", "\xEF\xBB\xBF\r\n" INDEX("\"2\"") "\r\n");
    expect_result(ACL_RUN("model/net.yaml", "x.npy"));
}

Test(shards, an_index_may_be_given_in_a_download_cache)
{
    tool_write_graph("net.yaml", BODY);
    cr_assert(mkdir("snapshot", 0777) == 0 && rename("model/w/1", "model/w/blob") == 0);
    cr_assert(symlink("../model/w/index.json", "snapshot/index") == 0 &&
              symlink("../model/w/blob", "snapshot/1") == 0 &&
              symlink("../model/w/2", "snapshot/2") == 0);
    expect_result(ACL_RUN("net.yaml", "x.npy", "--weights", "snapshot/index"));
}

Test(shards, a_shard_stays_within_the_folder)
{
    tool_write_pairs("outside", TOOL_WORDS("c"));
    tool_write("model/w/index.json", INDEX("\"../../outside\""));
    EXPECT_FAILURE(ACL_CHECK("model/net.yaml"), 1, "shard file", "outside the model's folder");
    EXPECT_FAILURE(ACL_CHECK("model/net.yaml", "--weights", "model/w/index.json"), 1, "outside");
    expect_result(ACL_RUN("model/net.yaml", "x.npy", "--allow-folder", "."));
}

Test(shards, a_faulty_index_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {INDEX("\"3\""), "the shard 'model/w/3' is absent"},
        {INDEX("\"1\", \"d\": \"2\""), "puts tensor 'c' in '1', but it is in '2'"},
        {INDEX("\"2\", \"d\": \"2\""), "puts tensor 'd' in '2', but no shard has it"},
        {INDEX("\"2\", \"c\": \"2\""), "it is damaged"},
        {INDEX("2"), "names no file for tensor 'c'"},
        {INDEX("\"index.json\""), "as safetensors"},
        {INDEX("\".\""), "not an ordinary file"},
        {"{\"weight_map\": {\"a\": ", "it ends too soon"},
        {"{\"hidden_size\": 576}", "no 'weight_map'"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tool_write("model/w/index.json", cases[i][0]);
        EXPECT_FAILURE(ACL_RUN("model/net.yaml", "x.npy"), 1, "net.yaml:2:", cases[i][1]);
    }
}

Test(shards, a_tensor_in_two_shards_is_refused)
{
    tool_write_pairs("model/w/2", TOOL_WORDS("c", "a"));
    EXPECT_FAILURE(ACL_CHECK("model/net.yaml"), 1, "'a' is in two shards", "'1' and '2'");
}

Test(shards, only_the_unread_tensors_that_the_graph_does_not_list_get_a_warning)
{
    tool_write_pairs("model/w/2", TOOL_WORDS("c", "head.bias", "layer.0.k", "layer.0.q"));
    tool_write_graph("model/net.yaml",
                     "weights: w/index.json\nunused: [c, head.*, '*.[kv]']\n" BODY);
    const tool_outcome *outcome = ACL_CHECK("model/net.yaml");
    EXPECT_HOLDS(outcome->err, "1 tensor in 'model/w/index.json' is unused: 'layer.0.q'");
    tool_write_graph("model/net.yaml", "weights: w/index.json\nunused: '*'\n" BODY);
    expect_result(ACL_RUN("model/net.yaml", "x.npy"));
    tool_write_graph("model/net.yaml", "unused: [[head]]\n" BODY);
    EXPECT_FAILURE(ACL_CHECK("model/net.yaml"), 1, "'unused' takes a name, not a list");
}

Test(shards, a_cut_drops_the_weights_of_a_node_that_has_its_blocks_name)
{
    tool_write_pairs("w", TOOL_WORDS("a.weight", "b.weight"));
    tool_write_graph("net.yaml",
                     "weights: w\ninputs: {x: {shape: [2]}}\n"
                     "blocks: {norm: {nodes: [{name: $name, op: rms_norm}, {op: neg}]}}\n"
                     "nodes: [{name: a, op: norm}, {name: b, op: norm}]\noutputs: [b]\n");
    const tool_outcome *outcome = ACL_RUN("net.yaml", "x.npy", "--cut", "a");
    cr_expect_str_empty(outcome->err);
    EXPECT_HOLDS(outcome->out, "-0.63245"); /* -[10, 20] / sqrt(250) * [1, 2] */
    EXPECT_HOLDS(outcome->out, "-2.52982");
}

Test(shards, no_tool_writes_over_a_shard_even_if_it_is_passed_over)
{
    cr_assert(rename("model/w/2", "model/w/2.safetensors") == 0);
    tool_write("model/w/index.json", INDEX("\"2.safetensors\""));
    cr_expect_neq(ACL_RUN("model/net.yaml", "x.npy", "--save", "model/w/2.safetensors")->status, 0);
    cr_expect_neq(
        ACL_RUN("model/net.yaml", "x.npy", "--random-weights", "--save", "model/w/2.safetensors")
            ->status,
        0);
    expect_result(ACL_RUN("model/net.yaml", "x.npy"));
}
