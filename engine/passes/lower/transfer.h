/* Transfers: copies between the host and the device, wherever a value is read on the other side. */

#ifndef ACL_PASSES_LOWER_TRANSFER_H
#define ACL_PASSES_LOWER_TRANSFER_H

#include "backend/backend.h"

/* No graph can name it. Its result's `on_device` tells the direction, and the runtime runs it. */
extern const acl_op acl_op_transfer;

/* Sets each value's `on_device`. Inputs and outputs are on the host, and so are constants, of which
 * a device's kernels take their own copies. Each value crosses at most once. */
void acl_add_transfers(acl_graph *graph, const acl_backend *device);

#endif
