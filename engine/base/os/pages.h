/* Memory straight from the system, in huge pages where it has them. */

#ifndef ACL_BASE_OS_PAGES_H
#define ACL_BASE_OS_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ACL_HUGE_PAGE_BYTES = 2 * 1024 * 1024 };

typedef struct acl_pages {
    unsigned char *start;
    size_t size; /* whole pages */
} acl_pages;

/* `unit` is a power of two. */
static inline size_t acl_round_up_to(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) & ~(unit - 1);
}

/* False if memory ran out. */
bool acl_pages_map(acl_pages *pages, size_t bytes);
/* Gives back the pages past the first `bytes`. */
void acl_pages_shrink(acl_pages *pages, size_t bytes);
/* Gives back the whole pages within some private memory, which stays mapped but loses its bytes. */
void acl_pages_discard(void *memory, size_t bytes);

/* The most that this process has had resident; 0 if the system does not say. */
uint64_t acl_peak_resident_bytes(void);

#endif
