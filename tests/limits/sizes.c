/* Sizes whose products would wrap in 32 bits. It needs no Criterion, so that it runs on armv7.
 *
 *     check-sizes [BACKEND]    the cpu, unless another is named */

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "aclengine.h"
#include "base/text.h"

static int failures;
static acl_report *report;

static void expect(bool holds, const char *graph, const char *what)
{
    if (!holds) {
        const acl_diagnostic *first = acl_report_diagnostic(report, 0);
        printf("FAILED: %s\n    %s\n    %s\n", what, graph, first ? first->message : "");
        failures++;
    }
}

static bool was_told(const char *words)
{
    const acl_diagnostic *first = acl_report_diagnostic(report, 0);
    return first && strstr(first->message, words);
}

/* `node` has the input x, and made-up weights. NULL after an error, which is in the report. */
static acl_executor *prepare(const char *input, const char *node, const char *backend)
{
    char text[1024];
    snprintf(text, sizeof text,
             "format: 1\ninputs: {x: {shape: %s}}\nnodes: [%s, {name: y, op: identity}]\n"
             "outputs: [y]\n",
             input, node);
    acl_options *options = acl_options_create();
    acl_options_set_random_weights(options, true);
    acl_options_set_backend(options, backend);
    acl_options_set_threads(options, 2);
    acl_report_clear(report);
    acl_model *model;
    acl_executor *executor = NULL;
    if (acl_model_load_memory(text, strlen(text), NULL, 0, options, &model, report) == ACL_OK)
        acl_executor_create(model, options, &executor, report);
    acl_model_destroy(model);
    acl_options_destroy(options);
    return executor;
}

typedef struct sized_case {
    const char *input, *node;
} sized_case;

static void expect_refusals(const sized_case *cases, size_t count, const char *words,
                            const char *backend)
{
    for (size_t i = 0; i < count; i++) {
        acl_executor *executor = prepare(cases[i].input, cases[i].node, backend);
        expect(!executor && was_told(words), cases[i].node, words);
        acl_executor_destroy(executor);
    }
}

/* On every machine. Each product is 0 or small in 64 bits. */
static const sized_case past_the_limit[] = {
    {"[4294967296, 4294967296]", "{op: relu}"},
    {"[1]", "{op: expand, shape: [4294967296, 4294967296]}"},
    {"[65536, 65536]", "{op: tile, repeats: [65536, 65536]}"},
    {"[1, 65536, 1, 1]", "{op: conv, filters: 65536, kernel: 65536, pad: same}"},
    {"[4]", "{op: pad, pads: [9223372036854775807, 9223372036854775807]}"},
};

/* Within the limits, but not within 32 bits. */
static const sized_case past_the_address_space[] = {
    {"[1073741825]", "{op: relu}"},
    {"[4294967296], type: u8", "{op: reduce_max}"},
    {"[1073741824], type: u8", "{op: cast, to: f32}"},
    {"[805306368], type: f16", "{op: softmax}"},
    {"[1, 1, 1, 1]", "{op: pad, pads: [0, 0, 0, 0, 0, 0, 0, 1073741823]}"},
    {"[1, 65536]", "{name: fc, op: fully_connected, units: 16384}"},
    {"[0, 4294967296]", "{op: transpose, perm: [1, 0]}"},
    {"[268435456]", "{name: a, op: relu}, {name: b, op: tanh, in: x}, {name: c, op: neg, in: x}, "
                    "{name: d, op: add, in: [a, b]}, {op: add, in: [d, c]}"},
};

/* Small tensors, but offsets of 2^32 bytes or elements on the way to them. */
#define WIDE "1073741824"
#define WIDEST "2147483647"
static const sized_case far_apart[] = {
    {"[1, 4, 3, 3]", "{name: c, op: conv, filters: 4, kernel: 1, stride: " WIDE ", pad: " WIDE "}"},
    {"[1, 4, 3, 3]", "{name: c, op: conv, filters: 4, kernel: 3, dilation: " WIDE ", pad: same}"},
    {"[1, 4, 3, 3]", "{name: c, op: conv, filters: 4, kernel: 3, dilation: " WIDEST ", pad: same}"},
    {"[1, 4, 3, 3]",
     "{name: c, op: conv, filters: 4, kernel: 3, stride: " WIDEST ", pad: " WIDEST "}"},
    {"[1, 4, 3, 3]",
     "{name: c, op: conv, filters: 4, groups: 4, kernel: 3, stride: " WIDE ", pad: " WIDE "}"},
    {"[1, 4, 3, 3]",
     "{name: c, op: conv, filters: 4, groups: 4, kernel: 5, dilation: " WIDEST ", pad: same}"},
    {"[1, 4, 3, 3]", "{name: c, op: conv, filters: 4, kernel: 5, dilation: " WIDEST ", pad: same}"},
    {"[1, 4, 1, 1]", "{name: c, op: conv_transpose, filters: 4, kernel: 2, stride: " WIDEST "}"},
    {"[1, 4, 3, 3]", "{op: max_pool, kernel: 5, stride: 1, dilation: " WIDEST ", pad: same}"},
    {"[1, 4, 3, 3]", "{op: max_pool, kernel: 2, stride: " WIDEST "}"},
    {"[1, 4, 3, 3]", "{op: avg_pool, kernel: 2, stride: " WIDEST ", pad: " WIDEST "}"},
    {"[4, 3]", "{op: slice, starts: [1, 1], ends: [4, 3], steps: [4294967297, 1]}"},
    {"[4, 3]", "{op: pad, pads: [0, 4294967296, 0, -4294967296]}"},
};

static const acl_tensor *run(acl_executor *executor)
{
    if (!executor)
        return NULL;
    const acl_tensor *x = acl_executor_input(executor, 0);
    for (size_t i = 0; i < x->count; i++)
        ((float *)x->data)[i] = (float)(i % 7) + 1;
    return acl_executor_run(executor, report) == ACL_OK ? acl_executor_output(executor, 0) : NULL;
}

static void expect_agreement(sized_case tried, const char *backend)
{
    acl_executor *reference = prepare(tried.input, tried.node, "reference");
    acl_executor *tuned = prepare(tried.input, tried.node, backend);
    const acl_tensor *wanted = run(reference), *got = run(tuned);
    bool same = wanted && got && wanted->count == got->count;
    for (size_t i = 0; same && i < got->count; i++)
        same = fabs(acl_tensor_element(got, i) - acl_tensor_element(wanted, i)) <= 1e-4;
    expect(same, tried.node, "the reference's result");
    acl_executor_destroy(reference);
    acl_executor_destroy(tuned);
}

static void expect_pictures_refused(void)
{
    static const char grey[] = "P5 65536 65536 255\n", pixel[4];
    acl_image *image;
    acl_report_clear(report);
    acl_image_load_memory(grey, sizeof grey, &image, report);
    expect(!image && was_told("limit"), grey, "a refusal");
    acl_image_wrap(ACL_PIXELS_RGBA, 1, 5, pixel, SIZE_MAX / 4 + 1, &image, report);
    expect(!image, "rows a quarter of the address space apart", "a refusal");
}

int main(int argc, char **argv)
{
    const char *backend = argc > 1 ? argv[1] : "cpu";
    report = acl_report_create();
    setvbuf(stdout, NULL, _IOLBF, 0);
    expect_refusals(past_the_limit, ACL_COUNT(past_the_limit), "limit", backend);
    if (sizeof(size_t) < sizeof(int64_t))
        expect_refusals(past_the_address_space, ACL_COUNT(past_the_address_space), "32-bit",
                        backend);
    else
        printf("SKIPPED: %zu cases that need a 32-bit build\n", ACL_COUNT(past_the_address_space));
    for (size_t i = 0; i < ACL_COUNT(far_apart); i++)
        expect_agreement(far_apart[i], backend);
    expect_pictures_refused();
    acl_report_destroy(report);
    printf("sizes on %s: %d failures\n", backend, failures);
    return failures > 0;
}
