/* The reader of TFLite (LiteRT) models. */

#ifndef ACL_FORMATS_TFLITE_READ_H
#define ACL_FORMATS_TFLITE_READ_H

#include "base/diagnostics/sniff.h"
#include "formats/edits.h"

/* A source graph whose constants point into `contents`, which must last as long as the arena.
 * `path` is NULL for a model in memory, and `held` unless the graph is to be cut.
 *
 * It is NULL only if the file is damaged, is past a limit or lacks the signature. Otherwise an
 * operator that cannot be imported is a custom node, and what is malformed is reported and marked
 * as broken, so that validation can go on with the rest. */
acl_graph *acl_tflite_read(acl_arena *arena, const char *path, acl_bytes contents,
                           const acl_import_request *request, acl_held *held, acl_report *report);

#endif
