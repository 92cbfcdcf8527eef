/* The man pages and the completions that the tools print. */

#include "tests/support/skip.h"
#include "tests/tools/tool.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(manual, .init = tool_enter_scratch, .fini = tool_leave_scratch);

static const char *const tools[] = {"acl-run", "acl-check", "acl-import", "acl-quantize",
                                    "acl-tune"};

/* What the tool prints, for the caller to free. */
static char *ask(const char *tool, const char *first, const char *second)
{
    char program[64];
    snprintf(program, sizeof program, "tools/%s", tool);
    const tool_outcome *outcome = RUN_TOOL(program, first, second);
    cr_assert(outcome->status == 0 && !*outcome->err, "%s %s: %s", tool, first, outcome->err);
    return strdup(outcome->out);
}

static void remove_backslashes(char *text)
{
    char *kept = text;
    for (; *text; text++)
        if (*text != '\\')
            *kept++ = *text;
    *kept = '\0';
}

Test(manual, a_page_and_a_completion_have_each_option_of_the_help)
{
    for (size_t i = 0; i < sizeof tools / sizeof *tools; i++) {
        char *help = ask(tools[i], "--help", NULL);
        char *page = ask(tools[i], "--help=man", NULL);
        char *completion = ask(tools[i], "--help=bash", NULL);
        remove_backslashes(page);

        char part[80];
        int options = 0;
        for (const char *at = help; (at = strstr(at, "\n  --")); at++, options++) {
            snprintf(part, sizeof part, "fB%.*sfR", (int)strcspn(at + 3, " \n"), at + 3);
            EXPECT_HOLDS(page, part);
            snprintf(part, sizeof part, "%.*s", (int)strcspn(at + 3, " \n"), at + 3);
            EXPECT_HOLDS(completion, part);
        }
        cr_expect_gt(options, 0);
        snprintf(part, sizeof part, "Examples:\n  %s ", tools[i]);
        EXPECT_HOLDS(help, part);
        snprintf(part, sizeof part, ".SH EXAMPLES\n.nf\n  %s ", tools[i]);
        EXPECT_HOLDS(page, part);
        snprintf(part, sizeof part, ".SH NAME\n%s - ", tools[i]);
        EXPECT_HOLDS(page, part);
        free(completion);
        free(page);
        free(help);
    }
}

Test(manual, a_subcommand_stands_before_its_options_and_has_its_own_page)
{
    EXPECT_HOLDS(RUN_TOOL("tools/acl-tune", "gemm", "--help")->out,
                 "Usage: acl-tune gemm [OPTION...] M N K");
    EXPECT_HOLDS(RUN_TOOL("tools/acl-tune", "gemm", "--help=man")->out, ".TH ACL\\-TUNE\\-GEMM 1");
}

static void save_completion(const char *path, const char *tool, const char *first,
                            const char *second)
{
    char *text = ask(tool, first, second);
    tool_write(path, text);
    free(text);
}

/* `words` are those of the line, as bash splits it; "FILES" is bash's own completion. */
static void expect_offers(const char *words, const char *expected)
{
    char script[600];
    snprintf(script, sizeof script,
             "for file in *.bash; do . ./$file; done\n"
             "files=FILES; compopt() { [[ $* != '+o default' ]] || files=; }\n"
             "COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
             "read -ra rule < <(complete -p $COMP_WORDS); ${rule[-2]}\n"
             "printf %%s \"${COMPREPLY[*]:-$files}\"\n",
             words);
    tool_write("script", script);
    /* NOLINTNEXTLINE(cert-env33-c): the shell is what is tested */
    cr_assert_eq(system("bash script >offers 2>&1"), 0);
    char *offers = tool_read("offers");
    cr_expect_str_eq(offers, expected, "%s: '%s', not '%s'", words, offers, expected);
    free(offers);
}

Test(manual, bash_offers_options_choices_and_files)
{
    if (getenv("ACL_TEST_EMULATOR"))
        skip_without("bash, which the emulated machine lacks");
    save_completion("run.bash", "acl-run", "--help=bash", NULL);
    save_completion("tune.bash", "acl-tune", "--help=bash", NULL);
    save_completion("subcommand.bash", "acl-tune", "gemm", "--help=bash");
    tool_write("general.yaml", "");

    expect_offers("acl-run --backe", "--backend");
    expect_offers("acl-run net.yaml --precision ''", "f32 f16");
    expect_offers("acl-run --precision =", "f32 f16");
    expect_offers("acl-run --backend = ref", "reference");
    expect_offers("acl-run --threads ''", "");
    expect_offers("acl-run --weights ''", "FILES");
    expect_offers("acl-run ge", "FILES");
    expect_offers("acl-run net.yaml --json ''", "FILES");
    expect_offers("acl-run net.yaml left = a", "FILES");
    expect_offers("acl-tune -o ''", "FILES");
    expect_offers("acl-tune ge", "gemm general.yaml");
    expect_offers("acl-tune --alp", "");
    expect_offers("acl-tune gemm --alp", "--alpha");
}
