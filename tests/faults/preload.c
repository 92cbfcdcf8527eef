/* Arms the mocks inside a tool that is started with LD_PRELOAD, as ACL_TEST_FAULT says:
 * "memory FIRST" or "disk CALL SIGNAL". It leaves the number of calls in the file .calls. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/faults/mock_disk.h"
#include "tests/faults/mock_memory.h"

__attribute__((constructor)) static void arm(void)
{
    char *fault = getenv("ACL_TEST_FAULT"), *rest = fault ? strchr(fault, ' ') : NULL;
    if (!rest)
        return;
    const size_t number = strtoul(rest, &rest, 10);
    if (fault[0] == 'm')
        mock_memory_watch(number, number);
    else
        mock_disk_watch((disk_fault){number, (int)strtol(rest, NULL, 10)});
}

__attribute__((destructor)) static void tell(void)
{
    const size_t calls = mock_memory_stop().requests + mock_disk_stop();
    FILE *file = fopen(".calls", "we");
    if (!file)
        return;
    fprintf(file, "%zu\n", calls);
    fclose(file);
}
