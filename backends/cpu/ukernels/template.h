/* A kernel is a TEMPLATE whose sizes are constants at each call. The compiler makes an instance for
 * each, unrolls its UNROLLED loops, and so keeps its small arrays of vectors in registers. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_TEMPLATE_H
#define ACL_BACKENDS_CPU_UKERNELS_TEMPLATE_H

#define TEMPLATE static inline __attribute__((always_inline))

#ifdef __clang__
/* Under a sanitizer or at -O1 some loops stay rolled, which costs only speed. */
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLLED _Pragma("clang loop unroll(full)") for
#else
#define UNROLLED _Pragma("GCC unroll 32") for
#endif

#endif
