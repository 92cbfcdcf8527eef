/* How a matrix product is cut up: into tasks for the threads, and blocks for the caches. */

#ifndef ACL_BACKENDS_CPU_GEMM_GEMM_PLAN_H
#define ACL_BACKENDS_CPU_GEMM_GEMM_PLAN_H

#include "backends/cpu/gemm/gemm.h"

typedef struct acl_tiling {
    size_t products, rows, panels;
    size_t tile_rows, tile_columns;
    double work;      /* of one product */
    double edge_cost; /* in multiply-adds, for each element of A or B that a task reads */
} acl_tiling;

/* The tasks of one product. */
typedef struct acl_task_grid {
    size_t row_parts, panel_parts;
} acl_task_grid;

acl_task_grid acl_task_grid_for(const acl_tiling *tiling, int threads);

typedef struct acl_gemm_plan {
    acl_gemm gemm;
    const acl_cpu_kernels *kernels;
    bool has_epilogue;
    size_t products;
    double work; /* of one product */
    size_t depth, runs, run_length;
    size_t panels, panels_per_group, padded_columns;
    const void *packed; /* [matrices][panels][depth][panel's columns], or NULL */

    size_t row_parts, panel_parts; /* the tasks of one product */
    size_t block_panels, block_rows, span_panels;
    size_t block_runs, block_run_length; /* several whole runs, or a piece of one */

    size_t thread_bytes, pointers_at, spare_at, packed_at; /* each thread's scratch */
} acl_gemm_plan;

/* All but `has_epilogue` and `packed`. */
acl_gemm_plan acl_gemm_plan_of(const acl_gemm *gemm, const acl_cpu_kernels *kernels,
                               const acl_target *target, bool is_prepacked);

#endif
