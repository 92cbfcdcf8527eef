/* Tells a log what was chosen for an executor. */

#ifndef ACL_API_NOTES_H
#define ACL_API_NOTES_H

#include "api/handles.h"

/* `report` is the caller's own. */
void acl_note_choices(const acl_executor *executor, const acl_options *options, bool is_derived,
                      acl_report *report);

#endif
