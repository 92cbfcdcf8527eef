/* Graphs: nodes in running order, and the values that they read and write.
 *
 * A reader makes a source graph, in which names are resolved but results have no descriptors.
 * Validation makes a checked graph from it and leaves it untouched; so does each later pass. */

#ifndef ACL_GRAPH_GRAPH_H
#define ACL_GRAPH_GRAPH_H

#include "graph/op.h"
#include "graph/presentation.h"
#include "graph/weights.h"

#define ACL_MAX_NODES 1000000

typedef struct acl_graph acl_graph;
typedef struct acl_setting acl_setting;

typedef enum acl_value_kind { ACL_RESULT, ACL_INPUT, ACL_CONSTANT } acl_value_kind;

/* A descriptor as it was written: an input's, a constant's, or what a node's `out` says. */
typedef struct acl_declaration {
    acl_location where;
    bool has_type, has_shape;
    acl_desc desc;                          /* with ACL_FREE_EXTENT where an extent is named */
    const char *extent_names[ACL_MAX_RANK]; /* of those extents */
    bool independent; /* an input whose tensor may differ from other uses of those names */
    /* Constants that hold the scales and zero points, in place of those in desc.quant. Where there
     * is one zero point for several scales, validation repeats it. */
    struct acl_value *scales, *zero_points;
    int bits; /* 4 for the bytes of a constant that a file holds two to a byte; otherwise 0 */
    const double *unrounded; /* the numbers of an f32 literal that may yet adapt to f64, or NULL */
} acl_declaration;

/* What a reshape reads comes first, in as few cache lines as can be. */
typedef struct acl_value {
    size_t id; /* its index in graph->values */
    acl_value_kind kind;
    bool known;     /* in a checked graph: whether `desc` is set */
    bool on_device; /* it lives in the device's arena, and not in the host's */
    /* It follows from shapes that may change, and so is the same only until the next reshape; see
     * passes/validate/shape_program.c. */
    bool varies;
    bool is_evaluated; /* it varies, and each reshape evaluates it on the host */
    /* Of a constant whose weights are at hand, or of a result that was evaluated. It is aligned to
     * its type, and may be a read-only mapping. */
    const void *data;
    acl_desc desc;
    uint64_t key; /* names a constant's contents to the weight cache; see acl_constant_key() */

    const char *name; /* unique in a source graph */
    acl_location where;
    acl_node *producer; /* of a result */

    /* In a source graph, what was written for an input or a constant. A constant without data is
     * found by its name in the weights file. */
    const acl_declaration *declared;
    const struct acl_value *written; /* in a checked graph: the source's value, if it has one */
    /* How to make the data of a large constant that has none until it is needed; see
     * passes/lazy_constant.h. */
    const struct acl_lazy_constant *lazy;
    acl_arena *storage; /* holds nothing but `data`, which a pass made for this value alone */
    /* Its declaration has an error, which was reported. What reads it is passed over in silence. */
    bool broken;
    bool fixed;        /* it depends only on shapes and constants, whether or not it has data yet */
    bool shape_varies; /* a reshape may change its extents */
    bool is_assumed;   /* it varies, but the passes take it for a constant, under a guard */
    bool is_tied;      /* a constant whose rows are both gathered and the units of a dense layer */

    /* In a check of a graph with sizes from data; see passes/validate/trials.c. */
    bool is_trial; /* some of its extents stand in for those that only a run can tell */
    bool is_guess; /* and so may all the others, as they come from an attribute's trial numbers */
    bool is_sequence; /* then `desc` is that of one of its tensors */
    bool is_empty_sequence;
    const char *const *extent_names; /* NULL, or for each axis the name of such an extent */
} acl_value;

/* An entry of a node's `in`. For the other kinds of use, see uses.h. */
typedef struct acl_use {
    acl_value *value; /* NULL for an optional operand that is skipped */
    acl_location where;
    bool adapts; /* a literal that named no type: it takes that of the node's other operands */
} acl_use;

typedef ACL_LIST(acl_node *) acl_node_list;

/* How a reshape renews an attribute that a rule worked out from the shape of a checked value. Each
 * number is a factor times the extents of some axes. */
typedef struct acl_extent_rule {
    const char *attribute;
    size_t value, count;
    unsigned axes[ACL_MAX_RANK]; /* a bit for each */
    int64_t last_factor;         /* the others are 1 */
} acl_extent_rule;

/* One arm of a condition, or the body of a loop. Its values belong to the enclosing graph. */
typedef struct acl_branch {
    const char *name;
    ACL_LIST(acl_value *) parameters; /* of a body: results with no producer; see ops/control/ */
    acl_node_list nodes;
    ACL_LIST(acl_value *) results;
} acl_branch;

/* Here too, what a reshape reads comes first. */
struct acl_node {
    size_t id; /* its index in graph->nodes; in a branch, nothing */
    acl_arena *arena;
    const acl_op *op; /* NULL only if it is broken */
    /* In a checked graph there is an entry for each operand in the operator's table. */
    ACL_LIST(acl_use) inputs;
    ACL_LIST(acl_value *) outputs;
    acl_setting *settings; /* one for each attribute in the operator's table */

    /* Set by inference. */
    const void *params;
    int64_t multiply_adds;
    int64_t scratch_bytes;           /* for the reference code */
    const struct acl_domain *domain; /* of one operand, or NULL; see domain.h */

    /* How a reshape renews its settings. */
    const acl_node *written; /* in a checked graph: the source's node, if a setting varies */
    const acl_node *follows; /* after the passes: that checked node, whose sizes it takes */
    const int *perm;         /* and by which they are then permuted, or NULL */
    const acl_extent_rule *extent_rule;
    bool sizes_are_assumed; /* a rule took those for constants, under a guard */

    /* Set by the passes. */
    bool is_aliased; /* at these shapes its results lie where its operands do */
    bool unchecked;  /* an operand outside its domain fails no run */
    bool serves;     /* it only moves data for its origins, which have steps of their own */
    const struct acl_backend *backend; /* NULL for a view */
    const char *reason;
    ACL_LIST(const acl_node *) origins; /* the nodes of the checked graph that it stands for */
    /* Of a node on a device: the graph's input that the operand with a domain is a copy of, or
     * NULL. The host checks that, and spares the device a launch and a read. */
    const acl_value *checked_input;

    /* As it was written. */
    const char *name;
    acl_location where;
    const acl_declaration *out; /* about the first result, or NULL; resolved in a checked graph */
    const char *pin;            /* the back end that `backend` names, or NULL */
    acl_location pin_where;
    size_t implied_count; /* its last operands are weights that were left out, or are absent */
    bool broken;          /* it has an error, which was reported, so its results are unknown */

    /* In a check: what to take for an extent that would come from data, which is not at hand. */
    int64_t trial_extent;
    const char *doubt; /* why the node is not valid at that extent, or in its branch; or NULL */
};

/* A named extent and its size. */
typedef struct acl_dim {
    const char *name;
    int64_t extent;
    acl_location where;
} acl_dim;

typedef ACL_LIST(const char *) acl_texts;

typedef struct acl_input {
    acl_value *value;
    const acl_image_spec *image; /* NULL if the graph has no `image` key for it */
    ACL_LIST(acl_dim) defaults;
    bool gives_shapes; /* of a segment: a reshape reads its elements */
    acl_texts aliases;
} acl_input;

typedef struct acl_output {
    const char *name;
    acl_value *value;
    acl_location where;
    acl_presentation presentation;
    const acl_value *anchors; /* in a checked graph: the constant that its presentation names */
    acl_texts aliases;
} acl_output;

/* A value that lasts from run to run. */
typedef struct acl_state {
    acl_value *value;   /* declared as an input is, but not one of the graph's `inputs` */
    acl_value *initial; /* a constant of its type, with one element or all; NULL for zeros */
    acl_value *next;    /* what the next run reads in its place; not a value of a branch */
    acl_location where; /* of `next` */
} acl_state;

/* A fact about shapes that a rule relied on. It is asked of the checked graph at each reshape. */
typedef struct acl_guard_test {
    bool (*holds)(const void *context, const acl_graph *checked);
    const void *context;
} acl_guard_test;

/* Another name by which a user knows a value: that of a block's use, or an imported file's own. */
typedef struct acl_alias {
    const char *name;
    const acl_value *value; /* of the source graph; NULL if none means the same */
} acl_alias;

struct acl_graph {
    acl_arena *arena;
    const acl_source *source;
    ACL_LIST(acl_value *) values;
    acl_node_list nodes;
    ACL_LIST(acl_input) inputs;
    ACL_LIST(acl_output) outputs;
    ACL_LIST(acl_state) states;
    ACL_LIST(acl_alias) aliases;
    acl_texts signatures; /* of its file, starting with its own */

    /* In a checked graph. */
    acl_map extents;                        /* the size of each named extent, as an acl_dim */
    ACL_LIST(const acl_value *) conditions; /* which vary, and chose the branches that it has */
    ACL_LIST(acl_guard_test) guards;        /* in the graph that the passes make of it */

    const char *weights_file; /* as `weights` gives it, or NULL */
    acl_location weights_where;
    acl_texts unused_weights;     /* patterns, for fnmatch(), of tensors that it need not read */
    const acl_weights *weights;   /* once they are open, or NULL */
    ACL_LIST(const char *) files; /* as acl_model_file() lists them */
    const acl_arena *files_arena; /* what maps those files, if it is not `arena`; or NULL */
};

/* The functions below keep the names that they are given, and do not copy them. */

acl_graph *acl_graph_create(acl_arena *arena, const acl_source *source);

/* A source graph's input, to which the caller may add `image` and `defaults`. The pointer is good
 * until the next input is added. */
acl_input *acl_graph_add_input(acl_graph *graph, const char *name, const acl_declaration *declared);
/* A source graph's state, to which the caller adds `next`. The pointer is good likewise. */
acl_state *acl_graph_add_state(acl_graph *graph, const char *name, const acl_declaration *declared);
/* A source graph's constant; with no data, it is in the weights file. */
acl_value *acl_graph_declare_constant(acl_graph *graph, const char *name,
                                      const acl_declaration *declared, const void *data);
/* A constant whose descriptor is settled, in a graph of either kind. */
acl_value *acl_graph_add_constant(acl_graph *graph, const char *name, const acl_desc *desc,
                                  const void *data);
/* A placeholder for a name that could not be resolved, once that is reported. */
acl_value *acl_graph_add_broken(acl_graph *graph, const char *name);
acl_value *acl_graph_add_value(acl_graph *graph, acl_value_kind kind, const char *name,
                               acl_location where);

/* A node with its attributes at their defaults, that is in no list yet. */
acl_node *acl_node_create(acl_graph *graph, const acl_op *op, const char *name, acl_location where);
/* A node like `original`, with its own settings, and with no operands or results. */
acl_node *acl_node_copy(acl_graph *graph, const acl_node *original);
void acl_graph_append(acl_graph *graph, acl_node *node);

/* `value` may be NULL, to skip an optional operand. */
void acl_node_add_input(acl_node *node, acl_value *value);
acl_value *acl_node_add_result(acl_graph *graph, acl_node *node, const char *name);
/* Whether two nodes have the same back end and the same pin, so that they may be fused. */
bool acl_same_placement(const acl_node *a, const acl_node *b);

/* The index of the one that has this name, or else this alias; SIZE_MAX if there is none. */
size_t acl_graph_find_input(const acl_graph *graph, const char *name);
size_t acl_graph_find_output(const acl_graph *graph, const char *name);

/* The inputs and then the states; and the outputs, and then what the states take next. */
static inline size_t acl_graph_entry_count(const acl_graph *graph)
{
    return graph->inputs.count + graph->states.count;
}

static inline acl_value *acl_graph_entry(const acl_graph *graph, size_t index)
{
    return index < graph->inputs.count ? graph->inputs.items[index].value
                                       : graph->states.items[index - graph->inputs.count].value;
}

static inline size_t acl_graph_exit_count(const acl_graph *graph)
{
    return graph->outputs.count + graph->states.count;
}

static inline acl_value *acl_graph_exit(const acl_graph *graph, size_t index)
{
    return index < graph->outputs.count ? graph->outputs.items[index].value
                                        : graph->states.items[index - graph->outputs.count].next;
}

static inline bool acl_names_an_extent(const acl_declaration *declared)
{
    for (int axis = 0; axis < declared->desc.rank; axis++)
        if (declared->extent_names[axis])
            return true;
    return false;
}

static inline bool acl_value_is_constant(const acl_value *value)
{
    return value->kind == ACL_CONSTANT;
}

/* As its type is declared: 4-bit codes are two to a byte. */
static inline uint64_t acl_constant_bytes(const acl_value *value)
{
    return (uint64_t)acl_desc_bytes(&value->desc) /
           (value->declared && value->declared->bits ? 2 : 1);
}

/* Whether it has its data, or is a lazy constant that can make it. */
static inline bool acl_has_contents(const acl_value *value)
{
    return value->data || value->lazy;
}

/* Of a constant matrix of f32 that is dequantised from such; otherwise NULL. A check has none. */
static inline const acl_weight_blocks *acl_blocks_of(const acl_value *value)
{
    const acl_weight_blocks *blocks = value->lazy ? value->lazy->blocks : NULL;
    return blocks && value->desc.rank == 2 && value->desc.shape[0] == blocks->shape[0] ? blocks
                                                                                       : NULL;
}

/* NULL if the operand is absent. */
static inline acl_value *acl_node_value(const acl_node *node, size_t operand)
{
    return operand < node->inputs.count ? node->inputs.items[operand].value : NULL;
}

static inline const acl_desc *acl_node_input(const acl_node *node, size_t operand)
{
    const acl_value *value = acl_node_value(node, operand);
    return value ? &value->desc : NULL;
}

/* NULL if the node does not name that many results. */
static inline acl_desc *acl_node_output(const acl_node *node, size_t result)
{
    return result < node->outputs.count ? &node->outputs.items[result]->desc : NULL;
}

/* Reports that a node is invalid, and returns false. `key` is the attribute or operand to point at,
 * or "out"; if it is NULL or was not written, the error points at the node. */
bool acl_reject(acl_report *report, const acl_node *node, const char *key, const char *format, ...)
    ACL_PRINTF(4, 5);
/* The same at any place, and with any status. */
bool acl_reject_at(acl_report *report, acl_status status, const acl_node *node, acl_location where,
                   const char *format, ...) ACL_PRINTF(5, 6);

/* "'x' (f32[1,6,8,8])" */
acl_phrase acl_value_phrase(const acl_value *value);
acl_phrase acl_operand_phrase(const acl_node *node, size_t operand);

#endif
