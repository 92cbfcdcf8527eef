/* What the readers of other engines' formats share: short unique names, and terse nodes. */

#ifndef ACL_FORMATS_IMPORT_H
#define ACL_FORMATS_IMPORT_H

#include "base/map.h"
#include "graph/custom.h"
#include "graph/setting.h"

/* The names that are taken. It is empty when zeroed. */
typedef struct acl_names {
    acl_map taken;
} acl_names;

/* Takes a name that must be kept exactly, before any is made up. False if it was taken already. */
bool acl_names_reserve(acl_arena *arena, acl_names *names, const char *name);
/* Takes `wish`, or else the first of wish_2, wish_3... that is free. */
const char *acl_names_take(acl_arena *arena, acl_names *names, const char *wish);

/* Where the caller cuts a model. It is cut once it is read; a reader only sees to it that what the
 * cut drops gives no error. It is empty when zeroed, and then the whole model is needed. */
typedef struct acl_cut {
    const char *const
        *names; /* of the new outputs: the file's own names, or the graph's; all differ */
    size_t count;
    /* The file's outputs that states take, which are needed too. A `*` matches any text. */
    const char *const *patterns;
    size_t pattern_count;
} acl_cut;

/* Whether a value of this name is a new output, or may be what a state takes. */
bool acl_cut_keeps(const acl_cut *cut, const char *name);
/* What the first `*` of the pattern stands for in `name`: the length, and through `start` where it
 * begins. It is 0 for a pattern that has none, and -1 if they do not match. */
ptrdiff_t acl_name_match(const char *pattern, const char *name, const char **start);

/* What else the caller asks of a reader. It is empty when zeroed. */
typedef struct acl_import_request {
    const char *signature;
    const acl_custom_op *custom_ops;
    size_t custom_op_count;
} acl_import_request;

/* The operator that the caller has registered by this name, or NULL. A reader that finds one makes
 * a custom node, whatever else it knows of the operator. */
const acl_custom_op *acl_import_registered(const acl_import_request *request, const char *name);
/* Lists a file's signatures in the graph, and gives the index of the one that was asked for, or
 * else `usual`, which may be SIZE_MAX for none. False once a wrong name is reported. */
bool acl_import_choose_signature(acl_graph *graph, const acl_import_request *request,
                                 const char *const *names, size_t count, size_t usual,
                                 size_t *chosen, acl_report *report);

/* The pass that fuses dequantize, operator, quantize in a source graph, which takes new names from
 * `names`. It lies above the readers, so their caller lends it; see passes/rewrite/qdq.h. */
typedef void acl_qdq_fusion(acl_graph *source, acl_names *names);

/* Whether it is short, starts with a letter, and has only letters, digits, `_` and `.`. */
bool acl_name_is_plain(const char *name);
/* Letters, digits and `_`, with no digit first; empty if `text` has no letter. */
const char *acl_name_identifier(acl_arena *arena, const char *text);
/* A copy. Only ASCII letters change, whatever the locale. */
char *acl_name_in_lower_case(acl_arena *arena, const char *text);
/* A plain name from an exporter's path: "/layer1/layer1.0/conv1" gives "layer1.0.conv1". It is
 * empty if the path has no letter. */
const char *acl_name_from_path(acl_arena *arena, const char *path);

/* These leave the attribute unset if that says the same. Floats are compared as f32. */
void acl_import_ints(acl_node *node, const char *key, acl_ints numbers);
void acl_import_int(acl_node *node, const char *key, int64_t number);
void acl_import_floats(acl_node *node, const char *key, acl_floats numbers);
void acl_import_float(acl_node *node, const char *key, double number);
/* Letter case and underscores do not count. False if the attribute has no such word. */
bool acl_import_word(acl_node *node, const char *key, const char *word);

/* One number in place of several that are equal. */
acl_ints acl_import_shortened(acl_ints numbers);
/* The same for all the begins and then all the ends, which are given once if they are equal. */
acl_ints acl_import_shortened_pads(acl_ints pads);

/* Gives a node an `out` with that type and quantisation. */
void acl_import_out(acl_node *node, const acl_desc *encoding);

/* Whether attribute `index` of a node names that type. */
bool acl_setting_names_f64(const acl_node *node, size_t index);
/* Whether a source graph names it anywhere. Every double follows from those places. */
bool acl_has_doubles(const acl_graph *source);

/* An empty source graph, of a file that has no lines. `path` is NULL for a model in memory. */
acl_graph *acl_import_graph(acl_arena *arena, const char *path);
/* Adds a node to the branch, or with none to the graph itself. */
void acl_import_append(acl_graph *graph, acl_branch *branch, acl_node *node);
/* A constant of a source graph. */
acl_value *acl_import_constant(acl_graph *graph, const char *name, const acl_desc *desc,
                               const void *data);
/* The same for one that may be lazy in place of `data`. `bits` is as in a declaration. */
acl_value *acl_import_weights(acl_graph *graph, const char *name, const acl_desc *desc,
                              const void *data, const acl_lazy_constant *lazy, int bits);
/* Adds an operand that takes the type of the node's others. */
void acl_import_literal(acl_graph *graph, acl_node *node, const char *name, double number);

#endif
