/* Tells files by their first bytes: those that the engine reads, and those given by mistake. */

#ifndef ACL_BASE_DIAGNOSTICS_SNIFF_H
#define ACL_BASE_DIAGNOSTICS_SNIFF_H

#include "base/os/file.h"
#include "base/text.h"

typedef enum acl_file_kind {
    ACL_FILE_UNKNOWN,
    ACL_FILE_PICTURE, /* PNG, JPEG, BMP or PNM */
    ACL_FILE_NPY,
    ACL_FILE_SAFETENSORS,
} acl_file_kind;

enum { ACL_SNIFFED_BYTES = 16 };

/* It needs no more of the file than its first ACL_SNIFFED_BYTES. */
acl_file_kind acl_sniff_kind(acl_bytes contents);

/* Whether the contents start as an ONNX file does, and as no text can. */
bool acl_onnx_recognise(acl_bytes contents);
/* Whether the contents start as a TFLite file does, and as no text does. */
bool acl_tflite_recognise(acl_bytes contents);

typedef enum acl_file_role {
    ACL_ROLE_MODEL,
    ACL_ROLE_TENSORS,
    ACL_ROLE_PICTURE,
    ACL_ROLE_TEXT,
} acl_file_role;

/* If a download gave a Git LFS pointer or a web page in place of the file, a clause that says so
 * and gives the remedy: "it is a ...; run ...". Otherwise NULL. No real file starts as these do, so
 * a reader that would accept them asks first. */
const char *acl_failed_download(acl_bytes contents);

/* Such a clause for bytes that could not be read in their role: a failed download, an empty file,
 * a pickle, a WebP picture, or a file that belongs in another role. Empty if they are none. */
acl_phrase acl_sniff_phrase(acl_bytes contents, acl_file_role role);

#endif
