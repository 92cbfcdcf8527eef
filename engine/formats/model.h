/* Opens a model of any format, with the weights and labels that it names. */

#ifndef ACL_FORMATS_MODEL_H
#define ACL_FORMATS_MODEL_H

#include "base/os/file.h"
#include "formats/edits.h"

typedef struct acl_model_files {
    const char *path;   /* NULL for a model in memory, which opens no file that it names */
    acl_bytes contents; /* if there is no path; it must last as long as the arena */

    /* Where the files that it names may lie, besides its own folder. */
    const char *const *allowed_folders;
    size_t allowed_folder_count;

    /* In place of the weights file that the graph names. */
    const char *weights_path;
    acl_bytes weights; /* likewise lasting */
    bool without_weights;

    bool weights_may_be_absent; /* then that is a warning */

    acl_import_request request;

    /* Its edits, in their order. */
    const acl_tie *ties;
    size_t tie_count;
    const acl_named_tensor *fixed_inputs;
    size_t fixed_input_count;
    acl_cut cut;
} acl_model_files;

/* A source graph, even after errors that leave something to validate; otherwise NULL. Its large
 * constants stay in their files, which the arena keeps open, and are lazy, with no data. */
acl_graph *acl_model_read(acl_arena *arena, const acl_model_files *files, acl_qdq_fusion *fuse_qdq,
                          acl_report *report);
/* Gives them data too, which counts only if acl_files_are_unchanged() holds afterwards. No other
 * thread may be using the graph. */
void acl_model_settle(const acl_graph *source);

#endif
