/* Prepares and runs a node on memory that shows any access out of bounds. */

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/cpu/cpu.h"
#include "tests/cpu/harness.h"

/* Floats made of this byte are NaN, so that reading one shows too. */
enum { POISON = 0xff, GUARD_BYTES = 256, GUARD = 0xfd };

typedef struct mapping {
    char *start;
    size_t size;
} mapping;

static void unmap(void *resource)
{
    const mapping *pages = resource;
    munmap(pages->start, pages->size);
}

static void *fenced(acl_arena *arena, size_t bytes, fence side)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t usable = (bytes + GUARD_BYTES + page - 1) / page * page;
    mapping *pages = ACL_NEW(arena, mapping);
    pages->size = usable + 2 * page;
    pages->start = mmap(NULL, pages->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages->start == MAP_FAILED)
        acl_out_of_memory();
    acl_arena_defer(arena, unmap, pages);
    if (mprotect(pages->start + page, usable, PROT_READ | PROT_WRITE) != 0)
        acl_out_of_memory();

    char *data = pages->start + page + (side == FENCE_AFTER ? usable - bytes : 0);
    memset(data, POISON, bytes);
    memset(side == FENCE_AFTER ? data - GUARD_BYTES : data + bytes, GUARD, GUARD_BYTES);
    return data;
}

static bool guard_holds(const unsigned char *data, size_t bytes, fence side)
{
    const unsigned char *guard = side == FENCE_AFTER ? data - GUARD_BYTES : data + bytes;
    for (size_t i = 0; i < GUARD_BYTES; i++)
        if (guard[i] != GUARD)
            return false;
    return true;
}

static size_t scratch_bytes(const trial *self)
{
    return (size_t)acl_round_up((int64_t)self->kernel.scratch_bytes, ACL_ALIGNMENT);
}

static size_t result_bytes(const trial *self, size_t result)
{
    return (size_t)acl_desc_bytes(acl_node_output(self->node, result));
}

/* Constants are fenced too, so that packing is held to its bounds. */
static const void **fence_operands(acl_arena *arena, const acl_node *node, fence side)
{
    const void **inputs = ACL_NEW_ARRAY(arena, const void *, node->inputs.count);
    for (size_t i = 0; i < node->inputs.count; i++) {
        acl_value *value = acl_node_value(node, i);
        if (!value)
            continue;
        const size_t bytes = (size_t)acl_desc_bytes(&value->desc);
        inputs[i] = value->data = memcpy(fenced(arena, bytes, side), value->data, bytes);
    }
    return inputs;
}

/* Pools last as long as the program, since qemu keeps megabytes of every thread that has ended. */
static acl_pool *pool_of(int threads)
{
    static acl_arena *arena;
    static acl_pool *pools[ACL_MAX_THREADS + 1];
    arena = arena ? arena : acl_arena_create();
    if (!pools[threads])
        pools[threads] = acl_pool_create(arena, threads);
    return pools[threads];
}

bool trial_prepare(trial *self, acl_arena *arena, const acl_node *node, const acl_target *target,
                   fence side)
{
    const char *refusal = acl_backend_cpu.refusal(node, target);
    if (refusal) {
        printf("the back end refuses: %s\n", refusal);
        return false;
    }
    const void **inputs = fence_operands(node->arena, node, side);
    *self = (trial){.node = node, .pool = pool_of(target->threads)};
    if (!acl_backend_cpu.prepare(&(acl_prepare_context){arena, target, self->pool}, node,
                                 &self->kernel))
        return false;

    for (size_t i = 0; i < ACL_MIN(node->inputs.count, 32); i++)
        if (self->kernel.packed_operands >> i & 1)
            inputs[i] = NULL;
    void **outputs = ACL_NEW_ARRAY(arena, void *, node->outputs.count);
    for (size_t i = 0; i < node->outputs.count; i++)
        outputs[i] = fenced(arena, result_bytes(self, i), side);
    self->data = (acl_data){inputs, outputs, fenced(arena, scratch_bytes(self), side)};
    return true;
}

void trial_run(const trial *self)
{
    self->kernel.run(self->kernel.state, &self->data, self->pool);
}

bool trial_guards_hold(const trial *self, fence side)
{
    for (size_t i = 0; i < self->node->outputs.count; i++)
        if (!guard_holds(self->data.outputs[i], result_bytes(self, i), side))
            return false;
    return guard_holds(self->data.scratch, scratch_bytes(self), side);
}
