/* Writes a diagnostic as a compiler does: the place, the words, the source line and a mark. */

#ifndef ACL_BASE_EXCERPT_H
#define ACL_BASE_EXCERPT_H

#include <stdio.h>

#include "base/report.h"

/* A note follows for each use of a block that the place lies in. */
void acl_excerpt_write(FILE *out, acl_severity severity, acl_location where, const char *words,
                       bool color);

#endif
