/* Safetensors files: a JSON header that names the tensors, and then their bytes. */

#include "formats/tensors/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/diagnostics/sniff.h"
#include "base/unicode.h"
#include "formats/tensors/json.h"
#include "formats/tensors/stored.h"

enum { LENGTH_BYTES = 8 };

static const char metadata_key[] = "__metadata__";

/* Where a tensor lies among the bytes that follow the header. */
typedef struct region {
    acl_named_tensor *tensor;
    const acl_stored_type *stored;
    int64_t begin, end;
} region;

typedef struct reader {
    acl_arena *arena;
    const char *name;
    acl_location where;
    acl_report *report;
} reader;

/* Adds the file's name, unless the diagnostic starts with it anyway. */
ACL_PRINTF(2, 3) static bool refuse(const reader *file, const char *format, ...)
{
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    acl_vprint(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (file->where.source && file->where.source->name &&
        strcmp(file->where.source->name, file->name) == 0)
        return acl_report_error(file->report, file->where, "cannot read it as safetensors: %s",
                                cause);
    return acl_report_error(file->report, file->where, "cannot read '%s' as safetensors: %s",
                            file->name, cause);
}

static bool cut_off(const reader *file, size_t size, uint64_t needed)
{
    return refuse(
        file, "it is cut off after %zu of at least %" PRIu64 " bytes; download or copy it again",
        size, needed);
}

bool acl_safetensors_recognise(acl_bytes contents)
{
    return contents.size > LENGTH_BYTES && contents.data[LENGTH_BYTES] == '{';
}

static bool find_header(const reader *file, acl_bytes contents, acl_bytes *header)
{
    if (contents.size == 0)
        return refuse(file, "%s", acl_sniff_phrase(contents, ACL_ROLE_TENSORS).text);
    uint64_t size = acl_little_endian(contents.data, ACL_MIN(contents.size, LENGTH_BYTES));
    bool opens = contents.size <= LENGTH_BYTES || acl_safetensors_recognise(contents);
    if (size > ACL_MAX_SAFETENSORS_HEADER || !opens) {
        const acl_phrase mistake = acl_sniff_phrase(contents, ACL_ROLE_TENSORS);
        if (*mistake.text)
            return refuse(file, "%s", mistake.text);
        if (opens && size <= contents.size)
            return refuse(file,
                          "its header has %" PRIu64 " bytes, and the format allows %d; save "
                          "it with less metadata",
                          size, ACL_MAX_SAFETENSORS_HEADER);
        return refuse(file, "it does not start with that format's header; save the tensors with "
                            "the safetensors library's save_file");
    }
    if (LENGTH_BYTES + size > contents.size)
        return cut_off(file, contents.size, LENGTH_BYTES + size);
    *header = (acl_bytes){contents.data + LENGTH_BYTES, (size_t)size};
    return true;
}

/* False unless it is a list of no more than `most` whole numbers that are not negative. */
static bool read_sizes(const json_t *list, size_t most, int64_t *sizes)
{
    if (!json_is_array(list) || json_array_size(list) > most)
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_integer(item) || json_integer_value(item) < 0)
            return false;
        sizes[i] = json_integer_value(item);
    }
    return true;
}

static const acl_stored_type *find_type(const char *name)
{
    const acl_stored_type *stored;
    for (size_t i = 0; (stored = acl_stored_type_at(i)) != NULL; i++)
        if (strcmp(stored->safetensors_name, name) == 0)
            break;
    return stored;
}

static bool read_entry(const reader *file, const json_t *entry, region *place)
{
    const char *name = place->tensor->name;
    acl_desc *desc = &place->tensor->desc;
    const char *type = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    int64_t ends[2] = {0};

    if (json_array_size(shape) > ACL_MAX_RANK)
        return refuse(file, "tensor '%s' has rank %zu, and the most is %d; reshape it", name,
                      json_array_size(shape), ACL_MAX_RANK);
    if (!type || !read_sizes(shape, ACL_MAX_RANK, desc->shape) || json_array_size(offsets) != 2 ||
        !read_sizes(offsets, 2, ends))
        return refuse(file, "tensor '%s' lacks a valid dtype, shape or data_offsets; save it again",
                      name);
    place->stored = find_type(type);
    if (!place->stored)
        return refuse(file,
                      "tensor '%s' has type %s, which is not supported; convert it to F32, F16, "
                      "BF16 or I64",
                      name, type);
    desc->type = place->stored->type;
    desc->rank = (int)json_array_size(shape);
    if (!acl_desc_fits(desc))
        return refuse(file, "tensor '%s' (%s) is past the limit of %" PRId64 " bytes; split it",
                      name, acl_desc_phrase(desc).text, ACL_MAX_TENSOR_BYTES);

    place->begin = ends[0];
    place->end = ends[1];
    int64_t needed = acl_desc_count(desc) * (int64_t)place->stored->size;
    if (place->end - place->begin != needed)
        return refuse(file,
                      "tensor '%s' (%s%s) needs %" PRId64 " bytes, but its offsets span %" PRId64
                      "; save it again",
                      name, type, acl_phrase_ints(desc->shape, (size_t)desc->rank).text, needed,
                      place->end - place->begin);
    return true;
}

static int compare_regions(const void *left, const void *right)
{
    const region *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

/* The format has the tensors cover the rest of the file exactly. */
static bool check_coverage(const reader *file, region *regions, size_t count, size_t start,
                           size_t size)
{
    qsort(regions, count, sizeof *regions, compare_regions);
    int64_t covered = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = regions[i].tensor->name;
        if (regions[i].begin < covered)
            return refuse(file, "tensors '%s' and '%s' overlap; save it again",
                          regions[i - 1].tensor->name, name);
        if (regions[i].begin > covered)
            return refuse(file,
                          "there is a hole of %" PRId64
                          " bytes before tensor '%s'; save it again, without padding",
                          regions[i].begin - covered, name);
        covered = regions[i].end;
    }
    uint64_t needed = start + (uint64_t)covered;
    if (needed > size)
        return cut_off(file, size, needed);
    if (needed < size)
        return refuse(file, "%" PRIu64 " bytes follow its last tensor; download or save it again",
                      size - needed);
    return true;
}

static acl_weights *read_tensors(const reader *file, acl_arena *scratch, acl_bytes contents)
{
    acl_bytes header = {0};
    if (!find_header(file, contents, &header))
        return NULL;
    acl_phrase why;
    json_t *root = acl_json_parse(scratch, header, &why);
    if (!root) {
        refuse(file, "its header is damaged (%s); download or save it again", why.text);
        return NULL;
    }

    acl_weights *weights = ACL_NEW(file->arena, acl_weights);
    weights->file = acl_copy_string(file->arena, file->name, strlen(file->name));
    weights->tensors = ACL_NEW_ARRAY(file->arena, acl_named_tensor, json_object_size(root));
    region *regions = ACL_NEW_ARRAY(scratch, region, json_object_size(root));
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at)) {
        const char *key = json_object_iter_key(at);
        if (strcmp(key, metadata_key) == 0)
            continue;
        region *place = &regions[weights->count];
        place->tensor = &weights->tensors[weights->count++];
        place->tensor->name = acl_copy_string(file->arena, key, strlen(key));
        if (!read_entry(file, json_object_iter_value(at), place))
            return NULL;
        acl_map_put(file->arena, &weights->by_name, place->tensor->name, place->tensor);
    }

    size_t start = LENGTH_BYTES + header.size;
    if (!check_coverage(file, regions, weights->count, start, contents.size))
        return NULL;
    for (const region *place = regions; place < regions + weights->count; place++) {
        const unsigned char *bytes = contents.data + start + (size_t)place->begin;
        const size_t count = (size_t)acl_desc_count(&place->tensor->desc);
        if (acl_stored_should_wait(place->stored, bytes, count))
            place->tensor->lazy = acl_stored_set_lazy(file->arena, place->stored, bytes);
        else
            place->tensor->data = acl_stored_load(file->arena, place->stored, false, bytes, count);
    }
    return weights;
}

acl_weights *acl_safetensors_open(acl_arena *arena, const char *name, acl_bytes contents,
                                  acl_location named_at, acl_report *report)
{
    acl_arena *scratch = acl_arena_child(arena);
    acl_weights *weights =
        read_tensors(&(reader){arena, name, named_at, report}, scratch, contents);
    acl_arena_destroy(scratch);
    return weights;
}

const char *acl_safetensors_metadata(acl_arena *arena, acl_bytes contents, const char *key)
{
    acl_bytes header = {0};
    if (!find_header(&(reader){.name = ""}, contents,
                     &header)) /* with no report, it says nothing */
        return NULL;
    acl_arena *scratch = acl_arena_child(arena);
    acl_phrase why;
    const json_t *root = acl_json_parse(scratch, header, &why);
    const char *text = json_string_value(json_object_get(json_object_get(root, metadata_key), key));
    const char *copy = text ? acl_copy_string(arena, text, strlen(text)) : NULL;
    acl_arena_destroy(scratch);
    return copy;
}

/* Jansson's setters take over the value, and fail if it is NULL. */
static void need(int jansson_status)
{
    if (jansson_status != 0)
        acl_out_of_memory();
}

static void release_json(void *value)
{
    json_decref(value);
}

static void add_sizes(json_t *entry, const char *key, const int64_t *sizes, int count)
{
    json_t *list = json_array();
    need(json_object_set_new(entry, key, list));
    for (int i = 0; i < count; i++)
        need(json_array_append_new(list, json_integer(sizes[i])));
}

static void describe(json_t *entry, const acl_desc *desc, int64_t begin)
{
    const char *type = acl_stored_type_at(desc->type)->safetensors_name;
    need(json_object_set_new(entry, "dtype", json_string(type)));
    add_sizes(entry, "shape", desc->shape, desc->rank);
    add_sizes(entry, "data_offsets", (int64_t[]){begin, begin + acl_desc_bytes(desc)}, 2);
}

/* With its length in front, and spaces behind it that align the data. */
static acl_bytes header_bytes(acl_arena *arena, const json_t *root)
{
    size_t size = json_dumpb(root, NULL, 0, JSON_COMPACT);
    size_t padded = (size_t)acl_round_up(LENGTH_BYTES + (int64_t)size, ACL_ALIGNMENT);
    unsigned char *bytes = memset(acl_allocate_buffer(arena, padded), ' ', padded);
    for (int i = 0; i < LENGTH_BYTES; i++)
        bytes[i] = (unsigned char)((uint64_t)(padded - LENGTH_BYTES) >> 8 * i);
    if (size == 0 || json_dumpb(root, (char *)bytes + LENGTH_BYTES, size, JSON_COMPACT) != size)
        acl_out_of_memory();
    return (acl_bytes){bytes, padded};
}

bool acl_safetensors_encode(acl_arena *arena, const acl_named_tensor *tensors, size_t count,
                            const acl_metadata *metadata, size_t metadata_count,
                            acl_file_contents *file, acl_report *report)
{
    json_t *root = json_object();
    need(!root);
    acl_arena_defer(arena, release_json, root);
    if (metadata_count > 0)
        need(json_object_set_new(root, metadata_key, json_object()));
    for (size_t i = 0; i < metadata_count; i++)
        need(json_object_set_new(json_object_get(root, metadata_key), metadata[i].key,
                                 json_string(metadata[i].value)));
    for (size_t i = 0; i < count; i++) {
        const char *name = tensors[i].name;
        const char *fault = NULL;
        if (acl_utf8_valid_length(name, strlen(name)) != strlen(name))
            fault = "is not UTF-8";
        else if (strcmp(name, metadata_key) == 0)
            fault = "is reserved by the safetensors format";
        else if (json_object_get(root, name))
            fault = "is given to two tensors";
        if (fault)
            return acl_report_error(report, ACL_IN_FILE(file->path),
                                    "the name '%s' %s; choose another", name, fault);
        need(json_object_set_new(root, name, json_object()));
    }

    /* The widest elements go first, which aligns every tensor without padding. */
    acl_bytes *pieces = ACL_NEW_ARRAY(arena, acl_bytes, count + 1);
    size_t piece_count = 1;
    int64_t offset = 0;
    for (size_t size = sizeof(int64_t); size > 0; size /= 2)
        for (const acl_named_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
            if (acl_type_size(tensor->desc.type) != size)
                continue;
            describe(json_object_get(root, tensor->name), &tensor->desc, offset);
            offset += acl_desc_bytes(&tensor->desc);
            pieces[piece_count++] =
                (acl_bytes){tensor->data, (size_t)acl_desc_bytes(&tensor->desc)};
        }
    pieces[0] = header_bytes(arena, root);
    *file = (acl_file_contents){file->path, pieces, piece_count};
    return true;
}

bool acl_safetensors_write(acl_arena *arena, const char *path, const acl_named_tensor *tensors,
                           size_t count, acl_report *report)
{
    acl_file_contents file = {path};
    return acl_safetensors_encode(arena, tensors, count, NULL, 0, &file, report) &&
           acl_files_write(arena, &file, 1, report);
}
