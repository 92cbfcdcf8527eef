/* The source graphs that follow from a scheme. */

#ifndef QUANTIZE_REWRITE_H
#define QUANTIZE_REWRITE_H

#include "tools/quantize/scheme.h"

/* The converted model, with the same inputs and outputs. */
acl_graph *quantize_rewrite(acl_arena *arena, const quantize_scheme *scheme);

/* The network as it is. Its outputs are the `count` values of the checked graph in `taps`. */
acl_graph *quantize_tap(acl_arena *arena, const quantize_network *network,
                        const acl_value *const *taps, size_t count);

/* The network as it is, and beside each of `nodes` its converted form, which reads the same
 * operands. The outputs are pairs: each node's exact result, and then the converted one. */
acl_graph *quantize_isolate(acl_arena *arena, const quantize_scheme *scheme,
                            const acl_node_list *nodes);

#endif
