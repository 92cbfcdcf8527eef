/* Times single nodes, on shapes from well-known networks. Their data is as warm as it fits. */

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "tests/cpu/harness.h"

#define CONV(settings, x, weights, filters)                                                        \
    "conv layout=nhwc activation=relu pad=half " settings " | f32[1," x "] const:f32[" filters     \
    "," weights "] const:f32[" filters "]"

#define LOWP(settings, x, weights, filters)                                                        \
    "conv layout=nhwc pad=half out=i8@0.5,-128 " settings " | i8[1," x                             \
    "]@0.02,-128 const:i8[" filters "," weights "]@0.01,0/0 within9000:const:i32[" filters "]"

const char *const bench_cases[] = {
    CONV("stride=2", "224,224,3", "3,7,7", "64"),
    CONV("stride=2", "224,224,3", "3,3,3", "32"),
    CONV("stride=1", "56,56,64", "64,3,3", "64"),
    CONV("stride=1", "28,28,128", "128,3,3", "128"),
    CONV("stride=1", "14,14,256", "256,3,3", "256"),
    CONV("stride=1", "7,7,512", "512,3,3", "512"),
    CONV("stride=2", "56,56,64", "64,3,3", "128"),
    CONV("stride=2", "14,14,256", "256,3,3", "512"),
    CONV("stride=1", "112,112,16", "16,1,1", "96"),
    CONV("stride=1", "56,56,144", "144,1,1", "24"),
    CONV("stride=1", "56,56,64", "64,1,1", "256"),
    CONV("stride=1", "28,28,58", "58,1,1", "58"),
    CONV("stride=1", "14,14,1024", "1024,1,1", "256"),
    CONV("stride=1", "7,7,512", "512,1,1", "2048"),
    CONV("groups=32", "56,56,128", "4,3,3", "128"),
    CONV("groups=32", "28,28,256", "8,3,3", "256"),
    CONV("groups=32", "14,14,512", "16,3,3", "512"),
    CONV("groups=32", "112,112,32", "1,3,3", "32"),
    CONV("groups=96 stride=2", "112,112,96", "1,3,3", "96"),
    CONV("groups=384", "14,14,384", "1,3,3", "384"),
    CONV("groups=672", "14,14,672", "1,5,5", "672"),
    CONV("groups=192", "28,28,192", "1,7,7", "192"),
    CONV("groups=672 dilation=2", "14,14,672", "1,5,5", "672"),
    LOWP("stride=2", "224,224,3", "3,3,3", "32"),
    LOWP("stride=1", "112,112,32", "32,1,1", "16"),
    LOWP("stride=1", "112,112,16", "16,1,1", "96"),
    LOWP("stride=1", "56,56,144", "144,1,1", "24"),
    LOWP("stride=1", "14,14,96", "96,1,1", "576"),
    LOWP("stride=1", "7,7,960", "960,1,1", "320"),
    LOWP("stride=1", "28,28,128", "128,3,3", "128"),
    LOWP("groups=32", "112,112,32", "1,3,3", "32"),
    LOWP("groups=96 stride=2", "112,112,96", "1,3,3", "96"),
    LOWP("groups=144", "56,56,144", "1,3,3", "144"),
    LOWP("groups=192", "28,28,192", "1,3,3", "192"),
    LOWP("groups=384", "14,14,384", "1,3,3", "384"),
    LOWP("groups=576 stride=2", "14,14,576", "1,3,3", "576"),
    LOWP("groups=960", "7,7,960", "1,3,3", "960"),
    LOWP("groups=672", "14,14,672", "1,5,5", "672"),
    LOWP("groups=480 dilation=4", "33,33,480", "1,3,3", "480"),
    "conv layout=nhwc pad=half out=u8@0.5,0 groups=144 | u8[1,56,56,144]@0.02,0 "
    "const:u8[144,1,3,3]@0.01,121",
    "conv_transpose layout=nhwc stride=2 | f32[1,64,64,128] const:f32[128,64,2,2] const:f32[64]",
    "conv_transpose layout=nhwc stride=2 pad=1 | f32[1,16,12,256] const:f32[256,256,4,4]",
    "conv_transpose layout=nhwc stride=2 pad=1 | f32[1,128,128,64] const:f32[64,3,4,4]",
    "resize scales=1,2,2,1 | f32[1,40,40,128]",
    "resize scales=1,2,2,1 mode=linear | f32[1,40,40,128]",
    "resize scales=1,1,2,2 | f32[1,128,40,40]",
    "resize scales=1,1,2,2 mode=linear | f32[1,128,40,40]",
    "resize scales=1,1,2,2 mode=cubic | f32[1,128,40,40]",
    "resize sizes=1,3,224,224 mode=linear | f32[1,3,480,640]",
    "lstm direction=bidirectional | f32[64,1,256] const:f32[2,1024,256] const:f32[2,1024,256]",
    "fully_connected | f32[1,2048] const:f32[1000,2048] const:f32[1000]",
    "fully_connected | f32[1,4096] const:f32[4096,4096] const:f32[4096]",
    "fully_connected activation=gelu | f32[197,384] const:f32[1536,384] const:f32[1536]",
    "matmul | f32[192,192] const:f32[192,192]",
    "matmul | f32[1024,1024] f32[1024,1024]",
    "matmul | f32[6,197,64] f32[6,64,197]",
    "matmul | f32[6,197,197] f32[6,197,64]",
    "max_pool layout=nhwc kernel=3 stride=2 pad=1 | f32[1,112,112,64]",
    "global_avg_pool layout=nhwc | f32[1,7,7,2048]",
    "add activation=relu | f32[1,56,56,64] f32[1,56,56,64]",
    "mul | f32[1,56,56,72] f32[1,1,1,72]",
    "sub | f32[1,224,224,3] f32[3]",
    "div | f32[25200,4] f32[25200,1]",
    "prelu | f32[1,56,56,64] f32[64]",
    "pow | f32[1,56,56,64] 2:f32[]",
    "pow | positive:f32[1,56,56,64] 2.2:f32[]",
    "greater | f32[1,56,56,64] f32[]",
    "where | bool[197,197] f32[6,197,197] f32[]",
    "cast to=f32 | u8[1,224,224,3]",
    "cast to=f16 | f32[1,56,56,64]",
    "erf | f32[1,56,56,64]",
    "mish | f32[1,56,56,64]",
    "silu | f32[1,56,56,64]",
    "gelu | f32[1,56,56,64]",
    "softmax axis=2 | f32[6,197,197]",
    "transpose perm=0,2,3,1 | f32[1,3,224,224]",
    "transpose perm=0,3,1,2 | f32[1,56,56,64]",
    "channel_shuffle groups=2 layout=nhwc | f32[1,28,28,116]",
    "depth_to_space block=2 mode=crd layout=nhwc | f32[1,56,56,64]",
    "slice starts=58 ends=116 axes=3 | f32[1,28,28,116]",
    "pad pads=0,1,1,0,0,1,1,0 | f32[1,56,56,64]",
    "gather axis=1 | f32[64,64,48] index:i64[64]",
    "concat axis=3 | f32[1,56,56,64] f32[1,56,56,64]",
    "attention heads=6 | f32[1,197,1152]",
    "layer_norm | f32[197,384] const:f32[384] const:f32[384]",
    "group_norm groups=32 layout=nhwc | f32[1,56,56,128] const:f32[128] const:f32[128]",
    "reduce_mean axes=2,3 | f32[1,256,28,28]",
    "arg_max axis=3 | f32[1,128,128,21]",
    NULL,
};

enum { LEAST_RUNS = 5, MILLISECONDS_EACH = 150 };

/* One thread is timed by its own clock, which stops while others have the processor. */
static double milliseconds(int threads)
{
    struct timespec now;
    clock_gettime(threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static double shortest_run(const trial *run, int threads)
{
    double shortest = INFINITY, spent = 0;
    for (int i = 0; i < LEAST_RUNS || spent < MILLISECONDS_EACH; i++) {
        const double start = milliseconds(threads);
        trial_run(run);
        const double time = milliseconds(threads) - start;
        shortest = fmin(shortest, time);
        spent += time;
    }
    return shortest;
}

bool bench_case(const char *text, const harness_options *options)
{
    acl_arena *arena = acl_arena_create();
    const test_node *test = case_build(arena, text, &(acl_random){options->seed});
    acl_target target = acl_target_host();
    target.threads = options->threads;
    target.features &= acl_isa_mask(highest_isa(options->isas));

    trial run;
    const bool is_ready = test && trial_prepare(&run, arena, test->node, &target, FENCE_BEFORE);
    if (is_ready) {
        const double time = shortest_run(&run, target.threads);
        const double flops = 2 * (double)test->node->multiply_adds;
        printf("%8.3f ms %7.1f %-8s %-19s %s\n", time,
               (flops > 0 ? flops : acl_node_traffic(test->node)) / time * 1e-6,
               flops > 0 ? "GFLOP/s" : "GB/s", run.kernel.algorithm, text);
    }
    acl_arena_destroy(arena);
    return is_ready;
}
