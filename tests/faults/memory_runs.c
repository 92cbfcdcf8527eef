/* Memory runs out while executors are made, fed and observed, and their results are used. */

#include <stdlib.h>
#include <unistd.h>

#include "base/map.h"
#include "tests/faults/sweep.h"

TestSuite(memory_runs, .init = faults_begin, .fini = faults_end);

static const acl_model *model;
static acl_executor *original;
static acl_image *picture;

static acl_status finish(acl_status status, acl_executor *executor, uint64_t *digest)
{
    mock_memory_relent();
    if (executor) {
        network_feed(executor, 0);
        *digest = acl_executor_run(executor, NULL) == ACL_OK ? network_digest(executor) : 1;
    }
    acl_executor_destroy(executor);
    return status;
}

static acl_status create(acl_report *report, uint64_t *digest)
{
    acl_executor *executor;
    const acl_status status = acl_executor_create(model, graphs_options, &executor, report);
    return finish(status, executor, digest);
}

static acl_status clone_original(acl_report *report, uint64_t *digest)
{
    acl_executor *executor;
    const acl_status status = acl_executor_clone(original, &executor, report);
    return finish(status, executor, digest);
}

static acl_status derive(acl_report *report, uint64_t *digest)
{
    acl_executor *executor;
    const acl_status status = acl_executor_derive(original, graphs_options, &executor, report);
    return finish(status, executor, digest);
}

static void digest_value(void *digest, size_t step, const acl_tensor *value)
{
    *(uint64_t *)digest = acl_hash(*(uint64_t *)digest + step, value->data, value->bytes);
}

static acl_status observe(acl_report *report, uint64_t *digest)
{
    uint64_t seen = 0;
    const acl_status status = acl_executor_observe(original, digest_value, &seen, report);
    *digest = status == ACL_OK ? seen : 0;
    return status;
}

static void sweep_executors(const network *tested, bool derives)
{
    acl_options_set_dim(graphs_options, "batch", 1);
    model = network_model(tested);
    original = network_executor(model);
    const uint64_t before = network_digest(original);
    sweep_memory("create", create, ACL_OK);
    sweep_memory("clone", clone_original, ACL_OK);
    sweep_memory("observe", observe, ACL_OK);
    acl_options_set_dim(graphs_options, "batch", 2);
    if (derives)
        sweep_memory("derive", derive, ACL_OK);
    cr_expect_eq(acl_executor_run(original, NULL), ACL_OK);
    cr_expect_eq(network_digest(original), before, "the original has changed");
}

Test(memory_runs, executors_are_created_cloned_derived_and_observed)
{
    for (size_t i = 0; i < NETWORK_COUNT; i++)
        sweep_executors(&networks[i], i == 0);
}

Test(memory_runs, a_pool_does_without_the_threads_that_it_cannot_start)
{
    acl_options_set_threads(graphs_options, 3);
    original = network_executor(network_model(&networks[1]));
    sweep_memory("clone", clone_original, ACL_OK);
}

Test(memory_runs, the_reference_halves_and_profiles_are_prepared)
{
    model = network_model(&networks[0]);
    acl_options_set_profile(graphs_options, true);
    acl_options_set_precision(graphs_options, "f16");
    sweep_memory("halves", create, ACL_OK);
    acl_options_set_backend(graphs_options, "reference");
    sweep_memory("reference", create, ACL_OK);
}

static acl_status list_devices(acl_report *report, uint64_t *digest)
{
    acl_device_list *list;
    const acl_status status = acl_device_list_create(&list, report);
    *digest = list ? 1 + acl_device_list_count(list) : 0;
    acl_device_list_destroy(list);
    return status;
}

/* The device is that of mock_opencl.c. */
Test(memory_runs, devices_are_listed_and_used)
{
    cr_assert_eq(setenv("ACL_CACHE_DIR", "cache", 1), 0);
    sweep_memory("devices", list_devices, ACL_OK);
    uint64_t digest;
    list_devices(NULL, &digest);
    if (digest == 1)
        return; /* in a build without OpenCL, the empty list is all that there is */
    tool_write("tuning.yaml", "format: 1\ndevices:\n- {name: Mock, driver: Mock, steps:\n"
                              "  [{signature: a, configuration: b, ms: 1}]}\n");
    acl_options_set_tuning(graphs_options, "tuning.yaml");
    acl_options_set_backend(graphs_options, "opencl");
    sweep_executors(&(network){.graph = "format: 1\ninputs: {x: {shape: [batch, 4, 6, 6]}}\n"
                                        "nodes: [{name: y, op: conv, filters: 4, kernel: 3}]\n"
                                        "outputs: [y]\n"},
                    true);
}

static acl_status preprocess(acl_report *report, uint64_t *digest)
{
    network_feed(original, 0);
    const acl_status status = acl_executor_set_input_image(original, 0, 0, picture, report);
    const acl_tensor *input = acl_executor_input(original, 0);
    *digest = status == ACL_OK ? acl_hash(ACL_HASH_SEED, input->data, input->bytes) : 0;
    return status;
}

static acl_executor *executor_with(const char *image, const char *constant, const char *keys)
{
    return graphs_run(acl_format(files_arena,
                                 "inputs: {x: {shape: [1, 3, 16, 32], image: {%s}}}\n"
                                 "constants: {y: {%s}}\noutputs: {y: {%s}}\n",
                                 image, constant, keys));
}

Test(memory_runs, pictures_are_preprocessed)
{
    cr_assert_eq(acl_image_load(FASHION "pictures/bag.png", &picture, NULL), ACL_OK);
    for (const char *const *image = TOOL_WORDS("", "fit: crop, filter: bicubic", "filter: nearest",
                                               "fit: letterbox, like: opencv");
         *image; image++) {
        original = executor_with(*image, "value: [1]", "");
        sweep_memory(*image, preprocess, ACL_OK);
    }
    acl_image_destroy(picture);
}

static acl_status decode_and_draw(acl_report *report, uint64_t *digest)
{
    acl_result *result;
    acl_image *drawn = NULL;
    acl_status status = acl_result_decode(original, 0, 0, picture, NULL, &result, report);
    if (status == ACL_OK)
        status = acl_result_draw(result, picture, &drawn, report);
    *digest = digest_of_image(drawn);
    acl_image_destroy(drawn);
    acl_result_destroy(result);
    return status;
}

Test(memory_runs, results_are_decoded_and_drawn)
{
    static const char *const outputs[][2] = {
        {"value: [[8, 4, 24, 12, 0.5, 1], [1, 1, 9, 9, 0.9, 0]]", "boxes: true, labels: [a, b]"},
        {"value: [[[16, 8, 16, 8, 0.8, 0.1, 0.625]]]", "boxes: {decode: yolov5}"},
        {"type: i64, value: [[[0, 1, 2, 3], [4, 5, 6, 7]]]", "mask: true"},
        {"value: [[[[3, 0], [3, 0]], [[0, 1], [0, 1]]]]", "mask: {layout: nchw}"},
        {"value: [[[[0]], [[0.2]], [[2]]]]", "picture: true"},
    };
    cr_assert_eq(acl_image_load(FASHION "pictures/bag.png", &picture, NULL), ACL_OK);
    for (size_t i = 0; i < ACL_COUNT(outputs); i++) {
        original = executor_with("", outputs[i][0], outputs[i][1]);
        sweep_memory(outputs[i][1], decode_and_draw, ACL_OK);
    }
    acl_image_destroy(picture);
}

static const char *path;
static uint64_t old;

/* The digest is 0 only if the old file is still there, and alone. */
static acl_status save(acl_report *report, uint64_t *digest)
{
    const acl_status status = picture ? acl_image_save(picture, path, report)
                                      : acl_executor_save_outputs(original, path, report);
    mock_memory_relent();
    *digest = (digest_of_file(path) ^ old) + (uint64_t)(count_files(".") - 1);
    tool_write(path, "old");
    return status;
}

static void sweep_saving(const char *file)
{
    path = file;
    tool_write(path, "old");
    old = digest_of_file(path);
    sweep_memory(path, save, ACL_OK);
    unlink(path);
}

Test(memory_runs, outputs_and_pictures_are_saved)
{
    original = executor_with("", "value: [[0, 0.5], [1, 0]]", "");
    sweep_saving("out.safetensors");
    sweep_saving("out.npy");
    sweep_saving("out.png");
    cr_assert_eq(acl_image_wrap(ACL_PIXELS_BGR, 2, 2, "twelve bytes", 0, &picture, NULL), ACL_OK);
    sweep_saving("picture.png");
    acl_image_destroy(picture);
}
