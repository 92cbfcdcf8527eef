/* The files that the INPUT operands stand for. */

#ifndef RUN_SOURCES_H
#define RUN_SOURCES_H

#include "tools/common/options.h"
#include "tools/run/file_kind.h"
#include "tools/run/inputs.h"

typedef struct run_source {
    char *path;
    run_file_kind kind;
    size_t input; /* the one named by NAME=FILE, or RUN_NO_INPUT */
    bool skipped; /* it has a fault, which was reported */
} run_source;

typedef struct run_sources {
    run_source *items;
    size_t count;
    bool lists_tensors; /* a folder without pictures stands for its tensor files */
} run_sources;

/* Splits NAME=FILE and lists folders. */
cli_status run_find_sources(run_sources *sources, const acl_model *model, cli_words operands);
size_t run_count_skipped(const run_sources *sources);
/* CLI_REFUSED if any was skipped. */
cli_status run_report_skipped(const run_sources *sources);
void run_free_sources(run_sources *sources);

#endif
