/* Changes an input or an output of a source graph, by a mapping written as in a graph file.
 *
 * The keys that `text` gives replace those that were there, and the others stay. Messages point
 * into `text`, under the name `origin`. Both must last as long as the graph. */

#ifndef ACL_FORMATS_YAML_AMEND_H
#define ACL_FORMATS_YAML_AMEND_H

#include "graph/graph.h"

/* `text` is what follows `image:`. */
bool acl_yaml_amend_image(acl_graph *graph, size_t input, const char *origin, const char *text,
                          acl_report *report);
/* `text` has an output's keys. A file of labels that it names is not opened. */
bool acl_yaml_amend_output(acl_graph *graph, size_t output, const char *origin, const char *text,
                           acl_report *report);

#endif
