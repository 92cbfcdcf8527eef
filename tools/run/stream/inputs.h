/* A model's inputs by name, and the errors that list them. */

#ifndef RUN_INPUTS_H
#define RUN_INPUTS_H

#include "tools/common/program.h"

#define RUN_NO_INPUT SIZE_MAX

/* The index of the input named by the first `length` bytes of `name`, or RUN_NO_INPUT. */
size_t run_find_input(const acl_model *model, const char *name, size_t length);

/* Prints an error that ends with the model's inputs. */
cli_status run_input_error(const acl_model *model, const char *format, ...) CLI_PRINTF(2);
/* `origin` is the operand or the file that the name came from. */
cli_status run_unknown_input(const acl_model *model, const char *origin, const char *name);

#endif
