/* Mutates text token by token: graphs, and the headers of tensor files and pictures. */

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/tensors/stored.h"
#include "ops/registry.h"
#include "tests/fuzz/mutate.h"

typedef struct token {
    size_t at, length; /* the length is 0 if there is none */
} token;

static bool is_in_token(unsigned char byte)
{
    return isalnum(byte) || byte == '_' || byte == '.' || byte == '-' || byte == '+';
}

/* The first that starts at or after `at`. */
static token token_from(const fuzz_draft *draft, size_t at)
{
    while (at < draft->size &&
           (!is_in_token(draft->data[at]) || (at > 0 && is_in_token(draft->data[at - 1]))))
        at++;
    size_t end = at;
    while (end < draft->size && is_in_token(draft->data[end]))
        end++;
    return (token){at, end - at};
}

static token next_token(const fuzz_draft *draft, token previous)
{
    return token_from(draft, previous.at + previous.length);
}

static acl_phrase text_of(const fuzz_draft *draft, token word)
{
    return acl_phrase_of("%.*s", (int)word.length, draft->data + word.at);
}

static bool token_is(const fuzz_draft *draft, token word, const char *text)
{
    return word.length == strlen(text) && memcmp(draft->data + word.at, text, word.length) == 0;
}

static bool is_number(const fuzz_draft *draft, token word)
{
    return isdigit(draft->data[word.at + (word.length > 1 && draft->data[word.at] == '-')]);
}

static bool is_value(const fuzz_draft *draft, token word)
{
    const size_t end = word.at + word.length;
    return isalpha(draft->data[word.at]) && (end == draft->size || draft->data[end] != ':');
}

static bool is_type(const fuzz_draft *draft, token word)
{
    acl_type type;
    return word.length <= 4 && acl_type_parse(text_of(draft, word).text, &type);
}

static bool is_op_key(const fuzz_draft *draft, token word)
{
    return token_is(draft, word, "op");
}

static token pick_token(const fuzz_draft *draft, bool (*suits)(const fuzz_draft *, token))
{
    token picked = {0};
    size_t seen = 0;
    for (token word = token_from(draft, 0); word.length; word = next_token(draft, word))
        if (suits(draft, word) && fuzz_one_in(draft->random, ++seen))
            picked = word;
    return picked;
}

static void put(fuzz_draft *draft, token word, const char *text)
{
    fuzz_replace(draft, word.at, word.length, text, strlen(text));
}

/* Changing all that are alike keeps the shapes and types of operands in agreement. */
static void put_here_or_everywhere(fuzz_draft *draft, token word, const char *text)
{
    if (word.length == 0)
        return;
    const acl_phrase old = text_of(draft, word);
    if (token_is(draft, word, "1") || !fuzz_one_in(draft->random, 3)) {
        put(draft, word, text);
        return;
    }
    for (word = token_from(draft, 0); word.length; word = token_from(draft, word.at + 1))
        if (token_is(draft, word, old.text))
            put(draft, word, text);
}

static acl_phrase number_text(acl_random *random, bool is_real)
{
    if (!is_real)
        return acl_phrase_of("%" PRId64, fuzz_integer(random));
    const double real = fuzz_real(random);
    if (isnan(real))
        return acl_phrase_of(".nan");
    return isinf(real) ? acl_phrase_of("%s.inf", real < 0 ? "-" : "") : acl_phrase_of("%g", real);
}

static void change_number(fuzz_draft *draft)
{
    const token number = pick_token(draft, is_number);
    const bool is_real =
        memchr(draft->data + number.at, '.', number.length) || fuzz_one_in(draft->random, 10);
    put_here_or_everywhere(draft, number, number_text(draft->random, is_real).text);
}

static void add_or_drop_number(fuzz_draft *draft)
{
    const token number = pick_token(draft, is_number);
    const size_t end = number.at + number.length;
    if (end < draft->size && draft->data[end] == ',' && fuzz_one_in(draft->random, 2))
        put(draft, (token){number.at, number.length + 1}, "");
    else
        put(draft, (token){number.at, 0},
            acl_phrase_of("%s, ", number_text(draft->random, false).text).text);
}

static void swap_word(fuzz_draft *draft)
{
    const acl_phrase other = text_of(draft, pick_token(draft, is_value));
    put(draft, pick_token(draft, is_value), other.text);
}

static const char *any_type(acl_random *random)
{
    return acl_type_name((acl_type)fuzz_below(random, ACL_TYPE_COUNT));
}

static void change_type(fuzz_draft *draft)
{
    put_here_or_everywhere(draft, pick_token(draft, is_type), any_type(draft->random));
}

void fuzz_mutate_text(fuzz_draft *draft)
{
    static void (*const changes[])(fuzz_draft *) = {change_number, change_number, change_number,
                                                    add_or_drop_number, swap_word};
    FUZZ_PICK(draft->random, changes)(draft);
}

/* The header's length stands before it, in `bytes` bytes at `at`, and is kept true. */
static void mutate_header(fuzz_draft *draft, size_t at, size_t bytes)
{
    const size_t start = at + bytes;
    if (draft->size < start || acl_little_endian(draft->data + at, bytes) > draft->size - start)
        return;
    const size_t length = (size_t)acl_little_endian(draft->data + at, bytes);
    unsigned char text[4096];
    if (length > sizeof text)
        return;
    fuzz_draft header = {memcpy(text, draft->data + start, length), length, sizeof text,
                         draft->random};
    fuzz_mutate_text(&header);
    if (fuzz_replace(draft, start, length, text, header.size))
        for (size_t i = 0; i < bytes; i++)
            draft->data[at + i] = (unsigned char)((uint64_t)header.size >> 8 * i);
}

void fuzz_mutate_safetensors(fuzz_draft *draft)
{
    mutate_header(draft, 0, 8);
}

void fuzz_mutate_npy(fuzz_draft *draft)
{
    mutate_header(draft, 8, draft->size > 6 && draft->data[6] > 1 ? 4 : 2);
}

/* ---- Graphs ---- */

static const acl_op *any_op(acl_random *random)
{
    size_t count = 0;
    while (acl_op_at(count))
        count++;
    return acl_op_at(fuzz_below(random, count));
}

static acl_phrase setting_text(acl_random *random, const acl_attribute *attribute)
{
    const acl_attribute_kind kind = attribute->kind;
    if (kind == ACL_FLAG)
        return acl_phrase_of("%s: %s", attribute->name, fuzz_one_in(random, 2) ? "true" : "false");
    if (kind == ACL_CHOICE || (kind == ACL_INTS_OR_CHOICE && fuzz_one_in(random, 3))) {
        size_t count = 0;
        while (attribute->words[count])
            count++;
        return acl_phrase_of("%s: %s", attribute->name,
                             attribute->words[fuzz_below(random, count)]);
    }
    const bool is_real = kind == ACL_FLOAT || kind == ACL_FLOATS;
    if (kind == ACL_INT || kind == ACL_FLOAT || fuzz_one_in(random, 2))
        return acl_phrase_of("%s: %s", attribute->name, number_text(random, is_real).text);
    acl_phrase text = acl_phrase_of("%s: [", attribute->name);
    for (size_t left = fuzz_below(random, 5); left > 0; left--)
        acl_phrase_append(&text, "%s, ", number_text(random, is_real).text);
    acl_phrase_append(&text, "]");
    return text;
}

static acl_phrase encoding_text(acl_random *random)
{
    static const char *const encodings[] = {
        "type: i8, scale: 0.05, zero_point: -3", "type: u8, scale: 0.1, zero_point: 128",
        "type: i16, scale: 0.001", "type: i8, scale: [0.1, 0.2], axis: 0"};
    return fuzz_one_in(random, 2) ? acl_phrase_of("%s", FUZZ_PICK(random, encodings))
                                  : acl_phrase_of("type: %s", any_type(random));
}

static void change_op(fuzz_draft *draft)
{
    put(draft, next_token(draft, pick_token(draft, is_op_key)), any_op(draft->random)->name);
}

static void add_setting(fuzz_draft *draft)
{
    acl_random *random = draft->random;
    const token name = next_token(draft, pick_token(draft, is_op_key));
    const acl_op *op = acl_op_find(text_of(draft, name).text);
    const size_t count = op ? acl_op_attribute_count(op) : 0;
    const acl_phrase text =
        count == 0 || fuzz_one_in(random, 8)
            ? acl_phrase_of(", out: {%s}", encoding_text(random).text)
            : acl_phrase_of(", %s",
                            setting_text(random, &op->attributes[fuzz_below(random, count)]).text);
    put(draft, (token){name.at + name.length, 0}, text.text);
}

/* Before or after another, whose neighbours then read it unless they name their operands. */
static void add_node(fuzz_draft *draft)
{
    acl_random *random = draft->random;
    const token key = pick_token(draft, is_op_key);
    const unsigned char *end = memchr(draft->data + key.at, '\n', draft->size - key.at);
    size_t line = key.at, indent = 0;
    while (line > 0 && draft->data[line - 1] != '\n')
        line--;
    while (line + indent < key.at && draft->data[line + indent] == ' ')
        indent++;

    const acl_op *op = any_op(random);
    acl_phrase text = acl_phrase_of("%*s- {op: %s", (int)indent, "", op->name);
    for (size_t i = 0; i < acl_op_attribute_count(op); i++)
        if ((op->attributes[i].flags & ACL_REQUIRED) || fuzz_one_in(random, 6))
            acl_phrase_append(&text, ", %s", setting_text(random, &op->attributes[i]).text);
    acl_phrase_append(&text, "}\n");
    put(draft, (token){end && fuzz_one_in(random, 2) ? (size_t)(end - draft->data) + 1 : line, 0},
        text.text);
}

static bool is_shape_key(const fuzz_draft *draft, token word)
{
    return token_is(draft, word, "shape");
}

/* With a `value`, a declaration's readers are evaluated while the graph is validated. */
static void add_to_declaration(fuzz_draft *draft)
{
    const acl_phrase text =
        fuzz_one_in(draft->random, 4)
            ? acl_phrase_of("value: %s, ", number_text(draft->random, false).text)
            : acl_phrase_of("%s, ", encoding_text(draft->random).text);
    put(draft, (token){pick_token(draft, is_shape_key).at, 0}, text.text);
}

void fuzz_mutate_graph(fuzz_draft *draft)
{
    static void (*const changes[])(fuzz_draft *) = {
        fuzz_mutate_text, fuzz_mutate_text, fuzz_mutate_text,  fuzz_mutate_text,
        fuzz_mutate_text, change_type,      change_op,         add_setting,
        add_setting,      add_node,         add_to_declaration};
    FUZZ_PICK(draft->random, changes)(draft);
}
