/* Lists the flags for pictures and results, and hands them to the library as keys. */

#include "tools/common/picture_flags.h"

#include <stdlib.h>
#include <string.h>

static const char *kind_name(size_t index)
{
    static const char *const names[] = {"classes", "boxes", "mask", "picture"};
    return index < CLI_COUNT(names) ? names[index] : NULL;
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

typedef struct option_table {
    cli_option *rows;
    size_t count;
} option_table;

static void add(option_table *table, cli_option option)
{
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->rows[i].name, option.name) == 0)
            return;
    table->rows = cli_grow(table->rows, table->count, sizeof option);
    table->rows[table->count++] = option;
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
    whole.options = table.rows;
    whole.option_count = table.count;
    bool goes_on = cli_parse(&whole, argc, argv, operands, status);
    free(table.rows);
    return goes_on;
}

/* Keys are judged when the model is loaded, so a setter can only run out of memory. */
static void require(acl_status status)
{
    if (status != ACL_OK)
        cli_need(NULL);
}

cli_status cli_set_picture_options(const cli_picture_flags *flags, acl_options *options)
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
        char *key = cli_need(strndup(pair, (size_t)(equals - pair)));
        require(acl_options_set_result_key(options, key, equals + 1));
        free(key);
    }
    return CLI_DONE;
}

void cli_picture_flags_free(cli_picture_flags *flags)
{
    free(flags->inputs.items);
    free(flags->with.items);
}
