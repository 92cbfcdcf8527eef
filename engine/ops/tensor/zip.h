/* A concat of two, the channel shuffle of its result, and the split of that, as one step. */

#ifndef ACL_OPS_TENSOR_ZIP_H
#define ACL_OPS_TENSOR_ZIP_H

#include "graph/graph.h"

/* The two operands are [rows][columns]. Row by row, a result takes some of their columns, from one
 * operand and the other in turn. Its last extent tells how many. */
typedef struct acl_zip_params {
    int64_t rows, columns;
    const int64_t *firsts; /* for each result, its first column */
} acl_zip_params;

/* No graph can name it. A pass makes it from checked nodes, for a back end that accepts it. */
extern const acl_op acl_op_zip;

#endif
