/* Trials: one node on a device by itself, for tuning and for checking kernels. */

#ifndef ACL_BACKENDS_OPENCL_TUNING_TRIAL_H
#define ACL_BACKENDS_OPENCL_TUNING_TRIAL_H

#include "backends/opencl/opencl.h"

typedef struct acl_cl_trial {
    const acl_node *node;
    acl_queue *queue;
    acl_command *upload, *step, *download;
    /* Mirrors of the device's arena, in which poison lies between the tensors. */
    unsigned char *before, *after;
    size_t bytes;
    int64_t *result_offsets;
} acl_cl_trial;

/* Every operand of the node has its data. All belongs to the context's arena. */
acl_cl_outcome acl_cl_trial_prepare(acl_cl_trial *trial, const acl_prepare_context *context,
                                    const acl_node *node, const char *configuration);
/* The same for a kernel that is installed already. Only the node's values matter. */
acl_cl_outcome acl_cl_trial_of(acl_cl_trial *trial, const acl_prepare_context *context,
                               const acl_node *node, acl_kernel kernel);
/* Runs it on poisoned results. It is an error if anything else is written. */
bool acl_cl_trial_run(const acl_cl_trial *trial, acl_report *report);
const void *acl_cl_trial_result(const acl_cl_trial *trial, size_t result);

/* After a run: the median milliseconds of `rounds` timings, each of enough runs in a row to take
 * about `milliseconds`. Negative after an error. */
double acl_cl_trial_time(const acl_cl_trial *trial, int rounds, double milliseconds,
                         acl_report *report);

#endif
