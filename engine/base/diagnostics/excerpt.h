/* Writes a diagnostic as a compiler does: the place, the words, the source line and a mark. */

#ifndef ACL_BASE_DIAGNOSTICS_EXCERPT_H
#define ACL_BASE_DIAGNOSTICS_EXCERPT_H

#include <stdio.h>

#include "base/diagnostics/report.h"

/* Names come from files, so what would steer a terminal, or is not UTF-8, is spelt \xNN. */
void acl_write_printable(FILE *out, const char *text);

/* A note follows for each use of a block that the place lies in. */
void acl_excerpt_write(FILE *out, acl_severity severity, acl_location where, const char *words,
                       bool color);

#endif
