/* What the parts of the graph reader share.
 *
 * A function that returns false has reported why, or has met a mistake that was reported before.
 * Its caller marks what it was reading as broken, and goes on. */

#ifndef ACL_FORMATS_YAML_READER_H
#define ACL_FORMATS_YAML_READER_H

#include "formats/edits.h"
#include "formats/yaml/tree.h"
#include "graph/setting.h"

typedef struct acl_yaml_scope acl_yaml_scope;

/* An item, and the scope in which it was written: that gives `$name` its meaning. */
typedef struct acl_yaml_ref {
    acl_yaml_item *item;
    const acl_yaml_scope *scope;
} acl_yaml_ref;

/* A pair of a mapping. Both items are NULL if the key is absent. */
typedef struct acl_yaml_field {
    acl_yaml_ref key, value;
    bool guessed; /* the key is misspelt, and this is what it probably means */
} acl_yaml_field;

typedef struct acl_yaml_block {
    const char *name;
    acl_yaml_ref key;
    bool broken, mentioned;
    size_t parameter_count, input_count;
    const char **parameters;  /* ends in NULL */
    acl_yaml_item **defaults; /* NULL for a parameter that has none */
    const char **inputs;
    acl_map input_indices;       /* from each of those names to its index, as a size_t */
    acl_yaml_item *named_inputs; /* NULL if it has the default one */
    acl_yaml_item *nodes;
    acl_yaml_item *constants, *state, *outputs; /* these may be NULL */
} acl_yaml_block;

typedef struct acl_yaml_values {
    acl_value **items;
    size_t count;
} acl_yaml_values;

/* The top level of the graph, or one use of a block. */
struct acl_yaml_scope {
    const acl_yaml_scope *outer; /* NULL at the top level, as is `block` */
    const acl_yaml_block *block;
    acl_yaml_item *nodes;
    acl_yaml_ref *arguments; /* one for each parameter */
    acl_yaml_ref site;       /* the `op` that named the block */
    int depth;
    bool by_parameter; /* that `op` was a `$name` */
    bool broken;       /* the use has a mistake, so nothing in it is to be validated */
    bool is_branch;    /* the block is an arm of an `if` or the body of a loop */

    const acl_block_use *use;
    const char *prefix;        /* of the names defined in it: "layer1.0." */
    size_t first_name;         /* how many names were defined before it */
    const acl_use *inputs;     /* NULL at the top level and in a branch */
    acl_branch *branch;        /* where its nodes go; NULL for the graph itself */
    const acl_yaml_field *pin; /* the `backend` that its nodes get unless they have their own */

    acl_value *previous;     /* what a node with no `in` reads; NULL if there is nothing */
    acl_yaml_values results; /* all those of the entry that made `previous`, if one did */
    acl_value *passed;       /* what the skipped nodes just before would have read, or NULL */
};

typedef struct acl_yaml_reader {
    acl_arena *scratch; /* gone when reading ends; what lasts is in the graph's arena */
    acl_graph *graph;
    acl_report *report;
    acl_held *held;
    acl_subject subject; /* what errors are about */
    bool quiet;          /* while measuring, which leaves mistakes for the real reading to find */
    bool has_errors;
    size_t spelling_work;
    size_t inline_bytes;
    acl_yaml_item lost;

    acl_map blocks, operators, extents, names, input_aliases, output_aliases;
    acl_map products; /* the items that stand for such as `$width*4`, by their place and value */
    ACL_LIST(acl_yaml_block *) block_list;
    ACL_LIST(const char *) extent_list;
    ACL_LIST(struct acl_yaml_name *) name_list;
    ACL_LIST(struct acl_yaml_nameless) nameless;
    /* An error may have hidden some definitions, so a name that is missing proves nothing. */
    bool names_unsure, extents_unsure;
} acl_yaml_reader;

/* ---- items.c: walking the tree, and errors about it ----------------------------------------- */

/* Each item gets one error at most, however often its block is used. These return false. */
bool acl_yaml_error(acl_yaml_reader *reader, acl_yaml_ref ref, const char *format, ...)
    ACL_PRINTF(3, 4);
/* "'KEY' takes WANTED, not ..." */
bool acl_yaml_mismatch(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key,
                       const char *wanted);

acl_location acl_yaml_where(const acl_yaml_reader *reader, acl_yaml_ref ref);
/* Covers `key: value`. */
acl_location acl_yaml_field_where(const acl_yaml_reader *reader, const acl_yaml_field *field);

/* The item or, in a block, what it stands for: the argument for `$width`, a number for `$width*4`.
 */
acl_yaml_ref acl_yaml_resolve(acl_yaml_reader *reader, acl_yaml_ref ref);
/* Whether it is `$name` in a block, which gives a node the name of the block's use. */
bool acl_yaml_is_name_of_use(acl_yaml_ref ref);
acl_yaml_ref acl_yaml_child(acl_yaml_reader *reader, acl_yaml_ref ref, size_t index);
/* For keys that take one thing or a list: anything else is a list of one. */
size_t acl_yaml_length(acl_yaml_ref ref);
acl_yaml_ref acl_yaml_element(acl_yaml_reader *reader, acl_yaml_ref ref, size_t index);

/* The pairs of a mapping, by position or by key. */
acl_yaml_field acl_yaml_pair(acl_yaml_reader *reader, acl_yaml_ref mapping, size_t index);
acl_yaml_field acl_yaml_find(acl_yaml_reader *reader, acl_yaml_ref mapping, const char *key);
/* Sorts a mapping's pairs into one field for each of `keys`, which ends in NULL. Unknown and
 * repeated keys are errors, and the fields are filled even so. */
bool acl_yaml_fields(acl_yaml_reader *reader, acl_yaml_ref mapping, const char *const *keys,
                     acl_yaml_field *fields);
/* In a list that ends in NULL; -1 if it is absent. */
int acl_yaml_index_of(const char *const *keys, const char *key);

/* Whether the key is there, and is not set to `~`. */
static inline bool acl_yaml_given(const acl_yaml_field *field)
{
    const acl_yaml_item *value = field->value.item;
    return value && !(value->kind == ACL_YAML_NULL && *value->text);
}

static inline bool acl_yaml_is(acl_yaml_ref ref, acl_yaml_kind kind)
{
    return ref.item && ref.item->kind == kind;
}

static inline acl_yaml_ref acl_yaml_lost(acl_yaml_reader *reader)
{
    return (acl_yaml_ref){&reader->lost};
}

/* ---- spelling.c: suggestions ---------------------------------------------------------------- */

/* Whether there is time left to weigh `candidates` more; it runs out only in a flood of errors. */
bool acl_yaml_may_suggest(acl_yaml_reader *reader, size_t candidates);
/* The index of the word that was probably meant, other frameworks' terms included; or -1. */
int acl_yaml_closest(acl_yaml_reader *reader, const char *word, const char *const *words);
/* "; did you mean 'pad'?", or else "; LEAD a, b or c" unless `lead` is NULL. */
acl_phrase acl_yaml_hint(acl_yaml_reader *reader, const char *word, const char *const *words,
                         const char *lead);
/* Whether other frameworks need the key, and a graph does without it. */
bool acl_yaml_is_needless_key(const char *key);

/* ---- items.c: scalars, typed by the schema. `key` is for messages. --------------------------- */

/* Text that is not empty; it lives in the tree. */
bool acl_yaml_text(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, const char **text);
bool acl_yaml_int(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, int64_t *value);
bool acl_yaml_int_within(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, int64_t lowest,
                         int64_t highest, int64_t *value);
bool acl_yaml_float(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, double *value);
bool acl_yaml_flag(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, bool *value);
bool acl_yaml_choice(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key,
                     const char *const *words, int *choice);
/* Whether the item is text that does not even start as a number does. */
bool acl_yaml_is_word(acl_yaml_ref ref);
/* The full name of an extent that the scope, or one around it, declares; or NULL. */
const char *acl_yaml_find_extent(const acl_yaml_reader *reader, acl_yaml_ref name);
/* An integer, or the name of an extent. `words` are what else the key takes, or NULL. */
bool acl_yaml_extent(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key,
                     const char *const *words, int64_t *value, const char **name);
/* A copy in the graph's arena. */
const char *acl_yaml_keep(acl_yaml_reader *reader, const char *text);

/* ---- names.c: defining and finding values --------------------------------------------------- */

typedef enum acl_yaml_binding {
    ACL_YAML_UNIQUE,
    ACL_YAML_SERIES,      /* of a `repeat`, which another `repeat` may continue */
    ACL_YAML_PLACEHOLDER, /* of a skipped node: it gives way to any other */
} acl_yaml_binding;

typedef struct acl_yaml_name {
    const char *path;
    acl_value *value;
    acl_yaml_binding binding;
    int line;
    size_t index; /* in name_list */
    bool sealed;  /* it is in a branch that has ended */
} acl_yaml_name;

/* A value that gets its name when all of the user's are known. */
typedef struct acl_yaml_nameless {
    acl_value *value;
    const char *prefix, *stem;
} acl_yaml_nameless;

/* The scope's prefix, the name, and ".INDEX" unless that is negative; NULL if it is too long. */
const char *acl_yaml_path(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                          int64_t index);
/* If the path is taken, that is reported, and it stands for a broken value from then on. */
bool acl_yaml_is_free(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                      const char *path, acl_yaml_binding binding);
bool acl_yaml_define(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                     const char *path, acl_yaml_binding binding, acl_value *value);
/* Gives a new value its name, or else marks it as broken. */
void acl_yaml_name_value(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                         int64_t index, acl_value *value);
/* If `name` is `$name`, the node, but not its result, gets the full name of the block's use, and
 * ".INDEX" unless that is negative. */
void acl_yaml_name_after_use(acl_yaml_reader *reader, acl_yaml_ref name, int64_t index,
                             acl_node *node);
void acl_yaml_name_later(acl_yaml_reader *reader, const char *prefix, const char *stem,
                         acl_value *value);
void acl_yaml_name_the_rest(acl_yaml_reader *reader);
/* Gives the graph the names that are no value's own: of blocks' uses, repeats and skipped nodes. */
void acl_yaml_list_aliases(acl_yaml_reader *reader);
acl_value *acl_yaml_broken(acl_yaml_reader *reader);

/* Looks in the scope, then outward. An unknown name is reported, and gives a broken value. */
acl_use acl_yaml_use(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                     const char *key);

/* The `aliases` of an input or an output, if they are given. `taken` has the others' so far. */
void acl_yaml_read_aliases(acl_yaml_reader *reader, const acl_yaml_field *field, acl_map *taken,
                           acl_texts *aliases);

/* ---- literals.c: the numbers of a `value`. Those that give data give NULL after a mistake. --- */

/* Counts a tensor towards the limit on those that a graph spells out. */
bool acl_yaml_count_inline(acl_yaml_reader *reader, acl_yaml_ref value, const acl_desc *desc);
/* The same for a text that is to be copied, with so many more bytes. */
bool acl_yaml_count_text(acl_yaml_reader *reader, acl_yaml_ref text, size_t more);
/* It gives the declaration its shape, if it has none. */
const void *acl_yaml_read_tensor(acl_yaml_reader *reader, acl_yaml_ref value,
                                 acl_declaration *declared);
/* The same, and its type: i64, bool or f64. */
const void *acl_yaml_read_untyped(acl_yaml_reader *reader, acl_yaml_ref value,
                                  acl_declaration *declared);
/* Makes f32 of such doubles, unless one is too large, and keeps them as `unrounded`. */
const void *acl_yaml_round_literal(acl_arena *arena, acl_declaration *declared, const void *data);

/* ---- declarations.c, image.c: what describes a tensor ---------------------------------------- */

void acl_yaml_read_inputs(acl_yaml_reader *reader, acl_yaml_ref inputs);
void acl_yaml_read_constants(acl_yaml_reader *reader, acl_yaml_ref constants);
/* A scope's `state`, before its nodes; and after them each `next`, with what the first gave. */
size_t acl_yaml_read_state(acl_yaml_reader *reader, acl_yaml_ref state);
void acl_yaml_read_next(acl_yaml_reader *reader, acl_yaml_ref state, size_t first);
acl_use acl_yaml_read_literal(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                              acl_yaml_ref literal);
/* These return NULL after a mistake. The first takes a `value` by itself, or a literal. */
const void *acl_yaml_read_numbers(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                                  acl_yaml_ref ref, const char *key, acl_declaration *declared);
const acl_declaration *acl_yaml_read_out(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                                         const acl_yaml_field *out);
const acl_image_spec *acl_yaml_read_image(acl_yaml_reader *reader, const acl_yaml_field *image);
/* For the writer: number `index` of the image keys that take a word, with NULL as the word where
 * the spec has the default. False past the last. */
bool acl_yaml_image_choice(const acl_image_spec *spec, int index, const char **key,
                           const char **word);
/* Sets the keys that the mapping gives, and leaves the others. */
bool acl_yaml_read_image_keys(acl_yaml_reader *reader, acl_yaml_ref mapping, acl_image_spec *spec);

/* ---- blocks.c, nodes.c, outputs.c, entry.c --------------------------------------------------- */

void acl_yaml_read_blocks(acl_yaml_reader *reader, acl_yaml_ref blocks);
void acl_yaml_warn_of_unused_blocks(acl_yaml_reader *reader);
void acl_yaml_read_nodes(acl_yaml_reader *reader, acl_yaml_scope *scope);
void acl_yaml_read_outputs(acl_yaml_reader *reader, acl_yaml_ref outputs);
/* Sets the keys that an output's mapping gives beside `from`, and leaves the others. */
void acl_yaml_read_presentation(acl_yaml_reader *reader, acl_yaml_ref mapping, size_t output);

/* Whether the document with its aliases, and then the nodes with their blocks, expand to something
 * within the limits. Nothing is built until both hold, so a refusal takes little time or memory. */
bool acl_yaml_document_fits(acl_yaml_reader *reader, acl_yaml_ref root);
bool acl_yaml_nodes_fit(acl_yaml_reader *reader, const acl_yaml_scope *top);

#endif
