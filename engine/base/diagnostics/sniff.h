/* The files that people give by mistake, told by their first bytes. */

#ifndef ACL_BASE_DIAGNOSTICS_SNIFF_H
#define ACL_BASE_DIAGNOSTICS_SNIFF_H

#include "base/os/file.h"
#include "base/text.h"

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
