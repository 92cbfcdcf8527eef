/* Collects cells, and prints them in aligned columns. */

#include "tools/common/table.h"

#include "tools/common/text.h"

#include <stdio.h>
#include <stdlib.h>

/* A longer cell pushes the rest of its own row aside, rather than widening every row. */
enum { GAP = 2, WIDEST_COLUMN = 60 };

void cli_table_take(cli_table *table, char *text)
{
    table->cells = cli_grow(table->cells, table->cell_count, sizeof *table->cells);
    table->cells[table->cell_count++] = cli_printable(text);
    free(text);
}

void cli_table_add(cli_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_table_take(table, cli_format_list(format, arguments));
    va_end(arguments);
}

void cli_table_end_row(cli_table *table)
{
    while (table->cell_count % table->column_count)
        cli_table_add(table, "%s", "");
}

/* `cells` is NULL for the titles. Spaces are owed until text follows, so no line ends in them. */
static void print_row(const cli_table *table, const size_t *widths, char *const *cells)
{
    size_t owed = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const cli_column *column = &table->columns[i];
        const char *text = cells ? cells[i] : column->title;
        size_t width = cli_width(text);
        size_t padding = width < widths[i] ? widths[i] - width : 0;
        owed += column->right ? padding : 0;
        if (*text) {
            printf("%*s%s", (int)owed, "", text);
            owed = 0;
        }
        owed += GAP + (column->right ? 0 : padding);
    }
    putchar('\n');
}

void cli_table_print(cli_table *table)
{
    cli_table_end_row(table);
    size_t *widths = cli_allocate(table->column_count, sizeof *widths);
    for (size_t column = 0; column < table->column_count; column++) {
        widths[column] = cli_width(table->columns[column].title);
        for (size_t i = column; i < table->cell_count; i += table->column_count) {
            size_t width = cli_width(table->cells[i]);
            if (width > widths[column] && width <= WIDEST_COLUMN)
                widths[column] = width;
        }
    }

    print_row(table, widths, NULL);
    for (size_t i = 0; i < table->cell_count; i += table->column_count)
        print_row(table, widths, table->cells + i);

    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i]);
    free(table->cells);
    free(widths);
    *table = (cli_table){table->columns, table->column_count};
}
