/* The files that a model names stay inside its folder, unless the caller allows more. */

#include <aclengine.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/tools/tool.h"

/* `model/` has links into `model-other/`, whose name starts as its own does. */
static void set_up(void)
{
    tool_enter_scratch();
    cr_assert(mkdir("model", 0777) == 0 && mkdir("model/inner", 0777) == 0 &&
              mkdir("model-other", 0777) == 0);
    tool_write_pairs("model/weights", TOOL_WORDS("w"));
    tool_write_pairs("model-other/weights", TOOL_WORDS("w"));
    tool_write("model/labels", "cat\ndog\n");
    tool_write("model-other/labels", "cat\ndog\n");
    cr_assert(symlink("../model-other", "model/door") == 0 &&
              symlink("../model-other/weights", "model/linked-weights") == 0 &&
              symlink("../model-other/labels", "model/linked-labels") == 0);
}

TestSuite(paths, .init = set_up, .fini = tool_leave_scratch);

/* The weights are named on line 2, and the labels on line 6. */
static void write_model(const char *path, const char *weights, const char *labels)
{
    char body[2048];
    snprintf(body, sizeof body,
             "weights: %s\ninputs: {x: {shape: [1, 2]}}\nconstants: {w: {shape: [2]}}\n"
             "nodes: [{name: y, op: add, in: [x, w]}]\noutputs: {y: {labels: %s}}\n",
             weights, labels);
    tool_write_graph(path, body);
}

static void expect_accepted(const tool_outcome *outcome)
{
    cr_expect_eq(outcome->status, 0, "%s", outcome->err);
}

Test(paths, no_spelling_leads_outside_the_folder)
{
    char *other = realpath("model-other", NULL);
    char absolute[512], remedy[512];
    snprintf(absolute, sizeof absolute, "%s/", other);
    snprintf(remedy, sizeof remedy, "--allow-folder '%s'", other);
    free(other);
    const char *const ways[] = {"../model-other/", "inner/../../model-other/", "door/", "linked-",
                                absolute,          "../model-other/absent/"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        char weights[600], labels[600];
        snprintf(weights, sizeof weights, "%sweights", ways[i]);
        snprintf(labels, sizeof labels, "%slabels", ways[i]);
        write_model("model/net.yaml", weights, labels);
        const tool_outcome *outcome = ACL_CHECK("model/net.yaml");
        EXPECT_FAILURE(outcome, 1, "net.yaml:2:", weights, "outside the model's folder", remedy);
        EXPECT_HOLDS(outcome->err, "net.yaml:6:15: error: the labels file");
        expect_accepted(ACL_CHECK("model/net.yaml", "--allow-folder", "model-other"));
    }
}

Test(paths, any_spelling_may_lead_inside_it)
{
    cr_assert(symlink("../weights", "model/inner/link") == 0 && symlink("model", "alias") == 0);
    write_model("model/net.yaml", "inner/link", "../model/labels");
    expect_accepted(ACL_CHECK("--strict", "model/net.yaml", "alias/net.yaml"));
}

Test(paths, a_snapshot_of_links_into_one_store_just_works)
{
    write_model("model-other/graph", "linked-weights", "linked-labels");
    cr_assert_eq(symlink("../model-other/graph", "model/net.yaml"), 0);
    expect_accepted(ACL_CHECK("--strict", "model/net.yaml"));
}

Test(paths, the_callers_own_path_is_not_confined)
{
    write_model("model/net.yaml", "../elsewhere", "labels");
    expect_accepted(ACL_CHECK("--strict", "model/net.yaml", "--weights", "model-other/weights"));
}

/* A host may copy the files that a model lists. */
Test(paths, weights_that_are_not_read_are_listed_only_inside_the_folder)
{
    acl_options *options = acl_options_create();
    acl_options_set_random_weights(options, true);
    const char *const names[] = {"weights", "linked-weights", "absent"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        acl_model *model;
        write_model("model/net.yaml", names[i], "[cat, dog]");
        cr_assert_eq(acl_model_load("model/net.yaml", options, &model, NULL), ACL_OK);
        cr_expect_eq(acl_model_file_count(model), i == 0 ? 2 : 1, "%s", names[i]);
        acl_model_destroy(model);
    }
    acl_options_destroy(options);
}

Test(paths, a_pipe_a_device_or_a_loop_is_never_opened)
{
    cr_assert(mkfifo("model/pipe", 0666) == 0 && symlink("loop", "model/loop") == 0);
    const char *const names[][2] = {{"pipe", "not an ordinary file"},
                                    {"/dev/null", "not an ordinary file"},
                                    {"inner", "not an ordinary file"},
                                    {"loop", "cannot be followed"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        write_model("model/net.yaml", names[i][0], names[i][0]);
        const tool_outcome *outcome = ACL_CHECK("model/net.yaml", "--allow-folder", "/");
        EXPECT_FAILURE(outcome, 1, "net.yaml:2:", names[i][1]);
        EXPECT_HOLDS(outcome->err, "net.yaml:6:15: error: ");
    }
}

Test(paths, every_tool_refuses_and_can_allow)
{
    write_model("model/net.yaml", "door/weights", "labels");
    const char *const commands[][5] = {
        {"tools/acl-run", "--bench", "1", "--backend", "cpu"},
        {"tools/acl-import", "-o", "imported.yaml", "--kind", "classes"},
        {"tools/acl-quantize", "-o", "half.yaml", "--type", "f16"},
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        const char *const *words = commands[i];
        EXPECT_FAILURE(RUN_TOOL(words[0], "model/net.yaml", words[1], words[2], words[3], words[4]),
                       1, "outside the model's folder");
        expect_accepted(RUN_TOOL(words[0], "model/net.yaml", words[1], words[2], words[3], words[4],
                                 "--allow-folder", "absent", "--allow-folder", "model-other"));
    }
    expect_accepted(ACL_CHECK("--strict", "imported.yaml", "half.yaml"));
    EXPECT_FAILURE(RUN_TOOL("tools/acl-tune", "model/net.yaml"), 1, "outside the model's folder");
    /* Once it has its model, acl-tune stops at the device. */
    const tool_outcome *tuned = RUN_TOOL("tools/acl-tune", "model/net.yaml", "--allow-folder",
                                         "model-other", "--device", "no such device");
    cr_expect(tuned->status == 1 && !strstr(tuned->err, "outside"), "%s", tuned->err);
}
