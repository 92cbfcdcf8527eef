/* The float model in the form that is converted: folded, and with each result that needs a scale
 * in the open. */

#ifndef QUANTIZE_NETWORK_H
#define QUANTIZE_NETWORK_H

#include "passes/validate/validate.h"
#include "tools/common/options.h"

/* What the user knows a node as. */
typedef struct quantize_origin {
    const char *name;
    bool kept; /* --keep-float names it, or a node that was folded into it */
} quantize_origin;

typedef struct quantize_network {
    const acl_graph *source;
    acl_graph *checked; /* for one set of extents */
    acl_map origins;    /* by the name of each node's first result */
} quantize_network;

/* Gives each node of the model as it was written its origin. It is an error if one of the lists of
 * names, prefixes and patterns in `kept` holds one that no node matches. */
bool quantize_name_nodes(acl_arena *arena, quantize_network *network, cli_words kept,
                         acl_report *report);

/* Folds constants and batch norm, fuses clamps and decides conditions. Afterwards the two graphs
 * have the same nodes in the same order. With `for_integers`, whatever else is fused into a node
 * becomes a node of its own. */
bool quantize_fold(acl_arena *arena, quantize_network *network, bool for_integers,
                   const acl_validation *validation, acl_report *report);

/* Of a checked node. A node that the user did not write stands for itself. */
quantize_origin quantize_origin_of(const quantize_network *network, const acl_node *node);

#endif
