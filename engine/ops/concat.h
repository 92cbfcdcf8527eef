/* Joining and splitting along an axis, as back ends see them: concat and split. */

#ifndef ACL_OPS_CONCAT_H
#define ACL_OPS_CONCAT_H

#include <stddef.h>
#include <stdint.h>

/* The whole is `rows` rows of `row_bytes`. Each row is a row of each part, one after another. The
 * parts are the operands of concat and the results of split; some may be empty. */
typedef struct acl_concat_params {
    int axis;
    int64_t rows, row_bytes;
    size_t parts;
    const int64_t *part_bytes; /* of one row of each part */
} acl_concat_params;

#endif
