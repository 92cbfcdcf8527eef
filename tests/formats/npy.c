/* .npy files. */

#include <stdio.h>

#include "formats/tensors/npy.h"
#include "tests/support/files.h"
#include "tests/support/node.h"

TestSuite(npy, .init = files_begin, .fini = files_end);

static acl_named_tensor tensor;

static acl_bytes file_of(int version, const char *type, const char *order, const char *shape,
                         acl_bytes data)
{
    unsigned char file[512] = {0x93, 'N', 'U', 'M', 'P', 'Y', (unsigned char)version};
    size_t start = version == 1 ? 10 : 12;
    file[8] = (unsigned char)snprintf((char *)file + start, 200,
                                      "{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", type,
                                      order, shape);
    memcpy(file + start + file[8], data.data, data.size);
    return files_copy(file, start + file[8] + data.size);
}

static bool read_npy(acl_bytes file)
{
    return acl_npy_read(files_arena, "x.npy", file, &tensor, files_report);
}

Test(npy, fortran_order_is_transposed_in_every_version)
{
    const uint8_t want[] = {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11};
    for (int version = 1; version <= 3; version++) {
        cr_assert(read_npy(
            file_of(version, "'|u1'", "True", "(2, 3, 2)", BYTES("\0\1\2\3\4\5\6\7\10\11\12\13"))));
        cr_expect_str_eq(acl_desc_phrase(&tensor.desc).text, "u8[2,3,2]");
        cr_expect_arr_eq(tensor.data, want, sizeof want);
    }
}

Test(npy, big_endian_is_converted_and_f64_is_kept)
{
    cr_assert(read_npy(file_of(1, "'>f8'", "False", "()", BYTES("\xc0\x04\0\0\0\0\0\0"))));
    cr_expect_str_eq(acl_desc_phrase(&tensor.desc).text, "f64[]");
    cr_expect_eq(*(const double *)tensor.data, -2.5);
    cr_assert(read_npy(file_of(1, "'>i2'", "False", "(2L,)", BYTES("\1\2\xff\xfe"))));
    cr_expect_arr_eq(tensor.data, ((int16_t[]){258, -2}), 4);
}

Test(npy, is_written_as_the_format_says_and_refused_if_cut_anywhere)
{
    acl_named_tensor written = {"y", test_desc("i32[3]"), (int32_t[]){7, -8, 9}};
    cr_assert(acl_npy_write(files_arena, files_path(), &written, files_report));
    acl_bytes file = files_written();
    acl_bytes head =
        BYTES("\x93NUMPY\1\0\x76\0{'descr': '<i4', 'fortran_order': False, 'shape': (3,), } ");
    cr_assert_eq(file.size, 128 + 12);
    cr_expect_arr_eq(file.data, head.data, head.size);
    cr_expect_eq(file.data[127], '\n');
    cr_assert(read_npy(file));
    cr_expect_arr_eq(tensor.data, written.data, 12);
    for (size_t size = 6; size < file.size; size++)
        EXPECT_REFUSAL(read_npy(files_copy(file.data, size)), "cut off");
}

Test(npy, faults_are_named)
{
    static const struct {
        int version;
        const char *type, *order, *shape, *words;
    } cases[] = {
        {4, "'<f4'", "False", "(1,)", "version 4"},
        {1, "'|O'", "False", "(1,)", "pickled"},
        {1, "'<c8'", "False", "(1,)", "'<c8'"},
        {1, "[('a', '<f4')]", "False", "(1,)", "structured"},
        {1, "'<f4'", "Maybe", "(1,)", "damaged"},
        {1, "'<f4'", "False", "(-1,)", "damaged"},
        {1, "'<f4'", "False", "(1,1,1,1,1,1,1,1,1)", "rank 9"},
        {1, "'<f4'", "False", "(4294967296, 4294967296)", "limit"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++)
        EXPECT_REFUSAL(read_npy(file_of(cases[i].version, cases[i].type, cases[i].order,
                                        cases[i].shape, BYTES("12345678"))),
                       cases[i].words);
}
