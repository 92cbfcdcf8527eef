/* Joining and splitting along an axis, as back ends see them: concat and split. */

#ifndef ACL_OPS_TENSOR_CONCAT_H
#define ACL_OPS_TENSOR_CONCAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

#endif
