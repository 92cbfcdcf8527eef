/* Prints the GFLOP/s of f32 multiply-adds that one core reaches when it does nothing else. */

#include <stdio.h>

#include "base/arena.h"
#include "base/os/cpu_features.h"
#include "base/os/host.h"

/* More independent chains than any core's units times their latency, within 16 registers. */
#ifdef __aarch64__
enum { CHAINS = 24 };
#else
enum { CHAINS = 12 };
#endif
enum { TURNS = 200000, TRIALS = 200 };

/* Defines a function that returns how many operations it has done. */
/* NOLINTBEGIN(bugprone-macro-parentheses): an assembler template must be a bare string */
#define DEFINE_SPIN(name, attributes, lanes, instruction, registers)                               \
    attributes static double name(void)                                                            \
    {                                                                                              \
        typedef float vector __attribute__((vector_size((lanes) * sizeof(float))));                \
        vector sums[CHAINS], factor = {0x1p-10F};                                                  \
        _Pragma("GCC unroll 24") for (int i = 0; i < CHAINS; i++) sums[i] = factor;                \
        for (int turn = 0; turn < TURNS; turn++)                                                   \
            _Pragma("GCC unroll 24") for (int i = 0; i < CHAINS; i++) __asm__ volatile(            \
                instruction : "+" registers(sums[i]) : registers(factor));                         \
        return 2.0 * (lanes)*CHAINS * TURNS;                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#if defined(__x86_64__)
DEFINE_SPIN(spin_avx2, __attribute__((target("avx2,fma"))), 8, "vfmadd231ps %1, %1, %0", "x")
DEFINE_SPIN(spin_avx512, __attribute__((target("avx512f"))), 16, "vfmadd231ps %1, %1, %0", "v")
#elif defined(__aarch64__)
DEFINE_SPIN(spin_neon, , 4, "fmla %0.4s, %1.4s, %1.4s", "w")
#elif defined(__arm__)
DEFINE_SPIN(spin_neon, __attribute__((target("fpu=neon"))), 4, "vmla.f32 %q0, %q1, %q1", "w")
#endif

/* The widest first. */
static const struct {
    acl_isa isa;
    double (*spin)(void);
} spins[] = {
#if defined(__x86_64__)
    {ACL_ISA_AVX512, spin_avx512},
    {ACL_ISA_AVX2, spin_avx2},
#elif defined(__aarch64__) || defined(__arm__)
    {ACL_ISA_NEON, spin_neon},
#endif
    {ACL_ISA_PORTABLE, NULL},
};

int main(void)
{
    size_t widest = 0;
    while (!acl_has_isa(acl_host_features(), spins[widest].isa))
        widest++;
    if (!spins[widest].spin) {
        fputs("ceiling: this processor has neither AVX2 nor NEON\n", stderr);
        return 1;
    }
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = acl_host_milliseconds(), operations = spins[widest].spin();
        const double rate = operations / (acl_host_milliseconds() - start) / 1e6;
        best = ACL_MAX(best, rate);
    }
    printf("%.1f\n", best);
    return 0;
}
