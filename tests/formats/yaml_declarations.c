/* Inputs, constants, literals and outputs. */

#include <string.h>

#include "tests/formats/yaml_support.h"

TestSuite(yaml_declarations, .init = yaml_set_up, .fini = yaml_tear_down);

Test(yaml_declarations, inputs_have_named_extents_defaults_and_quantisation)
{
    const acl_graph *graph = yaml_sound(
        "format: 1\nweights: my net.safetensors\n"
        "inputs:\n"
        "  on: {shape: [n, 2], type: u8, scale: [0.5, 0.25], zero_point: 128, axis: -1,\n"
        "       defaults: {n: 7}}\n"
        "constants:\n"
        "  w: {shape: [2, 2], type: i8, scale: w.scale}\n"
        "  w.scale: {shape: [2]}\n"
        "outputs: [on, w]");
    cr_expect_str_eq(graph->weights_file, "my net.safetensors");
    const acl_input *input = &graph->inputs.items[0];
    const acl_desc *desc = &input->value->declared->desc;
    cr_expect(desc->type == ACL_U8 && desc->rank == 2 && desc->shape[0] == ACL_FREE_EXTENT);
    cr_expect_str_eq(input->value->declared->extent_names[0], "n");
    cr_expect(desc->quant.count == 2 && desc->quant.axis == 1);
    cr_expect(desc->quant.scales[1] == 0.25F && desc->quant.zero_points[1] == 128);
    cr_expect(input->defaults.count == 1 && input->defaults.items[0].extent == 7);
    cr_expect_null(input->image);
    cr_expect_null(yaml_value(graph, "w")->data);
    cr_expect_eq(yaml_value(graph, "w")->declared->scales, yaml_value(graph, "w.scale"));
}

Test(yaml_declarations, every_image_key_reaches_the_spec)
{
    const acl_graph *graph = yaml_sound(
        "format: 1\ninputs:\n"
        "  a: {shape: [1], image: {}}\n"
        "  b: {shape: [1], image: {fit: Letterbox, resize: 9, filter: nearest, like: opencv,\n"
        "      color: bgr, layout: nhwc, align: top_left, alpha: blend, exif: false, fill: 114,\n"
        "      range: [-1, 1], mean: [1, 2, 3], std: 0.5}}\n"
        "outputs: [a]");
    const acl_image_spec *a = graph->inputs.items[0].image, *b = graph->inputs.items[1].image;
    cr_expect(a->color == ACL_COLOR_INFERRED && a->layout == ACL_PLANES_INFERRED);
    cr_expect(a->fit == ACL_FIT_STRETCH && !a->ignore_orientation && a->mean.count == 0);
    cr_expect(b->fit == ACL_FIT_LETTERBOX && b->resize == 9 && b->filter == ACL_FILTER_NEAREST);
    cr_expect(b->like == ACL_LIKE_OPENCV && b->color == ACL_COLOR_BGR);
    cr_expect(b->layout == ACL_PLANES_NHWC && b->align == ACL_ALIGN_TOP_LEFT);
    cr_expect(b->alpha == ACL_ALPHA_BLEND && b->ignore_orientation && b->fill.items[0] == 114);
    cr_expect(b->range.items[0] == -1 && b->mean.items[2] == 3 && b->std.count == 1);
}

Test(yaml_declarations, values_are_flat_nested_or_a_fill)
{
    const acl_graph *graph = yaml_sound(HEAD "constants:\n"
                                             "  flat: {shape: [2, 2], value: [1, 2, 3, 4]}\n"
                                             "  nested: {value: [[1, 2], [3, 4]]}\n"
                                             "  fill: {shape: [5], type: i16, value: -7}\n"
                                             "  exact: {type: i64, value: 9007199254740993}\n"
                                             "  codes: {type: u8, scale: 0.5, value: [200]}\n"
                                             "  none: {shape: [0, 3], value: []}\n"
                                             "outputs: [x]");
    static const float floats[] = {1, 2, 3, 4};
    static const int16_t filled[] = {-7, -7, -7, -7, -7};
    cr_expect_arr_eq(yaml_value(graph, "flat")->data, floats, sizeof floats);
    cr_expect_arr_eq(yaml_value(graph, "nested")->data, floats, sizeof floats);
    cr_expect_eq(yaml_value(graph, "nested")->declared->desc.rank, 2);
    cr_expect_arr_eq(yaml_value(graph, "fill")->data, filled, sizeof filled);
    cr_expect_eq(*(const int64_t *)yaml_value(graph, "exact")->data, INT64_C(9007199254740993));
    cr_expect_eq(yaml_value(graph, "exact")->declared->desc.rank, 0);
    cr_expect_eq(*(const uint8_t *)yaml_value(graph, "codes")->data, 200);
    cr_expect_not_null(yaml_value(graph, "none")->data);
}

Test(yaml_declarations, a_literal_adapts_unless_it_names_its_type)
{
    const acl_graph *graph = yaml_sound(
        HEAD "nodes: [{op: concat, in: [{value: [1, 0.125]}, {value: 2}, {value: 2, type: f16}]}]\n"
             "outputs: [x]");
    const acl_use *uses = graph->nodes.items[0]->inputs.items;
    cr_expect(uses[0].adapts && uses[0].value->declared->desc.type == ACL_F32);
    cr_expect_eq(((const float *)uses[0].value->data)[1], 0.125F);
    cr_expect(uses[1].adapts && uses[1].value->declared->desc.type == ACL_I64);
    cr_expect(!uses[2].adapts && *(const uint16_t *)uses[2].value->data == 0x4000);
}

static void expect_broken(const char *section, const char *declaration, const char *words)
{
    const char *text =
        acl_format(yaml_arena, "format: 1\n%s:\n  v: %s\noutputs: [v]", section, declaration);
    cr_expect(yaml_value(yaml_refused(text, 3, words), "v")->broken, "%s", text);
}

Test(yaml_declarations, a_bad_declaration_gives_a_broken_value)
{
    expect_broken("inputs", "[1, 3]", "{shape:");
    expect_broken("inputs", "{type: f32}", "'shape' is missing");
    expect_broken("inputs", "{shpae: [1]}", "did you mean 'shape'");
    expect_broken("inputs", "{shape: [-1, 3]}", "name it");
    expect_broken("inputs", "{shape: [None, 3]}", "name it");
    expect_broken("inputs", "{shape: [1 3 8 8]}", "commas");
    expect_broken("inputs", "{shape: [-2]}", "negative");
    expect_broken("inputs", "{shape: [1, 1, 1, 1, 1, 1, 1, 1, 1]}", "limit of 8");
    expect_broken("inputs", "{shape: [1], type: uint8}", "did you mean 'u8'");
    expect_broken("inputs", "{shape: [batch], defaults: {bacth: 1}}", "did you mean 'batch'");
    expect_broken("inputs", "{shape: [n], defaults: {n: 1, n: 2}}", "twice");
    expect_broken("inputs", "{shape: [2], type: u8, zero_point: 1}", "needs a 'scale'");
    expect_broken("inputs", "{shape: [2], type: u8, scale: []}", "empty");
    expect_broken("inputs", "{shape: [2], type: u8, scale: [1, 2]}", "'axis'");
    expect_broken("inputs", "{shape: [2], scale: [1, 2], zero_point: [1, 2, 3]}", "3 zero points");
    expect_broken("constants", "{type: f32}", "needs a 'value'");
    expect_broken("constants", "{shape: [n]}", "whole number");
    expect_broken("constants", "{shape: [2, 2], value: [1, 2, 3]}", "3 numbers");
    expect_broken("constants", "{shape: [2, 1], value: [[1, 2]]}", "nested as [1,2]");
    expect_broken("constants", "{value: [[1, 2], [3]]}", "differ in length");
    expect_broken("constants", "{value: [1, [2]]}", "not a list");
    expect_broken("constants", "{value: [[[[[[[[[1]]]]]]]]]}", "rank 8");
    expect_broken("constants", "{type: u8, value: 256}", "0 to 255");
    expect_broken("constants", "{type: f16, value: 1e6}", "too large for f16");
}

Test(yaml_declarations, a_bad_image_key_leaves_the_input_to_be_checked)
{
    static const char *const cases[][2] = {
        {"true", "or {}"},
        {"{color: grey}", "did you mean 'gray'"},
        {"{range: 255}", "2 numbers"},
        {"{mean: [1, 2, 3, 4, 5]}", "not 5"},
        {"{std: .nan}", "finite"},
        {"{resize: 0}", "'resize'"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        const char *text = acl_format(
            yaml_arena, "format: 1\ninputs: {x: {shape: [1], image: %s}}\noutputs: x", cases[i][0]);
        const acl_input *input = yaml_refused(text, 2, cases[i][1])->inputs.items;
        cr_expect(!input->image && !input->value->broken);
    }
}

Test(yaml_declarations, outputs_rename_values_and_say_how_to_show_them)
{
    const acl_graph *graph = yaml_sound(HEAD "nodes: [{name: y, op: relu}]\n"
                                             "outputs:\n"
                                             "  y: {labels: names.txt, softmax: yes}\n"
                                             "  coins: {from: y, labels: [$5, null, 010]}\n"
                                             "  copy: x\n"
                                             "  x:\n");
    cr_expect_str_eq(yaml_wiring(graph), "y=relu(x) -> y y x x");
    const acl_output *outputs = graph->outputs.items;
    cr_expect_str_eq(outputs[0].presentation.labels_file, "names.txt");
    cr_expect(outputs[0].presentation.softmax && !outputs[1].presentation.softmax);
    cr_assert_eq(outputs[1].presentation.label_count, 3);
    cr_expect_str_eq(outputs[1].presentation.labels[1], "null");
    cr_expect_str_eq(outputs[1].presentation.labels[2], "010");
    cr_expect_str_eq(outputs[2].name, "copy");

    yaml_refused(HEAD "outputs: [x, x]", 3, "twice");
    yaml_refused(HEAD "outputs: {y: {form: x}}", 3, "did you mean 'from'");
    yaml_refused(HEAD "outputs: {x: {labels: [a: b]}}", 3, "quote");
}

Test(yaml_declarations, an_independent_input_that_is_given_no_shape_follows_the_other)
{
    static const char text[] = "{format: 1, inputs: {a: {shape: [n], independent: true},"
                               " b: {shape: [n], independent: true}},"
                               " nodes: [{name: y, op: add, in: [a, b]}], outputs: [y]}";
    acl_model *model;
    cr_assert_eq(acl_model_load_memory(text, sizeof text - 1, NULL, 0, NULL, &model, NULL), ACL_OK);
    for (size_t given = 0; given < 2; given++) {
        acl_options *options = acl_options_create();
        acl_options_set_input_shape(options, given ? "b" : "a", 1, (int64_t[]){5});
        acl_executor *executor;
        cr_assert_eq(acl_executor_create(model, options, &executor, NULL), ACL_OK);
        cr_expect_eq(acl_executor_input(executor, 1 - given)->shape[0], 5);
        acl_executor_destroy(executor);
        acl_options_destroy(options);
    }
    acl_model_destroy(model);
}
