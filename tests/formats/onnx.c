/* The ONNX reader on damaged files and custom operators, and the names that importers make. */

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "formats/import.h"
#include "formats/onnx/read.h"
#include "passes/rewrite/qdq.h"
#include "tests/support/onnx.h"

static const char whole[] = ONNX_SAMPLE(ONNX_EXTENT_N);
static const char external[] =
    ONNX_SAMPLE_WITH(ONNX_EXTENT_N, "\x18", "\x41", "\x6a\x0d\x0a\x08location\x12\x01w\x70\x01");

static acl_arena *arena;
static acl_report *report;

static void set_up(void)
{
    arena = acl_arena_create();
    report = acl_report_create();
}

static void tear_down(void)
{
    acl_report_destroy(report);
    acl_arena_destroy(arena);
}

TestSuite(onnx, .init = set_up, .fini = tear_down);

/* From a copy of exactly that size, so that the sanitizers see any overrun. */
static acl_graph *read_bytes(const char *bytes, size_t size)
{
    unsigned char *copy = memcpy(malloc(size), bytes, size);
    acl_arena_defer(arena, free, copy);
    acl_report_clear(report);
    return acl_onnx_read(arena, NULL, (acl_bytes){copy, size}, &(acl_cut){0},
                         &(acl_import_request){0}, acl_fuse_qdq, report);
}

static bool reported(const char *words)
{
    return acl_report_errors(report) == 1 &&
           strstr(acl_report_diagnostic(report, 0)->message, words);
}

Test(onnx, reads_a_model_from_memory)
{
    const acl_graph *graph = read_bytes(whole, sizeof whole - 1);
    cr_assert_eq(acl_report_errors(report), 0);
    cr_assert_str_eq(graph->inputs.items[0].value->declared->extent_names[0], "n");
    cr_assert_str_eq(graph->nodes.items[0]->op->name, "add");
    cr_assert_eq(*(const float *)acl_node_value(graph->nodes.items[0], 1)->data, 1);
}

/* y = Relu<i = 3, j = [5], k = 1.5, l = ["p", "q"]>(x) */
static const char with_attributes[] =
    "\x08\x09\x3a\x54\x0a\x3b\x0a\x01x\x12\x01y\x22\x04Relu"
    "\x2a\x08\x0a\x01i\x18\x03\xa0\x01\x02"
    "\x2a\x08\x0a\x01j\x40\x05\xa0\x01\x07"
    "\x2a\x0b\x0a\x01k\x15\x00\x00\xc0\x3f\xa0\x01\x01"
    "\x2a\x0c\x0a\x01l\x4a\x01p\x4a\x01q\xa0\x01\x08"
    "\x5a\x10\x0a\x01x\x12\x0b\x0a\x09\x08\x01\x12\x05\x0a\x03" ONNX_EXTENT_2
    "\x62\x03\x0a\x01y\x42\x02\x10\x11";

Test(onnx, gives_a_registered_operator_its_attributes_even_if_the_engine_has_it)
{
    const acl_custom_op relu = {sizeof relu, "Relu"};
    const acl_import_request request = {.custom_ops = &relu, .custom_op_count = 1};
    const acl_bytes bytes = {(const unsigned char *)with_attributes, sizeof with_attributes - 1};
    const acl_graph *graph =
        acl_onnx_read(arena, NULL, bytes, &(acl_cut){0}, &request, acl_fuse_qdq, report);
    cr_assert_eq(acl_report_errors(report), 0);
    const acl_custom *custom = acl_custom_of(graph->nodes.items[0]);
    cr_assert_null(custom->reason);
    cr_assert_eq(custom->attributes.count, 4);

    const acl_tensor *const *given = custom->attributes.items;
    cr_assert(given[0]->rank == 0 && *(const int64_t *)given[0]->data == 3);
    cr_assert(given[1]->rank == 1 && *(const int64_t *)given[1]->data == 5);
    cr_assert(given[2]->type == ACL_F32 && *(const float *)given[2]->data == 1.5F);
    cr_assert(given[3]->bytes == 3 && memcmp(given[3]->data, "p\0q", 3) == 0);
}

Test(onnx, says_that_a_file_is_cut_off_wherever_it_ends)
{
    for (size_t size = 1; size < sizeof whole - 1; size++) {
        cr_assert_null(read_bytes(whole, size));
        cr_assert(reported("cut off"), "after %zu bytes", size);
    }
}

Test(onnx, gives_a_graph_or_an_error_whatever_byte_is_changed)
{
    for (size_t at = 0; at < sizeof whole - 1; at++) {
        char changed[sizeof whole];
        memcpy(changed, whole, sizeof whole);
        for (int byte = 0; byte < 256; byte++) {
            changed[at] = (char)byte;
            cr_assert(read_bytes(changed, sizeof whole - 1) || acl_report_errors(report) > 0);
        }
    }
}

Test(onnx, opens_no_file_for_a_model_in_memory)
{
    read_bytes(external, sizeof external - 1);
    cr_assert(reported("a model in memory opens no files"));
}

Test(onnx, makes_short_unique_names)
{
    cr_assert_str_eq(acl_name_from_path(arena, "/layer1/layer1.0/conv1"), "layer1.0.conv1");
    cr_assert_str_eq(acl_name_from_path(arena, "onnx::fused conv"), "onnx_fused_conv");
    cr_assert_str_eq(acl_name_from_path(arena, "123"), "");

    acl_names names = {0};
    acl_names_reserve(arena, &names, "relu_2");
    cr_assert_str_eq(acl_names_take(arena, &names, "relu"), "relu");
    cr_assert_str_eq(acl_names_take(arena, &names, "relu"), "relu_3");
}
