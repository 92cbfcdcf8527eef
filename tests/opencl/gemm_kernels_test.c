/* The GEMM family's kernels on a device: every size of block and every flag, on awkward shapes.
 * ACL_TEST_SEED deals them into other configurations. */

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "backends/opencl/runtime/driver.h"
#include "base/random.h"
#include "tests/support/device.h"
#include "tests/tools/opencl.h"
#include "tools/tune/gemm_trial.h"

/* Enough for each m0. Every configuration is a program to build, so there are no more. */
enum { CONFIGURATIONS = 8, SHAPES = 4, PITCH = 16 };

static acl_target target;
static acl_prepare_context context;
static acl_random dealer;

static void open_device(void)
{
    const char *seed = getenv("ACL_TEST_SEED");
    dealer.state = seed ? strtoull(seed, NULL, 10) : 1;
    context = (acl_prepare_context){acl_arena_create(), &target, NULL, acl_report_create()};
    acl_phrase why;
    const acl_gpus gpus = acl_driver_opencl.list(context.arena, &why);
    if (gpus.count == 0)
        skip_without_device(why.text);
    target.gpu = gpus.items[0];
    context.device = acl_driver_opencl.open(context.arena, &target.gpu, NULL, context.report);
    cr_assert_not_null(context.device);
}

static void close_device(void)
{
    acl_arena_destroy(context.arena);
    acl_report_destroy(context.report);
    tool_leave_scratch();
}

TestSuite(gemm_kernels, .init = tool_enter_opencl_scratch, .fini = close_device);

static int roll(int low, int high)
{
    return (int)acl_random_int(&dealer, low, high);
}

static void check(const acl_cl_gemm_config *config, const tune_problem *problem)
{
    acl_prepare_context brief = context;
    brief.arena = acl_arena_child(context.arena);
    const char *text = acl_cl_gemm_text(brief.arena, config);
    const acl_cl_gemm gemm = tune_gemm_of(problem);
    const char *rule = acl_cl_gemm_rule_on(config, &gemm, &target.gpu);
    cr_assert_null(rule, "'%s': %s", text, rule);
    acl_cl_trial trial;
    const acl_cl_outcome outcome =
        tune_gemm_run(&trial, &brief, problem, tune_gemm_operands(brief.arena, problem), text);
    cr_expect_eq(outcome, ACL_CL_READY, "'%s' on %dx%dx%d: %s", text, (int)problem->m,
                 (int)problem->n, (int)problem->k,
                 acl_report_count(brief.report) ? acl_report_diagnostic(brief.report, 0)->text
                                                : "it does not fit");
    acl_report_clear(brief.report);
    acl_arena_destroy(brief.arena);
}

/* A configuration's shapes are all aligned or all not, so that they share one program. The first
 * is smaller than a block. */
static void check_shapes(const acl_cl_gemm_config *config, int turn, bool images_are_copies)
{
    const bool is_aligned = turn % 3 == 0;
    tune_problem problem = {turn % 4 == 3 ? ACL_F16 : ACL_F32, .rhs_is_n_by_k = roll(0, 1),
                            .rhs_is_constant = roll(0, 1) || images_are_copies};
    for (int shape = 0; shape < SHAPES; shape++) {
        problem.m = shape ? roll(9, 70) : 1;
        problem.n = shape ? roll(17, 70) : 1;
        problem.k = 4 * (shape ? roll(1, 20) : 0) + (is_aligned ? 4 : roll(1, 3));
        problem.n = is_aligned ? acl_round_up(problem.n, 4) : problem.n;
        problem.batches = shape == 2 ? 3 : 1;
        problem.alpha = shape % 2 ? -0.75 : 1;
        problem.beta = shape > 1 ? 2.5 : 0;
        check(config, &problem);
    }
}

/* Counts through the values of each setting, from starts that the seed picks. */
static acl_cl_gemm_config deal(acl_cl_gemm_kernel kernel, int turn, const int starts[2])
{
    static const int widths[] = {2, 3, 4, 8, 16};
    return (acl_cl_gemm_config){.kernel = kernel,
                                .m0 = 1 + turn,
                                .n0 = widths[(starts[0] + turn) % 5],
                                .k0 = widths[(starts[1] + 2 * turn) % 5],
                                .v0 = 1,
                                .h0 = 1,
                                .split = 1,
                                .group = 16};
}

static void reshape_sides(acl_cl_gemm_config *config, int turn)
{
    config->h0 = roll(2, 5);
    config->rhs_interleave = turn / 2 % 2;
    config->rhs_transpose = turn % 2;
    if (config->kernel != ACL_CL_GEMM_RESHAPED)
        return;
    config->m0 = (int[]){2, 5, 3, 6, 4, 7, 8, 4}[turn];
    config->v0 = roll(2, 3);
    config->lhs_interleave = turn / 4;
    config->lhs_transpose = !config->rhs_transpose;
}

static void check_kernel(acl_cl_gemm_kernel kernel, void (*adapt)(acl_cl_gemm_config *, int turn))
{
    open_device();
    const int starts[] = {roll(0, 4), roll(0, 4)};
    for (int turn = 0; turn < CONFIGURATIONS; turn++) {
        acl_cl_gemm_config config = deal(kernel, turn, starts);
        if (adapt)
            adapt(&config, turn);
        check_shapes(&config, turn, false);
    }
}

Test(gemm_kernels, native_is_right)
{
    check_kernel(ACL_CL_GEMM_NATIVE, NULL);
}

Test(gemm_kernels, reshaped_is_right)
{
    check_kernel(ACL_CL_GEMM_RESHAPED, reshape_sides);
}

Test(gemm_kernels, reshaped_only_rhs_is_right)
{
    check_kernel(ACL_CL_GEMM_RESHAPED_ONLY_RHS, reshape_sides);
}

static void shape_vector(acl_cl_gemm_config *config, int turn)
{
    config->v0 = 1 + turn;
    config->h0 = roll(1, 3);
    config->group = 0;
}

Test(gemm_kernels, vector_is_right)
{
    check_kernel(ACL_CL_GEMM_VECTOR, shape_vector);
}

static void shape_tile(acl_cl_gemm_config *config, int turn)
{
    *config = (acl_cl_gemm_config){ACL_CL_GEMM_TILED,
                                   .m0 = 4 << turn % 2,
                                   .n0 = 4 << turn % 3,
                                   .k0 = 4 << turn / 3,
                                   .v0 = turn < 2 ? 4 << turn : roll(1, 5),
                                   .h0 = turn < 2 ? 16 >> turn : roll(1, 5),
                                   .split = 1 + turn / 2};
}

Test(gemm_kernels, tiled_is_right)
{
    check_kernel(ACL_CL_GEMM_TILED, shape_tile);
}

static __typeof__(&clCreateImage) create_image;

/* For devices that cannot make an image of a buffer. A copy will do for a constant RHS. */
static cl_mem copy_into_image(cl_context owner, cl_mem_flags flags, const cl_image_format *format,
                              const cl_image_desc *desc, void *host, cl_int *status)
{
    const size_t pixel = format->image_channel_data_type == CL_FLOAT ? 16 : 8;
    const size_t bytes = desc->image_row_pitch * desc->image_height;
    cr_expect_eq(desc->image_row_pitch % (PITCH * pixel), 0);
    host = acl_allocate(context.arena, bytes, 1);
    cr_assert_eq(acl_cl.EnqueueReadBuffer(context.device->set_up_queue, desc->buffer, CL_TRUE, 0,
                                          bytes, host, 0, NULL, NULL),
                 CL_SUCCESS);
    cl_image_desc copy = *desc;
    copy.buffer = NULL;
    copy.image_row_pitch = 0; /* Oclgrind ignores it, so the rows are closed up here */
    const size_t row_bytes = desc->image_width * pixel;
    for (size_t row = 0; row < desc->image_height; row++)
        memmove((char *)host + row * row_bytes, (char *)host + row * desc->image_row_pitch,
                row_bytes);
    return create_image(owner, flags | CL_MEM_COPY_HOST_PTR, format, &copy, host, status);
}

Test(gemm_kernels, an_rhs_in_an_image_is_right)
{
    open_device();
    const bool copies = target.gpu.image_pitch_alignment == 0;
    if (copies) {
        cr_log_info("%s makes no images of buffers, so they are copied", target.gpu.name);
        create_image = acl_cl.CreateImage;
        acl_cl.CreateImage = copy_into_image;
        target.gpu.image_pitch_alignment = PITCH;
        target.gpu.max_image_width = target.gpu.max_image_height = 2048;
    }
    const int starts[] = {roll(0, 4), roll(0, 4)};
    for (int turn = 0; turn < 6; turn++) {
        acl_cl_gemm_config config =
            deal(turn < 3 ? ACL_CL_GEMM_RESHAPED : ACL_CL_GEMM_RESHAPED_ONLY_RHS, turn, starts);
        reshape_sides(&config, turn);
        config.export_image = true;
        *(config.rhs_transpose ? &config.k0 : &config.n0) = 4 << turn % 3;
        check_shapes(&config, turn, copies);
    }
}
