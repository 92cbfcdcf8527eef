/* The table of presets, and the keys that override them, as the text of a graph file. */

#include "api/presets/presets.h"

#include <string.h>

#define TORCHVISION "range: [0, 1], mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]"
#define SIGNED "range: [-1, 1]"
#define ULTRALYTICS "fit: letterbox, fill: 114, like: opencv", "range: [0, 1]", 640, 640

static const acl_preset presets[] = {
    {"imagenet", "fit: crop", TORCHVISION, 224, 224, 0.875, .for_logits = "softmax: true"},
    {"inception", "fit: crop", SIGNED, 224, 224, 0.875, .for_logits = "softmax: true"},
    {"caffe", "fit: crop, color: bgr, like: opencv",
     "range: [0, 255], mean: [103.939, 116.779, 123.68]", 224, 224, 0.875,
     .for_logits = "softmax: true"},
    {"yolov5", ULTRALYTICS, .output = "boxes: {decode: yolov5}"},
    {"yolov8", ULTRALYTICS, .output = "boxes: {decode: yolov8, iou: 0.7}"},
    {"yolov10", ULTRALYTICS, .output = "boxes: {decode: corners, iou: 1}"},
    {"yolox", "fit: letterbox, align: top_left, fill: 114, color: bgr, like: opencv",
     "range: [0, 255]", 640, 640, .output = "boxes: {decode: yolox, threshold: 0.3}"},
    {"ssd", "like: opencv", SIGNED, 300, 300,
     .output = "boxes: {decode: ssd, background: 0, threshold: 0.5, iou: 0.6}",
     .for_logits = "boxes: {activation: sigmoid}"},
    {"ultraface", "like: opencv", "range: [0, 255], mean: 127, std: 128", 320, 240,
     .output = "boxes: {decode: corners, units: normalized, background: 0, threshold: 0.7, "
               "iou: 0.3}, labels: [background, face]"},
    {"blazeface", "fit: letterbox, like: opencv", SIGNED, 128, 128,
     .output = "boxes: {decode: mediapipe, threshold: 0.5, iou: 0.3}, labels: [face]",
     .for_logits = "boxes: {activation: sigmoid}"},
    {"deeplab", "fit: stretch", SIGNED, 513, 513, .output = "mask: true"},
    {"fcn", "fit: stretch", TORCHVISION, 520, 520, .output = "mask: true"},
};

const char *acl_preset_name(size_t index)
{
    return index < ACL_COUNT(presets) ? presets[index].name : NULL;
}

const acl_preset *acl_preset_find(const char *name)
{
    for (size_t i = 0; name && i < ACL_COUNT(presets); i++)
        if (strcmp(presets[i].name, name) == 0)
            return &presets[i];
    return NULL;
}

const char *acl_override_value(const acl_overrides *overrides, const char *key)
{
    for (size_t i = overrides->count; i-- > 0;)
        if (strcmp(overrides->items[i].key, key) == 0)
            return overrides->items[i].value;
    return NULL;
}

const char *acl_override_text(acl_arena *arena, const char *name, const char *value)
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

bool acl_misuse(acl_filling *filling, const char *message)
{
    filling->misused = true;
    return acl_report_error(filling->report, ACL_NOWHERE, "%s", message);
}
