/* Files as people save them give the results of clean ones, from the command line to the output. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <uchar.h>

#include "tests/tools/tool.h"

TestSuite(saved_files, .init = tool_enter_scratch, .fini = tool_leave_scratch);

#define FOLDER "mes modèles/"
#define GRAPH FOLDER "réseau 1.yaml"
#define LABELS FOLDER "les étiquettes.txt"

static void write_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

/* With its byte-order mark, as Windows writes it. */
#define WRITE_UTF16(path, text) write_bytes(path, u"\uFEFF" text, sizeof(u"" text))

#define CLEAN(end)                                                                                 \
    "format: 1" end "inputs: {entrée 1: {shape: [1, 2]}}" end "nodes:" end                         \
    "- {op: leaky_relu, alpha: 0.5}" end "- {op: leaky_relu, alpha: 0.5}" end                      \
    "- {name: y, op: identity, out: {type: f32}}" end                                              \
    "outputs: {sortie é: {from: y, labels: les étiquettes.txt, softmax: false}}"

/* Two leaky ReLUs of slope 1/2 take -8 to -2. */
static void expect_the_result(const char *form)
{
    const tool_outcome *outcome = ACL_RUN(GRAPH, "entrée 1=" FOLDER "x é.npy", "--csv");
    cr_expect_str_empty(outcome->err, "%s:\n%s", form, outcome->err);
    EXPECT_HOLDS(outcome->out, "\"sortie é\",0,1,\"thé vert\",3,");
    EXPECT_HOLDS(outcome->out, "\"sortie é\",0,0,\"café\",-2,");
}

Test(saved_files, graphs_and_labels_give_the_same_result_in_every_form)
{
    static const char *const forms[][2] = {
        {CLEAN("\n") "\n", "café\nthé vert\n"},
        {"\xef\xbb\xbf" CLEAN("\r\n"), "\xef\xbb\xbf"
                                       "café\r\nthé vert"},
        {"format: '1'\ninputs: {entrée 1: {shape: [\"1\", 2.0], type: F32}}\nnodes:\n"
         "- &leaky {op: Leaky_ReLU, alpha: 5e-1}\n- {<<: *leaky, name: y}\n"
         "outputs: {sortie é: {from: y, labels: les étiquettes.txt, softmax: False}}\n",
         "café \nthé vert\n\n"},
        {"{\"format\":1,\"inputs\":{\"entr\\u00e9e 1\":{\"shape\":[1,2]}},\n\t\"nodes\":["
         "{\"op\":\"leaky_relu\",\"alpha\":\"0.5\"},"
         "{\"name\":\"y\",\"op\":\"leaky_relu\",\"alpha\":0.5}],\n\t\"outputs\":{\"sortie é\":"
         "{\"from\":\"y\",\"labels\":\"les \\u00e9tiquettes.txt\",\"softmax\":false}}}",
         "café\rthé vert\r"},
    };
    cr_assert_eq(mkdir(FOLDER, 0700), 0);
    tool_write_npy(FOLDER "x é.npy", "<f4", "(1, 2)", (float[]){-8, 3}, 8);
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        tool_write(GRAPH, forms[i][0]);
        tool_write(LABELS, forms[i][1]);
        expect_the_result(forms[i][0]);
    }
    WRITE_UTF16(GRAPH, CLEAN("\r\n"));
    WRITE_UTF16(LABELS, "café\r\nthé vert\r\n");
    expect_the_result("UTF-16");
}

Test(saved_files, an_array_of_big_endian_doubles_in_fortran_order_is_fed_rightly)
{
    /* The columns of [[1, 2], [3, 4], [5, 6]], by the first two bytes of each double. */
    static const unsigned char starts[6][2] = {{0x3f, 0xf0}, {0x40, 0x08}, {0x40, 0x14},
                                               {0x40, 0x00}, {0x40, 0x10}, {0x40, 0x18}};
    char file[128 + 6 * 8] = "\x93NUMPY\1\0\x76";
    snprintf(file + 10, 119, "%-117s\n",
             "{'descr': '>f8', 'fortran_order': True, 'shape': (1, 3, 2), }");
    for (size_t i = 0; i < 6; i++)
        memcpy(file + 128 + 8 * i, starts[i], 2);
    write_bytes("x.npy", file, sizeof file);
    tool_write_graph("same.yaml", "inputs: {x: {shape: [1, 3, 2]}}\n"
                                  "nodes: [{name: y, op: identity}]\noutputs: [y]\n");
    tool_expect_json(ACL_RUN("same.yaml", "x.npy", "--json"), "0/outputs/y/values",
                     "[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]");
}

Test(saved_files, a_list_may_have_any_line_end_and_stray_blanks)
{
    tool_write_picture("a.pgm", 28, 28, 0);
    tool_write_picture("b ", 28, 28, 0);
    tool_write("list", "a.pgm \t\r  \rb \ra.pgm");
    const tool_outcome *outcome = ACL_RUN(FASHION "fashion.yaml", "--list=list", "--json");
    tool_expect_lines(outcome, 0, 3);
    tool_expect_json(outcome, "0/input", "'a.pgm'");
    tool_expect_json(outcome, "1/input", "'b '");

    write_bytes("list", "a.pgm\r\n\r\nb\0", 11);
    EXPECT_FAILURE(ACL_RUN(FASHION "fashion.yaml", "--list=list"), 1, "line 3");
    WRITE_UTF16("list", "a.pgm\r\n");
    EXPECT_FAILURE(ACL_RUN(FASHION "fashion.yaml", "--list=list"), 1, "UTF-16", "is UTF-8 text");
}
