/* Listing and choosing devices, doing without one, and the cache of compiled programs. */

#include "tests/tools/opencl.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(devices, .init = tool_enter_opencl_scratch, .fini = tool_leave_scratch);

Test(devices, the_list_and_the_results_name_the_device)
{
    const tool_device device = tool_need_device();
    EXPECT_HOLDS(ACL_RUN("--list-devices")->out, device.name);
    EXPECT_HOLDS(RUN_ON_DEVICE("relu.yaml", "--bench=1")->out, device.name);
    EXPECT_HOLDS(RUN_ON_DEVICE("relu.yaml", "x.npy", "--profile")->out, device.name);
    const tool_outcome *outcome =
        ACL_RUN("relu.yaml", "x.npy", "--json", "--backend=opencl", "--device", device.name);
    cr_expect_str_eq(json_string_value(tool_json(outcome, "0/device")), device.name);
    tool_expect_json(ACL_RUN("relu.yaml", "x.npy", "--json", "--backend=cpu"), "0/device", "null");
}

Test(devices, an_unknown_device_is_refused_with_the_known_ones)
{
    const tool_device device = tool_need_device();
    EXPECT_FAILURE(ACL_RUN("relu.yaml", "x.npy", "--device=abacus"), 1, "'abacus'", device.name);
    EXPECT_FAILURE(RUN_TOOL("tools/acl-tune", "relu.yaml", "--device=99"), 1, "'99'", device.name);
}

Test(devices, half_precision_rounds_and_keeps_the_output_type)
{
    EXPECT_FAILURE(ACL_RUN("relu.yaml", "--precision=f64"), 2, "f32", "f16");
    tool_need_device();
    const tool_outcome *outcome = RUN_ON_DEVICE("relu.yaml", "x.npy", "--json", "--precision=f16");
    tool_expect_json(outcome, "0/outputs/y/type", "'f32'");
    tool_expect_json(outcome, "0/outputs/y/classes/0/score", "4.0");
    outcome = RUN_ON_DEVICE("relu.yaml", "x.npy", "--json", "--precision=f32");
    cr_expect_gt(json_number_value(tool_json(outcome, "0/outputs/y/classes/0/score")), 4);
}

Test(devices, acl_check_gives_the_memory_on_the_device_without_having_one)
{
    const tool_outcome *outcome =
        ACL_CHECK("relu.yaml", "--json", "--dim=batch=1000", "--backend=opencl");
    cr_expect(json_is_string(tool_json(outcome, "0/device")));
    cr_expect_geq(json_integer_value(tool_json(outcome, "0/totals/device_peak_bytes")), 16000);
    EXPECT_HOLDS(ACL_CHECK("relu.yaml", "--backend=opencl", "--precision=f16", "--device=0")->out,
                 "device memory");
    outcome = ACL_CHECK("relu.yaml", "--json", "--backend=cpu");
    tool_expect_json(outcome, "0/device", "null");
    tool_expect_json(outcome, "0/totals/device_peak_bytes", "null");
}

static void expect_to_do_without_a_device(void)
{
    const tool_outcome *outcome = ACL_RUN("--list-devices", "--json");
    tool_expect_lines(outcome, 0, 1);
    tool_expect_json(outcome, "0/devices", "[]");
    EXPECT_HOLDS(outcome->err, "install");

    outcome = ACL_RUN("relu.yaml", "x.npy", "--json", "--profile");
    cr_expect(outcome->status == 0 && !*outcome->err, "%s", outcome->err);
    tool_expect_json(outcome, "0/profile/0/backend", "'cpu'");
    tool_expect_json(outcome, "0/outputs/y/classes/1/score", "2.0");
    EXPECT_FAILURE(ACL_RUN("relu.yaml", "x.npy", "--backend=opencl"), 1, "OpenCL", "install");
    EXPECT_FAILURE(RUN_TOOL("tools/acl-tune", "relu.yaml"), 1, "OpenCL", "install");
}

static void hide_platforms(void)
{
    cr_assert_eq(mkdir("vendors", 0700), 0);
    setenv("OCL_ICD_VENDORS", "./vendors", 1);
    unsetenv("OCL_ICD_FILENAMES");
}

Test(devices, with_no_platform_auto_takes_the_cpu_and_opencl_says_what_to_install)
{
    hide_platforms();
    expect_to_do_without_a_device();
}

Test(devices, with_no_device_auto_takes_the_cpu_and_opencl_says_what_to_install)
{
    hide_platforms();
    tool_write("vendors/pocl.icd", "libpocl.so.2\n");
    tool_need_device();
    setenv("POCL_DEVICES", "none", 1);
    expect_to_do_without_a_device();
}

static void flip_a_bit(const char *path, long offset)
{
    FILE *file = fopen(path, "r+b");
    cr_assert(file && fseek(file, offset, SEEK_SET) == 0);
    const int byte = fgetc(file);
    cr_assert_eq(fseek(file, offset, SEEK_SET), 0);
    fputc(byte ^ 1, file);
    fclose(file);
}

/* An entry is only ever replaced by another file. */
static bool run_replaces(const char *path)
{
    struct stat before, after;
    cr_assert_eq(link(path, "held"), 0);
    const tool_outcome *outcome = RUN_ON_DEVICE("relu.yaml", "x.npy", "--json");
    cr_expect(outcome->status == 0 && !*outcome->err, "%s", outcome->err);
    tool_expect_json(outcome, "0/outputs/y/classes/1/score", "2.0");
    cr_assert(stat("held", &before) == 0 && stat(path, &after) == 0 && unlink("held") == 0);
    return before.st_ino != after.st_ino;
}

Test(devices, a_compiled_program_is_kept_and_a_damaged_one_is_rebuilt)
{
    tool_need_device();
    cr_assert_eq(RUN_ON_DEVICE("relu.yaml", "x.npy")->status, 0);
    glob_t found;
    cr_assert(glob("cache/programs/*", 0, NULL, &found) == 0 && found.gl_pathc == 1);
    const char *entry = found.gl_pathv[0];

    cr_expect_not(run_replaces(entry));
    flip_a_bit(entry, 100);
    cr_expect(run_replaces(entry));
    cr_assert_eq(truncate(entry, 3), 0);
    cr_expect(run_replaces(entry));
    cr_expect_not(run_replaces(entry));
    globfree(&found);
}
