/* Launch plans: how a node runs on a device, as launches of kernels and the buffers between them.
 *
 * An algorithm proposes configurations, such as "plain group=64", and composes a launch
 * plan for any of them. A run takes the tuned one, or else the first that fits the device. acl-tune
 * times them all, and the kernel checks hold each against the reference.
 *
 * A reshape builds no program. So a node whose shapes vary keeps a few spare configurations, which
 * read the same packed weights, and has each of those built in its general form too. */

#ifndef ACL_BACKENDS_OPENCL_RUNTIME_LAUNCH_PLAN_H
#define ACL_BACKENDS_OPENCL_RUNTIME_LAUNCH_PLAN_H

#include "backend/strips.h"
#include "ops/common/activation.h"

typedef enum acl_cl_buffer_kind {
    ACL_CL_ABSENT, /* a null pointer in the kernel */
    ACL_CL_OPERAND,
    ACL_CL_RESULT,
    ACL_CL_SCRATCH,
    ACL_CL_OWNED,
} acl_cl_buffer_kind;

/* Each starts at a multiple of 64 bytes, so whole vectors may be loaded through a cast pointer. */
typedef struct acl_cl_buffer {
    acl_cl_buffer_kind kind;
    size_t index; /* of the operand, result or owned buffer; for scratch, its offset */
} acl_cl_buffer;

typedef struct acl_cl_owned {
    size_t bytes;
    const void *data; /* or NULL, if launches fill it */
    bool is_constant; /* clones share it, and only set-up launches write to it */
    bool is_strips; /* a constant that the host packs, and that any step on those weights shares */
} acl_cl_owned;

typedef struct acl_cl_image_shape {
    size_t width, height, row_bytes; /* in pixels of 4 elements; a width of 0 means no image */
    acl_type type;                   /* f32 or f16 */
} acl_cl_image_shape;

typedef struct acl_cl_argument {
    const void *bytes; /* passed by value; or NULL, for a buffer or an image of one */
    size_t size;
    acl_cl_buffer buffer;
    acl_cl_image_shape image;
} acl_cl_argument;

typedef struct acl_cl_launch {
    acl_arena *arena;
    const char *sources; /* names of .cl files, without their ending: "activation conv" */
    const char *kernel;
    const char *defines; /* with `sources`, they make a program, which takes a second to build */
    size_t items[3];     /* work-items; they are rounded up to whole work-groups */
    size_t group[3];
    bool is_f64;    /* its `real` is a double */
    bool is_set_up; /* it runs once, while preparing, on constants alone */
    /* It only copies the first operand to the start of the first result, so it is left out where
     * those are one. */
    bool copies_operand;
    ACL_LIST(acl_cl_argument) arguments;
} acl_cl_launch;

typedef enum acl_cl_building {
    ACL_CL_BUILDS_AS_NEEDED,
    ACL_CL_BUILDS_NOTHING, /* it does not fit unless its programs are there */
} acl_cl_building;

typedef struct acl_cl_launch_plan {
    acl_arena *arena; /* lasts until the launch plan is installed: the place for repacked weights */
    const acl_gpu *gpu;
    const acl_node *node;
    const char *configuration;
    ACL_LIST(acl_cl_launch *) launches;
    ACL_LIST(acl_cl_owned) owned;
    size_t scratch_bytes;
    struct acl_packing *packing; /* through which its constants are shared, or NULL */
    const char *compiled;        /* the configuration that has packed those already, or NULL */
    acl_strip_layout strips;     /* of the node's weights, if it has units */
    acl_pool *pool;              /* to pack those; or NULL */
    acl_cl_building building;
    /* Its defines must hold at all the sizes that the node can have, and its launches, of which
     * some may be empty, must name every program that those need. */
    bool is_general;
} acl_cl_launch_plan;

typedef ACL_LIST(const char *) acl_cl_configurations;

typedef struct acl_cl_proposals {
    acl_arena *arena;
    acl_cl_configurations list;
    /* At a reshape: the compiled configuration and its spares. An algorithm with many to rank may
     * then propose only the best of these, with any options that need no other program. */
    acl_cl_configurations kept;
    acl_strip_layout strips; /* as a launch plan's */
} acl_cl_proposals;

enum { ACL_CL_LEAST_GROUP = 16 };

typedef struct acl_cl_algorithm {
    /* As a back end's. Tensors of 2^30 elements or more have been refused already. NULL will take
     * every node. */
    const char *(*refusal)(const acl_node *node);
    /* The best guess comes first, and one of them must do with work-groups of ACL_CL_LEAST_GROUP
     * and 16 KiB of local memory. NULL proposes "plain" with each size of work-group. */
    void (*propose)(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals);
    /* It is given only configurations that were proposed for the node, and spares. */
    void (*compose)(acl_cl_launch_plan *plan, const acl_node *node);
    /* Optional. What to keep beside `compiled`, for sizes that are far from the node's own. */
    void (*propose_spares)(const acl_node *node, const acl_gpu *gpu, const char *compiled,
                           acl_cl_proposals *proposals);
    /* Optional, and pure. The seconds that it takes beyond one launch and its roofline: for further
     * launches, and for steps that wait for each other. */
    double (*extra_cost)(const acl_node *node, const acl_gpu *gpu);
} acl_cl_algorithm;

/* A build without OpenCL only gives verdicts, for `acl-check --target`, so it links no more. */
#ifndef ACL_HAS_OPENCL
#define ACL_HAS_OPENCL 1
#endif
#define ACL_CL_ALGORITHM_WITH_COST(name, refusal, propose, compose, propose_spares, extra_cost)    \
    const acl_cl_algorithm acl_cl_algorithm_##name = {                                             \
        refusal, ACL_HAS_OPENCL ? (propose) : NULL, ACL_HAS_OPENCL ? (compose) : NULL,             \
        ACL_HAS_OPENCL ? (propose_spares) : NULL, extra_cost}
#define ACL_CL_ALGORITHM_WITH_SPARES(name, refusal, propose, compose, propose_spares)              \
    ACL_CL_ALGORITHM_WITH_COST(name, refusal, propose, compose, propose_spares, NULL)
#define ACL_CL_ALGORITHM(name, refusal, propose, compose)                                          \
    ACL_CL_ALGORITHM_WITH_SPARES(name, refusal, propose, compose, NULL)

/* ---- Text, without printf, on which a reshape would spend most of its time ---- */

#define ACL_CL_JOIN(arena, ...) acl_cl_join(arena, (const char *const[]){__VA_ARGS__, NULL})
const char *acl_cl_join(acl_arena *arena, const char *const *parts);
/* `text`, `separator`, and then KEY=NUMBER. */
const char *acl_cl_append(acl_arena *arena, const char *text, const char *separator,
                          const char *key, uint64_t number);

/* ---- Configurations: a name, and then KEY=NUMBER words ---- */

void acl_cl_propose(acl_cl_proposals *proposals, const char *format, ...) ACL_PRINTF(2, 3);
/* The same with each "group=N" that the device allows, for plans that use acl_cl_spread(). */
void acl_cl_propose_groups(acl_cl_proposals *proposals, const acl_gpu *gpu, const char *name);
/* Moves a configuration, which may be NULL, to place `first`, if it is among those from there on.
 */
void acl_cl_prefer(acl_cl_proposals *proposals, size_t first, const char *configuration);
bool acl_cl_is_named(const char *configuration, const char *name);
int acl_cl_option(const char *configuration, const char *key, int fallback);

/* ---- Buffers ---- */

/* Absent if the node lacks it. A constant one is uploaded as it is. */
acl_cl_buffer acl_cl_operand(const acl_node *node, size_t index);
acl_cl_buffer acl_cl_result(const acl_node *node, size_t index);
/* For this node's launches alone, within one run. */
acl_cl_buffer acl_cl_scratch(acl_cl_launch_plan *plan, uint64_t bytes);
/* With a copy of `data`; or if that is NULL, for set-up launches to fill. */
acl_cl_buffer acl_cl_constant(acl_cl_launch_plan *plan, const void *data, uint64_t bytes);
/* The node's weights, in the launch plan's `strips`. */
acl_cl_buffer acl_cl_strips(acl_cl_launch_plan *plan);
/* For an operand in another layout: a constant if the operand is one, and otherwise scratch. */
acl_cl_buffer acl_cl_packed(acl_cl_launch_plan *plan, bool is_constant, uint64_t bytes);
/* Like scratch, but it can be an image, and it starts as zeros and lasts from run to run. */
acl_cl_buffer acl_cl_private(acl_cl_launch_plan *plan, uint64_t bytes);

/* ---- Launches ---- */

/* `type` becomes the kernel's `element`, and decides its `real`; see common.cl. */
acl_cl_launch *acl_cl_add_launch(acl_cl_launch_plan *plan, const char *sources, const char *kernel,
                                 acl_type type);
void acl_cl_define(acl_cl_launch *launch, const char *name, int64_t value);
/* For a kernel with unrolled tiles around a barrier, which a processor's compiler takes minutes
 * over. */
void acl_cl_roll_on_processors(const acl_cl_launch_plan *plan, acl_cl_launch *launch);

/* A kernel that needs work-groups of exactly `width` by `height` work-items, and x by y by z of
 * them. */
void acl_cl_tile(acl_cl_launch *launch, int64_t width, int64_t height, int64_t x, int64_t y,
                 int64_t z);
/* A kernel whose work-items are independent, and which returns at once from those past these
 * counts. The work-groups have as many work-items as the configuration's "group" says, along the
 * first axes. */
void acl_cl_spread(const acl_cl_launch_plan *plan, acl_cl_launch *launch, int64_t x, int64_t y,
                   int64_t z);

/* Arguments, in the kernel's order. A buffer is a kernel's READS() or WRITES(). */
void acl_cl_pass_buffer(acl_cl_launch *launch, acl_cl_buffer buffer);
void acl_cl_pass_image(acl_cl_launch *launch, acl_cl_buffer owned, acl_cl_image_shape shape);
void acl_cl_pass_int(acl_cl_launch *launch, int64_t value);
void acl_cl_pass_float(acl_cl_launch *launch, double value);
void acl_cl_pass_real(acl_cl_launch *launch, double value);
/* One argument made of ints, such as an int4. */
#define ACL_CL_PASS_INTS(launch, ...)                                                              \
    acl_cl_pass_ints(launch, (const int64_t[]){__VA_ARGS__},                                       \
                     ACL_COUNT(((const int64_t[]){__VA_ARGS__})))
void acl_cl_pass_ints(acl_cl_launch *launch, const int64_t *values, size_t count);
/* Any other vector, or a structure of ints and floats. */
void acl_cl_pass_bytes(acl_cl_launch *launch, const void *bytes, size_t size);
/* The ACTIVATION of activation.cl. */
void acl_cl_pass_activation(acl_cl_launch *launch, acl_activation activation);
/* A `divisor`, by which a kernel divides with one multiplication. It is from 1 to 2^31 - 1. */
void acl_cl_pass_divisor(acl_cl_launch *launch, int64_t value);

/* The same for a table or a structure, in which it is aligned to its size. */
typedef struct acl_cl_divisor {
    uint32_t words[4];
} acl_cl_divisor;

acl_cl_divisor acl_cl_divisor_of(int64_t value);

/* For costs: a step of a loop that one work-item takes alone, which waits for memory. */
#define ACL_CL_SERIAL_STEP_SECONDS 200e-9

/* For refusals: NULL if the first `count` operands that are there, and the first result, are all
 * f32 or all f16. */
const char *acl_cl_unless_floats(const acl_node *node, size_t count);
/* The same for all the operands. */
const char *acl_cl_unless_all_floats(const acl_node *node);
/* For a kernel that computes in `real`: they may be all f64 too. */
const char *acl_cl_unless_all_reals(const acl_node *node);

#endif
