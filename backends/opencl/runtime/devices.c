/* Finds, describes and opens devices. */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/opencl/runtime/driver.h"
#include "backends/opencl/tuning/tuning.h"
#include "base/os/cache.h"
#include "base/os/host.h"

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };
/* Questions that belong to extensions. */
enum { IMAGE_PITCH_ALIGNMENT = 0x104A, NVIDIA_MAJOR = 0x4000, NVIDIA_MINOR = 0x4001 };

/* OpenCL tells nobody how wide a compute unit is, or how fast memory is. These are typical. */
static const struct {
    const char *names[3]; /* with which its own drivers' and Mesa's CL_DEVICE_VENDOR start */
    double lanes;         /* f32 multiply-adds a cycle in a compute unit */
    int most_units;       /* well above any that is made */
} vendors[] = {
    [ACL_VENDOR_OTHER] = {{NULL}, 8, 1024},
    [ACL_VENDOR_AMD] = {{"Advanced Micro", "AMD"}, 64, 1024},
    [ACL_VENDOR_ARM] = {{"Arm", "Panfrost"}, 32, 64},
    [ACL_VENDOR_INTEL] = {{"Intel"}, 8, 2048},
    [ACL_VENDOR_NVIDIA] = {{"NVIDIA"}, 128, 1024},
    [ACL_VENDOR_QUALCOMM] = {{"Qualcomm", "freedreno"}, 256, 32},
};

/* What the loader says when there is no platform. */
enum { PLATFORM_NOT_FOUND = -1001 };

typedef struct found {
    cl_platform_id platform;
    cl_device_id id;
    acl_gpu gpu;
} found;

/* A round of questions to the drivers. */
typedef struct survey {
    acl_arena *arena;
    ACL_LIST(found) devices;
    cl_device_id asked;
    size_t failures;
    acl_phrase why; /* the last failure, or why there are no devices */
} survey;

/* `harmless` is the status by which this call says that it has no answer. */
static bool answered(survey *self, cl_int status, cl_int harmless, const char *function)
{
    if (status != CL_SUCCESS && status != harmless) {
        self->failures++;
        self->why = acl_cl_failure(status, function);
    }
    return status == CL_SUCCESS;
}

static bool inquire(survey *self, cl_device_info what, size_t room, void *answer, size_t *size)
{
    return answered(self, acl_cl.GetDeviceInfo(self->asked, what, room, answer, size),
                    CL_INVALID_VALUE, "clGetDeviceInfo");
}

/* A question that the device does not answer gives 0, or an empty text. */
static uint64_t ask(survey *self, cl_device_info what)
{
    uint64_t answer = 0; /* narrower answers fill its low end */
    return inquire(self, what, sizeof answer, &answer, NULL) ? answer : 0;
}

static uint64_t ask_at_least_1(survey *self, cl_device_info what)
{
    const uint64_t answer = ask(self, what);
    return ACL_MAX(answer, 1U);
}

/* Whether the device answers, and with none of these bits. */
static bool denies(survey *self, cl_device_info what, uint64_t bits)
{
    uint64_t answer = 0;
    return inquire(self, what, sizeof answer, &answer, NULL) && !(answer & bits);
}

static const char *ask_text(survey *self, cl_device_info what)
{
    size_t size = 0;
    if (!inquire(self, what, 0, NULL, &size))
        return "";
    char *text = acl_allocate(self->arena, size + 1, 1);
    return inquire(self, what, size, text, NULL) ? text : "";
}

static void estimate_rates(survey *self, acl_gpu *gpu)
{
    bool shares_memory = ask(self, CL_DEVICE_HOST_UNIFIED_MEMORY);
    double megahertz = (double)ask(self, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    double lanes = vendors[gpu->is_cpu ? ACL_VENDOR_OTHER : gpu->vendor].lanes;
    gpu->flops = 2e6 * lanes * gpu->compute_units * (megahertz < 100 ? 600 : megahertz);
    gpu->bandwidth = shares_memory ? 20e9 : gpu->flops / 25;
    gpu->copy_bandwidth = shares_memory ? 5e9 : 8e9;
    gpu->launch_seconds = shares_memory ? 40e-6 : 8e-6;
    gpu->wait_seconds = shares_memory ? 200e-6 : 30e-6;
}

static acl_vendor vendor_of(const char *name)
{
    for (size_t i = 0; i < ACL_COUNT(vendors); i++)
        for (const char *const *start = vendors[i].names; *start; start++)
            if (acl_same_word(acl_phrase_of("%.*s", (int)strlen(*start), name).text, *start))
                return (acl_vendor)i;
    return ACL_VENDOR_OTHER;
}

/* Of a text such as "OpenCL 1.1 Mesa" or "OpenCL C 1.1". */
static bool is_before_1_2(const char *version)
{
    version += strcspn(version, "0123456789");
    return strncmp(version, "1.0", 3) == 0 || strncmp(version, "1.1", 3) == 0;
}

/* What the kernels need and the device lacks, or an empty text. */
static const char *shortfall_of(survey *self, const char *version, const char *extensions)
{
    if (is_before_1_2(version) || is_before_1_2(ask_text(self, CL_DEVICE_OPENCL_C_VERSION)))
        return "it has an OpenCL before 1.2";
    if (denies(self, CL_DEVICE_AVAILABLE, CL_TRUE))
        return "it is not available";
    if (denies(self, CL_DEVICE_COMPILER_AVAILABLE, CL_TRUE))
        return "it has no compiler";
    if (denies(self, CL_DEVICE_ENDIAN_LITTLE, CL_TRUE))
        return "it is big-endian";
    if (strcmp(ask_text(self, CL_DEVICE_PROFILE), "EMBEDDED_PROFILE") == 0 &&
        !strstr(extensions, "cles_khr_int64"))
        return "it has the embedded profile, without 64-bit integers";
    if (denies(self, CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_INF_NAN))
        return "it has no infinities or NaNs";
    if (denies(self, CL_DEVICE_MAX_PARAMETER_SIZE, ~UINT64_C(1023))) /* the full profile's least */
        return "its kernels take under 1024 bytes of arguments";
    return "";
}

static acl_gpu describe(survey *self, cl_platform_id platform)
{
    const char *extensions = ask_text(self, CL_DEVICE_EXTENSIONS);
    acl_gpu gpu = {
        .index = (int)self->devices.count,
        .is_cpu = ask(self, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU,
        .vendor = vendor_of(ask_text(self, CL_DEVICE_VENDOR)),
        .max_work_group = (size_t)ask_at_least_1(self, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .max_work_items = {1, 1, 1},
        .local_bytes = (size_t)ask(self, CL_DEVICE_LOCAL_MEM_SIZE),
        .local_is_fast = ask(self, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL,
        .memory_bytes = ask(self, CL_DEVICE_GLOBAL_MEM_SIZE),
        .max_buffer_bytes = ask(self, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .has_half_arithmetic = strstr(extensions, "cl_khr_fp16"),
        .has_doubles = strstr(extensions, "cl_khr_fp64"),
        .rounds_to_zero = denies(self, CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_ROUND_TO_NEAREST),
    };
    /* A driver that does not know the count may give 9,999. Costs then assume the least. */
    const uint64_t units = ask_at_least_1(self, CL_DEVICE_MAX_COMPUTE_UNITS);
    gpu.compute_units = units <= (uint64_t)vendors[gpu.vendor].most_units ? (int)units : 1;
    size_t items[16];
    if (inquire(self, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof items, items, NULL))
        memcpy(gpu.max_work_items, items, sizeof gpu.max_work_items);
    if (strstr(extensions, "cl_khr_image2d_from_buffer") && ask(self, CL_DEVICE_IMAGE_SUPPORT)) {
        gpu.image_pitch_alignment = (size_t)ask(self, IMAGE_PITCH_ALIGNMENT);
        gpu.max_image_width = (size_t)ask(self, CL_DEVICE_IMAGE2D_MAX_WIDTH);
        gpu.max_image_height = (size_t)ask(self, CL_DEVICE_IMAGE2D_MAX_HEIGHT);
    }

    const char *name = ask_text(self, CL_DEVICE_NAME);
    strncat(gpu.name, *name ? name : "an unnamed device", sizeof gpu.name - 1);
    strncat(gpu.version, ask_text(self, CL_DEVICE_VERSION), sizeof gpu.version - 1);
    strncat(gpu.shortfall, shortfall_of(self, gpu.version, extensions), sizeof gpu.shortfall - 1);
    strncat(gpu.driver, ask_text(self, CL_DRIVER_VERSION), sizeof gpu.driver - 1);
    answered(self,
             acl_cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof gpu.platform - 1,
                                    gpu.platform, NULL),
             CL_INVALID_VALUE, "clGetPlatformInfo");
    estimate_rates(self, &gpu);
    return gpu;
}

/* A platform or a device that fails is left out, so that it does not take the others with it. */
static void survey_platform(survey *self, cl_platform_id platform)
{
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    if (!answered(self,
                  acl_cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count),
                  CL_DEVICE_NOT_FOUND, "clGetDeviceIDs"))
        return;
    for (cl_uint i = 0; i < ACL_MIN(count, (cl_uint)MOST_DEVICES); i++) {
        const size_t failures = self->failures;
        self->asked = ids[i];
        const found device = {platform, ids[i], describe(self, platform)};
        if (self->failures == failures)
            ACL_PUSH(self->arena, self->devices, device);
    }
}

static survey take_survey(acl_arena *arena)
{
    const char *drivers = "the GPU's OpenCL driver, or pocl-opencl-icd to run on the processor";
    survey self = {arena};
    if (!acl_cl_load()) {
        self.why =
            acl_phrase_of("there is no libOpenCL.so.1; install an ICD loader (ocl-icd-libopencl1), "
                          "and %s",
                          drivers);
        return self;
    }
    if (!acl_cl_is_usable()) {
        self.failures++;
        self.why = acl_phrase_of(
            "OpenCL was loaded before this process forked, and does not survive that");
        return self;
    }
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    if (!answered(&self, acl_cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &count),
                  PLATFORM_NOT_FOUND, "clGetPlatformIDs"))
        count = 0;
    for (cl_uint i = 0; i < ACL_MIN(count, (cl_uint)MOST_PLATFORMS); i++)
        survey_platform(&self, platforms[i]);
    if (self.failures == 0)
        self.why = acl_phrase_of("there is no OpenCL %s; install %s", count ? "device" : "platform",
                                 drivers);
    return self;
}

/* Changes when other devices may have come or gone: with the loader's and the drivers' variables,
 * the installed drivers and libraries, the device files, and this structure. */
static uint64_t system_key(void)
{
    static const char *const prefixes[] = {"OCL_",  "OPENCL_", "POCL_",    "CUDA_",
                                           "ROCR_", "GPU_",    "RUSTICL_", "LD_"};
    uint64_t hash = acl_hash(sizeof(acl_gpu), PACKAGE_VERSION, sizeof PACKAGE_VERSION);
    const char *drivers = getenv("OCL_ICD_VENDORS");
    return acl_host_drivers_hash(hash, prefixes, ACL_COUNT(prefixes),
                                 drivers ? drivers : "/etc/OpenCL/vendors");
}

acl_gpus acl_cl_list(acl_arena *arena, acl_phrase *why)
{
    uint64_t key = system_key(); /* before drivers set variables of their own */
    const survey all = take_survey(arena);
    *why = all.why;
    acl_gpus gpus = {0};
    for (size_t i = 0; i < all.devices.count; i++)
        ACL_PUSH(arena, gpus, all.devices.items[i].gpu);
    if (all.failures == 0) /* or else it may not be the whole truth */
        acl_cache_store(
            arena, "devices", key,
            (acl_bytes){(const unsigned char *)gpus.items, gpus.count * sizeof(acl_gpu)});
    return gpus;
}

bool acl_cl_recall(acl_arena *arena, acl_gpus *gpus)
{
    acl_bytes kept;
    if (!acl_cache_load(arena, "devices", system_key(), &kept))
        return false;
    size_t count = kept.size / sizeof(acl_gpu);
    *gpus = (acl_gpus){acl_duplicate(arena, kept.data, count, sizeof(acl_gpu)), count, count};
    return true;
}

/* The device is asked, since some compilers define the macros of extensions that it lacks. */
static const char *dot_option(survey *self, const acl_device *device)
{
    const char *extensions = ask_text(self, CL_DEVICE_EXTENSIONS);
    if (strcmp(device->gpu.platform, "NVIDIA CUDA") == 0 &&
        10 * ask(self, NVIDIA_MAJOR) + ask(self, NVIDIA_MINOR) >= 61)
        return " -DHAS_DP4A";
    if (strstr(extensions, "cl_arm_integer_dot_product_accumulate_int8"))
        return " -DHAS_ARM_DOT_ACC";
    if (strstr(extensions, "cl_arm_integer_dot_product_int8"))
        return " -DHAS_ARM_DOT";
    return strstr(extensions, "cl_khr_integer_dot_product") ? " -DHAS_KHR_DOT" : "";
}

/* Of a device that has its context. */
static acl_device *finish_opening(acl_device *device, const char *const *tuning, acl_report *report)
{
    acl_arena *arena = device->arena;
    cl_int status;
    device->set_up_queue =
        acl_cl_own_queue(arena, acl_cl.CreateCommandQueue(device->context, device->id, 0, &status));
    if (!acl_cl_succeeded(status, "clCreateCommandQueue", report))
        return NULL;
    return !tuning || acl_cl_tuning_read(arena, *tuning, &device->gpu, &device->tuned, report)
               ? device
               : NULL;
}

acl_device *acl_cl_open(acl_arena *arena, const acl_gpu *gpu, const char *tuning,
                        acl_report *report)
{
    survey all = take_survey(arena);
    const size_t count = all.devices.count, failures = all.failures;
    const found *at = (size_t)gpu->index < count ? &all.devices.items[gpu->index] : NULL;
    if (!at || strcmp(at->gpu.name, gpu->name) != 0) {
        const bool has_cause = count == 0 || failures > 0;
        acl_report_failure(report, ACL_DEVICE_ERROR, ACL_NOWHERE, "%s is no longer there%s%s",
                           gpu->name, has_cause ? ": " : "", has_cause ? all.why.text : "");
        return NULL;
    }

    acl_device *device = ACL_NEW(arena, acl_device);
    *device = (acl_device){arena, at->gpu, at->id};
    all.asked = at->id;
    device->divides_exactly =
        ask(&all, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    device->dot_option = dot_option(&all, device);
    if (all.failures > failures) {
        acl_report_failure(report, ACL_DEVICE_ERROR, ACL_NOWHERE, "%s", all.why.text);
        return NULL;
    }
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)at->platform, 0};
    cl_int status;
    device->context = acl_cl_own_context(
        arena, acl_cl.CreateContext(properties, 1, &device->id, NULL, NULL, &status));
    if (!acl_cl_succeeded(status, "clCreateContext", report))
        return NULL;
    return finish_opening(device, &tuning, report);
}

/* Nothing of the original is written, so several threads may share it at once. */
acl_device *acl_cl_share(acl_arena *arena, const acl_device *original, const char *const *tuning,
                         acl_report *report)
{
    if (!acl_cl_is_usable()) {
        acl_report_failure(report, ACL_DEVICE_ERROR, ACL_NOWHERE,
                           "%s was opened before a fork(), and cannot be used in the child",
                           original->gpu.name);
        return NULL;
    }
    acl_device *device = ACL_NEW(arena, acl_device);
    *device = (acl_device){arena, original->gpu, original->id, original->divides_exactly,
                           acl_format(arena, "%s", original->dot_option)};
    if (!ACL_CL_CALL(report, RetainContext, original->context))
        return NULL;
    device->context = acl_cl_own_context(arena, original->context);
    for (size_t i = 0; i < original->programs.capacity; i++) {
        const acl_map_entry *entry = &original->programs.entries[i];
        if (!entry->value)
            continue;
        if (!ACL_CL_CALL(report, RetainProgram, entry->value))
            return NULL;
        cl_program program = acl_cl_own_program(arena, entry->value);
        acl_map_put(arena, &device->programs, acl_format(arena, "%s", entry->key), program);
    }
    for (size_t i = 0; !tuning && i < original->tuned.capacity; i++) {
        const acl_map_entry *entry = &original->tuned.entries[i];
        if (entry->value)
            acl_map_put(arena, &device->tuned, acl_format(arena, "%s", entry->key),
                        acl_format(arena, "%s", (const char *)entry->value));
    }
    return finish_opening(device, tuning, report);
}

const char *acl_cl_tuned(acl_arena *arena, const acl_device *device, const acl_node *node)
{
    if (device->tuned.count == 0)
        return NULL;
    return acl_map_get(&device->tuned, acl_cl_signature(arena, node));
}
