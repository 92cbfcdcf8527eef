/* Parsing and printing in the C locale, and the spelling suggester. */

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static locale_t c_locale;

static void create_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t acl_enter_c_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_c_locale);
    return uselocale(c_locale);
}

static char lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static const char *after_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

bool acl_same_word(const char *a, const char *b)
{
    for (; *a && lower(*a) == lower(*b); a++)
        b++;
    return lower(*a) == lower(*b);
}

bool acl_ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), wanted = strlen(ending);
    return length >= wanted && acl_same_word(text + length - wanted, ending);
}

bool acl_parse_int(const char *text, int64_t *value)
{
    const char *digits = after_sign(text);
    if (!is_digit(*digits))
        return false;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, digits[0] == '0' && lower(digits[1]) == 'x' ? 16 : 10);
    return errno == 0 && *end == '\0';
}

bool acl_parse_float(const char *text, double *value)
{
    const char *digits = after_sign(text);
    const char *word = digits + (*digits == '.');
    if (acl_same_word(word, "inf") || acl_same_word(word, "nan")) {
        *value = lower(*word) == 'n' ? NAN : *text == '-' ? -INFINITY : INFINITY;
        return true;
    }
    if (!is_digit(*word))
        return false;
    char *end;
    locale_t before = acl_enter_c_locale();
    *value = strtod(text, &end);
    uselocale(before);
    return *end == '\0' && isfinite(*value);
}

bool acl_parse_bool(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < ACL_COUNT(words); i++) {
        if (acl_same_word(text, words[i])) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

int acl_vprint(char *buffer, size_t size, const char *format, va_list arguments)
{
    locale_t before = acl_enter_c_locale();
    int length = vsnprintf(buffer, size, format, arguments);
    uselocale(before);
    return length;
}

/* What does not fit is cut between characters, and ends in "...". */
ACL_PRINTF(2, 0) static void append(acl_phrase *phrase, const char *format, va_list arguments)
{
    size_t used = strlen(phrase->text), room = sizeof phrase->text - used;
    if ((size_t)acl_vprint(phrase->text + used, room, format, arguments) < room)
        return;
    size_t cut = sizeof phrase->text - sizeof "...";
    while (cut > 0 && (phrase->text[cut] & 0xC0) == 0x80)
        cut--;
    memcpy(phrase->text + cut, "...", sizeof "...");
}

acl_phrase acl_phrase_of(const char *format, ...)
{
    acl_phrase phrase = {""};
    va_list arguments;
    va_start(arguments, format);
    append(&phrase, format, arguments);
    va_end(arguments);
    return phrase;
}

void acl_phrase_append(acl_phrase *phrase, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(phrase, format, arguments);
    va_end(arguments);
}

acl_phrase acl_phrase_choices(const char *const *words)
{
    acl_phrase phrase = {""};
    for (size_t i = 0; words[i]; i++)
        acl_phrase_append(&phrase, "%s%s", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    return phrase;
}

acl_phrase acl_phrase_ints(const int64_t *items, size_t count)
{
    acl_phrase phrase = {"["};
    for (size_t i = 0; i < ACL_MIN(count, sizeof phrase.text); i++)
        acl_phrase_append(&phrase, "%s%" PRId64, i ? "," : "", items[i]);
    acl_phrase_append(&phrase, "]");
    return phrase;
}

enum { LONGEST_SPELLED = 127 };

/* Letters to insert, drop, change or swap with a neighbour; case does not count. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char rows[3][LONGEST_SPELLED + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = (unsigned char)j;
    for (size_t i = 1; i <= a_length; i++) {
        unsigned char *row = rows[i % 3];
        const unsigned char *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = (unsigned char)i;
        for (size_t j = 1; j <= b_length; j++) {
            int best = above[j - 1] + (lower(a[i - 1]) != lower(b[j - 1]));
            best = ACL_MIN(best, ACL_MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = ACL_MIN(best, two_above[j - 2] + 1);
            row[j] = (unsigned char)best;
        }
    }
    return rows[a_length % 3][b_length];
}

void acl_speller_offer(acl_speller *speller, const char *candidate)
{
    size_t word_length = strlen(speller->word), length = strlen(candidate);
    size_t longer = ACL_MAX(word_length, length), shorter = ACL_MIN(word_length, length);
    size_t allowed = ACL_MIN((longer + 1) / 3, 4U);
    if (longer > LONGEST_SPELLED || longer - shorter > allowed)
        return;
    size_t distance = edit_distance(speller->word, word_length, candidate, length);
    if (distance <= allowed && (!speller->best || distance < speller->distance)) {
        speller->best = candidate;
        speller->distance = distance;
    }
}

acl_phrase acl_speller_hint(const acl_speller *speller)
{
    return speller->best ? acl_phrase_of("; did you mean '%s'?", speller->best) : (acl_phrase){""};
}
