/* A driver whose calls fail in turn, and one that a fork leaves behind. */

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/mock_opencl.h"
#include "tests/faults/sweep.h"

static const acl_model *model;
static acl_executor *original;

static void begin(void)
{
    faults_begin();
    acl_options_set_backend(graphs_options, "opencl");
    acl_options_set_profile(graphs_options, true);
    model = network_model(&networks[0]);
    original = network_executor(model);
    cr_assert_str_eq(acl_plan_device(acl_executor_plan(original)), "Mock");
}

TestSuite(failing_driver, .init = begin, .fini = faults_end);

/* Each returns whether it got all that it asked for. */
typedef bool device_call(void);

static bool finish(acl_status status, acl_executor *executor)
{
    cr_assert_eq(status == ACL_OK, executor != NULL);
    acl_executor_destroy(executor);
    return status == ACL_OK;
}

static bool create(void)
{
    acl_executor *executor;
    const acl_status status = acl_executor_create(model, graphs_options, &executor, files_report);
    return finish(status, executor);
}

static bool clone_original(void)
{
    acl_executor *executor;
    const acl_status status = acl_executor_clone(original, &executor, files_report);
    return finish(status, executor);
}

static bool derive(void)
{
    acl_executor *executor;
    const acl_status status =
        acl_executor_derive(original, graphs_options, &executor, files_report);
    return finish(status, executor);
}

static bool run(void)
{
    const acl_status status = acl_executor_run(original, files_report);
    cr_assert(status == ACL_OK || status == ACL_DEVICE_ERROR, "%s", acl_status_name(status));
    return status == ACL_OK;
}

static void look_away(void *context, size_t step, const acl_tensor *value)
{
    (void)context, (void)step, (void)value;
}

static bool observe(void)
{
    return acl_executor_observe(original, look_away, NULL, files_report) == ACL_OK;
}

static bool list_devices(void)
{
    acl_device_list *list;
    cr_assert_eq(acl_device_list_create(&list, files_report), ACL_OK);
    const size_t count = acl_device_list_count(list);
    acl_device_list_destroy(list);
    return count == 1;
}

/* `optional` names the functions that the call can do without. Any other may only send it
 * on to another kernel, with a warning. */
static void sweep_driver(const char *what, device_call *call, const char *optional)
{
    const long references = mock_opencl.references;
    size_t doomed = 0;
    for (;; doomed += is_emulated() ? 23 : 1) {
        mock_opencl.failed = NULL;
        mock_opencl.doomed = mock_opencl.calls + doomed;
        const bool succeeded = call();
        mock_opencl.doomed = NEVER;
        const char *failed = mock_opencl.failed, *said = files_messages();
        cr_assert(mock_opencl.references == references && mock_opencl.misuses == 0,
                  "%s, call %zu: %ld references are left, after %ld misuses", what, doomed,
                  mock_opencl.references - references, mock_opencl.misuses);
        if (!failed) {
            cr_assert(succeeded, "%s does not recover: %s", what, said);
            break;
        }
        const bool is_named = strstr(said, failed) && strstr(said, "CL_OUT_OF_RESOURCES");
        cr_assert(succeeded ? strstr(optional, failed) || (is_named && strstr(said, "passed over"))
                            : is_named,
                  "%s, call %zu: %s is not named in: %s", what, doomed, failed, said);
    }
    cr_expect_gt(doomed, 0, "%s made no call", what);
    cr_log_info("%s: %zu calls", what, doomed);
}

Test(failing_driver, each_call_that_fails_is_named_and_leaks_nothing)
{
    sweep_driver("list", list_devices, "");
    sweep_driver("create", create, "");
    sweep_driver("clone", clone_original, "");
    sweep_driver("run", run, "");
    sweep_driver("observe", observe, "");
    acl_options_set_dim(graphs_options, "batch", 2);
    sweep_driver("derive", derive, "");
}

Test(failing_driver, a_cached_program_that_fails_is_built_again)
{
    setenv("ACL_CACHE_DIR", "cache", 1);
    cr_assert(create());
    sweep_driver("create", create, "clCreateProgramWithBinary clBuildProgram");
}

Test(failing_driver, a_failure_is_not_remembered_as_a_machine_without_devices)
{
    setenv("ACL_CACHE_DIR", "cache", 1);
    mock_opencl.doomed = mock_opencl.calls;
    cr_assert_not(list_devices());
    cr_expect_neq(access("cache/devices", F_OK), 0);
    cr_assert(list_devices());
    cr_expect_eq(count_files("cache/devices"), 1);
}

/* A real driver would hang at its first call. */
static int use_in_a_child(acl_executor *doomed)
{
    const size_t before = mock_opencl.calls + mock_opencl.releases;
    acl_executor *made;
    const bool refuses = acl_executor_run(original, NULL) == ACL_DEVICE_ERROR &&
                         acl_executor_observe(original, look_away, NULL, NULL) != ACL_OK &&
                         acl_executor_clone(original, &made, NULL) == ACL_DEVICE_ERROR &&
                         acl_executor_derive(original, graphs_options, &made, NULL) != ACL_OK &&
                         acl_executor_create(model, graphs_options, &made, NULL) != ACL_OK;
    acl_executor_destroy(doomed);
    acl_options_set_backend(graphs_options, "auto");
    if (acl_executor_create(model, graphs_options, &made, NULL) != ACL_OK ||
        acl_executor_run(made, NULL) != ACL_OK)
        return 1;
    return !refuses ? 2 : mock_opencl.calls + mock_opencl.releases != before ? 3 : 0;
}

Test(failing_driver, a_forked_child_never_calls_it_and_can_use_the_cpu)
{
    setenv("ACL_CACHE_DIR", "cache", 1);
    cr_assert(list_devices()); /* so that "auto" remembers the device */
    acl_executor *clone;
    cr_assert_eq(acl_executor_clone(original, &clone, NULL), ACL_OK);
    const pid_t child = fork();
    if (child == 0)
        _exit(use_in_a_child(clone));
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_expect_eq(status, 0, "the child's status is %#x", status);
    acl_executor_destroy(clone);
}

Test(failing_driver, a_hundred_thousand_runs_keep_no_object_and_allocate_nothing)
{
    acl_executor *executor = graphs_run("inputs: {x: {shape: [8]}}\n"
                                        "nodes: [{name: y, op: tanh}]\noutputs: [y]\n");
    const long references = mock_opencl.references;
    int failures = 0;
    mock_memory_watch(NEVER, NEVER);
    for (int i = 0; i < (is_emulated() ? 2000 : 100000); i++)
        failures += acl_executor_run(executor, NULL) != ACL_OK;
    cr_expect_eq(mock_memory_stop().requests, 0);
    cr_expect(failures == 0 && mock_opencl.references == references);
}
