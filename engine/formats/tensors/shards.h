/* Checkpoints in several safetensors files, with a JSON index that says which holds each tensor. */

#ifndef ACL_FORMATS_TENSORS_SHARDS_H
#define ACL_FORMATS_TENSORS_SHARDS_H

#include "base/os/file.h"
#include "graph/weights.h"

#define ACL_MAX_SHARDS 1024

typedef struct acl_shard {
    const char *name;           /* of its file, relative to the index */
    const acl_weights *weights; /* for the caller to open */
} acl_shard;

typedef struct acl_shard_entry {
    const char *tensor;
    const acl_shard *shard;
} acl_shard_entry;

typedef struct acl_shard_index {
    const char *file; /* for messages, as is the place that named it */
    acl_location named_at;
    ACL_LIST(acl_shard *) shards;
    ACL_LIST(acl_shard_entry) entries;
} acl_shard_index;

/* Whether the contents are a JSON object, which no safetensors file is. */
bool acl_shards_recognise(acl_bytes contents);

/* Fills in the lists of an index that has its `file` and `named_at`. */
bool acl_shards_read_index(acl_arena *arena, acl_bytes contents, acl_shard_index *index,
                           acl_report *report);

/* The tensors of all the shards, once each is open. NULL unless they are where the index says. */
acl_weights *acl_shards_merge(acl_arena *arena, const acl_shard_index *index, acl_report *report);

#endif
