/* Words libyaml's complaints so that they name the cause and the remedy. */

#include <string.h>
#include <yaml.h>

#include "base/text.h"
#include "base/unicode.h"
#include "formats/yaml/tree.h"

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

void acl_yaml_report_syntax(const yaml_parser_t *parser, const acl_source *source,
                            acl_report *report)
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
