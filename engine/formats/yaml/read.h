/* The reader of the YAML graph format. */

#ifndef ACL_FORMATS_YAML_READ_H
#define ACL_FORMATS_YAML_READ_H

#include "base/os/file.h"
#include "graph/graph.h"

/* A source graph with its blocks expanded, which keeps no pointer into `name` or `contents`.
 *
 * It is NULL only if nothing useful could be read: after a syntax error, past a limit, or if the
 * file is not a graph. Otherwise there is a graph even if errors were reported, with the nodes and
 * values that they concern marked as broken, so that validation can go on to find the others. */
acl_graph *acl_yaml_read(acl_arena *arena, const char *name, acl_bytes contents,
                         acl_report *report);

#endif
