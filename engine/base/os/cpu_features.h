/* The processor's features as bits, and the names by which `--isa` caps them. */

#ifndef ACL_BASE_OS_CPU_FEATURES_H
#define ACL_BASE_OS_CPU_FEATURES_H

#include <stdbool.h>

/* Each is detected by itself, and implies no other. Portable C needs none. */
enum {
    ACL_FEATURE_AVX2 = 1 << 0, /* with FMA and F16C */
    ACL_FEATURE_AVXVNNI = 1 << 1,
    ACL_FEATURE_AVX512 = 1 << 2, /* F, BW, DQ and VL */
    ACL_FEATURE_AVX512VNNI = 1 << 3,
    ACL_FEATURE_NEON = 1 << 4,
    ACL_FEATURE_FP16 = 1 << 5, /* ARMv8.2's f16 arithmetic on vectors */
    ACL_FEATURE_DOTPROD = 1 << 6,
    ACL_FEATURE_I8MM = 1 << 7,
};
typedef unsigned acl_features;

acl_features acl_host_features(void);

/* The names of acl_isa_name(), in rising order within each architecture. */
typedef enum acl_isa {
    ACL_ISA_PORTABLE,
    ACL_ISA_AVX2,
    ACL_ISA_AVXVNNI,
    ACL_ISA_AVX512,
    ACL_ISA_AVX512VNNI,
    ACL_ISA_NEON,
    ACL_ISA_DOTPROD,
    ACL_ISA_I8MM,
    ACL_ISA_COUNT
} acl_isa;

bool acl_isa_parse(const char *name, acl_isa *isa);
/* The features that a cap at `isa` allows. */
acl_features acl_isa_mask(acl_isa isa);
/* Whether the feature that `isa` is named after is among `features`. */
bool acl_has_isa(acl_features features, acl_isa isa);
/* The highest such. */
acl_isa acl_best_isa(acl_features features);

#endif
