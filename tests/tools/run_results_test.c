/* What acl-run prints, saves and times. */

#include "tests/tools/tool.h"

#include <aclengine.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static const char model[] = FASHION "fashion.yaml";
static const char sneaker[] = FASHION "pictures/sneaker.png";
static const char pictures[] = FASHION "pictures";

static void set_up(void)
{
    tool_enter_scratch();
    tool_write_graph("scale.yaml", "weights: scale.safetensors\n"
                                   "inputs: {x: {shape: [2]}}\n"
                                   "constants: {w: {shape: [2]}}\n"
                                   "nodes: [{name: y, op: mul, in: [x, w]}]\n"
                                   "outputs: [y]\n");
    tool_write_pairs("scale.safetensors", TOOL_WORDS("w", "unused"));
    tool_write_npy("x.npy", "<f4", "(2,)", (float[]){5, 6}, 8);
}

TestSuite(run_results, .init = set_up, .fini = tool_leave_scratch);

Test(run_results, the_sample_names_each_of_its_pictures_however_it_is_run)
{
    const char *const ways[] = {"--no-fallback", "--no-simplify", "--backend=reference",
                                "--isa=portable", "--dim=batch=3"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        const tool_outcome *outcome = ACL_RUN(model, pictures, "--json", "--top", "1", ways[i]);
        tool_expect_lines(outcome, 0, 5);
        /* Bag, dress, pullover, sneaker and trouser, as Fashion-MNIST numbers them. */
        tool_expect_json(outcome, "0/outputs/clothing/classes/0/index", "8");
        tool_expect_json(outcome, "1/outputs/clothing/classes/0/index", "3");
        tool_expect_json(outcome, "2/outputs/clothing/classes/0/index", "2");
        tool_expect_json(outcome, "3/outputs/clothing/classes/0/index", "7");
        tool_expect_json(outcome, "4/outputs/clothing/classes/0/index", "1");
    }
}

Test(run_results, text_shows_the_top_classes_with_their_labels)
{
    const tool_outcome *outcome = ACL_RUN(model, sneaker);
    cr_expect(outcome->status == 0 && !*outcome->err, "%s", outcome->err);
    EXPECT_HOLDS(outcome->out, "clothing: f32[1,10]\n");
    EXPECT_HOLDS(outcome->out, "neaker (7)\n");

    size_t lines = 0;
    for (const char *at = outcome->out; (at = strchr(at, '\n')); at++)
        lines++;
    cr_expect_eq(lines, 2 + 5);
    outcome = ACL_RUN(model, sneaker, "--json", "--top", "1000");
    cr_expect_eq(json_array_size(tool_json(outcome, "0/outputs/clothing/classes")), 10);
}

Test(run_results, the_embedding_sample_classifies_and_reports_errors)
{
    const tool_outcome *outcome = RUN_TOOL("samples/classify", model, sneaker);
    cr_expect_eq(outcome->status, 0);
    EXPECT_HOLDS(outcome->out, "neaker (7)\n");
    cr_expect_eq(strchr(outcome->out, '('), strstr(outcome->out, "(7)"), "it is not the first");
    EXPECT_FAILURE(RUN_TOOL("samples/classify", model, "absent.png"), 1, "absent.png");
}

Test(run_results, other_outputs_are_given_exactly_or_summed_up)
{
    tool_write_graph("same.yaml", "inputs: {f: {shape: [3, 1, 3]}, i: {shape: [1], type: i64}}\n"
                                  "outputs: [f, i]\n"
                                  "nodes: []\n");
    tool_write_npy("f.npy", "<f4", "(3, 1, 3)", (float[]){NAN, 1, 2, 3, 4, 5, 6, 7, 8}, 36);
    tool_write_npy("g.npy", "<f4", "(3, 1, 3)", (float[9]){NAN, INFINITY, -INFINITY, 0.5F}, 36);
    tool_write_npy("i.npy", "<i8", "(1,)", (int64_t[]){9007199254740993}, 8);
    const tool_outcome *outcome = ACL_RUN("same.yaml", "f=f.npy", "i=i.npy");
    EXPECT_HOLDS(outcome->out, "min 1, mean 4.5, max 8\n");
    EXPECT_HOLDS(outcome->out, "NaN in 1 of 9");
    EXPECT_HOLDS(outcome->out, "9007199254740993");

    outcome = ACL_RUN("same.yaml", "f=g.npy", "i=i.npy", "--json");
    tool_expect_json(outcome, "0/outputs/f/values",
                     "['NaN', 'Infinity', '-Infinity', 0.5, 0.0, 0.0, 0.0, 0.0, 0.0]");
    tool_expect_json(outcome, "0/outputs/i/values", "[9007199254740993]");
}

Test(run_results, save_writes_the_outputs)
{
    const char *const paths[] = {"y.safetensors", "y.npy"};
    for (size_t i = 0; i < 2; i++) {
        tool_write(paths[i], "an earlier result");
        cr_assert_eq(ACL_RUN("scale.yaml", "x.npy", "--save", paths[i])->status, 0);
        acl_tensor_file *file;
        cr_assert_eq(acl_tensor_file_load(paths[i], &file, NULL), ACL_OK);
        cr_expect_eq(acl_tensor_element(acl_tensor_file_tensor(file, 0), 1), 6 * 2);
        acl_tensor_file_destroy(file);
    }
}

Test(run_results, save_never_replaces_what_was_read)
{
    cr_assert_eq(symlink("scale.yaml", "link.npy"), 0);
    tool_write_pairs("other.safetensors", TOOL_WORDS("w"));
    const char *const paths[] = {"./x.npy", "scale.safetensors", "link.npy"};
    for (size_t i = 0; i < 3; i++)
        EXPECT_FAILURE(ACL_RUN("scale.yaml", "x.npy", "--save", paths[i]), 1, "overwrite");
    EXPECT_FAILURE(
        ACL_RUN("scale.yaml", "x.npy", "--weights=other.safetensors", "--save=other.safetensors"),
        1, "overwrite");
    tool_expect_json(ACL_RUN("scale.yaml", "x.npy", "--json"), "0/outputs/y/values", "[5.0, 12.0]");
}

Test(run_results, no_two_things_are_written_to_one_file)
{
    EXPECT_FAILURE(ACL_RUN("scale.yaml", "x.npy", "--save=y.npy", "--trace=y.npy"), 2, "one file");
    EXPECT_FAILURE(ACL_RUN("scale.yaml", "x.npy", "--trace=/dev/stdout"), 1, "printed to");
}

Test(run_results, a_save_that_cannot_work_is_refused_before_running)
{
    EXPECT_FAILURE(ACL_RUN("absent.yaml", "--save", "y.txt"), 2, ".safetensors", "y.txt");
    EXPECT_FAILURE(ACL_RUN("scale.yaml", "x.npy", "--save", "absent/y.npy"), 1, "absent");
    EXPECT_FAILURE(ACL_RUN("scale.yaml", "x.npy", "x.npy", "--save", "y.npy"), 2, "one run");
    EXPECT_FAILURE(ACL_RUN(model, pictures, "--dim=batch=4", "--save", "y.npy"), 2, "one run");
    cr_expect_neq(access("y.npy", F_OK), 0);
    cr_expect_eq(ACL_RUN(model, pictures, "--dim=batch=5", "--save", "y.npy")->status, 0);
}

Test(run_results, an_error_comes_before_the_warnings)
{
    const tool_outcome *outcome = ACL_RUN("scale.yaml", "absent.npy");
    EXPECT_FAILURE(outcome, 1, "absent.npy");
    EXPECT_HOLDS(outcome->err, "unused");
}

static double number(const tool_outcome *outcome, const char *path)
{
    return json_number_value(tool_json(outcome, path));
}

Test(run_results, bench_makes_up_the_same_input_each_time_and_gives_its_figures)
{
    const tool_outcome *outcome = ACL_RUN(model, "--bench", "3", "--json", "--threads", "2");
    tool_expect_lines(outcome, 0, 1);
    tool_expect_json(outcome, "0/threads", "2");
    cr_expect_gt(number(outcome, "0/load_ms"), 0);
    cr_expect_gt(number(outcome, "0/first_run_ms"), 0);
    cr_expect_gt(number(outcome, "0/compute_ms/min"), 0);
    cr_expect_leq(number(outcome, "0/compute_ms/min"), number(outcome, "0/latency_ms/min"));
    cr_expect_leq(number(outcome, "0/latency_ms/min"), number(outcome, "0/latency_ms/median"));
    cr_expect_leq(number(outcome, "0/latency_ms/median"), number(outcome, "0/latency_ms/p90"));

    const char *best = "0/outputs/clothing/classes/0/score";
    double score = number(outcome, best);
    cr_expect_eq(number(ACL_RUN(model, "--bench", "1", "--json", "--threads", "2"), best), score);
    cr_assert_eq(unlink("scale.safetensors"), 0);
    EXPECT_HOLDS(ACL_RUN("scale.yaml", "--random-weights", "--bench", "1")->out, "ms median");
}

Test(run_results, a_profile_names_each_step_and_its_text_is_sorted)
{
    const tool_outcome *outcome = ACL_RUN(model, sneaker, "--profile", "--json", "--isa=portable");
    tool_expect_json(outcome, "0/isa", "'portable'");
    tool_expect_json(outcome, "0/profile/0/backend", "'cpu'");
    cr_expect(json_is_string(tool_json(outcome, "0/profile/0/algorithm")));
    cr_expect_gt(number(outcome, "0/profile/1/ms"), 0);
    EXPECT_HOLDS(outcome->out, "\"stem.conv\", \"stem.norm\"");

    const char *line = strstr(ACL_RUN(model, sneaker, "--profile")->out, "GFLOP/s");
    cr_assert(line);
    size_t rows = 0;
    double above = INFINITY;
    /* Each line but the last, which is the total. */
    for (line = strchr(line, '\n') + 1; strchr(line, '\n')[1]; line = strchr(line, '\n') + 1) {
        cr_expect_leq(strtod(line, NULL), above);
        above = strtod(line, NULL);
        rows++;
    }
    cr_expect_geq(rows, 6);
}
