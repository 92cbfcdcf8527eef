/* Decodes ONNX's tensors into constants, from the model's own file or from its data files. */

#include <inttypes.h>
#include <string.h>

#include "base/diagnostics/sniff.h"
#include "base/element.h"
#include "formats/onnx/reader.h"

/* ---- External data --------------------------------------------------------------------------- */

static bool open_data_file(acl_onnx_reader *reader, const char *location, acl_bytes *contents)
{
    acl_arena *arena = reader->arena;
    if (!reader->folder)
        return acl_report_failure(reader->report, ACL_BAD_ARGUMENT, reader->where,
                                  "a model in memory opens no files, but this one keeps data in "
                                  "'%s'; load it from its path, or save it as one file",
                                  location);
    acl_named_file file;
    if (!acl_folder_find(arena, reader->folder, "data", location, reader->where, &file,
                         reader->report))
        return false;
    if (!file.resolved)
        return acl_report_failure(reader->report, ACL_FILE_ERROR, reader->where,
                                  "the model's data file '%s' is absent; copy it along with the "
                                  "model",
                                  file.path);
    ACL_PUSH(arena, reader->graph->files, file.path);
    if (!acl_file_open(arena, file.path, reader->where, contents, reader->report))
        return false;
    reader->file_bytes += contents->size;
    if (!contents->data)
        contents->data = (const unsigned char *)"";
    /* The file has no header, so a pointer that is long enough would pass for the numbers. */
    const char *failure = acl_failed_download(*contents);
    return !failure || acl_report_error(reader->report, reader->where,
                                        "cannot use the data file '%s': %s", file.path, failure);
}

static acl_bytes *data_file(acl_onnx_reader *reader, const char *location)
{
    acl_bytes *contents = acl_map_get(&reader->data_files, location);
    if (!contents) {
        contents = ACL_NEW(reader->arena, acl_bytes);
        acl_map_put(reader->arena, &reader->data_files, location, contents);
        if (!open_data_file(reader, location, contents))
            contents->data = NULL;
    }
    return contents;
}

/* The `size` bytes of a tensor that lies in another file; or NULL, once that is reported. */
static const unsigned char *external_bytes(acl_onnx_reader *reader, const acl_onnx_tensor *tensor,
                                           int64_t size)
{
    int64_t offset = 0;
    int64_t length = size;
    if (!tensor->location || (tensor->offset && !acl_parse_int(tensor->offset, &offset)) ||
        (tensor->length && !acl_parse_int(tensor->length, &length)) || offset < 0 ||
        (length != size && length != 0)) {
        acl_report_error(reader->report, reader->where,
                         "tensor '%s' is external, but its location, offset and length do not "
                         "describe its %" PRId64
                         " bytes; the file is damaged, so download it again",
                         tensor->name, size);
        return NULL;
    }
    acl_bytes *file = data_file(reader, tensor->location);
    if (!file->data)
        return NULL;
    if ((uint64_t)offset + (uint64_t)size <= file->size)
        return file->data + offset;

    const acl_phrase sniffed = acl_sniff_phrase(*file, ACL_ROLE_TENSORS);
    acl_report_error(reader->report, reader->where,
                     "the data file '%s' ends after %zu bytes, before the end of tensor '%s': %s",
                     tensor->location, file->size, tensor->name,
                     *sniffed.text ? sniffed.text : "it is cut off; download it again");
    file->data = NULL; /* one message is enough */
    return NULL;
}

/* ---- Decoding -------------------------------------------------------------------------------- */

/* TensorProto's typed fields. Integers of up to 32 bits, and the bits of f16, share one. */
enum { FLOAT_DATA = 4, INT32_DATA = 5, INT64_DATA = 7, DOUBLE_DATA = 10, UINT64_DATA = 11 };

enum { UINT4 = 21, INT4 = 22 };

/* In the order of TensorProto.DataType. */
static const struct {
    const char *name;
    const char *stored; /* as safetensors calls it; NULL if the engine has no such type */
    uint64_t field;
} types[] = {
    {"undefined"},
    {"float", "F32", FLOAT_DATA},
    {"uint8", "U8", INT32_DATA},
    {"int8", "I8", INT32_DATA},
    {"uint16", "U16", INT32_DATA},
    {"int16", "I16", INT32_DATA},
    {"int32", "I32", INT32_DATA},
    {"int64", "I64", INT64_DATA},
    {"string"},
    {"bool", "BOOL", INT32_DATA},
    {"float16", "F16", INT32_DATA},
    {"double", "F64", DOUBLE_DATA},
    {"uint32", "U32", UINT64_DATA},
    {"uint64"},
    {"complex64"},
    {"complex128"},
    {"bfloat16", "BF16", INT32_DATA},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4", NULL, INT32_DATA},
    {"int4", NULL, INT32_DATA},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
};

const acl_stored_type *acl_onnx_type(int64_t type)
{
    if ((uint64_t)type >= ACL_COUNT(types) || !types[type].stored)
        return NULL;
    size_t index = 0;
    while (strcmp(acl_stored_type_at(index)->safetensors_name, types[type].stored) != 0)
        index++;
    return acl_stored_type_at(index);
}

acl_phrase acl_onnx_type_phrase(int64_t type)
{
    return (uint64_t)type < ACL_COUNT(types) ? acl_phrase_of("%s", types[type].name)
                                             : acl_phrase_of("number %" PRId64, type);
}

/* Writes the typed fields' numbers to `bytes` as raw data has them, unless that is NULL. Gives
 * their size either way, or -1 if they are damaged. */
static int64_t unpack(const acl_onnx_tensor *tensor, size_t element_size, unsigned char *bytes)
{
    uint64_t wanted = types[tensor->type].field;
    acl_wire_kind kind = wanted == FLOAT_DATA    ? ACL_WIRE_FIXED32
                         : wanted == DOUBLE_DATA ? ACL_WIRE_FIXED64
                                                 : ACL_WIRE_VARINT;
    acl_wire_fault fault = {0};
    acl_wire wire = {tensor->message, &fault};
    int64_t size = 0;
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number != wanted)
            continue;
        acl_wire numbers = acl_wire_numbers(&field, kind);
        if (kind != ACL_WIRE_VARINT) {
            if (bytes)
                memcpy(bytes + size, numbers.rest.data, numbers.rest.size);
            size += (int64_t)numbers.rest.size;
            continue;
        }
        for (uint64_t number; acl_wire_number(&numbers, kind, &number);) {
            for (size_t i = 0; bytes && i < element_size; i++)
                bytes[size + (int64_t)i] = (unsigned char)(number >> 8 * i);
            size += (int64_t)element_size;
        }
    }
    return fault.at ? -1 : size;
}

static const unsigned char *find_bytes(acl_onnx_reader *reader, const acl_onnx_item *item,
                                       const acl_stored_type *stored)
{
    const acl_onnx_tensor *tensor = item->tensor;
    int64_t size = acl_desc_count(&item->desc) * (int64_t)stored->size;
    if (stored->packed_bits)
        size = acl_divide_up(size, 2);
    if (tensor->external)
        return external_bytes(reader, tensor, size);

    bool raw = tensor->raw.size > 0;
    int64_t held = raw ? (int64_t)tensor->raw.size : unpack(tensor, stored->size, NULL);
    if (held != size) {
        acl_report_error(reader->report, reader->where,
                         "tensor '%s' (%s) needs %" PRId64 " bytes, but holds %" PRId64
                         "; the file is damaged, so download it again",
                         item->name, acl_desc_phrase(&item->desc).text, size, ACL_MAX(held, 0));
        return NULL;
    }
    if (raw)
        return tensor->raw.data;
    unsigned char *bytes = acl_allocate_buffer(reader->arena, (uint64_t)size);
    unpack(tensor, stored->size, bytes);
    return bytes;
}

/* Large matrices stay packed, so that a kernel can take them so. */
static void take_packed(acl_arena *arena, acl_onnx_item *item, const acl_stored_type *packed,
                        const void *bytes)
{
    const size_t count = (size_t)acl_desc_count(&item->desc);
    item->is_narrow = packed->packed_bits <= 4;
    if (item->desc.rank > 1 && acl_stored_should_wait(packed, bytes, count))
        item->lazy = acl_stored_set_lazy(arena, packed, bytes);
    else
        item->data = acl_stored_load(arena, packed, false, bytes, count);
}

/* The format aligns nothing. Matrices of floats are most of a file, so they are not copied here:
 * validation sees to their alignment, and until then only acl_load() and acl_convert() read them.
 */
static bool stays_in_place(const acl_desc *desc, const acl_stored_type *stored)
{
    enum { LEAST_ELEMENTS = 1024 };
    return acl_type_is_float(desc->type) && stored == acl_stored_type_at(desc->type) &&
           desc->rank > 1 && acl_desc_count(desc) >= LEAST_ELEMENTS;
}

/* Nor are they converted here. The importer never reads their numbers, as it may those of a row. */
static bool is_converted_later(const acl_desc *desc, const acl_stored_type *stored,
                               const void *bytes)
{
    return acl_type_is_float(desc->type) && desc->rank > 1 &&
           acl_desc_count(desc) > desc->shape[desc->rank - 1] &&
           acl_stored_should_wait(stored, bytes, (size_t)acl_desc_count(desc));
}

/* A function's constant is decoded for each call, and external tensors may share their bytes. */
bool acl_onnx_may_decode(acl_onnx_reader *reader, const acl_desc *desc)
{
    enum { MOST_TIMES = 16, SPARE_MB = 64 };
    reader->decoded_bytes += (uint64_t)acl_desc_bytes(desc);
    if (reader->decoded_bytes <= MOST_TIMES * reader->file_bytes + (SPARE_MB << 20))
        return true;
    reader->stopped = true;
    return acl_report_error(reader->report, reader->where,
                            "the model's constants are over the limit of %d times the size of its "
                            "files, and %d MB more; store each once, as an initialiser",
                            MOST_TIMES, SPARE_MB);
}

/* Each index is one number for the flattened tensor, or else one for each axis. */
static bool make_dense(acl_onnx_reader *reader, acl_onnx_item *item)
{
    const acl_desc *desc = &item->desc;
    acl_onnx_item values = {item->name, item->tensor->values},
                  indices = {item->name, item->tensor->indices};
    if (!acl_onnx_may_decode(reader, desc) || !acl_onnx_is_constant(reader, &values) ||
        !acl_onnx_is_constant(reader, &indices)) {
        item->lacked_type = values.lacked_type ? values.lacked_type : indices.lacked_type;
        return false;
    }
    const int64_t count = acl_desc_count(&values.desc), total = acl_desc_count(desc);
    const int depth = indices.desc.rank == 1 ? 1 : desc->rank;
    const size_t size = acl_type_size(desc->type);
    unsigned char *dense = acl_allocate(reader->arena, (size_t)total + 1, size);
    bool suits = values.desc.rank == 1 && indices.desc.type == ACL_I64 &&
                 acl_desc_count(&indices.desc) == count * depth;
    for (int64_t i = 0; suits && i < count; i++) {
        int64_t at = 0;
        for (int axis = 0; suits && axis < depth; axis++) {
            const int64_t index = acl_load_integer(ACL_I64, indices.data, i * depth + axis);
            const int64_t extent = depth == 1 ? total : desc->shape[axis];
            suits = index >= 0 && index < extent;
            at = suits ? at * extent + index : 0;
        }
        if (suits)
            memcpy(dense + (size_t)at * size, (const char *)values.data + (size_t)i * size, size);
    }
    item->data = suits ? dense : NULL;
    return suits || acl_report_error(reader->report, reader->where,
                                     "the indices of the sparse tensor '%s' do not suit its values "
                                     "and its shape, %s; the file is damaged, so download it again",
                                     item->name, acl_desc_phrase(desc).text);
}

static bool decode(acl_onnx_reader *reader, acl_onnx_item *item)
{
    const acl_onnx_tensor *tensor = item->tensor;
    const acl_stored_type *stored = acl_onnx_type(tensor->type);
    if (reader->stopped)
        return false;
    if (item->is_narrow)
        stored = acl_stored_packed(4, tensor->type == INT4);
    if (!stored) {
        if (tensor->type == UINT4 || tensor->type == INT4)
            item->widened = acl_duplicate(reader->arena,
                                          &(acl_onnx_item){item->name, tensor, .is_narrow = true},
                                          1, sizeof *item);
        item->lacked_type =
            acl_format(reader->arena, "%s", acl_onnx_type_phrase(tensor->type).text);
        return false;
    }
    if (tensor->dims.count > ACL_MAX_RANK)
        return acl_report_error(reader->report, reader->where,
                                "tensor '%s' has rank %zu, over the limit of %d", item->name,
                                tensor->dims.count, ACL_MAX_RANK);

    item->desc = (acl_desc){.type = stored->type, .rank = (int)tensor->dims.count};
    for (int axis = 0; axis < item->desc.rank; axis++)
        item->desc.shape[axis] = tensor->dims.items[axis];
    if (!acl_desc_fits(&item->desc))
        return acl_report_error(
            reader->report, reader->where,
            "tensor '%s' has the shape %s, which is negative or over the limit of %" PRId64
            " bytes",
            item->name, acl_phrase_ints(tensor->dims.items, tensor->dims.count).text,
            ACL_MAX_TENSOR_BYTES);

    if (tensor->values)
        return make_dense(reader, item);
    const unsigned char *bytes = find_bytes(reader, item, stored);
    if (!bytes || !acl_onnx_may_decode(reader, &item->desc))
        return false;
    size_t count = (size_t)acl_desc_count(&item->desc);
    if (stored->packed_bits)
        take_packed(reader->arena, item, stored, bytes);
    else if (stays_in_place(&item->desc, stored))
        item->data = bytes;
    else if (!item->is_read_now && is_converted_later(&item->desc, stored, bytes))
        item->lazy = acl_stored_set_lazy(reader->arena, stored, bytes);
    else
        item->data = acl_stored_load(reader->arena, stored, false, bytes, count);
    return true;
}

bool acl_onnx_is_constant(acl_onnx_reader *reader, acl_onnx_item *item)
{
    if (item && item->tensor) {
        if (!decode(reader, item))
            item->value = acl_graph_add_broken(reader->graph, item->name);
        item->tensor = NULL;
    }
    return item && (item->data || item->lazy);
}

const acl_desc *acl_onnx_known_desc(acl_onnx_reader *reader, acl_onnx_item *item)
{
    if (acl_onnx_is_constant(reader, item))
        return &item->desc;
    return item && item->value && item->value->declared ? &item->value->declared->desc : NULL;
}

acl_onnx_item *acl_onnx_widened(acl_onnx_reader *reader, acl_onnx_item *item)
{
    acl_onnx_is_constant(reader, item);
    return item && item->widened ? item->widened : item;
}

acl_onnx_item *acl_onnx_view(acl_onnx_reader *reader, acl_onnx_item *constant, acl_desc desc,
                             const acl_stored_type *packed)
{
    desc.type = packed ? packed->type : constant->desc.type;
    const char *key =
        acl_format(reader->arena, "%p %p %p %s", constant->data, (const void *)constant->lazy,
                   (const void *)packed, acl_desc_phrase(&desc).text);
    acl_onnx_item *view = acl_map_get(&reader->views, key);
    if (view)
        return view;
    view = ACL_NEW(reader->arena, acl_onnx_item);
    if (packed) {
        *view = (acl_onnx_item){constant->name, .desc = desc};
        take_packed(reader->arena, view, packed, constant->data);
    } else {
        *view = (acl_onnx_item){constant->name, .desc = desc, .data = constant->data,
                                .lazy = constant->lazy, .is_narrow = constant->is_narrow};
    }
    acl_map_put(reader->arena, &reader->views, key, view);
    return view;
}

#define LACKED_TYPE "tensor '%s' has the type %s, which the engine lacks"

void acl_onnx_report_lacked_type(acl_onnx_reader *reader, const acl_onnx_item *item)
{
    acl_report_error(reader->report, reader->where, LACKED_TYPE, item->name, item->lacked_type);
}

acl_value *acl_onnx_value(acl_onnx_reader *reader, acl_onnx_item *item, const char *wish)
{
    if (acl_onnx_is_constant(reader, item) && !item->value) {
        const char *name = acl_names_take(reader->arena, &reader->names, wish);
        item->value = acl_import_weights(reader->graph, name, &item->desc, item->data, item->lazy,
                                         item->is_narrow ? 4 : 0);
    }
    if (item->lacked_type && reader->call)
        acl_onnx_refuse(reader->call, LACKED_TYPE, item->name, item->lacked_type);
    else if (item->lacked_type)
        acl_onnx_report_lacked_type(reader, item);
    if (item->sequence && !item->value) {
        item->value = acl_onnx_sequence_value(reader, item);
        ACL_PUSH(reader->arena, reader->made_sequences, item);
    }
    return item->value;
}
