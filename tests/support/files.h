/* For suites that read and write files: an arena, a report and a path that last for one test. */

#ifndef TESTS_SUPPORT_FILES_H
#define TESTS_SUPPORT_FILES_H

#include <criterion/criterion.h>
#include <string.h>

#include "base/os/file.h"

extern acl_arena *files_arena;
extern acl_report *files_report;

/* A suite's .init and .fini. */
void files_begin(void);
void files_end(void);

/* A temporary file, and what it holds. */
const char *files_path(void);
acl_bytes files_written(void);

/* A copy in a block of exactly that size, so that a sanitizer sees any read past its end. */
acl_bytes files_copy(const void *bytes, size_t size);
#define BYTES(literal) files_copy(literal, sizeof(literal) - 1)

/* All the messages so far, a line each. It clears the report. */
const char *files_messages(void);

#define EXPECT_REFUSAL(result, words)                                                              \
    do {                                                                                           \
        cr_expect(!(result), "no refusal with '%s'", words);                                       \
        const char *said = files_messages();                                                       \
        cr_expect(strstr(said, words), "'%s' is not in: %s", words, said);                         \
    } while (0)

#endif
