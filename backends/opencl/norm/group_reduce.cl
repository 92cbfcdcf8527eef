/* Teams: the items of a group that share one line of a tensor, and pool what they find in it. */

#define LARGEST_GROUP 256
#define COHORT 16

/* `line_walk` gives where each line starts, and `along` where its elements are from there. */
#define LINES walk line_walk, int line_count, walk along, int extent, int lanes, int by_columns
#define JOIN_TEAM() join_team(line_walk, line_count, extent, lanes, by_columns)
/* What pooling needs, declared at the top of a kernel. */
#define BOARD(type, name) __local type name[2 * LARGEST_GROUP]

typedef struct team {
    int line, first; /* the line's index, and the offset of its first element */
    int extent;      /* 0 for a team past the last line, which only keeps the others company */
    int lane, lanes; /* this item takes elements lane, lane + lanes and so on */
    int seat, apart; /* lane k is item seat + k * apart of the group */
    bool leads;      /* this item writes the results of which a line has one */
} team;

/* Neighbouring items read neighbouring elements: of one row, or else of several columns. */
static inline team join_team(walk line_walk, int line_count, int extent, int lanes, int by_columns)
{
    const int item = get_local_id(0), teams = get_local_size(0) / lanes;
    const int index = by_columns ? item % teams : item / lanes;
    team t;
    t.line = get_group_id(0) * teams + index;
    t.first = place(line_walk, min(t.line, line_count - 1));
    t.extent = t.line < line_count ? extent : 0;
    t.lane = by_columns ? item / teams : item % lanes;
    t.lanes = lanes;
    t.seat = by_columns ? index : index * lanes;
    t.apart = by_columns ? teams : 1;
    t.leads = t.lane == 0 && t.line < line_count;
    return t;
}

/* Defines a function that joins the values of a team and gives each member the outcome. Every item
 * of the group must call it. Cohorts pool first, in one half of the board, and then the team in the
 * other; so two barriers are enough, even for calls in a row. */
#define DEFINE_POOL(name, type, join)                                                              \
    static inline type name(__local type *board, team t, type value, int how)                      \
    {                                                                                              \
        __local type *members = board + t.seat, *cohorts = members + LARGEST_GROUP;                \
        members[t.lane * t.apart] = value;                                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        if (t.lane % COHORT == 0) {                                                                \
            for (int k = 1; k < min(t.lanes, COHORT); k++)                                         \
                value = join(value, members[(t.lane + k) * t.apart], how);                         \
            cohorts[t.lane * t.apart] = value;                                                     \
        }                                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        value = cohorts[0];                                                                        \
        for (int k = COHORT; k < t.lanes; k += COHORT)                                             \
            value = join(value, cohorts[k * t.apart], how);                                        \
        return value;                                                                              \
    }

/* In the order of acl_reduce_kind. */
enum { SUM, MEAN, LARGEST, SMALLEST, PRODUCT, L1, L2, SUM_SQUARE };

static inline float fold(float a, float b, int kind)
{
    if (kind == LARGEST || kind == SMALLEST)
        return (kind == LARGEST ? b > a : b < a) || isnan(b) ? b : a;
    return kind == PRODUCT ? a * b : a + b;
}

DEFINE_POOL(pool, float, fold)
