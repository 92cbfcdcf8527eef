/* Aligned columns on standard output. */

#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "tools/common/program.h"

typedef struct cli_column {
    const char *title;
    bool right; /* aligned to the right, as numbers are */
} cli_column;

/* Start it as {columns, column_count}. */
typedef struct cli_table {
    const cli_column *columns;
    size_t column_count;
    ACL_LIST(const char *) cells; /* in cli_scratch() */
} cli_table;

/* Adds the next cell, row by row, made safe for a terminal. */
void cli_table_add(cli_table *table, const char *format, ...) ACL_PRINTF(2, 3);
/* Leaves the rest of a row that was begun empty. */
void cli_table_end_row(cli_table *table);

/* Prints the titles and the rows, and empties the table. */
void cli_table_print(cli_table *table);

#endif
