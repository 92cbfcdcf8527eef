/* The OpenCL devices, as a table or as JSON. */

#include "tools/run/devices.h"

#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"

static const cli_column columns[] = {
    {"index", true},  {"name"},     {"kind"},   {"compute units", true},
    {"memory", true}, {"platform"}, {"driver"},
};

static const char *kind_of(const acl_device_info *device)
{
    return device->is_cpu ? "cpu" : "gpu";
}

static void print_table(const acl_device_list *list)
{
    cli_table table = {columns, CLI_COUNT(columns)};
    for (size_t i = 0; i < acl_device_list_count(list); i++) {
        const acl_device_info *device = acl_device_list_device(list, i);
        cli_table_add(&table, "%zu", i);
        cli_table_add(&table, "%s", device->name);
        cli_table_add(&table, "%s", kind_of(device));
        cli_table_add(&table, "%d", device->compute_units);
        cli_table_take(&table, cli_bytes_text(device->memory_bytes));
        cli_table_add(&table, "%s", device->platform);
        cli_table_add(&table, "%s", device->driver);
    }
    if (acl_device_list_count(list))
        cli_table_print(&table);
    else
        cli_print_line("no OpenCL devices");
}

static void print_json(const acl_device_list *list)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < acl_device_list_count(list); i++) {
        const acl_device_info *device = acl_device_list_device(list, i);
        json_t *entry = json_object();
        cli_json_set(entry, "index", json_integer((json_int_t)i));
        cli_json_set(entry, "name", cli_json_text(device->name));
        cli_json_set(entry, "kind", json_string(kind_of(device)));
        cli_json_set(entry, "compute_units", json_integer(device->compute_units));
        cli_json_set(entry, "memory_bytes", json_integer((json_int_t)device->memory_bytes));
        cli_json_set(entry, "platform", cli_json_text(device->platform));
        cli_json_set(entry, "driver", cli_json_text(device->driver));
        json_array_append_new(devices, entry);
    }
    cli_json_print(json_pack("{so}", "devices", devices));
}

cli_status run_list_devices(bool json)
{
    acl_report *report = cli_need(acl_report_create());
    acl_device_list *list = NULL;
    cli_status status = cli_settle(acl_device_list_create(&list, report), report, NULL);
    if (status == CLI_DONE)
        (json ? print_json : print_table)(list);
    acl_device_list_destroy(list);
    acl_report_destroy(report);
    return status;
}
