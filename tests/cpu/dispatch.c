/* Feature bits, the dispatch table, and what the GEMM driver owes to a config. */

#include <criterion/criterion.h>

#include "backends/cpu/gemm/gemm.h"

Test(dispatch, a_name_caps_the_features_and_fp16_is_not_dotprod)
{
    const acl_features fp16 = ACL_FEATURE_NEON | ACL_FEATURE_FP16;
    const acl_features dotprod = ACL_FEATURE_NEON | ACL_FEATURE_DOTPROD;
    cr_expect_eq(acl_best_isa(fp16), ACL_ISA_NEON);
    cr_expect_eq(acl_best_isa(dotprod), ACL_ISA_DOTPROD);
    cr_expect_eq(acl_isa_mask(ACL_ISA_NEON), ACL_FEATURE_NEON);
    cr_expect_eq(acl_isa_mask(ACL_ISA_DOTPROD), fp16 | dotprod);
#ifdef __aarch64__
    cr_expect_eq(acl_cpu_kernels_for(fp16, ACL_F16).type, ACL_F16);
    cr_expect_str_eq(acl_cpu_kernels_for(fp16, ACL_F32).gemm_int8->instruction, "smlal");
    cr_expect_eq(acl_cpu_kernels_for(dotprod, ACL_F16).type, ACL_F32);
    cr_expect_str_eq(acl_cpu_kernels_for(dotprod, ACL_F32).gemm_int8->instruction, "sdot");
#endif
}

static int depth_of_entry, calls_inside, calls_outside;

static void enter(void)
{
    depth_of_entry++;
}

static void leave(void)
{
    depth_of_entry--;
}

static void watched_ukernel(const acl_gemm_args *args)
{
    ++*(depth_of_entry == 1 ? &calls_inside : &calls_outside);
    acl_cpu_portable.floats->gemm->ukernel(args);
}

Test(dispatch, the_driver_enters_and_leaves_around_the_micro_kernel)
{
    acl_cpu_kernels kernels = acl_cpu_kernels_for(0, ACL_F32);
    acl_gemm_config config = *kernels.gemm;
    config.enter = enter;
    config.leave = leave;
    config.ukernel = watched_ukernel;
    kernels.gemm = &config;

    acl_arena *arena = acl_arena_create();
    const acl_gemm gemm = {.rows = 2,
                           .groups = 1,
                           .columns = 1,
                           .weights = {1, 2, 0, 1, 2},
                           .activation = acl_activation_of(ACL_ACTIVATION_NONE)};
    acl_gemm_plan plan = {gemm, &kernels};
    acl_gemm_plan_blocks(&plan, &(acl_target){.threads = 1, .l1_bytes = 4096, .l2_bytes = 16384},
                         true);
    const float a[] = {1, 2, 3, 4}, b[] = {10, 100};
    float c[2];
    const acl_gemm_job job = {&plan,
                              a,
                              b,
                              NULL,
                              c,
                              acl_cpu_buffer(arena, 1, plan.thread_bytes),
                              acl_cpu_epilogue(gemm.activation, NULL, NULL)};
    acl_gemm_run(&job, acl_pool_create(arena, 1));
    cr_expect(c[0] == 210 && c[1] == 430);
    cr_expect(calls_inside > 0 && calls_outside == 0 && depth_of_entry == 0);
    acl_arena_destroy(arena);
}
