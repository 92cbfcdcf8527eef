/* Reports, options, devices, models and plans. */

#include "caller.h"

#include <stdio.h>
#include <stdlib.h>

acl_report *report;

void check(bool holds, const char *file, int line, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: FAILED: %s\n", file, line, condition);
    for (size_t i = 0; i < acl_report_count(report); i++)
        fputs(acl_report_diagnostic(report, i)->text, stderr);
    exit(1);
}

static bool is_listed(const char *(*name_at)(size_t), const char *name)
{
    size_t i = 0;
    while (name_at(i) && !same(name_at(i), name))
        i++;
    return name_at(i);
}

static void call_names(void)
{
    CHECK(strchr(acl_version_string(), '.'));
    CHECK(same(acl_status_name(ACL_OUT_OF_MEMORY), "out of memory"));
    CHECK(same(acl_type_name(ACL_F16), "f16") && acl_type_size(ACL_F16) == 2);
    CHECK(is_listed(acl_backend_name, "opencl"));
    CHECK(is_listed(acl_isa_name, "dotprod"));
    CHECK(is_listed(acl_target_name, "cortex-a53"));
}

static void count_errors(void *count, const acl_diagnostic *diagnostic)
{
    *(int *)count += diagnostic->severity == ACL_SEVERITY_ERROR;
}

static void call_reports(void)
{
    const char graph[] = "format: 1\ninputs: {x: {shape: [2]}}\n"
                         "nodes: [{name: y, op: softmax, axis: 3}]\noutputs: [y]\n";
    acl_model *model;
    CHECK(acl_model_load_memory(graph, strlen(graph), NULL, 0, NULL, &model, report) ==
          ACL_INVALID);
    const acl_diagnostic *error = acl_report_diagnostic(report, 0);
    CHECK(!model && acl_report_count(report) == 1);
    CHECK(error->line == 3 && error->column == 32 && same(error->node, "y"));
    acl_report_clear(report);

    int errors = 0;
    acl_report_set_log(report, count_errors, &errors);
    CHECK(acl_model_load("absent.yaml", NULL, &model, report) == ACL_FILE_ERROR);
    CHECK(errors == 1 && acl_report_count(report) == 0);
    acl_report_set_log(report, NULL, NULL);
}

static void call_devices(void)
{
    acl_device_list *list;
    OK(acl_device_list_create(&list, NULL));
    size_t count = acl_device_list_count(list);
    CHECK(count == 0 || *acl_device_list_device(list, 0)->name);
    CHECK(!acl_device_list_device(list, count));
    acl_device_list_destroy(list);
}

static void call_plans(void)
{
    acl_options *options = acl_options_create();
    OK(acl_options_set_target(options, "cortex-a53"));
    OK(acl_options_set_dim(options, "batch", 5));
    OK(acl_options_set_threads(options, 3));
    acl_plan *plan;
    OK(acl_model_check("model.yaml", options, &plan, report));
    acl_options_destroy(options);

    CHECK(acl_plan_input_count(plan) == 1 && acl_plan_input(plan, 0)->count == 80);
    CHECK(acl_plan_output_count(plan) == OUTPUT_COUNT);
    CHECK(same(acl_plan_output_name(plan, SCORES), "scores"));
    CHECK(same(acl_plan_output_source(plan, SCORES), "fc"));
    const acl_node_info *conv = acl_plan_node(plan, 0);
    CHECK(same(conv->name, "stem.conv") && same(conv->op, "conv") && same(conv->backend, "cpu"));
    CHECK(conv->parameters == 10 && conv->multiply_adds == 160);
    CHECK(!acl_plan_node(plan, acl_plan_node_count(plan)));
    CHECK(acl_plan_step(plan, acl_plan_step_count(plan) - 1)->backend);
    CHECK(acl_plan_weight_bytes(plan) >= 104 && acl_plan_peak_bytes(plan) >= 320);
    CHECK(same(acl_plan_isa(plan), "neon") && acl_plan_thread_count(plan) == 3);
    CHECK(!acl_plan_device(plan) && acl_plan_device_peak_bytes(plan) == 0);
    acl_plan_destroy(plan);
}

static acl_model *load_model(void)
{
    acl_options *options = acl_options_create();
    OK(acl_options_set_weights(options, "model.safetensors"));
    OK(acl_options_set_random_weights(options, false));
    OK(acl_options_allow_folder(options, "."));
    acl_model *model;
    OK(acl_model_load("model.yaml", options, &model, report));
    acl_options_destroy(options);

    const acl_tensor *input = acl_model_input(model, 0);
    CHECK(acl_model_input_count(model) == 1 && same(input->name, "image"));
    CHECK(input->shape[0] == ACL_FREE_EXTENT && same(input->extent_names[0], "batch"));
    CHECK(acl_model_output_count(model) == OUTPUT_COUNT);
    CHECK(same(acl_model_output_name(model, PARTS), "parts"));
    CHECK(acl_model_file_count(model) == 3 && same(acl_model_file(model, 0), "model.yaml"));
    return model;
}

static void call_presets(void)
{
    CHECK(is_listed(acl_preset_name, "imagenet"));
    acl_options *options = acl_options_create();
    OK(acl_options_set_image_key(options, "range", "-1,1"));
    OK(acl_options_set_result_key(options, "softmax", "false"));
    OK(acl_options_set_labels(options, "labels.txt"));
    OK(acl_model_check("model.yaml", options, NULL, report));
    OK(acl_options_set_preset(options, "imagenet"));
    CHECK(acl_options_set_preset(options, "none") == ACL_BAD_ARGUMENT);
    acl_options_destroy(options);
}

int main(void)
{
    report = acl_report_create();
    call_names();
    call_reports();
    call_devices();
    call_plans();
    call_presets();
    call_custom_operators();

    acl_image *picture;
    OK(acl_image_load("picture.pgm", &picture, report));
    call_pictures(picture);
    acl_model *model = load_model();
    call_executors(model, picture);
    acl_model_destroy(model);
    acl_image_destroy(picture);

    CHECK(acl_report_count(report) == 0);
    acl_report_destroy(report);
    return 0;
}
