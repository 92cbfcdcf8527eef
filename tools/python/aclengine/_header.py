"""aclengine.h in ctypes' terms. tests/python/test_header.py holds the two together."""

import ctypes
from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from typing import Any

MAX_RANK = 8

# The enumerations, each in the order of its values.
STATUSES = (
    "ok",
    "invalid",
    "unsupported",
    "bad_argument",
    "file_error",
    "out_of_memory",
    "device_error",
    "cancelled",
)
SEVERITIES = ("error", "warning", "note")
TYPES = ("f32", "f16", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "bool", "f64")
PIXEL_FORMATS = ("gray", "rgb", "bgr", "rgba", "bgra")
YUV_SPACES = ("bt601", "bt601_full", "bt709", "bt709_full")
OUTPUT_KINDS = ("tensor", "classes", "boxes", "mask", "picture")


class Diagnostic(Structure):
    _fields_ = (
        ("severity", c_int),
        ("file", c_char_p),
        ("line", c_int),
        ("column", c_int),
        ("node", c_char_p),
        ("message", c_char_p),
        ("text", c_char_p),
        ("color_text", c_char_p),
    )


class Tensor(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("rank", c_int),
        ("shape", c_int64 * MAX_RANK),
        ("count", c_size_t),
        ("bytes", c_size_t),
        ("data", c_void_p),
        ("scale_count", c_size_t),
        ("scales", POINTER(c_float)),
        ("zero_points", POINTER(c_int32)),
        ("channel_axis", c_int),
        ("extent_names", c_char_p * MAX_RANK),
        ("is_sized_by_run", c_bool),
    )


class DeviceInfo(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("platform", c_char_p),
        ("driver", c_char_p),
        ("is_cpu", c_bool),
        ("compute_units", c_int),
        ("memory_bytes", c_uint64),
    )


class NodeInfo(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("op", c_char_p),
        ("line", c_int),
        ("input_count", c_size_t),
        ("inputs", POINTER(c_char_p)),
        ("result_count", c_size_t),
        ("results", POINTER(POINTER(Tensor))),
        ("parameters", c_int64),
        ("multiply_adds", c_int64),
        ("backend", c_char_p),
        ("reason", c_char_p),
        ("takes_mask", c_bool),
    )


class StepInfo(Structure):
    _fields_ = (
        ("node_count", c_size_t),
        ("nodes", POINTER(c_char_p)),
        ("backend", c_char_p),
        ("algorithm", c_char_p),
        ("multiply_adds", c_int64),
        ("mean_milliseconds", c_double),
        ("last_start_milliseconds", c_double),
        ("last_milliseconds", c_double),
    )


class IoBuffer(Structure):
    _fields_ = (("data", c_void_p), ("bytes", c_size_t), ("may_spill", c_bool))


class Class(Structure):
    _fields_ = (("index", c_size_t), ("label", c_char_p), ("score", c_float))


class Detection(Structure):
    _fields_ = (
        ("index", c_size_t),
        ("label", c_char_p),
        ("score", c_float),
        ("left", c_float),
        ("top", c_float),
        ("right", c_float),
        ("bottom", c_float),
    )


class Segment(Structure):
    _fields_ = (("index", c_size_t), ("label", c_char_p), ("pixels", c_uint64))


Log = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Diagnostic))
Observer = ctypes.CFUNCTYPE(None, c_void_p, c_size_t, POINTER(Tensor))
InterruptCheck = ctypes.CFUNCTYPE(c_bool, c_void_p)

status = enum = c_int
handle = options = report = memory = c_void_p
made = POINTER(c_void_p)  # where a function leaves a new handle
size = c_size_t
text = c_char_p

# The functions that the binding calls: the result, then the parameters.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "acl_version_string": (text,),
    "acl_status_name": (text, status),
    "acl_report_create": (report,),
    "acl_report_destroy": (None, report),
    "acl_report_clear": (None, report),
    "acl_report_count": (size, report),
    "acl_report_diagnostic": (POINTER(Diagnostic), report, size),
    "acl_report_set_log": (None, report, Log, memory),
    "acl_tensor_file_load": (status, text, made, report),
    "acl_tensor_file_destroy": (None, handle),
    "acl_tensor_file_count": (size, handle),
    "acl_tensor_file_tensor": (POINTER(Tensor), handle, size),
    "acl_image_load": (status, text, made, report),
    "acl_image_load_memory": (status, memory, size, made, report),
    "acl_image_wrap": (status, enum, c_int, c_int, memory, size, made, report),
    "acl_image_wrap_nv12": (status, enum, c_int, c_int, memory, size, memory, size, made, report),
    "acl_image_destroy": (None, handle),
    "acl_image_width": (c_int, handle),
    "acl_image_height": (c_int, handle),
    "acl_image_copy_pixels": (status, handle, enum, memory, size, report),
    "acl_image_save": (status, handle, text, report),
    "acl_device_list_create": (status, made, report),
    "acl_device_list_destroy": (None, handle),
    "acl_device_list_count": (size, handle),
    "acl_device_list_device": (POINTER(DeviceInfo), handle, size),
    "acl_options_create": (options,),
    "acl_options_destroy": (None, options),
    "acl_options_set_weights": (status, options, text),
    "acl_options_set_random_weights": (status, options, c_bool),
    "acl_options_allow_folder": (status, options, text),
    "acl_options_set_signature": (status, options, text),
    "acl_options_add_state": (status, options, text, text),
    "acl_options_fix_input": (status, options, text, POINTER(Tensor)),
    "acl_options_add_cut": (status, options, text),
    "acl_options_set_preset": (status, options, text),
    "acl_options_set_image_key": (status, options, text, text),
    "acl_options_set_result_key": (status, options, text, text),
    "acl_options_set_labels": (status, options, text),
    "acl_options_set_backend": (status, options, text),
    "acl_options_set_fallback": (status, options, c_bool),
    "acl_options_set_isa": (status, options, text),
    "acl_options_set_threads": (status, options, c_int),
    "acl_options_set_device": (status, options, text),
    "acl_options_set_precision": (status, options, text),
    "acl_options_set_tuning": (status, options, text),
    "acl_options_set_simplify": (status, options, c_bool),
    "acl_options_set_low_memory": (status, options, c_bool),
    "acl_options_set_range_checks": (status, options, c_bool),
    "acl_options_set_profile": (status, options, c_bool),
    "acl_options_set_seed": (status, options, c_uint64),
    "acl_options_set_dim": (status, options, text, c_int64),
    "acl_options_set_input_shape": (status, options, text, c_int, POINTER(c_int64)),
    "acl_options_set_input_shape_from_image": (status, options, text, handle),
    "acl_options_add_output": (status, options, text),
    "acl_options_set_target": (status, options, text),
    "acl_options_set_threshold": (status, options, c_double),
    "acl_options_set_iou": (status, options, c_double),
    "acl_backend_name": (text, size),
    "acl_isa_name": (text, size),
    "acl_target_name": (text, size),
    "acl_preset_name": (text, size),
    "acl_model_load": (status, text, options, made, report),
    "acl_model_load_memory": (status, memory, size, memory, size, options, made, report),
    "acl_model_destroy": (None, handle),
    "acl_model_input_count": (size, handle),
    "acl_model_input": (POINTER(Tensor), handle, size),
    "acl_model_state_count": (size, handle),
    "acl_model_state": (POINTER(Tensor), handle, size),
    "acl_model_output_count": (size, handle),
    "acl_model_output_name": (text, handle, size),
    "acl_model_input_alias": (text, handle, size, size),
    "acl_model_output_alias": (text, handle, size, size),
    "acl_model_signature": (text, handle, size),
    "acl_model_file_count": (size, handle),
    "acl_model_file": (text, handle, size),
    "acl_model_check": (status, text, options, made, report),
    "acl_plan_destroy": (None, handle),
    "acl_plan_input_count": (size, handle),
    "acl_plan_input": (POINTER(Tensor), handle, size),
    "acl_plan_state_count": (size, handle),
    "acl_plan_state": (POINTER(Tensor), handle, size),
    "acl_plan_output_count": (size, handle),
    "acl_plan_output_name": (text, handle, size),
    "acl_plan_node_count": (size, handle),
    "acl_plan_node": (POINTER(NodeInfo), handle, size),
    "acl_plan_step_count": (size, handle),
    "acl_plan_step": (POINTER(StepInfo), handle, size),
    "acl_plan_weight_bytes": (c_uint64, handle),
    "acl_plan_peak_bytes": (c_uint64, handle),
    "acl_plan_isa": (text, handle),
    "acl_plan_thread_count": (c_int, handle),
    "acl_plan_device": (text, handle),
    "acl_plan_device_peak_bytes": (c_uint64, handle),
    "acl_executor_create": (status, handle, options, made, report),
    "acl_executor_clone": (status, handle, made, report),
    "acl_executor_reshape": (status, handle, options, report),
    "acl_executor_reshape_inputs": (status, handle, options, POINTER(c_int64), report),
    "acl_executor_reset": (status, handle, report),
    "acl_executor_destroy": (None, handle),
    "acl_executor_plan": (handle, handle),
    "acl_executor_input_count": (size, handle),
    "acl_executor_input": (POINTER(Tensor), handle, size),
    "acl_executor_set_input_image": (status, handle, size, size, handle, report),
    "acl_executor_run_on": (status, handle, POINTER(IoBuffer), POINTER(IoBuffer), report),
    "acl_executor_cancel": (None, handle),
    "acl_executor_set_interrupt_check": (None, handle, InterruptCheck, memory),
    "acl_executor_observe": (status, handle, Observer, memory, report),
    "acl_executor_output_count": (size, handle),
    "acl_executor_output": (POINTER(Tensor), handle, size),
    "acl_executor_output_kind": (enum, handle, size),
    "acl_executor_output_item_count": (size, handle, size),
    "acl_executor_top_classes": (size, handle, size, size, POINTER(Class), size),
    "acl_result_decode": (status, handle, size, size, handle, options, made, report),
    "acl_result_destroy": (None, handle),
    "acl_result_detection_count": (size, handle),
    "acl_result_detection": (POINTER(Detection), handle, size),
    "acl_result_mask": (POINTER(Tensor), handle),
    "acl_result_segment_count": (size, handle),
    "acl_result_segment": (POINTER(Segment), handle, size),
    "acl_result_picture": (handle, handle),
    "acl_result_draw": (status, handle, handle, made, report),
}
