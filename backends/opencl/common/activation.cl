/* The activations, in the order of acl_activation_kind. A kernel declares ACTIVATION among its
 * parameters, so one program serves them all, and calls ACTIVATE(x) or ACTIVATE4(x). */

#define ACTIVATION int activation_kind, real activation_alpha, real activation_beta
#define ACTIVATE(x) activate(x, activation_kind, activation_alpha, activation_beta)
#define ACTIVATE4(x) activate4(x, activation_kind, activation_alpha, activation_beta)

enum { LAST_CLAMP = 3, LEAKY_RELU, SIGMOID, TANH, SILU, HARD_SIGMOID, HARD_SWISH, GELU, GELU_TANH };

/* Unlike clamp(), it keeps NaN. */
static inline real bounded(real x, real low, real high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* Kept out of line: a kernel's epilogue calls it for each of dozens of sums. */
__attribute__((noinline)) real activate_nonlinear(real x, int kind, real alpha, real beta)
{
    switch (kind) {
    case LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case SIGMOID:
        return 1 / (1 + exp(-x));
    case TANH:
        return tanh(x);
    case SILU:
        return x / (1 + exp(-x));
    case HARD_SIGMOID:
        return bounded(alpha * x + beta, 0, 1);
    case HARD_SWISH:
        return x * bounded(x * (LITERAL(1.0) / 6) + 0.5f, 0, 1);
    case GELU: { /* erfc is slower, but does not cancel below zero */
        const real u = x * LITERAL(0.70710678118654752);
        return 0.5f * x * (IS_F64 ? erfc(-u) : 1 + erf(u));
    }
    default: /* (1 + tanh(u)) / 2 as a sigmoid, which does not cancel far below zero */
        return x /
               (1 + exp(-2 * LITERAL(0.79788456080286536) * (x + LITERAL(0.044715) * x * x * x)));
    }
}

static inline real activate(real x, int kind, real alpha, real beta)
{
    return kind <= LAST_CLAMP ? bounded(x, alpha, beta) : activate_nonlinear(x, kind, alpha, beta);
}

static inline real4 activate4(real4 x, int kind, real alpha, real beta)
{
    if (kind <= LAST_CLAMP)
        return (real4)(bounded(x.x, alpha, beta), bounded(x.y, alpha, beta),
                       bounded(x.z, alpha, beta), bounded(x.w, alpha, beta));
    return (real4)(activate_nonlinear(x.x, kind, alpha, beta),
                   activate_nonlinear(x.y, kind, alpha, beta),
                   activate_nonlinear(x.z, kind, alpha, beta),
                   activate_nonlinear(x.w, kind, alpha, beta));
}
