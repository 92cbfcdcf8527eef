/* Devices that fail or fall short, as which the mock driver poses. */

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "backends/opencl/tuning/trial.h"
#include "tests/faults/mock_opencl.h"
#include "tests/faults/sweep.h"
#include "tests/opencl/cases.h"
#include "tests/support/skip.h"

static void begin(void)
{
    faults_begin();
    acl_options_set_backend(graphs_options, "auto");
    acl_options_set_isa(graphs_options, "portable");
}

TestSuite(posing_driver, .init = begin, .fini = faults_end);

/* Enough work for `auto` to take the device. Its values take 6 MB, and its weights under 1. */
static const char heavy[] = "inputs: {x: {shape: [1, 64, 112, 112]}}\n"
                            "nodes: [{name: y, op: conv, filters: 64, kernel: 3, pad: 1}]\n"
                            "outputs: [y]\n";

static void pose(mock_answer first, mock_answer second)
{
    mock_opencl.pose[0] = first;
    mock_opencl.pose[1] = second;
}

#define POSE(...) pose((mock_answer){__VA_ARGS__}, (mock_answer){0})

static const char *device_of(const acl_executor *executor)
{
    cr_assert(executor, "%s", files_messages());
    return acl_plan_device(acl_executor_plan(executor));
}

static acl_gpu the_gpu(void)
{
    acl_phrase why;
    const acl_gpus gpus = acl_driver_opencl.list(files_arena, &why);
    cr_assert_eq(gpus.count, 1, "%s", why.text);
    return gpus.items[0];
}

static void expect_the_cpu_and_a_warning(const char *cause)
{
    const long references = mock_opencl.references;
    acl_options_set_backend(graphs_options, "auto");
    cr_expect_null(device_of(graphs_prepare(heavy)), "%s", cause);
    cr_expect_eq(acl_report_status(files_report), ACL_OK);
    const char *said = files_messages();
    EXPECT_HOLDS(said, "the model runs on the cpu, as the OpenCL device failed");
    EXPECT_HOLDS(said, cause);
    cr_expect_eq(mock_opencl.references, references);

    acl_options_set_backend(graphs_options, "opencl");
    cr_expect_null(graphs_prepare(heavy));
    cr_expect_eq(acl_report_status(files_report), ACL_DEVICE_ERROR);
    said = files_messages();
    EXPECT_HOLDS(said, cause);
}

Test(posing_driver, auto_does_without_a_device_that_fails_to_open_to_build_or_to_hold_the_arena)
{
    cr_assert_str_eq(device_of(graphs_prepare(heavy)), "Mock");
    const char *const functions[] = {"clCreateContext", "clCreateCommandQueue", "clBuildProgram",
                                     "clCreateKernel",  "clCreateBuffer",       "clSetKernelArg"};
    for (size_t i = 0; i < ACL_COUNT(functions); i++) {
        mock_opencl.broken = functions[i];
        expect_the_cpu_and_a_warning(functions[i]);
    }
    mock_opencl.broken = NULL;
    mock_opencl.most_bytes = 4 << 20;
    expect_the_cpu_and_a_warning("CL_MEM_OBJECT_ALLOCATION_FAILURE");
    mock_opencl.most_bytes = 0;
    POSE(CL_DEVICE_MAX_MEM_ALLOC_SIZE, NULL, 4 << 20);
    expect_the_cpu_and_a_warning("allows 4194304");
}

Test(posing_driver, a_pin_is_not_overruled_when_its_device_fails)
{
    mock_opencl.broken = "clCreateContext";
    cr_expect_null(graphs_prepare("inputs: {x: {shape: [8]}}\n"
                                  "nodes: [{name: y, op: tanh, backend: opencl}]\noutputs: [y]\n"));
    cr_expect_eq(acl_report_status(files_report), ACL_DEVICE_ERROR);
}

static const char *algorithm_of_conv(void)
{
    const acl_executor *executor = graphs_prepare(heavy);
    cr_assert_str_eq(device_of(executor), "Mock");
    const acl_step_info *step;
    for (size_t i = 0; (step = acl_plan_step(acl_executor_plan(executor), i)); i++)
        if (step->multiply_adds > 0)
            return step->algorithm;
    return "";
}

Test(posing_driver, a_kernel_that_does_not_build_gives_way_to_the_next_configuration)
{
    const char *first = algorithm_of_conv();
    cr_expect_str_empty(files_messages());
    mock_opencl.unbuildable = acl_cl_is_named(first, "winograd") ? "winograd.cl"
                              : acl_cl_is_named(first, "tiled")  ? "conv_tiled.cl"
                                                                 : "conv_direct.cl";
    cr_expect_str_neq(algorithm_of_conv(), first);
    const char *said = files_messages();
    EXPECT_HOLDS(said, "a kernel is passed over for the next best: clBuildProgram failed");
    EXPECT_HOLDS(said, "a log");

    mock_opencl.unbuildable = "common.cl";
    mock_opencl.builds = 0;
    cr_expect_null(device_of(graphs_prepare(heavy)));
    cr_expect_leq(mock_opencl.builds, 12, "a broken compiler is tried %zu times",
                  mock_opencl.builds);
}

Test(posing_driver, vendors_are_known_by_their_own_names_and_by_mesas)
{
    static const struct {
        const char *name;
        acl_vendor vendor;
    } names[] = {
        {"ARM", ACL_VENDOR_ARM},
        {"Arm", ACL_VENDOR_ARM},
        {"QUALCOMM", ACL_VENDOR_QUALCOMM},
        {"Qualcomm", ACL_VENDOR_QUALCOMM},
        {"AMD", ACL_VENDOR_AMD},
        {"Advanced Micro Devices, Inc.", ACL_VENDOR_AMD},
        {"Intel(R) Corporation", ACL_VENDOR_INTEL},
        {"NVIDIA Corporation", ACL_VENDOR_NVIDIA},
        {"Harmony", ACL_VENDOR_OTHER},
    };
    for (size_t i = 0; i < ACL_COUNT(names); i++) {
        POSE(CL_DEVICE_VENDOR, names[i].name);
        cr_expect_eq(the_gpu().vendor, names[i].vendor, "%s", names[i].name);
    }
}

Test(posing_driver, an_absurd_count_of_units_is_not_believed)
{
    const mock_answer adreno = {CL_DEVICE_VENDOR, "Qualcomm"};
    pose(adreno, (mock_answer){CL_DEVICE_MAX_COMPUTE_UNITS, NULL, 3});
    const acl_gpu real = the_gpu();
    cr_expect_eq(real.compute_units, 3);
    pose(adreno, (mock_answer){CL_DEVICE_MAX_COMPUTE_UNITS, NULL, 9999});
    cr_expect_leq(the_gpu().compute_units, 3);
    cr_expect_leq(the_gpu().flops, real.flops);
}

Test(posing_driver, a_device_that_falls_short_is_passed_over_with_the_reason)
{
    static const struct {
        mock_answer answer;
        const char *reason;
    } shortfalls[] = {
        {{CL_DEVICE_VERSION, "OpenCL 1.1 Mesa 22.3.6"}, "before 1.2"},
        {{CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.0"}, "before 1.2"},
        {{CL_DEVICE_AVAILABLE}, "not available"},
        {{CL_DEVICE_COMPILER_AVAILABLE}, "no compiler"},
        {{CL_DEVICE_ENDIAN_LITTLE}, "big-endian"},
        {{CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"}, "64-bit integers"},
        {{CL_DEVICE_SINGLE_FP_CONFIG, NULL, CL_FP_ROUND_TO_NEAREST}, "no infinities"},
        {{CL_DEVICE_MAX_PARAMETER_SIZE, NULL, 256}, "bytes of arguments"},
    };
    for (size_t i = 0; i < ACL_COUNT(shortfalls); i++) {
        pose(shortfalls[i].answer, (mock_answer){0});
        acl_options_set_backend(graphs_options, "auto");
        cr_expect_null(device_of(graphs_prepare(heavy)), "%s", shortfalls[i].reason);
        acl_options_set_backend(graphs_options, "opencl");
        cr_expect_null(graphs_prepare(heavy));
        cr_expect_eq(acl_report_status(files_report), ACL_UNSUPPORTED);
        const char *said = files_messages();
        EXPECT_HOLDS(said, shortfalls[i].reason);
    }
    pose((mock_answer){CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"},
         (mock_answer){CL_DEVICE_EXTENSIONS, "cles_khr_int64"});
    cr_expect_str_eq(device_of(graphs_prepare(heavy)), "Mock");
}

Test(posing_driver, a_device_that_rounds_toward_zero_gets_no_quantised_node)
{
    const char *graph =
        "inputs: {x: {shape: [8]}}\n"
        "nodes: [{op: tanh}, {name: y, op: quantize, out: {type: u8, scale: 0.1}}]\noutputs: [y]\n";
    acl_options_set_backend(graphs_options, "opencl");
    cr_expect_str_eq(acl_plan_node(acl_executor_plan(graphs_run(graph)), 1)->backend, "opencl");
    POSE(CL_DEVICE_SINGLE_FP_CONFIG, NULL, CL_FP_INF_NAN | CL_FP_ROUND_TO_ZERO);
    const acl_plan *plan = acl_executor_plan(graphs_run(graph));
    cr_expect_str_eq(acl_plan_node(plan, 0)->backend, "opencl");
    cr_expect_str_eq(acl_plan_node(plan, 1)->backend, "cpu");
    EXPECT_HOLDS(acl_plan_node(plan, 1)->reason, "rounds toward zero");
}

Test(posing_driver, profiling_is_asked_for_only_when_profiling)
{
    mock_opencl.broken = "clGetEventProfilingInfo";
    cr_assert_str_eq(device_of(graphs_run(heavy)), "Mock");
    cr_expect_eq(mock_opencl.profiling_queues, 0);
    mock_opencl.broken = NULL;
    acl_options_set_profile(graphs_options, true);
    graphs_run(heavy);
    cr_expect_eq(mock_opencl.profiling_queues, 1);
}

Test(posing_driver, runs_wait_around_their_copies_only_once_the_compute_time_is_asked_for)
{
    acl_executor *executor = graphs_run(heavy);
    cr_assert_str_eq(device_of(executor), "Mock");
    mock_opencl.waits = 0;
    cr_assert_eq(acl_executor_run(executor, NULL), ACL_OK);
    cr_expect_eq(mock_opencl.waits, 1);
    acl_executor_compute_milliseconds(executor);
    cr_assert_eq(acl_executor_run(executor, NULL), ACL_OK);
    cr_expect_eq(mock_opencl.waits, 1 + 3); /* after the upload, and around the download */
}

Test(posing_driver, programs_are_built_again_for_another_release_of_the_same_driver_version)
{
    setenv("ACL_CACHE_DIR", "cache", 1);
    POSE(CL_DEVICE_VERSION, "OpenCL 2.0 v1.r18p0");
    graphs_run(heavy);
    const size_t builds = mock_opencl.builds;
    graphs_run(heavy);
    cr_assert(builds > 0 && mock_opencl.builds == builds);
    POSE(CL_DEVICE_VERSION, "OpenCL 2.0 v1.r26p0");
    graphs_run(heavy);
    cr_expect_eq(mock_opencl.builds, 2 * builds);
}

static void launch_cases(const acl_prepare_context *context, const case_family *family)
{
    acl_random random = {1};
    for (int i = 0; i < ACL_MIN(family->count, is_emulated() ? 1 : 8); i++) {
        acl_prepare_context brief = *context;
        brief.arena = acl_arena_child(context->arena);
        const acl_phrase text = family->generate(&random);
        const test_node *test = case_build(brief.arena, text.text, &random);
        cr_assert(test);
        acl_kernel kernel;
        acl_cl_trial launched;
        if (!acl_backend_opencl.refusal(test->node, brief.target)) {
            cr_assert(acl_backend_opencl.prepare(&brief, test->node, &kernel), "%s: %s", text.text,
                      files_messages());
            cr_assert_eq(acl_cl_trial_of(&launched, &brief, test->node, kernel), ACL_CL_READY);
            cr_assert(acl_driver_opencl.submit(launched.step, files_report));
        }
        acl_arena_destroy(brief.arena);
    }
}

static void launch_families(const acl_prepare_context *context, const case_family *family)
{
    for (; family->name; family++)
        launch_cases(context, family);
}

Test(posing_driver, every_operator_launches_in_groups_of_16_with_at_most_1024_bytes_of_arguments)
{
    const char *const vendors[] = {"ARM", "QUALCOMM", "NVIDIA"};
    mock_opencl.kernel_group = 16;
    for (size_t i = 0; i < 2 * ACL_COUNT(vendors); i++) {
        pose((mock_answer){CL_DEVICE_VENDOR, vendors[i / 2]},
             (mock_answer){CL_DEVICE_MAX_WORK_GROUP_SIZE, NULL, i % 2 ? 16 : 256});
        mock_opencl.pose[2] =
            (mock_answer){CL_DEVICE_LOCAL_MEM_TYPE, NULL, i < 2 ? CL_GLOBAL : CL_LOCAL};
        acl_target target = acl_target_host();
        target.gpu = the_gpu();
        acl_prepare_context context = {acl_arena_child(files_arena), &target, NULL, files_report};
        context.device = acl_driver_opencl.open(context.arena, &target.gpu, NULL, files_report);
        cr_assert(context.device);
        for (const case_family *const *list = family_lists; *list; list++)
            launch_families(&context, *list);
        launch_families(&context, opencl_families);
        launch_families(&context, opencl_quantised_families);
        acl_arena_destroy(context.arena);
    }
    cr_expect_eq(mock_opencl.largest_group, 16);
    cr_expect_leq(mock_opencl.most_argument_bytes, 1024);
}

/* A loader may be installed, but it is given no drivers. */
Test(posing_driver, a_vendors_library_is_found_under_each_of_its_names)
{
    if (is_emulated())
        skip_without("the host's own dynamic linker");
    cr_assert_eq(mkdir("empty", 0777) | mkdir("vendor", 0777), 0);
    setenv("OCL_ICD_VENDORS", "empty", 1);
    unsetenv("OCL_ICD_FILENAMES");
    setenv("LD_LIBRARY_PATH", "vendor", 1);
    cr_assert_null(strstr(ACL_RUN("--list-devices")->out, "Mock"));
    const char *const paths[] = {"vendor/libmali.so", "vendor/libmali.so.1",
                                 "vendor/libGLES_mali.so", "vendor/libOpenCL-pixel.so"};
    for (size_t i = 0; i < ACL_COUNT(paths); i++) {
        cr_assert_eq(symlink(TEST_BUILD_DIR "/tests/faults/driver.so", paths[i]), 0);
        cr_expect(strstr(ACL_RUN("--list-devices")->out, "Mock"), "%s", paths[i]);
        unlink(paths[i]);
    }
}
