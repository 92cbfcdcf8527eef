/* The insides of the OpenCL driver, and the parts into which it is split. */

#ifndef ACL_BACKENDS_OPENCL_RUNTIME_DRIVER_H
#define ACL_BACKENDS_OPENCL_RUNTIME_DRIVER_H

#include "backends/opencl/opencl.h"
#include "backends/opencl/runtime/api.h"
#include "base/map.h"

struct acl_device {
    acl_arena *arena;
    acl_gpu gpu;
    cl_device_id id;
    bool divides_exactly;   /* if it is asked to; OpenCL allows an error of 2.5 ulp */
    const char *dot_option; /* tells int8_dots.cl which int8 dot product there is */
    cl_context context;
    cl_command_queue set_up_queue;
    acl_map programs;    /* by their sources and defines */
    acl_map unbuildable; /* likewise: why each failed */
    acl_map functions;   /* likewise, and by their names */
    acl_map tuned;       /* configurations by signature */
};

/* A kernel function of a program that is built. */
typedef struct acl_cl_function {
    const char *key, *name;
    cl_program program;
    size_t largest_group;
    cl_ulong local_bytes;
} acl_cl_function;

/* A launch plan on a device: a kernel's `state`. */
typedef struct acl_cl_installed {
    acl_cl_compiled compiled;
    uint64_t serial;
    size_t launch_count;
    acl_cl_launch *launches;           /* without the set-up ones */
    const acl_cl_function **functions; /* one for each */
    size_t owned_count;
    acl_cl_owned *owned; /* with the data of a reshape's tables, which each queue uploads itself */
    cl_mem *constants;   /* for each owned buffer; NULL for those, and for a private one */
    cl_mem *constant_operands; /* for each operand; NULL for others */
} acl_cl_installed;

/* Where the buffers of a launch are. */
typedef struct acl_cl_places {
    const acl_cl_installed *installed;
    cl_mem *owned;
    cl_mem arena, scratch;
    const int64_t *inputs, *outputs, *owned_offsets;
} acl_cl_places;

/* A kernel object, and the arguments that it was last given. A reshape changes few of those. */
typedef struct acl_cl_kernel_object {
    cl_kernel kernel;
    unsigned char *given; /* their bytes, in order; or NULL, to remember nothing */
    uint64_t known;       /* a bit for each of the first 64 */
    uint64_t allocations; /* of the process, by then: a new buffer may have an old one's handle */
} acl_cl_kernel_object;

/* devices.c */
acl_gpus acl_cl_list(acl_arena *arena, acl_phrase *why);
bool acl_cl_recall(acl_arena *arena, acl_gpus *gpus);
acl_device *acl_cl_open(acl_arena *arena, const acl_gpu *gpu, const char *tuning,
                        acl_report *report);
acl_device *acl_cl_share(acl_arena *arena, const acl_device *original, const char *const *tuning,
                         acl_report *report);

/* programs.c */
acl_cl_outcome acl_cl_find_function(acl_device *device, const acl_cl_launch *launch,
                                    acl_cl_building building, const acl_cl_function **function,
                                    acl_report *report);
cl_kernel acl_cl_create_kernel(acl_arena *arena, const acl_cl_function *function,
                               acl_report *report);

/* install.c */
/* With a copy of `data`, unless that is NULL. */
cl_mem acl_cl_allocate(acl_arena *arena, const acl_device *device, uint64_t bytes, const void *data,
                       acl_report *report);
/* The bytes that a kernel object remembers. */
size_t acl_cl_argument_bytes(const acl_cl_launch *launch);
/* Gives it all its arguments. */
bool acl_cl_bind(acl_arena *arena, const acl_device *device, acl_cl_kernel_object *object,
                 const acl_cl_launch *launch, const acl_cl_places *places, acl_report *report);
/* Gives it other places for the operands that are no constants, and for the results. */
bool acl_cl_aim(acl_cl_kernel_object *object, const acl_cl_launch *launch,
                const acl_cl_places *places, const acl_device_place *inputs,
                const acl_device_place *outputs, acl_report *report);
bool acl_cl_enqueue(cl_command_queue queue, cl_kernel kernel, const acl_cl_launch *launch,
                    cl_event *event, acl_report *report);

#endif
