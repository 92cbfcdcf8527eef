/* Where a runner's values lie on the host: in its own memory, or in the caller's buffers. */

#ifndef ACL_RUNTIME_ADDRESSES_H
#define ACL_RUNTIME_ADDRESSES_H

#include "runtime/runner.h"

/* The runner's own memory for an input or an output, whether or not it is in use. */
void *acl_own_input(const acl_runner *runner, size_t input);
void *acl_own_output(const acl_runner *runner, size_t output);

/* Gives the steps their addresses, if an input or an output has moved. It allocates nothing, and
 * fails if an output overlaps another, or an input. */
bool acl_settle_addresses(acl_runner *runner, acl_report *report);

/* Of a value on the host, once they are settled. */
void *acl_address_of(const acl_runner *runner, const acl_value *value);

#endif
