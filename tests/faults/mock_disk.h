/* Stands in for the calls by which a file is written and named, and makes one of them go wrong. */

#ifndef TESTS_FAULTS_MOCK_DISK_H
#define TESTS_FAULTS_MOCK_DISK_H

#include <stdbool.h>
#include <stddef.h>

typedef struct disk_fault {
    size_t call; /* counted from 0 */
    int signal;  /* raised before that call; with 0, the call finds the disk full */
    bool is_fat; /* there are no links, and no files without a name */
} disk_fault;

void mock_disk_watch(disk_fault fault);
/* Returns how many calls there were. */
size_t mock_disk_stop(void);

#endif
