/* Takes one TFLite operator through its row: its name, its tensors and its options. */

#include <inttypes.h>
#include <string.h>

#include "formats/tflite/table.h"

enum {
    CODE,
    INPUTS,
    OUTPUTS,
    OPTIONS = 4,
    CUSTOM_OPTIONS,
    LARGE_AT = 9,
    LARGE_SIZE,
    OPTIONS_2 = 12
};
enum { OLD_CODE, CUSTOM_CODE, NEW_CODE = 3 };

acl_tflite_tensor *acl_tflite_refuse(acl_tflite_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!call->refused && !call->reader->file.damaged)
        acl_report_add(call->reader->report, ACL_INVALID, call->reader->where,
                       (acl_subject){call->row->name, call->name}, format, arguments);
    va_end(arguments);
    call->refused = true;
    return NULL;
}

/* NULL, once that is reported, if the engine lacks the operator. The words name no node, so they
 * appear once however often the model uses it. */
static const acl_tflite_row *find_row(acl_tflite_reader *reader, uint32_t index)
{
    if (index >= reader->codes.count) {
        acl_tflite_error(reader, "the model names operator code %" PRIu32 ", but has %zu", index,
                         reader->codes.count);
        return NULL;
    }
    acl_flat_table table = acl_flat_table_at(reader->codes, index);
    int32_t code = ACL_MAX(acl_flat_byte(table, OLD_CODE), acl_flat_int(table, NEW_CODE, 0));
    const char *custom = acl_flat_string(reader->arena, table, CUSTOM_CODE);
    const acl_tflite_row *row =
        code == ACL_TFLITE_CUSTOM ? acl_tflite_custom(custom) : acl_tflite_builtin(code);
    if (row && row->build)
        return row;
    if (row)
        acl_tflite_error(reader, "the engine lacks the TFLite operator %s%s%s", row->name,
                         row->op ? "; " : "", row->op ? row->op : "");
    else if (code != ACL_TFLITE_CUSTOM)
        acl_tflite_error(reader, "the engine lacks TFLite's builtin operator number %" PRId32,
                         code);
    else
        acl_tflite_error(reader, "the engine lacks the custom operator '%s'; %s", custom,
                         strcmp(custom, "edgetpu-custom-op") == 0
                             ? "use the model as it was before the Edge TPU compiler"
                             : "convert the model with builtin operators only");
    return NULL;
}

/* The converter names a result by the paths of all that it fused, with `;` between them. A path
 * ends in an operator, which is left out of a layer's name. */
static const char *choose_name(acl_tflite_call *call)
{
    acl_arena *arena = call->reader->arena;
    const char *written = call->out[0]->name;
    char *path = acl_copy_string(arena, written, strcspn(written, ";:"));
    char *last = strrchr(path, '/');
    if (last && call->row->manner == ACL_TFLITE_PRODUCT && last != strchr(path, '/'))
        *last = '\0';
    const char *wish = acl_name_from_path(arena, path);
    const char *name = acl_name_in_lower_case(arena, *wish ? wish : call->row->name);
    return acl_names_take(arena, &call->reader->names, name);
}

static bool is_written(const acl_tflite_tensor *tensor)
{
    return tensor->value || tensor->data;
}

static void check_tensors(acl_tflite_call *call)
{
    for (size_t i = 0; i < call->row->inputs; i++)
        if (!call->in[i])
            acl_tflite_refuse(call, "it lacks input %zu of the %zu that it needs", i + 1,
                              call->row->inputs);
    for (size_t i = 0; i < call->input_count; i++) {
        acl_tflite_tensor *input = call->in[i];
        if (!input || is_written(input))
            continue;
        if (acl_desc_count(&input->desc) == 0)
            input->data = ACL_NEW(call->reader->arena, int64_t);
        else if (!input->is_state || !call->row->has_state || i < call->row->inputs)
            acl_tflite_refuse(call, "it reads '%s', which no earlier operator writes", input->name);
    }
    for (size_t i = 0; i < call->output_count; i++)
        if (call->out[i]->value || (call->out[i]->data && acl_desc_count(&call->out[i]->desc) > 0))
            acl_tflite_refuse(call, "it writes '%s', which has its data already",
                              call->out[i]->name);
    if (call->activation > ACL_TFLITE_TANH)
        acl_tflite_refuse(call, "the engine lacks its fused activation, %s",
                          call->activation == ACL_TFLITE_TANH + 1 ? "SIGN_BIT"
                                                                  : "which is unknown");
}

static void build(acl_tflite_call *call)
{
    acl_tflite_take_inputs(call);
    acl_tflite_tensor *result = call->row->build(call);
    if (result)
        acl_tflite_give(call, 0, result);
    for (size_t i = 0; i < call->output_count; i++)
        if (!is_written(call->out[i]))
            acl_tflite_refuse(call, "the engine cannot give its output %zu, '%s'", i + 1,
                              call->out[i]->name);
}

/* The tensors, with the imaginary part in the place of each that is complex. */
static acl_tflite_tensor **imaginary_parts(acl_tflite_call *call, acl_tflite_tensor **tensors,
                                           size_t count)
{
    acl_tflite_tensor **parts =
        ACL_NEW_ARRAY(call->reader->arena, acl_tflite_tensor *, ACL_MAX(count, ACL_TFLITE_INPUTS));
    for (size_t i = 0; i < count; i++) {
        parts[i] = tensors[i];
        if (parts[i] && parts[i]->imaginary) {
            parts[i] = parts[i]->imaginary;
            parts[i]->desc = tensors[i]->desc;
        }
    }
    return parts;
}

static size_t count_complex(acl_tflite_tensor *const *tensors, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += tensors[i] && tensors[i]->imaginary;
    return found;
}

/* An operator that moves complex numbers is built twice, first for their imaginary parts. */
static void build_imaginary(acl_tflite_call *call)
{
    size_t inputs = count_complex(call->in, call->input_count),
           outputs = count_complex(call->out, call->output_count);
    if (outputs == 0 ? inputs == 0 || call->row->knows_complex
                     : call->row->build == acl_tflite_rfft)
        return;
    if (call->row->manner != ACL_TFLITE_MOVES || inputs == 0 || outputs != call->output_count) {
        acl_tflite_refuse(call, "the engine has no arithmetic on complex numbers");
        return;
    }
    acl_arena *arena = call->reader->arena;
    acl_tflite_call twin = *call;
    twin.name =
        acl_names_take(arena, &call->reader->names, acl_format(arena, "%s.imaginary", call->name));
    twin.in = imaginary_parts(call, call->in, call->input_count);
    twin.out = imaginary_parts(call, call->out, call->output_count);
    build(&twin);
    call->refused = twin.refused;
}

static void read_options(acl_tflite_call *call, acl_flat_table table)
{
    call->options = acl_flat_child(table, OPTIONS);
    if (!call->options.at)
        call->options = acl_flat_child(table, OPTIONS_2);
    if (call->row->activation)
        call->activation = acl_flat_byte(call->options, call->row->activation - 1);
    uint64_t at = acl_flat_unsigned(table, LARGE_AT, 8, 0);
    call->custom_options =
        at > 1 ? acl_flat_span(table.file, at, acl_flat_unsigned(table, LARGE_SIZE, 8, 0))
               : acl_flat_bytes(table, CUSTOM_OPTIONS);
    acl_flat_spend(table.file, call->custom_options.size);
}

/* An input may be absent, as -1. */
static acl_tflite_tensor **find_tensors(acl_tflite_call *call, acl_flat_vector indices,
                                        size_t least, bool are_inputs)
{
    acl_tflite_tensor **tensors =
        ACL_NEW_ARRAY(call->reader->arena, acl_tflite_tensor *, ACL_MAX(indices.count, least));
    for (size_t i = 0; i < indices.count; i++) {
        int64_t index = acl_flat_int_at(indices, i);
        if (index == -1 && are_inputs)
            continue;
        tensors[i] = acl_tflite_tensor_at(call->reader, call->scope, index);
        call->refused |= tensors[i]->broken;
    }
    return tensors;
}

/* What reads them is passed over in silence, and what is wrong with their types goes unsaid. */
static void break_outputs(acl_tflite_call *call, acl_flat_vector outputs)
{
    for (size_t i = 0; i < outputs.count; i++) {
        uint64_t index = (uint64_t)acl_flat_int_at(outputs, i);
        if (index >= call->scope->listed.count)
            continue;
        acl_tflite_tensor **tensor = &call->scope->tensors[index];
        if (!*tensor) {
            *tensor = ACL_NEW(call->reader->arena, acl_tflite_tensor);
            (*tensor)->name = "";
        }
        (*tensor)->broken = true;
    }
}

void acl_tflite_read_operator(acl_tflite_reader *reader, acl_tflite_scope *scope,
                              acl_flat_table table)
{
    acl_flat_vector inputs = acl_flat_list(table, INPUTS, sizeof(int32_t));
    acl_flat_vector outputs = acl_flat_list(table, OUTPUTS, sizeof(int32_t));
    acl_tflite_call call = {
        .reader = reader,
        .scope = scope,
        .row = find_row(reader, (uint32_t)acl_flat_int(table, CODE, 0)),
        .input_count = inputs.count,
        .output_count = outputs.count,
    };
    if (call.row && outputs.count == 0)
        acl_tflite_error(reader, "a %s has no outputs", call.row->name);
    call.refused = !call.row || outputs.count == 0;
    if (!call.refused) {
        call.in = find_tensors(&call, inputs, ACL_TFLITE_INPUTS, true);
        call.out = find_tensors(&call, outputs, 1, false);
        call.name = choose_name(&call);
        read_options(&call, table);
        check_tensors(&call);
    }
    if (!call.refused && !reader->file.damaged)
        build_imaginary(&call);
    if (!call.refused && !reader->file.damaged)
        build(&call);
    if (call.refused)
        break_outputs(&call, outputs);
}
