/* Queues: an executor's buffers and commands, and the running of them. */

#include <string.h>

#include "backends/opencl/runtime/driver.h"

/* A reshape records its steps again, with the kernel objects and the memory for tables that the
 * last one has given back. Each step gets the kernel objects that it had, if the steps are the
 * same. */
typedef struct pooled_kernel {
    acl_cl_kernel_object object;
    struct pooled_kernel *next, **idle; /* those of its function */
} pooled_kernel;

/* Tables of the commands in one arena. They are uploaded together, before the first launch. */
typedef struct table_block {
    struct table_block *next;
    const acl_arena *user; /* NULL while it is idle */
    cl_mem memory;
    unsigned char *host;
    size_t capacity, used, uploaded;
} table_block;

struct acl_command {
    acl_queue *queue;
    acl_command *next_watched; /* among those that were submitted since the last wait */
    cl_event first, last;
    double delay, milliseconds;

    const acl_cl_installed *installed; /* NULL for a copy */
    acl_cl_kernel_object **kernels;
    bool is_in_place; /* its first result lies on its first operand */

    void *host;
    size_t offset, bytes;
    bool to_device;
    cl_mem own;   /* in place of the arena, or NULL */
    cl_mem other; /* in place of the host, or NULL */
    size_t other_offset;
};

struct acl_queue {
    acl_arena *arena;
    const acl_device *device;
    cl_command_queue queue;
    acl_arena *buffers; /* holds the next two */
    cl_mem values, scratch;
    bool profile;
    acl_command *watched; /* those with events */
    acl_map idle_kernels; /* by the key of a function */
    table_block *blocks;
    bool has_new_tables;
};

static acl_queue *create_queue(acl_arena *arena, acl_device *device, bool profile,
                               acl_report *report)
{
    if (!acl_cl_require_usable(report))
        return NULL;
    acl_queue *queue = ACL_NEW(arena, acl_queue);
    *queue = (acl_queue){arena, device, .profile = profile};
    cl_int status;
    const cl_command_queue_properties properties = profile ? CL_QUEUE_PROFILING_ENABLE : 0;
    queue->queue = acl_cl_own_queue(
        arena, acl_cl.CreateCommandQueue(device->context, device->id, properties, &status));
    queue->buffers = acl_arena_child(arena);
    return acl_cl_succeeded(status, "clCreateCommandQueue", report) ? queue : NULL;
}

static bool allocate(acl_queue *queue, int64_t arena_bytes, size_t scratch_bytes,
                     acl_report *report)
{
    acl_arena *arena = queue->buffers;
    if (!acl_cl_require_usable(report))
        return false;
    acl_arena_reset(arena);
    queue->values = acl_cl_allocate(arena, queue->device, (uint64_t)arena_bytes, NULL, report);
    queue->scratch =
        queue->values ? acl_cl_allocate(arena, queue->device, scratch_bytes, NULL, report) : NULL;
    return queue->scratch;
}

static void return_kernel(void *resource)
{
    pooled_kernel *pooled = resource;
    pooled->next = *pooled->idle;
    *pooled->idle = pooled;
}

static acl_cl_kernel_object *borrow_kernel(acl_arena *user, acl_queue *queue,
                                           const acl_cl_function *function,
                                           const acl_cl_launch *launch, acl_report *report)
{
    acl_arena *arena = queue->arena;
    pooled_kernel **idle = acl_map_get(&queue->idle_kernels, function->key);
    if (!idle) {
        idle = ACL_NEW(arena, pooled_kernel *);
        acl_map_put(arena, &queue->idle_kernels, acl_format(arena, "%s", function->key), idle);
    }
    if (!*idle) {
        const pooled_kernel made = {{acl_cl_create_kernel(arena, function, report),
                                     acl_allocate(arena, acl_cl_argument_bytes(launch), 1)},
                                    NULL,
                                    idle};
        if (!made.object.kernel)
            return NULL;
        *idle = acl_duplicate(arena, &made, 1, sizeof made);
    }
    pooled_kernel *pooled = *idle;
    *idle = pooled->next;
    acl_arena_defer(user, return_kernel, pooled);
    return &pooled->object;
}

static void return_block(void *resource)
{
    table_block *block = resource;
    block->user = NULL;
    block->used = block->uploaded = 0;
}

static table_block *add_block(acl_queue *queue, size_t bytes, acl_report *report)
{
    table_block made = {queue->blocks, .capacity = (size_t)32 * 1024};
    while (made.capacity < bytes)
        made.capacity *= 2;
    made.capacity =
        ACL_MAX((size_t)ACL_MIN(made.capacity, queue->device->gpu.max_buffer_bytes), bytes);
    acl_arena *arena = acl_arena_child(queue->arena);
    made.memory = acl_cl_allocate(arena, queue->device, made.capacity, NULL, report);
    if (!made.memory) {
        acl_arena_destroy(arena);
        return NULL;
    }
    made.host = acl_allocate(arena, made.capacity, 1);
    return queue->blocks = acl_duplicate(queue->arena, &made, 1, sizeof made);
}

static cl_mem place_table(acl_arena *user, acl_queue *queue, const acl_cl_owned *table,
                          int64_t *offset, acl_report *report)
{
    const size_t bytes = (size_t)acl_round_up((int64_t)table->bytes, ACL_ALIGNMENT);
    table_block *block = NULL;
    for (table_block *other = queue->blocks; other; other = other->next)
        if (other->capacity - other->used >= bytes &&
            (other->user == user || (!other->user && !block)))
            block = other;
    block = block ? block : add_block(queue, bytes, report);
    if (!block)
        return NULL;
    if (!block->user)
        acl_arena_defer(user, return_block, block);
    block->user = user;
    *offset = (int64_t)block->used;
    memcpy(block->host + block->used, table->data, table->bytes);
    block->used += bytes;
    queue->has_new_tables = true;
    return block->memory;
}

/* The write blocks, as the next reshape may come before the next wait. */
static bool upload_tables(acl_queue *queue, acl_report *report)
{
    for (table_block *block = queue->blocks; block && queue->has_new_tables; block = block->next) {
        if (block->uploaded < block->used &&
            !ACL_CL_CALL(report, EnqueueWriteBuffer, queue->queue, block->memory, CL_TRUE, 0,
                         block->used, block->host, 0, NULL, NULL))
            return false;
        block->uploaded = block->used;
    }
    queue->has_new_tables = false;
    return true;
}

/* The launch plan's constants, with this queue's own memory for the others. */
static bool place_owned(acl_arena *arena, acl_queue *queue, acl_cl_places *places,
                        acl_report *report)
{
    const acl_cl_installed *installed = places->installed;
    int64_t *offsets = ACL_NEW_ARRAY(arena, int64_t, installed->owned_count);
    places->owned_offsets = offsets;
    places->owned =
        acl_duplicate(arena, installed->constants, installed->owned_count, sizeof(cl_mem));
    for (size_t i = 0; i < installed->owned_count; i++) {
        const acl_cl_owned *owned = &installed->owned[i];
        if (owned->data && owned->bytes > 0) {
            places->owned[i] = place_table(arena, queue, owned, &offsets[i], report);
        } else if (!owned->is_constant) {
            acl_arena *brief = acl_arena_child(arena);
            places->owned[i] = acl_cl_allocate(arena, queue->device, owned->bytes,
                                               acl_allocate(brief, owned->bytes, 1), report);
            acl_arena_destroy(brief);
        } else {
            continue;
        }
        if (!places->owned[i])
            return false;
    }
    return true;
}

static acl_command *record(acl_arena *arena, acl_queue *queue, const acl_kernel *kernel,
                           const int64_t *inputs, const int64_t *outputs, acl_report *report)
{
    const acl_cl_installed *installed = kernel->state;
    acl_cl_places places = {installed, NULL, queue->values, queue->scratch, inputs, outputs};
    if (!place_owned(arena, queue, &places, report))
        return NULL;
    acl_command *command = ACL_NEW(arena, acl_command);
    *command = (acl_command){.queue = queue, .installed = installed};
    command->kernels = ACL_NEW_ARRAY(arena, acl_cl_kernel_object *, installed->launch_count);
    for (size_t i = 0; i < installed->launch_count; i++) {
        command->kernels[i] =
            borrow_kernel(arena, queue, installed->functions[i], &installed->launches[i], report);
        if (!command->kernels[i] || !acl_cl_bind(arena, queue->device, command->kernels[i],
                                                 &installed->launches[i], &places, report))
            return NULL;
    }
    return command;
}

static uint64_t identify(const acl_kernel *kernel)
{
    return ((const acl_cl_installed *)kernel->state)->serial;
}

static void aim_copy(acl_command *copy, void *host, int64_t offset, size_t bytes)
{
    copy->host = host;
    copy->offset = (size_t)offset;
    copy->bytes = bytes;
}

static acl_command *record_copy(acl_arena *arena, acl_queue *queue, void *host, int64_t offset,
                                size_t bytes, bool to_device)
{
    acl_command *command = ACL_NEW(arena, acl_command);
    *command = (acl_command){.queue = queue, .to_device = to_device};
    aim_copy(command, host, offset, bytes);
    return command;
}

static acl_device_memory *create_memory(acl_arena *arena, acl_queue *queue, uint64_t bytes,
                                        acl_report *report)
{
    /* As in the arena, a kernel may read the whole of a value's last vector. */
    bytes = ACL_MIN((uint64_t)acl_round_up((int64_t)bytes, ACL_DEVICE_ALIGNMENT),
                    ACL_MAX(bytes, queue->device->gpu.max_buffer_bytes));
    return acl_cl_require_usable(report)
               ? (acl_device_memory *)acl_cl_allocate(arena, queue->device, bytes, NULL, report)
               : NULL;
}

static void divert_copy(acl_command *copy, acl_device_place own, acl_device_place other)
{
    copy->own = (cl_mem)own.memory;
    copy->offset = (size_t)own.offset;
    copy->other = (cl_mem)other.memory;
    copy->other_offset = (size_t)other.offset;
}

static bool enqueue_copy(acl_command *copy, cl_event *event, acl_report *report)
{
    cl_command_queue queue = copy->queue->queue;
    cl_mem own = copy->own ? copy->own : copy->queue->values;
    if (copy->bytes == 0 || (copy->other == own && copy->other_offset == copy->offset))
        return true;
    if (copy->other && copy->to_device)
        return ACL_CL_CALL(report, EnqueueCopyBuffer, queue, copy->other, own, copy->other_offset,
                           copy->offset, copy->bytes, 0, NULL, event);
    if (copy->other)
        return ACL_CL_CALL(report, EnqueueCopyBuffer, queue, own, copy->other, copy->offset,
                           copy->other_offset, copy->bytes, 0, NULL, event);
    if (copy->to_device)
        return ACL_CL_CALL(report, EnqueueWriteBuffer, queue, own, CL_FALSE, copy->offset,
                           copy->bytes, copy->host, 0, NULL, event);
    return ACL_CL_CALL(report, EnqueueReadBuffer, queue, own, CL_FALSE, copy->offset, copy->bytes,
                       copy->host, 0, NULL, event);
}

static bool enqueue_launches(acl_command *command, bool watched, acl_report *report)
{
    size_t count = command->installed->launch_count;
    for (size_t i = 0; i < count; i++) {
        cl_event *event = i + 1 == count ? &command->last : i == 0 ? &command->first : NULL;
        const acl_cl_launch *launch = &command->installed->launches[i];
        if (!(launch->copies_operand && command->is_in_place) &&
            !acl_cl_enqueue(command->queue->queue, command->kernels[i]->kernel, launch,
                            watched ? event : NULL, report))
            return false;
    }
    return true;
}

/* A command that failed on the device shows only in its event, or in those after it. */
static bool has_succeeded(const acl_command *command, acl_report *report)
{
    cl_int state;
    return ACL_CL_CALL(report, GetEventInfo, command->last, CL_EVENT_COMMAND_EXECUTION_STATUS,
                       sizeof state, &state, NULL) &&
           acl_cl_succeeded(ACL_MIN(state, CL_SUCCESS), "a command on the device", report);
}

static bool read_timing(acl_command *command, acl_report *report)
{
    cl_ulong queued, start, end;
    cl_event first = command->first ? command->first : command->last;
    if (!ACL_CL_CALL(report, GetEventProfilingInfo, first, CL_PROFILING_COMMAND_QUEUED,
                     sizeof queued, &queued, NULL) ||
        !ACL_CL_CALL(report, GetEventProfilingInfo, first, CL_PROFILING_COMMAND_START, sizeof start,
                     &start, NULL) ||
        !ACL_CL_CALL(report, GetEventProfilingInfo, command->last, CL_PROFILING_COMMAND_END,
                     sizeof end, &end, NULL))
        return false;
    command->delay = start > queued ? (double)(start - queued) * 1e-6 : 0;
    command->milliseconds = end > start ? (double)(end - start) * 1e-6 : 0;
    return true;
}

static bool wait_for(acl_queue *queue, acl_report *report)
{
    bool sound = acl_cl_require_usable(report) && ACL_CL_CALL(report, Finish, queue->queue);
    for (acl_command *command = queue->watched; command; command = command->next_watched) {
        if (command->last)
            sound = sound && has_succeeded(command, report) &&
                    (!queue->profile || read_timing(command, report));
        if (command->first)
            acl_cl.ReleaseEvent(command->first);
        if (command->last)
            acl_cl.ReleaseEvent(command->last);
        command->first = command->last = NULL;
    }
    queue->watched = NULL;
    return sound;
}

/* After a failure nothing is left running. */
static bool unless_failed(acl_queue *queue, bool sound)
{
    if (!sound)
        wait_for(queue, NULL);
    return sound;
}

static bool aim(acl_command *command, const acl_device_place *inputs,
                const acl_device_place *outputs, acl_report *report)
{
    const acl_cl_installed *installed = command->installed;
    const acl_cl_places places = {installed, .arena = command->queue->values};
    bool sound = acl_cl_require_usable(report);
    for (size_t i = 0; sound && i < installed->launch_count; i++) {
        const acl_cl_launch *launch = &installed->launches[i];
        if (launch->copies_operand)
            command->is_in_place = inputs[0].memory && inputs[0].memory == outputs[0].memory &&
                                   inputs[0].offset == outputs[0].offset;
        sound = acl_cl_aim(command->kernels[i], launch, &places, inputs, outputs, report);
    }
    return unless_failed(command->queue, sound);
}

/* It is the first argument of the step's one kernel. */
static bool set_seed(acl_command *command, uint64_t seed, acl_report *report)
{
    return acl_cl_require_usable(report) &&
           unless_failed(command->queue,
                         ACL_CL_CALL(report, SetKernelArg, command->kernels[0]->kernel, 0,
                                     sizeof seed, &seed));
}

static bool submit(acl_command *command, acl_report *report)
{
    acl_queue *queue = command->queue;
    /* Copies to and from the host always have an event, for its status. A command that is submitted
     * again before a wait keeps its first. */
    bool watched = (queue->profile || !(command->installed || command->other)) && !command->last &&
                   !command->first;
    if (!acl_cl_require_usable(report))
        return false;
    command->delay = command->milliseconds = 0; /* it may have nothing to do this time */
    bool sound = command->installed
                     ? upload_tables(queue, report) && enqueue_launches(command, watched, report)
                     : enqueue_copy(command, watched ? &command->last : NULL, report);
    if (watched && (command->first || command->last)) {
        command->next_watched = queue->watched;
        queue->watched = command;
    }
    return unless_failed(queue, sound);
}

static bool download(acl_queue *queue, acl_device_memory *memory, void *host, size_t bytes,
                     acl_report *report)
{
    acl_command copy = {.queue = queue, .host = host, .bytes = bytes, .own = (cl_mem)memory};
    return submit(&copy, report) && wait_for(queue, report);
}

static double milliseconds(const acl_command *command)
{
    return command->milliseconds;
}

static double delay(const acl_command *command)
{
    return command->delay;
}

const acl_driver acl_driver_opencl = {
    .list = acl_cl_list,
    .recall = acl_cl_recall,
    .open = acl_cl_open,
    .share = acl_cl_share,
    .create_queue = create_queue,
    .allocate = allocate,
    .record = record,
    .identify = identify,
    .aim = aim,
    .set_seed = set_seed,
    .record_copy = record_copy,
    .aim_copy = aim_copy,
    .create_memory = create_memory,
    .divert_copy = divert_copy,
    .download = download,
    .submit = submit,
    .wait = wait_for,
    .milliseconds = milliseconds,
    .delay = delay,
};
