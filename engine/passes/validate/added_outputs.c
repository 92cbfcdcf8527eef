/* Finds a value by its name, and makes an output of it. */

#include "passes/validate/validate.h"

#include <string.h>

#include "formats/edits.h"

void acl_add_output(acl_graph *checked, const char *name, acl_report *report)
{
    acl_value *value = acl_output_called(checked, name)
                           ? NULL
                           : acl_find_value(checked, name, "to make an output of", report);
    if (!value)
        return;
    const acl_output output = {acl_copy_string(checked->arena, name, strlen(name)), value,
                               value->where};
    ACL_PUSH(checked->arena, checked->outputs, output);
}
