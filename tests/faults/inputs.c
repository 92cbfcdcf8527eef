/* No tool writes over a file that it reads, however the path is spelt. */

#include <unistd.h>

#include "tests/faults/models.h"
#include "tests/faults/sweep.h"
#include "tests/support/skip.h"

static void begin(void)
{
    faults_begin();
    write_models();
    tool_write("list.txt", "grey.pgm\n");
    tool_write("empty.txt", "");
    tool_write("names.txt", "one\ntwo\n");
}

TestSuite(own_inputs, .init = begin, .fini = faults_end);

/* Makes `output` a link to each input in turn, symbolic and hard by turns. */
static void expect_spared(const char *program, const char *const *words, const char *output,
                          const char *const *inputs)
{
    static bool is_hard;
    for (; *inputs; inputs++, is_hard = !is_hard) {
        const uint64_t before = digest_of_file(*inputs);
        cr_assert_eq((is_hard ? link : symlink)(*inputs, output), 0);
        const tool_outcome *outcome = tool_run((tool_streams){0}, program, words);
        EXPECT_FAILURE(outcome, 1, "would overwrite");
        cr_expect_eq(digest_of_file(*inputs), before, "%s changed %s", program, *inputs);
        unlink(output);
    }
}

Test(own_inputs, acl_run_spares_all_that_it_reads)
{
    need_importers();
    const char *const run = "tools/acl-run";
    expect_spared(run,
                  TOOL_WORDS("net.yaml", "--list=list.txt", "--expected=pair.npy",
                             "--tuning=empty.txt", "--save=./out.npy"),
                  "out.npy",
                  TOOL_WORDS("net.yaml", "net.safetensors", "labels.txt", "list.txt", "grey.pgm",
                             "pair.npy", "empty.txt"));
    expect_spared(run, TOOL_WORDS("net.onnx", "x=pair.npy", "--save=out.npy"), "out.npy",
                  TOOL_WORDS("net.data", "pair.npy"));
    expect_spared(run, TOOL_WORDS("net.yaml", "grey.pgm", "--list=empty.txt", "--trace=t.json"),
                  "t.json", TOOL_WORDS("empty.txt", "grey.pgm"));
}

Test(own_inputs, acl_import_and_acl_quantize_spare_them_from_both_their_files)
{
    need_importers();
    const char *const import = "tools/acl-import", *const quantize = "tools/acl-quantize";
    expect_spared(import, TOOL_WORDS("net.yaml", "--labels=names.txt", "-o", "out.yaml"),
                  "out.yaml", TOOL_WORDS("net.safetensors", "labels.txt", "names.txt"));
    expect_spared(import, TOOL_WORDS("net.onnx", "-o", "out.yaml"), "out.safetensors",
                  TOOL_WORDS("net.onnx", "net.data"));
    tool_write_pairs("other.safetensors", TOOL_WORDS("scale", "shift"));
    expect_spared(
        quantize,
        TOOL_WORDS("net.yaml", "grey.pgm", "--weights=other.safetensors", "-o", "out.yaml"),
        "out.safetensors", TOOL_WORDS("other.safetensors", "labels.txt", "grey.pgm"));

    tool_write("out.yaml", "old");
    cr_assert_eq(symlink("out.yaml", "out.safetensors"), 0);
    EXPECT_FAILURE(RUN_TOOL(import, "net.onnx", "-o", "out.yaml"), 1, "are one file");
}

Test(own_inputs, the_weights_that_a_graph_names_are_spared_even_if_they_are_not_read)
{
    const char *const *const named = TOOL_WORDS("net.safetensors");
    const char *const ways[] = {"--random-weights", "--weights=other.safetensors"};
    tool_write_pairs("other.safetensors", TOOL_WORDS("scale", "shift"));
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        expect_spared("tools/acl-run",
                      TOOL_WORDS("net.yaml", "grey.pgm", ways[i], "--save=out.safetensors"),
                      "out.safetensors", named);
        expect_spared("tools/acl-quantize",
                      TOOL_WORDS("net.yaml", "grey.pgm", ways[i], "-o", "out.yaml"),
                      "out.safetensors", named);
        expect_spared("tools/acl-tune", TOOL_WORDS("net.yaml", ways[i], "-o", "out.yaml"),
                      "out.yaml", named);
    }
}

Test(own_inputs, acl_tune_spares_the_model)
{
    expect_spared("tools/acl-tune", TOOL_WORDS("net.yaml", "-o", "out.yaml"), "out.yaml",
                  TOOL_WORDS("net.yaml", "labels.txt"));
}
