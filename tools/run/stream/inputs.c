/* Looks up and lists a model's inputs. */

#include "tools/run/stream/inputs.h"

#include "tools/common/text.h"

#include <stdlib.h>
#include <string.h>

size_t run_find_input(const acl_model *model, const char *name, size_t length)
{
    for (size_t i = 0; i < acl_model_input_count(model); i++) {
        const char *candidate = acl_model_input(model, i)->name;
        if (strlen(candidate) == length && memcmp(candidate, name, length) == 0)
            return i;
    }
    return RUN_NO_INPUT;
}

cli_status run_input_error(const acl_model *model, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = cli_format_list(format, arguments);
    va_end(arguments);

    size_t count = acl_model_input_count(model);
    cli_append(&message, "; the model takes%s", count ? "" : " no inputs");
    for (size_t i = 0; i < count; i++) {
        const acl_tensor *input = acl_model_input(model, i);
        char *shape = cli_tensor_text(input);
        cli_append(&message, "%s '%s' (%s)", i ? "," : "", input->name, shape);
        free(shape);
    }
    cli_status status = cli_error("%s", message);
    free(message);
    return status;
}

cli_status run_unknown_input(const acl_model *model, const char *origin, const char *name)
{
    cli_suggestion suggestion = {name};
    for (size_t i = 0; i < acl_model_input_count(model); i++)
        cli_consider(&suggestion, acl_model_input(model, i)->name);
    if (!suggestion.best)
        return run_input_error(model, "%s: there is no input '%s'", origin, name);
    return run_input_error(model, "%s: there is no input '%s' (did you mean '%s'?)", origin, name,
                           suggestion.best);
}
