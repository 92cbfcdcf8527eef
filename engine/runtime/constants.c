/* Makes deferred constants just before they are packed, and drops the originals just after. */

#include "runtime/constants.h"

#include <limits.h>
#include <string.h>

#include "base/os/pages.h"
#include "formats/tensors/stored.h"
#include "graph/uses.h"
#include "passes/lazy_constant.h"

/* Where a deferred constant is written. */
typedef struct stage {
    acl_arena *arena;
    void *data;
    uint64_t bytes;
} stage;

typedef struct usage {
    size_t readers; /* operands and outputs, less those that have been packed */
    bool is_kept;
    stage stage;
} usage;

struct acl_constants {
    const acl_graph *graph;
    acl_arena *kept;
    acl_pool *pool;
    usage *usages; /* by the id of a value */
    stage spare;   /* its pages have been faulted in, which is most of the cost of a stage */
};

acl_constants *acl_constants_open(const acl_graph *graph, acl_arena *kept, acl_pool *pool)
{
    acl_constants *self = ACL_NEW(graph->arena, acl_constants);
    usage *usages = ACL_NEW_ARRAY(graph->arena, usage, graph->values.count);
    *self = (acl_constants){graph, kept, pool, usages};
    const size_t *uses = acl_count_uses(graph->arena, graph);
    for (size_t i = 0; i < graph->values.count; i++) {
        usages[i].readers = uses[i];
        if (uses[i] == 0)
            acl_release_constant(graph->values.items[i]);
    }
    return self;
}

static uint64_t bytes_of(const acl_value *value)
{
    return (uint64_t)acl_desc_bytes(&value->desc);
}

static void set_spare(acl_constants *self, stage spare)
{
    acl_arena_destroy(self->spare.arena);
    self->spare = spare;
}

static stage take_stage(acl_constants *self, uint64_t bytes)
{
    stage taken = self->spare;
    if (bytes <= taken.bytes && bytes > taken.bytes / 3) {
        self->spare = (stage){0};
        return taken;
    }
    set_spare(self, (stage){0});
    taken = (stage){acl_arena_child(self->graph->arena), NULL, bytes};
    taken.data = acl_allocate_buffer(taken.arena, bytes);
    return taken;
}

static void fetch(acl_constants *self, acl_value *value)
{
    if (!value->data)
        value->data = acl_stored_resident(value->lazy);
    if (value->data || !value->lazy)
        return;
    const stage taken = self->usages[value->id].stage = take_stage(self, bytes_of(value));
    acl_materialise(value, self->pool, taken.data);
    value->data = taken.data;
}

void acl_constants_fetch(acl_constants *self, const acl_node *step)
{
    for (size_t i = 0; i < step->inputs.count; i++)
        if (acl_node_value(step, i))
            fetch(self, acl_node_value(step, i));
}

static void release(acl_constants *self, acl_value *value)
{
    const stage used = self->usages[value->id].stage;
    if (used.arena) {
        set_spare(self, used);
        value->data = NULL;
    }
    acl_release_constant(value);
}

/* Runs find small constants together, and aligned as the vector kernels like them. */
static void keep_if_small(acl_constants *self, acl_value *value)
{
    enum { SMALL_BYTES = 64 * 1024 };
    usage *use = &self->usages[value->id];
    if (use->is_kept || bytes_of(value) == 0 || bytes_of(value) >= SMALL_BYTES)
        return;
    void *copy = acl_allocate_buffer(self->kept, bytes_of(value));
    value->data = memcpy(copy, value->data, (size_t)bytes_of(value));
    use->is_kept = true;
}

void acl_constants_retire(acl_constants *self, const acl_node *step, const acl_kernel *kernel)
{
    for (size_t i = 0; i < step->inputs.count; i++) {
        acl_value *value = acl_node_value(step, i);
        if (!value || !acl_value_is_constant(value) || !value->data)
            continue;
        if (i >= sizeof(unsigned) * CHAR_BIT || !(kernel->packed_operands >> i & 1))
            keep_if_small(self, value);
        else if (--self->usages[value->id].readers == 0)
            release(self, value);
    }
}

/* A tensor that runs read as the file has it, such as a table of embeddings, goes to the model, so
 * that all its executors share one copy. */
static void keep_stage(const acl_value *value, stage used)
{
    if (!used.arena)
        return;
    acl_pages_discard((char *)used.data + bytes_of(value), (size_t)(used.bytes - bytes_of(value)));
    acl_stored_offer(value->lazy, used.arena, used.data);
}

uint64_t acl_constants_close(acl_constants *self)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < self->graph->values.count; i++) {
        acl_value *value = self->graph->values.items[i];
        if (!acl_value_is_constant(value) || self->usages[i].readers == 0)
            continue;
        fetch(self, value);
        keep_stage(value, self->usages[i].stage);
        bytes += self->usages[i].is_kept ? 0 : bytes_of(value);
    }
    set_spare(self, (stage){0});
    return bytes;
}
