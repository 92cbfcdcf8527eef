/* Lays out diagnostics for people. */

#include "base/excerpt.h"

#include <string.h>

#include "base/text.h"

/* In characters: a longer line is shown only around its mark. */
enum { WIDEST_EXCERPT = 160, CONTEXT_BEFORE = 60 };

typedef struct palette {
    const char *bold, *accent, *plain;
} palette;

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static bool is_control(char byte)
{
    return (unsigned char)byte < ' ' || byte == 0x7F;
}

/* Names come from files, so control characters in them must not reach a terminal. */
static void write_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if ((unsigned char)text[0] == 0xC2 && ((unsigned char)text[1] & 0xE0) == 0x80)
            fprintf(out, "\\x%02x", (unsigned char)*++text);
        else if (is_control(*text))
            fprintf(out, "\\x%02x", (unsigned char)*text);
        else
            fputc(*text, out);
    }
}

static const char *end_of_line(const char *at, const char *end)
{
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    return at;
}

static const char *find_line(const acl_source *source, int number)
{
    const char *at = source->text, *end = at + source->size;
    for (int line = 1; line < number; line++) {
        at = end_of_line(at, end);
        if (at == end)
            return NULL;
        at += at[0] == '\r' && at + 1 < end && at[1] == '\n' ? 2 : 1;
    }
    return at;
}

static void write_source_line(FILE *out, acl_location where, palette colors)
{
    const char *at = find_line(where.source, where.line);
    if (!at)
        return;
    const char *end = end_of_line(at, where.source->text + where.source->size);
    int first = where.column > WIDEST_EXCERPT - CONTEXT_BEFORE ? where.column - CONTEXT_BEFORE : 1;
    const char *lead = first > 1 ? "..." : "";

    int gutter = fprintf(out, "%5d", where.line);
    fprintf(out, " | %s", lead);
    int column = 0;
    for (; at < end; at++) {
        column += !continues_character(*at);
        if (column >= first + WIDEST_EXCERPT)
            break;
        if (column >= first)
            fputc(is_control(*at) ? ' ' : *at, out);
    }
    fputs(at < end ? "...\n" : "\n", out);
    if (where.column < 1)
        return;

    int indent = where.column - first + (int)strlen(lead);
    fprintf(out, "%*s | %*s%s^", gutter, "", indent, "", colors.accent);
    for (int i = 1; i < where.length && where.column + i <= column; i++)
        fputc('~', out);
    fprintf(out, "%s\n", colors.plain);
}

static void write_entry(FILE *out, const char *label, acl_location where, const char *words,
                        palette colors)
{
    fputs(colors.bold, out);
    if (where.source && where.source->name) {
        write_escaped(out, where.source->name);
        if (where.line > 0)
            fprintf(out, ":%d", where.line);
        if (where.line > 0 && where.column > 0)
            fprintf(out, ":%d", where.column);
        fputs(": ", out);
    }
    fprintf(out, "%s%s:%s ", colors.accent, label, colors.plain);
    write_escaped(out, words);
    fputc('\n', out);
    if (where.source && where.source->text && where.line > 0)
        write_source_line(out, where, colors);
}

static palette palette_of(bool color, const char *accent)
{
    return color ? (palette){"\033[1m", accent, "\033[0m"} : (palette){"", "", ""};
}

void acl_excerpt_write(FILE *out, acl_severity severity, acl_location where, const char *words,
                       bool color)
{
    if (severity == ACL_SEVERITY_ERROR)
        write_entry(out, "error", where, words, palette_of(color, "\033[1;31m"));
    else if (severity == ACL_SEVERITY_WARNING)
        write_entry(out, "warning", where, words, palette_of(color, "\033[1;35m"));
    else
        write_entry(out, "note", where, words, palette_of(color, "\033[1;36m"));
    for (const acl_block_use *use = where.use; use; use = use->where.use)
        write_entry(out, "note", use->where,
                    acl_phrase_of("in block '%s', used here", use->block).text,
                    palette_of(color, "\033[1;36m"));
}
