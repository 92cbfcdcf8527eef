/* Finds and reports the elements of an operand that lie outside its domain. */

#include "graph/domain.h"

#include <inttypes.h>

#include "base/element.h"

void acl_node_set_domain(acl_node *node, const acl_domain *domain)
{
    const acl_desc *desc = acl_node_input(node, domain->operand);
    if (desc && acl_desc_count(desc) > 0)
        node->domain = acl_duplicate(node->arena, domain, 1, sizeof *domain);
}

const acl_domain *acl_run_time_domain(const acl_node *node)
{
    const acl_domain *domain = node->unchecked ? NULL : node->domain;
    return domain && !acl_value_is_constant(acl_node_value(node, domain->operand)) ? domain : NULL;
}

static inline int64_t element_of(acl_type type, const void *data, int64_t index)
{
    if (type == ACL_I64)
        return ((const int64_t *)data)[index];
    return type == ACL_I32 ? ((const int32_t *)data)[index] : acl_load_integer(type, data, index);
}

/* A multiple of the usual periods. Compilers vectorise a loop of fixed length. */
enum { BLOCK = 96 };

/* How far the elements are sure to be within the domain, in whole blocks from `done` to `end`. Each
 * test leaves its verdict in the top bit, so a block has no branch. */
__attribute__((always_inline)) static inline int64_t
end_of_sound(const acl_domain *domain, acl_type type, const void *data, int64_t done, int64_t end)
{
    const int period = domain->range_count;
    uint64_t lowest[BLOCK], highest[BLOCK];
    for (int i = 0; period > 0 && i < BLOCK; i++) {
        lowest[i] = i < period ? (uint64_t)domain->lowest[i] : lowest[i - period];
        highest[i] = i < period ? (uint64_t)domain->highest[i] : highest[i - period];
    }
    for (; end - done >= BLOCK; done += BLOCK) {
        uint64_t verdict = 0;
        for (int i = 0; period > 0 && i < BLOCK; i++) {
            const uint64_t x = (uint64_t)element_of(type, data, done + i);
            verdict |= (x - lowest[i]) | (highest[i] - x);
        }
        for (int i = 0; period == 0 && i < BLOCK; i++) {
            const uint64_t x = (uint64_t)element_of(type, data, done + i);
            verdict |= (x - 1) & ~x;
        }
        if (verdict >> 63)
            break;
    }
    return done;
}

typedef struct screening {
    const acl_domain *domain;
    acl_type type;
    const void *data;
    int64_t count, each; /* a part has `each` elements, which are whole blocks */
    int64_t *ends;
} screening;

static void screen_part(const void *context, size_t part, int thread)
{
    (void)thread;
    const screening *job = context;
    const int64_t begin = (int64_t)part * job->each, end = ACL_MIN(begin + job->each, job->count);
    job->ends[part] = job->type == ACL_I64
                          ? end_of_sound(job->domain, ACL_I64, job->data, begin, end)
                          : end_of_sound(job->domain, ACL_I32, job->data, begin, end);
}

/* How many elements from the start need no closer look. */
static int64_t count_sound(screening job, acl_pool *pool)
{
    enum { LEAST_PART = 256 * BLOCK };
    int64_t ends[ACL_MAX_THREADS];
    const int64_t parts =
        pool ? ACL_MIN(acl_pool_threads(pool), ACL_MAX(job.count / LEAST_PART, 1)) : 1;
    job.each = acl_round_up((job.count + parts - 1) / parts, BLOCK);
    job.ends = ends;
    if (parts == 1)
        screen_part(&job, 0, 0);
    else
        acl_pool_run(pool, (size_t)parts, screen_part, &job);
    int64_t sound = 0;
    for (int64_t part = 0; part < parts && sound == part * job.each; part++)
        sound = ends[part];
    return sound;
}

acl_violation acl_find_violation(const acl_node *node, const void *data, acl_pool *pool)
{
    const acl_domain *domain = node->domain;
    const acl_desc *desc = acl_node_input(node, domain->operand);
    const int64_t count = acl_desc_count(desc);
    const int period = ACL_MAX(domain->range_count, 1);
    int64_t start = 0;
    if (count >= 2 * BLOCK && BLOCK % period == 0 &&
        (desc->type == ACL_I64 || desc->type == ACL_I32))
        start = count_sound((screening){domain, desc->type, data, count}, pool);
    acl_violation first = {0};
    for (int range = 0; range < period; range++) {
        /* Every number but 0 is the range from 1 that wraps round to -1. */
        const uint64_t lowest = domain->range_count ? (uint64_t)domain->lowest[range] : 1;
        const uint64_t size =
            (domain->range_count ? (uint64_t)domain->highest[range] + 1 : 0) - lowest;
        const int64_t end = first.ordinal ? first.ordinal : count;
        int64_t i = start + range;
        while (i < end && (uint64_t)element_of(desc->type, data, i) - lowest < size)
            i += period;
        if (i < end)
            first = (acl_violation){i + 1, element_of(desc->type, data, i)};
    }
    return first;
}

bool acl_reject_violation(const acl_node *node, acl_violation violation, acl_report *report)
{
    const acl_node *written = node;
    for (size_t i = 0; i < node->origins.count; i++)
        if (node->origins.items[i]->op == node->op && node->origins.items[i]->domain)
            written = node->origins.items[i];
    const acl_domain *domain = written->domain;
    const char *key = acl_op_operand(written->op, domain->operand)->name;
    const char *name = acl_node_value(written, domain->operand)->name;
    if (domain->range_count == 0)
        return acl_reject(report, written, key,
                          "'%s' holds the %s 0, and integers cannot be divided by zero", name,
                          domain->noun);

    const int range = (int)((violation.ordinal - 1) % domain->range_count);
    return acl_reject(
        report, written, key,
        "'%s' holds the %s %" PRId64 ", but those for axis %d of %s may be %" PRId64 " to %" PRId64,
        name, domain->noun, violation.number, domain->axis + range,
        acl_operand_phrase(written, 0).text, domain->lowest[range], domain->highest[range]);
}

bool acl_require_domain(const acl_node *node, acl_report *report)
{
    const void *data = node->domain ? acl_node_value(node, node->domain->operand)->data : NULL;
    const acl_violation violation =
        data ? acl_find_violation(node, data, NULL) : (acl_violation){0};
    return violation.ordinal == 0 || acl_reject_violation(node, violation, report);
}
