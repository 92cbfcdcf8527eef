/* Reads and writes the records of a tuning file, through libyaml's events. */

#include "backends/opencl/tuning/records.h"

#include <string.h>
#include <yaml.h>

#include "base/text.h"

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

static acl_cl_field *find_field(const acl_cl_record *record, const char *key)
{
    for (size_t i = 0; i < record->fields.count; i++)
        if (strcmp(record->fields.items[i].key, key) == 0)
            return &record->fields.items[i];
    return NULL;
}

const char *acl_cl_record_get(const acl_cl_record *record, const char *key)
{
    const acl_cl_field *field = find_field(record, key);
    return field ? field->value : NULL;
}

void acl_cl_record_set(acl_arena *arena, acl_cl_record *record, acl_cl_field field)
{
    acl_cl_field *old = find_field(record, field.key);
    if (old)
        *old = field;
    else
        ACL_PUSH(arena, record->fields, field);
}

acl_cl_record *acl_cl_records_create(acl_arena *arena)
{
    acl_cl_record *file = ACL_NEW(arena, acl_cl_record);
    acl_cl_record_set(arena, file, (acl_cl_field){"format", acl_format(arena, "%d", FORMAT)});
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

static bool read_field(reader *self, const level *kind, const char *key, acl_cl_record *record)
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
    acl_cl_record_set(self->arena, record, (acl_cl_field){key, value, quoted});
    return kind != levels || strcmp(key, "format") != 0 || check_format(self, value);
}

static bool read_record(reader *self, const level *kind, acl_cl_record *record);

static bool read_children(reader *self, const level *kind, acl_cl_record *record)
{
    if (self->event.type != YAML_SEQUENCE_START_EVENT)
        return acl_report_error(self->report, here(self), "in %s, '%s' must be a list", kind->what,
                                kind->list);
    while (advance(self)) {
        if (self->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        acl_cl_record *child = ACL_NEW(self->arena, acl_cl_record);
        ACL_PUSH(self->arena, record->children, child);
        if (!read_record(self, kind + 1, child))
            return false;
    }
    return false;
}

static bool read_record(reader *self, const level *kind, acl_cl_record *record)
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

acl_cl_record *acl_cl_records_parse(acl_arena *arena, const acl_source *source, acl_report *report)
{
    reader *self = ACL_NEW(arena, reader);
    *self = (reader){arena, source, report};
    if (!yaml_parser_initialize(&self->parser))
        acl_out_of_memory();
    acl_arena_defer(arena, release_reader, self);
    yaml_parser_set_input_string(&self->parser, (const unsigned char *)source->text, source->size);

    /* The starts and ends of the stream and of its document lie around the root. */
    acl_cl_record *file = ACL_NEW(arena, acl_cl_record);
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

static void emit_record(writer *self, const level *kind, const acl_cl_record *record)
{
    yaml_event_t *event = &self->event;
    emit(self, yaml_mapping_start_event_initialize(event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE));
    for (size_t i = 0; i < record->fields.count; i++) {
        const acl_cl_field *field = &record->fields.items[i];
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

acl_bytes acl_cl_records_print(acl_arena *arena, const acl_cl_record *file)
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
