/* Holds an ONNX model against the limits before it is built, so that a refusal costs little. */

#ifndef ACL_FORMATS_ONNX_MEASURE_H
#define ACL_FORMATS_ONNX_MEASURE_H

#include "formats/onnx/proto.h"

/* The file as it is written. It allocates nothing, and leaves damage for the parser to report. */
bool acl_onnx_file_fits(acl_bytes contents, acl_location where, acl_report *report);
/* The parsed model, as it will be once its functions are inlined. */
bool acl_onnx_calls_fit(acl_arena *arena, const acl_onnx_model *model, acl_location where,
                        acl_report *report);

#endif
