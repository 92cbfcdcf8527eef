/* libFuzzer's entry points, for the target that ACL_FUZZ_TARGET names. */

#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/targets.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static const fuzz_target *target;

/* A corpus fills up with refusals, each of which reaches a new message. So most mutations
 * walk instead from a seed that ran, keeping each step that still runs. */
enum { MOST_WALKS = 8192, LONGEST_WALKED = 3072, MEAN_STEPS = 8 };

typedef struct input {
    size_t size;
    uint8_t data[LONGEST_WALKED];
} input;

static struct walk {
    input seed, latest;
} walks[MOST_WALKS], *walking;

static size_t walk_count;
static bool has_mutated;

static void remember(const uint8_t *data, size_t size)
{
    input copy = {size};
    memcpy(copy.data, data, size);
    if (walking)
        walking->latest = copy;
    else if (!has_mutated && walk_count < MOST_WALKS)
        walks[walk_count++] = (struct walk){copy, copy};
}

static void take_a_walk(fuzz_draft *draft)
{
    walking = &walks[fuzz_below(draft->random, walk_count)];
    if (fuzz_one_in(draft->random, MEAN_STEPS))
        walking->latest = walking->seed;
    fuzz_replace(draft, 0, draft->size, walking->latest.data, walking->latest.size);
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count;
    (void)arguments;
    const char *name = getenv("ACL_FUZZ_TARGET");
    target = name ? fuzz_target_find(name) : NULL;
    fuzz_require(target, "ACL_FUZZ_TARGET names a target", NULL);
    const char *backend = getenv("ACL_FUZZ_COMPARE");
    if (backend) {
        fuzz_backend = backend;
        fuzz_compares = true;
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += data[i];
    if (target->run((acl_bytes){data, size}, sum % FUZZ_VARIANTS) == FUZZ_RAN &&
        size <= LONGEST_WALKED)
        remember(data, size);
    walking = NULL;
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    acl_random random = {seed};
    has_mutated = true;
    if (size > capacity || fuzz_one_in(&random, 4))
        return LLVMFuzzerMutate(data, size, capacity);
    fuzz_draft draft = {data, size, capacity, &random};
    if (walk_count > 0 && !fuzz_one_in(&random, 4))
        take_a_walk(&draft);
    target->mutate(&draft);
    return draft.size;
}
