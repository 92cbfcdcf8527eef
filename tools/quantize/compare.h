/* Measures the converted model against the float one. */

#ifndef QUANTIZE_COMPARE_H
#define QUANTIZE_COMPARE_H

#include "tools/quantize/samples.h"
#include "tools/quantize/scheme.h"

/* Sums of squares: of the exact numbers, and of the errors. */
typedef struct quantize_error {
    double signal, noise;
} quantize_error;

typedef struct quantize_agreement {
    const char *name;
    quantize_error error;
    size_t items, same_top; /* of class scores; no items for other outputs */
} quantize_agreement;

/* What a node loses by itself, on exact operands. */
typedef struct quantize_loss {
    const char *name;
    const acl_node *node;
    quantize_error error;
} quantize_loss;

typedef struct quantize_comparison {
    size_t samples;
    ACL_LIST(quantize_agreement) outputs;
    ACL_LIST(quantize_loss) nodes; /* the worst first */
} quantize_comparison;

cli_status quantize_compare(acl_arena *arena, quantize_samples *samples,
                            const quantize_scheme *scheme, const acl_graph *converted,
                            quantize_comparison *comparison);

/* Signal to noise. It is infinite if there is no error, and NaN after one that is not finite. */
double quantize_decibels(quantize_error error);

#endif
