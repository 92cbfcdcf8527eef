/* The planner's trees of gaps, against a map of every byte. */

#include "base/random.h"
#include "runtime/memory/free_list.h"
#include "tests/support/files.h"

TestSuite(gaps, .init = files_begin, .fini = files_end);

enum { SLOTS = 200, LARGEST = 12, ROOM = 4096 };

static int64_t best_fit(const bool *taken, int64_t end, int64_t bytes)
{
    int64_t best = -1, best_size = INT64_MAX, start = 0;
    for (int64_t at = 0; at <= end; at++) {
        if (at < end && !taken[at])
            continue;
        if (at - start >= bytes && at - start < best_size) {
            best = start;
            best_size = at - start;
        }
        start = at < end ? at + 1 : start;
    }
    return best >= 0 ? best : start;
}

Test(gaps, each_request_gets_the_first_of_the_smallest_gaps_that_fit)
{
    bool taken[ROOM] = {false};
    int64_t offsets[SLOTS] = {0}, sizes[SLOTS] = {0}, end = 0;
    acl_free_list gaps = {0};
    acl_random random = {1};
    for (int turn = 0; turn < 5000; turn++) {
        const size_t slot = (size_t)acl_random_float(&random, 0, SLOTS - 1);
        if (sizes[slot] > 0) {
            acl_free_list_release(files_arena, &gaps, offsets[slot], sizes[slot]);
            memset(taken + offsets[slot], false, (size_t)sizes[slot]);
            sizes[slot] = 0;
            continue;
        }
        sizes[slot] = (int64_t)acl_random_float(&random, 1, LARGEST);
        offsets[slot] = best_fit(taken, end, sizes[slot]);
        end = ACL_MAX(end, offsets[slot] + sizes[slot]);
        if (end > ROOM || acl_free_list_take(files_arena, &gaps, sizes[slot]) != offsets[slot])
            cr_assert_fail("turn %d differs", turn);
        memset(taken + offsets[slot], true, (size_t)sizes[slot]);
    }
    cr_expect_eq(gaps.bytes, end);
}
