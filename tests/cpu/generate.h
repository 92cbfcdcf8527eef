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

/* Shapes are channels-last, and the channels are left to the caller. */
typedef struct window {
    int rank;
    int kernel[3], stride[3], dilation[3], pad[6];
    int input[5], output[5];
} window;

/* A kernel or stride of 0 is random, and then so is the dilation. */
static inline window random_window(acl_random *random, int rank, int kernel, int stride, int most)
{
    window w = {.rank = rank};
    w.input[0] = w.output[0] = NUMBER(1, 1, 2);
    for (int i = 0; i < rank; i++) {
        w.kernel[i] = kernel ? kernel : BETWEEN(1, rank == 3 ? 3 : 4);
        w.stride[i] = stride ? stride : NUMBER(1, 1, 2, 3);
        w.dilation[i] = kernel ? 1 : NUMBER(1, 1, 1, 2, 3);
        const int span = (w.kernel[i] - 1) * w.dilation[i] + 1;
        w.pad[i] = kernel == 1 ? 0 : NUMBER(0, span / 2, span / 2, span);
        w.pad[rank + i] = kernel == 1 ? 0 : NUMBER(0, span / 2, span / 2, span);
        const int padding = w.pad[i] + w.pad[rank + i];
        w.input[i + 1] = ACL_MAX(span - padding, 1) + BETWEEN(0, rank == 3 ? most / 3 : most);
        w.output[i + 1] = (w.input[i + 1] + padding - span) / w.stride[i] + 1;
    }
    return w;
}

static inline acl_phrase window_case(const char *op, const window *w)
{
    acl_phrase text = acl_phrase_of("%s layout=nhwc", op);
    add_list(&text, " stride=", w->stride, w->rank, "");
    if (w->dilation[0] > 1 || w->dilation[1] > 1 || w->dilation[2] > 1)
        add_list(&text, " dilation=", w->dilation, w->rank, "");
    add_list(&text, " pad=", w->pad, 2 * w->rank, "");
    return text;
}

#endif
