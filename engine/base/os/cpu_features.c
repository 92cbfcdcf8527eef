/* Detects the processor's features, and names sets of them. */

#include "base/os/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) || defined(__arm__)
#include <sys/auxv.h>
#endif

#include "aclengine.h"
#include "base/text.h"

enum {
    UP_TO_AVXVNNI = ACL_FEATURE_AVX2 | ACL_FEATURE_AVXVNNI,
    UP_TO_AVX512 = UP_TO_AVXVNNI | ACL_FEATURE_AVX512,
    UP_TO_DOTPROD = ACL_FEATURE_NEON | ACL_FEATURE_FP16 | ACL_FEATURE_DOTPROD,
};

static const struct {
    const char *name;
    acl_features own, mask;
} isas[ACL_ISA_COUNT] = {
    [ACL_ISA_PORTABLE] = {"portable", 0, 0},
    [ACL_ISA_AVX2] = {"avx2", ACL_FEATURE_AVX2, ACL_FEATURE_AVX2},
    [ACL_ISA_AVXVNNI] = {"avxvnni", ACL_FEATURE_AVXVNNI, UP_TO_AVXVNNI},
    [ACL_ISA_AVX512] = {"avx512", ACL_FEATURE_AVX512, UP_TO_AVX512},
    [ACL_ISA_AVX512VNNI] = {"avx512vnni", ACL_FEATURE_AVX512VNNI,
                            UP_TO_AVX512 | ACL_FEATURE_AVX512VNNI},
    [ACL_ISA_NEON] = {"neon", ACL_FEATURE_NEON, ACL_FEATURE_NEON},
    [ACL_ISA_DOTPROD] = {"dotprod", ACL_FEATURE_DOTPROD, UP_TO_DOTPROD},
    [ACL_ISA_I8MM] = {"i8mm", ACL_FEATURE_I8MM, UP_TO_DOTPROD | ACL_FEATURE_I8MM},
};

const char *acl_isa_name(size_t index)
{
    return index < ACL_ISA_COUNT ? isas[index].name : NULL;
}

bool acl_isa_parse(const char *name, acl_isa *isa)
{
    for (int i = 0; i < ACL_ISA_COUNT; i++) {
        if (acl_same_word(name, isas[i].name)) {
            *isa = (acl_isa)i;
            return true;
        }
    }
    return false;
}

acl_features acl_isa_mask(acl_isa isa)
{
    return isas[isa].mask;
}

bool acl_has_isa(acl_features features, acl_isa isa)
{
    return (features & isas[isa].own) == isas[isa].own;
}

acl_isa acl_best_isa(acl_features features)
{
    int best = ACL_ISA_COUNT - 1;
    while (best > ACL_ISA_PORTABLE && !acl_has_isa(features, (acl_isa)best))
        best--;
    return (acl_isa)best;
}

#if defined(__x86_64__)

/* __builtin_cpu_supports also asks whether the system saves the registers. Every x86 kernel is
 * compiled with FMA, so without AVX2 and its companions no other feature is of use. */
acl_features acl_host_features(void)
{
    enum { F16C_IN_ECX = 1 << 29, AVXVNNI_IN_EAX = 1 << 4 };
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & F16C_IN_ECX))
        return 0;

    acl_features features = ACL_FEATURE_AVX2;
    if (__get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & AVXVNNI_IN_EAX))
        features |= ACL_FEATURE_AVXVNNI;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        features |= ACL_FEATURE_AVX512;
    if (__builtin_cpu_supports("avx512vnni"))
        features |= ACL_FEATURE_AVX512VNNI;
    return features;
}

#elif defined(__aarch64__)

acl_features acl_host_features(void)
{
    /* Linux's bits; older C libraries lack their names. */
    enum { ASIMDHP = 1 << 10, ASIMDDP = 1 << 20, I8MM_IN_HWCAP2 = 1 << 13 };
    const unsigned long hwcap = getauxval(AT_HWCAP), hwcap2 = getauxval(AT_HWCAP2);
    return ACL_FEATURE_NEON | (hwcap & ASIMDHP ? ACL_FEATURE_FP16 : 0) |
           (hwcap & ASIMDDP ? ACL_FEATURE_DOTPROD : 0) |
           (hwcap2 & I8MM_IN_HWCAP2 ? ACL_FEATURE_I8MM : 0);
}

#elif defined(__arm__)

acl_features acl_host_features(void)
{
    /* Linux's bit. The kernels use nothing of VFPv4, which the Cortex-A8 and A9 lack. */
    enum { NEON = 1 << 12 };
    return getauxval(AT_HWCAP) & NEON ? ACL_FEATURE_NEON : 0;
}

#else

acl_features acl_host_features(void)
{
    return 0;
}

#endif
