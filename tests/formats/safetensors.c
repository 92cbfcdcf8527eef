/* Safetensors files. */

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/tensors/json.h"
#include "formats/tensors/safetensors.h"
#include "tests/support/files.h"
#include "tests/support/node.h"

TestSuite(safetensors, .init = files_begin, .fini = files_end);

#define ENTRY(name, type, shape, offsets)                                                          \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

/* The data starts at byte 512. */
static acl_bytes file_of(const char *entries, acl_bytes data)
{
    char file[600] = {(char)0xf8, 1};
    snprintf(file + 8, 505, "%-504s", acl_format(files_arena, "{%s}", entries));
    if (data.size > 0)
        memcpy(file + 512, data.data, data.size);
    return files_copy(file, 512 + data.size);
}

static acl_weights *read_file(acl_bytes file)
{
    return acl_safetensors_open(files_arena, "w.safetensors", file, ACL_NOWHERE, files_report);
}

Test(safetensors, are_copied_only_to_align_or_convert_them)
{
    acl_bytes file = file_of(
        "\"__metadata__\":{\"format\":\"pt\"}," ENTRY("odd", "F32", "1", "5,9") "," ENTRY(
            "scalar", "F32", "",
            "0,4") "," ENTRY("flag", "BOOL", "1",
                             "4,5") "," ENTRY("brain", "BF16", "1",
                                              "9,11") "," ENTRY("wide", "F64", "1",
                                                                "11,19") "," ENTRY("none", "I64",
                                                                                   "0,3", "0,0"),
        BYTES("\0\0\x80\x3f\7\0\0\0\x40\x40\xc0\0\0\0\0\0\0\x10\x40"));
    acl_weights *weights = read_file(file);
    cr_assert(weights, "%s", files_messages());
    cr_assert_eq(weights->count, 6);
    const acl_named_tensor *tensors = weights->tensors;
    cr_expect_eq((uintptr_t)tensors[0].data % 4, 0);
    cr_expect_eq(*(const float *)tensors[0].data, 2);
    cr_expect_eq(tensors[1].data, file.data + 512);
    cr_expect_eq(*(const uint8_t *)tensors[2].data, 1);
    cr_expect_eq(*(const float *)tensors[3].data, -3);
    cr_expect_eq(*(const double *)tensors[4].data, 4);
    cr_expect_str_eq(acl_desc_phrase(&tensors[5].desc).text, "i64[0,3]");
    cr_expect_not_null(tensors[5].data);
    cr_expect_eq(acl_map_get(&weights->by_name, "wide"), &tensors[4]);
}

/* malloc() then maps memory instead, and succeeds, but leaves ENOMEM in errno. */
Test(safetensors, a_long_header_is_read_where_the_heap_cannot_grow_in_place)
{
    enum { ITEMS = 100000 };
    static char text[3 * ITEMS + 4] = "[";
    for (size_t i = 0; i < ITEMS; i++)
        snprintf(text + 1 + 3 * i, 4, "{}%c", i + 1 < ITEMS ? ',' : ']');

    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *heap_end = sbrk(0);
    void *wall = mmap(heap_end + -(uintptr_t)heap_end % page, page, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(wall, MAP_FAILED);
    acl_phrase why = {""};
    const json_t *root = acl_json_parse(files_arena, files_copy(text, strlen(text)), &why);
    cr_expect_eq(json_array_size(root), ITEMS, "%s", why.text);
    munmap(wall, page);
}

static size_t own_allocations;

static void *own_malloc(size_t size)
{
    own_allocations++;
    return malloc(size);
}

Test(safetensors, leave_the_programs_allocator_for_jansson_as_it_was)
{
    json_set_alloc_funcs(own_malloc, free);
    cr_expect(read_file(file_of(ENTRY("a", "U8", "4", "0,4"), BYTES("1234"))));
    EXPECT_REFUSAL(read_file(file_of("\"a\":[", BYTES(""))), "damaged");
    json_decref(json_array());
    cr_expect_gt(own_allocations, 0);
}

Test(safetensors, faults_in_the_header_are_named)
{
    static const char *const cases[][2] = {
        {ENTRY("a", "U8", "4", "0,4") "," ENTRY("b", "U8", "2", "2,4"), "'a' and 'b' overlap"},
        {ENTRY("a", "U8", "2", "2,4"), "hole of 2 bytes"},
        {ENTRY("a", "U8", "1", "0,1"), "3 bytes follow"},
        {ENTRY("a", "U8", "2", "0,2") "," ENTRY("a", "U8", "2", "2,4"), "duplicate"},
        {ENTRY("a", "F32", "2", "0,4"), "needs 8 bytes"},
        {ENTRY("a", "F8_E4M3", "4", "0,4"), "F8_E4M3"},
        {ENTRY("a", "U8", "-4", "0,4"), "valid dtype, shape"},
        {ENTRY("a", "U8", "1,1,1,1,1,1,1,1,4", "0,4"), "rank 9"},
        {ENTRY("a", "U8", "4294967296,4294967296", "0,0"), "limit"},
        {"}{", "more follows its end"},
        {"\"a\":{", "it ends too soon"},
        {"\"a\":7", "valid dtype, shape"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++)
        EXPECT_REFUSAL(read_file(file_of(cases[i][0], BYTES("1234"))), cases[i][1]);
}

Test(safetensors, other_files_are_named)
{
    EXPECT_REFUSAL(read_file(BYTES("version https://git-lfs.github.com/spec/v1\n")), "Git LFS");
    EXPECT_REFUSAL(read_file(BYTES("PK\3\4\0\0\10\10\0\0\0\0")), "pickle");
    EXPECT_REFUSAL(read_file(BYTES("")), "empty");
    EXPECT_REFUSAL(read_file(BYTES("some other file")), "'w.safetensors'");
}

Test(safetensors, are_written_aligned_and_refused_if_cut_anywhere)
{
    const acl_named_tensor written[] = {
        {"a \"quoted\"\nnamé", test_desc("u8[3]"), (uint8_t[]){1, 2, 3}},
        {"wide", test_desc("i64[]"), (int64_t[]){-5}},
        {"", test_desc("f16[2,0]"), ""},
    };
    cr_assert(acl_safetensors_write(files_arena, files_path(), written, 3, files_report));
    acl_bytes file = files_written();
    acl_weights *weights = read_file(file);
    cr_assert(weights && weights->count == 3);
    for (size_t i = 0; i < 3; i++) {
        const acl_named_tensor *tensor = &weights->tensors[i];
        cr_expect_str_eq(tensor->name, written[i].name);
        cr_expect_str_eq(acl_desc_phrase(&tensor->desc).text,
                         acl_desc_phrase(&written[i].desc).text);
        cr_expect_arr_eq(tensor->data, written[i].data, (size_t)acl_desc_bytes(&tensor->desc));
    }
    cr_expect_eq(weights->tensors[1].data, file.data + file.size - 11);
    for (size_t size = 1; size < file.size; size++)
        EXPECT_REFUSAL(read_file(files_copy(file.data, size)), "cut off");
}

Test(safetensors, metadata_is_written_and_found)
{
    const acl_named_tensor tensor = {"a", test_desc("u8[]"), "1"};
    const acl_metadata metadata[] = {{"format", "pt"}, {"by", "a \"tool\""}};
    acl_file_contents written = {files_path()};
    cr_assert(acl_safetensors_encode(files_arena, &tensor, 1, metadata, 2, &written, files_report));
    cr_assert(acl_files_write(files_arena, &written, 1, files_report));
    const acl_bytes file = files_written();
    cr_expect_eq(read_file(file)->count, 1);
    cr_expect_str_eq(acl_safetensors_metadata(files_arena, file, "by"), "a \"tool\"");
    cr_expect_null(acl_safetensors_metadata(files_arena, file, "a"));
    for (size_t size = 0; size < file.size - 1; size++)
        cr_expect_null(acl_safetensors_metadata(files_arena, files_copy(file.data, size), "by"));
    cr_expect_null(acl_safetensors_metadata(files_arena, file_of("", BYTES("")), "by"));
    cr_expect_null(acl_safetensors_metadata(files_arena, file_of("damaged", BYTES("")), "by"));
}

Test(safetensors, metadata_may_hold_nuls)
{
    const acl_bytes file =
        file_of("\"__metadata__\":{\"k\\u0000\":\"\",\"nul\":\"a\\u0000b\",\"text\":\"\\\\u0000\"}",
                BYTES(""));
    cr_expect(read_file(file), "%s", files_messages());
    cr_expect_str_eq(acl_safetensors_metadata(files_arena, file, "nul"), "a\ufffdb");
    cr_expect_str_eq(acl_safetensors_metadata(files_arena, file, "text"), "\\u0000");
}

Test(safetensors, names_that_cannot_be_stored_are_refused)
{
    static const char *const cases[][2] = {
        {"a", "two tensors"}, {"__metadata__", "reserved"}, {"\xe9", "UTF-8"}};
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        acl_named_tensor pair[] = {{"a", test_desc("u8[]"), "1"},
                                   {cases[i][0], test_desc("u8[]"), "2"}};
        EXPECT_REFUSAL(acl_safetensors_write(files_arena, files_path(), pair, 2, files_report),
                       cases[i][1]);
    }
}
