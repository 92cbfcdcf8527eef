/* Capability records: all that a back end may know of the hardware when it judges a node. */

#ifndef ACL_BACKEND_TARGET_H
#define ACL_BACKEND_TARGET_H

#include <stddef.h>
#include <stdint.h>

#include "base/os/cpu_features.h"
#include "base/os/host.h"

typedef enum acl_vendor {
    ACL_VENDOR_OTHER,
    ACL_VENDOR_AMD,
    ACL_VENDOR_ARM,
    ACL_VENDOR_INTEL,
    ACL_VENDOR_NVIDIA,
    ACL_VENDOR_QUALCOMM,
} acl_vendor;

/* An OpenCL device. It holds no pointers, so that it can be kept in a file. */
typedef struct acl_gpu {
    char name[128]; /* empty if there is no device */
    char platform[128], version[128], driver[64];
    char shortfall[96]; /* why it cannot be used at all; or empty */
    int index;          /* among all the devices of all platforms */
    acl_vendor vendor;
    bool is_cpu; /* it runs on the host's own processors */
    int compute_units;
    size_t max_work_group, max_work_items[3];
    size_t local_bytes;
    bool local_is_fast; /* local memory is on the chip, and not ordinary memory */
    uint64_t memory_bytes, max_buffer_bytes;
    bool has_half_arithmetic;
    bool has_doubles;    /* cl_khr_fp64 */
    bool rounds_to_zero; /* its f32 arithmetic does, and not to nearest */
    /* In pixels; all 0 if it cannot make an image of a buffer. */
    size_t image_pitch_alignment, max_image_width, max_image_height;

    /* Rough figures, for costs. */
    double flops, bandwidth, copy_bandwidth; /* a second; copies are to and from the host */
    double launch_seconds, wait_seconds;
} acl_gpu;

typedef struct acl_target {
    const char *name;
    acl_features features;
    bool is_32_bit;
    int threads;
    double core_flops;       /* one core's f32 operations a second, roughly */
    double memory_bandwidth; /* bytes a second, roughly */
    size_t l1_bytes, l2_bytes;
    acl_gpu gpu;
    bool low_memory; /* packed weights are to be no larger than the originals, at a cost in speed */
} acl_target;

/* The least that OpenCL 1.2 lets a device be, near enough: what is checked when none is known. */
extern const acl_gpu acl_plain_gpu;

/* The machine at hand, without its devices. */
acl_target acl_target_host(void);
/* Well-known hardware by name, or NULL. */
const acl_target *acl_target_find(const char *name);

#endif
