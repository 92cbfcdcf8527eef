/* Puts a launch plan on a device: builds its programs, uploads and packs its constants through the
 * weight cache, and binds its launches to buffers. */

#include <limits.h>
#include <stdatomic.h>
#include <string.h>

#include "backends/opencl/gemm/strips.h"
#include "backends/opencl/runtime/driver.h"

static atomic_uint_fast32_t allocations;

cl_mem acl_cl_allocate(acl_arena *arena, const acl_device *device, uint64_t bytes, const void *data,
                       acl_report *report)
{
    if (bytes > device->gpu.max_buffer_bytes || bytes > SIZE_MAX) {
        acl_report_failure(
            report, ACL_DEVICE_ERROR, ACL_NOWHERE,
            "a buffer of %.0f bytes is needed, but %s allows %.0f; use a smaller batch",
            (double)bytes, device->gpu.name, (double)device->gpu.max_buffer_bytes);
        return NULL;
    }
    bool copy = data && bytes > 0; /* and no buffer may be empty */
    cl_int status;
    cl_mem memory = acl_cl_own_memory(
        arena,
        acl_cl.CreateBuffer(device->context, CL_MEM_READ_WRITE | (copy ? CL_MEM_COPY_HOST_PTR : 0),
                            (size_t)ACL_MAX(bytes, 1U), copy ? (void *)data : NULL, &status));
    atomic_fetch_add(&allocations, 1);
    /* Drivers put off allocating until a buffer is used, when a failure would come too late. */
    unsigned char first;
    return acl_cl_succeeded(status, "clCreateBuffer", report) &&
                   ACL_CL_CALL(report, EnqueueReadBuffer, device->set_up_queue, memory, CL_TRUE, 0,
                               1, &first, 0, NULL, NULL)
               ? memory
               : NULL;
}

static cl_mem locate(const acl_cl_places *places, acl_cl_buffer buffer, int64_t *offset)
{
    *offset = 0;
    switch (buffer.kind) {
    case ACL_CL_OPERAND:
        if (places->installed->constant_operands[buffer.index] || !places->inputs)
            return places->installed->constant_operands[buffer.index];
        *offset = places->inputs[buffer.index];
        return places->arena;
    case ACL_CL_RESULT:
        *offset = places->outputs ? places->outputs[buffer.index] : 0;
        return places->arena;
    case ACL_CL_SCRATCH:
        *offset = (int64_t)buffer.index;
        return places->scratch;
    case ACL_CL_OWNED:
        *offset = places->owned_offsets ? places->owned_offsets[buffer.index] : 0;
        return places->owned[buffer.index];
    default:
        return NULL;
    }
}

static cl_mem image_of(acl_arena *arena, const acl_device *device, cl_mem buffer,
                       acl_cl_image_shape shape, acl_report *report)
{
    const cl_image_format format = {CL_RGBA, shape.type == ACL_F16 ? CL_HALF_FLOAT : CL_FLOAT};
    const cl_image_desc desc = {
        .image_type = CL_MEM_OBJECT_IMAGE2D,
        .image_width = shape.width,
        .image_height = shape.height,
        .image_row_pitch = shape.row_bytes,
        .buffer = buffer,
    };
    cl_int status;
    cl_mem image = acl_cl_own_memory(arena, acl_cl.CreateImage(device->context, CL_MEM_READ_ONLY,
                                                               &format, &desc, NULL, &status));
    return acl_cl_succeeded(status, "clCreateImage", report) ? image : NULL;
}

/* The next argument of a kernel object. */
typedef struct cursor {
    acl_cl_kernel_object *object;
    acl_report *report;
    cl_uint index;
    size_t offset;
} cursor;

static cursor first_argument(acl_cl_kernel_object *object, acl_report *report)
{
    const uint64_t now = atomic_load(&allocations);
    object->known = object->allocations == now ? object->known : 0;
    object->allocations = now;
    return (cursor){object, report};
}

static bool set_argument(cursor *at, const void *bytes, size_t size, bool may_remember)
{
    acl_cl_kernel_object *object = at->object;
    const cl_uint index = at->index++;
    const size_t offset = at->offset;
    const uint64_t bit = may_remember && object->given && index < 64 ? UINT64_C(1) << index : 0;
    at->offset += size;
    if (object->known & bit && memcmp(object->given + offset, bytes, size) == 0)
        return true;
    object->known &= ~bit;
    if (!ACL_CL_CALL(at->report, SetKernelArg, object->kernel, index, size, bytes))
        return false;
    if (bit)
        memcpy(object->given + offset, bytes, size);
    object->known |= bit;
    return true;
}

static bool set_buffer(cursor *at, cl_mem memory, int64_t offset)
{
    const cl_uint blocks = (cl_uint)(offset / ACL_ALIGNMENT);
    return set_argument(at, &memory, sizeof memory, true) &&
           set_argument(at, &blocks, sizeof blocks, true);
}

static void skip_argument(cursor *at, const acl_cl_argument *argument)
{
    const bool is_buffer = !argument->bytes && !argument->image.width;
    at->index += 1 + is_buffer;
    at->offset += argument->bytes ? argument->size : sizeof(cl_mem) + is_buffer * sizeof(cl_uint);
}

size_t acl_cl_argument_bytes(const acl_cl_launch *launch)
{
    cursor at = {0};
    for (size_t i = 0; i < launch->arguments.count; i++)
        skip_argument(&at, &launch->arguments.items[i]);
    return at.offset;
}

bool acl_cl_bind(acl_arena *arena, const acl_device *device, acl_cl_kernel_object *object,
                 const acl_cl_launch *launch, const acl_cl_places *places, acl_report *report)
{
    bool bound = true;
    cursor at = first_argument(object, report);
    for (size_t i = 0; bound && i < launch->arguments.count; i++) {
        const acl_cl_argument *argument = &launch->arguments.items[i];
        int64_t offset;
        cl_mem memory = locate(places, argument->buffer, &offset);
        if (argument->bytes) {
            bound = set_argument(&at, argument->bytes, argument->size, true);
        } else if (argument->image.width) {
            memory = image_of(arena, device, memory, argument->image, report);
            bound = memory && set_argument(&at, &memory, sizeof memory, false);
        } else {
            bound = set_buffer(&at, memory, offset);
        }
    }
    return bound;
}

bool acl_cl_aim(acl_cl_kernel_object *object, const acl_cl_launch *launch,
                const acl_cl_places *places, const acl_device_place *inputs,
                const acl_device_place *outputs, acl_report *report)
{
    cursor at = first_argument(object, report);
    for (size_t i = 0; i < launch->arguments.count; i++) {
        const acl_cl_buffer buffer = launch->arguments.items[i].buffer;
        const bool is_input =
            buffer.kind == ACL_CL_OPERAND && !places->installed->constant_operands[buffer.index];
        if (!is_input && buffer.kind != ACL_CL_RESULT) {
            skip_argument(&at, &launch->arguments.items[i]);
            continue;
        }
        const acl_device_place place = (is_input ? inputs : outputs)[buffer.index];
        if (!set_buffer(&at, place.memory ? (cl_mem)place.memory : places->arena, place.offset))
            return false;
    }
    return true;
}

bool acl_cl_enqueue(cl_command_queue queue, cl_kernel kernel, const acl_cl_launch *launch,
                    cl_event *event, acl_report *report)
{
    cl_int status = acl_cl.EnqueueNDRangeKernel(queue, kernel, 3, NULL, launch->items,
                                                launch->group, 0, NULL, event);
    return status == CL_SUCCESS ||
           acl_cl_succeeded(status,
                            acl_phrase_of("clEnqueueNDRangeKernel of '%s'", launch->kernel).text,
                            report);
}

static size_t group_size(const acl_cl_launch *launch)
{
    return launch->group[0] * launch->group[1] * launch->group[2];
}

static bool is_empty(const acl_cl_launch *launch)
{
    return launch->items[0] == 0 || launch->items[1] == 0 || launch->items[2] == 0;
}

/* What can be told before anything is built. */
static bool may_fit(const acl_cl_launch_plan *plan, const acl_gpu *gpu)
{
    bool fits = plan->scratch_bytes <= gpu->max_buffer_bytes;
    for (size_t i = 0; i < plan->owned.count; i++)
        fits &= plan->owned.items[i].bytes <= gpu->max_buffer_bytes;
    for (size_t i = 0; i < plan->launches.count; i++) {
        const acl_cl_launch *launch = plan->launches.items[i];
        fits &= group_size(launch) <= gpu->max_work_group;
        fits &= !launch->is_f64 || plan->gpu->has_doubles;
        for (int axis = 0; axis < 3; axis++)
            fits &= launch->group[axis] <= gpu->max_work_items[axis];
    }
    return fits;
}

typedef struct installer {
    acl_arena *lasting, *brief;
    acl_device *device;
    const acl_node *node;
    acl_cl_installed *installed;
    acl_report *report;
    uint64_t set_up_key;
    bool is_reshape;
    bool needs_set_up; /* something that the set-up launches make is new */
} installer;

/* All that decides what the set-up launches make of the node's constants. Their work-groups do not.
 */
static uint64_t set_up_key(const acl_cl_launch_plan *plan)
{
    uint64_t key = 0;
    for (size_t i = 0; i < plan->launches.count; i++) {
        const acl_cl_launch *launch = plan->launches.items[i];
        if (!launch->is_set_up)
            continue;
        const char *const texts[] = {launch->sources, launch->kernel, launch->defines};
        for (size_t k = 0; k < ACL_COUNT(texts); k++)
            key = acl_hash(key, texts[k], strlen(texts[k]) + 1);
        for (size_t k = 0; k < launch->arguments.count; k++) {
            const acl_cl_argument *argument = &launch->arguments.items[k];
            const acl_cl_buffer buffer = argument->buffer;
            acl_cl_owned contents = {argument->size, argument->bytes};
            if (buffer.kind == ACL_CL_OWNED)
                contents = plan->owned.items[buffer.index];
            key = ACL_PACK_KEY("argument", key, buffer.kind, buffer.index, contents.bytes);
            key = acl_hash(key, contents.data, contents.data ? contents.bytes : 0);
        }
    }
    return key;
}

/* `operand` holds its contents, unless it is NULL. */
static cl_mem upload(const installer *self, acl_arena *arena, acl_packing *packing,
                     acl_value *operand, acl_cl_owned wanted)
{
    return acl_cl_allocate(arena, self->device, wanted.bytes,
                           operand ? acl_packing_read(packing, operand) : wanted.data,
                           self->report);
}

static bool is_table(acl_cl_owned owned)
{
    return owned.is_constant && (owned.data || owned.bytes == 0);
}

/* A constant that runs read: the weight cache's, if it has the same. Tables are small, and often
 * depend on extents, so they are not shared. */
static cl_mem lasting_constant(installer *self, acl_packing *packing, acl_cl_buffer buffer,
                               acl_value *operand, acl_cl_owned wanted)
{
    const bool is_set_up = !operand && !is_table(wanted);
    if (!packing || (!operand && !is_set_up)) {
        self->needs_set_up |= is_set_up;
        return upload(self, self->lasting, packing, operand, wanted);
    }
    const uint64_t key = ACL_PACK_KEY("device", (uintptr_t)self->device->context, buffer.kind,
                                      buffer.index, wanted.bytes, is_set_up ? self->set_up_key : 0);
    cl_mem memory = acl_packing_find_handle(packing, key);
    if (memory || packing->has_missed)
        return memory;
    acl_arena *owner = acl_arena_child(self->brief);
    self->needs_set_up |= is_set_up;
    memory = upload(self, owner, packing, operand, wanted);
    if (memory)
        acl_packing_add_handle(packing, key, memory, wanted.bytes, owner);
    return memory;
}

/* The host's copy lasts only until it is uploaded. */
static cl_mem lasting_strips(const installer *self, const acl_cl_launch_plan *plan, size_t bytes)
{
    acl_packing *packing = plan->packing;
    int unit_axis;
    acl_value *weights = acl_cl_strip_weights(self->node, &unit_axis);
    const uint64_t key = ACL_PACK_KEY("device strips", (uintptr_t)self->device->context);
    acl_packing_set_constant(packing, weights, (uint64_t)unit_axis);
    cl_mem memory = acl_packing_find_handle(packing, key);
    if (!memory && !self->is_reshape) {
        acl_prepare_context context = {acl_arena_child(self->brief), .packing = packing};
        context.pool = plan->pool ? plan->pool : acl_pool_create(context.arena, 1);
        void *strips = acl_allocate_buffer(context.arena, bytes);
        acl_pack_strips(&context, weights, unit_axis, &plan->strips, strips);
        acl_arena *owner = packing ? acl_arena_child(self->brief) : self->lasting;
        memory = acl_cl_allocate(owner, self->device, bytes, strips, self->report);
        acl_arena_destroy(context.arena);
        if (memory)
            acl_packing_add_handle(packing, key, memory, bytes, owner);
    }
    acl_packing_set_source(packing, self->node);
    return memory;
}

/* Uploads the constants that launches of one kind read. Those that only set-up launches read are
 * given back afterwards, so they go second. */
static bool upload_for(installer *self, const acl_cl_launch_plan *plan, bool set_up)
{
    for (size_t i = 0; i < plan->launches.count; i++) {
        const acl_cl_launch *launch = plan->launches.items[i];
        for (size_t k = 0; k < launch->arguments.count && launch->is_set_up == set_up; k++) {
            acl_cl_buffer buffer = launch->arguments.items[k].buffer;
            acl_cl_owned wanted = {0};
            acl_value *operand = NULL;
            cl_mem *memory = NULL;
            if (buffer.kind == ACL_CL_OWNED) {
                wanted = plan->owned.items[buffer.index];
                memory = &self->installed->constants[buffer.index];
            } else if (buffer.kind == ACL_CL_OPERAND) {
                operand = acl_node_value(self->node, buffer.index);
                wanted = (acl_cl_owned){(size_t)acl_desc_bytes(&operand->desc), NULL,
                                        acl_value_is_constant(operand)};
                memory = &self->installed->constant_operands[buffer.index];
            }
            if (!wanted.is_constant || *memory ||
                (self->is_reshape && !operand && is_table(wanted)))
                continue;
            *memory = set_up ? upload(self, self->brief, plan->packing, operand, wanted)
                      : wanted.is_strips
                          ? lasting_strips(self, plan, wanted.bytes)
                          : lasting_constant(self, plan->packing, buffer, operand, wanted);
            if (!*memory)
                return false;
        }
    }
    return true;
}

static bool set_up(const installer *self, const acl_cl_launch_plan *plan,
                   const acl_cl_function **functions)
{
    const acl_cl_places places = {self->installed, self->installed->constants};
    cl_command_queue queue = self->device->set_up_queue;
    bool sound = true, started = false;
    for (size_t i = 0; sound && i < plan->launches.count; i++) {
        const acl_cl_launch *launch = plan->launches.items[i];
        if (!launch->is_set_up || is_empty(launch))
            continue;
        acl_cl_kernel_object object = {
            acl_cl_create_kernel(self->brief, functions[i], self->report)};
        sound = object.kernel &&
                acl_cl_bind(self->brief, self->device, &object, launch, &places, self->report) &&
                acl_cl_enqueue(queue, object.kernel, launch, NULL, self->report);
        started = true;
    }
    return (!started || ACL_CL_CALL(self->report, Finish, queue)) && sound;
}

static acl_cl_launch keep_launch(acl_arena *arena, const acl_cl_launch *launch, const char *name)
{
    acl_cl_launch kept = *launch;
    kept.arena = NULL;
    kept.sources = kept.defines = NULL;
    kept.kernel = name;
    kept.arguments.items = acl_duplicate(arena, launch->arguments.items, launch->arguments.count,
                                         sizeof(acl_cl_argument));
    for (size_t i = 0; i < kept.arguments.count; i++) {
        acl_cl_argument *argument = &kept.arguments.items[i];
        if (argument->bytes)
            argument->bytes = acl_duplicate(arena, argument->bytes, argument->size, 1);
    }
    return kept;
}

/* Copies what runs need out of the launch plan. */
static const acl_cl_installed *keep(const installer *self, const acl_cl_launch_plan *plan,
                                    const acl_cl_function **functions)
{
    static atomic_uint_fast64_t installations;
    acl_arena *arena = self->lasting;
    const size_t count = plan->launches.count, owned = plan->owned.count;
    acl_cl_installed *kept = ACL_NEW(arena, acl_cl_installed);
    *kept = (acl_cl_installed){
        .compiled.strips = plan->strips,
        .serial = atomic_fetch_add(&installations, 1) + 1,
        .launches = ACL_NEW_ARRAY(arena, acl_cl_launch, count),
        .functions = ACL_NEW_ARRAY(arena, const acl_cl_function *, count),
        .owned_count = owned,
        .owned = acl_duplicate(arena, plan->owned.items, owned, sizeof(acl_cl_owned)),
        .constants = acl_duplicate(arena, self->installed->constants, owned, sizeof(cl_mem)),
        .constant_operands = acl_duplicate(arena, self->installed->constant_operands,
                                           self->node->inputs.count, sizeof(cl_mem)),
    };
    for (size_t i = 0; i < owned; i++) {
        acl_cl_owned *table = &kept->owned[i];
        table->data = self->is_reshape && is_table(*table)
                          ? acl_duplicate(arena, table->data, table->bytes, 1)
                          : NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const acl_cl_launch *launch = plan->launches.items[i];
        if (launch->is_set_up || is_empty(launch))
            continue;
        kept->functions[kept->launch_count] = functions[i];
        kept->launches[kept->launch_count++] = keep_launch(arena, launch, functions[i]->name);
    }
    return kept;
}

/* A kernel that needs many registers may allow smaller work-groups than the device does. */
static acl_cl_outcome find_functions(const installer *self, const acl_cl_launch_plan *plan,
                                     const acl_cl_function **functions)
{
    for (size_t i = 0; i < plan->launches.count; i++) {
        const acl_cl_launch *launch = plan->launches.items[i];
        if (self->is_reshape && launch->is_set_up)
            continue;
        const acl_cl_outcome outcome =
            acl_cl_find_function(self->device, launch, plan->building, &functions[i], self->report);
        if (outcome != ACL_CL_READY)
            return outcome;
        if (group_size(launch) > functions[i]->largest_group ||
            functions[i]->local_bytes > self->device->gpu.local_bytes)
            return ACL_CL_DOES_NOT_FIT;
    }
    return ACL_CL_READY;
}

acl_cl_outcome acl_cl_install(acl_arena *arena, acl_device *device, const acl_cl_launch_plan *plan,
                              const acl_node *node, acl_kernel *kernel, acl_report *report)
{
    if (!acl_cl_require_usable(report))
        return ACL_CL_FAILED;
    if (!may_fit(plan, &device->gpu))
        return ACL_CL_DOES_NOT_FIT;
    acl_packing *packing = plan->packing;
    acl_cl_installed draft = {
        .constants = ACL_NEW_ARRAY(plan->arena, cl_mem, plan->owned.count),
        .constant_operands = ACL_NEW_ARRAY(plan->arena, cl_mem, node->inputs.count),
    };
    installer self = {arena,  plan->arena, device,           node,
                      &draft, report,      set_up_key(plan), packing && !packing->cache};
    if (packing)
        packing->has_missed = false;
    if (self.is_reshape && !upload_for(&self, plan, false)) /* which only looks them up */
        return ACL_CL_DOES_NOT_FIT;
    const acl_cl_function **functions =
        ACL_NEW_ARRAY(plan->arena, const acl_cl_function *, plan->launches.count);
    const acl_cl_outcome outcome = find_functions(&self, plan, functions);
    if (outcome != ACL_CL_READY)
        return outcome;

    const size_t entries = packing ? packing->entries.count : 0;
    if (!upload_for(&self, plan, false) ||
        (self.needs_set_up && !(upload_for(&self, plan, true) && set_up(&self, plan, functions)))) {
        if (packing) /* those that it added are not full */
            packing->entries.count = entries;
        return ACL_CL_FAILED;
    }
    *kernel = (acl_kernel){
        .algorithm = ACL_CL_JOIN(arena, plan->configuration),
        .state = keep(&self, plan, functions),
        .scratch_bytes = plan->scratch_bytes,
    };
    for (size_t i = 0; i < ACL_MIN(node->inputs.count, sizeof(unsigned) * CHAR_BIT); i++)
        if (acl_node_value(node, i) && acl_value_is_constant(acl_node_value(node, i)))
            kernel->packed_operands |= 1U << i;
    return ACL_CL_READY;
}
