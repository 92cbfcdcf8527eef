/* Fills the dispatch table, in rising order of instruction set. */

#include "backends/cpu/dispatch.h"

#include "backends/cpu/typed_ukernels.h"

static const struct {
    acl_features needs;
    const acl_cpu_isa *isa;
} isas[] = {
    {0, &acl_cpu_portable},
    {0, &acl_cpu_portable_typed},
    {0, &acl_cpu_portable_strips},
#if defined(ACL_CPU_HAS_X86)
    {ACL_FEATURE_AVX2, &acl_cpu_avx2},
    {ACL_FEATURE_AVX2, &acl_cpu_avx2_gemv},
    {ACL_FEATURE_AVX2, &acl_cpu_avx2_typed},
    {ACL_FEATURE_AVX2, &acl_cpu_avx2_strips},
    {ACL_FEATURE_AVX2 | ACL_FEATURE_AVXVNNI, &acl_cpu_avxvnni},
    {ACL_FEATURE_AVX2 | ACL_FEATURE_AVXVNNI, &acl_cpu_avxvnni_strips},
    {ACL_FEATURE_AVX2 | ACL_FEATURE_AVX512, &acl_cpu_avx512},
    {ACL_FEATURE_AVX2 | ACL_FEATURE_AVX512, &acl_cpu_avx512_typed},
    {ACL_FEATURE_AVX2 | ACL_FEATURE_AVX512, &acl_cpu_avx2_gemv}, /* it beats i16 weights here too */
    {ACL_FEATURE_AVX512 | ACL_FEATURE_AVX512VNNI, &acl_cpu_avx512vnni},
    {ACL_FEATURE_AVX512 | ACL_FEATURE_AVX512VNNI, &acl_cpu_avx512vnni_strips},
#elif defined(ACL_CPU_HAS_NEON)
    {ACL_FEATURE_NEON, &acl_cpu_neon},
    {ACL_FEATURE_NEON, &acl_cpu_neon_int8},
    {ACL_FEATURE_NEON, &acl_cpu_neon_typed},
    {ACL_FEATURE_NEON, &acl_cpu_neon_strips},
#ifdef __aarch64__
    {ACL_FEATURE_FP16, &acl_cpu_fp16},
    {ACL_FEATURE_DOTPROD, &acl_cpu_dotprod},
    {ACL_FEATURE_DOTPROD, &acl_cpu_dotprod_strips},
    {ACL_FEATURE_DOTPROD | ACL_FEATURE_I8MM, &acl_cpu_i8mm},
    {ACL_FEATURE_DOTPROD | ACL_FEATURE_I8MM, &acl_cpu_i8mm_strips},
#endif
#endif
};

_Static_assert(ACL_COUNT(isas) <= ACL_MOST_DEPTHWISE_KERNELS, "each may have depthwise kernels");

/* It only copies pointers, so a plan for another processor runs none of that one's instructions. */
acl_cpu_kernels acl_cpu_kernels_for(acl_features features, acl_type type)
{
    const acl_cpu_kernels *f32 = acl_cpu_portable.floats, *floats = NULL;
    for (size_t i = 0; i < ACL_COUNT(isas); i++) {
        const acl_cpu_kernels *these = isas[i].needs & ~features ? NULL : isas[i].isa->floats;
        f32 = these && these->type == ACL_F32 ? these : f32;
        floats = these && these->type == type ? these : floats;
    }
    acl_cpu_kernels kernels = floats ? *floats : *f32;
    kernels.f32 = f32;
    for (size_t i = 0; i < ACL_COUNT(isas); i++) {
        const acl_cpu_isa *isa = isas[i].isa;
        if (isas[i].needs & ~features)
            continue;
        if (isa->int8)
            kernels.int8 = isa->int8;
        if (isa->typed)
            kernels.typed = isa->typed;
        if (isa->strips)
            kernels.strips = isa->strips;
        if (isa->blocks)
            kernels.blocks = isa->blocks;
        if (isa->gemm_int8)
            kernels.gemm_int8 = kernels.gemv_int8 = isa->gemm_int8;
        if (isa->gemv_int8)
            kernels.gemv_int8 = isa->gemv_int8;
        kernels.depthwise_int8[i] = isa->depthwise_int8;
    }
    if (kernels.typed && kernels.typed->gemm[type]) {
        kernels.type = type;
        kernels.element_bytes = acl_type_size(type);
        kernels.gemm = kernels.typed->gemm[type];
    }
    return kernels;
}
