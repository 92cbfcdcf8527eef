/* Safetensors files: a JSON header that names the tensors, and then their bytes. */

#ifndef ACL_FORMATS_TENSORS_SAFETENSORS_H
#define ACL_FORMATS_TENSORS_SAFETENSORS_H

#include "base/os/file.h"
#include "graph/weights.h"

/* The format's own limit. */
#define ACL_MAX_SAFETENSORS_HEADER 100000000

bool acl_safetensors_recognise(acl_bytes contents);

/* The tensors, in the order of the header. They point into `contents`, but for those that are not
 * aligned, bf16 or f64: small ones are converted into the arena, and large ones are lazy constants.
 * NULL after an error, which is reported at `named_at`. */
acl_weights *acl_safetensors_open(acl_arena *arena, const char *name, acl_bytes contents,
                                  acl_location named_at, acl_report *report);

/* What the header's `__metadata__` has under `key`, copied into the arena. NULL if it has no such
 * text, or if `contents` does not start with a header that can be read. */
const char *acl_safetensors_metadata(acl_arena *arena, acl_bytes contents, const char *key);

/* An entry of `__metadata__`, in UTF-8. */
typedef struct acl_metadata {
    const char *key, *value;
} acl_metadata;

/* The format has no place for quantisation: such tensors are written as their integers. */
bool acl_safetensors_write(acl_arena *arena, const char *path, const acl_named_tensor *tensors,
                           size_t count, acl_report *report);
/* The same with metadata, but it only fills in the pieces of `file`, which has its path. */
bool acl_safetensors_encode(acl_arena *arena, const acl_named_tensor *tensors, size_t count,
                            const acl_metadata *metadata, size_t metadata_count,
                            acl_file_contents *file, acl_report *report);

#endif
