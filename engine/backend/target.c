/* The capability records of the host and of well-known hardware. */

#include "backend/target.h"

#include "aclengine.h"
#include "base/pool.h"
#include "base/text.h"

#define KIB ((size_t)1024)
#define AVX2 ACL_FEATURE_AVX2
#define AVX512 (AVX2 | ACL_FEATURE_AVX512)
#define NEON ACL_FEATURE_NEON
#define ARMV8_2 (NEON | ACL_FEATURE_FP16 | ACL_FEATURE_DOTPROD)
#define ARMV8_6 (ARMV8_2 | ACL_FEATURE_I8MM)

#define GIB (UINT64_C(1) << 30)

/* A GPU that shares the processor's memory. */
#define MOBILE_GPU(title, maker, units, group, fast_local, rate, bytes_a_second)                   \
    {                                                                                              \
        .name = "" title, .vendor = (maker), .compute_units = (units), .max_work_group = (group),  \
        .max_work_items = {group, group, group}, .local_bytes = 32 * KIB,                          \
        .local_is_fast = (fast_local), .memory_bytes = 4 * GIB, .max_buffer_bytes = GIB,           \
        .has_half_arithmetic = (maker) != ACL_VENDOR_OTHER, .image_pitch_alignment = 64,           \
        .max_image_width = 8192, .max_image_height = 8192, .flops = (rate),                        \
        .bandwidth = (bytes_a_second), .copy_bandwidth = 5e9, .launch_seconds = 40e-6,             \
        .wait_seconds = 200e-6,                                                                    \
    }

const acl_gpu acl_plain_gpu =
    MOBILE_GPU("any OpenCL device", ACL_VENDOR_OTHER, 1, 64, false, 10e9, 5e9);

/* Rates are multiply-adds a cycle at a usual clock: they rank choices, and predict no times. */
static const acl_target targets[] = {
    /* name, features, 32-bit, threads, flops, bandwidth, caches */
    {"adreno-650", ARMV8_2, false, 4, 38e9, 20e9, 64 * KIB, 256 * KIB,
     MOBILE_GPU("Adreno 650", ACL_VENDOR_QUALCOMM, 3, 1024, true, 1200e9, 30e9)},
    {"armv7", NEON, true, 4, 2.4e9, 1.5e9, 32 * KIB, 256 * KIB},
    {"cortex-a53", NEON, false, 4, 9.6e9, 2.5e9, 32 * KIB, 256 * KIB},
    {"cortex-a55", ARMV8_2, false, 4, 14e9, 6e9, 32 * KIB, 128 * KIB},
    {"cortex-a72", NEON, false, 4, 12e9, 4e9, 32 * KIB, 512 * KIB},
    {"cortex-a76", ARMV8_2, false, 4, 38e9, 12e9, 64 * KIB, 512 * KIB},
    {"mali-g52", ARMV8_2, false, 4, 14e9, 6e9, 32 * KIB, 128 * KIB,
     MOBILE_GPU("Mali-G52", ACL_VENDOR_ARM, 2, 384, false, 80e9, 6e9)},
    {"mali-g610", ARMV8_2, false, 4, 38e9, 20e9, 64 * KIB, 512 * KIB,
     MOBILE_GPU("Mali-G610", ACL_VENDOR_ARM, 4, 1024, false, 470e9, 20e9)},
    {"neoverse-n1", ARMV8_2, false, 16, 40e9, 60e9, 64 * KIB, 1024 * KIB},
    {"neoverse-v1", ARMV8_6, false, 16, 83e9, 100e9, 64 * KIB, 1024 * KIB},
    {"x86-64", 0, false, 4, 20e9, 15e9, 32 * KIB, 256 * KIB},
    {"x86-64-v3", AVX2, false, 4, 90e9, 25e9, 32 * KIB, 512 * KIB},
    {"x86-64-v4", AVX512, false, 16, 160e9, 80e9, 32 * KIB, 1024 * KIB},
};

const char *acl_target_name(size_t index)
{
    return index < ACL_COUNT(targets) ? targets[index].name : NULL;
}

const acl_target *acl_target_find(const char *name)
{
    for (size_t i = 0; i < ACL_COUNT(targets); i++)
        if (acl_same_word(targets[i].name, name))
            return &targets[i];
    return NULL;
}

acl_target acl_target_host(void)
{
    /* The known target whose rates stand in for the host's. */
    static const char *const nearest[ACL_ISA_COUNT] = {
        [ACL_ISA_PORTABLE] = "x86-64",      [ACL_ISA_AVX2] = "x86-64-v3",
        [ACL_ISA_AVXVNNI] = "x86-64-v3",    [ACL_ISA_AVX512] = "x86-64-v4",
        [ACL_ISA_AVX512VNNI] = "x86-64-v4", [ACL_ISA_NEON] = "cortex-a72",
        [ACL_ISA_DOTPROD] = "cortex-a76",   [ACL_ISA_I8MM] = "neoverse-v1",
    };
    acl_features features = acl_host_features();
    int processors = acl_host_processors();
    acl_target host = *acl_target_find(nearest[acl_best_isa(features)]);
    host.name = "this machine";
    host.features = features;
    host.is_32_bit = sizeof(void *) == 4;
    host.threads = ACL_MIN(processors, ACL_MAX_THREADS);
    host.l1_bytes = acl_host_cache_bytes(1);
    host.l2_bytes = acl_host_cache_bytes(2);
    return host;
}
