/* A program written for the first release, which calls every public function. Add to it; never
 * change it. It runs in a folder that holds model.yaml and the files that go with it. */

#ifndef TESTS_COMPATIBILITY_CALLER_H
#define TESTS_COMPATIBILITY_CALLER_H

#include <aclengine.h>
#include <string.h>

/* The first outputs of model.yaml, and how many it has: its boxes' scores make one more. */
enum { SCORES, OBJECTS, PARTS, PAINTING, OUTPUT_COUNT = 13 };

extern acl_report *report;

/* Ends the program with the report's diagnostics, unless it holds. */
#define CHECK(condition) check(condition, __FILE__, __LINE__, #condition)
#define OK(call) CHECK((call) == ACL_OK)
void check(bool holds, const char *file, int line, const char *condition);

static inline bool same(const char *a, const char *b)
{
    return a && strcmp(a, b) == 0;
}

/* These take the picture that model.yaml names, or an executor that has run on it. */
void call_pictures(const acl_image *picture);
void call_executors(const acl_model *model, const acl_image *picture);
void check_numbers(const acl_executor *executor);
void call_results(const acl_executor *executor, const acl_image *picture);

void call_custom_operators(void);

#endif
