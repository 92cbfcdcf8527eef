/* Text for people. Every text that is made here lies in cli_scratch(). */

#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "base/text.h"
#include "tools/common/program.h"

const char *cli_format(const char *format, ...) ACL_PRINTF(1, 2);
/* A copy that may be changed. */
char *cli_copy(const char *text);
const char *cli_join(const char *const *words, size_t count, const char *separator);

/* A text that grows. Start it zeroed; after any cli_append(), `items` is a string. */
typedef ACL_LIST(char) cli_text;
void cli_append(cli_text *text, const char *format, ...) ACL_PRINTF(2, 3);

/* `text` with each byte that is not UTF-8 spelt \xNN. */
const char *cli_valid_utf8(const char *text);
/* The same, and so are the characters that would steer a terminal. */
const char *cli_printable(const char *text);
/* Prints a line, made printable, on standard output. */
void cli_print_line(const char *format, ...) ACL_PRINTF(1, 2);
/* The columns that printable text takes on a terminal. */
size_t cli_width(const char *text);

/* Reads a whole decimal number between the bounds, with nothing around it. */
bool cli_parse_number(const char *text, int64_t minimum, int64_t maximum, int64_t *number);

const char *cli_count_text(int64_t count);             /* 1,234,567 */
const char *cli_bytes_text(uint64_t bytes);            /* 44.6 MiB */
const char *cli_tensor_text(const acl_tensor *tensor); /* f32[batch,3,224,224]; ? for NULL */

/* As acl_speller_offer(), but a word of 3 letters or more is also close to what it abbreviates. */
void cli_consider(acl_speller *speller, const char *candidate);

#endif
