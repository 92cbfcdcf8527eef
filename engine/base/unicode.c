/* Checks UTF-8, and converts text files to it with iconv. */

#include "base/unicode.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

#include "base/diagnostics/sniff.h"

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
    const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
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

acl_location acl_source_locate(const acl_source *source, size_t offset)
{
    acl_location where = {source, .line = 1, .column = 1, .length = 1};
    for (size_t i = 0; i < offset && i < source->size; i++) {
        if (source->text[i] == '\n') {
            where.line++;
            where.column = 1;
        } else if ((source->text[i] & 0xc0) != 0x80) {
            where.column++;
        }
    }
    return where;
}

typedef struct encoding {
    const char *name;
    const char *start; /* of a file; `?` is any byte */
    size_t start_size, mark_size;
} encoding;

/* The table of YAML 1.2, section 5.2: a byte-order mark tells, or else the zeros of a first
 * character that is ASCII. The first row that matches counts. */
static const encoding encodings[] = {
    {"UTF-32BE", "\0\0\xfe\xff", 4, 4}, {"UTF-32BE", "\0\0\0?", 4, 0},
    {"UTF-32LE", "\xff\xfe\0\0", 4, 4}, {"UTF-32LE", "?\0\0\0", 4, 0},
    {"UTF-16BE", "\xfe\xff", 2, 2},     {"UTF-16BE", "\0?", 2, 0},
    {"UTF-16LE", "\xff\xfe", 2, 2},     {"UTF-16LE", "?\0", 2, 0},
    {"UTF-8", "\xef\xbb\xbf", 3, 3},    {"UTF-8", "", 0, 0},
};

static const encoding *encoding_of(acl_bytes contents)
{
    for (const encoding *row = encodings;; row++) {
        bool matches = contents.size >= row->start_size;
        for (size_t i = 0; matches && i < row->start_size; i++)
            matches = row->start[i] == '?' || row->start[i] == (char)contents.data[i];
        if (matches)
            return row;
    }
}

/* Converts up to the first invalid or incomplete character, and leaves the rest in `input`. The
 * result ends in a NUL. NULL if iconv lacks the encoding. */
static const char *convert(acl_arena *arena, const char *from, acl_bytes *input, size_t *size)
{
    const size_t capacity = input->size / 2 * 3; /* two bytes of UTF-16 become three at most */
    char *text = acl_allocate(arena, capacity + 1, 1), *end = text, *next = (char *)input->data;
    errno = 0;
    iconv_t converter = iconv_open("UTF-8", from);
    if ((intptr_t)converter == -1) {
        if (errno == ENOMEM)
            acl_out_of_memory();
        return NULL;
    }
    iconv(converter, &next, &input->size, &end, &(size_t){capacity});
    iconv_close(converter);
    *size = (size_t)(end - text);
    return text;
}

bool acl_text_decode(acl_arena *arena, const char *name, acl_bytes contents, acl_source *source,
                     acl_report *report)
{
    const char *failure = acl_failed_download(contents);
    if (failure)
        return acl_report_error(report, ACL_IN_FILE(name), "cannot use this file: %s", failure);
    const encoding *row = encoding_of(contents);
    const bool is_wide = strcmp(row->name, "UTF-8") != 0;
    const char *text = contents.size ? (const char *)contents.data + row->mark_size : "";
    size_t size = contents.size - row->mark_size;
    acl_bytes unconverted = {(const unsigned char *)text, is_wide ? size : 0};
    text = is_wide ? convert(arena, row->name, &unconverted, &size)
                   : acl_copy_string(arena, text, size);
    *source = (acl_source){name, text, text ? acl_utf8_valid_length(text, strlen(text)) : 0};
    if (text && source->size == size && unconverted.size == 0)
        return true;

    const acl_phrase mistake = acl_sniff_phrase(contents, ACL_ROLE_TEXT);
    if (*mistake.text)
        return acl_report_error(report, ACL_IN_FILE(name), "this is not a text file: %s",
                                mistake.text);
    if (!text)
        return acl_report_error(report, ACL_IN_FILE(name),
                                "this system's iconv cannot convert %s; save the file as UTF-8",
                                row->name);
    const acl_location where = acl_source_locate(source, source->size);
    const size_t rest = size - source->size;
    /* Without a mark, zeros at the start are more likely binary data, unless text does follow. */
    if (is_wide && (row->mark_size > 0 || (source->size >= 2 && !((text[0] | text[1]) & 0x80))))
        return acl_report_error(
            report, where, "this %.6s text is damaged or cut off here; save it again, as UTF-8",
            row->name);
    if (is_wide || memchr(text + source->size, 0, ACL_MIN(rest, 4096)))
        return acl_report_error(report, ACL_IN_FILE(name),
                                "this is not a text file: it holds binary data; check that the "
                                "path names the file that you mean");
    const bool may_be_cut_off = rest < 4 && text[size - 1] & 0x80;
    return acl_report_error(report, where,
                            "byte 0x%02X is not UTF-8: the file seems to be in Latin-1 or another "
                            "legacy encoding; save it as UTF-8%s",
                            (unsigned char)text[source->size],
                            may_be_cut_off ? ", or if it is cut off, download or copy it again"
                                           : "");
}
