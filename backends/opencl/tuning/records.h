/* The text of a tuning file, as records three deep: the file, its devices, and their steps.
 *
 * A record keeps the fields that this release does not know, so that releases can share a file. */

#ifndef ACL_BACKENDS_OPENCL_TUNING_RECORDS_H
#define ACL_BACKENDS_OPENCL_TUNING_RECORDS_H

#include "base/os/file.h"

typedef struct acl_cl_field {
    const char *key, *value;
    bool quoted;
} acl_cl_field;

typedef struct acl_cl_record {
    ACL_LIST(acl_cl_field) fields;
    ACL_LIST(struct acl_cl_record *) children;
} acl_cl_record;

/* NULL if it has no such field. */
const char *acl_cl_record_get(const acl_cl_record *record, const char *key);
/* Adds or replaces a field, whose texts are not copied. */
void acl_cl_record_set(acl_arena *arena, acl_cl_record *record, acl_cl_field field);

/* A file without devices. */
acl_cl_record *acl_cl_records_create(acl_arena *arena);
/* Each record has the fields that its depth requires. NULL after one error, at its line. */
acl_cl_record *acl_cl_records_parse(acl_arena *arena, const acl_source *source, acl_report *report);
/* Its texts must be UTF-8. */
acl_bytes acl_cl_records_print(acl_arena *arena, const acl_cl_record *file);

#endif
