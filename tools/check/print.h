/* The verdict on one model, and the ways in which acl-check shows it. */

#ifndef CHECK_PRINT_H
#define CHECK_PRINT_H

#include <aclengine.h>

typedef struct check_result {
    const char *path;
    bool ok;
    const acl_report *report;
    const acl_plan *plan; /* NULL if the graph could not be read */
    bool show_backends;   /* --plan */
} check_result;

void check_print_json(const check_result *result);
/* These two need a plan. */
void check_print_table(const check_result *result);
void check_print_dot(const check_result *result);

#endif
