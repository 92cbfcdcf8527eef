/* Checkpoints in several safetensors files, with a JSON index that says which holds each tensor. */

#include "formats/tensors/shards.h"

#include <string.h>

#include "formats/tensors/json.h"
#include "formats/tensors/safetensors.h"

static acl_bytes without_byte_order_mark(acl_bytes text)
{
    const bool has_mark = text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0;
    return has_mark ? (acl_bytes){text.data + 3, text.size - 3} : text;
}

bool acl_shards_recognise(acl_bytes contents)
{
    /* The length that starts a safetensors file may look like a brace, but it ends in zeros. */
    if (contents.size == 0 || memchr(contents.data, 0, ACL_MIN(contents.size, sizeof(uint64_t))))
        return false;
    const acl_bytes text = without_byte_order_mark(contents);
    size_t at = 0;
    while (at < text.size && text.data[at] && strchr(" \t\r\n", text.data[at]))
        at++;
    return at < text.size && text.data[at] == '{';
}

static bool refuse(const acl_shard_index *index, acl_phrase cause, acl_report *report)
{
    return acl_report_error(report, index->named_at,
                            "cannot read '%s' as an index of safetensors files: %s", index->file,
                            cause.text);
}

static bool read_entries(acl_arena *arena, json_t *map, acl_shard_index *index, acl_report *report)
{
    if (json_object_size(map) == 0)
        return refuse(index,
                      acl_phrase_of("it has no 'weight_map' that lists tensors; name "
                                    "model.safetensors or model.safetensors.index.json"),
                      report);
    acl_map shards = {0};
    for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at)) {
        const char *tensor = json_object_iter_key(at);
        const char *name = json_string_value(json_object_iter_value(at));
        if (!name || !*name)
            return refuse(index, acl_phrase_of("it names no file for tensor '%.80s'", tensor),
                          report);
        acl_shard *shard = acl_map_get(&shards, name);
        if (!shard && index->shards.count == ACL_MAX_SHARDS)
            return refuse(index, acl_phrase_of("it is past the limit of %d shards", ACL_MAX_SHARDS),
                          report);
        if (!shard) {
            shard = ACL_NEW(arena, acl_shard);
            shard->name = acl_copy_string(arena, name, strlen(name));
            acl_map_put(arena, &shards, shard->name, shard);
            ACL_PUSH(arena, index->shards, shard);
        }
        ACL_PUSH(arena, index->entries,
                 (acl_shard_entry){acl_copy_string(arena, tensor, strlen(tensor)), shard});
    }
    return true;
}

bool acl_shards_read_index(acl_arena *arena, acl_bytes contents, acl_shard_index *index,
                           acl_report *report)
{
    if (contents.size > ACL_MAX_SAFETENSORS_HEADER)
        return refuse(index,
                      acl_phrase_of("it is past the limit of %d bytes", ACL_MAX_SAFETENSORS_HEADER),
                      report);
    acl_arena *scratch = acl_arena_child(arena);
    acl_phrase why;
    const json_t *root = acl_json_parse(scratch, without_byte_order_mark(contents), &why);
    const bool ok =
        root ? read_entries(arena, json_object_get(root, "weight_map"), index, report)
             : refuse(index,
                      acl_phrase_of("it is damaged (%s); download or save it again", why.text),
                      report);
    acl_arena_destroy(scratch);
    return ok;
}

/* The first shard that has the tensor, or NULL. */
static const acl_shard *shard_with(const acl_shard_index *index, const char *tensor)
{
    for (size_t i = 0; i < index->shards.count; i++)
        if (acl_map_get(&index->shards.items[i]->weights->by_name, tensor))
            return index->shards.items[i];
    return NULL;
}

#define MIXED_UP "the files may be of different checkpoints, so download or save them all again"

static bool is_where_listed(const acl_shard_index *index, acl_shard_entry entry, acl_report *report)
{
    if (acl_map_get(&entry.shard->weights->by_name, entry.tensor))
        return true;
    const acl_shard *other = shard_with(index, entry.tensor);
    return acl_report_error(
        report, index->named_at, "'%s' puts tensor '%.200s' in '%s', but %s; " MIXED_UP,
        index->file, entry.tensor, entry.shard->name,
        other ? acl_phrase_of("it is in '%s'", other->name).text : "no shard has it");
}

acl_weights *acl_shards_merge(acl_arena *arena, const acl_shard_index *index, acl_report *report)
{
    for (size_t i = 0; i < index->entries.count; i++)
        if (!is_where_listed(index, index->entries.items[i], report))
            return NULL;

    size_t count = 0;
    for (size_t i = 0; i < index->shards.count; i++)
        count += index->shards.items[i]->weights->count;
    acl_weights *all = ACL_NEW(arena, acl_weights);
    all->file = index->file;
    all->tensors = ACL_NEW_ARRAY(arena, acl_named_tensor, count);
    for (size_t i = 0; i < index->shards.count; i++) {
        const acl_shard *shard = index->shards.items[i];
        for (size_t j = 0; j < shard->weights->count; j++) {
            const char *name = shard->weights->tensors[j].name;
            if (acl_map_get(&all->by_name, name)) {
                acl_report_error(
                    report, index->named_at,
                    "tensor '%.200s' is in two shards of '%s': '%s' and '%s'; " MIXED_UP, name,
                    index->file, shard_with(index, name)->name, shard->name);
                return NULL;
            }
            all->tensors[all->count] = shard->weights->tensors[j];
            acl_map_put(arena, &all->by_name, name, &all->tensors[all->count++]);
        }
    }
    return all;
}
