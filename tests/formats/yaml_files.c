/* Graph files as people save them, and the limits on what is read. */

#include <string.h>

#include "tests/formats/yaml_support.h"

TestSuite(yaml_files, .init = yaml_set_up, .fini = yaml_tear_down);

#define TAIL "nodes: [{name: y, op: relu}]\noutputs: [y]\n"

Test(yaml_files, marks_line_ends_and_json_make_no_difference)
{
    static const char *const texts[] = {
        "\xEF\xBB\xBF" HEAD TAIL,
        "format: 1\r\ninputs:\r\n  x: {shape: [4]}\r\nnodes: [{name: y, op: relu}]\r\noutputs: [y]",
        "format: 1\rinputs:\r  x: {shape: [4]}\rnodes: [{name: y, op: ReLU}]\routputs: y\r",
        "%YAML 1.1\n---\n" HEAD TAIL "...\n",
        HEAD "constants:\nblocks:\n" TAIL "---\n",
        "{\n\t\"format\":1,\"inputs\":{\"x\":{\"shape\":[\"4\"]}},\n"
        "\t\"nodes\":[{\"name\":\"y\",\"op\":\"relu\",\"in\":null}],\"outputs\":[\"y\"]}",
    };
    for (size_t i = 0; i < ACL_COUNT(texts); i++)
        cr_expect_str_eq(yaml_wiring(yaml_sound(texts[i])), "y=relu(x) -> y");
}

Test(yaml_files, utf16_becomes_utf8_in_either_byte_order)
{
    static const char latin1[] = HEAD "nodes: [{name: caf\xE9 1, op: relu}]\noutputs: [caf\xE9 1]";
    for (size_t big = 0; big < 2; big++) {
        unsigned char wide[2 * sizeof latin1] = {big ? 0xFE : 0xFF, big ? 0xFF : 0xFE};
        for (size_t i = 0; latin1[i]; i++)
            wide[2 + 2 * i + big] = (unsigned char)latin1[i];
        const acl_graph *graph = yaml_read_bytes(wide, sizeof wide);
        cr_assert(graph);
        cr_expect_str_eq(graph->outputs.items[0].name, "caf\xC3\xA9 1");
        cr_expect(strncmp(graph->source->text, HEAD, strlen(HEAD)) == 0);
    }
    cr_expect_null(yaml_refused(latin1, 3, "Latin-1"));
}

Test(yaml_files, merged_keys_yield_to_own_keys_and_to_earlier_merges)
{
    const acl_graph *graph = yaml_sound(HEAD "nodes:\n"
                                             "- &a {name: a, op: conv, filters: 4, kernel: 3}\n"
                                             "- &b {name: b, op: conv, filters: 5, groups: 6}\n"
                                             "- {name: c, <<: [*a, *b], kernel: 1}\n"
                                             "outputs: [c]");
    const acl_node *node = yaml_node(graph, "c");
    cr_expect_eq(acl_node_int(node, "filters"), 4);
    cr_expect_eq(acl_node_int(node, "groups"), 6);
    cr_expect_eq(acl_node_ints(node, "kernel").items[0], 1);
}

Test(yaml_files, what_is_not_a_graph_is_refused_with_its_cause)
{
    static const struct {
        const char *text;
        int line;
        const char *words;
    } cases[] = {
        {"", 0, "empty"},
        {"# nothing\n", 0, "empty"},
        {"- a\n- b\n", 0, "not a graph"},
        {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", 0, "Git LFS"},
        {"```yaml\n" HEAD, 1, "Markdown"},
        {"format:\xC2\xA0"
         "1\ninputs: {}\n",
         1, "no-break space"},
        {"format: 2\nnovelty: 1\n", 1, "newer"},
        {"format: 1\ninputs:\n\tx: {shape: [1]}\n", 3, "tab"},
        {HEAD TAIL "---\n" HEAD, 5, "second YAML document"},
        {HEAD "nodes:\n  - {op: relu\n  - {op: relu}\n", 4, "closing '}'"},
        {HEAD "weights: \"w\n" TAIL, 3, "closing quote"},
        {HEAD "weights: \"C:\\models\\w\"\n", 3, "single quotes"},
        {HEAD "weights: \"a\\0b\"\n", 3, "\\0"},
        {HEAD "weights: a\x01\n", 3, "U+0001"},
        {HEAD "nodes: !include more.yaml\n", 3, "tags"},
        {"%TAG ! tag:a,2000:\n---\n" HEAD, 1, "%TAG"},
        {HEAD "nodes: &a [*a]\n", 3, "its own anchor"},
        {HEAD "nodes: [*a]\n", 3, "no anchor"},
        {HEAD "nodes: [{<<: 3}]\n", 3, "merges a mapping"},
        {HEAD "[a]: 1\n", 3, "a key must be a name"},
        {HEAD "nodes: {op: relu}\n", 3, "a list"},
        {"format: 1\ninputs: {x: {shape: [*, 3]}}\n", 2, "free extent"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++)
        cr_expect_null(yaml_refused(cases[i].text, cases[i].line, cases[i].words));
}

Test(yaml_files, a_mistake_at_the_top_level_is_reported_once)
{
    yaml_refused("inputs: {x: {shape: [1]}}\n" TAIL, 1, "'format' is missing");
    yaml_refused(HEAD "nodes: [{op: relu}]", 1, "'outputs' is missing");
    yaml_refused(HEAD "outputs: []", 3, "'outputs' is empty");
    yaml_refused(HEAD "nodes: [{name: y, op: relu}]\noutput: [y]", 4, "did you mean 'outputs'");
    yaml_refused(HEAD "graph: [{name: y, op: relu}]\noutputs: [y]", 3, "unknown key 'graph'");
}

/* Each level holds the one before it twice. */
static const char *doubling(const char *start, const char *pattern, int levels)
{
    const char *text = start;
    for (int level = 1; level <= levels; level++) {
        for (const char *c = pattern; *c; c++) {
            int number = level - (*c == '<');
            text = *c == '#' || *c == '<' ? acl_format(yaml_arena, "%s%d", text, number)
                                          : acl_format(yaml_arena, "%s%c", text, *c);
        }
    }
    return text;
}

static void expect_limit(const char *start, const char *rest, const char *words)
{
    cr_expect_null(yaml_read(acl_format(yaml_arena, "%s%s", start, rest)));
    cr_assert_eq(acl_report_count(yaml_report), 1);
    const char *message = acl_report_diagnostic(yaml_report, 0)->message;
    cr_expect(strstr(message, words), "%s", message);
}

Test(yaml_files, expansion_past_a_limit_is_refused_before_it_is_built)
{
    expect_limit("nodes: ", yaml_repeated("[", 40000), "limit of 64 levels");
    expect_limit(HEAD, yaml_repeated("# 16 characters\n", 2 << 20), "limit of 32 MB");
    expect_limit(doubling(HEAD "nodes:\n- &a0 [1]\n", "- &a# [*a<, *a<]\n", 40), "",
                 "limit of 20000000");
    expect_limit(HEAD "nodes: [{op: relu, repeat: 1000000}, {op: relu}]\n", "",
                 "limit of 1000000 nodes");
    expect_limit(HEAD "blocks: {b: {nodes: [{op: relu, repeat: 1000000}]}}\n",
                 "nodes: [{op: b, repeat: 1000000}]", "limit of 1000000 nodes");
    expect_limit(doubling(HEAD "blocks:\n  b0: {nodes: []}\n",
                          "  b#: {nodes: [{op: b<, repeat: 9}, {op: b<}]}\n", 30),
                 "nodes: [{op: b30}]", "limit of 20000000");
    expect_limit(doubling(HEAD "blocks:\n  b0: {params: [p], nodes: []}\n",
                          "  b#: {params: [p], nodes: [{op: b<, p: [$p, $p]}]}\n", 30),
                 "nodes: [{op: b30, p: 1}]", "limit of 20000000");
    expect_limit(HEAD "blocks: {b: {params: [p], nodes: [{op: $p, p: $p}]}}\n",
                 "nodes: [{op: b, p: b}]", "limit of 32 levels");
    expect_limit(HEAD "blocks: {b: {params: [p: [$p]], nodes: [{op: reshape, shape: $p}]}}\n",
                 "nodes: [{op: b}]", "limit of 64 levels");
}

Test(yaml_files, long_names_and_large_fills_meet_their_limits)
{
    const char *name = yaml_repeated("n", 1025);
    yaml_refused(
        acl_format(yaml_arena, HEAD "nodes: [{name: %s, op: relu}]\noutputs: [%s]", name, name), 3,
        "limit of 1024 bytes");
    yaml_refused(HEAD "constants: {c: {shape: [4294967296, 4294967296], value: 0}}\n" TAIL, 3,
                 "limit of 128 MB");
}

Test(yaml_files, a_long_chain_gets_a_name_for_each_node)
{
    const acl_graph *graph = yaml_sound(acl_format(yaml_arena, HEAD "outputs: [x]\nnodes:\n%s",
                                                   yaml_repeated("- op: relu\n", 20000)));
    cr_assert_eq(graph->nodes.count, 20000);
    cr_expect_str_eq(acl_node_value(yaml_node(graph, "relu_20000"), 0)->name, "relu_19999");
}
