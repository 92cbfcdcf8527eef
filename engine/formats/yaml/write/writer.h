/* What the parts of the graph writer share. It drafts every node, then names values, then writes.
 */

#ifndef ACL_FORMATS_YAML_WRITE_WRITER_H
#define ACL_FORMATS_YAML_WRITE_WRITER_H

#include "formats/yaml/write/write.h"
#include "graph/setting.h"

/* Text that grows. It is empty when zeroed but for the arena. */
typedef struct acl_yaml_buffer {
    acl_arena *arena;
    ACL_LIST(char) bytes;
} acl_yaml_buffer;

/* How a node is to be written. */
typedef struct acl_yaml_draft {
    const acl_node *source;
    const acl_node *checked; /* NULL unless validation knew its operands */
    acl_node *node;          /* a copy of the settings, with any that imply its weights */
    size_t listed;           /* the operands that `in` holds */
    bool follows;            /* `in` would be only the previous node */
    ACL_LIST(acl_named_tensor) implied; /* its weights, under the names of their operands */
} acl_yaml_draft;

/* What is known about a value of the source. */
typedef struct acl_yaml_value_info {
    bool mentioned;        /* something refers to it by name */
    const char *name;      /* NULL if it has none, or is a constant that is not declared yet */
    const char *output;    /* the first output that shows it, or NULL */
    acl_yaml_draft *draft; /* of the node whose first result it is */
} acl_yaml_value_info;

typedef struct acl_yaml_writer {
    acl_arena *arena;
    const acl_graph *graph;
    acl_yaml_naming naming;
    acl_report *report;
    acl_yaml_value_info *notes; /* by the values' ids */
    acl_map taken;              /* the names of values and of stored tensors */
    acl_map serials;            /* from a stem to the last number that was put after it */
    acl_map extents;            /* from the source's names to those that are written */
    acl_yaml_buffer constants, blocks;
    ACL_LIST(acl_named_tensor) stored;
    size_t node_count;
    bool has_doubles; /* so a number that is meant for f32 may meet one, and needs all its digits */
    bool suggests_image, lacks_range;
} acl_yaml_writer;

static inline acl_yaml_draft *acl_yaml_draft_of(const acl_yaml_writer *writer, const acl_node *node)
{
    return writer->notes[node->outputs.items[0]->id].draft;
}

/* ---- text.c ---------------------------------------------------------------------------------- */

void acl_yaml_put(acl_yaml_buffer *buffer, const char *format, ...) ACL_PRINTF(2, 3);
void acl_yaml_put_buffer(acl_yaml_buffer *buffer, const acl_yaml_buffer *other);
/* Any UTF-8, in quotes unless every YAML reader would take it as that text. */
void acl_yaml_put_name(acl_yaml_buffer *buffer, const char *name);
void acl_yaml_put_quoted(acl_yaml_buffer *buffer, const char *name);
/* "KEY: ", after a comma unless a flow mapping has just been opened. */
void acl_yaml_put_key(acl_yaml_buffer *buffer, const char *key);
/* A key, and then its value. */
void acl_yaml_put_pair(acl_yaml_buffer *buffer, const char *key, const char *text);
/* The fewest digits that read back as `value`: as a double, or once rounded to a float type. */
acl_phrase acl_yaml_double_phrase(double value);
acl_phrase acl_yaml_float_phrase(double value, acl_type type);

/* ---- drafts.c, names.c ----------------------------------------------------------------------- */

void acl_yaml_draft_graph(acl_yaml_writer *writer, const acl_graph *checked);
/* Names the extents, the inputs and the results. False if an input or an output cannot be named. */
bool acl_yaml_name_graph(acl_yaml_writer *writer);
/* A short name that is not taken, and is like `wish` if that is worth keeping. */
const char *acl_yaml_name_constant(acl_yaml_writer *writer, const char *wish);

/* ---- tensors.c ------------------------------------------------------------------------------- */

/* A constant's elements, in the graph or in its weights file. `data` is NULL if they are absent. */
acl_named_tensor acl_yaml_contents(const acl_graph *graph, const acl_value *constant);
/* A value's name. The first mention of a constant declares it. */
void acl_yaml_put_value(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_value *value);
/* An entry of `in`: a name, a literal or `~`. */
void acl_yaml_put_operand(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                          const acl_yaml_draft *draft, size_t operand);
/* An attribute of a custom operator. */
void acl_yaml_put_custom_attribute(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                                   const acl_tensor *attribute);
/* A state's `value`: a few numbers, or the name of a constant. */
void acl_yaml_put_initial(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_state *state);
void acl_yaml_put_shape(const acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                        const acl_declaration *declared);
/* Each of `scale`, `zero_point` and `axis` that applies, after `lead`. */
void acl_yaml_put_quantisation(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                               const acl_declaration *declared, const char *owner,
                               const char *lead);

/* ---- nodes.c --------------------------------------------------------------------------------- */

void acl_yaml_put_nodes(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                        const acl_node_list *nodes, const char *indent);

#endif
