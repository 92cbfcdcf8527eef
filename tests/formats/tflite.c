/* The TFLite reader on files that are cut off or corrupt. */

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "api/planning.h"
#include "formats/tflite/flexbuffer.h"
#include "formats/tflite/read.h"
#include "tests/support/tflite.h"

static acl_arena *arena;
static acl_report *report;
static tflite_sample sample;

static void set_up(void)
{
    arena = acl_arena_create();
    report = acl_report_create();
    tflite_write_sample(&sample);
}

static void tear_down(void)
{
    acl_report_destroy(report);
    acl_arena_destroy(arena);
}

TestSuite(tflite, .init = set_up, .fini = tear_down);

/* Of exactly that size, so that the sanitizers see any overrun. */
static acl_bytes copy_of(const void *bytes, size_t size)
{
    unsigned char *copy = memcpy(malloc(size), bytes, size);
    acl_arena_defer(arena, free, copy);
    return (acl_bytes){copy, size};
}

static acl_graph *read_model(size_t size)
{
    acl_report_clear(report);
    return acl_tflite_read(arena, NULL, copy_of(sample.words, size), &(acl_import_request){0}, NULL,
                           report);
}

static bool reported(const char *text)
{
    return acl_report_errors(report) == 1 &&
           strstr(acl_report_diagnostic(report, 0)->message, text);
}

Test(tflite, reads_a_model_and_leaves_its_weights_in_place)
{
    acl_bytes contents = copy_of(sample.words, 4 * sample.used);
    cr_assert(acl_tflite_recognise(contents));
    const acl_graph *graph =
        acl_tflite_read(arena, NULL, contents, &(acl_import_request){0}, NULL, report);
    cr_assert_eq(acl_report_errors(report), 0);
    cr_assert_str_eq(graph->inputs.items[0].value->name, "x");
    cr_assert_str_eq(graph->outputs.items[0].name, "y");
    cr_assert_str_eq(graph->nodes.items[0]->op->name, "add");
    cr_assert_eq(acl_node_value(graph->nodes.items[0], 1)->data, contents.data + contents.size - 8);
}

Test(tflite, takes_no_text_for_a_model)
{
    cr_assert_not(acl_tflite_recognise(copy_of("# a TFL3 model", 14)));
}

Test(tflite, says_that_a_file_is_cut_off_wherever_it_ends)
{
    for (size_t size = 1; size < 4 * sample.used; size++) {
        cr_assert_null(read_model(size));
        cr_assert(reported("cut off or corrupt"), "after %zu bytes", size);
    }
}

static void expect_a_checked_graph_or_an_error(void)
{
    const acl_graph *graph = read_model(4 * sample.used);
    const acl_validation validation = {ACL_FOR_RUNNING, .hooks = &acl_api_hooks};
    if (graph)
        graph = acl_validate(arena, graph, &validation, report);
    cr_assert(acl_report_errors(report) > 0 || (graph && acl_graph_is_known(graph)));
}

Test(tflite, names_what_is_wrong)
{
    const struct {
        size_t at;
        uint32_t word;
        const char *message;
    } faults[] = {
        {sample.code_at, 15, "LSH_PROJECTION"},
        {sample.code_at, 255, "BUILTIN_255"},
        {sample.weight_shape_at, 3, "needs 12 bytes, but has 8"},
        {sample.weight_shape_at, (uint32_t)-5, "no tensor can have"},
        {sample.buffer_index_at, 2, "is in buffer 2, but there are 2"},
        {sample.buffer_index_at - 1, 5, "lacks the type STRING"},
        {sample.operands_at, 3, "names tensor 3, but has 3"},
        {sample.operands_at, 1, "no earlier operator writes"},
        {sample.operands_at, (uint32_t)-1, "lacks input 1"},
    };
    for (size_t i = 0; i < ACL_COUNT(faults); i++) {
        uint32_t sound = sample.words[faults[i].at];
        sample.words[faults[i].at] = faults[i].word;
        expect_a_checked_graph_or_an_error();
        cr_expect(reported(faults[i].message), "%s", faults[i].message);
        sample.words[faults[i].at] = sound;
    }
}

Test(tflite, gives_a_graph_or_an_error_whatever_byte_is_changed)
{
    static const unsigned char changes[] = {0x01, 0x04, 0x10, 0x80, 0xff};
    unsigned char *bytes = (unsigned char *)sample.words;
    for (size_t at = 0; at < 4 * sample.used; at++) {
        for (size_t i = 0; i < ACL_COUNT(changes); i++) {
            bytes[at] ^= changes[i];
            expect_a_checked_graph_or_an_error();
            bytes[at] ^= changes[i];
        }
    }
}

Test(tflite, gives_a_graph_or_an_error_whatever_operator_gets_the_operands)
{
    for (sample.words[sample.code_at] = 0; sample.words[sample.code_at] < 256;
         sample.words[sample.code_at]++)
        expect_a_checked_graph_or_an_error();
}

Test(tflite, finds_a_number_in_a_flexbuffer_and_nothing_in_part_of_one)
{
    /* {"a": -2}: the key, the vector of keys, the map and the root. */
    static const unsigned char map[] = {'a', 0, 1, 3, 1, 1, 1, 0xfe, 1 << 2, 2, 9 << 2, 1};
    acl_flat_file file = {.allowance = 1000};
    const acl_flex_map whole = acl_flex_read(arena, &file, copy_of(map, sizeof map));
    cr_assert_eq(acl_flex_numbers(whole, "a")->floats[0], -2);
    cr_assert_eq(acl_flex_numbers(whole, "a")->ints[0], -2);
    cr_assert_null(acl_flex_numbers(whole, "ab"));
    for (size_t cut = 1; cut < sizeof map; cut++)
        cr_assert_eq(acl_flex_read(arena, &file, copy_of(map + cut, sizeof map - cut)).count, 0);
}

static acl_status never_run(acl_custom_node *node)
{
    return acl_custom_fail(node, "it ran");
}

Test(tflite, takes_a_registered_operator_in_place_of_its_own)
{
    const acl_custom_op op = {sizeof op, "ADD", .run = never_run};
    const acl_import_request request = {.custom_ops = &op, .custom_op_count = 1};
    const acl_graph *graph = acl_tflite_read(arena, NULL, copy_of(sample.words, 4 * sample.used),
                                             &request, NULL, report);
    cr_assert_eq(acl_report_errors(report), 0);
    cr_assert_eq(graph->nodes.count, 1);
    const acl_node *node = graph->nodes.items[0];
    cr_assert_str_eq(node->op->name, "ADD");
    cr_assert_null(acl_custom_of(node)->reason);
    cr_assert_eq(node->inputs.count, 2);
    cr_assert_eq(node->outputs.items[0], graph->outputs.items[0].value);
}

Test(tflite, reads_no_byte_outside_a_flexbuffer_whatever_byte_is_changed)
{
    /* {"a": [3, 4]}: the key, the typed vector, the vector of keys, the map and the root. */
    unsigned char map[] = {'a', 0, 2, 3, 4, 1, 6, 1, 1, 1, 7, 11 << 2, 2, 9 << 2, 1};
    acl_flat_file file = {.allowance = UINT64_MAX};
    const acl_flex_entry *entry =
        acl_flex_numbers(acl_flex_read(arena, &file, copy_of(map, sizeof map)), "a");
    cr_assert(entry->is_vector && entry->count == 2 && entry->ints[1] == 4);
    for (size_t at = 0; at < sizeof map; at++) {
        for (int round = 0; round < 256; round++) {
            map[at]++;
            const acl_flex_map read = acl_flex_read(arena, &file, copy_of(map, sizeof map));
            for (size_t i = 0; i < read.count; i++)
                cr_assert_leq(read.items[i].count, sizeof map);
        }
    }
}
