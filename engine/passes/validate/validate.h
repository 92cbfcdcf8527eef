/* Validation: from a source graph to a checked one, with every independent error on the way. */

#ifndef ACL_PASSES_VALIDATE_VALIDATE_H
#define ACL_PASSES_VALIDATE_VALIDATE_H

#include "passes/validate/extents.h"

typedef enum acl_purpose {
    ACL_FOR_CHECKING, /* what is unbound, and weights that are not at hand, get a warning */
    ACL_FOR_LOADING,  /* the weights must be there; extents may wait */
    ACL_FOR_RUNNING,  /* both must be there, and every constant gets its data; only new warnings */
} acl_purpose;

typedef struct acl_validation {
    acl_purpose purpose;
    const acl_bindings *bindings;     /* NULL leaves every named extent free */
    bool random_weights;              /* make up those that are not at hand */
    const char *const *backend_names; /* what a pin may say; ends in NULL */
    bool defers; /* large constants may be left without data; see passes/lazy_constant.h */
} acl_validation;

/* There is always a graph. It is fit for the later passes if no error was reported and
 * acl_graph_is_known(). It shares names, settings and data with the source. */
acl_graph *acl_validate(acl_arena *arena, const acl_graph *source, const acl_validation *validation,
                        acl_report *report);

/* Whether every value has its descriptor. */
bool acl_graph_is_known(const acl_graph *checked);

#endif
