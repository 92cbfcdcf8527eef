/* TFLite_Detection_PostProcess, whose options are a flexbuffer. */

#include "formats/tflite/table.h"

static double required(acl_tflite_call *call, const char *key)
{
    double number = 0;
    if (!acl_flex_number(call->custom_options, key, &number))
        acl_tflite_refuse(call, "its options lack the number '%s'", key);
    return number;
}

static void copy_count(acl_tflite_call *call, acl_tflite_tensor *y, const char *ours,
                       const char *theirs)
{
    double number = required(call, theirs);
    if (!(number >= 1 && number <= INT32_MAX))
        acl_tflite_refuse(call, "its option '%s' is %g, but must be a count", theirs, number);
    else
        acl_tflite_with(y, ours, (int64_t)number);
}

acl_tflite_tensor *acl_tflite_detection(acl_tflite_call *call)
{
    acl_tflite_tensor *y = acl_tflite_plain(call);
    double regular = 0, unused;
    acl_flex_number(call->custom_options, "use_regular_nms", &regular);
    acl_tflite_with(y, "per_class", regular != 0);
    copy_count(call, y, "max_detections", "max_detections");
    copy_count(call, y, "classes", "num_classes");
    copy_count(call, y, "classes_per_detection", "max_classes_per_detection");
    if (regular != 0 && acl_flex_number(call->custom_options, "detections_per_class", &unused))
        copy_count(call, y, "detections_per_class", "detections_per_class");
    acl_import_float(y->node, "threshold", (float)required(call, "nms_score_threshold"));
    acl_import_float(y->node, "iou", (float)required(call, "nms_iou_threshold"));

    static const char *const keys[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    double scales[ACL_COUNT(keys)];
    for (size_t i = 0; i < ACL_COUNT(keys); i++)
        scales[i] = (float)required(call, keys[i]);
    acl_node_set_floats(y->node, "scales", scales, ACL_COUNT(scales));
    return call->refused ? NULL : acl_tflite_give_all(call, y);
}
