/* Compares constants by their contents, since extents and options decide what is folded into them.
 *
 * Most programs are never derived from, so a constant's digest is made only when it is asked for,
 * from the file or the lazy constant. Only what could not be made again is digested while it is at
 * hand.
 */

#include "runtime/weight_reuse.h"

#include <stdatomic.h>
#include <string.h>

#include "passes/lazy_constant.h"

enum { UNKNOWN = 0, TASK_BYTES = 256 * 1024, LANES = 4 };

struct acl_packed_step {
    acl_arena *arena;
    const acl_node *step;
    _Atomic uint64_t *digests; /* for each operand */
    acl_weight_entries entries;
    const acl_packed_step *namesake; /* an earlier step under the same name */
};

/* No two states give the same result for a word, and the shift brings high bits back down. */
static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    state = (state ^ state >> 32) * UINT64_C(0xd1342543de82ef95);
    return state ^ state >> 29;
}

typedef struct digesting {
    const unsigned char *bytes;
    size_t size;
    _Atomic uint64_t *sum;
} digesting;

static void digest_part(const void *context, size_t task, int thread)
{
    (void)thread;
    const digesting *job = context;
    const unsigned char *bytes = job->bytes + task * TASK_BYTES;
    size_t left = ACL_MIN(TASK_BYTES, job->size - task * TASK_BYTES);
    uint64_t states[LANES] = {0}, word;
    for (; left >= sizeof states; left -= sizeof states)
#pragma GCC unroll 4
        for (int lane = 0; lane < LANES; lane++, bytes += sizeof word) {
            memcpy(&word, bytes, sizeof word);
            states[lane] = mix(states[lane], word) + 1;
        }
    uint64_t digest = mix(acl_hash(ACL_HASH_SEED, bytes, left), task);
    for (int lane = 0; lane < LANES; lane++)
        digest = mix(digest, states[lane]);
    atomic_fetch_add(job->sum, digest);
}

static uint64_t digest_of(const acl_packed_step *packed, size_t operand, acl_arena *arena,
                          acl_pool *pool)
{
    if (atomic_load(&packed->digests[operand]) != UNKNOWN)
        return atomic_load(&packed->digests[operand]);
    const acl_value *value = acl_node_value(packed->step, operand);
    _Atomic uint64_t sum = 0;
    digesting job = {value->data, (size_t)acl_desc_bytes(&value->desc), &sum};
    acl_arena *brief = acl_arena_child(arena);
    if (!job.bytes && job.size > 0) {
        void *made = acl_allocate_buffer(brief, job.size);
        acl_materialise(value, pool, made);
        job.bytes = made;
    }
    if (job.size > 0)
        acl_pool_run(pool, (job.size - 1) / TASK_BYTES + 1, digest_part, &job);
    acl_arena_destroy(brief);
    const uint64_t digest = ACL_MAX(atomic_load(&sum), UNKNOWN + 1U);
    atomic_store(&packed->digests[operand], digest);
    return digest;
}

static const acl_value *constant_at(const acl_node *step, size_t operand)
{
    const acl_value *value = acl_node_value(step, operand);
    return value && acl_value_is_constant(value) ? value : NULL;
}

static bool is_same_operand(const acl_packed_step *packed, const acl_packed_step *old,
                            size_t operand, acl_pool *pool)
{
    const acl_value *own = constant_at(packed->step, operand);
    const acl_value *other = constant_at(old->step, operand);
    if (!own || !other)
        return own == other;
    if (own->desc.type != other->desc.type || !acl_same_shape(&own->desc, &other->desc))
        return false;
    if (own->lazy && own->lazy == other->lazy)
        return true;
    return own->data == other->data || digest_of(packed, operand, packed->arena, pool) ==
                                           digest_of(old, operand, packed->arena, pool);
}

static const char *name_of(const acl_node *step)
{
    const char *name = step->origins.count > 0 ? step->origins.items[0]->name : step->name;
    return name ? name : "";
}

acl_packed_step *acl_packed_step_create(acl_arena *arena, const acl_node *step)
{
    acl_packed_step *packed = ACL_NEW(arena, acl_packed_step);
    *packed = (acl_packed_step){arena, step,
                                acl_allocate(arena, step->inputs.count, sizeof *packed->digests)};
    return packed;
}

acl_weight_entries acl_find_reusable_entries(acl_packed_step *packed,
                                             const acl_packed_steps *original, acl_pool *pool)
{
    const acl_node *step = packed->step;
    const acl_packed_step *old = acl_map_get(&original->steps, name_of(step));
    for (; old; old = old->namesake) {
        bool same = old->step->op == step->op && old->step->backend == step->backend &&
                    old->step->inputs.count == step->inputs.count;
        for (size_t i = 0; same && i < step->inputs.count; i++)
            same = is_same_operand(packed, old, i, pool);
        if (same)
            return old->entries;
    }
    return (acl_weight_entries){0};
}

void acl_packed_steps_add(acl_packed_steps *packed_steps, acl_packed_step *packed,
                          acl_weight_entries entries, acl_pool *pool)
{
    if (entries.count == 0)
        return;
    for (size_t i = 0; i < packed->step->inputs.count; i++) {
        const acl_value *value = constant_at(packed->step, i);
        if (value && value->storage)
            digest_of(packed, i, packed->arena, pool);
    }
    packed->entries = entries;
    packed->namesake = acl_map_get(&packed_steps->steps, name_of(packed->step));
    acl_map_put(packed->arena, &packed_steps->steps, name_of(packed->step), packed);
}
