/* A step by itself: with seeded operands, and with the results that they should give. */

#ifndef TUNE_SAMPLE_H
#define TUNE_SAMPLE_H

#include "backends/opencl/tuning/trial.h"

/* A copy of a node that shares its constants, and whose other operands have seeded data. */
const acl_node *tune_sample_of(acl_arena *arena, const acl_node *node);

/* A node whose results hold what the sample's should: from the reference, or from the cpu back end
 * where the reference would take long. NULL after an error. */
const acl_node *tune_answer_for(const acl_prepare_context *context, const acl_node *sample);

/* After a run. If a result is wrong, `why` says where. */
bool tune_trial_is_right(const acl_cl_trial *trial, const acl_node *answer, acl_phrase *why);

#endif
