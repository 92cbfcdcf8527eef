/* acl-run --eval. */

#include "tests/tools/tool.h"

#include <stdio.h>
#include <sys/stat.h>

/* The scores are the pixels, so that every picture ranks the classes 0, 1, 2 and so on. */
static void add_picture(const char *folder, const char *name)
{
    char path[128];
    snprintf(path, sizeof path, "set/%s", folder);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "set/%s/%s", folder, name);
    tool_write(path, "P2 7 1 255 70 60 50 40 30 20 10\n");
}

static void set_up(void)
{
    tool_enter_scratch();
    tool_write("labels.txt", "n01440764 tench, Tinca tinca\nn01443537 goldfish\nn02012849 crane\n"
                             "n03126707 crane\nshark, goldfish\nhen\nostrich\n");
    tool_write_graph("model.yaml", "inputs: {x: {shape: [n, 1, 1, 7], image: {range: [0, 1]}}}\n"
                                   "nodes: [{name: y, op: reshape, shape: [-1, 7]}]\n"
                                   "outputs: {kind: {from: y, labels: labels.txt}}\n");
    mkdir("set", 0700);
}

TestSuite(run_evaluate, .init = set_up, .fini = tool_leave_scratch);

Test(run_evaluate, folders_are_named_by_label_synonym_id_or_index)
{
    const char *const folders[] = {"tinca_tinca", "n01440764", "goldfish", "n03126707",
                                   "shark",       "4",         "hen",      "Ostrich"};
    for (size_t i = 0; i < 8; i++)
        add_picture(folders[i], "a.pgm");
    mkdir("set/empty", 0700);
    const tool_outcome *outcome = ACL_RUN("model.yaml", "--eval", "set", "--threads", "2");
    cr_expect_eq(outcome->status, 0, "%s", outcome->err);
    cr_expect_str_eq(outcome->out, "top-1 accuracy:  25.00% (2 of 8)\n"
                                   "top-5 accuracy:  75.00% (6 of 8)\n");

    tool_write("set/hen/bad.png", "no picture");
    outcome = ACL_RUN("model.yaml", "--eval", "set/", "--json", "--batch", "3");
    tool_expect_lines(outcome, 1, 1);
    tool_expect_json(outcome, "0/top1", "0.25");
    tool_expect_json(outcome, "0/top5", "0.75");
    tool_expect_json(outcome, "0/skipped", "1");
    tool_expect_json(outcome, "0/classes/1/label", "'n01443537 goldfish'");
    tool_expect_json(outcome, "0/classes/3/pictures", "2");

    tool_write("list", "set/hen/a.pgm\n");
    EXPECT_HOLDS(ACL_RUN("model.yaml", "--eval", "set/n01440764", "--list", "list")->out,
                 "top-1 accuracy:  50.00% (1 of 2)");
}

Test(run_evaluate, every_folder_that_is_not_one_class_is_named)
{
    const char *const folders[] = {"7", "crane", "hen", "ostrch"};
    for (size_t i = 0; i < 4; i++)
        add_picture(folders[i], "a.pgm");
    const tool_outcome *outcome = ACL_RUN("model.yaml", "--eval", "set");
    EXPECT_FAILURE(outcome, 1, "'7' names no class", "0 to 6");
    EXPECT_HOLDS(outcome->err, "2 for 'n02012849 crane', 3 for 'n03126707 crane'");
    EXPECT_HOLDS(outcome->err, "did you mean 'ostrich'?");
    cr_expect_str_empty(outcome->out);
}

Test(run_evaluate, it_needs_pictures_and_class_scores)
{
    EXPECT_FAILURE(ACL_RUN("model.yaml", "--eval"), 2, "a folder for each class");
    EXPECT_FAILURE(ACL_RUN("model.yaml", "--eval", "set"), 1, "holds no");
    add_picture("hen", "a.pgm");
    EXPECT_FAILURE(ACL_RUN("model.yaml", "--eval", "set", "--bench", "2"), 2, "--eval");
    tool_write_graph("plain.yaml", "inputs: {x: {shape: [1, 3, 4, 4]}}\n"
                                   "nodes: [{name: y, op: identity}]\noutputs: [y]\n");
    EXPECT_FAILURE(ACL_RUN("plain.yaml", "--eval", "set"), 1, "class scores");
}
