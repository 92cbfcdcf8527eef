/* Finds a device's entries in a tuning file, and merges new ones into it. */

#include "backends/opencl/tuning/tuning.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/opencl/tuning/records.h"
#include "base/diagnostics/own_report.h"
#include "base/os/cache.h"
#include "base/unicode.h"

static const char heading[] =
    "# Written by acl-tune, which keeps other entries but not comments.\n";

/* A driver may give any bytes, and YAML holds only UTF-8. */
static const char *as_utf8(acl_arena *arena, const char *name)
{
    const size_t size = strlen(name);
    char *text = acl_copy_string(arena, name, size);
    for (size_t valid; (valid = acl_utf8_valid_length(text, size)) < size;)
        text[valid] = '?';
    return text;
}

static bool is_for(acl_arena *arena, const acl_cl_record *device, const acl_gpu *gpu)
{
    return strcmp(acl_cl_record_get(device, "name"), as_utf8(arena, gpu->name)) == 0 &&
           strcmp(acl_cl_record_get(device, "driver"), as_utf8(arena, gpu->driver)) == 0;
}

/* The device's steps by their signatures. Where files were joined, the last of a kind counts. */
static acl_map steps_for(acl_arena *arena, const acl_cl_record *file, const acl_gpu *gpu)
{
    acl_map steps = {0};
    for (size_t i = 0; i < file->children.count; i++) {
        const acl_cl_record *device = file->children.items[i];
        const size_t count = is_for(arena, device, gpu) ? device->children.count : 0;
        for (size_t k = 0; k < count; k++) {
            acl_cl_record *step = device->children.items[k];
            acl_map_put(arena, &steps, acl_cl_record_get(step, "signature"), step);
        }
    }
    return steps;
}

/* NULL after a fault, which is reported with `advice`. */
static acl_cl_record *load(acl_arena *arena, const char *path, acl_severity severity,
                           const char *advice, acl_report *report)
{
    acl_report *faults = acl_report_in(arena);

    acl_bytes contents;
    acl_source source = {path};
    acl_cl_record *file = NULL;
    if (acl_file_read(arena, path, ACL_NOWHERE, &contents, faults) &&
        acl_text_decode(arena, path, contents, &source, faults))
        file = acl_cl_records_parse(arena, &source, faults);
    if (file)
        return file;

    const acl_diagnostic *fault = acl_report_diagnostic(faults, 0);
    if (!fault)
        acl_out_of_memory();
    const acl_location where = {fault->file ? &source : NULL, fault->line, fault->column, 1};
    acl_report_failure(report,
                       severity == ACL_SEVERITY_WARNING ? ACL_OK : acl_report_status(faults), where,
                       "%s; %s", fault->message, advice);
    return NULL;
}

bool acl_cl_tuning_read(acl_arena *arena, const char *path, const acl_gpu *gpu, acl_map *tuned,
                        acl_report *report)
{
    acl_arena *brief = acl_arena_child(arena);
    const char *usual = acl_cache_path(brief, ACL_CL_TUNING_NAME);
    const acl_cl_record *file = NULL;
    if (path)
        file = load(brief, path, ACL_SEVERITY_ERROR, "name a file that acl-tune wrote", report);
    else if (usual && acl_file_exists(usual))
        file = load(brief, usual, ACL_SEVERITY_WARNING,
                    "the file is ignored until it is mended or deleted", report);

    const acl_map steps = file ? steps_for(brief, file, gpu) : (acl_map){0};
    for (size_t i = 0; i < steps.capacity; i++)
        if (steps.entries[i].key)
            acl_map_put(arena, tuned, acl_format(arena, "%s", steps.entries[i].key),
                        acl_format(arena, "%s",
                                   acl_cl_record_get(steps.entries[i].value, "configuration")));
    acl_arena_destroy(brief);
    return file || !path;
}

/* ---- Writing ---- */

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

/* Until the arena goes. The folder is locked because the file is replaced, and where the file
 * system has no locks, writing goes on without. */
static void lock_folder_of(acl_arena *arena, const char *path)
{
    int *folder = ACL_NEW(arena, int);
    *folder = open(acl_path_beside(arena, path, "."), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*folder < 0)
        return;
    acl_arena_defer(arena, close_descriptor, folder);
    while (flock(*folder, LOCK_EX) != 0 && errno == EINTR)
        continue;
}

static acl_cl_record *add_child(acl_arena *arena, acl_cl_record *parent)
{
    acl_cl_record *child = ACL_NEW(arena, acl_cl_record);
    ACL_PUSH(arena, parent->children, child);
    return child;
}

static acl_cl_record *device_in(acl_arena *arena, acl_cl_record *file, const acl_gpu *gpu)
{
    for (size_t i = 0; i < file->children.count; i++)
        if (is_for(arena, file->children.items[i], gpu))
            return file->children.items[i];
    acl_cl_record *device = add_child(arena, file);
    acl_cl_record_set(arena, device, (acl_cl_field){"name", as_utf8(arena, gpu->name), true});
    acl_cl_record_set(arena, device, (acl_cl_field){"driver", as_utf8(arena, gpu->driver), true});
    return device;
}

static void merge(acl_arena *arena, acl_cl_record *file, const acl_gpu *gpu,
                  const acl_cl_tuning_entry *entries, size_t count)
{
    const acl_map steps = steps_for(arena, file, gpu);
    for (size_t i = 0; i < count; i++) {
        const acl_cl_tuning_entry *entry = &entries[i];
        acl_cl_record *step = acl_map_get(&steps, entry->signature);
        if (!step)
            step = add_child(arena, device_in(arena, file, gpu));
        step->fields.count = 0; /* any others were about the old measurement */
        const char *time = acl_format(arena, "%.4f", entry->milliseconds);
        acl_cl_record_set(arena, step, (acl_cl_field){"signature", entry->signature});
        acl_cl_record_set(arena, step, (acl_cl_field){"configuration", entry->configuration});
        acl_cl_record_set(arena, step, (acl_cl_field){"ms", time});
    }
}

static acl_cl_record *load_for_update(acl_arena *arena, const char *path, acl_report *report)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        acl_report_failure(report, ACL_FILE_ERROR, ACL_NOWHERE, "cannot write '%s': it is %s", path,
                           S_ISDIR(status.st_mode) ? "a folder" : "not an ordinary file");
        return NULL;
    }
    if (!exists || status.st_size == 0)
        return acl_cl_records_create(arena);
    return load(arena, path, ACL_SEVERITY_ERROR,
                "the file is left as it is, so mend it, delete it or write to another", report);
}

bool acl_cl_tuning_update(acl_arena *arena, const char *path, const acl_gpu *gpu,
                          const acl_cl_tuning_entry *entries, size_t count, acl_report *report)
{
    acl_arena *brief = acl_arena_child(arena);
    lock_folder_of(brief, path);
    acl_cl_record *file = load_for_update(brief, path, report);
    bool written = false;
    if (file) {
        merge(brief, file, gpu, entries, count);
        const acl_bytes pieces[] = {{(const unsigned char *)heading, sizeof heading - 1},
                                    acl_cl_records_print(brief, file)};
        written = acl_file_write(brief, path, pieces, ACL_COUNT(pieces), report);
    }
    acl_arena_destroy(brief);
    return written;
}
