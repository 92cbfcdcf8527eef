/* The flags that fill in a model's ends. */

#include "tools/import/ends.h"

#include <string.h>

import_ends import_no_ends(void)
{
    return (import_ends){
        .image =
            {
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
            },
        .result =
            {
                {"decode", "HOW",
                 "how boxes are written: corners, centers, yolov5, yolov8, yolox, ssd or "
                 "mediapipe"},
                {"scores", "NAME", "the output that holds the boxes' scores"},
                {"threshold", "SCORE", "the least score of a box, or of a mask's one channel"},
                {"iou", "SHARE", "the most that two boxes of a class may overlap"},
            },
    };
}

static const char *kind_name(size_t index)
{
    static const char *const names[] = {"classes", "boxes", "mask", "picture"};
    return index < CLI_COUNT(names) ? names[index] : NULL;
}

static cli_option *list_keys(cli_option *next, import_key *keys, size_t count)
{
    for (import_key *key = keys; key < keys + count; key++)
        *next++ = (cli_option){key->name, key->argument, key->help, .text = &key->value};
    return next;
}

void import_list_end_options(import_ends *ends, cli_option options[IMPORT_END_OPTIONS])
{
    cli_option *next = options;
    *next++ = (cli_option){"preset", "NAME", "a family's preprocessing and kind of output",
                           .text = &ends->preset, .choice = import_preset_name};
    *next++ = (cli_option){"input", "NAME", "the input that takes the picture, of several",
                           .text = &ends->input};
    *next++ = (cli_option){"size", "WxH", "its width and height, where the model leaves them free",
                           .text = &ends->size};
    next = list_keys(next, ends->image, IMPORT_IMAGE_KEYS);
    *next++ = (cli_option){"from", "NAME", "the output that holds the result, of several",
                           .text = &ends->from};
    *next++ =
        (cli_option){"kind", "KIND", "what it holds", .text = &ends->kind, .choice = kind_name};
    *next++ = (cli_option){"labels", "FILE", "the names of its classes, one on each line",
                           .text = &ends->labels};
    *next++ = (cli_option){"softmax", NULL, "show a classifier's scores as probabilities",
                           .flag = &ends->softmax};
    next = list_keys(next, ends->result, IMPORT_RESULT_KEYS);
    *next = (cli_option){"with", "KEY=VALUE",
                         "any other key of the boxes, the mask or the picture; may be repeated",
                         .list = &ends->with};
}

const char *import_key_value(const import_key *keys, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (keys[i].value && (!name || strcmp(keys[i].name, name) == 0))
            return keys[i].value;
    return NULL;
}

const char *import_key_text(acl_arena *arena, const char *name, const char *value)
{
    if (value[0] == '[')
        return acl_format(arena, "%s: %s", name, value);
    if (strchr(value, ',') && strchr("+-.0123456789", value[0]))
        return acl_format(arena, "%s: [%s]", name, value);
    ACL_LIST(char) quoted = {0}; /* the name of a value may hold anything */
    for (const char *c = value; *c; c++)
        for (int i = 0; i < (*c == '\'' ? 2 : 1); i++)
            ACL_PUSH(arena, quoted, *c);
    return acl_format(arena, "%s: '%.*s'", name, (int)quoted.count,
                      quoted.count ? quoted.items : "");
}
