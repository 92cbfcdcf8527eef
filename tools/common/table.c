/* Collects cells, and prints them in aligned columns. */

#include "tools/common/table.h"

#include "tools/common/text.h"

#include <stdio.h>

/* A longer cell pushes the rest of its own row aside, rather than widening every row. */
enum { GAP = 2, WIDEST_COLUMN = 60 };

void cli_table_add(cli_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = acl_vformat(cli_scratch(), format, arguments);
    va_end(arguments);
    ACL_PUSH(cli_scratch(), table->cells, cli_printable(text));
}

void cli_table_end_row(cli_table *table)
{
    while (table->cells.count % table->column_count)
        cli_table_add(table, "%s", "");
}

/* `cells` is NULL for the titles. Spaces are owed until text follows, so no line ends in them. */
static void print_row(const cli_table *table, const size_t *widths, const char *const *cells)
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
    size_t *widths = ACL_NEW_ARRAY(cli_scratch(), size_t, table->column_count);
    for (size_t column = 0; column < table->column_count; column++) {
        widths[column] = cli_width(table->columns[column].title);
        for (size_t i = column; i < table->cells.count; i += table->column_count) {
            size_t width = cli_width(table->cells.items[i]);
            if (width > widths[column] && width <= WIDEST_COLUMN)
                widths[column] = width;
        }
    }

    print_row(table, widths, NULL);
    for (size_t i = 0; i < table->cells.count; i += table->column_count)
        print_row(table, widths, table->cells.items + i);
    *table = (cli_table){table->columns, table->column_count};
}
