/* The GEMM family's validators, layouts and defaults, none of which needs a device. */

#include <criterion/criterion.h>
#include <string.h>

#include "tools/tune/gemm_trial.h"

static const acl_gpu mali = {
    .vendor = ACL_VENDOR_ARM,
    .compute_units = 4,
    .max_work_group = 256,
    .local_bytes = 32768,
    .max_buffer_bytes = 1 << 28,
    .image_pitch_alignment = 16,
    .max_image_width = 4096,
    .max_image_height = 64,
    .flops = 2e11,
    .bandwidth = 2e10,
};

static void expect_rule(const char *rule, const char *text, const char *words)
{
    if (words)
        cr_expect(rule && strstr(rule, words), "'%s' gives '%s'", text, rule ? rule : "no rule");
    else
        cr_expect_null(rule, "'%s' breaks '%s'", text, rule);
}

/* `words` are in the rule that is broken, or NULL if none is. */
static void judge(const char *text, const char *words)
{
    const acl_cl_gemm_config config = acl_cl_gemm_parse(text);
    expect_rule(acl_cl_gemm_rule(&config), text, words);
}

static void judge_on(const acl_gpu *gpu, int64_t n, int64_t k, const char *text, const char *words)
{
    const acl_cl_gemm_config config = acl_cl_gemm_parse(text);
    const acl_cl_gemm gemm = tune_gemm_of(&(tune_problem){ACL_F32, 1024, n, k, 1});
    expect_rule(acl_cl_gemm_rule_on(&config, &gemm, gpu), text, words);
}

/* Tries 0 to 33 in place of %d. Those in `allowed`, between spaces, must pass, and no others. */
#define ONLY(format, allowed, words)                                                               \
    for (int size = 0; size <= 33; size++)                                                         \
    judge(acl_phrase_of(format, size).text,                                                        \
          strstr(allowed, acl_phrase_of(" %d ", size).text) ? NULL : (words))

Test(gemm_rules, m0_is_from_1_to_8)
{
    ONLY("native m0=%d n0=4 k0=4 group=64", " 1 2 3 4 5 6 7 8 ", "m0 must be from 1 to 8");
    ONLY("reshaped_only_rhs m0=%d n0=4 k0=4 group=64", " 1 2 3 4 5 6 7 8 ", "m0 must be from 1");
    ONLY("vector m0=%d n0=4 k0=4", " 1 2 3 4 5 6 7 8 ", "m0 must be from 1 to 8");
}

Test(gemm_rules, a_reshaped_lhs_has_two_rows_or_more_and_a_vector_of_them_if_transposed)
{
    ONLY("reshaped m0=%d n0=4 k0=4 rhs_transpose=1 group=64", " 2 3 4 5 6 7 8 ", "from 2 to 8");
    ONLY("reshaped m0=%d n0=4 k0=4 lhs_transpose=1 group=64", " 2 3 4 8 ", "m0 must be");
    judge("reshaped m0=5 n0=4 k0=4 lhs_transpose=1 group=64", "when the LHS is transposed");
}

Test(gemm_rules, n0_and_k0_are_the_widths_of_vectors)
{
    const char *const widths = " 2 3 4 8 16 ";
    ONLY("native m0=4 n0=%d k0=4 group=64", widths, "n0 must be 2, 3, 4, 8 or 16");
    ONLY("native m0=4 n0=4 k0=%d group=64", widths, "k0 must be 2, 3, 4, 8 or 16");
    ONLY("reshaped_only_rhs m0=4 n0=%d k0=4 group=64", widths, "n0 must be");
    ONLY("reshaped_only_rhs m0=4 n0=4 k0=%d group=64", widths, "k0 must be");
    ONLY("reshaped m0=4 n0=%d k0=4 lhs_transpose=1 group=64", widths, "n0 must be");
    ONLY("reshaped m0=4 n0=4 k0=%d lhs_transpose=1 group=64", widths, "k0 must be");
}

Test(gemm_rules, v0_and_h0_are_at_least_1)
{
    judge("reshaped m0=4 n0=4 k0=4 v0=0 lhs_transpose=1 group=64", "v0 must be at least 1");
    judge("reshaped m0=4 n0=4 k0=4 h0=0 lhs_transpose=1 group=64", "h0 must be at least 1");
    judge("reshaped_only_rhs m0=4 n0=4 k0=4 h0=0 group=64", "h0 must be at least 1");
    judge("tiled m0=4 n0=4 k0=4 v0=0", "v0 must be at least 1");
    judge("vector m0=4 n0=4 k0=4 h0=0", "h0 must be at least 1");
    judge("reshaped m0=4 n0=4 k0=4 v0=7 h0=999 lhs_transpose=1 group=64", NULL);
    judge("reshaped_only_rhs m0=4 n0=4 k0=4 h0=2000000000 group=64", "at most 1048576");
}

Test(gemm_rules, reshaped_has_exactly_one_side_transposed)
{
    judge("reshaped m0=4 n0=4 k0=4 group=64", "exactly one");
    judge("reshaped m0=4 n0=4 k0=4 lhs_transpose=1 rhs_transpose=1 group=64", "exactly one");
}

Test(gemm_rules, an_image_takes_vectors_of_whole_pixels)
{
    ONLY("reshaped_only_rhs m0=4 n0=%d k0=3 export_image=1 group=64", " 4 8 16 ", "n0 must be");
    ONLY("reshaped m0=4 n0=3 k0=%d rhs_transpose=1 export_image=1 group=64", " 4 8 16 ", "k0 must");
    judge("reshaped_only_rhs m0=4 n0=2 k0=4 export_image=1 group=64", "to export the RHS");
}

Test(gemm_rules, an_image_needs_a_device_that_can_make_it)
{
    const char *const text = "reshaped_only_rhs m0=4 n0=4 k0=4 export_image=1 group=64";
    acl_gpu without = mali;
    without.image_pitch_alignment = 0;
    judge_on(&without, 64, 64, text, "cl_khr_image2d_from_buffer");
    judge_on(&mali, 256, 4096, text, NULL);
    judge_on(&mali, 256, 4097, text, "no wider");
    judge_on(&mali, 257, 4096, text, "no taller");
    judge_on(&mali, 256, 0, text, "empty");
}

Test(gemm_rules, the_rows_of_an_image_are_padded_to_the_pitch)
{
    const acl_cl_gemm_config config =
        acl_cl_gemm_parse("reshaped_only_rhs m0=4 n0=4 k0=4 h0=2 export_image=1");
    const acl_cl_reshaped rhs =
        acl_cl_reshaped_of((acl_cl_side){1, 9, 10}, acl_cl_rhs_blocking(&config, &mali));
    cr_expect_eq(rhs.strip_length, 96); /* 2 blocks of 4 columns, 12 deep */
    cr_expect_eq(rhs.strip_step, 128);  /* 32 pixels */
    cr_expect_eq(rhs.count, 256);
}

Test(gemm_rules, the_reshapes_have_validators_of_their_own)
{
    expect_rule(acl_cl_lhs_reshape_rule((acl_cl_blocking){4, 1, 1}), "4x1", "k0 must be 2");
    expect_rule(acl_cl_rhs_reshape_rule((acl_cl_blocking){16, 1, 1}), "1xW", NULL);
    expect_rule(acl_cl_rhs_reshape_rule((acl_cl_blocking){5, 4, 1}), "5x4", "n0 must be");
    expect_rule(acl_cl_rhs_reshape_rule((acl_cl_blocking){4, 5, 1}), "4x5", "k0 must be 1, 2");
    expect_rule(acl_cl_rhs_reshape_rule((acl_cl_blocking){4, 1, 1, .along_depth = true}),
                "1xW transposed", "k0 cannot be 1");
}

Test(gemm_rules, tiles_are_made_of_squares_of_four)
{
    ONLY("tiled m0=%d n0=4 k0=4", " 4 8 ", "m0 must be 4 or 8");
    ONLY("tiled m0=4 n0=%d k0=4", " 4 8 16 ", "must be 4, 8 or 16");
    ONLY("tiled m0=4 n0=4 k0=%d", " 4 8 16 ", "must be 4, 8 or 16");
    judge("tiled m0=4 n0=4 k0=4 split=0", "split must be");
    judge("tiled m0=4 n0=4 k0=4 split=65", "split must be");
}

Test(gemm_rules, a_setting_that_would_be_ignored_is_refused)
{
    judge("reshaped_only_rhs m0=4 n0=4 k0=4 lhs_interleave=1 group=64", "transposes the LHS");
    judge("native m0=4 n0=4 k0=4 export_image=1 group=64", "export the RHS");
    judge("reshaped_only_rhs m0=4 n0=4 k0=4 v0=2 group=64", "v0 must be 1");
    judge("native m0=4 n0=4 k0=4 h0=2 group=64", "h0 must be 1");
    judge("vector m0=4 n0=4 k0=4 split=2", "takes a split");
    judge("tiled m0=4 n0=4 k0=4 group=64", "take no group");
}

Test(gemm_rules, groups_and_buffers_fit_the_device)
{
    ONLY("native m0=4 n0=4 k0=4 group=%d", " 1 2 4 8 16 32 ", "power of two");
    judge("vector m0=4 n0=4 k0=4 v0=65536 h0=65536", "at most 1024");
    judge_on(&mali, 64, 64, "native m0=4 n0=4 k0=4 group=512", "no larger than the device");
    judge_on(&mali, 64, 64, "tiled m0=8 n0=8 k0=16 v0=16 h0=16", "local memory");
    judge_on(&mali, 64, 64, "vector m0=8 n0=16 k0=4 v0=16 h0=4", "local memory");
    judge_on(&mali, 2048, 64, "tiled m0=4 n0=4 k0=4 split=64", "partial sums");
    judge_on(&mali, 64, 64, "reshaped_only_rhs m0=4 n0=4 k0=4 h0=1000000 group=64", "lower h0");
    judge_on(&mali, 64, 64, "reshaped m0=4 n0=4 k0=4 v0=1000000 lhs_transpose=1 group=64",
             "lower v0");
}

static acl_cl_gemm_config default_for(const acl_gpu *gpu, int64_t m, int64_t n, int64_t k)
{
    const acl_cl_gemm gemm = tune_gemm_of(
        &(tune_problem){ACL_F32, m, n, k, 1, .rhs_is_constant = true, .rhs_is_n_by_k = true});
    acl_cl_proposals proposals = {acl_arena_create()};
    acl_cl_gemm_propose(&gemm, gpu, &proposals);
    cr_assert_gt(proposals.list.count, 0);
    const acl_cl_gemm_config config = acl_cl_gemm_parse(proposals.list.items[0]);
    cr_expect_null(acl_cl_gemm_rule_on(&config, &gemm, gpu));
    acl_arena_destroy(proposals.arena);
    return config;
}

Test(gemm_rules, each_kind_of_device_gets_its_own_default)
{
    acl_gpu adreno = mali, desktop = mali, tiny = mali;
    adreno.vendor = ACL_VENDOR_QUALCOMM;
    adreno.local_is_fast = desktop.local_is_fast = true;
    desktop.vendor = ACL_VENDOR_NVIDIA;
    tiny.max_work_group = 1;
    cr_expect_eq(default_for(&mali, 512, 512, 512).kernel, ACL_CL_GEMM_RESHAPED);
    cr_expect_eq(default_for(&mali, 32, 512, 512).kernel, ACL_CL_GEMM_RESHAPED_ONLY_RHS);
    cr_expect(default_for(&adreno, 512, 512, 512).export_image);
    cr_expect_not(default_for(&adreno, 512, 512, 8192).export_image); /* too wide */
    cr_expect_eq(default_for(&desktop, 512, 512, 512).kernel, ACL_CL_GEMM_TILED);
    cr_expect_eq(default_for(&desktop, 1, 1000, 2048).kernel, ACL_CL_GEMM_VECTOR);
    cr_expect_eq(default_for(&tiny, 512, 512, 512).group, 1);
}
