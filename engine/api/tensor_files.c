/* Loads .npy and safetensors files. */

#include "api/call.h"
#include "base/text.h"
#include "formats/tensors/npy.h"
#include "formats/tensors/safetensors.h"
#include "formats/tensors/stored.h"

struct acl_tensor_file {
    acl_arena *arena;
    size_t count;
    acl_tensor *tensors;
};

typedef struct loading {
    const char *path;
    acl_tensor_file *file;
} loading;

/* The contents tell. Where they are neither format, the name says which to complain of. */
static bool is_meant_as_npy(const char *path, acl_bytes contents)
{
    return acl_npy_recognise(contents) ||
           (acl_ends_with(path, ".npy") && !acl_safetensors_recognise(contents));
}

static const acl_weights *read_tensors(acl_arena *arena, const char *path, acl_report *report)
{
    acl_bytes contents;
    if (!acl_file_read(arena, path, ACL_NOWHERE, &contents, report))
        return NULL;
    if (!is_meant_as_npy(path, contents))
        return acl_safetensors_open(arena, path, contents, ACL_NOWHERE, report);
    acl_weights *one = ACL_NEW(arena, acl_weights);
    *one = (acl_weights){.count = 1, .tensors = ACL_NEW(arena, acl_named_tensor)};
    return acl_npy_read(arena, path, contents, one->tensors, report) ? one : NULL;
}

/* The caller reads the data whenever it likes, so none of it may stay in the file. */
static bool take_from_file(acl_arena *arena, const acl_weights *stored, acl_report *report)
{
    acl_stored_tensor *tensors = ACL_NEW_ARRAY(arena, acl_stored_tensor, stored->count);
    for (size_t i = 0; i < stored->count; i++)
        tensors[i] = acl_stored_tensor_of(&stored->tensors[i]);
    if (!acl_stored_detach(arena, tensors, stored->count, report))
        return false;
    for (size_t i = 0; i < stored->count; i++)
        acl_stored_settle(arena, tensors[i]);
    return acl_files_are_unchanged(arena, report);
}

static bool load_tensors(acl_arena *arena, void *arguments, acl_report *report)
{
    loading *self = arguments;
    const acl_weights *stored = read_tensors(arena, self->path, report);
    if (!stored || !take_from_file(arena, stored, report))
        return false;
    acl_tensor_file *file = ACL_NEW(arena, acl_tensor_file);
    *file =
        (acl_tensor_file){arena, stored->count, ACL_NEW_ARRAY(arena, acl_tensor, stored->count)};
    for (size_t i = 0; i < stored->count; i++) {
        const acl_named_tensor *tensor = &stored->tensors[i];
        file->tensors[i] = acl_tensor_of(tensor->name, &tensor->desc, (void *)tensor->data);
    }
    self->file = file;
    return true;
}

acl_status acl_tensor_file_load(const char *path, acl_tensor_file **file, acl_report *report)
{
    loading self = {path};
    acl_status status =
        path && file ? acl_call(load_tensors, &self, report)
                     : acl_bad_argument(report, "acl_tensor_file_load needs a path and a handle");
    if (file)
        *file = self.file;
    return status;
}

void acl_tensor_file_destroy(acl_tensor_file *file)
{
    if (file)
        acl_arena_destroy(file->arena);
}

size_t acl_tensor_file_count(const acl_tensor_file *file)
{
    return file ? file->count : 0;
}

const acl_tensor *acl_tensor_file_tensor(const acl_tensor_file *file, size_t index)
{
    return index < acl_tensor_file_count(file) ? &file->tensors[index] : NULL;
}
