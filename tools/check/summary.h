/* Facts about a plan that more than one of acl-check's formats shows. */

#ifndef CHECK_SUMMARY_H
#define CHECK_SUMMARY_H

#include <aclengine.h>

typedef struct check_totals {
    int64_t parameters, multiply_adds; /* INT64_MAX if there are more */
} check_totals;

check_totals check_add_up(const acl_plan *plan);

/* A node is shown once for each result, or just once if they could not be inferred. */
size_t check_row_count(const acl_node_info *node);
const char *check_row_name(const acl_node_info *node, size_t row);
const acl_tensor *check_row_tensor(const acl_node_info *node, size_t row); /* or NULL */

/* For each output, or NULL where it is not known. The caller frees the list. */
const acl_tensor **check_output_tensors(const acl_plan *plan);

#endif
