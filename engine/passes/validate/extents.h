/* Gives sizes to the named extents of a graph's inputs. */

#ifndef ACL_PASSES_VALIDATE_EXTENTS_H
#define ACL_PASSES_VALIDATE_EXTENTS_H

#include "graph/graph.h"

typedef struct acl_given_shape {
    const char *input;
    int rank;
    int64_t shape[ACL_MAX_RANK];
} acl_given_shape;

typedef struct acl_given_picture {
    const char *input;
    int width, height;               /* as it is shown */
    int stored_width, stored_height; /* before EXIF orientation */
} acl_given_picture;

/* What the caller says about the inputs. */
typedef struct acl_bindings {
    ACL_LIST(acl_dim) dims;
    ACL_LIST(acl_given_shape) shapes;
    ACL_LIST(acl_given_picture) pictures;
} acl_bindings;

/* Fills `extents` with an acl_dim for each name that can be bound: by the caller's dims and shapes,
 * then by the graph's defaults, then by the caller's pictures; a batch that is still free is 1.
 * Returns the set of names that one of its errors may have left without a size. */
acl_map acl_bind_extents(acl_arena *arena, const acl_graph *source, const acl_bindings *bindings,
                         acl_map *extents, acl_report *report);

/* What `extents` binds an axis to; NULL if it has no name, or no size yet. */
const acl_dim *acl_extent_of(const acl_map *extents, const acl_declaration *declared, int axis);

/* "f32[batch,3,224,224]" */
acl_phrase acl_declaration_phrase(const acl_declaration *declared);

#endif
