/* Takes a call through every place at which memory can run out, in a scratch folder. */

#ifndef TESTS_FAULTS_SWEEP_H
#define TESTS_FAULTS_SWEEP_H

#include "tests/faults/mock_memory.h"
#include "tests/faults/networks.h"
#include "tests/support/graphs.h"
#include "tests/tools/tool.h"

/* A suite's .init and .fini. They include those of graphs.h and tool.h. The back end is the cpu,
 * and there is no cache folder. */
void faults_begin(void);
void faults_end(void);

/* Makes the call, then calls mock_memory_relent(), leaves in `digest` a hash of what the call made
 * (0 if it made nothing), and destroys that. */
typedef acl_status attempt(acl_report *report, uint64_t *digest);

/* Fails each request in turn. If the call gets past that, and at every eighth, it also fails all
 * that follow. The call must either give ACL_OUT_OF_MEMORY and nothing, or just what it gives with
 * memory to spare, whose status is `usual`. It must keep no block, page, thread or file. Under an
 * emulator, one request in 61 is tried. */
void sweep_memory(const char *what, attempt *call, acl_status usual);

bool is_emulated(void);
uint64_t digest_of_text(uint64_t hash, const char *text); /* which may be NULL */
uint64_t digest_of_file(const char *path);                /* 0 if it is absent */
uint64_t digest_of_image(const acl_image *image);         /* 0 for NULL */
/* The number of entries in a folder. */
int count_files(const char *folder);
void empty_folder(const char *folder);
void write_bytes(const char *path, acl_bytes contents);

/* These last until the end of the test. The executor is fed, and has run once. */
acl_model *network_model(const network *wanted);
acl_executor *network_executor(const acl_model *model);

#endif
