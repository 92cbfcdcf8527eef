/* How acl-run shows and draws boxes, masks and pictures. */

#include "tests/tools/tool.h"

#include <aclengine.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define INPUT "inputs: {x: {shape: [batch, 1, 10, 10], image: {}}}\n"
#define HEADER "input,output,item,index,label,score,left,top,right,bottom,pixels\n"

static const char classifier[] = FASHION "fashion.yaml";
static const char clothes[] = FASHION "pictures";

static void set_up(void)
{
    tool_enter_scratch();
    /* Two boxes that share two thirds. Their scores are 0.75 and 0.5 of the picture's brightness.
     */
    tool_write_graph("boxes.yaml",
                     INPUT "constants:\n"
                           "  corners: {shape: [1, 2, 4], value: [1, 5, 6, 9, 2, 5, 7, 9]}\n"
                           "  weights: {shape: [1, 2, 1], value: [0.75, 0.5]}\n"
                           "nodes:\n"
                           "  - {op: global_avg_pool}\n"
                           "  - {name: level, op: reshape, shape: [0, 1, 1]}\n"
                           "  - {name: scores, op: mul, in: [level, weights]}\n"
                           "  - {name: none, op: mul, in: [level, {value: 0}]}\n"
                           "  - {name: places, op: add, in: [none, corners]}\n"
                           "outputs:\n"
                           "  found: {from: places, labels: ['=a \"b\", c'],\n"
                           "          boxes: {decode: corners, scores: scores, units: pixels}}\n"
                           "  scores: {from: scores}\n");
    tool_write_graph("mask.yaml", INPUT "nodes: [{name: y, op: identity}]\n"
                                        "outputs: {y: {from: y, mask: {threshold: 0.5}}}\n");
    tool_write_graph("picture.yaml", INPUT "nodes: [{name: y, op: mul, in: [x, {value: 0.2}]}]\n"
                                           "outputs: {y: {from: y, picture: {}}}\n");
    tool_write_picture("white.pgm", 200, 100, 255);
    tool_write_picture("black.pgm", 50, 60, 0);
}

TestSuite(run_show, .init = set_up, .fini = tool_leave_scratch);

/* The grey level at a point of a picture, which must have this size. */
static int level_at(const char *path, int width, int height, int x, int y)
{
    acl_image *image;
    cr_assert_eq(acl_image_load(path, &image, NULL), ACL_OK, "there is no %s", path);
    cr_assert(acl_image_width(image) == width && acl_image_height(image) == height, "%s", path);
    unsigned char *pixels = calloc((size_t)width, (size_t)height);
    cr_expect_eq(acl_image_copy_pixels(image, ACL_PIXELS_GRAY, pixels, 0, NULL), ACL_OK);
    int level = pixels[y * width + x];
    free(pixels);
    acl_image_destroy(image);
    return level;
}

Test(run_show, text_lists_results_without_the_values_that_they_came_from)
{
    cr_expect_str_eq(ACL_RUN("boxes.yaml", "white.pgm", "black.pgm")->out,
                     "white.pgm\n"
                     "  found: boxes in 200 x 100 pixels\n"
                     "     0.7500  =a \"b\", c (0)  left 20, top 50, right 120, bottom 90\n"
                     "black.pgm\n"
                     "  found: boxes in 50 x 60 pixels\n"
                     "    nothing was found; a lower --threshold may find more\n");
    EXPECT_HOLDS(ACL_RUN("boxes.yaml", "white.pgm", "--dump", "scores")->out, " 0.75 0.5\n");
    EXPECT_HOLDS(ACL_RUN("mask.yaml", "white.pgm")->out, "100.0%  class 1  20,000 pixels\n");
    EXPECT_HOLDS(ACL_RUN("picture.yaml", "white.pgm")->out, "y: a picture of 10 x 10 pixels\n");
}

Test(run_show, json_gives_each_picture_of_a_batch_its_own_result)
{
    const tool_outcome *outcome =
        ACL_RUN("boxes.yaml", "black.pgm", "white.pgm", "--dim=batch=3", "--json");
    tool_expect_lines(outcome, 0, 2);
    tool_expect_json(outcome, "0/outputs/found",
                     "{'kind': 'boxes', 'type': 'f32', 'shape': [1, 2, 4], 'width': 50,"
                     " 'height': 60, 'detections': []}");
    tool_expect_json(outcome, "1/outputs/found/detections/0/score", "0.75");
    tool_expect_json(outcome, "1/outputs/found/detections/0/top", "50.0");
    tool_expect_json(outcome, "1/outputs/scores/kind", "'tensor'");
    tool_expect_json(ACL_RUN("mask.yaml", "white.pgm", "--json"), "0/outputs/y/segments",
                     "[{'index': 1, 'label': null, 'pixels': 20000, 'share': 1.0}]");
}

Test(run_show, csv_has_one_header_and_names_that_stay_text)
{
    cr_assert_eq(link("white.pgm", "@a,\nb"), 0);
    cr_expect_str_eq(
        ACL_RUN("boxes.yaml", "white.pgm", "black.pgm", "@a,\nb", "--csv")->out,
        HEADER "\"white.pgm\",\"found\",0,0,\"'=a \"\"b\"\", c\",0.75,20.00,50.00,120.00,90.00,\n"
               "\"'@a,\nb\",\"found\",0,0,\"'=a \"\"b\"\", c\",0.75,20.00,50.00,120.00,90.00,\n");
    cr_expect_str_eq(ACL_RUN("mask.yaml", "black.pgm", "--csv")->out,
                     HEADER "\"black.pgm\",\"y\",0,0,,,,,,,3000\n");
    EXPECT_HOLDS(ACL_RUN(classifier, clothes, "--csv", "--top=1")->out,
                 "sneaker.png\",\"clothing\",0,7,\"Sneaker\",");
}

static size_t count_detections(const char *flag)
{
    const tool_outcome *outcome = ACL_RUN("boxes.yaml", "white.pgm", "--json", flag);
    cr_expect_str_empty(outcome->err);
    return json_array_size(tool_json(outcome, "0/outputs/found/detections"));
}

Test(run_show, threshold_and_iou_replace_those_of_the_graph)
{
    cr_expect_eq(count_detections("--iou=0.6"), 1);
    cr_expect_eq(count_detections("--iou=0.7"), 2);
    cr_expect_eq(count_detections("--threshold=0.7"), 1);
    cr_expect_eq(count_detections("--threshold=0.8"), 0);
}

Test(run_show, a_drawing_lies_on_the_original_picture)
{
    cr_assert_eq(ACL_RUN("boxes.yaml", "white.pgm", "--save", "out.png")->status, 0);
    cr_expect_eq(level_at("out.png", 200, 100, 19, 70), 255);
    cr_expect_lt(level_at("out.png", 200, 100, 20, 70), 255);
    cr_assert_eq(ACL_RUN("boxes.yaml", "x=white.pgm", "--dump=level", "--save=out.png")->status, 0);
    cr_assert_eq(ACL_RUN("mask.yaml", "white.pgm", "--save", "out.png")->status, 0);
    cr_expect_lt(level_at("out.png", 200, 100, 100, 50), 255);
    cr_assert_eq(ACL_RUN("picture.yaml", "white.pgm", "--save", "out.png")->status, 0);
    cr_expect_eq(level_at("out.png", 10, 10, 5, 5), 51);
}

Test(run_show, a_folder_takes_a_drawing_of_each_picture_and_loses_nothing)
{
    cr_assert_eq(mkdir("in", 0777), 0);
    tool_write_picture("in/white.png", 30, 30, 9);
    const tool_outcome *outcome = ACL_RUN("boxes.yaml", "white.pgm", "in", "black.pgm",
                                          "--dim=batch=2", "--save", "in/", "--json");
    tool_expect_lines(outcome, 0, 3);
    tool_expect_json(outcome, "0/drawing", "'in/white-2.png'");
    tool_expect_json(outcome, "1/drawing", "'in/white-3.png'");
    cr_expect_lt(level_at("in/white-2.png", 200, 100, 20, 70), 255);
    cr_expect_eq(level_at("in/white-3.png", 30, 30, 0, 0), 9);
    cr_expect_eq(level_at("in/black.png", 50, 60, 0, 0), 0);
    char *input = tool_read("in/white.png");
    cr_expect_eq(strncmp(input, "P5", 2), 0);
    free(input);

    EXPECT_HOLDS(ACL_RUN("mask.yaml", "white.pgm", "--save", "a/b/")->out, "as a/b/white.png\n");
    EXPECT_FAILURE(ACL_RUN("mask.yaml", "white.pgm", "--save", "black.pgm/"), 1, "black.pgm/");
}

/* A file that is written under its own name is there, empty or in part, for a kill to leave. */
Test(run_show, a_drawing_gets_its_name_only_when_it_is_whole)
{
    cr_assert_eq(mkdir("out", 0777), 0);
    int watch = inotify_init1(IN_NONBLOCK);
    cr_assert_geq(inotify_add_watch(watch, "out", IN_CLOSE_WRITE), 0);
    cr_assert_eq(ACL_RUN("boxes.yaml", "white.pgm", "--save", "out/")->status, 0);
    cr_assert_eq(ACL_RUN("boxes.yaml", "white.pgm", "--save", "out/one.png")->status, 0);
    _Alignas(struct inotify_event) char events[4096];
    ssize_t size = read(watch, events, sizeof events);
    close(watch);
    cr_assert_gt(size, 0);
    for (const char *at = events; at < events + size;) {
        const struct inotify_event *event = (const void *)at;
        /* A file that has no name is shown as "#" and its inode. */
        cr_expect(strchr(".#", event->name[0]), "%s was written in place", event->name);
        at += sizeof *event + event->len;
    }
    cr_expect_eq(unlink("out/white.png") | unlink("out/one.png"), 0);
    cr_expect_eq(rmdir("out"), 0, "a draft is left");
}

Test(run_show, flags_that_cannot_work_are_refused)
{
    EXPECT_FAILURE(ACL_RUN("boxes.yaml", "white.pgm", "--threshold=50"), 2, "from 0 to 1");
    EXPECT_FAILURE(ACL_RUN("boxes.yaml", "white.pgm", "--iou=1.5"), 2, "from 0 to 1");
    EXPECT_FAILURE(ACL_RUN("boxes.yaml", "white.pgm", "--csv", "--json"), 2, "choose one");
    EXPECT_FAILURE(ACL_RUN("boxes.yaml", "--csv", "--bench=1"), 2, "use --json");
    EXPECT_FAILURE(ACL_RUN("boxes.yaml", "white.pgm", "--csv", "--trace=t.json"), 2, "--trace");
    EXPECT_FAILURE(ACL_RUN("picture.yaml", "white.pgm", "--csv"), 1, "no output holds");
    EXPECT_FAILURE(ACL_RUN("mask.yaml", "white.pgm", "black.pgm", "--save=a.png"), 2, "FOLDER/");
    EXPECT_FAILURE(ACL_RUN(classifier, "white.pgm", "--save=a.png"), 1, "nothing to draw");
    EXPECT_FAILURE(ACL_RUN("mask.yaml", "white.pgm", "--dump=x", "--save=a.npy"), 1,
                   "--dump x adds one");
    cr_expect(access("a.png", F_OK) != 0 && access("a.npy", F_OK) != 0);
}

Test(run_show, flags_that_do_nothing_get_one_warning)
{
    const char *const flags[] = {"--threshold=0.5", "--iou=0.5", "--top=2"};
    for (size_t i = 0; i < 3; i++) {
        const tool_outcome *outcome = ACL_RUN("picture.yaml", "white.pgm", "black.pgm", flags[i]);
        cr_expect_eq(outcome->status, 0);
        EXPECT_HOLDS(outcome->err, "does nothing");
        cr_expect_eq(strchr(outcome->err, '\n'), strrchr(outcome->err, '\n'));
    }
    const tool_outcome *outcome = ACL_RUN("picture.yaml", "white.pgm", "absent.pgm", flags[0]);
    EXPECT_FAILURE(outcome, 1, "absent.pgm"); /* an error comes first */
    EXPECT_HOLDS(outcome->err, "\nacl-run: warning: --threshold");
}

Test(run_show, a_threshold_is_only_for_a_mask_of_one_channel)
{
    cr_expect_str_empty(ACL_RUN("mask.yaml", "white.pgm", "--threshold=0.2")->err);
    const char *const graphs[] = {
        INPUT "nodes: [{name: y, op: concat, in: [x, x], axis: 1}]\noutputs: {y: {mask: true}}\n",
        INPUT "nodes: [{name: y, op: cast, to: i32}]\noutputs: {y: {mask: true}}\n",
        INPUT "nodes: [{name: y, op: mul, in: [x, {value: 3}]}]\n"
              "outputs: {y: {mask: {decode: indices}}}\n",
    };
    for (size_t i = 0; i < 3; i++) {
        tool_write_graph("several.yaml", graphs[i]);
        EXPECT_HOLDS(ACL_RUN("several.yaml", "white.pgm", "--threshold=0.2")->err, "does nothing");
    }
}

Test(run_show, drawing_a_raw_tensor_gets_a_warning)
{
    tool_write_graph("raw.yaml", INPUT "nodes: [{name: y, op: identity}]\noutputs: [y]\n");
    const tool_outcome *outcome = ACL_RUN("raw.yaml", "white.pgm", "--save=a.png");
    cr_expect_eq(outcome->status, 0);
    EXPECT_HOLDS(outcome->err, "raw tensor");
    EXPECT_HOLDS(outcome->err, "--preset");
    cr_expect_str_empty(ACL_RUN("picture.yaml", "white.pgm", "--save=a.png")->err);
}
