/* Numbers and names as text, whatever the locale, and suggestions for misspellings. */

#ifndef ACL_BASE_TEXT_H
#define ACL_BASE_TEXT_H

#include <locale.h>
#include <stdint.h>

#include "base/arena.h"

/* Each takes the whole text or fails. Floats take YAML's .inf and .nan too. Booleans are true,
 * false, yes, no, on and off, in any letter case. */
bool acl_parse_int(const char *text, int64_t *value);
bool acl_parse_float(const char *text, double *value);
bool acl_parse_bool(const char *text, bool *value);

/* As vsnprintf, in the C locale. */
int acl_vprint(char *buffer, size_t size, const char *format, va_list arguments) ACL_PRINTF(3, 0);

/* Equal but for the case of ASCII letters. */
bool acl_same_word(const char *a, const char *b);
bool acl_ends_with(const char *text, const char *ending); /* in any letter case */

/* A short text that is returned by value, for use in a call: printf("%s", acl_...(x).text). */
typedef struct acl_phrase {
    char text[256];
} acl_phrase;

acl_phrase acl_phrase_of(const char *format, ...) ACL_PRINTF(1, 2);
void acl_phrase_append(acl_phrase *phrase, const char *format, ...) ACL_PRINTF(2, 3);
/* "a, b or c", from a list that ends in NULL. */
acl_phrase acl_phrase_choices(const char *const *words);
/* "[1,3,8,8]" */
acl_phrase acl_phrase_ints(const int64_t *items, size_t count);

/* Finds what a misspelt word was meant to be: start with {word}, and offer each candidate. */
typedef struct acl_speller {
    const char *word;
    const char *best;
    size_t distance;
} acl_speller;

void acl_speller_offer(acl_speller *speller, const char *candidate);
/* "; did you mean 'stride'?", or nothing if no candidate was close. */
acl_phrase acl_speller_hint(const acl_speller *speller);

/* For calls into libraries that follow the program's locale. It switches the calling thread alone,
 * and returns the locale to give back to uselocale(). */
locale_t acl_enter_c_locale(void);

#endif
