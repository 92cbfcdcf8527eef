/* The promises of the public functions, on the sample model. */

#include <pthread.h>

#include "tests/support/allocations.h"
#include "tests/support/graphs.h"

TestSuite(executor, .init = graphs_begin, .fini = graphs_end);

#define SAMPLE TEST_SOURCE_DIR "/samples/fashion/"

static const char network[] =
    "inputs: {x: {shape: [1, 8, 12, 12]}}\n"
    "nodes: [{op: conv, filters: 16, kernel: 3}, {op: batch_norm}, {op: relu},"
    " {op: max_pool, kernel: 2}, {op: flatten}, {op: fully_connected, units: 5, name: fc},"
    " {name: y, op: softmax}]\noutputs: [y]\n";

Test(executor, running_allocates_nothing)
{
    acl_options_set_threads(graphs_options, 2);
    for (const char *const *name = (const char *[]){"cpu", "reference", NULL}; *name; name++) {
        acl_options_set_backend(graphs_options, *name);
        size_t at_first = allocations_so_far();
        acl_executor *executor = graphs_prepare(network);
        size_t before = allocations_so_far();
        acl_status status = acl_executor_run(executor, NULL);
        cr_expect_eq(allocations_so_far(), before);
        cr_expect(status == ACL_OK && before > at_first);
    }
}

static void *run_often(void *executor)
{
    for (int i = 0; i < 20; i++)
        acl_executor_run(executor, NULL);
    return NULL;
}

Test(executor, clones_run_side_by_side_and_outlive_their_original)
{
    acl_executor *wanted = graphs_run(network), *original, *clones[3];
    cr_assert_eq(acl_executor_create(graphs_load(network), graphs_options, &original, NULL),
                 ACL_OK);
    for (size_t i = 0; i < ACL_COUNT(clones); i++)
        cr_assert_eq(acl_executor_clone(original, &clones[i], NULL), ACL_OK);
    acl_executor_destroy(original);

    pthread_t threads[ACL_COUNT(clones)];
    for (size_t i = 0; i < ACL_COUNT(clones); i++) {
        acl_executor_set_input_tensor(clones[i], 0, acl_executor_input(wanted, 0), NULL);
        cr_assert_eq(pthread_create(&threads[i], NULL, run_often, clones[i]), 0);
    }
    const acl_tensor *result = acl_executor_output(wanted, 0);
    for (size_t i = 0; i < ACL_COUNT(clones); i++) {
        pthread_join(threads[i], NULL);
        cr_expect_arr_eq(acl_executor_output(clones[i], 0)->data, result->data, result->bytes);
        acl_executor_destroy(clones[i]);
    }
}

Test(executor, a_tensor_of_another_shape_is_refused_with_both)
{
    acl_executor *executor = graphs_run(network);
    const acl_tensor *wrong = acl_executor_output(executor, 0);
    EXPECT_REFUSAL(acl_executor_set_input_tensor(executor, 0, wrong, files_report) != ACL_INVALID,
                   "is f32[1,8,12,12], but it is given f32[1,5]");
    cr_expect_eq(acl_executor_set_input_tensor(executor, 1, wrong, NULL), ACL_BAD_ARGUMENT);
}

Test(executor, wrong_calls_give_a_status_and_no_handle)
{
    acl_model *model = (acl_model *)&model;
    cr_expect_eq(acl_model_load(SAMPLE "absent.yaml", NULL, &model, NULL), ACL_FILE_ERROR);
    cr_expect_null(model);
    cr_expect_eq(acl_executor_create(NULL, NULL, NULL, NULL), ACL_BAD_ARGUMENT);
    cr_expect_eq(acl_executor_run(NULL, NULL), ACL_BAD_ARGUMENT);
    cr_expect_eq(acl_options_set_backend(graphs_options, "gpu"), ACL_BAD_ARGUMENT);
    cr_expect_eq(acl_options_set_threads(graphs_options, -1), ACL_BAD_ARGUMENT);
    cr_expect_null(acl_model_input(NULL, 0));
}
