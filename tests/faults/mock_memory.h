/* Stands in for the C library's allocator, mmap and pthread_create, for shared libraries too. It
 * makes requests fail, and counts what is not given back. */

#ifndef TESTS_FAULTS_MOCK_MEMORY_H
#define TESTS_FAULTS_MOCK_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NEVER SIZE_MAX

typedef struct memory_ledger {
    size_t requests;
    long blocks, pages, threads; /* that are still held */
} memory_ledger;

/* Starts a ledger of the calling thread's requests. Those numbered `first` to `last` will fail. */
void mock_memory_watch(size_t first, size_t last);
/* Further requests succeed and get no number, but what they take must still be given back. */
void mock_memory_relent(void);
memory_ledger mock_memory_stop(void);

#endif
