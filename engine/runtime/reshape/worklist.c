/* Keeps the marks of a reshape's tasks, and each source's readers. */

#include "runtime/reshape/worklist.h"

#include <string.h>

enum { STALE = 1, DIRTY = 2 };

typedef struct watched {
    ACL_LIST(uint32_t) readers;
    int64_t *shape; /* NULL until it has had one */
} watched;

struct acl_worklist {
    acl_arena *arena;
    size_t count;
    unsigned char *marks;
    watched *sources;
    bool is_whole, may_be_partial;
};

acl_worklist *acl_worklist_create(acl_arena *arena, size_t tasks, size_t sources)
{
    const acl_worklist list = {arena, tasks, ACL_NEW_ARRAY(arena, unsigned char, tasks),
                               ACL_NEW_ARRAY(arena, watched, sources)};
    return acl_duplicate(arena, &list, 1, sizeof list);
}

void acl_worklist_depend(acl_worklist *list, size_t task, size_t source)
{
    ACL_PUSH(list->arena, list->sources[source].readers, (uint32_t)task);
}

bool acl_worklist_begin(acl_worklist *list)
{
    list->is_whole = !list->may_be_partial;
    list->may_be_partial = false;
    if (list->is_whole)
        memset(list->marks, 0, list->count);
    return list->is_whole;
}

void acl_worklist_end(acl_worklist *list)
{
    size_t idle = 0;
    for (size_t i = 0; i < list->count; i++) {
        idle += list->marks[i] == STALE;
        list->marks[i] &= STALE;
    }
    list->may_be_partial = list->is_whole || idle <= list->count / 8;
}

size_t acl_worklist_next(acl_worklist *list, size_t task, size_t end)
{
    while (!list->is_whole && task < end && !list->marks[task])
        task++;
    if (!list->is_whole && task < end)
        list->marks[task] |= STALE;
    return task;
}

bool acl_worklist_is_dirty(const acl_worklist *list, size_t task)
{
    return list->marks[task] & DIRTY;
}

bool acl_worklist_is_stale(const acl_worklist *list, size_t task)
{
    return list->marks[task] & STALE;
}

void acl_worklist_make_stale(acl_worklist *list, size_t task)
{
    list->marks[task] |= STALE;
}

void acl_worklist_touch(acl_worklist *list, size_t source)
{
    const uint32_t *readers = list->sources[source].readers.items;
    for (size_t i = 0; !list->is_whole && i < list->sources[source].readers.count; i++)
        list->marks[readers[i]] |= DIRTY;
}

void acl_worklist_note_shape(acl_worklist *list, size_t source, const acl_desc *desc)
{
    int64_t **last = &list->sources[source].shape;
    if (!*last)
        *last = ACL_NEW_ARRAY(list->arena, int64_t, (size_t)desc->rank);
    bool has_changed = false;
    for (int axis = 0; axis < desc->rank; axis++) {
        has_changed |= (*last)[axis] != desc->shape[axis];
        (*last)[axis] = desc->shape[axis];
    }
    if (has_changed)
        acl_worklist_touch(list, source);
}
