/* Tuning files: reads a device's entries, and merges new ones in.
 *
 * A file is records three deep: the file, its devices, and their steps. A record keeps the fields
 * that this release does not know, so that releases can share a file. */

#include "backends/opencl/tuning/tuning.h"
#include "base/diagnostics/report.h"
#include "base/os/cache.h"
#include "base/os/file.h"
#include "base/text.h"
#include "base/unicode.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yaml.h>

typedef struct tuning_field {
    const char *key, *value;
    bool quoted;
} tuning_field;

typedef struct tuning_record {
    ACL_LIST(tuning_field) fields;
    ACL_LIST(struct tuning_record *) children;
} tuning_record;

enum { FORMAT = 1, MOST_FIELDS = 64 };

typedef struct level {
    const char *what;
    const char *list; /* the key of its children, or NULL */
    const char *required[3];
} level;

static const level levels[] = {
    {"a tuning file", "devices", {"format"}},
    {"a device", "steps", {"name", "driver"}},
    {"a step", NULL, {"signature", "configuration"}},
};

static tuning_field *find_field(const tuning_record *record, const char *key)
{
    for (size_t i = 0; i < record->fields.count; i++)
        if (strcmp(record->fields.items[i].key, key) == 0)
            return &record->fields.items[i];
    return NULL;
}

/* NULL if it has no such field. */
static const char *get_field(const tuning_record *record, const char *key)
{
    const tuning_field *field = find_field(record, key);
    return field ? field->value : NULL;
}

/* Adds or replaces a field, whose texts are not copied. */
static void set_field(acl_arena *arena, tuning_record *record, tuning_field field)
{
    tuning_field *old = find_field(record, field.key);
    if (old)
        *old = field;
    else
        ACL_PUSH(arena, record->fields, field);
}

/* A file without devices. */
static tuning_record *empty_file(acl_arena *arena)
{
    tuning_record *file = ACL_NEW(arena, tuning_record);
    set_field(arena, file, (tuning_field){"format", acl_format(arena, "%d", FORMAT)});
    return file;
}

/* ---- Reading ---- */

typedef struct reader {
    acl_arena *arena;
    const acl_source *source;
    acl_report *report;
    yaml_parser_t parser;
    yaml_event_t event;
} reader;

static void release_reader(void *resource)
{
    reader *self = resource;
    yaml_event_delete(&self->event);
    yaml_parser_delete(&self->parser);
}

static acl_location located(const reader *self, yaml_mark_t mark)
{
    return (acl_location){self->source, (int)mark.line + 1, (int)mark.column + 1, 1};
}

static acl_location here(const reader *self)
{
    return located(self, self->event.start_mark);
}

/* libyaml's own words mention neither a tab nor the end of the file. Its marks count characters. */
static const char *cause_of_problem(const reader *self)
{
    if (self->parser.error == YAML_READER_ERROR)
        return self->parser.problem;
    const char *at = self->source->text;
    for (size_t left = self->parser.problem_mark.index; *at && (left || (*at & 0xC0) == 0x80); at++)
        left -= (*at & 0xC0) != 0x80;
    if (*at == '\t')
        return "it has a tab where only spaces may indent";
    return *at ? self->parser.problem : "it is cut off, or a quote or bracket is not closed";
}

static bool advance(reader *self)
{
    yaml_event_delete(&self->event);
    if (yaml_parser_parse(&self->parser, &self->event))
        return true;
    if (self->parser.error == YAML_MEMORY_ERROR)
        acl_out_of_memory();
    yaml_mark_t mark = self->parser.problem_mark;
    if (self->parser.error == YAML_READER_ERROR) /* it has an offset, and no mark */
        for (size_t i = 0; i < self->parser.problem_offset; i++)
            mark.line += self->source->text[i] == '\n';
    return acl_report_error(self->report, located(self, mark), "the tuning file is not YAML: %s",
                            cause_of_problem(self));
}

/* NULL if the event is not a scalar. */
static const char *scalar(const reader *self)
{
    return self->event.type == YAML_SCALAR_EVENT
               ? acl_format(self->arena, "%s", (const char *)self->event.data.scalar.value)
               : NULL;
}

static bool check_format(const reader *self, const char *text)
{
    int64_t format;
    if (!acl_parse_int(text, &format) || format < 1)
        return acl_report_error(self->report, here(self),
                                "the format of a tuning file is a number from 1, not '%.40s'",
                                text);
    return format <= FORMAT ||
           acl_report_failure(self->report, ACL_UNSUPPORTED, here(self),
                              "the tuning file is in format %.40s, which needs a newer aclengine: "
                              "this one reads format %d",
                              text, FORMAT);
}

static bool read_field(reader *self, const level *kind, const char *key, tuning_record *record)
{
    const char *value = scalar(self);
    if (!value)
        return acl_report_error(self->report, here(self),
                                "in %s, '%.40s' can only be a word or a number", kind->what, key);
    if (find_field(record, key))
        return acl_report_error(self->report, here(self), "%s has '%.40s' twice", kind->what, key);
    if (record->fields.count == MOST_FIELDS)
        return acl_report_error(self->report, here(self), "%s has more than %d keys", kind->what,
                                MOST_FIELDS);
    const bool quoted = self->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    set_field(self->arena, record, (tuning_field){key, value, quoted});
    return kind != levels || strcmp(key, "format") != 0 || check_format(self, value);
}

static bool read_record(reader *self, const level *kind, tuning_record *record);

static bool read_children(reader *self, const level *kind, tuning_record *record)
{
    if (self->event.type != YAML_SEQUENCE_START_EVENT)
        return acl_report_error(self->report, here(self), "in %s, '%s' must be a list", kind->what,
                                kind->list);
    while (advance(self)) {
        if (self->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        tuning_record *child = ACL_NEW(self->arena, tuning_record);
        ACL_PUSH(self->arena, record->children, child);
        if (!read_record(self, kind + 1, child))
            return false;
    }
    return false;
}

static bool read_record(reader *self, const level *kind, tuning_record *record)
{
    const acl_location start = here(self);
    if (self->event.type != YAML_MAPPING_START_EVENT)
        return acl_report_error(self->report, start, "%s must be a mapping that has '%s'",
                                kind->what, kind->required[0]);
    const char *missing = kind->list;
    for (;;) {
        if (!advance(self))
            return false;
        if (self->event.type == YAML_MAPPING_END_EVENT)
            break;
        const char *key = scalar(self);
        if (!key)
            return acl_report_error(self->report, here(self), "a key must be a name");
        const bool is_list = kind->list && strcmp(key, kind->list) == 0;
        if (!advance(self) ||
            !(is_list ? read_children(self, kind, record) : read_field(self, kind, key, record)))
            return false;
        missing = is_list ? NULL : missing;
    }
    for (const char *const *key = kind->required; *key; key++)
        missing = find_field(record, *key) ? missing : *key;
    return !missing || acl_report_error(self->report, start, "%s needs '%s'", kind->what, missing);
}

static bool advance_by(reader *self, int events)
{
    while (events > 0 && advance(self))
        events--;
    return events == 0;
}

/* Each record has the fields that its depth requires. NULL after one error, at its line. */
static tuning_record *parse_file(acl_arena *arena, const acl_source *source, acl_report *report)
{
    reader *self = ACL_NEW(arena, reader);
    *self = (reader){arena, source, report};
    if (!yaml_parser_initialize(&self->parser))
        acl_out_of_memory();
    acl_arena_defer(arena, release_reader, self);
    yaml_parser_set_input_string(&self->parser, (const unsigned char *)source->text, source->size);

    /* The starts and ends of the stream and of its document lie around the root. */
    tuning_record *file = ACL_NEW(arena, tuning_record);
    if (!advance_by(self, 3) || !read_record(self, levels, file) || !advance_by(self, 2))
        return NULL;
    if (self->event.type == YAML_STREAM_END_EVENT)
        return file;
    acl_report_error(report, here(self), "a tuning file holds one YAML document");
    return NULL;
}

/* ---- Writing ---- */

typedef struct writer {
    acl_arena *arena;
    yaml_emitter_t emitter;
    yaml_event_t event;
    ACL_LIST(unsigned char) text;
} writer;

static void release_emitter(void *emitter)
{
    yaml_emitter_delete(emitter);
}

static int append(void *context, unsigned char *bytes, size_t size)
{
    writer *self = context;
    for (size_t i = 0; i < size; i++)
        ACL_PUSH(self->arena, self->text, bytes[i]);
    return 1;
}

/* With valid text and events in order, nothing but memory can fail. */
static void emit(writer *self, int initialised)
{
    if (!initialised || !yaml_emitter_emit(&self->emitter, &self->event))
        acl_out_of_memory();
}

static void emit_text(writer *self, const char *text, bool quoted)
{
    emit(self, yaml_scalar_event_initialize(&self->event, NULL, NULL, (yaml_char_t *)text, -1, 1, 1,
                                            quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                                   : YAML_ANY_SCALAR_STYLE));
}

static void emit_record(writer *self, const level *kind, const tuning_record *record)
{
    yaml_event_t *event = &self->event;
    emit(self, yaml_mapping_start_event_initialize(event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE));
    for (size_t i = 0; i < record->fields.count; i++) {
        const tuning_field *field = &record->fields.items[i];
        emit_text(self, field->key, false);
        emit_text(self, field->value, field->quoted);
    }
    if (kind->list) {
        emit_text(self, kind->list, false);
        emit(self,
             yaml_sequence_start_event_initialize(event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE));
        for (size_t i = 0; i < record->children.count; i++)
            emit_record(self, kind + 1, record->children.items[i]);
        emit(self, yaml_sequence_end_event_initialize(event));
    }
    emit(self, yaml_mapping_end_event_initialize(event));
}

/* Its texts must be UTF-8. */
static acl_bytes print_file(acl_arena *arena, const tuning_record *file)
{
    writer *self = ACL_NEW(arena, writer);
    self->arena = arena;
    if (!yaml_emitter_initialize(&self->emitter))
        acl_out_of_memory();
    acl_arena_defer(arena, release_emitter, &self->emitter);
    yaml_emitter_set_output(&self->emitter, append, self);
    yaml_emitter_set_width(&self->emitter, -1);
    yaml_emitter_set_unicode(&self->emitter, 1);

    emit(self, yaml_stream_start_event_initialize(&self->event, YAML_UTF8_ENCODING));
    emit(self, yaml_document_start_event_initialize(&self->event, NULL, NULL, NULL, 1));
    emit_record(self, levels, file);
    emit(self, yaml_document_end_event_initialize(&self->event, 1));
    emit(self, yaml_stream_end_event_initialize(&self->event));
    return (acl_bytes){self->text.items, self->text.count};
}

/* ---- A device's entries ---- */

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

static bool is_for(acl_arena *arena, const tuning_record *device, const acl_gpu *gpu)
{
    return strcmp(get_field(device, "name"), as_utf8(arena, gpu->name)) == 0 &&
           strcmp(get_field(device, "driver"), as_utf8(arena, gpu->driver)) == 0;
}

/* The device's steps by their signatures. Where files were joined, the last of a kind counts. */
static acl_map steps_for(acl_arena *arena, const tuning_record *file, const acl_gpu *gpu)
{
    acl_map steps = {0};
    for (size_t i = 0; i < file->children.count; i++) {
        const tuning_record *device = file->children.items[i];
        const size_t count = is_for(arena, device, gpu) ? device->children.count : 0;
        for (size_t k = 0; k < count; k++) {
            tuning_record *step = device->children.items[k];
            acl_map_put(arena, &steps, get_field(step, "signature"), step);
        }
    }
    return steps;
}

/* NULL after a fault, which is reported with `advice`. */
static tuning_record *load(acl_arena *arena, const char *path, acl_severity severity,
                           const char *advice, acl_report *report)
{
    acl_report *faults = acl_report_in(arena);

    acl_bytes contents;
    acl_source source = {path};
    tuning_record *file = NULL;
    if (acl_file_read(arena, path, ACL_NOWHERE, &contents, faults) &&
        acl_text_decode(arena, path, contents, &source, faults))
        file = parse_file(arena, &source, faults);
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
    const tuning_record *file = NULL;
    if (path)
        file = load(brief, path, ACL_SEVERITY_ERROR, "name a file that acl-tune wrote", report);
    else if (usual && acl_file_exists(usual))
        file = load(brief, usual, ACL_SEVERITY_WARNING,
                    "the file is ignored until it is mended or deleted", report);

    const acl_map steps = file ? steps_for(brief, file, gpu) : (acl_map){0};
    for (size_t i = 0; i < steps.capacity; i++)
        if (steps.entries[i].key)
            acl_map_put(
                arena, tuned, acl_format(arena, "%s", steps.entries[i].key),
                acl_format(arena, "%s", get_field(steps.entries[i].value, "configuration")));
    acl_arena_destroy(brief);
    return file || !path;
}

/* ---- Merging new entries ---- */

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

static tuning_record *add_child(acl_arena *arena, tuning_record *parent)
{
    tuning_record *child = ACL_NEW(arena, tuning_record);
    ACL_PUSH(arena, parent->children, child);
    return child;
}

static tuning_record *device_in(acl_arena *arena, tuning_record *file, const acl_gpu *gpu)
{
    for (size_t i = 0; i < file->children.count; i++)
        if (is_for(arena, file->children.items[i], gpu))
            return file->children.items[i];
    tuning_record *device = add_child(arena, file);
    set_field(arena, device, (tuning_field){"name", as_utf8(arena, gpu->name), true});
    set_field(arena, device, (tuning_field){"driver", as_utf8(arena, gpu->driver), true});
    return device;
}

static void merge(acl_arena *arena, tuning_record *file, const acl_gpu *gpu,
                  const acl_cl_tuning_entry *entries, size_t count)
{
    const acl_map steps = steps_for(arena, file, gpu);
    for (size_t i = 0; i < count; i++) {
        const acl_cl_tuning_entry *entry = &entries[i];
        tuning_record *step = acl_map_get(&steps, entry->signature);
        if (!step)
            step = add_child(arena, device_in(arena, file, gpu));
        step->fields.count = 0; /* any others were about the old measurement */
        const char *time = acl_format(arena, "%.4f", entry->milliseconds);
        set_field(arena, step, (tuning_field){"signature", entry->signature});
        set_field(arena, step, (tuning_field){"configuration", entry->configuration});
        set_field(arena, step, (tuning_field){"ms", time});
    }
}

static tuning_record *load_for_update(acl_arena *arena, const char *path, acl_report *report)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        acl_report_failure(report, ACL_FILE_ERROR, ACL_NOWHERE, "cannot write '%s': it is %s", path,
                           S_ISDIR(status.st_mode) ? "a folder" : "not an ordinary file");
        return NULL;
    }
    if (!exists || status.st_size == 0)
        return empty_file(arena);
    return load(arena, path, ACL_SEVERITY_ERROR,
                "the file is left as it is, so mend it, delete it or write to another", report);
}

bool acl_cl_tuning_update(acl_arena *arena, const char *path, const acl_gpu *gpu,
                          const acl_cl_tuning_entry *entries, size_t count, acl_report *report)
{
    acl_arena *brief = acl_arena_child(arena);
    lock_folder_of(brief, path);
    tuning_record *file = load_for_update(brief, path, report);
    bool written = false;
    if (file) {
        merge(brief, file, gpu, entries, count);
        const acl_bytes pieces[] = {{(const unsigned char *)heading, sizeof heading - 1},
                                    print_file(brief, file)};
        written = acl_file_write(brief, path, pieces, ACL_COUNT(pieces), report);
    }
    acl_arena_destroy(brief);
    return written;
}
