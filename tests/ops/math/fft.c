/* fft: the reference against sums that can be done by hand, and the fast transform against it. */

#include <math.h>

#include "backends/cpu/fft/fft.h"
#include "base/element.h"
#include "base/random.h"
#include "tests/ops/expect.h"

TestSuite(op_fft, .fini = release_nodes);

#define SIGNAL "f32[4,1] = 1 2 3 4"
#define SPECTRUM "f32[4,2] = 10 0  -2 2  -2 0  -2 -2"
#define HALF_SPECTRUM "f32[3,2] = 10 0  -2 2  -2 0"

Test(op_fft, a_signal_goes_to_its_spectrum_and_back)
{
    gives("fft", "", SIGNAL, SPECTRUM);
    gives("fft", "onesided=true", SIGNAL, HALF_SPECTRUM);
    gives("fft", "inverse=true", SPECTRUM, "f32[4,2] = 1 0  2 0  3 0  4 0");
    gives("fft", "inverse=true onesided=true", HALF_SPECTRUM, SIGNAL);
    gives("fft", "", "f32[3,2] = 0 0  0 2  0 0", "f32[3,2] = 0 2  1.7320508 -1  -1.7320508 -1");
}

Test(op_fft, the_inverse_of_half_a_spectrum_is_real)
{
    gives("fft", "inverse=true onesided=true", "f32[3,2] = 10 7  -2 2  -2 nan", SIGNAL);
    gives("fft", "inverse=true onesided=true length=3", "f32[2,2] = 6 0  -1.5 0.8660254",
          "f32[3,1] = 1 2 3");
}

Test(op_fft, any_axis_is_cut_or_padded_to_the_length)
{
    gives("fft", "length=2", SIGNAL, "f32[2,2] = 3 0  -1 0");
    gives("fft", "length=4", "f16[2,1] = 1 2", "f16[4,2] = 3 0  1 -2  -1 0  1 2");
    gives("fft", "axis=0", "f32[2,2,1] = 1 2 4 8", "f32[2,2,2] = 5 0  10 0  -3 0  -6 0");
    gives("fft", "length=1", "f32[0,1] =", "f32[1,2] = 0 0");
}

Test(op_fft, refuses_what_is_no_signal)
{
    refuses("fft", "", "f32[2,8]", "must be 1, for real numbers, or 2");
    refuses("fft", "axis=-1", "f32[8,2]", "cannot be transformed");
    refuses("fft", "", "f32[2]", "must have rank 2 or more");
    refuses("fft", "inverse=true onesided=true", "f32[1,2]", "too short");
    refuses("fft", "length=0", "f32[8,2]", "length");
}

/* The error may be a few roundings of the largest result. The scratch starts as NaN. */
static void compare(acl_type type, const char *settings, acl_desc desc)
{
    acl_arena *arena = acl_arena_create();
    acl_random random = {1};
    desc.type = type;
    void *x = acl_allocate_buffer(arena, (uint64_t)acl_desc_bytes(&desc));
    for (int64_t i = 0; i < acl_desc_count(&desc); i++)
        acl_store(&desc, x, i, acl_random_float(&random, -1, 1));
    test_node *test = test_node_create(arena, "fft", settings);
    test_node_input(test, desc, x);
    cr_assert(test_node_check(test), "%s", test_node_error(test));
    const void *expected = test_node_evaluate(test);

    const acl_desc *result = acl_node_output(test->node, 0);
    const acl_fft_plan *plan = acl_plan_fft(arena, test->node->params, type);
    const size_t bytes = (size_t)acl_desc_bytes(result), room = (size_t)plan->scratch_bytes;
    void *y = memset(acl_allocate_buffer(arena, bytes), 0xFF, bytes);
    uint8_t *scratch = memset(acl_allocate_buffer(arena, room + 1), 0xFF, room);
    scratch[room] = 42;
    for (int64_t group = plan->groups - 1; group >= 0; group--)
        acl_run_fft(plan, x, y, scratch, group);

    double largest = 0;
    for (int64_t i = 0; i < acl_desc_count(result); i++)
        largest = fmax(largest, fabs(acl_load(result, expected, i)));
    int64_t wrong = 0;
    for (int64_t i = 0; i < acl_desc_count(result); i++)
        wrong += !(fabs(acl_load(result, y, i) - acl_load(result, expected, i)) <=
                   largest * (type == ACL_F32 ? 1e-6 : 2e-14));
    if (wrong > 0 || scratch[room] != 42)
        cr_assert_fail("%s of %s", settings, acl_desc_phrase(&desc).text);
    acl_arena_destroy(arena);
}

static void compare_all_kinds(int64_t length, int64_t outer, int64_t extent, int64_t inner)
{
    for (int kind = 0; kind < 16; kind++) {
        const acl_phrase settings =
            acl_phrase_of("axis=1 length=%d inverse=%s onesided=%s", (int)length,
                          kind & 1 ? "true" : "false", kind & 2 ? "true" : "false");
        compare(kind & 4 ? ACL_F64 : ACL_F32, settings.text,
                (acl_desc){.rank = 4, .shape = {outer, extent, inner, kind & 8 ? 2 : 1}});
    }
}

Test(op_fft, the_fast_transform_agrees_at_every_short_length)
{
    for (int64_t length = 1; length <= 100; length++)
        compare_all_kinds(length, 1 + length % 7, length, 1 + length % 3);
}

Test(op_fft, the_fast_transform_agrees_at_long_lengths_of_any_factors)
{
    static const int64_t lengths[] = {400, 512, 7 * 11 * 13, 2 * 509, 1021, 43 * 47};
    for (size_t i = 0; i < ACL_COUNT(lengths); i++)
        compare_all_kinds(lengths[i], i < 2 ? 5 : 1, lengths[i], 1);
}

Test(op_fft, the_fast_transform_cuts_and_pads)
{
    for (int64_t extent = 0; extent < 16; extent++) {
        compare_all_kinds(12, 19, extent, 1);
        compare_all_kinds(9, 1, extent, 5);
    }
}
