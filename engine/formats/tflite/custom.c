/* What stands for an operator that is not imported: a custom node, which the program may have
 * registered, and which validation otherwise refuses once it is reached. */

#include <string.h>

#include "formats/tflite/reader.h"

static void add_options(acl_tflite_call *call, const acl_node *node)
{
    const acl_flex_map options = acl_tflite_flex(call);
    for (size_t i = 0; i < options.count; i++) {
        const acl_flex_entry *entry = &options.items[i];
        const acl_desc desc = {entry->ints ? ACL_I64 : ACL_F64,
                               entry->is_vector,
                               {entry->is_vector ? (int64_t)entry->count : 0}};
        if (entry->text)
            acl_custom_add_bytes(node, entry->key, entry->text, strlen(entry->text));
        else if (entry->floats)
            acl_custom_add_tensor(node, entry->key, &desc,
                                  entry->ints ? (const void *)entry->ints : entry->floats);
    }
    acl_custom_add_bytes(node, "custom_options", call->custom_options.data,
                         call->custom_options.size);
}

/* NULL for one that no value can stand for. */
static acl_tflite_tensor *operand_for(acl_tflite_call *call, acl_tflite_tensor *input)
{
    if (!input || (!input->value && !input->data) || (input->broken && !input->value))
        return NULL;
    return input->blocks ? acl_tflite_unblock(call, input, NULL) : input;
}

void acl_tflite_custom_node(acl_tflite_call *call, const char *reason)
{
    acl_arena *arena = call->reader->arena;
    acl_tflite_tensor **operands = ACL_NEW_ARRAY(arena, acl_tflite_tensor *, call->input_count + 1);
    for (size_t i = 0; i < call->input_count; i++)
        operands[i] = operand_for(call, call->in[i]);
    acl_tflite_tensor *first = acl_tflite_apply(call, NULL, operands, call->input_count);
    acl_custom *custom = acl_node_make_custom(first->node, call->row->name);
    custom->reason = reason;
    custom->name_in_file = call->out[0] && *call->out[0]->name ? call->out[0]->name : NULL;
    add_options(call, first->node);

    /* A refusal may come after some outputs were given, and a node needs a result. */
    acl_tflite_tensors wanted = {0};
    for (size_t i = 0; i < call->output_count; i++)
        if (!call->out[i]->value)
            ACL_PUSH(arena, wanted, call->out[i]);
    if (wanted.count > 0 && !reason)
        acl_tflite_with_encoding(first, &wanted.items[0]->desc);
    if (wanted.count == 0)
        ACL_PUSH(arena, wanted, ACL_NEW(arena, acl_tflite_tensor));
    acl_tflite_call named = *call;
    named.out = wanted.items;
    if (wanted.items[0] != call->out[0])
        named.name = acl_names_take(arena, &call->reader->names, call->name);
    acl_tflite_tensor **results = acl_tflite_results(&named, first, wanted.count, true);
    for (size_t i = 0; i < wanted.count; i++) {
        acl_tflite_tensor *output = wanted.items[i];
        output->value = results[i]->value;
        output->data = NULL;
        output->blocks = NULL;
        if (output->imaginary)
            *output->imaginary = (acl_tflite_tensor){"", .value = output->value};
    }
}
