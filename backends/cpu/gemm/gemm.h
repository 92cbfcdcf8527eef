/* The blocked GEMM behind fully_connected, matmul, convolution and attention, in every type:
 * activation(A * B + bias + residual). It has three layers, and a caller may use any of them:
 *
 *   acl_gemm_prepare()     a whole step
 *   acl_gemm_run()         a whole GEMM, on the threads
 *   acl_gemm_run_block()   one block of it, on this thread */

#ifndef ACL_BACKENDS_CPU_GEMM_GEMM_H
#define ACL_BACKENDS_CPU_GEMM_GEMM_H

#include "backends/cpu/gemm/indirection.h"
#include "ops/common/broadcast.h"

/* The operands of all three operators are in this order; matmul has only the first two. */
enum { ACL_GEMM_A, ACL_GEMM_B, ACL_GEMM_BIAS, ACL_GEMM_RESIDUAL };

/* What is to be multiplied. */
typedef struct acl_gemm {
    size_t rows;
    /* Each group multiplies its own channels of A, and makes its own `columns` of the result. */
    size_t groups, columns;
    acl_weight_layout weights;          /* of one group; the next one's columns follow its last */
    const acl_indirection *indirection; /* for a convolution's A; NULL if it is a plain matrix */
    const acl_broadcast *batch;         /* NULL for a single GEMM */
    acl_activation activation;          /* int8 has it in its acl_lowp instead */
    size_t a_stride, c_stride;          /* from row to row; 0 if the rows are dense */
    size_t span_bytes;                  /* of B in one call of the micro-kernel; 0 to choose */
} acl_gemm;

static inline size_t acl_gemm_batch_count(const acl_gemm *gemm)
{
    return gemm->batch ? (size_t)gemm->batch->count : 1;
}

/* Which matrix of an operand goes into one GEMM of the batch. */
static inline size_t acl_gemm_matrix(const acl_gemm *gemm, size_t operand, size_t item)
{
    return gemm->batch ? (size_t)acl_broadcast_offset(gemm->batch, operand, (int64_t)item) : 0;
}

/* How the rows and the panels of each of `count` GEMMs are cut into tasks. */
typedef struct acl_gemm_grid {
    size_t count, rows, panels;
    double work;      /* of one GEMM */
    double edge_cost; /* in multiply-adds, for each element of A or B that a task reads */
    size_t row_parts, panel_parts;
} acl_gemm_grid;

/* Fills in the last two. */
void acl_gemm_choose_grid(acl_gemm_grid *grid, const acl_gemm_config *config, int threads);

typedef struct acl_gemm_plan {
    acl_gemm gemm; /* with its strides filled in */
    const acl_cpu_kernels *kernels;
    const acl_gemm_config *config;
    const struct acl_gemm_stages *stages; /* NULL for floats */
    size_t a_size, b_size, c_size;        /* of the elements as they are stored */
    size_t depth, runs, run_length;       /* the last is padded, if A is packed */

    /* Packed B is [matrices][groups][panels of a group]. */
    size_t matrices, panels, group_panels, padded_columns, column_bytes, matrix_bytes;
    const void *packed_b; /* NULL unless B is a constant */

    acl_gemm_grid grid;
    size_t group_parts; /* where A is packed, each group is a GEMM of the grid's */
    size_t block_panels, span_panels, block_rows, most_block_rows;
    size_t block_runs, block_run_length; /* several whole runs, or a piece of one */
    size_t thread_bytes, packed_b_at;    /* a thread's scratch starts with the indirection buffer */
} acl_gemm_plan;

/* The operands of one run. */
typedef struct acl_gemm_job {
    const acl_gemm_plan *plan;
    const void *a, *b;
    const void *packed_b; /* if it is NULL, each task packs the panels that it needs */
    void *c, *scratch;
    acl_epilogue epilogue;
} acl_gemm_job;

/* Some rows and panels of one GEMM of the batch. */
typedef struct acl_gemm_block {
    const acl_gemm_job *job;
    acl_range rows, panels;
    size_t run_length;    /* the plan's, or less to leave out the end of a single run */
    const void *packed_b; /* the first of `panels` */
    void *scratch;        /* the thread's */
    size_t a_start, c_start;
    /* What follows these panels is most likely read next: more panels, or the next layer's. */
    bool moves_on;
} acl_gemm_block;

/* What quantised operands add around the config's three functions of these names. Columns count
 * through the groups, and `corner` is an index into the result. */
typedef struct acl_gemm_stages {
    void (*pack_b)(const acl_gemm_job *job, acl_gemm_columns columns, size_t first, void *panel);
    void (*pack_a)(const acl_gemm_block *block, size_t group, acl_gemm_args *args);
    void (*ukernel)(const acl_gemm_block *block, acl_gemm_args *args, size_t column, size_t corner);
    bool has_packed_a; /* before the tasks start */
} acl_gemm_stages;

/* Completes a plan that has its `gemm` and `kernels` and, unless it is in the kernels' own type,
 * all else up to `c_size`. It may have `column_bytes`, if B is not packed as the config says. */
void acl_gemm_plan_blocks(acl_gemm_plan *plan, const acl_target *target, bool tasks_pack_b);

/* These pack the job's B: some panels of one matrix, and all of it on the threads. */
void acl_gemm_pack_panels(const acl_gemm_job *job, size_t matrix, acl_range panels, void *packed);
void acl_gemm_pack(const acl_gemm_job *job, acl_pool *pool, void *packed);
/* The entry of the weight cache for a constant B, under a key that takes in `stage_key`. */
acl_reservation acl_gemm_reserve_b(const acl_prepare_context *context, const acl_gemm_plan *plan,
                                   uint64_t stage_key);
/* For floats: gives the plan that entry, with the node's B in it. */
void acl_gemm_pack_constant(const acl_prepare_context *context, const acl_node *node,
                            acl_gemm_plan *plan);

/* Adds room for the indirection buffer of so many rows, and returns where that is. */
size_t acl_gemm_reserve_rows(const acl_gemm_plan *plan, size_t rows, size_t *bytes);
/* Writes it: `runs` pointers for each row. */
const void *const *acl_gemm_locate_rows(const acl_gemm_plan *plan, const void *a, acl_range rows,
                                        void *room);

/* It must be called between acl_gemm_enter() and acl_gemm_leave(). */
void acl_gemm_run_block(const acl_gemm_block *block);
void acl_gemm_run(const acl_gemm_job *job, acl_pool *pool);

const char *acl_gemm_name(const acl_prepare_context *context, const acl_gemm_plan *plan);

/* For floats. It packs B at once if that is a constant, and otherwise in each run. */
acl_kernel acl_gemm_prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node, const acl_gemm *gemm);
/* The same for a dense layer of f32, unless its weights are no better off in strips. */
bool acl_strips_prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node, const acl_gemm *gemm, acl_kernel *kernel);
/* The same for quantised operands. */
acl_kernel acl_gemm_int8_prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                                 const acl_node *node, const acl_gemm *gemm);

#endif
