/* What the tools have in common: options, help, colour and standard output. */

#include "tests/tools/tool.h"

#include <aclengine.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(command_line, .init = tool_enter_scratch, .fini = tool_leave_scratch);

static const char *const tools[] = {"tools/acl-run", "tools/acl-check"};
static const char model[] = FASHION "fashion.yaml";
static const char sneaker[] = FASHION "pictures/sneaker.png";

Test(command_line, help_and_version_go_to_standard_output)
{
    for (size_t i = 0; i < 2; i++) {
        const tool_outcome *outcome = RUN_TOOL(tools[i], "--nonsense", "--help");
        cr_expect(outcome->status == 0 && !*outcome->err);
        EXPECT_HOLDS(outcome->out, "--dim NAME=N");
        EXPECT_HOLDS(outcome->out, "--allow-folder FOLDER\n                      let the model");
        EXPECT_HOLDS(outcome->out, "Examples:");
        outcome = RUN_TOOL(tools[i], "--version");
        cr_expect_eq(outcome->status, 0);
        EXPECT_HOLDS(outcome->out, acl_version_string());
    }
}

Test(command_line, wrong_usage_exits_2_and_says_what_was_meant)
{
    EXPECT_FAILURE(ACL_RUN("--json"), 2, "no model");
    EXPECT_FAILURE(ACL_CHECK("--json"), 2, "no model");
    EXPECT_FAILURE(ACL_RUN(model, "--thraeds", "2"), 2, "'--thraeds'", "'--threads'");
    EXPECT_FAILURE(ACL_RUN(model, "-json"), 2, "'--json'");
    EXPECT_FAILURE(ACL_RUN(model, "--backend", "refrence"), 2, "did you mean 'reference'");
    EXPECT_FAILURE(ACL_RUN(model, "--top"), 2, "--top needs a value");
    EXPECT_FAILURE(ACL_RUN(model, "--save", "--json"), 2, "--save needs a value");
    EXPECT_FAILURE(ACL_RUN(model, "--top=0"), 2, "from 1");
    EXPECT_FAILURE(ACL_RUN(model, "--bench", "3x"), 2, "'3x'");
    EXPECT_FAILURE(ACL_RUN("--help=zsh"), 2, "man, bash");
    EXPECT_FAILURE(ACL_RUN(model, "--json=no"), 2, "takes no value");
    EXPECT_FAILURE(ACL_RUN(model, "--weights", "w", "--random-weights"), 2, "not both");
    EXPECT_FAILURE(ACL_CHECK(model, "--dim", "batch"), 2, "batch=4");
    EXPECT_FAILURE(ACL_CHECK(model, "--dim", "batch=-1"), 2, "batch=-1");
    EXPECT_FAILURE(ACL_CHECK(model, "--json", "--dot"), 2, "not both");
}

Test(command_line, options_stand_anywhere_before_two_dashes)
{
    tool_write_picture("--top", 28, 28, 0);
    const tool_outcome *outcome = ACL_RUN("--top=2", model, sneaker, "--json", "--", "--top");
    tool_expect_lines(outcome, 0, 2);
    tool_expect_json(outcome, "1/input", "'--top'");
    cr_expect_eq(json_array_size(tool_json(outcome, "0/outputs/clothing/classes")), 2);
}

Test(command_line, a_failed_write_to_standard_output_is_an_error)
{
    tool_streams full = {.out = "/dev/full"};
    EXPECT_FAILURE(tool_run(full, tools[0], TOOL_WORDS(model, sneaker)), 1, "standard output");
    EXPECT_FAILURE(tool_run(full, tools[1], TOOL_WORDS(model)), 1, "standard output");
    EXPECT_FAILURE(tool_run(full, tools[1], TOOL_WORDS("--help")), 1, "standard output");
}

static bool is_coloured_on_a_terminal(void)
{
    int terminal = tool_open_terminal();
    tool_run((tool_streams){.err = ptsname(terminal)}, tools[1], TOOL_WORDS("absent.yaml"));
    char text[1024] = "";
    cr_expect_gt(read(terminal, text, sizeof text - 1), 0);
    close(terminal);
    return strchr(text, '\033') != NULL;
}

Test(command_line, colour_needs_a_terminal_and_no_NO_COLOR)
{
    setenv("TERM", "xterm", 1);
    unsetenv("NO_COLOR");
    cr_expect(is_coloured_on_a_terminal());
    cr_expect_null(strchr(ACL_CHECK("absent.yaml")->err, '\033'));
    setenv("NO_COLOR", "1", 1);
    cr_expect_not(is_coloured_on_a_terminal());
}

Test(command_line, names_stay_text_on_a_terminal_and_in_json)
{
    const char *name = "caf\xc3\xa9\033[2J\xff.pgm";
    tool_write_picture(name, 28, 28, 0);
    EXPECT_HOLDS(ACL_RUN(model, name)->out, "caf\xc3\xa9\\x1b[2J\\xff.pgm\n");
    tool_expect_json(ACL_RUN(model, name, "--json"), "0/input",
                     "'caf\\u00e9\\u001b[2J\\\\xff.pgm'");
    cr_expect_null(strchr(ACL_RUN(model, "absent\033[2J.png")->err, '\033'));
}
