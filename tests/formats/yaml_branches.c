/* The `outputs` of blocks, and blocks as the branches of `if`. */

#include "tests/formats/yaml_support.h"

TestSuite(yaml_branches, .init = yaml_set_up, .fini = yaml_tear_down);

#define FLAG HEAD "constants: {c: {value: true, type: bool}}\n"

static const acl_branch *branch_of(const acl_node *node, const char *key)
{
    return acl_node_setting(node, key)->branch;
}

Test(yaml_branches, a_block_gives_its_outputs_to_a_list_of_names)
{
    const acl_graph *graph = yaml_sound(
        HEAD "blocks: {b: {nodes: [{name: r, op: relu}, {op: tanh}], outputs: [r, input]}}\n"
             "nodes: [{name: [p, q], op: b}, {name: s, op: sigmoid}, {name: t, op: b}]\n"
             "outputs: [p, q, t]\n");
    cr_expect_str_eq(graph->outputs.items[0].value->name, "p.r");
    cr_expect_str_eq(graph->outputs.items[1].value->name, "x");
    cr_expect_str_eq(graph->outputs.items[2].value->name, "t.r");
    cr_expect_str_eq(acl_node_value(yaml_node(graph, "s"), 0)->name, "p.r");
    yaml_refused(HEAD "blocks: {b: {outputs: input}}\nnodes: [{name: [p, q], op: b}]\noutputs: [p]",
                 4, "gives 1 result, not 2");
}

Test(yaml_branches, branches_hold_their_own_nodes_and_nest)
{
    const acl_graph *graph = yaml_sound(
        FLAG
        "blocks:\n"
        "  outer: {nodes: [{name: n, op: if, in: c, then: leaf, else: empty}], outputs: [n, x]}\n"
        "  leaf: {nodes: [{name: n, op: relu, in: x}]}\n"
        "  empty: {nodes: []}\n"
        "  both: {outputs: [x, c]}\n"
        "nodes: [{name: [y, z], op: if, in: c, then: outer, else: both}]\n"
        "outputs: [y, z]\n");
    cr_assert_eq(graph->nodes.count, 1);
    const acl_branch *outer = branch_of(graph->nodes.items[0], "then");
    const acl_branch *both = branch_of(graph->nodes.items[0], "else");
    cr_assert(outer->nodes.count == 1 && outer->results.count == 2);
    cr_assert(both->nodes.count == 0 && both->results.count == 2);
    cr_expect_str_eq(outer->results.items[0]->name, "y.then.n");
    cr_expect_str_eq(both->results.items[1]->name, "c");
    cr_expect_str_eq(branch_of(outer->nodes.items[0], "then")->results.items[0]->name,
                     "y.then.n.then.n");
    cr_expect_str_eq(branch_of(outer->nodes.items[0], "else")->results.items[0]->name, "x");
}

#define CHOICE "nodes: [{name: y, op: if, in: c, then: a, else: a}]\n"

Test(yaml_branches, mistakes_are_named)
{
    yaml_refused(FLAG "blocks: {a: {nodes: [{name: r, op: relu}]}}\n" CHOICE "outputs: [y.then.r]",
                 6, "is inside a branch");
    yaml_refused(FLAG "blocks: {fast: {nodes: []}}\n"
                      "nodes: [{name: y, op: if, in: c, then: fast, else: fsat}]\noutputs: [y]",
                 5, "did you mean 'fast'?");
    yaml_refused(FLAG "blocks: {a: {nodes: []}, b: {inputs: [p], nodes: []}}\n"
                      "nodes: [{name: y, op: if, in: c, then: a, else: b}]\noutputs: [y]",
                 5, "a branch is given none");
    yaml_refused(FLAG "blocks: {a: {nodes: [{op: if, in: c, then: a}]}}\n" CHOICE "outputs: [y]", 4,
                 "uses itself");
    yaml_refused(FLAG "blocks: {a: {outputs: [nothing]}}\n" CHOICE "outputs: [y]", 4,
                 "unknown value 'nothing'");
}

Test(yaml_branches, branches_count_towards_the_limits)
{
    yaml_refused(FLAG "blocks: {a: {nodes: [{op: relu, repeat: 600000}]}}\n" CHOICE "outputs: [y]",
                 5, "past the limit");
    yaml_refused(FLAG "blocks: {a: {params: [b: a], nodes: [{op: if, in: c, then: $b}]}}\n" CHOICE
                      "outputs: [y]",
                 5, "blocks nest past the limit");
}
