/* Names are text: they steer no terminal, and reach neither a path nor a kernel's source. */

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/unicode.h"
#include "tests/support/skip.h"
#include "tests/tools/opencl.h"

TestSuite(names, .init = tool_enter_opencl_scratch, .fini = tool_leave_scratch);

/* An escape, a C1 control, and a right-to-left override with its end. A name adds two bytes that
 * are not UTF-8. */
#define STEERING "\033\xc2\x9b\xe2\x80\xae\xe2\x80\xac"
#define NAME(letter) letter STEERING "\x9b\xff"
#define SPELT "\\x1b\\xc2\\x9b\\xe2\\x80\\xae\\xe2\\x80\\xac\\x9b\\xff"

static void expect_plain(const char *text)
{
    cr_expect_eq(acl_utf8_valid_length(text, strlen(text)), strlen(text), "%s", text);
    cr_expect(!strchr(text, '\033') && !strstr(text, "\xc2\x9b") && !strstr(text, "\xe2\x80"), "%s",
              text);
}

static const tool_outcome *plain(const tool_outcome *outcome, int status)
{
    cr_expect_eq(outcome->status, status, "%s", outcome->err);
    expect_plain(outcome->out);
    expect_plain(outcome->err);
    return outcome;
}

static void expect_plain_file(const char *path)
{
    char *text = tool_read(path);
    expect_plain(text);
    free(text);
}

/* y = op(x), where x is f32[1,4] and `op` has 4 letters. Each name has 12 bytes. */
#define ONNX_MODEL(op)                                                                             \
    "\x08\x09\x3a\x60"                                                                             \
    "\x0a\x30\x0a\x0c" NAME("x") "\x12\x0c" NAME("y") "\x1a\x0c" NAME(                             \
        "n") "\x22\x04" op                                                                         \
             "\x5a\x1e\x0a\x0c" NAME(                                                              \
                 "x") "\x12\x0e\x0a\x0c\x08\x01\x12\x08\x0a\x02\x08\x01\x0a\x02\x08\x04"           \
                      "\x62\x0e\x0a\x0c" NAME("y") "\x42\x02\x10\x11"

static void write_onnx(const char *path, const char *model)
{
    char bytes[128];
    snprintf(bytes, sizeof bytes, "%s", model);
    bytes[3] = (char)(strlen(model) - 8); /* the graph's length */
    tool_write(path, bytes);
}

Test(names, of_an_imported_model_and_of_its_file_steer_no_terminal)
{
    need_importers();
    const char *model = NAME("m") ".onnx";
    write_onnx(model, ONNX_MODEL("Relu"));
    EXPECT_HOLDS(plain(ACL_CHECK(model, "--plan"), 0)->out, "x" SPELT);
    EXPECT_HOLDS(plain(ACL_CHECK(model, "--dot"), 0)->out, "x\\\\x1b");
    tool_expect_lines(plain(ACL_CHECK(model, "--json"), 0), 0, 1);
    EXPECT_HOLDS(plain(ACL_RUN(model, "x.npy", "--profile", "--verify"), 0)->out, "y" SPELT);
    tool_expect_lines(plain(ACL_RUN(model, "x.npy", "--json", "--trace=t.json"), 0), 0, 1);
    expect_plain_file("t.json");
    EXPECT_FAILURE(plain(RUN_TOOL("tools/acl-import", model, "-o", "out.yaml"), 1), 1, "x" SPELT,
                   "UTF-8; rename it");

    tool_write_npy("short.npy", "<f4", "(1,)", (float[]){1}, 4);
    EXPECT_FAILURE(plain(ACL_RUN(model, "short.npy"), 1), 1, "x" SPELT);
    write_onnx(model, ONNX_MODEL("\xc2\x9b\xffQ"));
    EXPECT_FAILURE(plain(ACL_CHECK(model), 1), 1, "m" SPELT ".onnx", "\\xc2\\x9b\\xffQ");
}

Test(names, survive_being_written_as_yaml_and_stay_plain_there)
{
    const char *model = NAME("m") "\nformat: 2";
    tool_write_graph(model,
                     "inputs: {\"x\\e\\x9b\\u202e\": {shape: [1, 4]}}\n"
                     "nodes: [{name: \"n\\e\\x9b\\u202e\\n\", op: fully_connected, bias: false,\n"
                     "  in: [\"x\\e\\x9b\\u202e\", {value: [[1, 2, 3, 4], [4, 3, 2, 1]]}]}]\n"
                     "outputs: {\"y\\e\\x9b\\u202e\\u202c\": \"n\\e\\x9b\\u202e\\n\"}\n");
    plain(RUN_TOOL("tools/acl-import", model, "-o", "imported.yaml"), 0);
    plain(RUN_TOOL("tools/acl-quantize", model, "x.npy", "-o", "i8.yaml"), 0);
    const char *const written[] = {"imported.yaml", "i8.yaml"};
    for (size_t i = 0; i < ACL_COUNT(written); i++) {
        expect_plain_file(written[i]);
        tool_json(plain(ACL_RUN(written[i], "x.npy", "--json"), 0), "0/outputs/y" STEERING);
    }
}

Test(names, in_a_quoted_source_line_steer_no_terminal)
{
    tool_write_graph("in.yaml", "weights: w" STEERING "\n");
    EXPECT_HOLDS(plain(ACL_CHECK("in.yaml"), 1)->err, "| weights: w    \n");
    tool_write_graph("in.yaml", "outputs: [\"a\\nb\\e\\u202e\"]\n");
    const tool_outcome *outcome = plain(ACL_CHECK("in.yaml", "--json"), 1);
    EXPECT_HOLDS(json_string_value(tool_json(outcome, "0/diagnostics/0/message")),
                 "'a\\x0ab\\x1b\\xe2\\x80\\xae'");
}

/* A model whose input, extent, node, output and label all have `name` in their names. */
static void write_model_named(const char *name)
{
    char text[1024];
    snprintf(text, sizeof text,
             "inputs: {'x%s': {shape: ['n%s', 1, 2, 2]}}\n"
             "nodes: [{name: '%s', op: relu}, {name: '%s.png', op: relu}]\n"
             "outputs: {'%s.npy': {from: '%s.png', mask: true, labels: labels.txt}}\n",
             name, name, name, name, name, name);
    tool_write_graph("a/b/model.yaml", text);
    snprintf(text, sizeof text, "%s\n%s\n", name, name);
    tool_write("a/b/labels.txt", text);
}

static void make_folders(void)
{
    cr_assert(mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0 && mkdir("a/b/out", 0700) == 0);
    tool_write_picture("a/b/in.pgm", 2, 2, 255);
}

static int files_seen;

static int expect_no_marker(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)walk;
    cr_expect_null(strstr(path, "marker"), "%s", path);
    files_seen += kind == FTW_F;
    return 0;
}

static int count_files(void)
{
    files_seen = 0;
    cr_assert_eq(nftw(".", expect_no_marker, 8, FTW_PHYS), 0);
    return files_seen;
}

Test(names, never_reach_a_path)
{
    make_folders();
    write_model_named("../marker");
    cr_assert_eq(ACL_CHECK("a/b/model.yaml")->status, 0);
    const int before = count_files();
    plain(ACL_RUN("a/b/model.yaml", "a/b/in.pgm", "--save=a/b/out/", "--dump=../marker"), 0);
    plain(ACL_RUN("a/b/model.yaml", "a/b/in.pgm", "--save=a/b/all.safetensors", "--dump=../marker",
                  "--trace=a/b/trace.json"),
          0);
    plain(RUN_TOOL("tools/acl-import", "a/b/model.yaml", "-o", "a/b/again.yaml"), 0);

    const char *const due[] = {"a/b/out/in.png", "a/b/all.safetensors", "a/b/trace.json",
                               "a/b/again.yaml", "a/b/again.safetensors"};
    for (size_t i = 0; i < ACL_COUNT(due); i++)
        cr_expect_eq(remove(due[i]), 0, "%s", due[i]);
    cr_expect_eq(count_files(), before);
}

static size_t programs_after_a_run(const char *name)
{
    write_model_named(name);
    plain(RUN_ON_DEVICE("a/b/model.yaml", "a/b/in.pgm", "--no-fallback"), 0);
    glob_t programs;
    cr_assert_eq(glob("cache/programs/*", 0, NULL, &programs), 0);
    const size_t count = programs.gl_pathc;
    globfree(&programs);
    return count;
}

/* A program is cached under a hash of all its source and its build options, so any trace of a name
 * in either would add one. */
Test(names, never_reach_a_kernels_source_or_the_cache)
{
    tool_need_device();
    make_folders();
    const size_t programs = programs_after_a_run("ordinary");
    const int files = count_files();
    cr_expect_eq(programs_after_a_run("../marker\" */ -D x=( #error"), programs);
    cr_expect_eq(count_files(), files);
}
