/* What acl-quantize is asked to do, and what came of it. */

#ifndef QUANTIZE_JOB_H
#define QUANTIZE_JOB_H

#include "tools/import/target.h"
#include "tools/quantize/compare.h"

typedef struct quantize_job {
    run_flags flags;
    import_target target;
    acl_type type; /* i8 or f16 */
    cli_words kept;
    quantize_samples samples;

    quantize_network network;
    quantize_scheme scheme;
    uint64_t bytes_before, bytes_after; /* of the weights, with their scales */
    quantize_comparison comparison;     /* empty without samples */
} quantize_job;

/* Converts the session's model, measures the result and writes it. */
cli_status quantize_convert(acl_arena *arena, quantize_job *job);

void quantize_print_text(const quantize_job *job);
void quantize_print_json(const quantize_job *job);

#endif
