/* The files that the INPUT operands stand for, and the model's inputs that they are for. */

#ifndef RUN_SOURCES_H
#define RUN_SOURCES_H

#include "base/diagnostics/sniff.h"
#include "tools/common/options.h"
#include "tools/run/stream/list.h"

#define RUN_NO_INPUT SIZE_MAX /* as acl_model_find_input() gives */

/* Prints an error that ends with the model's inputs. */
cli_status run_input_error(const acl_model *model, const char *format, ...) ACL_PRINTF(2, 3);
/* `origin` is the operand or the file that the name came from. */
cli_status run_unknown_input(const acl_model *model, const char *origin, const char *name);

/* By the file's first bytes, or else by its ending, so that a damaged file reaches the reader that
 * can say what is wrong with it. */
acl_file_kind run_identify(const char *path);

/* Any other file goes to the picture reader, which has the best words for one that is unknown. */
static inline bool run_holds_tensors(acl_file_kind kind)
{
    return kind == ACL_FILE_NPY || kind == ACL_FILE_SAFETENSORS;
}

typedef struct run_source {
    const char *path;
    size_t input; /* the one named by NAME=FILE, or RUN_NO_INPUT */
    acl_file_kind kind;
    bool skipped; /* it has a fault, which was reported */
} run_source;

typedef struct run_sources {
    run_source *items;
    size_t count, capacity;
    bool lists_tensors; /* a folder without pictures stands for its tensor files */
    bool lists_classes; /* a folder stands for the pictures in its folders, if they hold any */

    /* More files, which come after the items and are not kept; and their counts so far. */
    run_list *list;
    size_t listed, listed_skipped;
    size_t failed_runs; /* files that were read, but on which the run failed */
} run_sources;

/* Splits NAME=FILE and lists folders. */
cli_status run_find_sources(run_sources *sources, const acl_model *model, cli_words operands);
/* Makes items of the whole list, for checks that need every name beforehand. */
cli_status run_gather_list(run_sources *sources);
size_t run_count_skipped(const run_sources *sources);
/* CLI_REFUSED if any was skipped. */
cli_status run_report_skipped(const run_sources *sources);

#endif
