/* The operator reference. */

#include <stdlib.h>

#include "tests/tools/tool.h"

TestSuite(operator_reference, .init = tool_enter_scratch, .fini = tool_leave_scratch);

Test(operator_reference, the_page_is_what_the_tables_and_back_ends_say)
{
    const tool_outcome *outcome = RUN_TOOL("tools/document-operators", NULL);
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    EXPECT_HOLDS(outcome->out, "| [conv](#conv) | f32, f16, i8, u8, quantised |");
    char *page = tool_read(TEST_SOURCE_DIR "/docs/operators.md");
    cr_expect(strcmp(page, outcome->out) == 0,
              "docs/operators.md is stale; run `make update-docs`");
    free(page);
}
