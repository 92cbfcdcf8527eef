/* Continues token ids with a language model whose cache is state, such as graphs/smollm2.yaml: one
 * run reads the prompt, and each later one the token that the run before it chose. */

#include "common.h"

static int64_t whole_number(const char *text)
{
    char *end;
    const int64_t number = strtoll(text, &end, 10);
    require(end != text && !*end && number >= 0, "a count or a token is a whole number from 0 up");
    return number;
}

/* Makes the input [1, count], and gives its elements. The state is kept. */
static int64_t *room_for_tokens(acl_executor *executor, int64_t count, acl_report *report)
{
    must(acl_executor_reshape_inputs(executor, NULL, (const int64_t[]){2, 1, count}, report));
    return acl_executor_input(executor, 0)->data;
}

static int64_t likeliest(const acl_tensor *logits)
{
    const float *scores = logits->data;
    size_t best = 0;
    for (size_t i = 1; i < logits->count; i++)
        if (scores[i] > scores[best])
            best = i;
    return (int64_t)best;
}

int main(int argc, char **argv)
{
    require(argc >= 5, "usage: decode MODEL MOST_TOKENS END_TOKEN TOKEN...");
    const int64_t most = whole_number(argv[2]), end = whole_number(argv[3]);
    acl_report *report = printing_report();
    acl_executor *executor = open_model(argv[1], NULL, report);
    require(acl_executor_input_count(executor) == 1 &&
                acl_executor_input(executor, 0)->type == ACL_I64 &&
                acl_executor_output(executor, 0)->type == ACL_F32,
            "the model must take i64 token ids alone, and give f32 logits");

    int64_t *tokens = room_for_tokens(executor, argc - 4, report);
    for (int i = 4; i < argc; i++)
        tokens[i - 4] = whole_number(argv[i]);
    for (int64_t made = 0; made < most; made++) {
        must(acl_executor_run(executor, report));
        const int64_t token = likeliest(acl_executor_output(executor, 0));
        if (token == end)
            break;
        printf("%s%lld", made ? " " : "", (long long)token);
        fflush(stdout);
        *room_for_tokens(executor, 1, report) = token;
    }
    putchar('\n');

    acl_executor_destroy(executor);
    acl_report_destroy(report);
    return 0;
}
