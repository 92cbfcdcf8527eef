/* The kinds of binary operator, in the order of acl_binary_kind. */

enum {
    ADD,
    MUL,
    SUB,
    DIV,
    MINIMUM,
    MAXIMUM,
    POW,
    PRELU,
    MOD,
    FMOD,
    EQUAL,
    LESS,
    LESS_EQUAL,
    GREATER,
    GREATER_EQUAL,
    AND,
    OR,
    XOR,
    NOT_EQUAL,
    ATAN2,
    SHIFT_LEFT,
    SHIFT_RIGHT,
};

/* Whether a comparison holds, given how its operands lie. With a NaN all three are false. */
static inline bool holds(int kind, bool below, bool equal, bool above)
{
    if (kind == NOT_EQUAL)
        return !equal;
    return (below && (kind == LESS || kind == LESS_EQUAL)) ||
           (equal && kind != LESS && kind != GREATER) || (above && kind >= GREATER);
}
