/* A file that is not what was asked for gets its cause and a remedy, wherever it is given. */

#include <stdlib.h>
#include <sys/stat.h>

#include "backends/opencl/tuning/tuning.h"
#include "tests/support/files.h"
#include "tests/support/skip.h"
#include "tests/tools/tool.h"

#define LITERAL(text)                                                                              \
    {                                                                                              \
        (const unsigned char *)(text), sizeof(text) - 1                                            \
    }
#define LFS "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
#define WEBP "RIFF\x24\0\0\0WEBPVP8 \x18\0\0\0"
#define GRAPH                                                                                      \
    "format: 1\ninputs: {x: {shape: [1, 2]}}\nnodes: [{name: y, op: fully_connected, units: 2}]\n"

static void set_up(void)
{
    files_begin();
    tool_enter_scratch();
    tool_write("weights.yaml", GRAPH "weights: file\noutputs: [y]\n");
    tool_write("labels.yaml", "format: 1\ninputs: {x: {shape: [1, 2]}}\n"
                              "outputs: {x: {labels: file}}\n");
    /* y = Add(x, w), where w is one f32 in "file": any file is long enough to hold it. */
    tool_write("data.onnx", "\x08\x09\x3a\x44\x0a\x0e\x0a\x01x\x0a\x01w\x12\x01y\x22\x03"
                            "Add\x2a\x1b\x08\x01\x10\x01\x42\x01w\x6a\x10\x0a\x08location\x12\x04"
                            "file\x70\x01\x5a\x10\x0a\x01x\x12\x0b\x0a\x09\x08\x01\x12\x05\x0a\x03"
                            "\x12\x01n\x62\x03\x0a\x01y\x42\x02\x10\x11");
}

static void tear_down(void)
{
    tool_leave_scratch();
    files_end();
}

TestSuite(wrong_files, .init = set_up, .fini = tear_down);

static void save(const char *path, acl_bytes contents)
{
    remove(path);
    cr_assert(acl_file_write(files_arena, path, &contents, 1, files_report));
}

static void expect_refusal(bool accepted, const char *place, const char *cause, const char *remedy)
{
    const char *said = files_messages();
    cr_expect(!accepted && strstr(said, cause) && strstr(said, remedy),
              "as %s, no '%s' and '%s' in: %s", place, cause, remedy, said);
}

static bool loads(const char *path)
{
    acl_model *model;
    acl_status status = acl_model_load(path, NULL, &model, files_report);
    acl_model_destroy(model);
    return status == ACL_OK;
}

static bool loads_from_memory(acl_bytes graph, acl_bytes weights)
{
    acl_model *model;
    acl_status status = acl_model_load_memory(graph.data, graph.size, weights.data, weights.size,
                                              NULL, &model, files_report);
    acl_model_destroy(model);
    return status == ACL_OK;
}

static bool loads_as_tensors(const char *path, acl_bytes contents)
{
    save(path, contents);
    acl_tensor_file *file;
    acl_status status = acl_tensor_file_load(path, &file, files_report);
    acl_tensor_file_destroy(file);
    return status == ACL_OK;
}

static bool loads_as_tuning(void)
{
    const acl_gpu gpu = {.name = "GPU", .driver = "1"};
    return acl_cl_tuning_read(files_arena, "file", &gpu, &(acl_map){0}, files_report);
}

typedef struct wrong_file {
    acl_bytes contents;
    const char *cause;
    const char *as_model, *as_tensors, *as_picture, *as_text; /* the remedies */
} wrong_file;

#define EVERYWHERE(remedy) remedy, remedy, remedy, remedy
#define CHECKPOINT "torch.onnx.export", "save_file", "name a picture", "check that the path"
#define PICTURE                                                                                    \
    "a model is a YAML graph", "name the file", "convert it to PNG", "check that the path"

Test(wrong_files, get_a_remedy_that_suits_each_place)
{
    static const wrong_file files[] = {
        {LITERAL(LFS), "Git LFS", EVERYWHERE("git lfs pull")},
        {LITERAL("\n\n\n<!DOCTYPE html>\n<html>\n"), "web page", EVERYWHERE("the raw file")},
        {LITERAL("\x1f\x8b\x08\0\0\0\0\0\0\3"), "gzip", EVERYWHERE("unpack")},
        {LITERAL("PK\3\4\0\0\10\10\0\0\0\0"), "pickle", CHECKPOINT},
        {LITERAL("\x80\x02]q\0(K\1K\2e."), "pickle", CHECKPOINT},
        {LITERAL("\x80\x03"
                 "ccollections\nOrderedDict\n"),
         "pickle", CHECKPOINT},
        {LITERAL(WEBP), "WebP", PICTURE},
        {LITERAL("\0\0\0\30ftypheic\0\0\0\0"), "HEIC", PICTURE},
    };
    for (const wrong_file *file = files; file < files + ACL_COUNT(files); file++) {
        const acl_bytes contents = files_copy(file->contents.data, file->contents.size);
        const char *cause = file->cause;
        save("file", contents);
        expect_refusal(loads("file"), "a model", cause, file->as_model);
        expect_refusal(loads_from_memory(contents, (acl_bytes){0}), "a model in memory", cause,
                       file->as_model);
        expect_refusal(loads("weights.yaml"), "weights", cause, file->as_tensors);
        expect_refusal(loads_from_memory(BYTES(GRAPH "outputs: [y]"), contents),
                       "weights in memory", cause, file->as_tensors);
        expect_refusal(loads_as_tensors("x.safetensors", contents), "tensors", cause,
                       file->as_tensors);
        expect_refusal(loads_as_tensors("x.npy", contents), "an array", cause, file->as_tensors);
        expect_refusal(loads("labels.yaml"), "labels", cause, file->as_text);
        expect_refusal(loads_as_tuning(), "a tuning file", cause, file->as_text);

        acl_image *image;
        expect_refusal(acl_image_load("file", &image, files_report) == ACL_OK, "a picture", cause,
                       file->as_picture);
        expect_refusal(acl_image_load_memory(contents.data, contents.size, &image, files_report) ==
                           ACL_OK,
                       "a picture in memory", cause, file->as_picture);
    }
}

Test(wrong_files, a_failed_download_is_never_taken_for_external_data)
{
    need_importers();
    save("file", BYTES("\x80\x02\x80\x3f")); /* a number, though a pickle starts so too */
    cr_expect(loads("data.onnx"), "%s", files_messages());
    save("file", BYTES(LFS));
    expect_refusal(loads("data.onnx"), "data", "Git LFS", "git lfs pull");
    save("file", BYTES("<html>"));
    expect_refusal(loads("data.onnx"), "data", "web page", "the raw file");
    save("file", BYTES("\0\0"));
    expect_refusal(loads("data.onnx"), "data", "cut off", "again");
}

Test(wrong_files, text_that_is_cut_off_says_so)
{
    static const char graph[] = GRAPH "weights: 'modèle'\noutputs: [y]";
    const size_t nodes = (size_t)(strstr(graph, "nodes") - graph);
    for (size_t size = nodes; size < sizeof graph - 1; size++) {
        if (strncmp(graph + size - 1, ": [y", 4) == 0 || strncmp(graph + size - 2, ": [y", 4) == 0)
            continue; /* a whole graph, which has no outputs */
        expect_refusal(loads_from_memory(files_copy(graph, size), (acl_bytes){0}),
                       acl_format(files_arena, "%zu bytes", size), "cut off", "again");
    }
    expect_refusal(loads_as_tensors("x.npy", BYTES("\x93NUM")), "an array", ".npy", "cut off");
    save("file", BYTES("format: 1\ndevices:\n- name: \"GP"));
    expect_refusal(loads_as_tuning(), "a tuning file", "cut off", "that acl-tune wrote");
}

Test(wrong_files, slips_in_a_tuning_file_are_named)
{
    static const char *const slips[][2] = {
        {"# é\nformat: 1\ndevices:\n\t- name: a\n", "a tab"},
        {"format: 1\ndevices: []\n---\nformat: 1\n", "one YAML document"},
        {"format: 1\ndevices: [] # caf\xe9\n", "Latin-1"},
    };
    for (size_t i = 0; i < ACL_COUNT(slips); i++) {
        tool_write("file", slips[i][0]);
        expect_refusal(loads_as_tuning(), "a tuning file", slips[i][1], "that acl-tune wrote");
    }
}

Test(wrong_files, are_named_by_each_tool)
{
    const char *model = FASHION "fashion.yaml", *bag = FASHION "pictures/bag.png";
    tool_write("file", LFS);
    EXPECT_FAILURE(ACL_CHECK("file"), 1, "git lfs pull");
    EXPECT_FAILURE(RUN_TOOL("tools/acl-import", "file", "-o", "out.yaml"), 1, "git lfs pull");
    EXPECT_FAILURE(RUN_TOOL("tools/acl-quantize", "file", bag, "-o", "out.yaml"), 1,
                   "git lfs pull");
    EXPECT_FAILURE(RUN_TOOL("tools/acl-tune", "file"), 1, "git lfs pull");
    EXPECT_FAILURE(ACL_RUN(model, bag, "--weights=file"), 1, "git lfs pull");
    EXPECT_FAILURE(ACL_RUN(model, bag, "--expected=file"), 1, "git lfs pull");
    EXPECT_FAILURE(ACL_RUN(bag, model), 1, "PNG picture", "the order of the arguments");
    EXPECT_FAILURE(ACL_RUN(FASHION "fashion.safetensors", bag), 1, "only tensors", "YAML graph");

    cr_assert_eq(mkdir("photos", 0700), 0);
    save("photos/a.WEBP", BYTES(WEBP));
    EXPECT_FAILURE(RUN_TOOL("tools/acl-quantize", model, "photos", "-o", "out.yaml"), 1, "a.WEBP",
                   "convert it to PNG");
    tool_write_picture("photos/b.pgm", 28, 28, 0);
    const tool_outcome *outcome = ACL_RUN(model, "photos", "--json");
    tool_expect_lines(outcome, 1, 1);
    EXPECT_FAILURE(outcome, 1, "a.WEBP", "convert it to PNG");
}
