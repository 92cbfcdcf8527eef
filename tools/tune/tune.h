/* What acl-tune's files share: a model's distinct steps, and what is known of each. */

#ifndef TUNE_TUNE_H
#define TUNE_TUNE_H

#include "backends/opencl/opencl.h"
#include "tools/common/engine_flags.h"

typedef struct tune_step {
    const char *signature;
    const acl_node *node; /* the first in the plan with this signature */
    size_t uses;          /* how many have it */

    acl_cl_proposals proposals;
    size_t tried;                   /* how many of them, from the start */
    const char *usual, *best;       /* the default and the winner; NULL until they are known */
    double usual_ms, best_ms;       /* of one run */
    ACL_LIST(const char *) dropped; /* configurations that failed, or gave a wrong result */
    double weight;                  /* the time of all its uses, measured or else modelled */
} tune_step;

typedef struct tune_job {
    const char *model, *path;
    int budget; /* seconds */
    acl_prepare_context context;
    ACL_LIST(tune_step *) steps; /* the heaviest first */
    double start_ms, deadline_ms;
} tune_job;

/* Finds the steps of a plan's graph that run on the device. */
void tune_collect_steps(tune_job *job, const acl_node_list *nodes);
/* Shares the budget among the steps, and saves each as it goes. False after an error. */
bool tune_search(tune_job *job);

/* From here on, SIGINT and SIGTERM only ask tuning to stop. */
void tune_catch_signals(void);
int tune_signal(void); /* the one that came, or 0 */

/* acl-tune gemm, with "gemm" as argv[0]. Call it after cli_start(). */
cli_status tune_gemm(int argc, char **argv);

#endif
