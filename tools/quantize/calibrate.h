/* Calibration: from samples to the scales and zero points of a scheme for integers. */

#ifndef QUANTIZE_CALIBRATE_H
#define QUANTIZE_CALIBRATE_H

#include "tools/quantize/samples.h"
#include "tools/quantize/scheme.h"

typedef struct quantize_calibration quantize_calibration;

/* What it holds does not grow with the number of samples. */
quantize_calibration *quantize_calibration_create(acl_arena *arena, quantize_scheme *scheme);
/* Fails if a result is NaN, or if one that needs a scale is infinite. */
cli_status quantize_observe(quantize_calibration *self, const run_batch *batch);
/* Completes the scheme, and destroys the calibration. */
void quantize_conclude(quantize_calibration *self);

#endif
