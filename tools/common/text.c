/* Formatting, escaping and comparing text. */

#include "tools/common/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

char *cli_format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    return cli_need(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *cli_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = cli_format_list(format, arguments);
    va_end(arguments);
    return text;
}

void cli_append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *tail = cli_format_list(format, arguments);
    va_end(arguments);

    size_t length = *text ? strlen(*text) : 0;
    size_t added = strlen(tail) + 1;
    *text = cli_need(realloc(*text, length + added));
    memcpy(*text + length, tail, added);
    free(tail);
}

char *cli_join(const char *const *words, size_t count, const char *separator)
{
    char *text = cli_allocate(1, 1);
    for (size_t i = 0; i < count; i++)
        cli_append(&text, "%s%s", i ? separator : "", words[i]);
    return text;
}

/* ---- Unicode -------------------------------------------------------------------------------- */

typedef struct {
    uint32_t first, last;
} character_range;

/* Control codes, line separators, and the marks that reverse the direction of writing. */
static const character_range steering[] = {
    {0x00, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}};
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

/* The length of the character that `text` starts with, or 0 if it is not UTF-8. */
static size_t decode(const char *text, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < smallest[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

static char *escape(const char *text, const character_range *unwanted, size_t unwanted_count)
{
    enum { ESCAPE_LENGTH = 4 };
    char *escaped = cli_allocate(strlen(text) + 1, ESCAPE_LENGTH);
    char *end = escaped;
    while (*text) {
        uint32_t character;
        size_t length = decode(text, &character);
        if (length && !within(character, unwanted, unwanted_count)) {
            memcpy(end, text, length);
            end += length;
            text += length;
        } else {
            end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text++);
        }
    }
    return escaped;
}

char *cli_valid_utf8(const char *text)
{
    return escape(text, NULL, 0);
}

char *cli_printable(const char *text)
{
    return escape(text, steering, CLI_COUNT(steering));
}

void cli_print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = cli_format_list(format, arguments);
    va_end(arguments);

    char *safe = cli_printable(line);
    puts(safe);
    free(safe);
    free(line);
}

size_t cli_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        uint32_t character;
        size_t length = decode(text, &character);
        text += length ? length : 1;
        if (!within(character, combining, CLI_COUNT(combining)))
            width += within(character, wide, CLI_COUNT(wide)) ? 2 : 1;
    }
    return width;
}

/* ---- Numbers and tensors -------------------------------------------------------------------- */

bool cli_parse_number(const char *text, int64_t minimum, int64_t maximum, int64_t *number)
{
    if (!isdigit((unsigned char)text[text[0] == '-']))
        return false;
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return errno == 0 && !*end && *number >= minimum && *number <= maximum;
}

char *cli_count_text(int64_t count)
{
    if (count < 1000)
        return cli_format("%" PRId64, count);
    char *text = cli_count_text(count / 1000);
    cli_append(&text, ",%03d", (int)(count % 1000));
    return text;
}

char *cli_bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return cli_format("%" PRIu64 " B", bytes);
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < CLI_COUNT(units); unit++)
        amount /= 1024;
    return cli_format("%.1f %s", amount, units[unit]);
}

char *cli_tensor_text(const acl_tensor *tensor)
{
    if (!tensor)
        return cli_format("?");
    char *text = cli_format("%s[", acl_type_name(tensor->type));
    for (int axis = 0; axis < tensor->rank; axis++) {
        const char *comma = axis ? "," : "";
        const char *name = tensor->extent_names[axis];
        if (tensor->shape[axis] == ACL_FREE_EXTENT)
            cli_append(&text, "%s%s", comma, name ? name : "?");
        else
            cli_append(&text, "%s%" PRId64, comma, tensor->shape[axis]);
    }
    cli_append(&text, "]");
    return text;
}

/* ---- Comparing ------------------------------------------------------------------------------ */

bool cli_ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text);
    return length >= strlen(ending) && strcasecmp(text + length - strlen(ending), ending) == 0;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours; letter case is free. */
static size_t edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 48 };
    size_t rows = strlen(a);
    size_t columns = strlen(b);
    if (rows > LONGEST || columns > LONGEST)
        return SIZE_MAX;

    size_t cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] =
                least(cost[i - 1][j - 1] + differ, 1 + least(cost[i - 1][j], cost[i][j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

void cli_consider(cli_suggestion *suggestion, const char *candidate)
{
    size_t length = strlen(suggestion->word);
    size_t limit = (length + 1) / 3;
    size_t distance = edit_distance(suggestion->word, candidate);
    bool shortened = length >= 3 && strncasecmp(suggestion->word, candidate, length) == 0;
    if (shortened)
        distance = least(distance, limit);
    if (distance <= limit && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
