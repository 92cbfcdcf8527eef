/* A tensor seen as lines along one axis, for operators that treat each line alone. */

#ifndef ACL_OPS_COMMON_LINES_H
#define ACL_OPS_COMMON_LINES_H

#include "base/desc.h"

/* The tensor is [outer, extent, inner]. It has outer * inner lines, each of `extent` elements that
 * lie `inner` apart. */
typedef struct acl_lines {
    int64_t outer, extent, inner;
} acl_lines;

/* The axes from `first` up to, but not including, `end` count as one. */
static inline acl_lines acl_lines_across(const acl_desc *desc, int first, int end)
{
    return (acl_lines){acl_desc_span(desc, 0, first), acl_desc_span(desc, first, end),
                       acl_desc_span(desc, end, desc->rank)};
}

static inline acl_lines acl_lines_along(const acl_desc *desc, int axis)
{
    return acl_lines_across(desc, axis, axis + 1);
}

static inline int64_t acl_line_count(const acl_lines *lines)
{
    return lines->outer * lines->inner;
}

/* The index in the tensor of element `position` of a line. */
static inline int64_t acl_line_element(const acl_lines *lines, int64_t line, int64_t position)
{
    return (line / lines->inner * lines->extent + position) * lines->inner + line % lines->inner;
}

#endif
