/* The activations, in the order of acl_activation_kind. A kernel declares ACTIVATION among its
 * parameters, so one program serves them all, and calls ACTIVATE(x) or ACTIVATE4(x). */

#define ACTIVATION int activation_kind, float activation_alpha, float activation_beta
#define ACTIVATE(x) activate(x, activation_kind, activation_alpha, activation_beta)
#define ACTIVATE4(x) activate4(x, activation_kind, activation_alpha, activation_beta)

enum { LAST_CLAMP = 3, LEAKY_RELU, SIGMOID, TANH, SILU, HARD_SIGMOID, HARD_SWISH, GELU, GELU_TANH };

/* Unlike clamp(), it keeps NaN. */
static inline float bounded(float x, float low, float high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* Kept out of line: a kernel's epilogue calls it for each of dozens of sums. */
__attribute__((noinline)) float activate_nonlinear(float x, int kind, float alpha, float beta)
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
        return x * bounded(x * (1.0f / 6) + 0.5f, 0, 1);
    case GELU:
        return 0.5f * x * (1 + erf(x * M_SQRT1_2_F));
    default: /* (1 + tanh(u)) / 2 as a sigmoid, which does not cancel far below zero */
        return x / (1 + exp(-2 * 0.7978845608f * (x + 0.044715f * x * x * x)));
    }
}

static inline float activate(float x, int kind, float alpha, float beta)
{
    return kind <= LAST_CLAMP ? bounded(x, alpha, beta) : activate_nonlinear(x, kind, alpha, beta);
}

static inline float4 activate4(float4 x, int kind, float alpha, float beta)
{
    if (kind <= LAST_CLAMP)
        return (float4)(bounded(x.x, alpha, beta), bounded(x.y, alpha, beta),
                        bounded(x.z, alpha, beta), bounded(x.w, alpha, beta));
    return (float4)(activate_nonlinear(x.x, kind, alpha, beta),
                    activate_nonlinear(x.y, kind, alpha, beta),
                    activate_nonlinear(x.z, kind, alpha, beta),
                    activate_nonlinear(x.w, kind, alpha, beta));
}
