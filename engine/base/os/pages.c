/* Maps memory. A huge page spares 511 page faults at the start, and TLB misses in every run. */

#include "base/os/pages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t whole_pages(size_t bytes)
{
    return acl_round_up_to(bytes, (size_t)sysconf(_SC_PAGESIZE));
}

bool acl_pages_map(acl_pages *pages, size_t bytes)
{
    const size_t slack = bytes >= ACL_HUGE_PAGE_BYTES ? ACL_HUGE_PAGE_BYTES : 0;
    const size_t size = whole_pages(bytes) + slack;
    unsigned char *start =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    const size_t skipped = slack ? -(uintptr_t)start % ACL_HUGE_PAGE_BYTES : 0;
    if (skipped > 0)
        munmap(start, skipped);
    *pages = (acl_pages){start + skipped, size - skipped};
    acl_pages_shrink(pages, bytes);
#ifdef MADV_HUGEPAGE
    if (slack)
        madvise(pages->start, pages->size, MADV_HUGEPAGE);
#endif
    return true;
}

void acl_pages_shrink(acl_pages *pages, size_t bytes)
{
    const size_t size = whole_pages(bytes);
    if (size < pages->size && munmap(pages->start + size, pages->size - size) == 0)
        pages->size = size;
}

void acl_pages_discard(void *memory, size_t bytes)
{
    const size_t page = whole_pages(1), skipped = -(uintptr_t)memory % page;
    if (bytes >= skipped + page)
        madvise((char *)memory + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

/* getrusage() would count what the parent process held before this program began. */
uint64_t acl_peak_resident_bytes(void)
{
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    uint64_t kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            kibibytes = strtoull(line + strlen(key), NULL, 10);
    fclose(status);
    return kibibytes * 1024;
}
