/* Chooses the micro-kernels of the 8-bit matrix product. */

#include "backends/cpu/gemm/config.h"

/* The best come first. */
static const struct {
    acl_isa isa;
    const acl_lowp_kernels *kernels;
} choices[] = {
#if defined(ACL_CPU_HAS_X86)
    {ACL_ISA_AVX512VNNI, &acl_cpu_lowp_avx512vnni}, {ACL_ISA_AVX512, &acl_cpu_lowp_avx512},
    {ACL_ISA_AVXVNNI, &acl_cpu_lowp_avxvnni},       {ACL_ISA_AVX2, &acl_cpu_lowp_avx2},
#elif defined(ACL_CPU_HAS_NEON)
#ifdef __aarch64__
    {ACL_ISA_I8MM, &acl_cpu_lowp_i8mm},
    {ACL_ISA_DOTPROD, &acl_cpu_lowp_dotprod},
#endif
    {ACL_ISA_NEON, &acl_cpu_lowp_neon},
#endif
    {ACL_ISA_PORTABLE, &acl_cpu_lowp_portable},
};

const acl_lowp_kernels *acl_cpu_lowp_kernels_for(acl_features features, size_t rows)
{
    size_t i = 0;
    while (i + 1 < ACL_COUNT(choices) && !(acl_has_isa(features, choices[i].isa)))
        i++;
#if defined(ACL_CPU_HAS_X86)
    enum { FEW_ROWS = 4 };
    if (rows <= FEW_ROWS && choices[i].isa != ACL_ISA_PORTABLE &&
        choices[i].kernels->b_form == ACL_AS_WORDS)
        return &acl_cpu_lowp_avx2_thin;
#else
    (void)rows;
#endif
    return choices[i].kernels;
}
