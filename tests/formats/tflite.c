/* The TFLite reader on files that are cut off or corrupt. */

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "formats/tflite/flat.h"
#include "formats/tflite/read.h"
#include "passes/validate.h"

static acl_arena *arena;
static acl_report *report;

/* A flatbuffer in which every field is one word, written from the root on. */
static uint32_t words[256];
static size_t used;
static size_t code_at, weight_shape_at, buffer_index_at, operands_at;

/* Makes the word at `from` point to the next that is written. */
static void point_here(size_t from)
{
    words[from] = (uint32_t)(4 * (used - from));
}

/* These return where the fields, or the items, start. A field that is 0 in `present` is absent. */
static size_t add_table(size_t from, size_t count, unsigned present)
{
    uint16_t directory[16] = {(uint16_t)(4 + 2 * count), (uint16_t)(4 + 4 * count)};
    for (size_t i = 0; i < count; i++)
        directory[2 + i] = present >> i & 1 ? (uint16_t)(4 + 4 * i) : 0;
    memcpy(&words[used], directory, sizeof directory);
    used += sizeof directory / 4;
    point_here(from);
    words[used] = sizeof directory;
    used += 1 + count;
    return used - count;
}

static size_t add_vector(size_t from, uint32_t count, size_t word_count, const uint32_t *items)
{
    point_here(from);
    words[used++] = count;
    if (items)
        memcpy(&words[used], items, 4 * word_count);
    used += word_count;
    return used - word_count;
}

static size_t add_tensor(size_t from, char name)
{
    size_t tensor = add_table(from, 4, 0xf);
    weight_shape_at = add_vector(tensor, 1, 1, (uint32_t[]){2});
    add_vector(tensor + 3, 1, 1, (uint32_t[]){(uint32_t)name});
    return tensor;
}

/* y = ADD(x, w), where x is f32[2] and w is [1, 2]. The data of w comes last. */
static void write_model(void)
{
    memcpy(&words[1], "TFL3", 4);
    used = 2;
    size_t model = add_table(0, 5, 0x17);
    words[model] = 3;
    code_at = add_table(add_vector(model + 1, 1, 1, NULL), 1, 1);
    size_t subgraph = add_table(add_vector(model + 2, 1, 1, NULL), 4, 0xf);
    size_t tensors = add_vector(subgraph, 3, 3, NULL);
    add_tensor(tensors, 'x');
    add_tensor(tensors + 1, 'y');
    buffer_index_at = add_tensor(tensors + 2, 'w') + 2;
    words[buffer_index_at] = 1;
    add_vector(subgraph + 1, 1, 1, (uint32_t[]){0});
    add_vector(subgraph + 2, 1, 1, (uint32_t[]){1});
    size_t add = add_table(add_vector(subgraph + 3, 1, 1, NULL), 3, 7);
    operands_at = add_vector(add + 1, 2, 2, (uint32_t[]){0, 2});
    add_vector(add + 2, 1, 1, (uint32_t[]){1});
    size_t buffers = add_vector(model + 4, 2, 2, NULL);
    add_table(buffers, 0, 0);
    add_vector(add_table(buffers + 1, 1, 1), 8, 2, (uint32_t[]){0x3f800000, 0x40000000});
}

static void set_up(void)
{
    arena = acl_arena_create();
    report = acl_report_create();
    write_model();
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
    return acl_tflite_read(arena, NULL, copy_of(words, size), report);
}

static bool reported(const char *text)
{
    return acl_report_errors(report) == 1 &&
           strstr(acl_report_diagnostic(report, 0)->message, text);
}

Test(tflite, reads_a_model_and_leaves_its_weights_in_place)
{
    acl_bytes contents = copy_of(words, 4 * used);
    cr_assert(acl_tflite_recognise(contents));
    const acl_graph *graph = acl_tflite_read(arena, NULL, contents, report);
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
    for (size_t size = 1; size < 4 * used; size++) {
        cr_assert_null(read_model(size));
        cr_assert(reported("cut off or corrupt"), "after %zu bytes", size);
    }
}

Test(tflite, names_what_is_wrong)
{
    const struct {
        size_t at;
        uint32_t word;
        const char *message;
    } faults[] = {
        {code_at, 103, "lacks the TFLite operator UNIQUE"},
        {code_at, 255, "operator number 255"},
        {weight_shape_at, 3, "needs 12 bytes, but has 8"},
        {weight_shape_at, (uint32_t)-5, "no tensor can have"},
        {buffer_index_at, 2, "is in buffer 2, but there are 2"},
        {buffer_index_at - 1, 5, "has the type STRING"},
        {operands_at, 3, "names tensor 3, but has 3"},
        {operands_at, 1, "no earlier operator writes"},
        {operands_at, (uint32_t)-1, "lacks input 1"},
    };
    for (size_t i = 0; i < ACL_COUNT(faults); i++) {
        uint32_t sound = words[faults[i].at];
        words[faults[i].at] = faults[i].word;
        read_model(4 * used);
        cr_expect(reported(faults[i].message), "%s", faults[i].message);
        words[faults[i].at] = sound;
    }
}

static void expect_a_checked_graph_or_an_error(void)
{
    const acl_graph *graph = read_model(4 * used);
    const acl_validation validation = {ACL_FOR_RUNNING};
    if (graph)
        graph = acl_validate(arena, graph, &validation, report);
    cr_assert(acl_report_errors(report) > 0 || (graph && acl_graph_is_known(graph)));
}

Test(tflite, gives_a_graph_or_an_error_whatever_byte_is_changed)
{
    static const unsigned char changes[] = {0x01, 0x04, 0x10, 0x80, 0xff};
    unsigned char *bytes = (unsigned char *)words;
    for (size_t at = 0; at < 4 * used; at++) {
        for (size_t i = 0; i < ACL_COUNT(changes); i++) {
            bytes[at] ^= changes[i];
            expect_a_checked_graph_or_an_error();
            bytes[at] ^= changes[i];
        }
    }
}

Test(tflite, gives_a_graph_or_an_error_whatever_operator_gets_the_operands)
{
    for (words[code_at] = 0; words[code_at] < 256; words[code_at]++)
        expect_a_checked_graph_or_an_error();
}

Test(tflite, finds_a_number_in_a_flexbuffer_and_nothing_in_part_of_one)
{
    /* {"a": -2}: the key, the vector of keys, the map and the root. */
    static const unsigned char map[] = {'a', 0, 1, 3, 1, 1, 1, 0xfe, 1 << 2, 2, 9 << 2, 1};
    double number = 0;
    cr_assert(acl_flex_number(copy_of(map, sizeof map), "a", &number));
    cr_assert_eq(number, -2);
    cr_assert_not(acl_flex_number(copy_of(map, sizeof map), "ab", &number));
    for (size_t cut = 1; cut < sizeof map; cut++)
        cr_assert_not(acl_flex_number(copy_of(map + cut, sizeof map - cut), "a", &number));
}
