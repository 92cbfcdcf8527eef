/* Text for people. Every `char *` returned here is the caller's to free. */

#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "tools/common/program.h"

#include <stdarg.h>

char *cli_format(const char *format, ...) CLI_PRINTF(1);
char *cli_format_list(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
/* Adds to `*text`, which may start as NULL. */
void cli_append(char **text, const char *format, ...) CLI_PRINTF(2);
char *cli_join(const char *const *words, size_t count, const char *separator);

/* `text` with each byte that is not UTF-8 spelt \xNN. */
char *cli_valid_utf8(const char *text);
/* The same, and so are the characters that would steer a terminal. */
char *cli_printable(const char *text);
/* Prints a line, made printable, on standard output. */
void cli_print_line(const char *format, ...) CLI_PRINTF(1);
/* The columns that printable text takes on a terminal. */
size_t cli_width(const char *text);

bool cli_ends_with(const char *text, const char *ending); /* in either letter case */
/* Reads a whole decimal number between the bounds, with nothing around it. */
bool cli_parse_number(const char *text, int64_t minimum, int64_t maximum, int64_t *number);

char *cli_count_text(int64_t count);             /* 1,234,567 */
char *cli_bytes_text(uint64_t bytes);            /* 44.6 MiB */
char *cli_tensor_text(const acl_tensor *tensor); /* f32[batch,3,224,224]; ? for NULL */

/* Finds the candidate that a word is most likely a misspelling of. Start it as {word}. */
typedef struct cli_suggestion {
    const char *word;
    const char *best; /* NULL while no candidate is close */
    size_t distance;
} cli_suggestion;

void cli_consider(cli_suggestion *suggestion, const char *candidate);

#endif
