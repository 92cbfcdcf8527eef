/* Which class a folder's name stands for. */

#ifndef RUN_CLASS_NAMES_H
#define RUN_CLASS_NAMES_H

#include "tools/common/program.h"

/* The classes of one output. */
typedef struct run_classes {
    const acl_executor *executor;
    size_t output, count;
} run_classes;

/* A name that fits no class, or several, is reported. */
cli_status run_find_class(const run_classes *classes, const char *name, size_t *index);

#endif
