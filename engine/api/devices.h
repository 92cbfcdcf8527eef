/* Which device a model is planned for. */

#ifndef ACL_API_DEVICES_H
#define ACL_API_DEVICES_H

#include "api/options.h"

/* Asking loads every driver. Otherwise the choice is among the devices that were last found. */
typedef enum acl_looking {
    ACL_NEVER_ASK,    /* for checking, which touches no device */
    ACL_ASK_IF_NAMED, /* by the options or by a pin */
    ACL_ALWAYS_ASK,
} acl_looking;

/* Whether the options or a pin call for a device. */
bool acl_needs_a_device(const acl_options *options, const acl_graph *source);
/* Whether they do, or name one. */
bool acl_names_a_device(const acl_options *options, const acl_graph *source);

/* Fills in `gpu`, or leaves it nameless and says why. It fails only if the options name a device
 * that is not there, or cannot be used. */
bool acl_choose_gpu(acl_arena *arena, const acl_options *options, const acl_graph *source,
                    acl_looking looking, acl_gpu *gpu, const char **why_not, acl_report *report);

#endif
