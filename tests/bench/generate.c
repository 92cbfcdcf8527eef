/* usage: generate MODEL THREADS PROMPT GENERATED
 *
 * Times a decoder with state, whose one input is [1, tokens] of i64 and whose first output is the
 * last token's logits. It prints the tokens a second at which it reads a prompt and then generates,
 * the bytes of its packed weights, and the peak of resident bytes. */

#include <stdio.h>
#include <stdlib.h>

#include "aclengine.h"
#include "base/os/host.h"
#include "base/os/pages.h"

static void check(acl_status status, const acl_report *report)
{
    for (size_t i = 0; status != ACL_OK && i < acl_report_count(report); i++)
        fprintf(stderr, "%s\n", acl_report_diagnostic(report, i)->message);
    if (status != ACL_OK)
        exit(1);
}

/* Runs so many tokens, `times` times over, and returns how many that is a second. As in
 * llama-bench, the tokens are arbitrary and none is sampled. */
static double feed(acl_executor *executor, int64_t tokens, int64_t times, acl_report *report)
{
    const double start = acl_host_milliseconds();
    check(acl_executor_reshape_inputs(executor, NULL, (int64_t[]){2, 1, tokens}, report), report);
    for (int64_t time = 0; time < times; time++) {
        int64_t *ids = acl_executor_input(executor, 0)->data;
        for (int64_t i = 0; i < tokens; i++)
            ids[i] = 300 + (time + i) * 7919 % 2700;
        check(acl_executor_run(executor, report), report);
    }
    return 1e3 * (double)(tokens * times) / (acl_host_milliseconds() - start);
}

int main(int count, char **arguments)
{
    if (count != 5) {
        fputs("usage: generate MODEL THREADS PROMPT GENERATED\n", stderr);
        return 2;
    }
    const int64_t prompt = strtoll(arguments[3], NULL, 10),
                  generated = strtoll(arguments[4], NULL, 10);
    acl_report *report = acl_report_create();
    acl_options *options = acl_options_create();
    acl_model *model = NULL;
    acl_executor *executor = NULL;
    check(acl_options_set_threads(options, (int)strtol(arguments[2], NULL, 10)), report);
    check(acl_options_set_backend(options, getenv("BACKEND") ? getenv("BACKEND") : "cpu"), report);
    check(acl_model_load(arguments[1], options, &model, report), report);
    check(acl_executor_create(model, options, &executor, report), report);

    feed(executor, prompt < 256 ? prompt : 256, 1, report); /* to warm up */
    check(acl_executor_reset(executor, report), report);
    const double reading = feed(executor, prompt, 1, report);
    const double generating = feed(executor, 1, generated, report);
    printf("%.1f %.1f %llu %llu\n", reading, generating,
           (unsigned long long)acl_executor_packed_weight_bytes(executor),
           (unsigned long long)acl_peak_resident_bytes());

    acl_executor_destroy(executor);
    acl_model_destroy(model);
    acl_options_destroy(options);
    acl_report_destroy(report);
    return 0;
}
