/* Memory runs out while models, tensors and pictures are read, and while options are set. */

#include <unistd.h>

#include "api/options.h"
#include "base/map.h"
#include "tests/faults/models.h"
#include "tests/faults/sweep.h"
#include "tests/support/skip.h"

static void begin(void)
{
    faults_begin();
    write_models();
    acl_options_set_random_weights(graphs_options, false);
}

TestSuite(memory_files, .init = begin, .fini = faults_end);

static const char *path;
static acl_bytes contents, weights;

static acl_bytes contents_of(const char *file)
{
    acl_bytes bytes;
    cr_assert(acl_file_read(files_arena, file, ACL_NOWHERE, &bytes, NULL));
    return bytes;
}

/* What a model computes shows that nothing of it was lost. */
static acl_status finish_model(acl_status status, acl_model *model, uint64_t *digest)
{
    mock_memory_relent();
    acl_executor *executor = NULL;
    if (model && acl_executor_create(model, graphs_options, &executor, NULL) == ACL_OK) {
        network_feed(executor, 0);
        acl_executor_run(executor, NULL);
        *digest =
            digest_of_text(network_digest(executor), acl_executor_output_label(executor, 0, 1));
    }
    acl_executor_destroy(executor);
    acl_model_destroy(model);
    return status;
}

static acl_status load_model(acl_report *report, uint64_t *digest)
{
    acl_model *model;
    const acl_status status = acl_model_load(path, graphs_options, &model, report);
    return finish_model(status, model, digest);
}

static acl_status load_model_from_memory(acl_report *report, uint64_t *digest)
{
    acl_model *model;
    const acl_status status = acl_model_load_memory(contents.data, contents.size, weights.data,
                                                    weights.size, graphs_options, &model, report);
    return finish_model(status, model, digest);
}

static acl_status check_model(acl_report *report, uint64_t *digest)
{
    acl_plan *plan;
    const acl_status status = acl_model_check(path, graphs_options, &plan, report);
    mock_memory_relent();
    if (plan)
        *digest = 1 + acl_plan_node_count(plan) + acl_plan_peak_bytes(plan);
    acl_plan_destroy(plan);
    return status;
}

static void sweep_model(const char *file, acl_status usual)
{
    path = file;
    sweep_memory(file, load_model, usual);
    sweep_memory(file, check_model, usual);
}

Test(memory_files, yaml_is_loaded_and_checked)
{
    sweep_model("net.yaml", ACL_OK);
    contents = contents_of("net.yaml");
    weights = contents_of("net.safetensors");
    sweep_memory("net.yaml in memory", load_model_from_memory, ACL_OK);
}

Test(memory_files, labels_in_utf_16_are_converted)
{
    write_bytes("labels.txt", BYTES("\xff\xfeo\0x\0\n\0\xe9\0\n\0"));
    sweep_model("net.yaml", ACL_OK);
}

Test(memory_files, onnx_and_tflite_are_loaded_and_checked)
{
    need_importers();
    sweep_model("net.tflite", ACL_OK);
    contents = contents_of("net.tflite");
    sweep_memory("net.tflite in memory", load_model_from_memory, ACL_OK);
    acl_options_set_dim(graphs_options, "n", 2);
    sweep_model("net.onnx", ACL_OK);
}

Test(memory_files, a_wrong_model_is_never_taken_for_a_right_one)
{
    need_importers();
    tool_write_graph("syntax.yaml", "inputs: {x: {shape: [2}}\n");
    tool_write_graph("wrong.yaml", "inputs: {x: {shape: [2]}}\n"
                                   "nodes: [{op: rellu}, {name: y, op: conv, in: x, filters: 1}]\n"
                                   "outputs: [y]\n");
    write_bytes("cut.onnx", (acl_bytes){contents_of("net.onnx").data, 40});
    sweep_model("syntax.yaml", ACL_INVALID);
    sweep_model("wrong.yaml", ACL_INVALID);
    sweep_model("cut.onnx", ACL_INVALID);
    sweep_model("absent.yaml", ACL_FILE_ERROR);
}

static acl_status load_tensors(acl_report *report, uint64_t *digest)
{
    acl_tensor_file *file;
    const acl_status status = acl_tensor_file_load(path, &file, report);
    const acl_tensor *tensor;
    for (size_t i = 0; (tensor = acl_tensor_file_tensor(file, i)); i++)
        *digest = acl_hash(digest_of_text(*digest, tensor->name), tensor->data, tensor->bytes);
    acl_tensor_file_destroy(file);
    return status;
}

static acl_status load_tensors_from_a_pipe(acl_report *report, uint64_t *digest)
{
    int ends[2];
    if (pipe(ends) != 0 || write(ends[1], contents.data, contents.size) < 0)
        return ACL_FILE_ERROR;
    close(ends[1]);
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", ends[0]);
    path = name;
    const acl_status status = load_tensors(report, digest);
    path = NULL;
    close(ends[0]);
    return status;
}

Test(memory_files, tensor_files_are_loaded)
{
    tool_write_npy("wide.npy", "<f8", "(2,)", (double[]){1, 2}, 16);
    /* Jansson's buffer for tokens grows at the closing quote of one, and inside the other. */
    tool_write_pairs("long.safetensors",
                     TOOL_WORDS("fourteen bytes", "a name so long that it needs more room again"));
    for (const char *const *file =
             TOOL_WORDS("net.safetensors", "long.safetensors", "pair.npy", "wide.npy");
         *file; file++) {
        path = *file;
        sweep_memory(path, load_tensors, ACL_OK);
    }
    contents = contents_of("pair.npy");
    sweep_memory("a pipe", load_tensors_from_a_pipe, ACL_OK);
}

static acl_status load_picture(acl_report *report, uint64_t *digest)
{
    acl_image *image;
    const acl_status status =
        path ? acl_image_load(path, &image, report)
             : acl_image_load_memory(contents.data, contents.size, &image, report);
    *digest = digest_of_image(image);
    acl_image_destroy(image);
    return status;
}

static acl_status wrap_frames(acl_report *report, uint64_t *digest)
{
    static const unsigned char pixels[12] = "abcdefghijk";
    acl_image *packed = NULL, *planar = NULL;
    acl_status status = acl_image_wrap(ACL_PIXELS_BGR, 2, 2, pixels, 0, &packed, report);
    if (status == ACL_OK)
        status =
            acl_image_wrap_nv12(ACL_YUV_BT601, 2, 2, pixels, 0, pixels + 4, 0, &planar, report);
    *digest = planar ? digest_of_image(packed) ^ digest_of_image(planar) : 0;
    acl_image_destroy(packed);
    acl_image_destroy(planar);
    return status;
}

#define ONES "\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1"
#define ONE_CODE "\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
/* One grey block, of which every coefficient is 0. */
#define JPEG(frame, last_coefficient, bits)                                                        \
    BYTES("\xff\xd8\xff\xdb\0\103\0" ONES ONES ONES ONES "\xff" frame                              \
          "\0\13\10\0\10\0\10\1\1\21\0"                                                            \
          "\xff\xc4\0\46\0" ONE_CODE "\20" ONE_CODE "\xff\xda\0\10\1\1\0\0" last_coefficient       \
          "\0" bits "\xff\xd9")

Test(memory_files, pictures_of_each_format_are_loaded)
{
    write_bytes("baseline.jpg", JPEG("\xc0", "\77", "\77"));
    write_bytes("progressive.jpg", JPEG("\xc2", "\0", "\177"));
    write_bytes("dot.bmp", BYTES("BM\0\0\0\0\0\0\0\0\66\0\0\0\50\0\0\0\1\0\0\0\1\0\0\0\1\0\30\0\0"
                                 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\3\2\1\0"));
    tool_write("text.ppm", "P3 1 1 255 1 2 3\n");
    const char *png = FASHION "pictures/bag.png";
    for (const char *const *file =
             TOOL_WORDS("baseline.jpg", "progressive.jpg", "dot.bmp", "text.ppm", "grey.pgm", png);
         *file; file++) {
        path = *file;
        sweep_memory(*file, load_picture, ACL_OK);
        path = NULL;
        contents = contents_of(*file);
        sweep_memory(*file, load_picture, ACL_OK);
    }
    sweep_memory("frames", wrap_frames, ACL_OK);
}

static acl_image *picture;

static acl_status set_options(acl_report *report, uint64_t *digest)
{
    (void)report;
    acl_options *made = acl_options_create();
    acl_status status = made ? acl_options_set_weights(made, "w") : ACL_OUT_OF_MEMORY;
    status = status ? status : acl_options_allow_folder(made, "f");
    status = status ? status : acl_options_set_device(made, "d");
    status = status ? status : acl_options_set_tuning(made, "t");
    status = status ? status : acl_options_add_output(made, "o");
    status = status ? status : acl_options_set_input_shape(made, "s", 1, (int64_t[]){2});
    status = status ? status : acl_options_set_input_shape_from_image(made, "p", picture);
    for (const char *const *name = TOOL_WORDS("a", "b", "c"); *name; name++)
        status = status ? status : acl_options_set_dim(made, *name, 1);
    if (status == ACL_OK)
        *digest = digest_of_text(made->bindings.dims.count, made->tuning);
    acl_options_destroy(made);
    return status;
}

static void count_line(void *lines, const acl_diagnostic *diagnostic)
{
    *(size_t *)lines += strlen(diagnostic->color_text) > 0;
}

static acl_status log_a_failure(acl_report *unused, uint64_t *digest)
{
    (void)unused, (void)digest;
    size_t lines = 0;
    acl_report *report = acl_report_create();
    acl_report_set_log(report, count_line, &lines);
    acl_model *model;
    const acl_status status =
        report ? acl_model_load("labels.txt", NULL, &model, report) : ACL_OUT_OF_MEMORY;
    acl_report_destroy(report);
    return status;
}

Test(memory_files, options_and_reports_are_made)
{
    cr_assert_eq(acl_image_load("grey.pgm", &picture, NULL), ACL_OK);
    sweep_memory("options", set_options, ACL_OK);
    sweep_memory("a log", log_a_failure, ACL_INVALID);
    acl_image_destroy(picture);
}
