/* Executors, and the ways in and out of them. */

#include "caller.h"

static void run_on(acl_executor *executor, const acl_image *picture)
{
    OK(acl_executor_set_input_image(executor, 0, 0, picture, report));
    OK(acl_executor_run(executor, report));
    check_numbers(executor);
}

static void keep_feature(void *feature, size_t step, const acl_tensor *value)
{
    (void)step;
    if (same(value->name, "stem.conv"))
        *(double *)feature = acl_tensor_element(value, 1);
}

static void call_clone(const acl_executor *original)
{
    acl_executor *clone;
    OK(acl_executor_clone(original, &clone, report));
    OK(acl_executor_set_input_tensor(clone, 0, acl_executor_input(original, 0), report));
    double feature = 0;
    OK(acl_executor_observe(clone, keep_feature, &feature, report));
    CHECK(feature == 36);

    float image[16] = {0, 2, 4, 6, 8, 10, 12, 14}, scores[3] = {0};
    OK(acl_executor_set_input_buffer(clone, 0, image, sizeof image, report));
    OK(acl_executor_set_output_buffer(clone, SCORES, scores, sizeof scores, report));
    OK(acl_executor_run(clone, report));
    CHECK(scores[2] == 18);
    check_numbers(clone);
    acl_executor_destroy(clone);
}

static void call_derive(const acl_executor *original, const acl_image *picture)
{
    acl_options *options = acl_options_create();
    OK(acl_options_set_backend(options, "reference"));
    OK(acl_options_set_fallback(options, false));
    OK(acl_options_set_simplify(options, false));
    OK(acl_options_set_low_memory(options, true));
    OK(acl_options_set_range_checks(options, true));
    OK(acl_options_set_isa(options, "portable"));
    OK(acl_options_set_precision(options, "f32"));
    OK(acl_options_set_device(options, "0"));
    OK(acl_options_set_tuning(options, "tuning.yaml"));
    OK(acl_options_set_input_shape(options, "image", 4, (const int64_t[]){1, 1, 4, 4}));
    OK(acl_options_set_input_shape_from_image(options, "image", picture));
    OK(acl_options_set_profile(options, true));
    OK(acl_options_add_output(options, "lead"));
    acl_executor *derived;
    OK(acl_executor_derive(original, options, &derived, report));
    acl_options_destroy(options);

    run_on(derived, picture);
    CHECK(acl_executor_output_count(derived) == OUTPUT_COUNT + 1);
    CHECK(acl_tensor_element(acl_executor_output(derived, OUTPUT_COUNT), 0) == 10);
    CHECK(same(acl_plan_step(acl_executor_plan(derived), 0)->backend, "reference"));
    acl_executor_destroy(derived);
}

static void call_tensor_files(const acl_executor *executor)
{
    OK(acl_executor_save_outputs(executor, "outputs.safetensors", report));
    acl_tensor_file *file;
    OK(acl_tensor_file_load("outputs.safetensors", &file, report));
    CHECK(acl_tensor_file_count(file) == OUTPUT_COUNT);
    double total = 0;
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        if (same(acl_tensor_file_tensor(file, i)->name, "total"))
            total = acl_tensor_element(acl_tensor_file_tensor(file, i), 0);
    CHECK(total == 146);
    acl_tensor_file_destroy(file);
}

/* It loops `count` times, keeps every x that it is given, and finds those that are not 0. */
static const char dynamic_graph[] =
    "format: 1\n"
    "inputs: {x: {shape: [n], defaults: {n: 1}}, count: {shape: [], type: i64}}\n"
    "state: {past: {shape: [length], next: all}}\n"
    "blocks: {step: {inputs: [t, h], nodes: [{name: same, op: relu, in: h}], outputs: [same]}}\n"
    "nodes:\n"
    "  - {name: last, op: loop, in: [count, ~, x], body: step}\n"
    "  - {name: all, op: concat, in: [past, last], axis: 0}\n"
    "  - {name: at, op: non_zero}\n"
    "outputs: [at]\n";

static bool cancel(void *executor)
{
    acl_executor_cancel(executor);
    return false;
}

static void call_dynamic(void)
{
    acl_model *model;
    acl_executor *executor;
    acl_options *options = acl_options_create();
    OK(acl_options_set_seed(options, 1));
    OK(acl_model_load_memory(dynamic_graph, sizeof dynamic_graph - 1, NULL, 0, NULL, &model,
                             report));
    OK(acl_executor_create(model, options, &executor, report));
    const acl_plan *plan = acl_executor_plan(executor);
    CHECK(!acl_model_is_random(model) && acl_plan_state_count(plan) == 1);
    CHECK(same(acl_plan_state(plan, 0)->name, "past") && same(acl_plan_state_next(plan, 0), "all"));
    const char *observed = "";
    bool repeats = true;
    OK(acl_model_find_inner_value(model, "all", &observed, &repeats, report));
    CHECK(!observed && !repeats);
    acl_model *rounding = model;
    OK(acl_model_copy_rounding(model, &rounding, report));
    CHECK(!rounding);
    const acl_tensor *saved[] = {acl_executor_input(executor, 0), acl_executor_input(executor, 0)};
    OK(acl_tensor_file_save("input.safetensors", saved, 1, report));
    CHECK(acl_tensor_file_save("input.safetensors", saved, 2, NULL) == ACL_BAD_ARGUMENT);

    float x[3] = {0, 5, 6};
    int64_t count = 1, at[4] = {0};
    const acl_io_buffer inputs[] = {{x, sizeof x}, {&count, sizeof count}},
                        output = {at, sizeof at};
    const acl_tensor *found = acl_executor_output(executor, 0);
    OK(acl_options_set_dim(options, "n", 2));
    OK(acl_executor_reshape(executor, options, report));
    OK(acl_executor_run_on(executor, inputs, &output, report));
    CHECK(found->is_sized_by_run && found->count == 1 && at[0] == 1 && found->data != at);

    CHECK(acl_executor_reshape_inputs(executor, NULL, (const int64_t[]){1, -3, 0}, NULL) ==
          ACL_BAD_ARGUMENT);
    CHECK(acl_executor_reshape_inputs(executor, NULL, (const int64_t[]){9}, NULL) ==
          ACL_BAD_ARGUMENT);
    OK(acl_executor_reshape_inputs(executor, NULL, (const int64_t[]){1, 3, 0}, report));
    acl_executor_set_interrupt_check(executor, cancel, executor);
    count = INT64_MAX;
    CHECK(acl_executor_run_on(executor, inputs, &output, NULL) == ACL_CANCELLED);
    acl_executor_set_interrupt_check(executor, NULL, NULL);
    count = 1;
    OK(acl_executor_run_on(executor, inputs, &output, report));
    CHECK(found->count == 3 && at[1] == 3 && at[2] == 4);

    OK(acl_executor_reset(executor, report));
    OK(acl_executor_run_on(executor, inputs, NULL, report));
    CHECK(found->count == 2 && acl_tensor_element(found, 1) == 2);
    const acl_io_buffer small = {at, 3 * sizeof at[0], true};
    OK(acl_executor_run_on(executor, inputs, &small, report));
    CHECK(found->count == 4 && acl_tensor_element(found, 3) == 5);
    acl_executor_destroy(executor);
    acl_model_destroy(model);
    acl_options_destroy(options);
}

static void call_edits(void)
{
    static const char graph[] = "format: 1\n"
                                "inputs: {total: {shape: [1]}, step: {shape: [1]}}\n"
                                "nodes:\n"
                                "  - {name: sum, op: add, in: [total, step]}\n"
                                "  - {name: square, op: mul, in: [sum, sum]}\n"
                                "  - {name: y, op: tanh}\n"
                                "outputs: [y, sum]\n";
    float step = 3;
    acl_model *model;
    acl_executor *executor;
    acl_options *options = acl_options_create();
    OK(acl_options_add_state(options, "total", "sum"));
    OK(acl_options_fix_input(options, "step", &(acl_tensor){.type = ACL_F32, .data = &step}));
    OK(acl_options_add_cut(options, "square"));
    OK(acl_model_load_memory(graph, sizeof graph - 1, NULL, 0, options, &model, report));
    CHECK(acl_model_state_count(model) == 1 && same(acl_model_state(model, 0)->name, "total"));
    OK(acl_executor_create(model, NULL, &executor, report));
    OK(acl_executor_run(executor, report));
    OK(acl_executor_run(executor, report));
    CHECK(acl_tensor_element(acl_executor_output(executor, 0), 0) == 36);
    acl_executor_destroy(executor);
    acl_model_destroy(model);
    acl_options_destroy(options);
}

void call_executors(const acl_model *model, const acl_image *picture)
{
    acl_executor *executor;
    OK(acl_executor_create(model, NULL, &executor, report));
    CHECK(acl_executor_input_count(executor) == 1 && acl_executor_input(executor, 0)->bytes == 64);
    CHECK(acl_executor_packed_weight_bytes(executor) > 0);
    CHECK(acl_executor_arena_bytes(executor) >= 64);
    run_on(executor, picture);
    CHECK(acl_executor_compute_milliseconds(executor) >= 0);

    call_results(executor, picture);
    call_tensor_files(executor);
    call_clone(executor);
    call_derive(executor, picture);
    call_dynamic();
    call_edits();
    acl_executor_destroy(executor);
}
