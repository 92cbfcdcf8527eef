/* What acl-tune gemm prints. */

#ifndef TUNE_GEMM_PRINT_H
#define TUNE_GEMM_PRINT_H

#include "tools/tune/gemm_search.h"

typedef struct tune_gemm_result {
    const acl_gpu *gpu;
    const tune_product *product;
    tune_gemm_timing timing;
    double fma_rate;
} tune_gemm_result;

void tune_gemm_print_text(const tune_gemm_result *result);
void tune_gemm_print_json(const tune_gemm_result *result);

#endif
