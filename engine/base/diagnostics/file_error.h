/* Why a file could not be read or written. */

#ifndef ACL_BASE_DIAGNOSTICS_FILE_ERROR_H
#define ACL_BASE_DIAGNOSTICS_FILE_ERROR_H

#include "base/diagnostics/report.h"

/* Reports "cannot VERB 'PATH'" with the cause, an errno, and returns false. If the cause is that
 * memory ran out, it leaves for the guard instead. */
bool acl_file_error(acl_report *report, acl_location where, const char *verb, const char *path,
                    int code);

#endif
