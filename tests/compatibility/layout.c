/* What a program that was compiled for the first release relies on. Add to it; never change it. */

#include <aclengine.h>

#define SAME(a, b) _Static_assert((a) == (b), #a " has changed")

SAME(ACL_MAX_RANK, 8);
SAME(ACL_FREE_EXTENT, -1); /* NOLINT(misc-redundant-expression) */

SAME(sizeof(acl_status), sizeof(int));
SAME(ACL_OK, 0);
SAME(ACL_INVALID, 1);
SAME(ACL_UNSUPPORTED, 2);
SAME(ACL_BAD_ARGUMENT, 3);
SAME(ACL_FILE_ERROR, 4);
SAME(ACL_OUT_OF_MEMORY, 5);
SAME(ACL_DEVICE_ERROR, 6);
SAME(ACL_CANCELLED, 7);

SAME(sizeof(acl_severity), sizeof(int));
SAME(ACL_SEVERITY_ERROR, 0);
SAME(ACL_SEVERITY_WARNING, 1);
SAME(ACL_SEVERITY_NOTE, 2);

SAME(sizeof(acl_type), sizeof(int));
SAME(ACL_F32, 0);
SAME(ACL_F16, 1);
SAME(ACL_I8, 2);
SAME(ACL_U8, 3);
SAME(ACL_I16, 4);
SAME(ACL_U16, 5);
SAME(ACL_I32, 6);
SAME(ACL_U32, 7);
SAME(ACL_I64, 8);
SAME(ACL_BOOL, 9);
SAME(ACL_F64, 10);

SAME(sizeof(acl_pixel_format), sizeof(int));
SAME(ACL_PIXELS_GRAY, 0);
SAME(ACL_PIXELS_RGB, 1);
SAME(ACL_PIXELS_BGR, 2);
SAME(ACL_PIXELS_RGBA, 3);
SAME(ACL_PIXELS_BGRA, 4);

SAME(sizeof(acl_yuv_space), sizeof(int));
SAME(ACL_YUV_BT601, 0);
SAME(ACL_YUV_BT601_FULL, 1);
SAME(ACL_YUV_BT709, 2);
SAME(ACL_YUV_BT709_FULL, 3);

SAME(sizeof(acl_output_kind), sizeof(int));
SAME(ACL_OUTPUT_TENSOR, 0);
SAME(ACL_OUTPUT_CLASSES, 1);
SAME(ACL_OUTPUT_BOXES, 2);
SAME(ACL_OUTPUT_MASK, 3);
SAME(ACL_OUTPUT_PICTURE, 4);

/* Offsets differ between machines, so each structure is held against a copy of its first form. */
#define FIELD(type, name)                                                                          \
    _Static_assert(offsetof(acl_##type, name) == offsetof(struct first_##type, name) &&            \
                       __builtin_types_compatible_p(__typeof__(((acl_##type *)0)->name),           \
                                                    __typeof__(((struct first_##type *)0)->name)), \
                   "acl_" #type "." #name " has changed")

struct first_diagnostic {
    acl_severity severity;
    const char *file;
    int line, column;
    const char *node;
    const char *message;
    const char *text;
    const char *color_text;
};
FIELD(diagnostic, severity);
FIELD(diagnostic, file);
FIELD(diagnostic, line);
FIELD(diagnostic, column);
FIELD(diagnostic, node);
FIELD(diagnostic, message);
FIELD(diagnostic, text);
FIELD(diagnostic, color_text);

struct first_tensor {
    const char *name;
    acl_type type;
    int rank;
    int64_t shape[ACL_MAX_RANK];
    size_t count;
    size_t bytes;
    void *data;
    size_t scale_count;
    const float *scales;
    const int32_t *zero_points;
    int channel_axis;
    const char *extent_names[ACL_MAX_RANK];
    bool is_sized_by_run;
};
FIELD(tensor, name);
FIELD(tensor, type);
FIELD(tensor, rank);
FIELD(tensor, shape);
FIELD(tensor, count);
FIELD(tensor, bytes);
FIELD(tensor, data);
FIELD(tensor, scale_count);
FIELD(tensor, scales);
FIELD(tensor, zero_points);
FIELD(tensor, channel_axis);
FIELD(tensor, extent_names);
FIELD(tensor, is_sized_by_run);

struct first_device_info {
    const char *name;
    const char *platform;
    const char *driver;
    bool is_cpu;
    int compute_units;
    uint64_t memory_bytes;
};
FIELD(device_info, name);
FIELD(device_info, platform);
FIELD(device_info, driver);
FIELD(device_info, is_cpu);
FIELD(device_info, compute_units);
FIELD(device_info, memory_bytes);

struct first_node_info {
    const char *name;
    const char *op;
    int line;
    size_t input_count;
    const char *const *inputs;
    size_t result_count;
    const acl_tensor *const *results;
    int64_t parameters;
    int64_t multiply_adds;
    const char *backend;
    const char *reason;
    bool takes_mask;
};
FIELD(node_info, name);
FIELD(node_info, op);
FIELD(node_info, line);
FIELD(node_info, input_count);
FIELD(node_info, inputs);
FIELD(node_info, result_count);
FIELD(node_info, results);
FIELD(node_info, parameters);
FIELD(node_info, multiply_adds);
FIELD(node_info, backend);
FIELD(node_info, reason);
FIELD(node_info, takes_mask);

struct first_step_info {
    size_t node_count;
    const char *const *nodes;
    const char *backend;
    const char *algorithm;
    int64_t multiply_adds;
    double mean_milliseconds;
    double last_start_milliseconds, last_milliseconds;
};
FIELD(step_info, node_count);
FIELD(step_info, nodes);
FIELD(step_info, backend);
FIELD(step_info, algorithm);
FIELD(step_info, multiply_adds);
FIELD(step_info, mean_milliseconds);
FIELD(step_info, last_start_milliseconds);
FIELD(step_info, last_milliseconds);

struct first_io_buffer {
    void *data;
    size_t bytes;
    bool may_spill;
};
FIELD(io_buffer, data);
FIELD(io_buffer, bytes);
FIELD(io_buffer, may_spill);
SAME(sizeof(acl_io_buffer), sizeof(struct first_io_buffer)); /* callers make arrays of these */

struct first_class {
    size_t index;
    const char *label;
    float score;
};
FIELD(class, index);
FIELD(class, label);
FIELD(class, score);
SAME(sizeof(acl_class), sizeof(struct first_class)); /* callers make arrays of these */

struct first_detection {
    size_t index;
    const char *label;
    float score;
    float left, top, right, bottom;
};
FIELD(detection, index);
FIELD(detection, label);
FIELD(detection, score);
FIELD(detection, left);
FIELD(detection, top);
FIELD(detection, right);
FIELD(detection, bottom);

struct first_segment {
    size_t index;
    const char *label;
    uint64_t pixels;
};
FIELD(segment, index);
FIELD(segment, label);
FIELD(segment, pixels);

struct first_custom_node {
    const char *name;
    void *context, *state;
    size_t input_count, output_count, attribute_count;
    const acl_tensor *const *inputs;
    acl_tensor *const *outputs;
    const acl_tensor *const *attributes;
};
FIELD(custom_node, name);
FIELD(custom_node, context);
FIELD(custom_node, state);
FIELD(custom_node, input_count);
FIELD(custom_node, output_count);
FIELD(custom_node, attribute_count);
FIELD(custom_node, inputs);
FIELD(custom_node, outputs);
FIELD(custom_node, attributes);

struct first_custom_op {
    size_t size;
    const char *name;
    void *context;
    acl_status (*infer)(acl_custom_node *node);
    acl_status (*create)(acl_custom_node *node);
    acl_status (*run)(acl_custom_node *node);
    void (*destroy)(acl_custom_node *node);
};
FIELD(custom_op, size);
FIELD(custom_op, name);
FIELD(custom_op, context);
FIELD(custom_op, infer);
FIELD(custom_op, create);
FIELD(custom_op, run);
FIELD(custom_op, destroy);
