/* Text files as editors save them, turned into UTF-8. */

#include "base/unicode.h"

#include <stdint.h>
#include <string.h>

#include "base/diagnostics/sniff.h"

enum { LAST_CHARACTER = 0x10ffff, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00 };

typedef struct encoding {
    const char *name;
    size_t unit; /* in bytes */
    bool big_endian;
    const char *mark;
    size_t mark_size;
} encoding;

/* UTF-32's little-endian mark starts with UTF-16's, so it is tried first. */
static const encoding encodings[] = {
    {"UTF-32", 4, false, "\xff\xfe\0\0", 4}, {"UTF-32", 4, true, "\0\0\xfe\xff", 4},
    {"UTF-16", 2, false, "\xff\xfe", 2},     {"UTF-16", 2, true, "\xfe\xff", 2},
    {"UTF-8", 1, false, "\xef\xbb\xbf", 3},
};

static bool is_character(uint32_t code)
{
    return code <= LAST_CHARACTER && (code & ~0x7ffU) != HIGH_SURROGATE;
}

size_t acl_utf8_decode(const char *text, size_t size, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    return *code >= least[length] && is_character(*code) ? length : 0;
}

bool acl_steers_terminal(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

size_t acl_utf8_valid_length(const char *text, size_t size)
{
    size_t valid = 0;
    while (valid < size) {
        uint32_t code;
        size_t length = acl_utf8_decode(text + valid, size - valid, &code);
        if (length == 0)
            break;
        valid += length;
    }
    return valid;
}

static size_t put_utf8(char *text, uint32_t code)
{
    static const unsigned char lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        text[i] = (char)(0x80 | (code & 0x3f));
    text[0] = (char)(lead[length] | code);
    return length;
}

static uint32_t unit_at(const encoding *form, const unsigned char *bytes)
{
    uint32_t unit = 0;
    for (size_t i = 0; i < form->unit; i++)
        unit = unit << 8 | bytes[form->big_endian ? i : form->unit - 1 - i];
    return unit;
}

static bool starts_with_ascii(const encoding *form, acl_bytes contents)
{
    if (contents.size < 2 * form->unit || contents.size % form->unit != 0)
        return false;
    for (size_t i = 0; i < 2; i++) {
        uint32_t unit = unit_at(form, contents.data + i * form->unit);
        if (unit < '\t' || unit > '~')
            return false;
    }
    return true;
}

/* Takes the byte-order mark off. Without one, the zeros in the first characters tell. */
static const encoding *find_encoding(acl_bytes *contents)
{
    for (const encoding *form = encodings; form < encodings + ACL_COUNT(encodings); form++)
        if (contents->size >= form->mark_size &&
            memcmp(contents->data, form->mark, form->mark_size) == 0) {
            contents->data += form->mark_size;
            contents->size -= form->mark_size;
            return form;
        }
    const encoding *form = encodings;
    while (form->unit > 1 && !starts_with_ascii(form, *contents))
        form++;
    return form;
}

/* These two convert up to the first NUL or mistake, and return how many bytes they consumed. */

static size_t from_utf8(acl_arena *arena, acl_bytes contents, acl_source *source)
{
    const char *text = contents.size ? (const char *)contents.data : "";
    source->size = acl_utf8_valid_length(text, strnlen(text, contents.size));
    source->text = acl_copy_string(arena, text, source->size);
    return source->size;
}

static size_t from_wide(acl_arena *arena, const encoding *form, acl_bytes contents,
                        acl_source *source)
{
    char *text = acl_allocate(arena, contents.size / form->unit + 1, form->unit + 1);
    size_t used = 0;
    while (contents.size - used >= form->unit) {
        uint32_t code = unit_at(form, contents.data + used);
        size_t length = form->unit;
        if (form->unit == 2 && (code & ~0x3ffU) == HIGH_SURROGATE && contents.size - used >= 4) {
            uint32_t low = unit_at(form, contents.data + used + 2);
            if ((low & ~0x3ffU) != LOW_SURROGATE)
                break;
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            length = 4;
        }
        if (code == 0 || !is_character(code))
            break;
        source->size += put_utf8(text + source->size, code);
        used += length;
    }
    source->text = text;
    return used;
}

static acl_location end_of(const acl_source *source)
{
    acl_location where = {.source = source, .line = 1, .column = 1};
    for (size_t i = 0; i < source->size && where.line < INT32_MAX && where.column < INT32_MAX;
         i++) {
        if (source->text[i] == '\n') {
            where.line++;
            where.column = 1;
        } else if ((source->text[i] & 0xc0) != 0x80) {
            where.column++;
        }
    }
    return where;
}

/* Whether what is left from `used` on could be the start of one. */
static bool ends_in_a_character(acl_bytes contents, size_t used)
{
    return contents.size - used < 4 && contents.data[contents.size - 1] >= 0x80;
}

bool acl_text_decode(acl_arena *arena, const char *name, acl_bytes contents, acl_source *source,
                     acl_report *report)
{
    const char *failure = acl_failed_download(contents);
    if (failure)
        return acl_report_error(report, ACL_IN_FILE(name), "cannot use this file: %s", failure);
    acl_bytes body = contents;
    const encoding *form = find_encoding(&body);
    *source = (acl_source){.name = name};
    size_t used =
        form->unit == 1 ? from_utf8(arena, body, source) : from_wide(arena, form, body, source);
    if (used == body.size)
        return true;

    const acl_phrase mistake = acl_sniff_phrase(contents, ACL_ROLE_TEXT);
    if (*mistake.text)
        return acl_report_error(report, ACL_IN_FILE(name), "this is not a text file: %s",
                                mistake.text);
    if (form->unit > 1)
        return acl_report_error(report, end_of(source),
                                "this %s text is damaged or cut off here; save it again, as UTF-8",
                                form->name);
    if (memchr(body.data + used, 0, ACL_MIN(body.size - used, 4096)))
        return acl_report_error(report, ACL_IN_FILE(name),
                                "this is not a text file: it holds binary data; check that the "
                                "path names the file that you mean");
    return acl_report_error(
        report, end_of(source),
        "byte 0x%02X is not UTF-8: the file seems to be in Latin-1 or another "
        "legacy encoding; save it as UTF-8%s",
        body.data[used],
        ends_in_a_character(body, used) ? ", or if it is cut off, download or copy it again" : "");
}
