/* NumPy's .npy files: a magic string, a Python dictionary, and one tensor's bytes. */

#include "formats/tensors/npy.h"

#include <inttypes.h>
#include <string.h>

#include "base/diagnostics/sniff.h"
#include "formats/tensors/stored.h"

static const char magic[] = "\x93NUMPY";

enum { MAGIC_BYTES = sizeof magic - 1, VERSION_BYTES = 2, MAX_HEADER_BYTES = 1 << 20 };

/* What the dictionary says. */
typedef struct description {
    char type[32]; /* as "<f4" */
    bool has_order, fortran_order;
    int rank; /* -1 until it is read; it may be past ACL_MAX_RANK */
    int64_t shape[ACL_MAX_RANK];
} description;

bool acl_npy_recognise(acl_bytes contents)
{
    return contents.size >= MAGIC_BYTES && memcmp(contents.data, magic, MAGIC_BYTES) == 0;
}

/* Each of these skips blanks, and moves the cursor past what it takes. */

static bool take(const char **cursor, const char *token)
{
    *cursor += strspn(*cursor, " \t\r\n");
    if (strncmp(*cursor, token, strlen(token)) != 0)
        return false;
    *cursor += strlen(token);
    return true;
}

static bool take_string(const char **cursor, char *text, size_t capacity)
{
    if (!take(cursor, "'") && !take(cursor, "\""))
        return false;
    const char *end = strchr(*cursor, (*cursor)[-1]);
    if (!end || (size_t)(end - *cursor) >= capacity)
        return false;
    memcpy(text, *cursor, (size_t)(end - *cursor));
    text[end - *cursor] = '\0';
    *cursor = end + 1;
    return true;
}

static bool take_shape(const char **cursor, description *array)
{
    if (!take(cursor, "("))
        return false;
    for (array->rank = 0; !take(cursor, ")"); array->rank++) {
        size_t digits = strspn(*cursor, "0123456789");
        if (digits == 0 || digits > 18)
            return false;
        int64_t extent = 0;
        while (digits-- > 0)
            extent = extent * 10 + (*(*cursor)++ - '0');
        if (array->rank < ACL_MAX_RANK)
            array->shape[array->rank] = extent;
        take(cursor, "L"); /* Python 2's long integers */
        take(cursor, ",");
    }
    return true;
}

static bool take_entry(const char **cursor, description *array)
{
    char key[16];
    if (!take_string(cursor, key, sizeof key) || !take(cursor, ":"))
        return false;
    if (strcmp(key, "descr") == 0)
        return take_string(cursor, array->type, sizeof array->type);
    if (strcmp(key, "shape") == 0)
        return take_shape(cursor, array);
    if (strcmp(key, "fortran_order") != 0)
        return false;
    array->fortran_order = take(cursor, "True");
    array->has_order = array->fortran_order || take(cursor, "False");
    return array->has_order;
}

static bool parse_dictionary(const char *cursor, description *array)
{
    if (!take(&cursor, "{"))
        return false;
    while (!take(&cursor, "}")) {
        if (!take_entry(&cursor, array))
            return false;
        take(&cursor, ",");
    }
    return array->type[0] != '\0' && array->has_order && array->rank >= 0;
}

static const acl_stored_type *find_type(const char *name)
{
    name += strspn(name, "<>|=");
    const acl_stored_type *stored;
    for (size_t i = 0; (stored = acl_stored_type_at(i)) != NULL; i++)
        if (stored->npy_name && strcmp(stored->npy_name, name) == 0)
            break;
    return stored;
}

/* In Fortran's order the first axis runs fastest. */
static const void *from_fortran_order(acl_arena *arena, const acl_desc *desc, const char *source)
{
    size_t size = acl_type_size(desc->type);
    char *target = acl_allocate_buffer(arena, (size_t)acl_desc_bytes(desc));
    int64_t strides[ACL_MAX_RANK], index[ACL_MAX_RANK] = {0}, offset = 0;
    acl_desc_strides(desc, strides);
    for (int64_t left = acl_desc_count(desc); left > 0; left--, source += size) {
        memcpy(target + (size_t)offset * size, source, size);
        for (int axis = 0; axis < desc->rank; axis++) {
            offset += strides[axis];
            if (++index[axis] < desc->shape[axis])
                break;
            offset -= index[axis] * strides[axis];
            index[axis] = 0;
        }
    }
    return target;
}

static bool cut_off(const char *name, size_t size, uint64_t needed, acl_report *report)
{
    return acl_report_error(report, ACL_IN_FILE(name),
                            "this .npy file is cut off after %zu of at least %" PRIu64
                            " bytes; download or save it again",
                            size, needed);
}

/* Sets `start` to where the elements are. */
static bool read_header(acl_arena *arena, const char *name, acl_bytes contents, description *array,
                        size_t *start, acl_report *report)
{
    acl_location where = ACL_IN_FILE(name);
    if (contents.size == 0 ||
        memcmp(contents.data, magic, ACL_MIN(contents.size, MAGIC_BYTES)) != 0) {
        const acl_phrase mistake = acl_sniff_phrase(contents, ACL_ROLE_TENSORS);
        return acl_report_error(report, where, "this is not a .npy file: %s",
                                *mistake.text ? mistake.text : "write one with numpy.save");
    }
    int version = contents.size > MAGIC_BYTES ? contents.data[MAGIC_BYTES] : 1;
    if (version < 1 || version > 3)
        return acl_report_error(report, where,
                                "this is version %d of .npy, and versions 1 to 3 are supported; "
                                "save it again with numpy.save",
                                version);
    size_t length_bytes = version == 1 ? 2 : 4;
    size_t prefix = MAGIC_BYTES + VERSION_BYTES + length_bytes;
    if (contents.size < prefix)
        return cut_off(name, contents.size, prefix, report);
    uint64_t length = acl_little_endian(contents.data + prefix - length_bytes, length_bytes);
    if (length > contents.size - prefix)
        return cut_off(name, contents.size, prefix + length, report);
    *start = prefix + (size_t)length;

    const char *text = acl_copy_string(arena, (const char *)contents.data + prefix,
                                       (size_t)ACL_MIN(length, MAX_HEADER_BYTES));
    if (parse_dictionary(text, array))
        return true;
    if (strstr(text, "'descr': ["))
        return acl_report_error(report, where,
                                "this is a structured array; save one of its fields, as numbers");
    return acl_report_error(report, where,
                            "the header of this .npy file is damaged; save it again with "
                            "numpy.save");
}

bool acl_npy_read(acl_arena *arena, const char *name, acl_bytes contents, acl_named_tensor *tensor,
                  acl_report *report)
{
    acl_location where = ACL_IN_FILE(name);
    description array = {.rank = -1};
    size_t start = 0;
    if (!read_header(arena, name, contents, &array, &start, report))
        return false;

    const acl_stored_type *stored = find_type(array.type);
    if (!stored)
        return acl_report_error(
            report, where, "the array holds %s ('%s'); save it with .astype('float32') or 'int64'",
            strchr(array.type, 'O') ? "pickled Python objects" : "an unsupported type", array.type);
    if (array.rank > ACL_MAX_RANK)
        return acl_report_error(report, where,
                                "the array has rank %d, and the most is %d; reshape it", array.rank,
                                ACL_MAX_RANK);
    acl_desc desc = {.type = stored->type, .rank = array.rank};
    memcpy(desc.shape, array.shape, sizeof desc.shape);
    if (!acl_desc_fits(&desc))
        return acl_report_error(report, where,
                                "the array (%s) is past the limit of %" PRId64 " bytes; split it",
                                acl_desc_phrase(&desc).text, ACL_MAX_TENSOR_BYTES);

    /* Bytes may follow: numpy.load, too, reads the first of several arrays in a file. */
    uint64_t needed = start + (uint64_t)acl_desc_count(&desc) * stored->size;
    if (needed > contents.size)
        return cut_off(name, contents.size, needed, report);
    size_t count = (size_t)acl_desc_count(&desc);
    const void *data =
        acl_stored_load(arena, stored, array.type[0] == '>', contents.data + start, count);
    if (array.fortran_order && count > 1)
        data = from_fortran_order(arena, &desc, data);
    *tensor = (acl_named_tensor){"", desc, data};
    return true;
}

bool acl_npy_write(acl_arena *arena, const char *path, const acl_named_tensor *tensor,
                   acl_report *report)
{
    enum { PREFIX_BYTES = MAGIC_BYTES + VERSION_BYTES + 2 };
    const acl_desc *desc = &tensor->desc;
    const acl_stored_type *stored = acl_stored_type_at(desc->type);
    acl_phrase shape = {""};
    for (int axis = 0; axis < desc->rank; axis++)
        acl_phrase_append(&shape, "%s%" PRId64, axis ? ", " : "", desc->shape[axis]);
    const char *dictionary = acl_format(
        arena, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%s%s), }",
        stored->size == 1 ? '|' : '<', stored->npy_name, shape.text, desc->rank == 1 ? "," : "");

    /* Spaces and a newline align the elements. */
    int64_t unpadded = PREFIX_BYTES + (int64_t)strlen(dictionary) + 1;
    int length = (int)acl_round_up(unpadded, ACL_ALIGNMENT) - PREFIX_BYTES;
    const unsigned char version_and_length[] = {1, 0, length & 0xff, length >> 8};
    const acl_bytes pieces[] = {
        {(const unsigned char *)magic, MAGIC_BYTES},
        {version_and_length, sizeof version_and_length},
        {(const unsigned char *)acl_format(arena, "%-*s\n", length - 1, dictionary),
         (size_t)length},
        {tensor->data, (size_t)acl_desc_bytes(desc)},
    };
    return acl_file_write(arena, path, pieces, ACL_COUNT(pieces), report);
}
