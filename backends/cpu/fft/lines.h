/* The transform of a group of lines. fft.c includes this once for each REAL, with NAMED(name)
 * for the names.
 *
 * Scratch holds real and imaginary parts apart, each as [element][lane], so every loop runs over
 * contiguous numbers that share a twiddle. Each step goes from one pair of arrays to the other, and
 * writes its runs in ascending order. So a run that is shorter than a vector may spill into the
 * next, and the last vector of a longer one may overlap the one before. */

#define vector NAMED(vector)
#define pair NAMED(pair)
#define arrays NAMED(arrays)
#define workspace NAMED(workspace)
#define WIDTH ((int64_t)(VECTOR_BYTES / sizeof(REAL)))

typedef REAL vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));

typedef struct pair {
    vector re, im;
} pair;

typedef struct arrays {
    REAL *re, *im;
} arrays;

typedef struct workspace {
    arrays now, spare;
    int64_t lanes;
} workspace;

TEMPLATE pair NAMED(get)(arrays from, int64_t at)
{
    return (pair){*(const vector *)(from.re + at), *(const vector *)(from.im + at)};
}

TEMPLATE void NAMED(put)(arrays to, int64_t at, pair z)
{
    *(vector *)(to.re + at) = z.re;
    *(vector *)(to.im + at) = z.im;
}

TEMPLATE pair NAMED(times)(pair z, const REAL *factor)
{
    return (pair){z.re * factor[0] - z.im * factor[1], z.re * factor[1] + z.im * factor[0]};
}

#define GET NAMED(get)
#define PUT NAMED(put)
#define TIMES NAMED(times)
#define PLUS(a, b) ((pair){(a).re + (b).re, (a).im + (b).im})
#define MINUS(a, b) ((pair){(a).re - (b).re, (a).im - (b).im})
#define PLUS_I(a, b) ((pair){(a).re - (b).im, (a).im + (b).re})  /* a + i b */
#define MINUS_I(a, b) ((pair){(a).re + (b).im, (a).im - (b).re}) /* a - i b */

static void NAMED(turn_over)(workspace *self)
{
    const arrays written = self->spare;
    self->spare = self->now;
    self->now = written;
}

/* The DFT of an odd number of points, in place. Each is summed with its mirror image first. */
TEMPLATE void NAMED(odd_butterfly)(int radix, pair *z, const REAL *roots)
{
    pair sums[MOST_RADIX / 2 + 1], differences[MOST_RADIX / 2 + 1];
    const pair first = z[0];
#pragma GCC unroll 3
    for (int j = 1; j <= radix / 2; j++) {
        sums[j] = PLUS(z[j], z[radix - j]);
        differences[j] = MINUS(z[j], z[radix - j]);
        z[0] = PLUS(z[0], sums[j]);
    }
#pragma GCC unroll 3
    for (int k = 1; k <= radix / 2; k++) {
        pair even = first, odd = {{0}, {0}};
        int turn = 0;
#pragma GCC unroll 3
        for (int j = 1; j <= radix / 2; j++) {
            turn += turn + k < radix ? k : k - radix;
            const REAL cosine = roots[2 * turn], sine = roots[2 * turn + 1];
            even = (pair){even.re + sums[j].re * cosine, even.im + sums[j].im * cosine};
            odd = (pair){odd.re + differences[j].re * sine, odd.im + differences[j].im * sine};
        }
        z[k] = PLUS_I(even, odd);
        z[radix - k] = MINUS_I(even, odd);
    }
}

TEMPLATE void NAMED(butterfly)(int radix, pair *z, const REAL *roots)
{
    if (radix == 2) {
        const pair sum = PLUS(z[0], z[1]);
        z[1] = MINUS(z[0], z[1]);
        z[0] = sum;
    } else if (radix == 4) {
        const pair even_sum = PLUS(z[0], z[2]), even_difference = MINUS(z[0], z[2]);
        const pair odd_sum = PLUS(z[1], z[3]), odd_difference = MINUS(z[1], z[3]);
        z[0] = PLUS(even_sum, odd_sum);
        z[1] = MINUS_I(even_difference, odd_difference);
        z[2] = MINUS(even_sum, odd_sum);
        z[3] = PLUS_I(even_difference, odd_difference);
    } else {
        NAMED(odd_butterfly)(radix, z, roots);
    }
}

/* From [radix][butterflies][run] to [butterflies][radix][run]. */
TEMPLATE void NAMED(pass)(int radix, const acl_fft_pass *pass, workspace self, int64_t butterflies,
                          int64_t run)
{
    const REAL *roots = pass->roots, *twiddles = pass->twiddles;
    for (int64_t b = 0; b < butterflies; b++, twiddles += 2 * (radix - 1)) {
        for (int64_t at = 0; at < run; at = next_vector(at, WIDTH, run)) {
            pair z[MOST_RADIX];
#pragma GCC unroll 5
            for (int j = 0; j < radix; j++)
                z[j] = GET(self.now, (j * butterflies + b) * run + at);
            NAMED(butterfly)(radix, z, roots);
            PUT(self.spare, b * radix * run + at, z[0]);
#pragma GCC unroll 4
            for (int j = 1; j < radix; j++)
                PUT(self.spare, (b * radix + j) * run + at,
                    b == 0 ? z[j] : TIMES(z[j], twiddles + 2 * (j - 1)));
        }
    }
}

static void NAMED(run_passes)(const acl_fft_plan *plan, workspace *self)
{
    int64_t butterflies = plan->padded, run = self->lanes;
    for (const acl_fft_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        butterflies /= pass->radix;
        if (pass->radix == 4)
            NAMED(pass)(4, pass, *self, butterflies, run);
        else if (pass->radix == 2)
            NAMED(pass)(2, pass, *self, butterflies, run);
        else if (pass->radix == 3)
            NAMED(pass)(3, pass, *self, butterflies, run);
        else if (pass->radix == 5)
            NAMED(pass)(5, pass, *self, butterflies, run);
        else if (pass->radix > 5) /* as it is: this tells the compiler */
            NAMED(pass)(pass->radix, pass, *self, butterflies, run);
        run *= pass->radix;
        NAMED(turn_over)(self);
    }
}

static void NAMED(multiply)(workspace *self, const REAL *factors, int64_t count)
{
    const workspace held = *self;
    for (int64_t k = 0; k < count; k++)
        for (int64_t at = 0; at < held.lanes; at = next_vector(at, WIDTH, held.lanes))
            PUT(held.spare, k * held.lanes + at,
                TIMES(GET(held.now, k * held.lanes + at), factors + 2 * k));
    NAMED(turn_over)(self);
}

static void NAMED(clear)(const workspace *self, REAL *parts, int64_t first, int64_t end)
{
    memset(parts + first * self->lanes, 0, (size_t)((end - first) * self->lanes) * sizeof(REAL));
}

/* A transform between two of these is the inverse, without its division. */
static void NAMED(swap_parts)(workspace *self)
{
    self->now = (arrays){self->now.im, self->now.re};
}

static void NAMED(transform)(const acl_fft_plan *plan, workspace *self)
{
    if (!plan->chirp) {
        NAMED(run_passes)(plan, self);
        return;
    }
    NAMED(multiply)(self, plan->chirp, plan->points);
    NAMED(clear)(self, self->now.re, plan->points, plan->padded);
    NAMED(clear)(self, self->now.im, plan->points, plan->padded);
    NAMED(run_passes)(plan, self);
    NAMED(multiply)(self, plan->kernel, plan->padded);
    NAMED(swap_parts)(self);
    NAMED(run_passes)(plan, self);
    NAMED(swap_parts)(self);
    NAMED(multiply)(self, plan->chirp, plan->points);
}

/* Takes the spectrum of a real signal's pairs to twice that of the signal; and, between conjugates,
 * back again. It reads and writes points + 1 elements. */
static void NAMED(untangle)(const acl_fft_plan *plan, workspace *self)
{
    const workspace held = *self;
    const REAL *half_turn = plan->half_turn;
    for (int64_t k = 0, points = plan->points; k <= points; k++) {
        for (int64_t at = 0; at < held.lanes; at = next_vector(at, WIDTH, held.lanes)) {
            const pair z = GET(held.now, k * held.lanes + at);
            pair mirror = GET(held.now, (points - k) * held.lanes + at);
            mirror.im = -mirror.im;
            const pair even = PLUS(z, mirror), odd = TIMES(MINUS(z, mirror), half_turn + 2 * k);
            PUT(held.spare, k * held.lanes + at, MINUS_I(even, odd));
        }
    }
    NAMED(turn_over)(self);
}

/* Sets an element to another, or to its conjugate. */
static void NAMED(copy_element)(const workspace *self, int64_t to, int64_t from, REAL sign)
{
    for (int64_t lane = 0; lane < self->lanes; lane++) {
        self->now.re[to * self->lanes + lane] = self->now.re[from * self->lanes + lane];
        self->now.im[to * self->lanes + lane] = sign * self->now.im[from * self->lanes + lane];
    }
}

/* Fills `end` elements of one array: `count` from x, times `sign`, and then zeros. */
static void NAMED(gather)(const workspace *self, REAL *to, const REAL *x, const int64_t *starts,
                          int64_t step, int64_t count, int64_t end, REAL sign)
{
    const int64_t lanes = self->lanes;
    int64_t lane = 0;
    for (; lane + WIDTH <= lanes; lane += WIDTH) {
        for (int64_t j = 0; j < count; j++) {
            vector numbers = {0};
#pragma GCC unroll 4
            for (int i = 0; i < WIDTH; i++)
                numbers[i] = x[starts[lane + i] + j * step];
            *(vector *)(to + j * lanes + lane) = numbers * sign;
        }
    }
    for (; lane < lanes; lane++)
        for (int64_t j = 0; j < count; j++)
            to[j * lanes + lane] = sign * x[starts[lane] + j * step];
    NAMED(clear)(self, to, count, end);
}

/* The parts of an element go `apart` in y. If that is 0, only the real one goes. */
static void NAMED(scatter)(const workspace *self, REAL *y, const int64_t *starts, int64_t step,
                           int64_t apart, int64_t count, REAL scale, REAL sign)
{
    const int64_t lanes = self->lanes;
    for (int64_t lane = 0; lane < lanes; lane++) {
        const REAL *re = self->now.re + lane, *im = self->now.im + lane;
        REAL *to = y + starts[lane];
        for (int64_t j = 0; j < count; j++, to += step) {
            to[apart] = im[j * lanes] * (sign * scale);
            to[0] = re[j * lanes] * scale;
        }
    }
}

/* The inverse is the conjugate of the transform of the conjugate. */
static void NAMED(run_group)(const acl_fft_plan *plan, const REAL *x, REAL *y, REAL *scratch,
                             const line_group *lines)
{
    const acl_fft_params *params = &plan->params;
    const int64_t room = plan->room, points = plan->points, length = params->length;
    const int64_t count = acl_fft_read_extent(params), extent = params->result_lines.extent;
    const int64_t step = params->lines.inner * params->parts;
    const int64_t result_step = params->lines.inner * params->result_parts;
    const bool gives_reals = params->result_parts == 1;
    const REAL sign = params->inverse ? -1 : 1;
    const REAL scale = params->inverse ? 1 / (REAL)length : 1;
    workspace self = {
        {scratch, scratch + room}, {scratch + 2 * room, scratch + 3 * room}, lines->count};

    if (plan->half_turn && !gives_reals) {
        NAMED(gather)(&self, self.now.re, x, lines->from, 2 * step, (count + 1) / 2, points, 1);
        NAMED(gather)(&self, self.now.im, x + step, lines->from, 2 * step, count / 2, points, 1);
        NAMED(transform)(plan, &self);
        NAMED(copy_element)(&self, points, 0, 1);
        NAMED(untangle)(plan, &self);
        for (int64_t k = points + 1; k < extent; k++)
            NAMED(copy_element)(&self, k, length - k, -1);
        NAMED(scatter)(&self, y, lines->to, result_step, 1, extent, scale / 2, sign);
        return;
    }

    const int64_t read = gives_reals ? length / 2 + 1 : length;
    NAMED(gather)(&self, self.now.re, x, lines->from, step, count, read, 1);
    NAMED(gather)
    (&self, self.now.im, x + 1, lines->from, step, params->parts == 2 ? count : 0, read, sign);
    if (gives_reals)
        NAMED(clear)(&self, self.now.im, 0, 1);
    if (plan->half_turn) {
        NAMED(clear)(&self, self.now.im, points, points + 1);
        NAMED(untangle)(plan, &self);
        NAMED(transform)(plan, &self);
        NAMED(scatter)(&self, y, lines->to, 2 * result_step, result_step, points, scale, sign);
        return;
    }
    for (int64_t k = read; k < length; k++)
        NAMED(copy_element)(&self, k, length - k, -1);
    NAMED(transform)(plan, &self);
    NAMED(scatter)(&self, y, lines->to, result_step, !gives_reals, extent, scale, sign);
}

#undef vector
#undef pair
#undef arrays
#undef workspace
#undef REAL
#undef NAMED
