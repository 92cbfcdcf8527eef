/* From the bytes of a file to a tree of untyped items that know where they were written. */

#ifndef ACL_FORMATS_YAML_TREE_H
#define ACL_FORMATS_YAML_TREE_H

#include "base/os/file.h"

/* The limits of the graph format, as docs/limits.md states them. */
#define ACL_YAML_MAX_FILE_MB 32
#define ACL_YAML_MAX_INLINE_MB 128 /* of all the tensors that a graph spells out or fills */
#define ACL_YAML_MAX_NESTING 64
#define ACL_YAML_MAX_ITEMS 3000000 /* keys, scalars, lists and mappings, as written */
#define ACL_YAML_MAX_WORK 20000000 /* the same, with aliases, blocks and repeats expanded */
#define ACL_YAML_MAX_BLOCK_DEPTH 32
#define ACL_YAML_MAX_PARAMETERS 64 /* of one block */
#define ACL_YAML_MAX_INPUTS 1024   /* likewise; a loop may carry a cache for each layer */
#define ACL_YAML_MAX_PATTERNS 64   /* of `unused` */
#define ACL_YAML_MAX_PRODUCT 64    /* bytes of such as `$width*4` */
#define ACL_YAML_MAX_NAME 1024     /* bytes, with the prefixes of its blocks */

typedef enum acl_yaml_kind {
    ACL_YAML_NULL, /* `~`, `null` or nothing at all; its text says which */
    ACL_YAML_TEXT,
    ACL_YAML_LIST,
    ACL_YAML_MAPPING,
    ACL_YAML_LOST, /* never in a tree: stands for what an error, already reported, left unknown */
} acl_yaml_kind;

/* An alias is a copy of its anchor's item, and shares its children. Merge keys are resolved, and
 * every key is text. Repeated keys are kept, for whoever knows what the mapping describes. */
typedef struct acl_yaml_item {
    union {
        const char *text;
        struct acl_yaml_item *children; /* of a mapping: key, value, key, value, ... */
    };
    uint32_t count; /* of children, or of bytes */
    int line, column, length;
    uint8_t kind;
    bool quoted;
    /* A block's items are read once for each use, so what was found out about them is kept. */
    bool reported;
    uint8_t guess; /* of a misspelt key: 1 + the index of the key that it probably means */
} acl_yaml_item;

/* The file as UTF-8 with no byte-order mark and with LF line ends; NULL if it is not text. */
const acl_source *acl_yaml_decode(acl_arena *arena, const char *name, acl_bytes contents,
                                  acl_report *report);

/* The root of the only document, or NULL after an error. */
acl_yaml_item *acl_yaml_parse(acl_arena *arena, const acl_source *source, acl_report *report);

static inline acl_location acl_yaml_item_where(const acl_source *source, const acl_yaml_item *item)
{
    return (acl_location){source, item->line, item->column, item->length};
}

#endif
