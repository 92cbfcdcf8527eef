/* Finds the data that an ONNX model keeps in other files. */

#include <inttypes.h>

#include "base/diagnostics/sniff.h"
#include "formats/onnx/reader.h"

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

const unsigned char *acl_onnx_external(acl_onnx_reader *reader, const acl_onnx_tensor *tensor,
                                       int64_t size)
{
    int64_t offset = 0;
    int64_t length = size;
    if (!tensor->location || (tensor->offset && !acl_parse_int(tensor->offset, &offset)) ||
        (tensor->length && !acl_parse_int(tensor->length, &length)) || offset < 0 ||
        (length != size && length != 0)) {
        acl_report_error(reader->report, reader->where,
                         "tensor '%s' is external, but its location, offset and length do not "
                         "describe its %" PRId64 " bytes; export the model again",
                         tensor->name, size);
        return NULL;
    }
    acl_bytes *file = data_file(reader, tensor->location);
    if (!file->data)
        return NULL;
    if ((uint64_t)offset + (uint64_t)size <= file->size)
        return file->data + offset;

    const acl_phrase mistake = acl_sniff_phrase(*file, ACL_ROLE_TENSORS);
    acl_report_error(reader->report, reader->where,
                     "the data file '%s' ends after %zu bytes, before the end of tensor '%s': %s",
                     tensor->location, file->size, tensor->name,
                     *mistake.text ? mistake.text : "it is cut off; download or export it again");
    file->data = NULL; /* one message is enough */
    return NULL;
}
