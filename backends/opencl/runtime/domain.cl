/* Checks an operand's domain, with a work-item to each element; see engine/graph/domain.h. */

typedef struct ranges {
    int count; /* 0 allows every number but 0 */
    int lowest[8], highest[8];
} ranges;

/* `violation` starts as zeros, and the first work-item to find one writes it. */
__kernel void check_domain(READS(x), int type, ranges allowed, WRITES(violation), int count)
{
    INPUT(uchar, x);
    OUTPUT(long, violation);
    const int i = get_global_id(0);
    if (i >= count)
        return;
    const long number = load_integer(type, x, i);
    const int range = allowed.count > 1 ? i % allowed.count : 0;
    const bool is_allowed =
        allowed.count ? number >= allowed.lowest[range] && number <= allowed.highest[range]
                      : number != 0;
    if (!is_allowed && atomic_cmpxchg((volatile __global int *)violation, 0, i + 1) == 0)
        violation[1] = number;
}
