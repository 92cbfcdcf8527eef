/* Label files: the name of a class on each line. */

#ifndef ACL_FORMATS_LABELS_H
#define ACL_FORMATS_LABELS_H

#include "base/os/file.h"
#include "graph/presentation.h"

#define ACL_MAX_LABELS_BYTES (64 << 20)

/* Sets the presentation's `labels` and `label_count`. They do not point into `contents`. */
bool acl_labels_read(acl_arena *arena, const char *name, acl_bytes contents,
                     acl_presentation *presentation, acl_report *report);

#endif
