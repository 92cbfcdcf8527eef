/* The files that the INPUT operands stand for. */

#ifndef RUN_SOURCES_H
#define RUN_SOURCES_H

#include "tools/common/options.h"
#include "tools/run/stream/file_kind.h"
#include "tools/run/stream/inputs.h"
#include "tools/run/stream/list.h"

typedef struct run_source {
    char *path;
    size_t input; /* the one named by NAME=FILE, or RUN_NO_INPUT */
    run_file_kind kind;
    bool skipped; /* it has a fault, which was reported */
} run_source;

typedef struct run_sources {
    run_source *items;
    size_t count;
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
void run_free_sources(run_sources *sources);

#endif
