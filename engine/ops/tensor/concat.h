/* concat, split and zip, as back ends see them: joining and splitting along an axis. */

#ifndef ACL_OPS_TENSOR_CONCAT_H
#define ACL_OPS_TENSOR_CONCAT_H

#include "graph/graph.h"

/* The whole is `rows` rows of `row_bytes`. Each row is a row of each part, one after another. The
 * parts are the operands of concat and the results of split; some may be empty. */
typedef struct acl_concat_params {
    int axis;
    int64_t rows, row_bytes;
    size_t parts;
    const int64_t *part_bytes; /* of one row of each part */

    /* Some part of a concat is not encoded as the whole is. Then all have one scale, and elements
     * go through acl_store_recoded(). */
    bool recodes;
} acl_concat_params;

/* zip is a concat of two, the channel shuffle of its result, and the split of that, as one step.
 * The two operands are [rows][columns]. Row by row, a result takes some of their columns, from one
 * operand and the other in turn. Its last extent tells how many. */
typedef struct acl_zip_params {
    int64_t rows, columns;
    const int64_t *firsts; /* for each result, its first column */
} acl_zip_params;

/* No graph can name it. A pass makes it from checked nodes, for a back end that accepts it. */
extern const acl_op acl_op_zip;

#endif
