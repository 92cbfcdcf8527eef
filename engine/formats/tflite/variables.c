/* TFLite's variables. While the operators are read, each has a current tensor: an assignment only
 * changes which that is. What a run finds in one is a state, and what it leaves is its `next`. */

#include <string.h>

#include "formats/tflite/reader.h"

acl_tflite_variable *acl_tflite_variable_of(acl_tflite_reader *reader, const char *key,
                                            const char *name)
{
    acl_tflite_variable *variable = acl_map_get(&reader->variables, key);
    if (!variable) {
        variable = ACL_NEW(reader->arena, acl_tflite_variable);
        variable->key = key;
        variable->name = acl_name_from_path(reader->arena, name);
        acl_map_put(reader->arena, &reader->variables, key, variable);
    }
    return variable;
}

static const char *take_name(acl_tflite_reader *reader, const acl_tflite_variable *variable)
{
    return acl_names_take(reader->arena, &reader->names,
                          *variable->name ? variable->name : "variable");
}

acl_tflite_binding *acl_tflite_binding_in(const acl_tflite_frame *frame,
                                          const acl_tflite_variable *variable)
{
    return acl_map_get(&frame->by_key, variable->key);
}

static acl_tflite_binding *bind(acl_tflite_reader *reader, acl_tflite_frame *frame,
                                acl_tflite_variable *variable)
{
    acl_tflite_binding *binding = ACL_NEW(reader->arena, acl_tflite_binding);
    binding->variable = variable;
    acl_map_put(reader->arena, &frame->by_key, variable->key, binding);
    ACL_PUSH(reader->arena, frame->bindings, binding);
    if (!frame->is_loop)
        return binding;
    binding->first = binding->current = ACL_NEW(reader->arena, acl_tflite_tensor);
    *binding->first = (acl_tflite_tensor){.name = "", .desc = variable->desc};
    binding->first->value =
        acl_graph_add_value(reader->graph, ACL_RESULT, take_name(reader, variable), reader->where);
    return binding;
}

/* The variable may change an extent that the file leaves free, or that starts at 0. */
static acl_tflite_tensor *declare_state(acl_tflite_reader *reader, acl_tflite_variable *variable)
{
    const char *name = take_name(reader, variable);
    acl_declaration declared = {
        .where = reader->where, .has_type = true, .has_shape = true, .desc = variable->desc};
    for (int axis = 0; axis < declared.desc.rank; axis++) {
        if (axis == 0 && variable->follows_batch)
            declared.extent_names[axis] = "batch";
        else if (declared.desc.shape[axis] == 0 ||
                 (variable->initial && variable->free_axes >> axis & 1))
            declared.extent_names[axis] = acl_names_take(
                reader->arena, &reader->extents,
                acl_format(reader->arena, "%s_%d", acl_name_identifier(reader->arena, name), axis));
        if (declared.extent_names[axis])
            declared.desc.shape[axis] = ACL_FREE_EXTENT;
    }
    acl_tflite_tensor *tensor = ACL_NEW(reader->arena, acl_tflite_tensor);
    *tensor = (acl_tflite_tensor){.name = "", .desc = variable->desc};
    tensor->value = acl_graph_add_state(reader->graph, name, &declared)->value;
    if (variable->is_resource && !variable->initial && reader->graph->signatures.count > 1)
        variable->broken = !acl_tflite_error(
            reader,
            "the variable '%s' has no first value; another signature may set it, but signatures "
            "do not share their variables",
            variable->name);
    ACL_PUSH(reader->arena, reader->stateful, variable);
    return tensor;
}

acl_tflite_tensor *acl_tflite_current(acl_tflite_reader *reader, acl_tflite_frame *frame,
                                      acl_tflite_variable *variable)
{
    const acl_tflite_binding *found = acl_tflite_binding_in(frame, variable);
    if (found)
        return found->current;
    if (frame->outer && !frame->is_loop)
        return acl_tflite_current(reader, frame->outer, variable);
    acl_tflite_binding *binding = bind(reader, frame, variable);
    if (!frame->outer)
        binding->first = binding->current = declare_state(reader, variable);
    return binding->current;
}

void acl_tflite_assign(acl_tflite_call *call, acl_tflite_variable *variable, acl_tflite_tensor *x)
{
    acl_tflite_frame *frame = call->scope->frame;
    acl_tflite_binding *binding = acl_tflite_binding_in(frame, variable);
    acl_tflite_settle(call, x);
    (binding ? binding : bind(call->reader, frame, variable))->current = x;
}

/* The first use settles the type and the scale; the shape is that of its first value. */
bool acl_tflite_describe(acl_tflite_call *call, acl_tflite_variable *variable, const acl_desc *desc)
{
    call->refused |= variable->broken || call->reader->variables_are_broken;
    if (!variable->is_described) {
        variable->desc = variable->initial ? variable->initial->desc : *desc;
        variable->desc.quant = desc->quant;
        variable->is_described = true;
    }
    if (variable->desc.type != desc->type)
        acl_tflite_refuse(call, "the variable '%s' holds %s, not %s", variable->name,
                          acl_type_name(variable->desc.type), acl_type_name(desc->type));
    return !call->refused;
}

/* ---- The operators --------------------------------------------------------------------------- */

acl_tflite_tensor *acl_tflite_var_handle(acl_tflite_call *call)
{
    enum { CONTAINER, SHARED_NAME };
    acl_arena *arena = call->reader->arena;
    const char *container = acl_flat_string(arena, call->options, CONTAINER);
    const char *name = acl_flat_string(arena, call->options, SHARED_NAME);
    if (call->output_count != 1 || !call->out[0]->is_resource)
        return acl_tflite_refuse(call, "its output must be one resource");
    call->out[0]->variable = acl_tflite_variable_of(
        call->reader, acl_format(arena, "%zu:%s%s", strlen(container), container, name), name);
    call->out[0]->variable->is_resource = true;
    return NULL;
}

acl_tflite_tensor *acl_tflite_read_variable(acl_tflite_call *call)
{
    acl_tflite_variable *variable = call->in[0]->variable;
    if (!variable || call->output_count != 1 || call->out[0]->is_resource)
        return acl_tflite_refuse(call, "it must read a variable into one tensor");
    if (call->scope->initialises)
        return variable->initial ? variable->initial
                                 : acl_tflite_refuse(call, "'%s' has no value yet", variable->name);
    variable->free_axes |= call->out[0]->free_axes;
    if (!acl_tflite_describe(call, variable, &call->out[0]->desc))
        return NULL;
    return acl_tflite_recode(call, acl_tflite_current(call->reader, call->scope->frame, variable),
                             &call->out[0]->desc);
}

acl_tflite_tensor *acl_tflite_assign_variable(acl_tflite_call *call)
{
    acl_tflite_variable *variable = call->in[0]->variable;
    acl_tflite_tensor *x = call->in[1];
    if (!variable || x->is_resource)
        return acl_tflite_refuse(call, "it must assign a tensor to a variable");
    if (!call->scope->initialises) {
        if (acl_tflite_describe(call, variable, &x->desc))
            acl_tflite_assign(call, variable, acl_tflite_recode(call, x, &variable->desc));
    } else if (!x->data || variable->is_described || call->scope->frame->outer) {
        acl_tflite_refuse(call, "the first value of '%s' must be a constant, set before any use",
                          variable->name);
    } else {
        variable->initial = x;
    }
    return NULL;
}

/* ---- The states, once all is read ------------------------------------------------------------ */

static bool is_uniform(const acl_desc *desc, const char *data)
{
    const size_t size = acl_type_size(desc->type);
    return desc->quant.count <= 1 &&
           memcmp(data, data + size, (size_t)acl_desc_bytes(desc) - size) == 0;
}

/* One element if all are equal and it need not give a shape; NULL for plain zeros. */
static acl_value *initial_value(acl_tflite_reader *reader, const acl_tflite_variable *variable,
                                const char *state)
{
    static const int64_t zero;
    acl_desc desc = variable->desc;
    const void *data = variable->initial ? variable->initial->data : NULL;
    if (!data || acl_desc_count(&desc) == 0)
        return NULL;
    if (!variable->free_axes && is_uniform(&desc, data))
        desc.rank = 0;
    if (desc.rank == 0 && desc.quant.count == 0 &&
        memcmp(data, &zero, acl_type_size(desc.type)) == 0)
        return NULL;
    const char *name =
        acl_names_take(reader->arena, &reader->names, acl_format(reader->arena, "%s.first", state));
    return acl_import_constant(reader->graph, name, &desc, data);
}

void acl_tflite_close_states(acl_tflite_reader *reader, const acl_tflite_frame *frame)
{
    acl_graph *graph = reader->graph;
    graph->states.count = 0;
    for (size_t i = 0; i < reader->stateful.count; i++) {
        const acl_tflite_variable *variable = reader->stateful.items[i];
        const acl_tflite_binding *binding = acl_tflite_binding_in(frame, variable);
        acl_value *value = binding->first->value;
        value->broken = variable->broken || reader->variables_are_broken;
        if (binding->current == binding->first && variable->initial) { /* it is only read */
            acl_declaration *declared = ACL_NEW(reader->arena, acl_declaration);
            *declared = (acl_declaration){reader->where, true, true, variable->desc};
            value->kind = ACL_CONSTANT;
            value->declared = declared;
            value->desc = variable->desc;
            value->data = variable->initial->data;
            continue;
        }
        graph->states.items[graph->states.count++] =
            (acl_state){value, initial_value(reader, variable, value->name),
                        acl_tflite_value(reader, binding->current, "constant"), reader->where};
    }
}
