/* Turns command-line flags into the library's options. */

#include "tools/common/engine_flags.h"

#include "tools/common/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

cli_option cli_backend_option(cli_engine_flags *flags)
{
    return (cli_option){"backend", "NAME", "the back end that gets every node it supports",
                        .text = &flags->backend, .choice = acl_backend_name};
}

cli_option cli_no_fallback_option(cli_engine_flags *flags)
{
    return (cli_option){"no-fallback", NULL,
                        "fail if a node would run on another back end than the named one (under "
                        "auto: on the reference)",
                        .flag = &flags->no_fallback};
}

cli_option cli_device_option(cli_engine_flags *flags)
{
    return (cli_option){"device", "DEVICE",
                        "the OpenCL device, by its index in acl-run --list-devices or a part of "
                        "its name (the fastest GPU)",
                        .text = &flags->device};
}

static const char *precision_name(size_t index)
{
    static const char *const names[] = {"f32", "f16"};
    return index < ACL_COUNT(names) ? names[index] : NULL;
}

cli_option cli_precision_option(cli_engine_flags *flags)
{
    return (cli_option){
        "precision", "TYPE",
        "narrows doubles to f32, and says what f32 tensors are kept as on OpenCL and ARMv8.2",
        .text = &flags->precision, .choice = precision_name};
}

static const char *narrow_name(size_t index)
{
    return index == 0 ? precision_name(0) : NULL;
}

cli_option cli_narrow_option(cli_engine_flags *flags)
{
    return (cli_option){"precision", "TYPE",
                        "what the model's doubles become, inputs and outputs included",
                        .text = &flags->precision, .choice = narrow_name};
}

cli_option cli_dim_option(cli_engine_flags *flags)
{
    return (cli_option){"dim", "NAME=N", "bind a free extent; may be repeated",
                        .list = &flags->dims};
}

cli_option cli_weights_option(cli_engine_flags *flags)
{
    return (cli_option){"weights", "FILE",
                        "a safetensors file, in place of the one that the graph names",
                        .text = &flags->weights};
}

cli_option cli_allow_folder_option(cli_words *folders)
{
    return (cli_option){"allow-folder", "FOLDER",
                        "let the model name files in this folder too, and not only in its own; may "
                        "be repeated",
                        .list = folders};
}

cli_option cli_low_memory_option(cli_engine_flags *flags)
{
    return (cli_option){"low-memory", NULL,
                        "keep packed weights as small as the file's, at a cost in speed",
                        .flag = &flags->low_memory};
}

cli_option cli_threads_option(cli_engine_flags *flags)
{
    return (cli_option){"threads", "N",
                        "how many threads to use (0: one for each available processor)",
                        .number = &flags->threads};
}

cli_option cli_signature_option(cli_engine_flags *flags)
{
    return (cli_option){
        "signature", "NAME",
        "the signature to load, of a TFLite model that has several; acl-check lists them",
        .text = &flags->signature};
}

cli_option cli_state_option(cli_engine_flags *flags)
{
    return (cli_option){"state", "INPUT=OUTPUT",
                        "feed an output back into an input, from zeros; one * in each matches "
                        "many; may be repeated",
                        .list = &flags->states};
}

cli_option cli_fix_option(cli_engine_flags *flags)
{
    return (cli_option){"fix", "INPUT=VALUE",
                        "make an input a constant: a number, several with commas between, or a "
                        ".npy or .safetensors file; may be repeated",
                        .list = &flags->fixes};
}

cli_option cli_cut_option(cli_engine_flags *flags)
{
    return (cli_option){"cut", "NAME",
                        "make these values the only outputs, and drop what they do not need; may "
                        "be repeated",
                        .list = &flags->cuts};
}

/* ---- Pictures and results -------------------------------------------------------------------- */

static const char *kind_name(size_t index)
{
    static const char *const names[] = {"classes", "boxes", "mask", "picture"};
    return index < ACL_COUNT(names) ? names[index] : NULL;
}

/* Each sets the key of its own name. */
static const cli_option image_keys[CLI_IMAGE_KEYS] = {
    {"size", "WxH", "its width and height, where the model leaves them free"},
    {"fit", "HOW", "how a picture fills the input: stretch, crop or letterbox"},
    {"resize", "N", "the shorter side before a crop"},
    {"align", "WHERE", "where a letterbox puts the picture: center or top_left"},
    {"fill", "BYTES", "the colour of a letterbox's border"},
    {"filter", "NAME", "bilinear, bicubic or nearest"},
    {"like", "LIBRARY", "whose resizing to match: pillow or opencv"},
    {"color", "ORDER", "rgb, bgr or gray"},
    {"layout", "ORDER", "of the input, where its shape leaves a doubt: nchw or nhwc"},
    {"range", "LOW,HIGH", "what bytes 0 and 255 become"},
    {"mean", "R,G,B", "what is then subtracted: one number, or one for each channel"},
    {"std", "R,G,B", "what that is divided by"},
};

static const cli_option result_keys[CLI_RESULT_KEYS] = {
    {"from", "NAME", "the output that holds the result, of several"},
    {"kind", "KIND", "what it holds", .choice = kind_name},
    {"decode", "HOW",
     "how boxes are written: corners, centers, yolov5, yolov8, yolox, ssd or mediapipe"},
    {"scores", "NAME", "the output that holds the boxes' scores"},
    {"threshold", "SCORE", "the least score of a box, or of a mask's one channel"},
    {"iou", "SHARE", "the most that two boxes of a class may overlap"},
};

typedef ACL_LIST(cli_option) option_table;

static void add(option_table *table, cli_option option)
{
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->items[i].name, option.name) == 0)
            return;
    ACL_PUSH(cli_scratch(), *table, option);
}

static void add_keys(option_table *table, const cli_option *keys, const char **values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cli_option option = keys[i];
        option.text = &values[i];
        add(table, option);
    }
}

bool cli_parse_with_pictures(const cli_command *command, cli_picture_flags *flags, int argc,
                             char **argv, cli_words *operands, cli_status *status)
{
    option_table table = {0};
    for (size_t i = 0; i < command->option_count; i++)
        add(&table, command->options[i]);
    add(&table, (cli_option){"preset", "NAME", "a family's preprocessing and kind of output",
                             .text = &flags->preset, .choice = acl_preset_name});
    add(&table, (cli_option){"input", "NAME",
                             "the input that takes the picture, of several; may be repeated",
                             .list = &flags->inputs});
    add_keys(&table, image_keys, flags->image, CLI_IMAGE_KEYS);
    add_keys(&table, result_keys, flags->result, CLI_RESULT_KEYS);
    add(&table, (cli_option){"with", "KEY=VALUE",
                             "any other key of the boxes, the mask or the picture; may be repeated",
                             .list = &flags->with});
    add(&table, (cli_option){"labels", "FILE", "the names of the classes, one on each line",
                             .text = &flags->labels});
    add(&table, (cli_option){"softmax", NULL, "show a classifier's scores as probabilities",
                             .flag = &flags->softmax});

    cli_command whole = *command;
    whole.options = table.items;
    whole.option_count = table.count;
    return cli_parse(&whole, argc, argv, operands, status);
}

/* Keys are judged when the model is loaded, so a setter can only run out of memory. */
static void require(acl_status status)
{
    if (status != ACL_OK)
        cli_need(NULL);
}

static cli_status set_picture_options(const cli_picture_flags *flags, acl_options *options)
{
    if (flags->preset)
        require(acl_options_set_preset(options, flags->preset));
    if (flags->labels)
        require(acl_options_set_labels(options, flags->labels));
    if (flags->softmax)
        require(acl_options_set_result_key(options, "softmax", "true"));
    for (size_t i = 0; i < flags->inputs.count; i++)
        require(acl_options_set_image_key(options, "input", flags->inputs.items[i]));
    for (size_t i = 0; i < CLI_IMAGE_KEYS; i++)
        if (flags->image[i])
            require(acl_options_set_image_key(options, image_keys[i].name, flags->image[i]));
    for (size_t i = 0; i < CLI_RESULT_KEYS; i++)
        if (flags->result[i])
            require(acl_options_set_result_key(options, result_keys[i].name, flags->result[i]));
    for (size_t i = 0; i < flags->with.count; i++) {
        const char *pair = flags->with.items[i], *equals = strchr(pair, '=');
        if (!equals)
            return cli_usage_error("--with takes KEY=VALUE, as in --with strides=8,16");
        char *key = acl_copy_string(cli_scratch(), pair, (size_t)(equals - pair));
        require(acl_options_set_result_key(options, key, equals + 1));
    }
    return CLI_DONE;
}

/* ---- The library's options ------------------------------------------------------------------- */

/* The outcome of a setter. */
static cli_status accepted(acl_status status, const char *option)
{
    if (status == ACL_OK)
        return CLI_DONE;
    if (status == ACL_BAD_ARGUMENT)
        return cli_usage_error("the value of --%s is out of range", option);
    return cli_error("--%s: %s", option, acl_status_name(status));
}

static cli_status set_dim(acl_options *options, const char *binding)
{
    const char *equals = strrchr(binding, '=');
    int64_t extent;
    if (!equals || equals == binding || !cli_parse_number(equals + 1, 0, INT64_MAX, &extent))
        return cli_usage_error("--dim takes a name and a whole number, as in batch=4, not '%s'",
                               binding);
    char *name = acl_copy_string(cli_scratch(), binding, (size_t)(equals - binding));
    return accepted(acl_options_set_dim(options, name, extent), "dim");
}

/* The name before the first `=`, which is moved past; NULL if either side is empty. */
static const char *take_name(const char **pair)
{
    const char *start = *pair, *equals = strchr(start, '=');
    if (!equals || equals == start || !equals[1])
        return NULL;
    *pair = equals + 1;
    return acl_copy_string(cli_scratch(), start, (size_t)(equals - start));
}

static cli_status add_state(acl_options *options, const char *pair)
{
    const char *output = pair, *input = take_name(&output);
    const acl_status status = acl_options_add_state(options, input, output);
    if (status != ACL_BAD_ARGUMENT)
        return accepted(status, "state");
    return cli_usage_error("--state takes INPUT=OUTPUT, with one * in each name or in neither, as "
                           "in 'past.*=present.*', not '%s'",
                           pair);
}

/* One number, or a list with or without brackets: i64 if all are whole, and otherwise f64. True and
 * false are 1 and 0. */
static bool parse_numbers(const char *text, acl_tensor *tensor)
{
    const size_t length = strlen(text);
    const bool has_brackets = text[0] == '[' && text[length - 1] == ']';
    char *rest =
        acl_copy_string(cli_scratch(), text + has_brackets, length - (has_brackets ? 2 : 0));
    int64_t *integers = ACL_NEW_ARRAY(cli_scratch(), int64_t, length);
    double *reals = ACL_NEW_ARRAY(cli_scratch(), double, length);
    bool are_whole = true;
    size_t count = 0;
    for (rest = *rest ? rest : NULL; rest; count++) {
        char *word = rest + strspn(rest, " "), *end = word + strcspn(word, ",");
        rest = *end ? end + 1 : NULL;
        while (end > word && end[-1] == ' ')
            end--;
        *end = '\0';
        bool flag;
        double real;
        if (acl_parse_int(word, &integers[count]))
            real = (double)integers[count];
        else if (acl_parse_bool(word, &flag))
            real = (double)(integers[count] = flag);
        else if (acl_parse_float(word, &real))
            are_whole = false;
        else
            return false;
        reals[count] = real;
    }
    *tensor = (acl_tensor){.type = are_whole ? ACL_I64 : ACL_F64,
                           .rank = has_brackets || count != 1,
                           .shape = {(int64_t)count},
                           .data = are_whole ? (void *)integers : reals};
    return true;
}

/* The file's tensor of the input's name, or else its only one. */
static cli_status fix_from_file(acl_options *options, const char *input, const char *path)
{
    acl_report *report = cli_need(acl_report_create());
    acl_tensor_file *file = NULL;
    cli_status status = cli_settle(acl_tensor_file_load(path, &file, report), report, path);
    const size_t count = acl_tensor_file_count(file);
    const acl_tensor *tensor = NULL;
    for (size_t i = 0; i < count; i++)
        if (count == 1 || strcmp(acl_tensor_file_tensor(file, i)->name, input) == 0)
            tensor = acl_tensor_file_tensor(file, i);
    if (tensor)
        status = accepted(acl_options_fix_input(options, input, tensor), "fix");
    else if (status == CLI_DONE)
        status =
            cli_error("--fix: '%s' has %zu tensors, and none is named '%s'", path, count, input);
    acl_tensor_file_destroy(file);
    acl_report_destroy(report);
    return status;
}

static cli_status fix_input(acl_options *options, const char *pair)
{
    const char *value = pair, *input = take_name(&value);
    acl_tensor numbers;
    if (input && parse_numbers(value, &numbers))
        return accepted(acl_options_fix_input(options, input, &numbers), "fix");
    if (input && (acl_ends_with(value, ".npy") || acl_ends_with(value, ".safetensors") ||
                  access(value, F_OK) == 0))
        return fix_from_file(options, input, value);
    return cli_usage_error("--fix takes an input's name and a number, a list of them or a tensor "
                           "file, as in sr=16000, size=480,640 or mask=mask.npy, not '%s'",
                           pair);
}

static cli_status set_edits(acl_options *options, const cli_engine_flags *flags)
{
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < flags->states.count && status == CLI_DONE; i++)
        status = add_state(options, flags->states.items[i]);
    for (size_t i = 0; i < flags->fixes.count && status == CLI_DONE; i++)
        status = fix_input(options, flags->fixes.items[i]);
    for (size_t i = 0; i < flags->cuts.count && status == CLI_DONE; i++)
        status = accepted(acl_options_add_cut(options, flags->cuts.items[i]), "cut");
    return status;
}

static cli_status set_all(acl_options *options, const cli_engine_flags *flags)
{
    const struct {
        const char *option, *value;
        acl_status (*set)(acl_options *, const char *);
    } texts[] = {
        {"backend", flags->backend, acl_options_set_backend},
        {"device", flags->device, acl_options_set_device},
        {"precision", flags->precision, acl_options_set_precision},
        {"signature", flags->signature, acl_options_set_signature},
        {"tuning", flags->tuning, acl_options_set_tuning},
        {"isa", flags->isa, acl_options_set_isa},
        {"target", flags->target, acl_options_set_target},
        {"weights", flags->weights, acl_options_set_weights},
    };
    if (flags->weights && flags->random_weights)
        return cli_usage_error("give --weights or --random-weights, not both");

    acl_options_set_fallback(options, !flags->no_fallback);
    acl_options_set_simplify(options, !flags->no_simplify);
    acl_options_set_random_weights(options, flags->random_weights);
    acl_options_set_range_checks(options, !flags->no_range_checks);
    acl_options_set_low_memory(options, flags->low_memory);
    acl_options_set_profile(options, flags->profile);
    cli_status status = accepted(acl_options_set_threads(options, flags->threads), "threads");
    for (size_t i = 0; i < ACL_COUNT(texts) && status == CLI_DONE; i++)
        if (texts[i].value)
            status = accepted(texts[i].set(options, texts[i].value), texts[i].option);
    for (size_t i = 0; i < flags->dims.count && status == CLI_DONE; i++)
        status = set_dim(options, flags->dims.items[i]);
    for (size_t i = 0; i < flags->dumps.count && status == CLI_DONE; i++)
        status = accepted(acl_options_add_output(options, flags->dumps.items[i]), "dump");
    for (size_t i = 0; i < flags->allowed_folders.count && status == CLI_DONE; i++)
        status = accepted(acl_options_allow_folder(options, flags->allowed_folders.items[i]),
                          "allow-folder");
    if (status == CLI_DONE)
        status = set_edits(options, flags);
    return status == CLI_DONE ? set_picture_options(&flags->pictures, options) : status;
}

cli_status cli_engine_options(const cli_engine_flags *flags, acl_options **options)
{
    *options = cli_need(acl_options_create());
    cli_status status = set_all(*options, flags);
    if (status != CLI_DONE) {
        acl_options_destroy(*options);
        *options = NULL;
    }
    return status;
}
