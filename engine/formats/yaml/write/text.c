/* Spells names and numbers so that they read back exactly. */

#include <math.h>
#include <string.h>

#include "base/element.h"
#include "base/unicode.h"
#include "formats/yaml/write/writer.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_/"

static void put_bytes(acl_yaml_buffer *buffer, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ACL_PUSH(buffer->arena, buffer->bytes, bytes[i]);
}

void acl_yaml_put(acl_yaml_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = acl_vformat(buffer->arena, format, arguments);
    va_end(arguments);
    put_bytes(buffer, text, strlen(text));
}

void acl_yaml_put_buffer(acl_yaml_buffer *buffer, const acl_yaml_buffer *other)
{
    put_bytes(buffer, other->bytes.items, other->bytes.count);
}

void acl_yaml_put_key(acl_yaml_buffer *buffer, const char *key)
{
    bool is_first = buffer->bytes.count == 0 || buffer->bytes.items[buffer->bytes.count - 1] == '{';
    acl_yaml_put(buffer, "%s%s: ", is_first ? "" : ", ", key);
}

void acl_yaml_put_pair(acl_yaml_buffer *buffer, const char *key, const char *text)
{
    acl_yaml_put_key(buffer, key);
    put_bytes(buffer, text, strlen(text));
}

static bool is_plain(const char *name)
{
    bool flag;
    return strspn(name, LETTERS) > 0 && !name[strspn(name, LETTERS "0123456789.-")] &&
           !acl_same_word(name, "null") && !acl_parse_bool(name, &flag);
}

/* What an editor would not show as it is, and what is not a character. A '%' after a
 * character that is not ASCII could pass for a directive. */
static bool needs_escape(uint32_t code)
{
    return acl_steers_terminal(code) || code == 0xa0 || code == 0xfeff || code == 0xfffe ||
           code == 0xffff || code == '%';
}

void acl_yaml_put_name(acl_yaml_buffer *buffer, const char *name)
{
    if (is_plain(name))
        put_bytes(buffer, name, strlen(name));
    else
        acl_yaml_put_quoted(buffer, name);
}

void acl_yaml_put_quoted(acl_yaml_buffer *buffer, const char *name)
{
    put_bytes(buffer, "\"", 1);
    for (const char *c = name, *end = name + strlen(name); c < end;) {
        uint32_t code;
        size_t size = acl_utf8_decode(c, (size_t)(end - c), &code);
        size += size == 0;
        if (needs_escape(code))
            acl_yaml_put(buffer, "\\u%04x", (unsigned)code);
        else if (code == '"' || code == '\\')
            acl_yaml_put(buffer, "\\%c", *c);
        else
            put_bytes(buffer, c, size);
        c += size;
    }
    put_bytes(buffer, "\"", 1);
}

/* `rounded_to` is NULL for a double. */
static acl_phrase shortest(double value, const acl_desc *rounded_to)
{
    if (!isfinite(value))
        return acl_phrase_of("%s", isnan(value) ? ".nan" : value < 0 ? "-.inf" : ".inf");
    if (value == floor(value) && fabs(value) < 1e7)
        return acl_phrase_of("%.0f", value);
    for (int digits = 1; digits < 17; digits++) {
        acl_phrase phrase = acl_phrase_of("%.*g", digits, value);
        double read;
        if (!acl_parse_float(phrase.text, &read))
            continue;
        if (rounded_to) {
            union {
                float single;
                uint16_t half;
            } element;
            acl_store(rounded_to, &element, 0, read);
            read = acl_load(rounded_to, &element, 0);
        }
        if (read == value)
            return phrase;
    }
    return acl_phrase_of("%.17g", value);
}

acl_phrase acl_yaml_double_phrase(double value)
{
    return shortest(value, NULL);
}

acl_phrase acl_yaml_float_phrase(double value, acl_type type)
{
    return shortest(value, type == ACL_F64 ? NULL : &(acl_desc){type});
}
