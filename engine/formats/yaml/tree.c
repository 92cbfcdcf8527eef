/* Parses a graph file into a tree, from libyaml's events. It adds the limits, aliases, merge keys
 * and helpful syntax errors that libyaml lacks. */

#include "formats/yaml/tree.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/diagnostics/sniff.h"
#include "base/map.h"
#include "base/text.h"
#include "base/unicode.h"

/* ---- Text ------------------------------------------------------------------------------------ */

/* Turns CRLF and CR into LF, in place, so that diagnostics count lines as YAML does. */
static size_t unify_line_ends(char *text)
{
    size_t kept = 0;
    for (const char *c = text; *c; c++) {
        if (*c != '\r')
            text[kept++] = *c;
        else if (c[1] != '\n')
            text[kept++] = '\n';
    }
    text[kept] = '\0';
    return kept;
}

const acl_source *acl_yaml_decode(acl_arena *arena, const char *name, acl_bytes contents,
                                  acl_report *report)
{
    name = name ? acl_copy_string(arena, name, strlen(name)) : NULL;
    const acl_phrase mistake = acl_sniff_phrase(contents, ACL_ROLE_MODEL);
    if (contents.size > 0 && *mistake.text) {
        acl_report_error(report, ACL_IN_FILE(name), "this is not a graph: %s", mistake.text);
        return NULL;
    }
    if (contents.size > (size_t)ACL_YAML_MAX_FILE_MB << 20) {
        acl_report_error(report, ACL_IN_FILE(name),
                         "the file is past the limit of %d MB for a graph; large tensors belong in "
                         "the weights file",
                         ACL_YAML_MAX_FILE_MB);
        return NULL;
    }
    acl_source *source = ACL_NEW(arena, acl_source);
    if (!acl_text_decode(arena, name, contents, source, report))
        return NULL;
    source->size = unify_line_ends((char *)source->text);
    return source;
}

/* ---- Syntax errors, with their cause and remedy ---------------------------------------------- */

static const struct {
    const char *problem, *advice;
} explanations[] = {
    {"expected ',' or '}'", "a comma or a closing '}' is missing"},
    {"expected ',' or ']'", "a comma or a closing ']' is missing"},
    {"expected key", "this does not line up with the keys before it; check the indentation"},
    {"expected '-'", "this does not line up with the list's other items; check the indentation"},
    {"expected ':'", "a key needs a colon and a space after it"},
    {"mapping values are not allowed",
     "a key cannot start here; check the indentation and the colon of the line above, put {} "
     "around keys that share a line, and quote text that holds ': '"},
    {"sequence entries are not allowed", "a list's '-' must start its line"},
    {"unexpected end of stream", "a closing quote is missing"},
    {"unknown escape", "a backslash starts an escape between double quotes; use single quotes"},
    {"expected hexdecimal",
     "a backslash starts an escape between double quotes; use single quotes"},
    {"cannot start any token", "text that starts with this character must be quoted"},
    {"expected alphabetic or numeric",
     "'*' and '&' start an alias and an anchor; quote text that starts with one, and give a free "
     "extent a name, such as 'batch'"},
    {"expected node content", "a value is missing, or a bracket is not closed"},
    {"expected <document start>", "this lies outside the graph's mapping; check the indentation"},
};

static acl_location at_mark(const acl_source *source, yaml_mark_t mark)
{
    return (acl_location){source, (int)mark.line + 1, (int)mark.column + 1, 1};
}

/* Whether the mark is at a tab, or on a line that has one in its indentation. */
static bool blames_tab(const acl_source *source, yaml_mark_t mark)
{
    const char *c = source->text;
    for (size_t line = 0; line < mark.line; line++) {
        c = strchr(c, '\n');
        if (!c)
            return false;
        c++;
    }
    if (c[strspn(c, " ")] == '\t')
        return true;
    for (size_t column = 0; *c && (column < mark.column || (*c & 0xC0) == 0x80); c++)
        column += (*c & 0xC0) != 0x80;
    return *c == '\t';
}

static bool is_in_comment(const acl_source *source, const char *c)
{
    while (c > source->text && *c != '\n' && *c != '#')
        c--;
    return *c == '#';
}

/* libyaml counts characters, not bytes. */
static bool is_at_end(const acl_source *source, yaml_mark_t mark)
{
    size_t characters = 0;
    for (const char *c = source->text; *c; c++)
        characters += (*c & 0xC0) != 0x80;
    return mark.index >= characters;
}

#define NO_BREAK_SPACE "this is a no-break space (U+00A0); replace it with an ordinary space"

/* Looks for what comes along when a graph is copied from a page, up to the line that failed. */
static bool report_paste_damage(const acl_source *source, int line, acl_report *report)
{
    static const struct {
        const char *sign;
        size_t offset;
        const char *message;
    } damages[] = {
        {"```", 0, "this is a Markdown code fence, not YAML; remove the line"},
        {":\xC2\xA0", 1, NO_BREAK_SPACE},
        {"-\xC2\xA0", 1, NO_BREAK_SPACE},
        {"\n\xC2\xA0", 1, NO_BREAK_SPACE},
    };
    for (size_t i = 0; i < ACL_COUNT(damages); i++) {
        const char *found = strstr(source->text, damages[i].sign);
        if (!found)
            continue;
        acl_location where =
            acl_source_locate(source, (size_t)(found - source->text) + damages[i].offset);
        if (where.line <= line && !is_in_comment(source, found + damages[i].offset)) {
            acl_report_error(report, where, "%s", damages[i].message);
            return true;
        }
    }
    return false;
}

static void report_syntax(const yaml_parser_t *parser, const acl_source *source, acl_report *report)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        acl_out_of_memory();
    if (parser->error == YAML_READER_ERROR) {
        acl_report_error(report, acl_source_locate(source, parser->problem_offset),
                         "YAML does not allow the character U+%04X; remove it",
                         (unsigned)parser->problem_value);
        return;
    }

    acl_location where = at_mark(source, parser->problem_mark);
    if (report_paste_damage(source, where.line, report))
        return;
    bool in_brackets = parser->context && strstr(parser->context, "flow");
    if (!in_brackets && blames_tab(source, parser->problem_mark)) {
        acl_report_error(report, where, "YAML does not allow a tab here; indent with spaces");
        return;
    }

    const char *advice = parser->problem;
    for (size_t i = 0; i < ACL_COUNT(explanations); i++)
        if (strstr(parser->problem, explanations[i].problem))
            advice = explanations[i].advice;

    const char *cut = is_at_end(source, parser->problem_mark)
                          ? "; if the file is cut off, download or copy it again"
                          : "";

    /* What was left open is noticed only further on, so point at where it starts. */
    bool left_open = parser->context && !strstr(parser->context, "block") &&
                     parser->context_mark.line < parser->problem_mark.line;
    if (left_open)
        acl_report_error(report, at_mark(source, parser->context_mark),
                         "invalid YAML between here and line %d: %s%s", where.line, advice, cut);
    else
        acl_report_error(report, where, "invalid YAML: %s%s", advice, cut);
}

/* ---- The tree -------------------------------------------------------------------------------- */

#define TEXT_CHUNK 16384

typedef struct open_collection {
    acl_yaml_item item;
    size_t first_child; /* in `pending` */
    const char *anchor;
    bool merges;
} open_collection;

typedef struct builder {
    acl_arena *arena;
    const acl_source *source;
    acl_report *report;
    yaml_parser_t parser;
    yaml_event_t event;

    open_collection open[ACL_YAML_MAX_NESTING];
    int depth;
    /* The finished children of the open collections. It is resized in place, so as to leave no
     * outgrown copies in the arena. */
    acl_yaml_item *pending;
    size_t pending_count, pending_capacity;

    acl_map anchors;
    size_t items;
    char *text; /* room for scalars, which are too short to be worth an allocation each */
    size_t text_room;
} builder;

static void release(void *resource)
{
    builder *b = resource;
    yaml_event_delete(&b->event);
    yaml_parser_delete(&b->parser);
    free(b->pending);
}

static acl_location where(const builder *b, const acl_yaml_item *item)
{
    return acl_yaml_item_where(b->source, item);
}

static const char *keep_text(builder *b, const yaml_char_t *text, size_t size)
{
    if (size >= b->text_room) {
        b->text_room = size + TEXT_CHUNK;
        b->text = acl_allocate(b->arena, b->text_room, 1);
    }
    const char *kept = memcpy(b->text, text, size);
    b->text += size + 1;
    b->text_room -= size + 1;
    return kept;
}

static const char *keep_anchor(builder *b, const yaml_char_t *anchor)
{
    return anchor ? keep_text(b, anchor, strlen((const char *)anchor)) : NULL;
}

static bool refuse_items(acl_report *report, acl_location where)
{
    return acl_report_error(report, where,
                            "the file is past the limit of %d keys and values; large tensors "
                            "belong in the weights file",
                            ACL_YAML_MAX_ITEMS);
}

static bool count_items(builder *b, const acl_yaml_item *item, size_t count)
{
    b->items += count;
    return b->items <= ACL_YAML_MAX_ITEMS || refuse_items(b->report, where(b, item));
}

static void push(builder *b, acl_yaml_item item)
{
    if (b->pending_count == b->pending_capacity) {
        size_t capacity = b->pending_capacity * 2 + 64;
        acl_yaml_item *grown = realloc(b->pending, capacity * sizeof *grown);
        if (!grown)
            acl_out_of_memory();
        b->pending = grown;
        b->pending_capacity = capacity;
    }
    b->pending[b->pending_count++] = item;
}

static bool is_merge_key(const acl_yaml_item *key)
{
    return !key->quoted && strcmp(key->text, "<<") == 0;
}

/* Hands a finished item to the collection that is open. */
static bool add(builder *b, acl_yaml_item item, const char *anchor)
{
    if (anchor)
        acl_map_put(b->arena, &b->anchors, anchor, acl_duplicate(b->arena, &item, 1, sizeof item));

    open_collection *parent = b->depth ? &b->open[b->depth - 1] : NULL;
    if (parent && parent->item.kind == ACL_YAML_MAPPING &&
        (b->pending_count - parent->first_child) % 2 == 0) {
        if (item.kind == ACL_YAML_LIST || item.kind == ACL_YAML_MAPPING)
            return acl_report_error(b->report, where(b, &item),
                                    "a key must be a name, not a list or a mapping");
        item.kind = ACL_YAML_TEXT;
        parent->merges |= is_merge_key(&item);
    }
    push(b, item);
    return count_items(b, &item, 1);
}

/* An item with the place of the current event. */
static acl_yaml_item located(const builder *b, acl_yaml_kind kind)
{
    yaml_mark_t start = b->event.start_mark;
    yaml_mark_t end = b->event.end_mark;
    bool spans = end.line == start.line && end.column > start.column;
    return (acl_yaml_item){.kind = kind,
                           .line = (int)start.line + 1,
                           .column = (int)start.column + 1,
                           .length = spans ? (int)(end.column - start.column) : 1};
}

/* YAML's own tags say nothing that the schema does not. Others ask for something we cannot do. */
static bool check_tag(const builder *b, const acl_yaml_item *item, const yaml_char_t *tag)
{
    static const char own[] = "tag:yaml.org,2002:";
    const char *text = (const char *)tag;
    return !text || strcmp(text, "!") == 0 || strncmp(text, own, sizeof own - 1) == 0 ||
           acl_report_error(b->report, where(b, item),
                            "a graph has no tags such as '%.80s'; quote text that starts with '!'",
                            text);
}

static bool spells_null(const char *text)
{
    return !*text || strcmp(text, "~") == 0 || strcmp(text, "null") == 0 ||
           strcmp(text, "Null") == 0 || strcmp(text, "NULL") == 0;
}

static bool add_scalar(builder *b)
{
    acl_yaml_item item = located(b, ACL_YAML_TEXT);
    const yaml_char_t *tag = b->event.data.scalar.tag;
    item.count = (uint32_t)b->event.data.scalar.length;
    item.text = keep_text(b, b->event.data.scalar.value, item.count);
    item.quoted = b->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    if (strlen(item.text) != item.count)
        return acl_report_error(b->report, where(b, &item), "text cannot hold the character \\0");
    if (tag ? strcmp((const char *)tag, YAML_NULL_TAG) == 0
            : !item.quoted && spells_null(item.text))
        item.kind = ACL_YAML_NULL;
    return check_tag(b, &item, tag) && add(b, item, keep_anchor(b, b->event.data.scalar.anchor));
}

/* An anchor counts only once its item is finished, so no item can hold itself. */
static bool add_alias(builder *b)
{
    const char *name = (const char *)b->event.data.alias.anchor;
    const acl_yaml_item *item = acl_map_get(&b->anchors, name);
    if (item)
        return add(b, *item, NULL);

    acl_yaml_item alias = located(b, ACL_YAML_NULL);
    for (int i = 0; i < b->depth; i++)
        if (b->open[i].anchor && strcmp(b->open[i].anchor, name) == 0)
            return acl_report_error(b->report, where(b, &alias),
                                    "the alias '*%.80s' stands inside its own anchor", name);
    return acl_report_error(b->report, where(b, &alias),
                            "no anchor '&%.80s' comes before this alias", name);
}

static bool begin(builder *b, acl_yaml_kind kind, const yaml_char_t *anchor, const yaml_char_t *tag)
{
    acl_yaml_item item = located(b, kind);
    if (b->depth == ACL_YAML_MAX_NESTING)
        return acl_report_error(b->report, where(b, &item),
                                "lists and mappings nest past the limit of %d levels",
                                ACL_YAML_MAX_NESTING);
    b->open[b->depth++] = (open_collection){item, b->pending_count, keep_anchor(b, anchor)};
    return check_tag(b, &item, tag);
}

static bool merge_mapping(builder *b, acl_arena *scratch, acl_map *seen, const acl_yaml_item *from)
{
    if (from->kind != ACL_YAML_MAPPING)
        return acl_report_error(b->report, where(b, from),
                                "'<<' merges a mapping or a list of mappings, as in '<<: *common'");
    for (size_t i = 0; i < from->count; i += 2) {
        const acl_yaml_item *key = &from->children[i];
        if (!count_items(b, from, 2 + key->count / 16))
            return false;
        /* A key that `from` itself repeats stays repeated, and so is reported. */
        const void *owner = acl_map_get(seen, key->text);
        if (owner && owner != from)
            continue;
        acl_map_put(scratch, seen, key->text, (void *)from);
        push(b, key[0]);
        push(b, key[1]);
    }
    return count_items(b, from, 1);
}

/* Replaces each `<<` among the pending pairs by the pairs that it names and that are missing. */
static bool merge(builder *b, size_t first)
{
    acl_arena *scratch = acl_arena_child(b->arena);
    ACL_LIST(acl_yaml_item) sources = {0};
    acl_map seen = {0};
    size_t kept = first;
    bool ok = true;
    for (size_t i = first; ok && i < b->pending_count; i += 2) {
        const acl_yaml_item *key = &b->pending[i];
        ok = count_items(b, key, key->count / 16);
        if (is_merge_key(key)) {
            ACL_PUSH(scratch, sources, key[1]);
        } else {
            acl_map_put(scratch, &seen, key->text, b);
            memmove(&b->pending[kept], key, 2 * sizeof *key);
            kept += 2;
        }
    }
    b->pending_count = kept;

    for (size_t i = 0; ok && i < sources.count; i++) {
        const acl_yaml_item *source = &sources.items[i];
        bool several = source->kind == ACL_YAML_LIST;
        for (size_t j = 0; ok && j < (several ? source->count : 1); j++)
            ok = merge_mapping(b, scratch, &seen, several ? &source->children[j] : source);
    }
    acl_arena_destroy(scratch);
    return ok;
}

static bool end(builder *b)
{
    open_collection *open = &b->open[--b->depth];
    if (open->merges && !merge(b, open->first_child))
        return false;

    acl_yaml_item item = open->item;
    if ((int)b->event.end_mark.line + 1 == item.line)
        item.length = ACL_MAX((int)b->event.end_mark.column + 1 - item.column, 1);
    item.count = (uint32_t)(b->pending_count - open->first_child);
    if (item.count)
        item.children =
            acl_duplicate(b->arena, b->pending + open->first_child, item.count, sizeof item);
    b->pending_count = open->first_child;
    return add(b, item, open->anchor);
}

/* What follows the first document. A bare `---` at the end starts an empty one, which is harmless.
 */
static bool pass_over(const builder *b, acl_location second_document)
{
    const yaml_event_t *event = &b->event;
    bool has_content = event->type == YAML_SCALAR_EVENT
                           ? event->data.scalar.length > 0
                           : event->type == YAML_SEQUENCE_START_EVENT ||
                                 event->type == YAML_MAPPING_START_EVENT ||
                                 event->type == YAML_ALIAS_EVENT;
    return !has_content ||
           acl_report_error(b->report, second_document,
                            "a second YAML document starts here, but a file holds one graph; "
                            "remove the '---', or split the file");
}

static bool take_event(builder *b)
{
    const yaml_event_t *event = &b->event;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(b);
    case YAML_ALIAS_EVENT:
        return add_alias(b);
    case YAML_SEQUENCE_START_EVENT:
        return begin(b, ACL_YAML_LIST, event->data.sequence_start.anchor,
                     event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return begin(b, ACL_YAML_MAPPING, event->data.mapping_start.anchor,
                     event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return end(b);
    default:
        return true;
    }
}

/* libyaml takes quadratic time over these, before it gives a single event. */
static bool check_no_tag_directive(const acl_source *source, acl_report *report)
{
    const char *text = source->text;
    for (const char *c = strstr(text, "%TAG"); c; c = strstr(c + 1, "%TAG")) {
        /* The other line breaks of YAML end in a byte that is not ASCII. */
        if (c == text || c[-1] == '\n' || c[-1] & 0x80)
            return acl_report_error(report, acl_source_locate(source, (size_t)(c - text)),
                                    "a graph has no tags; remove the %%TAG directive");
    }
    return true;
}

/* Parsing as far as the limit takes over a second, and each of these marks stands for about one
 * item. */
static bool check_punctuation(const acl_source *source, acl_report *report)
{
    size_t marks = 0;
    for (size_t i = 0; i < source->size; i++) {
        const char c = source->text[i];
        marks += c == ',' || c == ':' || c == '[' || c == '{' || c == '\n';
        if (marks > ACL_YAML_MAX_ITEMS)
            return refuse_items(report, acl_source_locate(source, i));
    }
    return true;
}

acl_yaml_item *acl_yaml_parse(acl_arena *arena, const acl_source *source, acl_report *report)
{
    if (!check_no_tag_directive(source, report) || !check_punctuation(source, report))
        return NULL;
    builder *b = ACL_NEW(arena, builder);
    b->arena = arena;
    b->source = source;
    b->report = report;
    if (!yaml_parser_initialize(&b->parser))
        acl_out_of_memory();
    acl_arena_defer(arena, release, b);
    yaml_parser_set_input_string(&b->parser, (const unsigned char *)source->text, source->size);

    acl_yaml_item document = {0};
    while (b->event.type != YAML_STREAM_END_EVENT) {
        yaml_event_delete(&b->event);
        if (!yaml_parser_parse(&b->parser, &b->event)) {
            report_syntax(&b->parser, source, report);
            return NULL;
        }
        if (b->event.type == YAML_DOCUMENT_START_EVENT)
            document = located(b, ACL_YAML_NULL);
        bool has_root = b->depth == 0 && b->pending_count == 1;
        if (!(has_root ? pass_over(b, where(b, &document)) : take_event(b)))
            return NULL;
    }
    if (b->pending_count == 0)
        push(b, (acl_yaml_item){.kind = ACL_YAML_NULL, .text = ""});
    return b->pending;
}
