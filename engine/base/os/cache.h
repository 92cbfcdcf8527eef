/* The cache folder: files that save time, and that may be missing, stale or damaged. */

#ifndef ACL_BASE_OS_CACHE_H
#define ACL_BASE_OS_CACHE_H

#include "base/os/file.h"

/* A file in $ACL_CACHE_DIR, $XDG_CACHE_HOME/aclengine or ~/.cache/aclengine. NULL if none is set,
 * or if ACL_CACHE_DIR is empty. */
const char *acl_cache_path(acl_arena *arena, const char *name);
/* Creates the folders that lead to a file, as far as it can. */
void acl_make_folders_for(acl_arena *arena, const char *path);

/* Entries are found by their kind, which is a folder, and a hash of all that they depend on. One
 * that is damaged is absent, and one that cannot be stored is dropped. */
bool acl_cache_load(acl_arena *arena, const char *kind, uint64_t key, acl_bytes *contents);
void acl_cache_store(acl_arena *arena, const char *kind, uint64_t key, acl_bytes contents);

#endif
