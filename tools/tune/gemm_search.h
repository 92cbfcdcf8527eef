/* The search for a GEMM's fastest configuration. */

#ifndef TUNE_GEMM_SEARCH_H
#define TUNE_GEMM_SEARCH_H

#include "tools/tune/gemm_trial.h"

typedef struct tune_gemm_timing {
    const char *configuration;
    double milliseconds;
    size_t tried;                /* configurations that a search timed */
    double default_milliseconds; /* of the one that is used without tuning */
} tune_gemm_timing;

/* Both check what they time, and report why they give false. */
bool tune_gemm_time(const acl_prepare_context *context, const tune_product *product,
                    const char *configuration, tune_gemm_timing *timing);
/* It starts nothing new after `seconds`, and shows its progress on standard error. */
bool tune_gemm_search(const acl_prepare_context *context, const tune_product *product, int seconds,
                      tune_gemm_timing *timing);

#endif
