/* The reader of ONNX models. */

#ifndef ACL_FORMATS_ONNX_READ_H
#define ACL_FORMATS_ONNX_READ_H

#include "base/diagnostics/sniff.h"
#include "formats/folder.h"
#include "formats/import.h"

/* A source graph whose constants point into `contents`, which must last as long as the arena.
 * `folder` is NULL for a model in memory, which cannot have external data. Where the file has the
 * names of `cut`, only what they need is read.
 *
 * It is NULL only if the file cannot be parsed or is past a limit. Otherwise a node that cannot be
 * imported becomes a custom one, and any other fault is reported and marked as broken, so that
 * validation can go on with the rest. */
acl_graph *acl_onnx_read(acl_arena *arena, const acl_model_folder *folder, acl_bytes contents,
                         const acl_cut *cut, const acl_import_request *request,
                         acl_qdq_fusion *fuse_qdq, acl_report *report);

#endif
