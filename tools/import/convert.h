/* From a model of any format to a graph file that is known to read back as the same graph. */

#ifndef IMPORT_CONVERT_H
#define IMPORT_CONVERT_H

#include "formats/yaml/write.h"

typedef struct import_result {
    const acl_graph *source;
    acl_yaml_document document;
    bool checked; /* whether validation got through every node, for some sizes of the inputs */
} import_result;

/* It writes no file. The paths of those to come are for the document and for messages. */
bool import_convert(acl_arena *arena, const char *model, const char *graph_path,
                    const char *weights_name, import_result *result, acl_report *report);

#endif
