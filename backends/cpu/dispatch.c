/* Fills the table of micro-kernels, in rising order of instruction set. */

#include "backends/cpu/dispatch.h"

static const struct {
    acl_isa isa;
    void (*install)(acl_cpu_kernels *kernels);
} layers[] = {
    {ACL_ISA_PORTABLE, acl_cpu_install_portable},
#if defined(ACL_CPU_HAS_X86)
    {ACL_ISA_AVX2, acl_cpu_install_avx2},
    {ACL_ISA_AVX512, acl_cpu_install_avx512},
#elif defined(ACL_CPU_HAS_NEON)
    {ACL_ISA_NEON, acl_cpu_install_neon},
#endif
};

acl_cpu_kernels acl_cpu_kernels_for(acl_features features)
{
    acl_cpu_kernels kernels = {0};
    for (size_t i = 0; i < ACL_COUNT(layers); i++)
        if (acl_has_isa(features, layers[i].isa))
            layers[i].install(&kernels);
    return kernels;
}
