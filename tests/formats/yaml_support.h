/* Reads graphs from strings, for the tests of the YAML reader. */

#ifndef TESTS_FORMATS_YAML_SUPPORT_H
#define TESTS_FORMATS_YAML_SUPPORT_H

#include <criterion/criterion.h>

#include "graph/setting.h"

/* Two lines to start a graph with. */
#define HEAD "format: 1\ninputs: {x: {shape: [batch, 3, 8, 8]}}\n"

/* A suite's fixtures, which create and destroy these two. */
extern acl_arena *yaml_arena;
extern acl_report *yaml_report;
void yaml_set_up(void);
void yaml_tear_down(void);

/* Each clears the report first. `yaml_sound` also asserts that nothing is reported. */
acl_graph *yaml_read_bytes(const void *bytes, size_t size);
acl_graph *yaml_read(const char *text);
acl_graph *yaml_sound(const char *text);
/* Asserts that the text gets exactly one error, on that line and with those words in it. */
acl_graph *yaml_refused(const char *text, int line, const char *words);

const acl_node *yaml_node(const acl_graph *graph, const char *name);
const acl_value *yaml_value(const acl_graph *graph, const char *name);
/* "a=relu(x) b=add(a,x) -> b" */
const char *yaml_wiring(const acl_graph *graph);
/* `piece`, `times` over. */
const char *yaml_repeated(const char *piece, size_t times);

#endif
