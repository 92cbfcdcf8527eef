/* Opens the ICD loader, names its errors, and releases its objects. */

#include "backends/opencl/runtime/api.h"

#include <dlfcn.h>
#include <pthread.h>

acl_cl_functions acl_cl;

static bool is_loaded, is_forked; /* the second, in a child of the process that loaded it */

typedef void *symbol_finder(const char *name);

/* Pixel phones hand out their functions through one of their own, once they are enabled. */
static bool look_up(void *library, acl_cl_functions *functions)
{
    void (*enable)(void);
    symbol_finder *find;
    *(void **)&enable = dlsym(library, "enableOpenCL");
    *(void **)&find = dlsym(library, "loadOpenCLPointer");
    if (enable)
        enable();
    bool complete = true;
#define LOOK_UP(name)                                                                              \
    complete &= (*(void **)&functions->name =                                                      \
                     find ? find("cl" #name) : dlsym(library, "cl" #name)) != NULL;
    ACL_CL_FUNCTIONS(LOOK_UP)
    return complete;
}

static bool has_a_platform(const acl_cl_functions *functions)
{
    cl_uint count = 0;
    return functions->GetPlatformIDs(0, NULL, &count) == CL_SUCCESS && count > 0;
}

/* What the program has linked or preloaded comes first: that is how tracers and Oclgrind come in. A
 * runtime package has only the loader's numbered name, and Android's vendors only the other. Boards
 * often have a loader that knows nothing of the driver beside it, so the search goes on past one
 * without a platform. No library that was called is closed, as it may have started threads. */
static void load(void)
{
    static const char *const names[] = {
        NULL,           "libOpenCL.so.1", "libOpenCL.so",    "libOpenCL-pixel.so",
        "libmali.so.1", "libmali.so",     "libGLES_mali.so",
    };
    for (size_t i = 0; i < ACL_COUNT(names); i++) {
        void *library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
        acl_cl_functions functions;
        if (!library || !look_up(library, &functions))
            continue;
        const bool will_do = !names[i] || has_a_platform(&functions);
        if (will_do || !is_loaded)
            acl_cl = functions;
        is_loaded = true;
        if (will_do)
            return;
    }
}

static void note_fork(void)
{
    is_forked = is_loaded;
}

/* Each command asks whether this is a child, and getpid() is a system call. */
__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

bool acl_cl_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded;
}

bool acl_cl_is_usable(void)
{
    return is_loaded && !is_forked;
}

bool acl_cl_require_usable(acl_report *report)
{
    return acl_cl_is_usable() || acl_report_failure(report, ACL_DEVICE_ERROR, ACL_NOWHERE,
                                                    "OpenCL does not survive a fork");
}

#define NAMED(status) [-(status)] = #status

static const char *const status_names[] = {
    NAMED(CL_DEVICE_NOT_FOUND),
    NAMED(CL_DEVICE_NOT_AVAILABLE),
    NAMED(CL_COMPILER_NOT_AVAILABLE),
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED(CL_OUT_OF_RESOURCES),
    NAMED(CL_OUT_OF_HOST_MEMORY),
    NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
    NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    NAMED(CL_BUILD_PROGRAM_FAILURE),
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED(CL_INVALID_VALUE),
    NAMED(CL_INVALID_PLATFORM),
    NAMED(CL_INVALID_DEVICE),
    NAMED(CL_INVALID_CONTEXT),
    NAMED(CL_INVALID_QUEUE_PROPERTIES),
    NAMED(CL_INVALID_COMMAND_QUEUE),
    NAMED(CL_INVALID_HOST_PTR),
    NAMED(CL_INVALID_MEM_OBJECT),
    NAMED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    NAMED(CL_INVALID_IMAGE_SIZE),
    NAMED(CL_INVALID_BINARY),
    NAMED(CL_INVALID_BUILD_OPTIONS),
    NAMED(CL_INVALID_PROGRAM),
    NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    NAMED(CL_INVALID_KERNEL_NAME),
    NAMED(CL_INVALID_KERNEL_DEFINITION),
    NAMED(CL_INVALID_KERNEL),
    NAMED(CL_INVALID_ARG_INDEX),
    NAMED(CL_INVALID_ARG_VALUE),
    NAMED(CL_INVALID_ARG_SIZE),
    NAMED(CL_INVALID_KERNEL_ARGS),
    NAMED(CL_INVALID_WORK_DIMENSION),
    NAMED(CL_INVALID_WORK_GROUP_SIZE),
    NAMED(CL_INVALID_WORK_ITEM_SIZE),
    NAMED(CL_INVALID_EVENT),
    NAMED(CL_INVALID_OPERATION),
    NAMED(CL_INVALID_BUFFER_SIZE),
    NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    NAMED(CL_INVALID_PROPERTY),
    NAMED(CL_INVALID_IMAGE_DESCRIPTOR),
};

acl_phrase acl_cl_failure(cl_int status, const char *function)
{
    const char *name =
        status < 0 && status > -(int)ACL_COUNT(status_names) ? status_names[-status] : NULL;
    return acl_phrase_of("%s failed with %s (%d)", function, name ? name : "the driver's own error",
                         (int)status);
}

bool acl_cl_succeeded(cl_int status, const char *function, acl_report *report)
{
    return status == CL_SUCCESS || acl_report_failure(report, ACL_DEVICE_ERROR, ACL_NOWHERE, "%s",
                                                      acl_cl_failure(status, function).text);
}

#define OWNER(noun, type, function)                                                                \
    static void release_##noun(void *object)                                                       \
    {                                                                                              \
        if (acl_cl_is_usable())                                                                    \
            acl_cl.function(object);                                                               \
    }                                                                                              \
    type acl_cl_own_##noun(acl_arena *arena, type object)                                          \
    {                                                                                              \
        if (object)                                                                                \
            acl_arena_defer(arena, release_##noun, object);                                        \
        return object;                                                                             \
    }

OWNER(context, cl_context, ReleaseContext)
OWNER(queue, cl_command_queue, ReleaseCommandQueue)
OWNER(program, cl_program, ReleaseProgram)
OWNER(kernel, cl_kernel, ReleaseKernel)
OWNER(memory, cl_mem, ReleaseMemObject)
