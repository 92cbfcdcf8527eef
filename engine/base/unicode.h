/* UTF-8, and the conversion of text files to it. */

#ifndef ACL_BASE_UNICODE_H
#define ACL_BASE_UNICODE_H

#include "base/os/file.h"

/* The length of the character that `text` starts with, or 0 if it is not UTF-8. */
size_t acl_utf8_decode(const char *text, size_t size, uint32_t *code);
/* Control codes, line separators, and the marks that reverse the direction of writing. */
bool acl_steers_terminal(uint32_t code);
/* How many bytes from the start are valid UTF-8: `size` if all are. */
size_t acl_utf8_valid_length(const char *text, size_t size);

/* The line and column of a byte of a source's text. */
acl_location acl_source_locate(const acl_source *source, size_t offset);

/* Makes a source of a file in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. Its text
 * is a copy in the arena, ends in a NUL and holds no other; line endings are left as they are. Any
 * other encoding is an error at the first character that shows it, and so is a failed download. */
bool acl_text_decode(acl_arena *arena, const char *name, acl_bytes contents, acl_source *source,
                     acl_report *report);

#endif
