/* The functions as the first release declared them. One that changes no longer compiles here. */

#include <aclengine.h>

/* NOLINTBEGIN(readability-redundant-declaration) */
typedef void acl_log(void *context, const acl_diagnostic *diagnostic);
typedef void acl_observer(void *context, size_t step, const acl_tensor *value);

const char *acl_version_string(void);
const char *acl_status_name(acl_status status);
acl_report *acl_report_create(void);
void acl_report_destroy(acl_report *report);
void acl_report_clear(acl_report *report);
size_t acl_report_count(const acl_report *report);
const acl_diagnostic *acl_report_diagnostic(const acl_report *report, size_t index);
void acl_report_set_log(acl_report *report, acl_log *log, void *context);
const char *acl_type_name(acl_type type);
size_t acl_type_size(acl_type type);
double acl_tensor_element(const acl_tensor *tensor, size_t index);
acl_status acl_tensor_file_load(const char *path, acl_tensor_file **file, acl_report *report);
void acl_tensor_file_destroy(acl_tensor_file *file);
size_t acl_tensor_file_count(const acl_tensor_file *file);
const acl_tensor *acl_tensor_file_tensor(const acl_tensor_file *file, size_t index);
acl_status acl_image_load(const char *path, acl_image **image, acl_report *report);
acl_status acl_image_load_memory(const void *bytes, size_t size, acl_image **image,
                                 acl_report *report);
acl_status acl_image_wrap(acl_pixel_format format, int width, int height, const void *pixels,
                          size_t stride, acl_image **image, acl_report *report);
acl_status acl_image_wrap_nv12(acl_yuv_space space, int width, int height, const void *luma,
                               size_t luma_stride, const void *chroma, size_t chroma_stride,
                               acl_image **image, acl_report *report);
void acl_image_destroy(acl_image *image);
int acl_image_width(const acl_image *image);
int acl_image_height(const acl_image *image);
acl_status acl_image_copy_pixels(const acl_image *image, acl_pixel_format format, void *pixels,
                                 size_t stride, acl_report *report);
acl_status acl_image_save(const acl_image *image, const char *path, acl_report *report);
acl_status acl_device_list_create(acl_device_list **list, acl_report *report);
void acl_device_list_destroy(acl_device_list *list);
size_t acl_device_list_count(const acl_device_list *list);
const acl_device_info *acl_device_list_device(const acl_device_list *list, size_t index);
acl_options *acl_options_create(void);
void acl_options_destroy(acl_options *options);
acl_status acl_options_set_weights(acl_options *options, const char *path);
acl_status acl_options_set_random_weights(acl_options *options, bool enabled);
acl_status acl_options_allow_folder(acl_options *options, const char *folder);
acl_status acl_options_add_state(acl_options *options, const char *input, const char *output);
acl_status acl_options_fix_input(acl_options *options, const char *input, const acl_tensor *value);
acl_status acl_options_add_cut(acl_options *options, const char *value);
acl_status acl_options_set_backend(acl_options *options, const char *name);
acl_status acl_options_set_fallback(acl_options *options, bool enabled);
acl_status acl_options_set_isa(acl_options *options, const char *name);
acl_status acl_options_set_threads(acl_options *options, int count);
acl_status acl_options_set_device(acl_options *options, const char *device);
acl_status acl_options_set_precision(acl_options *options, const char *name);
acl_status acl_options_set_tuning(acl_options *options, const char *path);
acl_status acl_options_set_simplify(acl_options *options, bool enabled);
acl_status acl_options_set_low_memory(acl_options *options, bool enabled);
acl_status acl_options_set_range_checks(acl_options *options, bool enabled);
acl_status acl_options_set_profile(acl_options *options, bool enabled);
acl_status acl_options_set_dim(acl_options *options, const char *name, int64_t extent);
acl_status acl_options_set_input_shape(acl_options *options, const char *input, int rank,
                                       const int64_t *shape);
acl_status acl_options_set_input_shape_from_image(acl_options *options, const char *input,
                                                  const acl_image *image);
acl_status acl_options_add_output(acl_options *options, const char *value);
acl_status acl_options_set_target(acl_options *options, const char *name);
acl_status acl_options_set_threshold(acl_options *options, double score);
acl_status acl_options_set_iou(acl_options *options, double iou);
acl_status acl_options_set_preset(acl_options *options, const char *name);
acl_status acl_options_set_image_key(acl_options *options, const char *key, const char *value);
acl_status acl_options_set_result_key(acl_options *options, const char *key, const char *value);
acl_status acl_options_set_labels(acl_options *options, const char *path);
const char *acl_preset_name(size_t index);
const char *acl_backend_name(size_t index);
const char *acl_isa_name(size_t index);
const char *acl_target_name(size_t index);
acl_status acl_model_load(const char *path, const acl_options *options, acl_model **model,
                          acl_report *report);
acl_status acl_model_load_memory(const void *bytes, size_t size, const void *weights,
                                 size_t weights_size, const acl_options *options, acl_model **model,
                                 acl_report *report);
void acl_model_destroy(acl_model *model);
size_t acl_model_input_count(const acl_model *model);
const acl_tensor *acl_model_input(const acl_model *model, size_t index);
size_t acl_model_output_count(const acl_model *model);
const char *acl_model_output_name(const acl_model *model, size_t index);
size_t acl_model_state_count(const acl_model *model);
const acl_tensor *acl_model_state(const acl_model *model, size_t index);
size_t acl_model_file_count(const acl_model *model);
const char *acl_model_file(const acl_model *model, size_t index);
acl_status acl_model_check(const char *path, const acl_options *options, acl_plan **plan,
                           acl_report *report);
void acl_plan_destroy(acl_plan *plan);
size_t acl_plan_input_count(const acl_plan *plan);
const acl_tensor *acl_plan_input(const acl_plan *plan, size_t index);
size_t acl_plan_output_count(const acl_plan *plan);
const char *acl_plan_output_name(const acl_plan *plan, size_t index);
const char *acl_plan_output_source(const acl_plan *plan, size_t index);
size_t acl_plan_node_count(const acl_plan *plan);
const acl_node_info *acl_plan_node(const acl_plan *plan, size_t index);
size_t acl_plan_step_count(const acl_plan *plan);
const acl_step_info *acl_plan_step(const acl_plan *plan, size_t index);
uint64_t acl_plan_weight_bytes(const acl_plan *plan);
uint64_t acl_plan_peak_bytes(const acl_plan *plan);
const char *acl_plan_isa(const acl_plan *plan);
int acl_plan_thread_count(const acl_plan *plan);
const char *acl_plan_device(const acl_plan *plan);
uint64_t acl_plan_device_peak_bytes(const acl_plan *plan);
acl_status acl_executor_create(const acl_model *model, const acl_options *options,
                               acl_executor **executor, acl_report *report);
acl_status acl_executor_clone(const acl_executor *original, acl_executor **clone,
                              acl_report *report);
acl_status acl_executor_derive(const acl_executor *original, const acl_options *options,
                               acl_executor **derived, acl_report *report);
void acl_executor_destroy(acl_executor *executor);
const acl_plan *acl_executor_plan(const acl_executor *executor);
uint64_t acl_executor_packed_weight_bytes(const acl_executor *executor);
uint64_t acl_executor_arena_bytes(const acl_executor *executor);
size_t acl_executor_input_count(const acl_executor *executor);
const acl_tensor *acl_executor_input(const acl_executor *executor, size_t index);
acl_status acl_executor_set_input_tensor(acl_executor *executor, size_t input,
                                         const acl_tensor *tensor, acl_report *report);
acl_status acl_executor_set_input_image(acl_executor *executor, size_t input, size_t item,
                                        const acl_image *image, acl_report *report);
acl_status acl_executor_set_input_buffer(acl_executor *executor, size_t input, void *data,
                                         size_t bytes, acl_report *report);
acl_status acl_executor_set_output_buffer(acl_executor *executor, size_t output, void *data,
                                          size_t bytes, acl_report *report);
acl_status acl_executor_run(acl_executor *executor, acl_report *report);
acl_status acl_executor_observe(acl_executor *executor, acl_observer *observer, void *context,
                                acl_report *report);
double acl_executor_compute_milliseconds(const acl_executor *executor);
size_t acl_executor_output_count(const acl_executor *executor);
const acl_tensor *acl_executor_output(const acl_executor *executor, size_t index);
acl_status acl_executor_save_outputs(const acl_executor *executor, const char *path,
                                     acl_report *report);
acl_output_kind acl_executor_output_kind(const acl_executor *executor, size_t output);
size_t acl_executor_output_item_count(const acl_executor *executor, size_t output);
const char *acl_executor_output_label(const acl_executor *executor, size_t output, size_t index);
size_t acl_executor_top_classes(const acl_executor *executor, size_t output, size_t item,
                                acl_class *classes, size_t capacity);
acl_status acl_result_decode(const acl_executor *executor, size_t output, size_t item,
                             const acl_image *image, const acl_options *options,
                             acl_result **result, acl_report *report);
void acl_result_destroy(acl_result *result);
acl_output_kind acl_result_kind(const acl_result *result);
size_t acl_result_detection_count(const acl_result *result);
const acl_detection *acl_result_detection(const acl_result *result, size_t index);
const acl_tensor *acl_result_mask(const acl_result *result);
size_t acl_result_segment_count(const acl_result *result);
const acl_segment *acl_result_segment(const acl_result *result, size_t index);
const acl_image *acl_result_picture(const acl_result *result);
acl_status acl_result_draw(const acl_result *result, const acl_image *image, acl_image **drawn,
                           acl_report *report);
int acl_result_width(const acl_result *result);
int acl_result_height(const acl_result *result);
typedef bool acl_interrupt_check(void *context);
acl_status acl_options_set_seed(acl_options *options, uint64_t seed);
bool acl_model_is_random(const acl_model *model);
acl_status acl_model_find_inner_value(const acl_model *model, const char *name,
                                      const char **observed, bool *repeats, acl_report *report);
acl_status acl_model_copy_rounding(const acl_model *model, acl_model **copy, acl_report *report);
acl_status acl_tensor_file_save(const char *path, const acl_tensor *const *tensors, size_t count,
                                acl_report *report);
size_t acl_plan_state_count(const acl_plan *plan);
const acl_tensor *acl_plan_state(const acl_plan *plan, size_t index);
const char *acl_plan_state_next(const acl_plan *plan, size_t index);
acl_status acl_executor_reshape(acl_executor *executor, const acl_options *options,
                                acl_report *report);
acl_status acl_executor_reshape_inputs(acl_executor *executor, const acl_options *options,
                                       const int64_t *shapes, acl_report *report);
acl_status acl_executor_reset(acl_executor *executor, acl_report *report);
acl_status acl_executor_run_on(acl_executor *executor, const acl_io_buffer *inputs,
                               const acl_io_buffer *outputs, acl_report *report);
void acl_executor_cancel(acl_executor *executor);
void acl_executor_set_interrupt_check(acl_executor *executor, acl_interrupt_check *check,
                                      void *context);
const acl_tensor *acl_custom_attribute(const acl_custom_node *node, const char *name);
acl_status acl_custom_fail(acl_custom_node *node, const char *format, ...);
acl_status acl_options_set_signature(acl_options *options, const char *name);
acl_status acl_options_add_custom_op(acl_options *options, const acl_custom_op *op);
const char *acl_model_input_alias(const acl_model *model, size_t input, size_t index);
const char *acl_model_output_alias(const acl_model *model, size_t output, size_t index);
size_t acl_model_find_input(const acl_model *model, const char *name);
size_t acl_model_find_output(const acl_model *model, const char *name);
const char *acl_model_signature(const acl_model *model, size_t index);
const char *acl_plan_input_alias(const acl_plan *plan, size_t input, size_t index);
const char *acl_plan_output_alias(const acl_plan *plan, size_t output, size_t index);
const char *acl_plan_signature(const acl_plan *plan, size_t index);
/* NOLINTEND(readability-redundant-declaration) */
