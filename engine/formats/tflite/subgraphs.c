/* TFLite's operators that call other subgraphs. */

#include "formats/tflite/table.h"

enum { THEN, ELSE };

/* A condition that is known once the extents are bound chooses the nodes that run. */
static void choose_early(acl_tflite_call *call)
{
    static const char *const keys[] = {[THEN] = "then", [ELSE] = "else"};
    acl_tflite_reader *reader = call->reader;
    acl_tflite_tensor *choice = ACL_TFLITE_OP(call, "if", call->in[0]);
    for (int arm = THEN; arm <= ELSE; arm++) {
        acl_branch *branch = ACL_NEW(reader->arena, acl_branch);
        branch->name = acl_names_take(reader->arena, &reader->names,
                                      acl_format(reader->arena, "%s_%s", call->name, keys[arm]));
        acl_tflite_tensor **results =
            acl_tflite_inline(call, acl_flat_int(call->options, arm, 0), 1, branch);
        if (!results)
            return;
        for (size_t i = 0; i < call->output_count; i++) {
            ACL_PUSH(reader->arena, branch->results,
                     acl_tflite_value(reader, results[i], "constant"));
            choice->varies |= results[i]->varies;
        }
        *acl_node_setting(choice->node, keys[arm]) = (acl_setting){.given = true, .branch = branch};
    }
    acl_tflite_give_all(call, choice);
}

/* One that depends on data chooses among the results of both arms. */
static void choose_late(acl_tflite_call *call)
{
    acl_tflite_tensor **yes =
        acl_tflite_inline(call, acl_flat_int(call->options, THEN, 0), 1, NULL);
    acl_tflite_tensor **no = acl_tflite_inline(call, acl_flat_int(call->options, ELSE, 0), 1, NULL);
    if (!yes || !no)
        return;
    acl_tflite_tensor *condition = ACL_TFLITE_OP(call, "squeeze", call->in[0]);
    call->on_integers = false;
    for (size_t i = 0; i < call->output_count; i++) {
        if (!acl_same_shape(&yes[i]->desc, &no[i]->desc)) {
            acl_tflite_refuse(call,
                              "its condition depends on data, so its arms must give one "
                              "shape, but they give %s and %s",
                              acl_desc_phrase(&yes[i]->desc).text,
                              acl_desc_phrase(&no[i]->desc).text);
            return;
        }
        acl_tflite_give(call, i,
                        ACL_TFLITE_OP(call, "where", condition, acl_tflite_real(call, yes[i]),
                                      acl_tflite_real(call, no[i])));
    }
}

acl_tflite_tensor *acl_tflite_if(acl_tflite_call *call)
{
    if (call->in[0]->varies)
        choose_late(call);
    else
        choose_early(call);
    return NULL;
}

/* A named operator, with a subgraph that says what it does. */
acl_tflite_tensor *acl_tflite_composite(acl_tflite_call *call)
{
    enum { DECOMPOSITION = 1 };
    acl_tflite_tensor **results =
        acl_tflite_inline(call, acl_flat_int(call->options, DECOMPOSITION, 0), 0, NULL);
    for (size_t i = 0; results && i < call->output_count; i++)
        acl_tflite_give(call, i, results[i]);
    return NULL;
}
