/* Lets a slow build run only the first part of each seeded series of cases. */

#ifndef TESTS_SUPPORT_SHARE_H
#define TESTS_SUPPORT_SHARE_H

#include <stdlib.h>

#include "base/text.h"

/* All of `count`, or the percentage that ACL_TEST_SHARE gives, rounded up. */
static inline int test_share_of(int count)
{
    const char *text = getenv("ACL_TEST_SHARE");
    int64_t percent;
    if (!text || !acl_parse_int(text, &percent) || percent < 1 || percent > 100)
        return count;
    return (int)((count * percent + 99) / 100);
}

#endif
