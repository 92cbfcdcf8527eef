/* Imports one TFLite operator: all that surrounds the builder in its row of the table. */

#include <inttypes.h>
#include <string.h>

#include "formats/tflite/reader.h"

/* ---- Quantisation of inputs and outputs, and the fused activation ---------------------------- */

static bool is_written(const acl_tflite_tensor *tensor)
{
    return tensor->value || tensor->data || tensor->variable;
}

static bool has_one_scale(const acl_tflite_tensor *tensor)
{
    return tensor && tensor->desc.quant.count == 1;
}

static bool can_move(acl_tflite_call *call)
{
    for (size_t i = 0; i < call->input_count; i++) {
        const acl_tflite_tensor *input = call->in[i];
        if (!input || input->desc.quant.count == 0)
            continue;
        if (!call->moved)
            call->moved = &input->desc;
        if (!has_one_scale(input) || input->desc.type != call->out[0]->desc.type ||
            !acl_same_encoding(call->moved, &input->desc))
            return false;
    }
    return true;
}

static bool can_requantise(const acl_tflite_call *call)
{
    const acl_tflite_tensor *x = call->in[0];
    if (!x || !has_one_scale(x) || !has_one_scale(call->out[0]))
        return false;
    for (size_t i = 0; i < call->input_count; i++) {
        const acl_tflite_tensor *input = call->in[i];
        if (input && !acl_desc_is(&input->desc, ACL_INDEX_TYPES) &&
            (!has_one_scale(input) || input->desc.type != x->desc.type))
            return false;
    }
    return true;
}

static bool stays_on_integers(acl_tflite_call *call)
{
    acl_tflite_quant_mode quant_mode = call->row->quant_mode;
    if (call->activation == ACL_TFLITE_TANH || quant_mode == ACL_TFLITE_IN_FLOAT)
        return false;
    if (quant_mode == ACL_TFLITE_GEMM)
        return has_one_scale(call->in[0]) && call->in[1]->desc.quant.count > 0 &&
               (has_one_scale(call->out[0]) || call->out[0]->desc.type == ACL_I32);
    return quant_mode == ACL_TFLITE_AS_GIVEN ||
           (quant_mode == ACL_TFLITE_MOVES ? can_move(call) : can_requantise(call));
}

/* Converters older than TFLite's INT8 type put a hybrid layer's signed weights in UINT8 tensors.
 * LiteRT still reads them as signed; it refuses a zero point, or takes no notice of it. */
static acl_tflite_tensor *hybrid_weights(acl_tflite_call *call, acl_tflite_tensor *x)
{
    if (!x || x->desc.type != ACL_U8 || x->desc.quant.count == 0)
        return x;
    if (x->as_signed)
        return x->as_signed;
    bool symmetric = true;
    for (size_t i = 0; i < x->desc.quant.count; i++)
        symmetric &= x->desc.quant.zero_points[i] == 0;
    if (!x->data || !symmetric) {
        acl_tflite_refuse(call,
                          "a float layer takes UINT8 weights as signed, so '%s' must be a constant "
                          "with no zero point",
                          x->name);
        return x;
    }
    x->as_signed = acl_tflite_constant(call, x->desc, x->data);
    x->as_signed->desc.type = ACL_I8;
    return x->as_signed;
}

/* Decides whether the operator works on integers, and otherwise dequantises its inputs. */
static void take_inputs(acl_tflite_call *call)
{
    for (size_t i = 0; i < call->input_count && !call->row->takes_variables; i++) {
        acl_tflite_tensor *input = call->in[i];
        if (input && input->blocks && !(call->row->knows_blocks && i == 1))
            call->in[i] = acl_tflite_unblock(call, input, NULL);
    }
    call->on_integers = stays_on_integers(call);
    const bool hybrid = call->row->hybrid && call->in[0] && call->in[0]->desc.quant.count == 0 &&
                        call->out[0]->desc.type == ACL_F32;
    for (size_t i = 0; i < call->input_count && !call->on_integers; i++) {
        acl_tflite_tensor *input = hybrid ? hybrid_weights(call, call->in[i]) : call->in[i];
        call->in[i] = acl_tflite_real(call, input);
        if (input && is_written(input) && input->desc.type == ACL_F16 &&
            call->out[0]->desc.type == ACL_F32) {
            call->in[i] = acl_tflite_cast(call, input, ACL_F32);
            call->in[i]->desc = input->desc;
            call->in[i]->desc.type = ACL_F32;
        }
    }
}

static acl_tflite_tensor *activate(acl_tflite_call *call, acl_tflite_tensor *x)
{
    static const double bounds[] = {-1, 1};
    int kind = call->activation;
    bool fuses = x->node && acl_op_attribute(x->node->op, "activation") >= 0 &&
                 !acl_desc_is(&call->out[0]->desc, ACL_INTEGER_TYPES);
    if (!fuses)
        return acl_tflite_activate(call, x, kind);
    acl_import_word(x->node, "activation", acl_tflite_activations[kind]);
    if (kind == ACL_TFLITE_RELU_N1_TO_1)
        acl_node_set_floats(x->node, "activation_args", bounds, ACL_COUNT(bounds));
    return x;
}

static acl_tflite_tensor *encode(acl_tflite_call *call, acl_tflite_tensor *result,
                                 const acl_desc *wanted)
{
    acl_tflite_quant_mode quant_mode = call->row->quant_mode;
    bool quantised = wanted->quant.count > 0;
    if (call->on_integers &&
        (quant_mode == ACL_TFLITE_REQUANTISES || quant_mode == ACL_TFLITE_GEMM))
        acl_tflite_with_encoding(result, wanted);
    if (call->on_integers && quant_mode == ACL_TFLITE_MOVES &&
        (call->moved ? !acl_same_encoding(call->moved, wanted) : quantised))
        result = acl_tflite_with_encoding(ACL_TFLITE_OP(call, "reinterpret", result), wanted);
    if (call->activation != ACL_TFLITE_NO_ACTIVATION)
        result = activate(call, result);
    if (!call->on_integers && quantised)
        result = acl_tflite_with_encoding(ACL_TFLITE_OP(call, "quantize", result), wanted);
    return result;
}

void acl_tflite_give(acl_tflite_call *call, size_t output, acl_tflite_tensor *result)
{
    if (output >= call->output_count || call->refused)
        return;
    acl_tflite_tensor *target = call->out[output];
    result = encode(call, result, &target->desc);
    if (call->scope->initialises)
        acl_tflite_settle(call, result);
    bool is_named = result->value && result->value->name == target->name;
    if (!result->node && target->keeps_name && !is_named)
        result = ACL_TFLITE_OP(call, "identity", result);
    if (result->node) { /* it is the first result of its node, whichever output it is */
        acl_tflite_call single = *call;
        single.out = &target;
        if (output > 0)
            single.name =
                acl_names_take(call->reader->arena, &call->reader->names,
                               acl_format(call->reader->arena, "%s.out%zu", call->name, output));
        acl_tflite_results(&single, result, 1, true);
    }
    target->value = result->value;
    target->data = result->data;
    if (result->data)
        target->desc = result->desc;
}

acl_tflite_tensor *acl_tflite_give_all(acl_tflite_call *call, acl_tflite_tensor *first)
{
    bool as_they_are = true;
    for (size_t i = 0; i < call->output_count; i++)
        as_they_are &= call->on_integers && call->moved
                           ? acl_same_encoding(call->moved, &call->out[i]->desc)
                           : call->out[i]->desc.quant.count == 0 ||
                                 call->row->quant_mode == ACL_TFLITE_AS_GIVEN;
    acl_tflite_tensor **results = acl_tflite_results(call, first, call->output_count, as_they_are);
    for (size_t i = 0; i < call->output_count; i++)
        acl_tflite_give(call, i, results[i]);
    return NULL;
}

/* ---- Its row, its name, its tensors and its options ------------------------------------------ */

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
enum { OLD_CODE, CUSTOM_CODE, VERSION, NEW_CODE };

acl_tflite_tensor *acl_tflite_refuse(acl_tflite_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!call->refused && !*call->reason)
        *call->reason = acl_vformat(call->reader->arena, format, arguments);
    va_end(arguments);
    call->refused = true;
    return NULL;
}

static int32_t code_in(acl_flat_table table)
{
    return ACL_MAX(acl_flat_byte(table, OLD_CODE), acl_flat_int(table, NEW_CODE, 0));
}

bool acl_tflite_has_assignments(acl_tflite_reader *reader)
{
    for (size_t i = 0; i < reader->codes.count; i++) {
        const acl_tflite_row *row =
            acl_tflite_builtin(code_in(acl_flat_table_at(reader->codes, i)));
        if (row && row->build == acl_tflite_assign_variable)
            return true;
    }
    return false;
}

/* NULL, once that is reported, if there is no such code. For an operator that the engine lacks or
 * that the program has registered, it has only a name. */
static const acl_tflite_row *find_row(acl_tflite_reader *reader, uint32_t index)
{
    if (index >= reader->codes.count) {
        acl_tflite_error(reader, "the model names operator code %" PRIu32 ", but has %zu", index,
                         reader->codes.count);
        return NULL;
    }
    acl_flat_table table = acl_flat_table_at(reader->codes, index);
    int32_t code = code_in(table);
    const char *custom = acl_flat_string(reader->arena, table, CUSTOM_CODE);
    const acl_tflite_row *row =
        code == ACL_TFLITE_CUSTOM ? acl_tflite_custom(custom) : acl_tflite_builtin(code);
    const char *name = code == ACL_TFLITE_CUSTOM && *custom ? custom
                       : row                                ? row->name
                             : acl_format(reader->arena, "BUILTIN_%" PRId32, code);
    if (row && row->build && !acl_import_registered(reader->request, name))
        return row;
    return acl_duplicate(reader->arena, &(acl_tflite_row){name}, 1, sizeof *row);
}

/* The converter names a result by the paths of all that it fused, with `;` between them. A path
 * ends in an operator, which is left out of a layer's name. In a block, so is its caller's path. */
static const char *choose_name(acl_tflite_call *call)
{
    acl_arena *arena = call->reader->arena;
    const char *written = call->out[0] && !call->out[0]->is_resource ? call->out[0]->name : "";
    char *path = acl_copy_string(arena, written, strcspn(written, ";:"));
    char *last = strrchr(path, '/');
    if (last && call->row->quant_mode == ACL_TFLITE_GEMM && last != strchr(path, '/'))
        *last = '\0';
    const char *wish = acl_name_from_path(arena, path);
    if (!*wish)
        wish = acl_name_from_path(arena, call->row->name);
    const char *name = acl_name_in_lower_case(arena, *wish ? wish : "custom");
    const char *caller = call->scope->caller;
    const size_t shared = caller ? strlen(caller) : 0;
    if (caller && strncmp(name, caller, shared) == 0 && name[shared] == '.' &&
        acl_name_is_plain(name + shared + 1))
        name += shared + 1;
    return acl_names_take(arena, &call->reader->names, name);
}

static void check_type(acl_tflite_call *call, const acl_tflite_tensor *tensor, bool may_pass)
{
    if (tensor->lack && !(call->row->calls && may_pass))
        acl_tflite_refuse(call, "%s", tensor->lack);
    if (tensor->imaginary && !call->row->build)
        acl_tflite_refuse(call, "the engine lacks complex numbers");
}

static void check_tensors(acl_tflite_call *call)
{
    for (size_t i = 0; i < call->input_count; i++)
        if (call->in[i])
            check_type(call, call->in[i], call->in[i]->value);
    for (size_t i = 0; i < call->output_count; i++)
        check_type(call, call->out[i], true);
    if (call->output_count == 0 && !call->row->takes_variables)
        acl_tflite_refuse(call, "it has no outputs");
    for (size_t i = 0; i < call->row->inputs; i++)
        if (!call->in[i])
            acl_tflite_refuse(call, "it lacks input %zu of the %zu that it needs", i + 1,
                              call->row->inputs);
    for (size_t i = 0; i < call->input_count; i++) {
        acl_tflite_tensor *input = call->in[i];
        if (input && input->is_resource && !call->row->takes_variables)
            acl_tflite_refuse(call, "it cannot read '%s', which is a resource", input->name);
        if (!input || input->lack || is_written(input))
            continue;
        if (acl_desc_count(&input->desc) == 0 && !input->imaginary)
            input->data = ACL_NEW(call->reader->arena, int64_t);
        else if (!input->is_state || input->imaginary || !call->row->has_state ||
                 i < call->row->inputs)
            acl_tflite_refuse(call, "it reads '%s', which no earlier operator writes", input->name);
    }
    for (size_t i = 0; i < call->output_count; i++) {
        const acl_tflite_tensor *output = call->out[i];
        if (output->value || output->variable ||
            (output->data && acl_desc_count(&output->desc) > 0))
            acl_tflite_refuse(call, "it writes '%s', which has its data already", output->name);
        if (output->is_resource && !call->row->takes_variables)
            acl_tflite_refuse(call, "it cannot write '%s', which is a resource", output->name);
    }
    if (call->activation > ACL_TFLITE_TANH)
        acl_tflite_refuse(call, "the engine lacks its fused activation, %s",
                          call->activation == ACL_TFLITE_TANH + 1 ? "SIGN_BIT"
                                                                  : "which is unknown");
}

static void build(acl_tflite_call *call, acl_tflite_builder *builder)
{
    take_inputs(call);
    acl_tflite_tensor *result = call->refused ? NULL : builder(call);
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
static void build_any(acl_tflite_call *call)
{
    const acl_tflite_row *row = call->row;
    size_t inputs = count_complex(call->in, call->input_count),
           outputs = count_complex(call->out, call->output_count);
    if (inputs + outputs == 0 || (row->on_complex && call->output_count == 1)) {
        build(call, inputs + outputs == 0 ? row->build : row->on_complex);
        return;
    }
    if (row->quant_mode != ACL_TFLITE_MOVES || inputs == 0 || outputs != call->output_count) {
        acl_tflite_refuse(call, "the engine lacks it for complex numbers");
        return;
    }
    acl_arena *arena = call->reader->arena;
    acl_tflite_call imaginary = *call;
    imaginary.name =
        acl_names_take(arena, &call->reader->names, acl_format(arena, "%s.imaginary", call->name));
    imaginary.in = imaginary_parts(call, call->in, call->input_count);
    imaginary.out = imaginary_parts(call, call->out, call->output_count);
    build(&imaginary, row->build);
    call->refused = imaginary.refused;
    build(call, row->build);
}

static acl_flat_table options_in(acl_flat_table table)
{
    const acl_flat_table options = acl_flat_child(table, OPTIONS);
    return options.at ? options : acl_flat_child(table, OPTIONS_2);
}

acl_tflite_operator acl_tflite_operator_at(acl_tflite_reader *reader, const acl_tflite_scope *scope,
                                           size_t index)
{
    const acl_flat_table table = acl_flat_table_at(scope->operators, index);
    const size_t code = (uint32_t)acl_flat_int(table, CODE, 0);
    return (acl_tflite_operator){
        code < reader->codes.count
            ? acl_tflite_builtin(code_in(acl_flat_table_at(reader->codes, code)))
            : NULL,
        acl_flat_list(table, INPUTS, sizeof(int32_t)),
        acl_flat_list(table, OUTPUTS, sizeof(int32_t)), options_in(table)};
}

static void read_options(acl_tflite_call *call, acl_flat_table table)
{
    call->options = options_in(table);
    if (call->row->activation)
        call->activation = acl_flat_byte(call->options, call->row->activation - 1);
    uint64_t at = acl_flat_unsigned(table, LARGE_AT, 8, 0);
    call->custom_options =
        at > 1 ? acl_flat_span(table.file, at, acl_flat_unsigned(table, LARGE_SIZE, 8, 0))
               : acl_flat_bytes(table, CUSTOM_OPTIONS);
    acl_flat_spend(table.file, call->custom_options.size);
    const size_t code = (uint32_t)acl_flat_int(table, CODE, 0);
    call->version = acl_flat_int(acl_flat_table_at(call->reader->codes, code), VERSION, 1);
}

acl_flex_map acl_tflite_flex(acl_tflite_call *call)
{
    return acl_flex_read(call->reader->arena, &call->reader->file, call->custom_options);
}

double acl_tflite_option(acl_tflite_call *call, acl_flex_map options, const char *key, size_t index)
{
    const acl_flex_entry *entry = acl_flex_numbers(options, key);
    if (entry && index < entry->count)
        return entry->floats[index];
    acl_tflite_refuse(call, "its options lack the number%s '%s'", index > 0 ? "s" : "", key);
    return 0;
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

/* What reads them is passed over in silence, and what is wrong with their types goes unsaid. Their
 * producer is in no list: it only leads a cut to what the operator would have read. */
static void break_outputs(acl_tflite_call *call, acl_flat_vector inputs, acl_flat_vector outputs)
{
    acl_tflite_reader *reader = call->reader;
    acl_tflite_scope *scope = call->scope;
    acl_node *node = acl_node_create(reader->graph, NULL, "", reader->where);
    for (size_t i = 0; i < inputs.count; i++) {
        uint64_t index = (uint64_t)acl_flat_int_at(inputs, i);
        if (index < scope->listed.count && scope->tensors[index])
            acl_node_add_input(node, scope->tensors[index]->value);
    }
    for (size_t i = 0; i < outputs.count; i++) {
        uint64_t index = (uint64_t)acl_flat_int_at(outputs, i);
        if (index >= scope->listed.count)
            continue;
        acl_tflite_tensor **tensor = &scope->tensors[index];
        if (!*tensor) {
            *tensor = ACL_NEW(reader->arena, acl_tflite_tensor);
            (*tensor)->name = acl_tflite_name_at(reader, scope, (size_t)index);
        }
        if (!(*tensor)->value)
            ACL_PUSH(reader->arena, node->outputs, acl_tflite_break(reader, *tensor, node));
        (*tensor)->broken = true;
    }
}

/* So that no cut keeps a variable, and drops the reason why it is not assigned. */
static void break_variables(const acl_tflite_call *call)
{
    acl_tflite_builder *builder = call->row->build;
    if (builder == acl_tflite_assign_variable && call->in[0] && call->in[0]->variable)
        call->in[0]->variable->broken = true;
    else if (builder != acl_tflite_read_variable)
        call->reader->variables_are_broken = true;
}

/* What it would have assigned is no result of its node, so a cut could drop it unnoticed. */
static bool may_assign(const acl_tflite_call *call)
{
    bool may = call->row->takes_variables;
    for (size_t i = 0; i < call->input_count; i++)
        may |= call->in[i] && call->in[i]->variable;
    return may && call->reader->has_assignments;
}

/* Why an operator is refused that has no builder and is not registered; NULL if it could be. */
static const char *reason_for_unknown(const acl_tflite_call *call)
{
    if (strcmp(call->row->name, "edgetpu-custom-op") == 0)
        return "it is code for an Edge TPU; the model that it was compiled from is usually "
               "published beside it, without '_edgetpu' in its name";
    if (call->refused || call->scope->initialises)
        return "the engine has no such operator";
    return NULL;
}

/* Leaves a node for validation to run or refuse. Where none can stand for the operator, it reports
 * the reason now, and returns false. */
static bool leave_to_validation(acl_tflite_call *call)
{
    acl_tflite_reader *reader = call->reader;
    const bool is_registered = acl_import_registered(reader->request, call->row->name);
    const char *reason = *call->reason;
    if (!call->row->build && !is_registered)
        reason = reason_for_unknown(call);
    else if (!call->refused && call->scope->initialises)
        reason = "the first value of a variable cannot come from a custom operator";
    if ((call->refused && !reason) || !acl_tflite_may_go_on(reader))
        return false;
    if (reason && (is_registered || call->scope->initialises || may_assign(call)))
        return acl_tflite_error(reader, "the operator %.200s cannot be imported: %s",
                                call->row->name, reason);
    acl_tflite_custom_node(call, reason);
    return true;
}

void acl_tflite_read_operator(acl_tflite_reader *reader, acl_tflite_scope *scope, size_t index)
{
    const acl_flat_table table = acl_flat_table_at(scope->operators, index);
    acl_flat_vector inputs = acl_flat_list(table, INPUTS, sizeof(int32_t));
    acl_flat_vector outputs = acl_flat_list(table, OUTPUTS, sizeof(int32_t));
    const char *reason = NULL;
    acl_tflite_call call = {
        .reader = reader,
        .scope = scope,
        .row = find_row(reader, (uint32_t)acl_flat_int(table, CODE, 0)),
        .input_count = inputs.count,
        .output_count = outputs.count,
        .reason = &reason,
    };
    if (!call.row) {
        break_outputs(&call, inputs, outputs);
        return;
    }
    call.in = find_tensors(&call, inputs, ACL_TFLITE_INPUTS, true);
    call.out = find_tensors(&call, outputs, 1, false);
    call.name = choose_name(&call);
    read_options(&call, table);
    check_tensors(&call);
    if (call.row->build && !call.refused && !reader->file.damaged) {
        acl_tflite_call own = call; /* whose inputs the builder may replace */
        own.in = acl_duplicate(reader->arena, call.in, ACL_MAX(inputs.count, ACL_TFLITE_INPUTS),
                               sizeof(acl_tflite_tensor *));
        build_any(&own);
        call.refused = own.refused || reason;
    }
    if ((call.row->build && !call.refused) || leave_to_validation(&call))
        return;
    break_outputs(&call, inputs, outputs);
    if (may_assign(&call))
        break_variables(&call);
}
