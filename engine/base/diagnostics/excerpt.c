/* Lays out diagnostics for people. */

#include "base/diagnostics/excerpt.h"

#include <string.h>

#include "base/text.h"
#include "base/unicode.h"

/* In characters: a longer line is shown only around its mark. */
enum { WIDEST_EXCERPT = 160, CONTEXT_BEFORE = 60 };

typedef struct palette {
    const char *bold, *accent, *plain;
} palette;

/* Writes the character at `text` if a terminal would just show it. Sets `length` in any case. */
static bool write_character(FILE *out, const char *text, const char *end, size_t *length)
{
    uint32_t code;
    *length = acl_utf8_decode(text, (size_t)(end - text), &code);
    bool is_plain = *length > 0 && !acl_steers_terminal(code);
    if (is_plain)
        fwrite(text, 1, *length, out);
    *length = ACL_MAX(*length, (size_t)1);
    return is_plain;
}

void acl_write_printable(FILE *out, const char *text)
{
    size_t length;
    for (const char *end = text + strlen(text); text < end; text += length)
        if (!write_character(out, text, end, &length))
            for (size_t i = 0; i < length; i++)
                fprintf(out, "\\x%02x", (unsigned char)text[i]);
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
    for (size_t length = 1; at < end; at += length) {
        column += (*at & 0xC0) != 0x80;
        if (column >= first + WIDEST_EXCERPT)
            break;
        if (column >= first && !write_character(out, at, end, &length))
            fputc(' ', out); /* one column, so that the mark stays in place */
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
        acl_write_printable(out, where.source->name);
        if (where.line > 0)
            fprintf(out, ":%d", where.line);
        if (where.line > 0 && where.column > 0)
            fprintf(out, ":%d", where.column);
        fputs(": ", out);
    }
    fprintf(out, "%s%s:%s ", colors.accent, label, colors.plain);
    acl_write_printable(out, words);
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
