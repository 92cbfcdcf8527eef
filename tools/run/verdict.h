/* What --verify finds: judging values one by one, and telling of the first fault. */

#ifndef RUN_VERDICT_H
#define RUN_VERDICT_H

#include "tools/run/flags.h"
#include "tools/run/names.h"

typedef enum run_fault_kind {
    RUN_SOUND,
    RUN_DIVERGES,
    RUN_NAN,
    RUN_INFINITE,
    RUN_MISSHAPEN
} run_fault_kind;

typedef struct run_fault {
    run_fault_kind kind;
    acl_tensor value;          /* without data */
    const char *wanted_name;   /* what it was held against is called so, or NULL */
    const acl_step_info *step; /* that was seen to make it, or NULL */
    size_t element;            /* the worst */
    bool has_got, has_wanted;
    double got, wanted, allowed;
    size_t wrong_count;      /* of elements */
    const char *wanted_text; /* its type and shape, if that is the fault */
    size_t times_made;       /* by a loop, up to and including this time; otherwise 0 */
} run_fault;

/* Start it as {flags, names}. */
typedef struct run_verdict {
    const run_flags *flags;
    run_names names;
    run_fault fault;   /* the first */
    run_fault mask;    /* the first minus infinity that no softmax has taken in yet */
    size_t times_made; /* as in a fault, for the value at hand: the caller sets it */
    double slack;      /* likewise: what int8 arithmetic adds to the error that is allowed */
    size_t compared;
    double closest_call; /* the largest error, as a share of what is allowed */
} run_verdict;

/* But for extents of 1. */
bool run_have_same_shape(const acl_tensor *a, const acl_tensor *b);

/* Values come in the order in which they were written. Either may be NULL,
 * and the other is then searched for NaN and infinity. The name must last as long as the verdict.
 */
void run_judge(run_verdict *verdict, const char *name, const acl_tensor *got,
               const acl_tensor *wanted, const acl_step_info *step);

/* As text or JSON. A fault is an error, and gives CLI_REFUSED. */
cli_status run_print_verdict(const run_verdict *verdict);

#endif
