/* The limits of the graph format, as docs/limits.md states them. */

#ifndef ACL_FORMATS_YAML_BOUNDS_H
#define ACL_FORMATS_YAML_BOUNDS_H

#define ACL_YAML_MAX_FILE_MB 32
#define ACL_YAML_MAX_INLINE_MB 128 /* of all the tensors that a graph spells out or fills */
#define ACL_YAML_MAX_NESTING 64
#define ACL_YAML_MAX_ITEMS 3000000 /* keys, scalars, lists and mappings, as written */
#define ACL_YAML_MAX_WORK 20000000 /* the same, with aliases, blocks and repeats expanded */
#define ACL_YAML_MAX_BLOCK_DEPTH 32
#define ACL_YAML_MAX_PARAMETERS 64 /* of one block; also its inputs */
#define ACL_YAML_MAX_NAME 1024     /* bytes, with the prefixes of its blocks */

#endif
