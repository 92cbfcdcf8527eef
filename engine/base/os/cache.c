/* Keeps entries in the cache folder, each behind a checksum of its key and contents. */

#include "base/os/cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/text.h"

const char *acl_cache_path(acl_arena *arena, const char *name)
{
    const char *own = getenv("ACL_CACHE_DIR"), *shared = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (own)
        return *own ? acl_format(arena, "%s/%s", own, name) : NULL;
    if (shared && *shared)
        return acl_format(arena, "%s/aclengine/%s", shared, name);
    return home && *home ? acl_format(arena, "%s/.cache/aclengine/%s", home, name) : NULL;
}

void acl_make_folders_for(acl_arena *arena, const char *path)
{
    char *copy = acl_copy_string(arena, path, strlen(path));
    for (char *slash = strchr(copy, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(copy, 0700);
        *slash = '/';
    }
}

static const char *entry_path(acl_arena *arena, const char *kind, uint64_t key)
{
    return acl_cache_path(arena, acl_phrase_of("%s/%016" PRIx64, kind, key).text);
}

bool acl_cache_load(acl_arena *arena, const char *kind, uint64_t key, acl_bytes *contents)
{
    const char *path = entry_path(arena, kind, key);
    uint64_t checksum;
    acl_bytes file;
    if (!path || !acl_file_read(arena, path, ACL_NOWHERE, &file, NULL) ||
        file.size < sizeof checksum)
        return false;
    memcpy(&checksum, file.data, sizeof checksum);
    *contents = (acl_bytes){file.data + sizeof checksum, file.size - sizeof checksum};
    return checksum == acl_hash(key, contents->data, contents->size);
}

void acl_cache_store(acl_arena *arena, const char *kind, uint64_t key, acl_bytes contents)
{
    const char *path = entry_path(arena, kind, key);
    if (!path)
        return;
    uint64_t checksum = acl_hash(key, contents.data, contents.size);
    const acl_bytes pieces[] = {{(const unsigned char *)&checksum, sizeof checksum}, contents};
    acl_make_folders_for(arena, path);
    acl_file_write(arena, path, pieces, ACL_COUNT(pieces), NULL);
}
