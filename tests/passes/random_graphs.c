/* Random graphs give the same on the tuned back ends as on the reference, simplified or not.
 *
 * A graph grows a phrase at a time: a few nodes from the table below, with their blanks filled in
 * at random. A phrase that validation refuses is dropped. ACL_TEST_GRAPHS sets how many graphs
 * there are, and ACL_TEST_SEED the first seed. */

#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "formats/yaml/read.h"
#include "passes/validate.h"
#include "tests/support/graphs.h"

TestSuite(random_graphs, .init = graphs_begin, .fini = graphs_end);

/* Nodes are parted by ';', and each but the first reads the one before unless it has `in`.
 *   <1-3> a number          (a|b) one of the words
 *   X the phrase's operand  Y any value     Z a value of X's shape    P the node before
 *   Q, R, S the nodes before P
 *   C X's channels          A an axis of X  O an order of its axes    K a constant that broadcasts
 */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long phrases take several lines */
static const char *const phrases[] = {
    "op: conv, in: X, filters: <1-20>, kernel: <1-3>, stride: <1-2>, pad: (0|1|same|half)",
    "op: conv, in: X, filters: C, kernel: (1|3), pad: half, bias: (true|false); op: batch_norm",
    "op: conv, in: X, filters: C, kernel: 3, pad: 1; op: add, in: [Z, P]; op: (relu|silu|identity)",
    "op: conv, in: X, filters: C, groups: C, kernel: (3|5), stride: <1-2>, pad: same; op: relu6",
    "op: conv, in: X, filters: (8|16), groups: (2|4), kernel: <1-3>, dilation: <1-2>, pad: same",
    "op: conv, in: X, filters: C, kernel: 1; op: (mul|add|sub), in: [P, K]; op: hard_swish",
    "op: conv, in: X, filters: <1-9>, kernel: <1-3>, layout: nhwc, activation: (none|tanh)",
    "op: pad, in: X, axes: [-2, -1], pads: [<0-2>, <0-2>, <0-2>, <0-2>], mode: "
    "(constant|constant|edge);"
    " op: conv, filters: 5, kernel: <1-3>, stride: <1-2>, pad: <0-1>",
    "op: conv_transpose, in: X, filters: <1-9>, kernel: <1-4>, stride: <1-2>, pad: <0-1>;"
    " op: (batch_norm|relu)",
    "op: (max_pool|avg_pool), in: X, kernel: <2-3>, stride: <1-2>, pad: <0-1>, ceil_mode: "
    "(true|false)",
    "op: (global_avg_pool|global_max_pool), in: X; op: hard_sigmoid; op: mul, in: [X, P]",
    "op: fully_connected, in: X, units: <1-20>; op: (batch_norm|gelu|identity)",
    "op: matmul, in: [X, Y]",
    "op: transpose, in: X, perm: O",
    "op: transpose, in: X, perm: O; op: (tanh|layer_norm|softmax)",
    "op: (batch_norm|layer_norm|rms_norm|instance_norm), in: X",
    "op: group_norm, in: X, groups: <1-4>",
    "op: (relu|relu6|leaky_relu|sigmoid|tanh|silu|gelu|hard_swish|elu|mish|abs|neg|erf), in: X",
    "op: clip, in: X, min: -1, max: (0|2)",
    "op: (sigmoid|hard_sigmoid), in: X; op: mul, in: [X, P]",
    "op: (add|sub|mul|min|max|prelu), in: [X, (Y|Z|K)]",
    "op: (add|sub|mul), in: [K, X]; op: (relu|tanh)",
    "op: sigmoid, in: Z; op: add, in: [P, {value: 1}]; op: div, in: [X, P]",
    "op: (softmax|log_softmax|lp_norm|cumsum), in: X, axis: A",
    "op: (reduce_mean|reduce_sum|reduce_max|reduce_l2), in: X, axes: (A|[A, A]), keep_dims: "
    "(true|false)",
    "op: concat, in: [X, (Y|Z), (X|Z)], axis: A",
    "op: slice, in: X, starts: (0|1|-3), ends: (2|-1|100), axes: A, steps: <1-2>",
    "op: slice, in: X, starts: -1, ends: -100, axes: A, steps: -1",
    "op: pad, in: X, axes: A, pads: [<0-2>, <0-2>], mode: (constant|reflect|edge|wrap)",
    "op: gather, in: [X, {value: [0, -1, 0], type: i64}], axis: A",
    "op: resize, in: X, axes: [-2, -1], scales: [(2|1.5|0.5), 2], mode: (nearest|linear|cubic)",
    "op: channel_shuffle, in: X, groups: <2-4>",
    "op: (depth_to_space|space_to_depth), in: X, block: 2, mode: (dcr|crd)",
    "op: reshape, in: X, shape: ([0, 0, -1]|[0, -1, 2, 2]|[0, 2, -1, 1, 2])",
    "op: unsqueeze, in: X, axes: A",
    "op: (flatten|identity|squeeze), in: X",
    "op: shape, in: Z; op: reshape, in: X, shape: {from: P}",
    "op: attention, in: [X, Z, Z]",
    "op: conv, in: X, filters: C, kernel: 1; op: (sub|div), in: [P, {value: (3|-0.5)}]; op: relu",
    "op: batch_norm, in: X; op: (relu|silu|hard_sigmoid)",
    "op: conv, in: X, filters: <1-40>, kernel: (1|3), pad: half, activation: (none|relu|silu);"
    " op: conv, in: X, filters: (3|16|32), kernel: (1|3|5), pad: half;"
    " op: concat, in: ([Q, P]|[P, X, Q]|[Z, Q, P]), axis: 1",
    "op: tanh, in: X; op: flatten; op: neg, in: Z; op: flatten; op: concat, in: [R, P], axis: "
    "<0-1>",
    "op: conv, in: X, filters: C, kernel: 1; op: concat, in: [(X|Z), P], axis: 1;"
    " op: channel_shuffle, groups: 2; op: slice, starts: (0|1|2), ends: (4|-2|99), axes: 1",
    "op: global_avg_pool, in: X; op: mul, in: [X, P]; op: add, in: [P, X]",
    "op: add, in: [X, {value: 3}]; op: relu6; op: mul, in: [P, (X|Z)]; op: div, in: [P, {value: "
    "6}]",
    "op: transpose, in: Z, perm: ([0, 2, 1]|[0, 1, 3, 2]); op: matmul, in: [X, P];"
    " op: (mul|div|add), in: [P, {value: 0.25}]; op: softmax, axis: (-1|-1|A); op: matmul, in: [P, "
    "Z]",
    "op: transpose, in: X, perm: [0, 2, 1, 3]; op: transpose, in: Z, perm: ([0, 2, 3, 1]|O);"
    " op: matmul, in: [Q, P]; op: softmax, axis: -1; op: matmul, in: [P, S]",
    "op: transpose, in: X, perm: [0, 2, 3, 1]; op: fully_connected, units: C;"
    " op: transpose, perm: [0, 3, 1, 2]; op: mul, in: [P, K]; op: add, in: [P, Z]",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

enum { PHRASES_IN_A_GRAPH = 8, LARGEST_VALUE = 20000 };

typedef struct named {
    acl_phrase name;
    acl_desc desc;
} named;

typedef struct writer {
    acl_arena *arena;
    acl_random random;
    const char *inputs, *constants, *nodes;
    int serial; /* of the last node */
    named values[PHRASES_IN_A_GRAPH + 1];
    int value_count;
    const named *operand;
} writer;

static int pick(writer *self, int count)
{
    return (int)acl_random_int(&self->random, 0, count - 1);
}

static const char *any_order(writer *self, int rank)
{
    int64_t axes[ACL_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        int other = pick(self, i + 1);
        axes[i] = axes[other];
        axes[other] = i;
    }
    return acl_format(self->arena, "%s", acl_phrase_ints(axes, (size_t)rank).text);
}

static const char *new_constant(writer *self, acl_desc desc)
{
    int kept = pick(self, desc.rank + 2), dropped = pick(self, desc.rank + 1);
    for (int axis = 0; axis < desc.rank && kept <= desc.rank; axis++)
        desc.shape[axis] = axis == kept ? desc.shape[axis] : 1;
    const char *name = acl_format(self->arena, "k%d", self->serial);
    acl_phrase shape = acl_phrase_ints(desc.shape + dropped, (size_t)(desc.rank - dropped));
    self->constants =
        acl_format(self->arena, "%s%s: {shape: %s}, ", self->constants, name, shape.text);
    return name;
}

static const named *alike(writer *self)
{
    for (;;) {
        const named *other = &self->values[pick(self, self->value_count)];
        if (acl_same_shape(&other->desc, &self->operand->desc))
            return other;
    }
}

static const char *fill_letter(writer *self, char letter)
{
    const acl_desc *desc = &self->operand->desc;
    switch (letter) {
    case 'X':
        return self->operand->name.text;
    case 'Y':
        return self->values[pick(self, self->value_count)].name.text;
    case 'Z':
        return alike(self)->name.text;
    case 'P':
    case 'Q':
    case 'R':
    case 'S':
        return acl_format(self->arena, "n%d", self->serial - 1 - (letter - 'P'));
    case 'C':
        return acl_format(self->arena, "%" PRId64, desc->rank > 1 ? desc->shape[1] : 1);
    case 'A':
        return acl_format(self->arena, "%d", pick(self, 2 * desc->rank) - desc->rank);
    case 'O':
        return any_order(self, desc->rank);
    case 'K':
        return new_constant(self, *desc);
    case ';':
        return acl_format(self->arena, "}\n- {name: n%d,", ++self->serial);
    default:
        return acl_copy_string(self->arena, &letter, 1);
    }
}

static const char *fill(writer *self, const char *at, const char *end);

/* One of the words from `at` up to `end`, which '|' parts. */
static const char *fill_choice(writer *self, const char *at, const char *end)
{
    int count = 1;
    for (const char *letter = at; letter < end; letter++)
        count += *letter == '|';
    for (int skip = pick(self, count); skip > 0; skip--)
        at = strchr(at, '|') + 1;
    return fill(self, at, at + strcspn(at, "|)"));
}

static const char *fill(writer *self, const char *at, const char *end)
{
    const char *text = "";
    for (; at < end; at++) {
        const char *piece;
        if (*at == '(') {
            piece = fill_choice(self, at + 1, strchr(at, ')'));
            at = strchr(at, ')');
        } else if (*at == '<') {
            char *rest;
            long low = strtol(at + 1, &rest, 10), high = strtol(rest + 1, &rest, 10);
            piece = acl_format(self->arena, "%" PRId64, acl_random_int(&self->random, low, high));
            at = rest;
        } else {
            piece = fill_letter(self, *at);
        }
        text = acl_format(self->arena, "%s%s", text, piece);
    }
    return text;
}

static const char *graph_text(const writer *self, const char *outputs)
{
    return acl_format(self->arena, "inputs: {%s}\nconstants: {%s}\nnodes:\n%soutputs: [%s]\n",
                      self->inputs, self->constants, self->nodes, outputs);
}

/* Whether the graph so far is valid and small, and if so what its last node gives. */
static bool validates(const writer *self, named *last)
{
    last->name = acl_phrase_of("n%d", self->serial);
    const char *text = acl_format(self->arena, "format: 1\n%s", graph_text(self, last->name.text));
    acl_report_clear(files_report);
    const acl_graph *source = acl_yaml_read(
        self->arena, "random", (acl_bytes){(const void *)text, strlen(text)}, files_report);
    cr_assert(source && acl_report_errors(files_report) == 0, "%s\n%s", text, files_messages());
    const acl_graph *checked =
        acl_validate(self->arena, source,
                     &(acl_validation){ACL_FOR_LOADING, .random_weights = true}, files_report);
    last->desc = checked->outputs.items[0].value->desc;
    bool valid = acl_report_errors(files_report) == 0;
    acl_report_clear(files_report);
    return valid && last->desc.rank > 0 && acl_desc_count(&last->desc) > 0 &&
           acl_desc_count(&last->desc) <= LARGEST_VALUE;
}

static void add_phrase(writer *self, size_t *uses)
{
    for (;;) {
        writer trial = *self;
        int index = pick(&trial, ACL_COUNT(phrases));
        int operand = pick(&trial, 3) ? trial.value_count - 1 : pick(&trial, trial.value_count);
        trial.operand = &self->values[operand];
        int first = ++trial.serial;
        const char *nodes = fill(&trial, phrases[index], strchr(phrases[index], '\0'));
        trial.nodes = acl_format(self->arena, "%s- {name: n%d, %s}\n", self->nodes, first, nodes);
        self->random = trial.random;
        if (validates(&trial, &trial.values[trial.value_count++])) {
            *self = trial;
            uses[index]++;
            return;
        }
    }
}

static const char *write_graph(uint64_t seed, size_t *uses)
{
    writer self = {
        acl_arena_child(files_arena), {seed}, .constants = "", .nodes = "", .value_count = 1};
    static const int ranks[] = {3, 4, 4, 4, 4, 5};
    acl_desc input = {ACL_F32, ranks[pick(&self, ACL_COUNT(ranks))]};
    input.shape[0] = 1 + pick(&self, 2);
    input.shape[1] = pick(&self, 2) ? 4 * (1 + pick(&self, 6)) : 1 + pick(&self, 19);
    for (int axis = 2; axis < input.rank; axis++)
        input.shape[axis] = 2 + pick(&self, input.rank == 5 ? 4 : 13);
    self.values[0] = (named){{"x"}, input};
    self.inputs = acl_format(self.arena, "x: {shape: %s}",
                             acl_phrase_ints(input.shape, (size_t)input.rank).text);

    const char *outputs = "";
    for (int i = 1; i <= PHRASES_IN_A_GRAPH; i++) {
        add_phrase(&self, uses);
        if (i == PHRASES_IN_A_GRAPH || pick(&self, 3) == 0)
            outputs = acl_format(self.arena, "%s%s, ", outputs, self.values[i].name.text);
    }
    const char *text =
        acl_format(files_arena, "# seed %" PRIu64 "\n%s", seed, graph_text(&self, outputs));
    acl_arena_destroy(self.arena);
    return text;
}

static uint64_t number_from(const char *variable, uint64_t fallback)
{
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : fallback;
}

/* Returns how many graphs it ran, and counts the uses of each phrase. */
static uint64_t compare_graphs(uint64_t usual_count, size_t *uses)
{
    uint64_t first = number_from("ACL_TEST_SEED", 1),
             count = number_from("ACL_TEST_GRAPHS", usual_count);
    for (uint64_t seed = first; seed < first + count; seed++) {
        const char *graph = write_graph(seed, uses);
        acl_arena *lasting = files_arena;
        files_arena = acl_arena_child(lasting);
        acl_options_set_threads(graphs_options, seed % 2 ? 1 : 3);
        for (int simplify = 0; simplify < 2; simplify++) {
            acl_options_set_simplify(graphs_options, simplify);
            graphs_agree(graph);
        }
        acl_arena_destroy(files_arena);
        files_arena = lasting;
    }
    return count;
}

Test(random_graphs, give_on_the_cpu_what_the_reference_gives)
{
    size_t uses[ACL_COUNT(phrases)] = {0};
    acl_options_set_backend(graphs_options, "cpu");
    uint64_t count = compare_graphs(150, uses);
    for (size_t i = 0; i < ACL_COUNT(phrases) && count >= 150; i++)
        cr_expect_gt(uses[i], 0, "never valid: %s", phrases[i]);
}

/* Few, because a driver may take seconds to compile for each. */
Test(random_graphs, give_on_opencl_what_the_reference_gives)
{
    graphs_need_opencl();
    compare_graphs(2, (size_t[ACL_COUNT(phrases)]){0});
}
