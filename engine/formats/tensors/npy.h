/* NumPy's .npy files, which hold one tensor. */

#ifndef ACL_FORMATS_TENSORS_NPY_H
#define ACL_FORMATS_TENSORS_NPY_H

#include "base/os/file.h"
#include "graph/weights.h"

bool acl_npy_recognise(acl_bytes contents);

/* Reads versions 1 to 3, in either order and with either end first; f64 becomes f32. The tensor's
 * name is empty, and its data may point into `contents`. */
bool acl_npy_read(acl_arena *arena, const char *name, acl_bytes contents, acl_named_tensor *tensor,
                  acl_report *report);

bool acl_npy_write(acl_arena *arena, const char *path, const acl_named_tensor *tensor,
                   acl_report *report);

#endif
