/* Formats, escapes and measures text. */

#include "tools/common/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/unicode.h"

const char *cli_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = acl_vformat(cli_scratch(), format, arguments);
    va_end(arguments);
    return text;
}

char *cli_copy(const char *text)
{
    return acl_copy_string(cli_scratch(), text, strlen(text));
}

void cli_append(cli_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *tail = acl_vformat(cli_scratch(), format, arguments);
    va_end(arguments);
    do
        ACL_PUSH(cli_scratch(), *text, *tail);
    while (*tail++);
    text->count--; /* so that the next text overwrites the NUL */
}

const char *cli_join(const char *const *words, size_t count, const char *separator)
{
    cli_text text = {0};
    for (size_t i = 0; i < count; i++)
        cli_append(&text, "%s%s", i ? separator : "", words[i]);
    return count ? text.items : "";
}

/* ---- Unicode -------------------------------------------------------------------------------- */

typedef struct {
    uint32_t first, last;
} character_range;

static const character_range combining[] = {{0x300, 0x36f}, {0x200b, 0x200f}, {0xfe00, 0xfe0f}};
static const character_range wide[] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                       {0x20000, 0x3fffd}};

static bool within(uint32_t character, const character_range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (character >= ranges[i].first && character <= ranges[i].last)
            return true;
    return false;
}

static const char *escape(const char *text, bool for_terminal)
{
    enum { ESCAPE_LENGTH = 4 };
    char *escaped = acl_allocate(cli_scratch(), strlen(text) + 1, ESCAPE_LENGTH);
    char *end = escaped;
    while (*text) {
        uint32_t character;
        size_t length = acl_utf8_decode(text, strnlen(text, 4), &character);
        if (length && !(for_terminal && acl_steers_terminal(character))) {
            memcpy(end, text, length);
            end += length;
            text += length;
        } else {
            end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text++);
        }
    }
    return escaped;
}

const char *cli_valid_utf8(const char *text)
{
    const size_t length = strlen(text);
    return acl_utf8_valid_length(text, length) == length ? text : escape(text, false);
}

const char *cli_printable(const char *text)
{
    return escape(text, true);
}

void cli_print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    puts(cli_printable(acl_vformat(cli_scratch(), format, arguments)));
    va_end(arguments);
}

size_t cli_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        uint32_t character;
        size_t length = acl_utf8_decode(text, strnlen(text, 4), &character);
        text += length ? length : 1;
        if (!within(character, combining, ACL_COUNT(combining)))
            width += within(character, wide, ACL_COUNT(wide)) ? 2 : 1;
    }
    return width;
}

/* ---- Numbers, tensors and names ------------------------------------------------------------- */

bool cli_parse_number(const char *text, int64_t minimum, int64_t maximum, int64_t *number)
{
    if (!isdigit((unsigned char)text[text[0] == '-']))
        return false;
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return errno == 0 && !*end && *number >= minimum && *number <= maximum;
}

const char *cli_count_text(int64_t count)
{
    if (count < 1000)
        return cli_format("%" PRId64, count);
    return cli_format("%s,%03d", cli_count_text(count / 1000), (int)(count % 1000));
}

const char *cli_bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return cli_format("%" PRIu64 " B", bytes);
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < ACL_COUNT(units); unit++)
        amount /= 1024;
    return cli_format("%.1f %s", amount, units[unit]);
}

const char *cli_tensor_text(const acl_tensor *tensor)
{
    if (!tensor)
        return "?";
    cli_text text = {0};
    cli_append(&text, "%s[", acl_type_name(tensor->type));
    for (int axis = 0; axis < tensor->rank; axis++) {
        const char *comma = axis ? "," : "";
        const char *name = tensor->extent_names[axis];
        if (tensor->shape[axis] == ACL_FREE_EXTENT)
            cli_append(&text, "%s%s", comma, name ? name : "?");
        else
            cli_append(&text, "%s%" PRId64, comma, tensor->shape[axis]);
    }
    cli_append(&text, "]");
    return text.items;
}

void cli_consider(acl_speller *speller, const char *candidate)
{
    acl_speller_offer(speller, candidate);
    const size_t length = strlen(speller->word), distance = (length + 1) / 3;
    if (length >= 3 && strncasecmp(speller->word, candidate, length) == 0 &&
        (!speller->best || distance < speller->distance))
        *speller = (acl_speller){speller->word, candidate, distance};
}
