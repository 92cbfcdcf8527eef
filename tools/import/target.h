/* The two files that a model is written to. */

#ifndef IMPORT_TARGET_H
#define IMPORT_TARGET_H

#include "formats/yaml/write/write.h"
#include "tools/common/options.h"

typedef struct import_target {
    const char *graph_path; /* what follows -o, or NULL */
    const char *weights_path;
    const char *weights_name; /* the same without its folder */
    bool force;               /* replace weights that these tools did not write */
} import_target;

/* The row of --force, for a tool's table of options. */
cli_option import_force_option(import_target *target);

/* Names the weights file after the graph's, or says why that is wrong usage. */
cli_status import_name_target(import_target *target);

/* That neither file is the one at `path`, which `role` describes: "part of the model". */
bool import_spares(const import_target *target, const char *path, const char *role,
                   acl_report *report);
/* That both files can be written, that neither is part of the model, and that the weights, whose
 * name the user never gave, would replace none but those that these tools wrote. */
bool import_may_write(acl_arena *arena, const import_target *target, const acl_graph *model,
                      acl_report *report);
bool import_write(acl_arena *arena, const import_target *target, const acl_yaml_document *document,
                  acl_report *report);

#endif
