/* Worklists: which tasks of a reshape must be done again, because something that they read has
 * changed. A decoder's step changes the length of its caches, and little else.
 *
 * A whole pass does every task, and its results last. The partial passes after it put theirs where
 * the next pass discards them, so a task that one has done is stale: each later one does it too. */

#ifndef ACL_RUNTIME_WORKLIST_H
#define ACL_RUNTIME_WORKLIST_H

#include "base/desc.h"

typedef struct acl_worklist acl_worklist;

/* Tasks and sources are numbered from 0. */
acl_worklist *acl_worklist_create(acl_arena *arena, size_t tasks, size_t sources);
void acl_worklist_depend(acl_worklist *list, size_t task, size_t source);

/* Returns whether the pass is a whole one: the first, one after a pass that did not end, or one
 * that is due because most stale tasks have stopped changing. */
bool acl_worklist_begin(acl_worklist *list);
void acl_worklist_end(acl_worklist *list);

/* The first task from `task` on that this pass must do; or `end`. */
size_t acl_worklist_next(acl_worklist *list, size_t task, size_t end);
/* Whether it is there because of a change, and not merely stale. */
bool acl_worklist_is_dirty(const acl_worklist *list, size_t task);
bool acl_worklist_is_stale(const acl_worklist *list, size_t task);
void acl_worklist_make_stale(acl_worklist *list, size_t task);

/* Says that a source has changed: in any way, or if its shape is not the last that it had. */
void acl_worklist_touch(acl_worklist *list, size_t source);
void acl_worklist_note_shape(acl_worklist *list, size_t source, const acl_desc *desc);

#endif
