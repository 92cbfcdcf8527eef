/* What acl-quantize is asked to do, the stages that run samples, and what came of them. */

#ifndef QUANTIZE_JOB_H
#define QUANTIZE_JOB_H

#include "tools/import/target.h"
#include "tools/quantize/blocks.h"
#include "tools/quantize/samples.h"
#include "tools/quantize/scheme.h"

/* ---- From samples to scales and zero points: calibrate.c ------------------------------------- */

typedef struct quantize_calibration quantize_calibration;

/* What it holds does not grow with the number of samples. */
quantize_calibration *quantize_calibration_create(acl_arena *arena, quantize_scheme *scheme);
/* Fails if a result is NaN, or if one that needs a scale is infinite. */
cli_status quantize_observe(quantize_calibration *self, const run_batch *batch);
/* Completes the scheme, and destroys the calibration. */
void quantize_conclude(quantize_calibration *self);

/* ---- The converted model against the float one: compare.c ------------------------------------ */

typedef struct quantize_agreement {
    const char *name;
    quantize_error error;
    size_t items, same_top; /* of class scores; no items for other outputs */
} quantize_agreement;

/* What a node loses by itself, on exact operands. */
typedef struct quantize_loss {
    const char *name;
    const acl_node *node;
    quantize_error error; /* under block weights, that of the weights */
} quantize_loss;

typedef struct quantize_comparison {
    size_t samples;
    ACL_LIST(quantize_agreement) outputs;
    ACL_LIST(quantize_loss) nodes; /* the worst first */
} quantize_comparison;

/* Without a scheme, only the outputs are compared. */
cli_status quantize_compare(acl_arena *arena, quantize_samples *samples,
                            const quantize_scheme *scheme, const acl_graph *converted,
                            quantize_comparison *comparison);

void quantize_rank_losses(quantize_comparison *comparison);

/* Signal to noise. It is infinite if there is no error, and NaN after one that is not finite. */
double quantize_decibels(quantize_error error);

/* ---- The whole conversion: convert.c, print.c ------------------------------------------------ */

typedef struct quantize_job {
    run_flags flags;
    import_target target;
    const char *type_name;
    acl_type type;                /* i8 or f16 */
    quantize_block_format blocks; /* its bits are 0 unless only the weights are converted */
    cli_words kept;
    quantize_samples samples;

    quantize_network network;
    quantize_scheme scheme;
    uint64_t bytes_before, bytes_after; /* of the weights, with their scales */
    size_t converted_count;
    cli_words float_nodes;          /* that could have been converted, or that compute in floats */
    quantize_error weight_error;    /* of block weights */
    quantize_comparison comparison; /* it has no outputs without samples */
} quantize_job;

/* Converts the session's model, measures the result and writes it. */
cli_status quantize_convert(acl_arena *arena, quantize_job *job);

void quantize_print_text(const quantize_job *job);
void quantize_print_json(const quantize_job *job);

#endif
