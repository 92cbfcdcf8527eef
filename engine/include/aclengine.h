/* aclengine: neural-network inference on CPUs and GPUs.
 *
 * Load a model, create an executor for it, fill the inputs, run, and read the outputs:
 *
 *     acl_model_load("net.yaml", NULL, &model, report);
 *     acl_executor_create(model, NULL, &executor, report);
 *     acl_executor_set_input_image(executor, 0, 0, image, report);    or write the input's `data`
 *     acl_executor_run(executor, report);
 *     acl_executor_top_classes(executor, 0, 0, best, 5);              or read the output's `data`
 *
 * Build with `pkg-config --cflags --libs aclengine`, as C or as C++.
 *
 * - A model is immutable and may be shared by threads. An executor is used by one thread at a time.
 * - A function that can fail returns an acl_status and explains itself in the acl_report it is
 *   given, which may be NULL. On failure it leaves NULL in the handle it would have returned.
 * - Options may be NULL, for the defaults. Every acl_*_destroy takes NULL.
 * - A handle that is not const is the caller's to destroy. Inputs and outputs go by their index, in
 *   the graph's order; an `item` is an index into the batch.
 * - Structures that the library returns by pointer belong to the handle they came from, and live as
 *   long as it does. New releases may add fields at their ends, so never copy or allocate one.
 * - A function that takes an index returns NULL when it is out of range.
 * - The library never prints, exits or aborts, and does not depend on the locale. */

#ifndef ACLENGINE_H
#define ACLENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define ACL_API __attribute__((visibility("default")))
#else
#define ACL_API
#endif

/* The version of this header. A program written for it works with every later one. */
#define ACL_VERSION_MAJOR 0
#define ACL_VERSION_MINOR 1
#define ACL_VERSION_PATCH 0

/* The version of the library that is running, as "MAJOR.MINOR.PATCH". */
ACL_API const char *acl_version_string(void);

/* ---- Statuses and reports ------------------------------------------------------------------- */

typedef enum acl_status {
    ACL_OK = 0,
    ACL_INVALID = 1,       /* a model, picture or tensor is wrong, on every machine */
    ACL_UNSUPPORTED = 2,   /* valid, but not supported on this machine or back end */
    ACL_BAD_ARGUMENT = 3,  /* the call itself is wrong */
    ACL_FILE_ERROR = 4,    /* a file could not be read or written */
    ACL_OUT_OF_MEMORY = 5, /* memory or threads ran out */
    ACL_DEVICE_ERROR = 6,  /* a device or its driver failed */
    ACL_CANCELLED = 7,     /* the caller stopped a run */
} acl_status;

ACL_API const char *acl_status_name(acl_status status); /* in words: "out of memory" */

typedef enum acl_severity {
    ACL_SEVERITY_ERROR = 0,
    ACL_SEVERITY_WARNING = 1,
    ACL_SEVERITY_NOTE = 2, /* what the library chose or did; only a log gets these */
} acl_severity;

typedef struct acl_diagnostic {
    acl_severity severity;
    const char *file;       /* or NULL */
    int line, column;       /* from 1, in characters; 0 where there is none */
    const char *node;       /* or NULL */
    const char *message;    /* one line, without the place or the severity */
    const char *text;       /* as a compiler would print it, with the source line and a newline */
    const char *color_text; /* the same, with a terminal's colours */
} acl_diagnostic;

/* Collects the diagnostics of the calls that it is given to, until it is cleared. */
typedef struct acl_report acl_report;

ACL_API acl_report *acl_report_create(void); /* NULL if memory ran out */
ACL_API void acl_report_destroy(acl_report *report);
ACL_API void acl_report_clear(acl_report *report); /* its log stays */
ACL_API size_t acl_report_count(const acl_report *report);
ACL_API const acl_diagnostic *acl_report_diagnostic(const acl_report *report, size_t index);

/* Is called on the thread that was given the report, before that call returns. The diagnostic lasts
 * only until the log returns. A log must not use the report. */
typedef void acl_log(void *context, const acl_diagnostic *diagnostic);

/* A report with a log hands it each diagnostic, notes included, and keeps none. NULL removes it. */
ACL_API void acl_report_set_log(acl_report *report, acl_log *log, void *context);

/* ---- Tensors -------------------------------------------------------------------------------- */

#define ACL_MAX_RANK 8
/* An extent is the size of a dimension. A free one is dynamic: an executor can be reshaped. */
#define ACL_FREE_EXTENT (-1)

typedef enum acl_type {
    ACL_F32 = 0,
    ACL_F16 = 1,
    ACL_I8 = 2,
    ACL_U8 = 3,
    ACL_I16 = 4,
    ACL_U16 = 5,
    ACL_I32 = 6,
    ACL_U32 = 7,
    ACL_I64 = 8,
    ACL_BOOL = 9, /* one byte, 0 or 1 */
    ACL_F64 = 10,
} acl_type;

ACL_API const char *acl_type_name(acl_type type); /* as graphs spell it: "f32" */
ACL_API size_t acl_type_size(acl_type type);      /* in bytes */

/* A dense, row-major tensor. */
typedef struct acl_tensor {
    const char *name;
    acl_type type;
    int rank;
    int64_t shape[ACL_MAX_RANK]; /* ACL_FREE_EXTENT where a model or a plan cannot tell it yet */
    size_t count;                /* of elements */
    size_t bytes;
    void *data; /* NULL in a model or a plan */

    /* A quantised element q stands for scale * (q - zero_point). There are no scales if the tensor
     * is not quantised, one for all of it, or one for each index of channel_axis. */
    size_t scale_count;
    const float *scales;
    const int32_t *zero_points;
    int channel_axis;

    const char *extent_names[ACL_MAX_RANK]; /* of the free extents; otherwise NULL */
    /* Of an executor's output: each run gives it a shape, and may move its `data`. It may depend on
     * data or on state. Until the first run it is a guess, and empty where it depends on data. */
    bool is_sized_by_run;
} acl_tensor;

/* The number that element `index` stands for, whatever the type. NaN if it is out of range. */
ACL_API double acl_tensor_element(const acl_tensor *tensor, size_t index);

/* The tensors of a .safetensors file, or the one of a .npy file, whose name is empty. Their data
 * is read-only. */
typedef struct acl_tensor_file acl_tensor_file;

ACL_API acl_status acl_tensor_file_load(const char *path, acl_tensor_file **file,
                                        acl_report *report);
ACL_API void acl_tensor_file_destroy(acl_tensor_file *file);
ACL_API size_t acl_tensor_file_count(const acl_tensor_file *file);
ACL_API const acl_tensor *acl_tensor_file_tensor(const acl_tensor_file *file, size_t index);
/* Writes tensors, under names that differ, as a .safetensors file. Quantised ones are written as
 * their integers. */
ACL_API acl_status acl_tensor_file_save(const char *path, const acl_tensor *const *tensors,
                                        size_t count, acl_report *report);

/* ---- Pictures ------------------------------------------------------------------------------- */

/* A decoded PNG, JPEG, BMP or PNM picture, or a frame of the caller's. Threads may share one. */
typedef struct acl_image acl_image;

/* The format is detected from the content. The bytes are not needed afterwards. */
ACL_API acl_status acl_image_load(const char *path, acl_image **image, acl_report *report);
ACL_API acl_status acl_image_load_memory(const void *bytes, size_t size, acl_image **image,
                                         acl_report *report);

/* A byte for each channel, in this order. */
typedef enum acl_pixel_format {
    ACL_PIXELS_GRAY = 0,
    ACL_PIXELS_RGB = 1,
    ACL_PIXELS_BGR = 2,
    ACL_PIXELS_RGBA = 3,
    ACL_PIXELS_BGRA = 4,
} acl_pixel_format;

/* What luma and chroma mean. Luma runs from 16 to 235, or from 0 to 255 where it is full. */
typedef enum acl_yuv_space {
    ACL_YUV_BT601 = 0,
    ACL_YUV_BT601_FULL = 1,
    ACL_YUV_BT709 = 2,
    ACL_YUV_BT709_FULL = 3,
} acl_yuv_space;

/* These copy nothing: the picture shows whatever the pixels hold when it is used, so they must
 * outlive it. A stride is the bytes from one row to the next, or 0 for rows with no gaps. */
ACL_API acl_status acl_image_wrap(acl_pixel_format format, int width, int height,
                                  const void *pixels, size_t stride, acl_image **image,
                                  acl_report *report);
/* `chroma` has a U and then a V for every 2 by 2 pixels; an odd width or height is rounded up for
 * it. Most cameras, and OpenCV's COLOR_YUV2RGB_NV12, mean ACL_YUV_BT601. */
ACL_API acl_status acl_image_wrap_nv12(acl_yuv_space space, int width, int height, const void *luma,
                                       size_t luma_stride, const void *chroma, size_t chroma_stride,
                                       acl_image **image, acl_report *report);

ACL_API void acl_image_destroy(acl_image *image);
ACL_API int acl_image_width(const acl_image *image); /* as it is shown, after EXIF orientation */
ACL_API int acl_image_height(const acl_image *image);
/* Writes the picture as it is shown, in any of the formats, into acl_image_height() rows that are
 * `stride` bytes apart. Alpha is 255 if the picture has none. It allocates nothing. */
ACL_API acl_status acl_image_copy_pixels(const acl_image *image, acl_pixel_format format,
                                         void *pixels, size_t stride, acl_report *report);
/* Writes a PNG file. An existing file is replaced atomically. */
ACL_API acl_status acl_image_save(const acl_image *image, const char *path, acl_report *report);

/* ---- Devices -------------------------------------------------------------------------------- */

typedef struct acl_device_info {
    const char *name;
    const char *platform;
    const char *driver; /* its version */
    bool is_cpu;        /* it runs on the host's own processors, so "auto" never takes it */
    int compute_units;
    uint64_t memory_bytes;
} acl_device_info;

/* The OpenCL devices of all platforms. With none, the list is empty and a warning says why. */
typedef struct acl_device_list acl_device_list;

ACL_API acl_status acl_device_list_create(acl_device_list **list, acl_report *report);
ACL_API void acl_device_list_destroy(acl_device_list *list);
ACL_API size_t acl_device_list_count(const acl_device_list *list);
ACL_API const acl_device_info *acl_device_list_device(const acl_device_list *list, size_t index);

/* ---- Custom operators ----------------------------------------------------------------------- */

/* A node of a custom operator, as its callbacks see it. It lasts until the callback returns; the
 * one that `create` is given lasts until `destroy` returns. */
typedef struct acl_custom_node {
    const char *name;
    void *context; /* as it was registered */
    void *state;   /* `create` may set it, for `run` and `destroy`; no other executor shares it */
    size_t input_count, output_count, attribute_count;
    /* An input that is skipped is NULL. All have `data` in `run`, where it is read-only. So have
     * constants in `create`, and in `infer` those of up to 4096 elements that are at hand. */
    const acl_tensor *const *inputs;
    acl_tensor *const *outputs;
    /* Numbers are tensors of rank 0 or 1, and text is u8. A zero byte follows the data of each. */
    const acl_tensor *const *attributes;
} acl_custom_node;

/* The callbacks run on the host, on the thread that called the library, and at once for executors
 * on several threads. They may call the library, but not on the executor that calls them. They must
 * return: the library never jumps across them either. A status other than ACL_OK fails the call
 * that is under way. */
typedef struct acl_custom_op {
    size_t size;      /* sizeof(acl_custom_op), so that releases can add fields */
    const char *name; /* ONNX's "DOMAIN.OpType", TFLite's custom code, or a graph's `operator` */
    void *context;    /* must last as long as the models and their executors */
    /* Sets the type, rank and shape of each output, and any scales, which are copied. Each starts
     * as the first input is. It is called often, with trial shapes too. NULL leaves them so. */
    acl_status (*infer)(acl_custom_node *node);
    /* Optional. Called before an executor first runs the node, and anew when its shapes change. */
    acl_status (*create)(acl_custom_node *node);
    /* Writes all of the outputs, which overlap nothing. It is not called if they are all empty. */
    acl_status (*run)(acl_custom_node *node);
    /* Optional. Called once for each `create` that succeeded. */
    void (*destroy)(acl_custom_node *node);
} acl_custom_op;

/* NULL if the node has none of that name. */
ACL_API const acl_tensor *acl_custom_attribute(const acl_custom_node *node, const char *name);
/* Says, as printf would, why a callback is about to fail. It returns ACL_INVALID. */
ACL_API acl_status acl_custom_fail(acl_custom_node *node, const char *format, ...)
#if defined(__GNUC__)
    __attribute__((format(printf, 2, 3)))
#endif
    ;

/* ---- Options -------------------------------------------------------------------------------- */

/* Setters copy their arguments, and return ACL_BAD_ARGUMENT for a value that can never be right.
 * Options are read during the call that they are given to, and may be destroyed after it. */
typedef struct acl_options acl_options;

ACL_API acl_options *acl_options_create(void); /* NULL if memory ran out */
ACL_API void acl_options_destroy(acl_options *options);

/* Read when a model is loaded. */

/* A safetensors file to use in place of the one that the graph names. */
ACL_API acl_status acl_options_set_weights(acl_options *options, const char *path);
/* Open no weights file, and use seeded random weights: for timing a graph. */
ACL_API acl_status acl_options_set_random_weights(acl_options *options, bool enabled);
/* The files that a model names (weights, labels, external data) must lie in its own folder or below
 * it. This allows those in or below another folder too; "/" allows any. It may be repeated. */
ACL_API acl_status acl_options_allow_folder(acl_options *options, const char *folder);
/* Which of a TFLite model's signatures to load. By default, that of its first subgraph. */
ACL_API acl_status acl_options_set_signature(acl_options *options, const char *name);
/* Registers an operator. In an ONNX or TFLite model it replaces any of the engine's by that name.
 */
ACL_API acl_status acl_options_add_custom_op(acl_options *options, const acl_custom_op *op);

/* These three edit a model of any format, in this order. Each may be repeated. */

/* Makes state of an input: it starts as zeros, and each run leaves `output` in it for the next.
 * That is then no longer an output, unless none would remain. One `*` in each name matches any
 * text, as in ("past.*", "present.*"). */
ACL_API acl_status acl_options_add_state(acl_options *options, const char *input,
                                         const char *output);
/* Makes a constant of an input. Of the tensor, the type, rank, shape and data are read and copied.
 * Its elements must fit the input's type; for a quantised input they are the stored integers. It
 * has the input's shape, or is a flat list of the elements, or has rank 0 and fills the input. */
ACL_API acl_status acl_options_fix_input(acl_options *options, const char *input,
                                         const acl_tensor *value);
/* Makes the values that are named so the only outputs. What they do not need, inputs and state
 * included, is dropped before it can be refused. Names are as for acl_options_add_output(). */
ACL_API acl_status acl_options_add_cut(acl_options *options, const char *value);

/* An ONNX or TFLite file does not say how a picture becomes its input, or what its output holds.
 * These do, as acl-import's options do: a preset replaces what a graph says, and a key overrides
 * both. A value is text, with commas between the numbers of a list. If a key or a value would be
 * wrong for any model, loading fails with ACL_BAD_ARGUMENT. */

/* A family's preprocessing and kind of output, such as "imagenet" or "yolov8". */
ACL_API acl_status acl_options_set_preset(acl_options *options, const char *name);
/* A key of an input's `image`, as in ("range", "-1,1"); "size", as in "640x480", for a free width
 * and height; or "input", once for each input that takes pictures, where the shapes leave a doubt.
 */
ACL_API acl_status acl_options_set_image_key(acl_options *options, const char *key,
                                             const char *value);
/* "kind": "classes", "boxes", "mask" or "picture"; "from", the output that holds it; "softmax":
 * "true" or "false"; or a key of the boxes, the mask or the picture, as in ("decode", "yolox"). */
ACL_API acl_status acl_options_set_result_key(acl_options *options, const char *key,
                                              const char *value);
/* A file with the name of a class on each line. */
ACL_API acl_status acl_options_set_labels(acl_options *options, const char *path);

/* Read when an executor is created, or a model is checked. */

/* "auto" (the default), "cpu", "neon", "opencl" or "reference". A named back end gets every node
 * that it supports. */
ACL_API acl_status acl_options_set_backend(acl_options *options, const char *name);
/* Without fallback, it is an error if a node would run on another back end than the named one, or
 * under "auto" on the reference. It is enabled by default. */
ACL_API acl_status acl_options_set_fallback(acl_options *options, bool enabled);
/* The highest instruction set to use: "portable"; "avx2", "avxvnni", "avx512", "avx512vnni";
 * "neon", "dotprod" (which also allows fp16) or "i8mm". By default, the processor's best. */
ACL_API acl_status acl_options_set_isa(acl_options *options, const char *name);
/* 0, the default, is one for each core that the affinity mask and cgroup quota allow. */
ACL_API acl_status acl_options_set_threads(acl_options *options, int count);
/* The OpenCL device: its index in the list, or a part of its name. By default, the fastest GPU. */
ACL_API acl_status acl_options_set_device(acl_options *options, const char *device);
/* By default each tensor has the type that the model gives it. "f32" narrows f64 to f32, inputs and
 * outputs included; if a model is loaded with it, so it is for all of that model's executors. "f16"
 * does so too, and keeps f32 tensors other than inputs and outputs as f16 on the back ends that
 * gain by it. OpenCL still computes in f32. ARMv8.2 multiplies and accumulates short sums in f16,
 * and long ones in f32. */
ACL_API acl_status acl_options_set_precision(acl_options *options, const char *name);
/* A file from acl-tune, in place of the one in the cache folder. */
ACL_API acl_status acl_options_set_tuning(acl_options *options, const char *path);
/* Constant folding and operator fusion. It is enabled by default. */
ACL_API acl_status acl_options_set_simplify(acl_options *options, bool enabled);
/* Whether to avoid the algorithms whose packed weights are larger than the file's. It is slower. */
ACL_API acl_status acl_options_set_low_memory(acl_options *options, bool enabled);
/* Whether an index out of range, or an integer divisor of 0, fails a run. It is enabled by default,
 * but for random weights. Turn it off to time a model on random input. */
ACL_API acl_status acl_options_set_range_checks(acl_options *options, bool enabled);
/* Whether runs time each step; see acl_step_info. */
ACL_API acl_status acl_options_set_profile(acl_options *options, bool enabled);
/* Of the random operators: 0 by default. The same seed gives the same numbers, run after run. */
ACL_API acl_status acl_options_set_seed(acl_options *options, uint64_t seed);
/* Dynamic shapes: bind a free extent by its name. */
ACL_API acl_status acl_options_set_dim(acl_options *options, const char *name, int64_t extent);
/* Bind the free extents of an input by the shape of the tensor that it will be given. */
ACL_API acl_status acl_options_set_input_shape(acl_options *options, const char *input, int rank,
                                               const int64_t *shape);
/* Bind an input's free height and width, where nothing else does, by the picture it will get. */
ACL_API acl_status acl_options_set_input_shape_from_image(acl_options *options, const char *input,
                                                          const acl_image *image);
/* Adds an output of this name after the graph's own, unless there is one. It names any value: as
 * the graph does, as an imported file does, or by a block's use. Nothing is fused past it. */
ACL_API acl_status acl_options_add_output(acl_options *options, const char *value);
/* For acl_model_check: answer for this hardware rather than for the machine at hand. */
ACL_API acl_status acl_options_set_target(acl_options *options, const char *name);

/* Read when a result is decoded, in place of what the graph says. Both are from 0 to 1. */

/* The least score of a detection. */
ACL_API acl_status acl_options_set_threshold(acl_options *options, double score);
/* Of two boxes of one class whose intersection over union is above this, the worse is dropped. */
ACL_API acl_status acl_options_set_iou(acl_options *options, double iou);

/* What the setters above take, for help texts and menus: NULL past the last. */
ACL_API const char *acl_backend_name(size_t index);
ACL_API const char *acl_isa_name(size_t index);
ACL_API const char *acl_target_name(size_t index);
ACL_API const char *acl_preset_name(size_t index);

/* ---- Models --------------------------------------------------------------------------------- */

typedef struct acl_model acl_model;

/* Reads a model, whose format is detected from its content, and checks all that is known. */
ACL_API acl_status acl_model_load(const char *path, const acl_options *options, acl_model **model,
                                  acl_report *report);
/* The same from memory, with the contents of the safetensors file if the model needs one (or NULL
 * and 0). Both are copied. Such a model opens no file that it names. */
ACL_API acl_status acl_model_load_memory(const void *bytes, size_t size, const void *weights,
                                         size_t weights_size, const acl_options *options,
                                         acl_model **model, acl_report *report);
/* Executors keep what they need, so a model may be destroyed before them. */
ACL_API void acl_model_destroy(acl_model *model);

ACL_API size_t acl_model_input_count(const acl_model *model);
ACL_API const acl_tensor *acl_model_input(const acl_model *model, size_t index);
/* Its state: the values that last from one run of an executor to the next. */
ACL_API size_t acl_model_state_count(const acl_model *model);
ACL_API const acl_tensor *acl_model_state(const acl_model *model, size_t index);
/* Whether it has a random operator, so that each run depends on how many came before it. */
ACL_API bool acl_model_is_random(const acl_model *model);
/* A value in a loop or in a branch on data cannot be an output. If `name` is one, as
 * acl_options_add_output takes names, `*observed` is the name under which acl_executor_observe
 * shows it, and `*repeats` says whether it is in a loop. For any other name they are NULL and
 * false. */
ACL_API acl_status acl_model_find_inner_value(const acl_model *model, const char *name,
                                              const char **observed, bool *repeats,
                                              acl_report *report);
/* For judging a back end: a copy in which the reference rounds x to 8 bits wherever a layer says
 * `arithmetic: int8`. `*copy` is NULL if none does. Either model may be destroyed first. */
ACL_API acl_status acl_model_copy_rounding(const acl_model *model, acl_model **copy,
                                           acl_report *report);
ACL_API size_t acl_model_output_count(const acl_model *model);
ACL_API const char *acl_model_output_name(const acl_model *model, size_t index);
/* Other names of an input or an output, such as those in a TFLite signature: NULL past the last.
 * Whatever takes a name takes these too, unless something has one of them as its own name. */
ACL_API const char *acl_model_input_alias(const acl_model *model, size_t input, size_t index);
ACL_API const char *acl_model_output_alias(const acl_model *model, size_t output, size_t index);
/* The index of the one that has a name or an alias; SIZE_MAX if there is none. */
ACL_API size_t acl_model_find_input(const acl_model *model, const char *name);
ACL_API size_t acl_model_find_output(const acl_model *model, const char *name);
/* The signatures in its file, starting with the one that was loaded: NULL past the last. */
ACL_API const char *acl_model_signature(const acl_model *model, size_t index);
/* The paths of its files: the graph, its weights and its labels. Where options replace the weights,
 * the graph's own are listed too, if they could have been opened. */
ACL_API size_t acl_model_file_count(const acl_model *model);
ACL_API const char *acl_model_file(const acl_model *model, size_t index);

/* ---- Plans: what would run, where, and in how much memory ----------------------------------- */

/* A node as it was written, with its blocks expanded. */
typedef struct acl_node_info {
    const char *name;
    const char *op;
    int line; /* 0 where the format has no lines */
    size_t input_count;
    const char *const *inputs; /* the values that it reads, but for constants */
    size_t result_count;
    const acl_tensor *const *results; /* an entry is NULL if it could not be inferred */
    int64_t parameters;               /* elements of the constants that it is the first to read */
    int64_t multiply_adds;
    const char *backend; /* NULL if it needs no step, or if nothing could be selected */
    const char *reason;  /* why it is there, or why it needs no step; NULL if not selected */
    bool takes_mask;     /* it reads minus infinity as a mask, as softmax and attention do */
} acl_node_info;

/* One step of a run: a node, several fused nodes, or a change of layout. */
typedef struct acl_step_info {
    size_t node_count;
    const char *const *nodes; /* the names of the nodes that it stands for, or serves */
    const char *backend;
    const char *algorithm; /* NULL in a plan from acl_model_check */
    int64_t multiply_adds;
    /* Under acl_options_set_profile: its mean time over the executor's runs; and in the last run,
     * how long after the run's start it began, and how long it took. */
    double mean_milliseconds;
    double last_start_milliseconds, last_milliseconds;
} acl_step_info;

typedef struct acl_plan acl_plan;

/* Does all that loading a model and creating an executor would check, without touching a device or
 * allocating activations. Unbound extents take their defaults, a free batch is taken as 1, and a
 * warning says what could not be checked. Unlike other functions it gives a plan on failure too,
 * whenever the graph could be read, with all that could be inferred. */
ACL_API acl_status acl_model_check(const char *path, const acl_options *options, acl_plan **plan,
                                   acl_report *report);
ACL_API void acl_plan_destroy(acl_plan *plan);

ACL_API size_t acl_plan_input_count(const acl_plan *plan);
ACL_API const acl_tensor *acl_plan_input(const acl_plan *plan, size_t index);
/* Each state as it starts, and the name of the value that a run leaves in it. */
ACL_API size_t acl_plan_state_count(const acl_plan *plan);
ACL_API const acl_tensor *acl_plan_state(const acl_plan *plan, size_t index);
ACL_API const char *acl_plan_state_next(const acl_plan *plan, size_t index);
ACL_API size_t acl_plan_output_count(const acl_plan *plan);
ACL_API const char *acl_plan_output_name(const acl_plan *plan, size_t index);
/* The name of the value that the output shows. */
ACL_API const char *acl_plan_output_source(const acl_plan *plan, size_t index);
/* As a model's. */
ACL_API const char *acl_plan_input_alias(const acl_plan *plan, size_t input, size_t index);
ACL_API const char *acl_plan_output_alias(const acl_plan *plan, size_t output, size_t index);
ACL_API const char *acl_plan_signature(const acl_plan *plan, size_t index);
ACL_API size_t acl_plan_node_count(const acl_plan *plan);
ACL_API const acl_node_info *acl_plan_node(const acl_plan *plan, size_t index);
ACL_API size_t acl_plan_step_count(const acl_plan *plan);
ACL_API const acl_step_info *acl_plan_step(const acl_plan *plan, size_t index);
ACL_API uint64_t acl_plan_weight_bytes(const acl_plan *plan);
/* The peak memory of inputs, intermediate values and outputs; 0 if it could not be planned. */
ACL_API uint64_t acl_plan_peak_bytes(const acl_plan *plan);
/* The name of the most advanced instruction set that the cpu back end may use. */
ACL_API const char *acl_plan_isa(const acl_plan *plan);
ACL_API int acl_plan_thread_count(const acl_plan *plan);
/* The name of the device that some step runs on, or NULL; and the peak memory of values there. */
ACL_API const char *acl_plan_device(const acl_plan *plan);
ACL_API uint64_t acl_plan_device_peak_bytes(const acl_plan *plan);

/* ---- Executors ------------------------------------------------------------------------------ */

/* A model prepared for shapes and back ends. */
typedef struct acl_executor acl_executor;

/* Free extents are bound by the options, then by the graph's defaults; a free batch is then 1.
 * Under "auto", a device that fails here is not used, and a warning says why. */
ACL_API acl_status acl_executor_create(const acl_model *model, const acl_options *options,
                                       acl_executor **executor, acl_report *report);
/* Another executor with the same shapes and programs, its own inputs, outputs and threads, and a
 * fresh state. If those shapes suit only a state that has grown, it has the first ones. The
 * original may be running, but not being reshaped, and either may be destroyed first. */
ACL_API acl_status acl_executor_clone(const acl_executor *original, acl_executor **clone,
                                      acl_report *report);
/* Another executor of the same model, made as by acl_executor_create with these options: no option
 * is inherited. All executors of a model share their packed weights wherever the algorithm is the
 * same. Either may be destroyed first, and the model need not have been kept. */
ACL_API acl_status acl_executor_derive(const acl_executor *original, const acl_options *options,
                                       acl_executor **derived, acl_report *report);
ACL_API void acl_executor_destroy(acl_executor *executor);

/* Binds the free extents again, as acl_executor_create does; no other option is read. It takes
 * microseconds, and packs no weights. An input whose shape stays keeps its contents. Any other
 * input or output leaves the caller's buffer, and must be filled or made again; read each one's
 * `data` anew. After a failure the executor has the shapes that it had. */
ACL_API acl_status acl_executor_reshape(acl_executor *executor, const acl_options *options,
                                        acl_report *report);
/* The same, with every input's shape in one array, in place of any in the options: the first
 * input's rank and then its extents, then the second's, and so on. */
ACL_API acl_status acl_executor_reshape_inputs(acl_executor *executor, const acl_options *options,
                                               const int64_t *shapes, acl_report *report);
/* Starts the state again, and the random numbers. */
ACL_API acl_status acl_executor_reset(acl_executor *executor, acl_report *report);

/* What it points to lasts until a reshape, or a run that changes a shape. Parts of a graph whose
 * shapes depend on data have steps once a run has reached them. NULL if memory ran out. */
ACL_API const acl_plan *acl_executor_plan(const acl_executor *executor);
/* The host memory of the weights, as they are packed. Clones share it. */
ACL_API uint64_t acl_executor_packed_weight_bytes(const acl_executor *executor);
/* The host memory that runs write: the plan's arena, and the scratch memory of the algorithms. */
ACL_API uint64_t acl_executor_arena_bytes(const acl_executor *executor);

/* Inputs start as zeros, may be written through `data`, and keep their contents across runs. */
ACL_API size_t acl_executor_input_count(const acl_executor *executor);
ACL_API const acl_tensor *acl_executor_input(const acl_executor *executor, size_t index);
/* Copies a tensor of the input's shape and type; one float type is converted to another. */
ACL_API acl_status acl_executor_set_input_tensor(acl_executor *executor, size_t input,
                                                 const acl_tensor *tensor, acl_report *report);
/* Preprocesses a picture, as the input's `image` key says, into one item of its batch. It is
 * ACL_BAD_ARGUMENT if the range is unknown, as that of an ONNX or TFLite model's float input is
 * unless the model was loaded with a preset or a "range". */
ACL_API acl_status acl_executor_set_input_image(acl_executor *executor, size_t input, size_t item,
                                                const acl_image *image, acl_report *report);

/* Makes runs read an input from the caller's memory, or write an output to it, with no copy. The
 * tensor's `data` then points there. The memory must be aligned to the type, hold the tensor's
 * `bytes`, and last until it is replaced; an output's must overlap no other. A run fails
 * if an output that it sizes does not fit. A run never writes to
 * an input. NULL goes back to the executor's own memory. These allocate nothing. */
ACL_API acl_status acl_executor_set_input_buffer(acl_executor *executor, size_t input, void *data,
                                                 size_t bytes, acl_report *report);
ACL_API acl_status acl_executor_set_output_buffer(acl_executor *executor, size_t output, void *data,
                                                  size_t bytes, acl_report *report);

/* Returns when the outputs are on the host. It allocates nothing, unless a shape depends on data or
 * state, or it fails: with ACL_INVALID for an index out of range, an integer divisor of 0, or a
 * size from data that does not fit; or because a device does. The outputs then mean nothing, the
 * state is as it was, and the executor can run again. */
ACL_API acl_status acl_executor_run(acl_executor *executor, acl_report *report);

/* The caller allocates these, so no release adds a field. */
typedef struct acl_io_buffer {
    void *data; /* NULL for the executor's own memory */
    size_t bytes;
    /* For an output that the run sizes. If its `bytes` turn out to be more, the run goes on, and
     * leaves it in the executor's own memory. */
    bool may_spill;
} acl_io_buffer;

/* Sets a buffer for each input and for each output, runs, and puts them all back in the executor's
 * own memory, whatever the outcome. Either list may be NULL. */
ACL_API acl_status acl_executor_run_on(acl_executor *executor, const acl_io_buffer *inputs,
                                       const acl_io_buffer *outputs, acl_report *report);

/* Makes the run that is under way, if there is one, end with ACL_CANCELLED before its next step.
 * Any thread may call it, and so may a signal handler. */
ACL_API void acl_executor_cancel(acl_executor *executor);
/* For a caller that must be asked, as an interpreter must: a long run calls `check` between steps,
 * on its own thread, about every 20 ms, and is cancelled if that returns true. NULL removes it. */
typedef bool acl_interrupt_check(void *context);
ACL_API void acl_executor_set_interrupt_check(acl_executor *executor, acl_interrupt_check *check,
                                              void *context);

/* Receives a value that a step has just made: on the host, and under the name and in the layout
 * that the graph gives it. `step` indexes the executor's plan. The value lasts only until the
 * observer returns. */
typedef void acl_observer(void *context, size_t step, const acl_tensor *value);

/* Runs the same kernels slowly, and shows each value of the graph that exists between steps. Those
 * that are fused away are not shown. The reference back end shows its values in place, so its later
 * nodes read what an observer writes there. */
ACL_API acl_status acl_executor_observe(acl_executor *executor, acl_observer *observer,
                                        void *context, acl_report *report);
/* How long the last run took, without copies to and from a device. A run must wait around those to
 * time them, so it does only under acl_options_set_profile, or once this has been called. Until
 * then they count too. */
ACL_API double acl_executor_compute_milliseconds(const acl_executor *executor);

/* Outputs hold their contents until the next run. */
ACL_API size_t acl_executor_output_count(const acl_executor *executor);
ACL_API const acl_tensor *acl_executor_output(const acl_executor *executor, size_t index);

/* Writes the outputs in the format that the path ends in: ".safetensors" for all of them by name,
 * ".npy" or ".png" for a model that has one. An existing file is replaced atomically. */
ACL_API acl_status acl_executor_save_outputs(const acl_executor *executor, const char *path,
                                             acl_report *report);

/* ---- Results -------------------------------------------------------------------------------- */

/* What an output holds. The graph's `outputs` say; classes may also be detected by their shape. */
typedef enum acl_output_kind {
    ACL_OUTPUT_TENSOR = 0, /* just numbers */
    ACL_OUTPUT_CLASSES = 1,
    ACL_OUTPUT_BOXES = 2,
    ACL_OUTPUT_MASK = 3,
    ACL_OUTPUT_PICTURE = 4,
} acl_output_kind;

ACL_API acl_output_kind acl_executor_output_kind(const acl_executor *executor, size_t output);
/* How many items of a batch an output holds results for: 0 if it holds just numbers. */
ACL_API size_t acl_executor_output_item_count(const acl_executor *executor, size_t output);
/* The name of one of an output's classes. NULL if the graph gives none, or not one for each class.
 */
ACL_API const char *acl_executor_output_label(const acl_executor *executor, size_t output,
                                              size_t index);

/* The caller allocates these, so no release adds a field. */
typedef struct acl_class {
    size_t index;
    const char *label; /* NULL if the graph gives none */
    float score;       /* a probability if the graph's output says `softmax` */
} acl_class;

/* Writes the best classes of one item of the batch, best first. Returns how many it wrote: none if
 * the output does not hold classes. It allocates nothing. */
ACL_API size_t acl_executor_top_classes(const acl_executor *executor, size_t output, size_t item,
                                        acl_class *classes, size_t capacity);

/* An object that was found. Its edges are in pixels, and lie within the picture. */
typedef struct acl_detection {
    size_t index;      /* of its class */
    const char *label; /* NULL if the graph gives none */
    float score;
    float left, top, right, bottom;
} acl_detection;

/* The pixels of a mask that have one class. */
typedef struct acl_segment {
    size_t index;      /* of the class */
    const char *label; /* NULL if the graph gives none */
    uint64_t pixels;
} acl_segment;

/* The boxes, the mask or the picture that one item of an output stands for. It is a copy, and
 * outlives the run and the executor. */
typedef struct acl_result acl_result;

/* `image` is the picture that the item was given. Any crop or letterbox is undone, so that the
 * result is in that picture's coordinates, as it is shown. With NULL, in the model input's. */
ACL_API acl_status acl_result_decode(const acl_executor *executor, size_t output, size_t item,
                                     const acl_image *image, const acl_options *options,
                                     acl_result **result, acl_report *report);
ACL_API void acl_result_destroy(acl_result *result);
ACL_API acl_output_kind acl_result_kind(const acl_result *result);

/* Of boxes, best first. */
ACL_API size_t acl_result_detection_count(const acl_result *result);
ACL_API const acl_detection *acl_result_detection(const acl_result *result, size_t index);

/* Of a mask: each pixel's class as i32[height, width], with -1 where a crop hid the picture; and
 * the classes that appear, largest first. */
ACL_API const acl_tensor *acl_result_mask(const acl_result *result);
ACL_API size_t acl_result_segment_count(const acl_result *result);
ACL_API const acl_segment *acl_result_segment(const acl_result *result, size_t index);

/* Of a picture: at the model's scale, without a letterbox's border. */
ACL_API const acl_image *acl_result_picture(const acl_result *result);

/* A new picture: `image` with the labelled boxes or the coloured mask on it. `image` has the size
 * of the one that the result was decoded for; with NULL, they are drawn on black. For a result that
 * is a picture, it is a copy of that. */
ACL_API acl_status acl_result_draw(const acl_result *result, const acl_image *image,
                                   acl_image **drawn, acl_report *report);
/* The size of the picture that the result's coordinates refer to. */
ACL_API int acl_result_width(const acl_result *result);
ACL_API int acl_result_height(const acl_result *result);

#ifdef __cplusplus
}
#endif

#endif
