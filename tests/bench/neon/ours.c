/* A layer on the cpu back end, which chooses the algorithm. */

#include <string.h>

#include "tests/bench/neon/layer.h"
#include "tests/cpu/harness.h"

static trial prepared;

static float *operand(const test_node *test, size_t index)
{
    return (float *)test->node->inputs.items[index].value->data;
}

static void fill_operands(const test_node *test, const layer *self)
{
    const size_t depth = self->channels / self->groups, taps = self->kernel * self->kernel;
    memcpy(operand(test, 0), self->x, self->height * self->width * self->channels * sizeof(float));
    memcpy(operand(test, 2), self->bias, self->filters * sizeof(float));
    float *weights = operand(test, 1);
    for (size_t filter = 0; filter < self->filters; filter++)
        for (size_t i = 0; i < depth; i++)
            for (size_t tap = 0; tap < taps; tap++)
                *weights++ = self->weights[(filter * taps + tap) * depth + i];
}

const char *engine_prepare(const layer *self, const char *algorithm)
{
    (void)algorithm;
    const acl_phrase text = acl_phrase_of(
        "conv layout=nhwc activation=relu pad=half stride=%zu groups=%zu | "
        "f32[1,%zu,%zu,%zu] const:f32[%zu,%zu,%zu,%zu] const:f32[%zu]",
        self->stride, self->groups, self->height, self->width, self->channels, self->filters,
        self->channels / self->groups, self->kernel, self->kernel, self->filters);
    acl_arena *arena = acl_arena_create();
    const test_node *test = case_build(arena, text.text, &(acl_random){1});
    if (!test)
        return NULL;
    fill_operands(test, self);

    /* The emulator shows the host's caches, so these are set to a Cortex-A76's. */
    acl_target target = acl_target_host();
    target.threads = 1;
    target.l1_bytes = (size_t)64 << 10;
    target.l2_bytes = (size_t)512 << 10;
    if (!trial_prepare(&prepared, arena, test->node, &target, FENCE_BEFORE))
        return NULL;
    return prepared.kernel.algorithm;
}

void engine_run(void)
{
    trial_run(&prepared);
}

const float *engine_result(void)
{
    return prepared.data.outputs[0];
}
