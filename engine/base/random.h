/* A small seeded generator (SplitMix64), the same on every machine. */

#ifndef ACL_BASE_RANDOM_H
#define ACL_BASE_RANDOM_H

#include <stdint.h>

typedef struct acl_random {
    uint64_t state;
} acl_random;

#define ACL_RANDOM_STEP UINT64_C(0x9e3779b97f4a7c15)

/* The generator as it will be after so many draws. */
static inline acl_random acl_random_after(acl_random random, uint64_t draws)
{
    return (acl_random){random.state + draws * ACL_RANDOM_STEP};
}

static inline uint64_t acl_random_bits(acl_random *random)
{
    uint64_t bits = random->state += ACL_RANDOM_STEP;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* From `low` to `high`, both included. */
static inline int64_t acl_random_int(acl_random *random, int64_t low, int64_t high)
{
    return low + (int64_t)(acl_random_bits(random) % (uint64_t)(high - low + 1));
}

static inline float acl_random_float(acl_random *random, float low, float high)
{
    return low + (high - low) * (float)(acl_random_bits(random) >> 40) * 0x1p-24F;
}

#endif
