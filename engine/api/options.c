/* The options' setters. */

#include "api/options.h"

#include <string.h>

#include "api/call.h"
#include "api/planning.h"
#include "vision/image.h"

const acl_options *acl_options_or_defaults(const acl_options *options)
{
    static const acl_options defaults;
    return options ? options : &defaults;
}

static bool create(acl_arena *arena, void *result, acl_report *report)
{
    (void)report;
    acl_options *options = ACL_NEW(arena, acl_options);
    options->arena = arena;
    *(acl_options **)result = options;
    return true;
}

acl_options *acl_options_create(void)
{
    acl_options *options = NULL;
    acl_call(create, &options, NULL);
    return options;
}

void acl_options_destroy(acl_options *options)
{
    if (options)
        acl_arena_destroy(options->arena);
}

#define SET(options, field, value)                                                                 \
    ((options) ? ((options)->field = (value), ACL_OK) : ACL_BAD_ARGUMENT)

acl_status acl_options_set_random_weights(acl_options *options, bool enabled)
{
    return SET(options, random_weights, enabled);
}

acl_status acl_options_set_fallback(acl_options *options, bool enabled)
{
    return SET(options, no_fallback, !enabled);
}

acl_status acl_options_set_simplify(acl_options *options, bool enabled)
{
    return SET(options, no_simplify, !enabled);
}

acl_status acl_options_set_low_memory(acl_options *options, bool enabled)
{
    return SET(options, low_memory, enabled);
}

acl_status acl_options_set_range_checks(acl_options *options, bool enabled)
{
    return SET(options, no_range_checks, !enabled);
}

acl_status acl_options_set_profile(acl_options *options, bool enabled)
{
    return SET(options, profile, enabled);
}

acl_status acl_options_set_threads(acl_options *options, int count)
{
    return count >= 0 && count <= ACL_MAX_THREADS ? SET(options, threads, count) : ACL_BAD_ARGUMENT;
}

acl_status acl_options_set_backend(acl_options *options, const char *name)
{
    for (size_t i = 0; name && acl_backend_names[i]; i++)
        if (acl_same_word(acl_backend_names[i], name))
            return SET(options, backend, i == 0 ? NULL : acl_backend_names[i]);
    return ACL_BAD_ARGUMENT;
}

acl_status acl_options_set_precision(acl_options *options, const char *name)
{
    acl_type type;
    if (!options || !name || !acl_type_parse(name, &type) || (type != ACL_F32 && type != ACL_F16))
        return ACL_BAD_ARGUMENT;
    options->has_precision = true;
    options->half_precision = type == ACL_F16;
    return ACL_OK;
}

acl_status acl_options_set_isa(acl_options *options, const char *name)
{
    if (!options || !name || !acl_isa_parse(name, &options->isa))
        return ACL_BAD_ARGUMENT;
    options->has_isa = true;
    return ACL_OK;
}

acl_status acl_options_set_target(acl_options *options, const char *name)
{
    const acl_target *target = name ? acl_target_find(name) : NULL;
    return target ? SET(options, target, target) : ACL_BAD_ARGUMENT;
}

acl_status acl_options_set_preset(acl_options *options, const char *name)
{
    const acl_preset *preset = acl_preset_find(name);
    return preset ? SET(options, preset, preset) : ACL_BAD_ARGUMENT;
}

acl_status acl_options_set_threshold(acl_options *options, double score)
{
    if (!options || !(score >= 0 && score <= 1))
        return ACL_BAD_ARGUMENT;
    options->has_threshold = true;
    options->threshold = score;
    return ACL_OK;
}

acl_status acl_options_set_iou(acl_options *options, double iou)
{
    if (!options || !(iou >= 0 && iou <= 1))
        return ACL_BAD_ARGUMENT;
    options->has_iou = true;
    options->iou = iou;
    return ACL_OK;
}

/* The setters below allocate, so they run under a guard. What is set again replaces what was. */
typedef struct change {
    acl_options *options;
    const char *name;
    const void *item;
} change;

static acl_status apply(void (*body)(void *), acl_options *options, const char *name,
                        const void *item)
{
    if (!options || !name)
        return ACL_BAD_ARGUMENT;
    return acl_guard(body, &(change){options, name, item}) ? ACL_OK : ACL_OUT_OF_MEMORY;
}

static const char *own_name(const change *self)
{
    return acl_copy_string(self->options->arena, self->name, strlen(self->name));
}

#define PUT(self, list, type, key)                                                                 \
    do {                                                                                           \
        type item = *(const type *)(self)->item;                                                   \
        size_t at = 0;                                                                             \
        while (at < (list).count && strcmp((list).items[at].key, (self)->name) != 0)               \
            at++;                                                                                  \
        item.key = at < (list).count ? (list).items[at].key : own_name(self);                      \
        if (at == (list).count)                                                                    \
            ACL_PUSH((self)->options->arena, list, item);                                          \
        (list).items[at] = item;                                                                   \
    } while (0)

/* `item` is the field to set. */
static void put_text(void *context)
{
    const change *self = context;
    *(const char **)self->item = own_name(self);
}

static void put_dim(void *context)
{
    const change *self = context;
    PUT(self, self->options->bindings.dims, acl_dim, name);
}

static void put_shape(void *context)
{
    const change *self = context;
    PUT(self, self->options->bindings.shapes, acl_given_shape, input);
}

static void put_picture(void *context)
{
    const change *self = context;
    PUT(self, self->options->bindings.pictures, acl_given_picture, input);
}

/* `item` is the list to add to. */
static void add_text(void *context)
{
    const change *self = context;
    const char *text = own_name(self);
    ACL_PUSH(self->options->arena, *(acl_texts *)self->item, text);
}

acl_status acl_options_add_output(acl_options *options, const char *value)
{
    return apply(add_text, options, value, options ? &options->added_outputs : NULL);
}

acl_status acl_options_allow_folder(acl_options *options, const char *folder)
{
    return apply(add_text, options, folder, options ? &options->allowed_folders : NULL);
}

acl_status acl_options_add_cut(acl_options *options, const char *value)
{
    for (size_t i = 0; options && value && i < options->cuts.count; i++)
        if (strcmp(options->cuts.items[i], value) == 0)
            return ACL_OK;
    return apply(add_text, options, value, options ? &options->cuts : NULL);
}

/* `item` is the output's name. */
static void put_tie(void *context)
{
    const change *self = context;
    acl_options *options = self->options;
    const acl_tie tie = {.output = acl_format(options->arena, "%s", (const char *)self->item)};
    ACL_PUSH(options->arena, options->tied_outputs, tie.output);
    const change pair = {options, self->name, &tie};
    PUT(&pair, options->ties, acl_tie, input);
}

static size_t count_stars(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '*';
    return count;
}

acl_status acl_options_add_state(acl_options *options, const char *input, const char *output)
{
    if (!input || !output || count_stars(input) > 1 || count_stars(input) != count_stars(output))
        return ACL_BAD_ARGUMENT;
    return apply(put_tie, options, input, output);
}

static void put_fixed_input(void *context)
{
    const change *self = context;
    acl_named_tensor copy = *(const acl_named_tensor *)self->item;
    if ((uint64_t)acl_desc_bytes(&copy.desc) > SIZE_MAX)
        acl_out_of_memory();
    if (copy.data)
        copy.data =
            acl_duplicate(self->options->arena, copy.data, (size_t)acl_desc_count(&copy.desc),
                          acl_type_size(copy.desc.type));
    const change own = {self->options, self->name, &copy};
    PUT(&own, self->options->fixed_inputs, acl_named_tensor, name);
}

acl_status acl_options_fix_input(acl_options *options, const char *input, const acl_tensor *value)
{
    if (!value || (unsigned)value->type >= ACL_TYPE_COUNT || value->rank < 0 ||
        value->rank > ACL_MAX_RANK)
        return ACL_BAD_ARGUMENT;
    acl_named_tensor tensor = {.desc = {value->type, value->rank}, .data = value->data};
    memcpy(tensor.desc.shape, value->shape, (size_t)value->rank * sizeof *value->shape);
    if (!acl_desc_fits(&tensor.desc) || (!value->data && acl_desc_count(&tensor.desc) > 0))
        return ACL_BAD_ARGUMENT;
    return apply(put_fixed_input, options, input, &tensor);
}

typedef struct key_change {
    acl_overrides *keys;
    const char *value;
} key_change;

static void put_key(void *context)
{
    const change *self = context;
    const key_change *item = self->item;
    acl_arena *arena = self->options->arena;
    acl_override pair = {own_name(self), acl_copy_string(arena, item->value, strlen(item->value))};
    ACL_PUSH(arena, *item->keys, pair);
}

acl_status acl_options_set_image_key(acl_options *options, const char *key, const char *value)
{
    return options && value
               ? apply(put_key, options, key, &(key_change){&options->image_keys, value})
               : ACL_BAD_ARGUMENT;
}

acl_status acl_options_set_result_key(acl_options *options, const char *key, const char *value)
{
    return options && value
               ? apply(put_key, options, key, &(key_change){&options->result_keys, value})
               : ACL_BAD_ARGUMENT;
}

acl_status acl_options_set_labels(acl_options *options, const char *path)
{
    return apply(put_text, options, path, options ? &options->labels : NULL);
}

acl_status acl_options_set_signature(acl_options *options, const char *name)
{
    return apply(put_text, options, name, options ? &options->signature : NULL);
}

static void put_custom_op(void *context)
{
    const change *self = context;
    PUT(self, self->options->custom_ops, acl_custom_op, name);
}

/* A program that was built with a later header may have set fields that mean nothing here. */
acl_status acl_options_add_custom_op(acl_options *options, const acl_custom_op *op)
{
    if (!op || op->size < sizeof *op || !op->name || !*op->name || !op->run)
        return ACL_BAD_ARGUMENT;
    for (size_t i = sizeof *op; i < op->size; i++)
        if (((const unsigned char *)op)[i])
            return ACL_UNSUPPORTED;
    return apply(put_custom_op, options, op->name, op);
}

acl_status acl_options_set_weights(acl_options *options, const char *path)
{
    return apply(put_text, options, path, options ? &options->weights : NULL);
}

acl_status acl_options_set_device(acl_options *options, const char *device)
{
    return apply(put_text, options, device, options ? &options->device : NULL);
}

acl_status acl_options_set_tuning(acl_options *options, const char *path)
{
    return apply(put_text, options, path, options ? &options->tuning : NULL);
}

acl_status acl_options_set_seed(acl_options *options, uint64_t seed)
{
    if (options)
        options->seed = seed;
    return options ? ACL_OK : ACL_BAD_ARGUMENT;
}

acl_status acl_options_set_dim(acl_options *options, const char *name, int64_t extent)
{
    return extent < 0 ? ACL_BAD_ARGUMENT
                      : apply(put_dim, options, name, &(acl_dim){.extent = extent});
}

acl_status acl_options_set_input_shape(acl_options *options, const char *input, int rank,
                                       const int64_t *shape)
{
    if (rank < 0 || rank > ACL_MAX_RANK || (rank > 0 && !shape))
        return ACL_BAD_ARGUMENT;
    acl_given_shape given = {.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            return ACL_BAD_ARGUMENT;
        given.shape[axis] = shape[axis];
    }
    return apply(put_shape, options, input, &given);
}

acl_status acl_options_set_input_shape_from_image(acl_options *options, const char *input,
                                                  const acl_image *image)
{
    if (!image)
        return ACL_BAD_ARGUMENT;
    acl_given_picture given = {0};
    acl_image_size(image, true, &given.width, &given.height);
    acl_image_size(image, false, &given.stored_width, &given.stored_height);
    return apply(put_picture, options, input, &given);
}
