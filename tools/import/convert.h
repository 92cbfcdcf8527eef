/* From a source graph to a graph file that is known to read back as the same graph. */

#ifndef IMPORT_CONVERT_H
#define IMPORT_CONVERT_H

#include "tools/import/target.h"

typedef struct import_result {
    const acl_graph *source;
    acl_yaml_document document;
    bool checked; /* whether validation got through every node, for some sizes of the inputs */
} import_result;

/* It writes no file. */
bool import_convert(acl_arena *arena, const acl_graph *source, acl_yaml_naming naming,
                    const import_target *target, import_result *result, acl_report *report);

#endif
