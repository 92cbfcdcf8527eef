/* A checked model as a table for people. */

#include "tools/check/print.h"
#include "tools/check/summary.h"
#include "tools/common/table.h"
#include "tools/common/text.h"

#include <stdio.h>
#include <stdlib.h>

static const cli_column columns[] = {
    {"name"},     {"op"},     {"result"}, {"parameters", true}, {"multiply-adds", true},
    {"back end"}, {"reason"},
};
enum { BACKEND_COLUMNS = 2 };

/* Zeros are left out, so that the nodes that cost something stand out. */
static void add_count(cli_table *table, int64_t count)
{
    cli_table_take(table, count ? cli_count_text(count) : cli_format("%s", ""));
}

static void begin_row(cli_table *table, const char *name, const char *op, const acl_tensor *tensor)
{
    cli_table_end_row(table);
    cli_table_add(table, "%s", name);
    cli_table_add(table, "%s", op);
    cli_table_take(table, cli_tensor_text(tensor));
}

static void add_node(cli_table *table, const acl_node_info *node, bool show_backends)
{
    begin_row(table, check_row_name(node, 0), node->op, check_row_tensor(node, 0));
    add_count(table, node->parameters);
    add_count(table, node->multiply_adds);
    if (show_backends) {
        cli_table_add(table, "%s", node->backend ? node->backend : "-");
        cli_table_add(table, "%s", node->reason ? node->reason : "");
    }
    for (size_t row = 1; row < check_row_count(node); row++)
        begin_row(table, check_row_name(node, row), node->op, check_row_tensor(node, row));
}

static void print_total(const char *title, char *amount)
{
    printf("%-15s%s\n", title, amount);
    free(amount);
}

static void print_totals(const acl_plan *plan, bool show_backends)
{
    check_totals totals = check_add_up(plan);
    uint64_t peak = acl_plan_peak_bytes(plan);
    print_total("nodes", cli_count_text((int64_t)acl_plan_node_count(plan)));
    print_total("parameters", cli_count_text(totals.parameters));
    print_total("multiply-adds", cli_count_text(totals.multiply_adds));
    print_total("weights", cli_bytes_text(acl_plan_weight_bytes(plan)));
    print_total("peak memory", peak ? cli_bytes_text(peak) : cli_format("not known"));
    if (acl_plan_device(plan)) {
        print_total("device", cli_printable(acl_plan_device(plan)));
        print_total("device memory", cli_bytes_text(acl_plan_device_peak_bytes(plan)));
    }
    if (show_backends && acl_plan_step_count(plan)) {
        print_total("steps", cli_count_text((int64_t)acl_plan_step_count(plan)));
        print_total("isa", cli_format("%s", acl_plan_isa(plan)));
    }
}

void check_print_table(const check_result *result)
{
    const acl_plan *plan = result->plan;
    cli_table table = {columns, CLI_COUNT(columns) - (result->show_backends ? 0 : BACKEND_COLUMNS)};
    for (size_t i = 0; i < acl_plan_input_count(plan); i++)
        begin_row(&table, acl_plan_input(plan, i)->name, "(input)", acl_plan_input(plan, i));
    for (size_t i = 0; i < acl_plan_node_count(plan); i++)
        add_node(&table, acl_plan_node(plan, i), result->show_backends);
    const acl_tensor **shown = check_output_tensors(plan);
    for (size_t i = 0; i < acl_plan_output_count(plan); i++)
        begin_row(&table, acl_plan_output_name(plan, i), "(output)", shown[i]);
    free(shown);
    cli_table_print(&table);
    putchar('\n');
    print_totals(plan, result->show_backends);
}
