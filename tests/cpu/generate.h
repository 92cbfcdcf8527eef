/* What the generators of random cases share.
 *
 * No call takes two random arguments, so that a seed means the same under every compiler. */

#ifndef TESTS_CPU_GENERATE_H
#define TESTS_CPU_GENERATE_H

#include "tests/cpu/harness.h"

#define BETWEEN(low, high) ((int)acl_random_int(random, low, high))
#define ONE_IN(n) (BETWEEN(1, n) == 1)
#define ONE_OF(type, ...)                                                                          \
    ((type[]){__VA_ARGS__}[BETWEEN(0, sizeof((type[]){__VA_ARGS__}) / sizeof(type) - 1)])
#define NUMBER(...) ONE_OF(int, __VA_ARGS__)
#define WORD(...) ONE_OF(const char *, __VA_ARGS__)

/* Mostly next to a multiple of some vector's length. */
static inline int awkward(acl_random *random, int most)
{
    if (ONE_IN(3))
        return BETWEEN(1, most);
    const int multiple = 4 * BETWEEN(0, most / 4), near = multiple + NUMBER(-1, 0, 0, 1);
    return ACL_MAX(near, 1);
}

static inline void add_list(acl_phrase *text, const char *before, const int *items, int count,
                            const char *after)
{
    acl_phrase_append(text, "%s", before);
    for (int i = 0; i < count; i++)
        acl_phrase_append(text, i ? ",%d" : "%d", items[i]);
    acl_phrase_append(text, "%s", after);
}

static inline void add_tensor(acl_phrase *text, const char *kind, const int *shape, int rank)
{
    add_list(text, acl_phrase_of(" %s[", kind).text, shape, rank, "]");
}

/* Random extents whose product is at most about `most`. */
static inline void random_shape(acl_random *random, int *shape, int rank, int most)
{
    const int first = BETWEEN(0, rank - 1);
    for (int i = 0; i < rank; i++) {
        const int room = i + 1 < rank ? ACL_MIN(most, NUMBER(1, 3, 8, 70)) : most;
        const int extent = awkward(random, ACL_MAX(room, 1));
        shape[(first + i) % rank] = extent;
        most /= extent;
    }
}

/* Some are large enough to be shared among threads. */
static inline int some_size(acl_random *random)
{
    return NUMBER(40, 600, 600, 30000);
}

#endif
