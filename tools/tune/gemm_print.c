/* Prints a GEMM's parameters, its configuration and its time, for people or as JSON. */

#include "tools/tune/gemm_print.h"

#include <inttypes.h>

#include "tools/common/json.h"
#include "tools/common/text.h"

static double rate_of(const tune_gemm_result *result)
{
    const tune_product *product = result->product;
    return 2e3 * (double)(product->batches * product->m * product->n) * (double)product->k /
           result->timing.milliseconds;
}

void tune_gemm_print_text(const tune_gemm_result *result)
{
    const tune_product *product = result->product;
    const tune_gemm_timing *timing = &result->timing;
    cli_print_line("device:         %s", result->gpu->name);
    cli_print_line("parameters:     M=%" PRId64 " N=%" PRId64 " K=%" PRId64 " B=%" PRId64
                   " %s alpha=%g beta=%g%s",
                   product->m, product->n, product->k, product->batches,
                   acl_type_name(product->type), product->alpha, product->beta,
                   product->rhs_is_constant ? " constant RHS" : "");
    cli_print_line("configuration:  %s", timing->configuration);
    cli_print_line("time:           %.4f ms, with a correct result", timing->milliseconds);
    cli_print_line("rate:           %.1f GFLOP/s, %.1f%% of the measured FMA rate of %.1f GFLOP/s",
                   rate_of(result) / 1e9, 100 * rate_of(result) / result->fma_rate,
                   result->fma_rate / 1e9);
    if (timing->tried)
        cli_print_line("search:         the best of %zu; the default takes %.4f ms", timing->tried,
                       timing->default_milliseconds);
}

static json_t *product_json(const tune_product *product)
{
    return json_pack("{sIsIsIsIsssfsfsb}", "m", (json_int_t)product->m, "n", (json_int_t)product->n,
                     "k", (json_int_t)product->k, "batch", (json_int_t)product->batches,
                     "precision", acl_type_name(product->type), "alpha", product->alpha, "beta",
                     product->beta, "constant_rhs", product->rhs_is_constant);
}

static json_t *configuration_json(const char *text)
{
    const acl_cl_gemm_config config = acl_cl_gemm_parse(text);
    return json_pack("{sssisisisisisbsbsbsbsbsisi}", "kernel",
                     acl_cl_gemm_kernel_names[config.kernel], "m0", config.m0, "n0", config.n0,
                     "k0", config.k0, "v0", config.v0, "h0", config.h0, "lhs_interleave",
                     config.lhs_interleave, "lhs_transpose", config.lhs_transpose, "rhs_interleave",
                     config.rhs_interleave, "rhs_transpose", config.rhs_transpose, "export_image",
                     config.export_image, "split", config.split, "group",
                     config.group ? config.group : config.v0 * config.h0);
}

void tune_gemm_print_json(const tune_gemm_result *result)
{
    const tune_gemm_timing *timing = &result->timing;
    json_t *root = cli_need(json_object());
    cli_json_set(root, "device", cli_json_text(result->gpu->name));
    cli_json_set(root, "product", cli_need(product_json(result->product)));
    cli_json_set(root, "configuration", cli_need(configuration_json(timing->configuration)));
    cli_json_set(root, "ms", cli_json_number(timing->milliseconds));
    cli_json_set(root, "gflops", cli_json_number(rate_of(result) / 1e9));
    cli_json_set(root, "fma_gflops", cli_json_number(result->fma_rate / 1e9));
    cli_json_set(root, "fma_share", cli_json_number(rate_of(result) / result->fma_rate));
    if (timing->tried) {
        cli_json_set(root, "tried", cli_need(json_integer((json_int_t)timing->tried)));
        cli_json_set(root, "default_ms", cli_json_number(timing->default_milliseconds));
    }
    cli_json_print(root);
}
