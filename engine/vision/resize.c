/* Resizes the shown part of a picture, as Pillow or OpenCV would.
 *
 * Both filter across and then down, in fixed point. Pillow rounds to bytes in between, and OpenCV
 * does not. Rows that were filtered across wait in a ring until the filter has moved past them. */

#include "vision/resize.h"

#include <math.h>

#include "vision/simd.h"

/* ---- Where a picture lands in an input ------------------------------------------------------- */

/* To the nearest whole number, and to the even one in a tie, as Python's round() does. */
static int64_t divide_to_even(int64_t dividend, int64_t divisor)
{
    int64_t quotient = dividend / divisor, twice_left = 2 * (dividend % divisor);
    return quotient + (twice_left > divisor || (twice_left == divisor && quotient % 2 == 1));
}

static acl_span span_of(int64_t scaled, int room, bool centered)
{
    scaled = ACL_MAX(scaled, 1);
    if (scaled > room)
        return (acl_span){scaled, divide_to_even(scaled - room, 2), room, 0};
    return (acl_span){scaled, 0, (int)scaled, centered ? (room - (int)scaled) / 2 : 0};
}

acl_placement acl_place_picture(const acl_image_spec *spec, int width, int height, int input_width,
                                int input_height)
{
    int64_t across = input_width, down = input_height;
    bool wider = width * down > height * across; /* than the input */
    bool centered = spec->fit != ACL_FIT_LETTERBOX || spec->align == ACL_ALIGN_CENTER;

    if (spec->fit == ACL_FIT_CROP && spec->resize > 0) {
        across = spec->resize * width / ACL_MIN(width, height);
        down = spec->resize * height / ACL_MIN(width, height);
    } else if (spec->fit == ACL_FIT_CROP) {
        if (wider)
            across = down * width / height;
        else
            down = across * height / width;
    } else if (spec->fit == ACL_FIT_LETTERBOX) {
        /* YOLOv5 centres and rounds; YOLOX takes the corner and truncates. */
        if (wider)
            down = centered ? divide_to_even(across * height, width) : across * height / width;
        else
            across = centered ? divide_to_even(down * width, height) : down * width / height;
    }
    return (acl_placement){span_of(across, input_width, centered),
                           span_of(down, input_height, centered)};
}

/* ---- Filters, with the positions and the rounding of each library ---------------------------- */

/* The bits after the point in each library's weights. */
enum { PILLOW_BITS = 22, OPENCV_BITS = 11 };

/* Pixel i is the sum over t below `width` of weights[i * width + t] times source pixel
 * `first + starts[i] + t`. Starts never fall. Edges are folded into the weights. */
typedef struct filter_taps {
    int count, width;
    int first, length; /* the source pixels that are read at all */
    int *starts;
    int32_t *weights; /* NULL for the nearest pixel, which is only copied */
} filter_taps;

static int radius_of(acl_filter filter)
{
    return filter == ACL_FILTER_BICUBIC ? 2 : 1;
}

/* A triangle, or Keys' cubic, whose slope at 1 the two libraries choose differently. */
static double response(acl_filter filter, acl_like like, double distance)
{
    double x = fabs(distance), slope = like == ACL_LIKE_PILLOW ? -0.5 : -0.75;
    if (x >= radius_of(filter))
        return 0;
    if (filter == ACL_FILTER_BILINEAR)
        return 1 - x;
    if (x < 1)
        return ((slope + 2) * x - (slope + 3)) * x * x + 1;
    return (((x - 5) * x + 8) * x - 4) * slope;
}

static int clamp(double position, int most)
{
    return position < 0 ? 0 : position > most ? most : (int)position;
}

static void pillow_nearest(filter_taps *taps, int size, acl_span span)
{
    /* It steps by adding, and the rounding errors of that settle its ties. */
    double scale = size / (double)span.scaled;
    int64_t start = ACL_MAX(span.first - ACL_MAX_IMAGE_SIDE, 0);
    double position = ((double)start + 0.5) * scale;
    for (int64_t i = start - span.first; i < span.count; i++) {
        if (i >= 0)
            taps->starts[i] = clamp(position, size - 1);
        position += scale;
    }
}

static void opencv_nearest(filter_taps *taps, int size, acl_span span)
{
    double scale = 1 / ((double)span.scaled / size);
    for (int i = 0; i < span.count; i++)
        taps->starts[i] = clamp((double)(span.first + i) * scale, size - 1);
}

/* When shrinking, the filter widens with the scale. What falls outside the picture is left out. */
static void pillow_filter(acl_arena *arena, filter_taps *taps, acl_filter filter, int size,
                          acl_span span)
{
    double scale = size / (double)span.scaled, widening = ACL_MAX(scale, 1);
    double reach = radius_of(filter) * widening, narrowing = 1 / widening;
    taps->width = (int)ACL_MIN(ceil(2 * reach), size);
    taps->weights = acl_allocate(arena, (size_t)span.count, (size_t)taps->width * sizeof(int32_t));
    double *exact = ACL_NEW_ARRAY(arena, double, (size_t)taps->width);

    for (int i = 0; i < span.count; i++) {
        double center = ((double)(span.first + i) + 0.5) * scale, sum = 0;
        int start = taps->starts[i] = clamp(center - reach + 0.5, size - taps->width);
        for (int t = 0; t < taps->width; t++) {
            exact[t] = response(filter, ACL_LIKE_PILLOW, (start + t - center + 0.5) * narrowing);
            sum += exact[t];
        }
        int32_t *weights = taps->weights + (size_t)i * (size_t)taps->width;
        for (int t = 0; t < taps->width; t++)
            weights[t] = (int32_t)lround(exact[t] / sum * (1 << PILLOW_BITS));
    }
}

/* The filter keeps its width at any scale, and the picture's edge is repeated. */
static void opencv_filter(acl_arena *arena, filter_taps *taps, acl_filter filter, int size,
                          acl_span span)
{
    double scale = 1 / ((double)span.scaled / size);
    int radius = radius_of(filter);
    taps->width = ACL_MIN(2 * radius, size);
    taps->weights = acl_allocate(arena, (size_t)span.count, (size_t)taps->width * sizeof(int32_t));

    for (int i = 0; i < span.count; i++) {
        double center = ((double)(span.first + i) + 0.5) * scale - 0.5;
        int leftmost = (int)floor(center) + 1 - radius;
        int start = taps->starts[i] = clamp(leftmost, size - taps->width);
        int32_t *weights = taps->weights + (size_t)i * (size_t)taps->width;
        for (int x = leftmost; x < leftmost + 2 * radius; x++)
            weights[clamp(x, size - 1) - start] +=
                (int32_t)lrint(response(filter, ACL_LIKE_OPENCV, x - center) * (1 << OPENCV_BITS));
    }
}

/* For the shown part of an axis that has `size` pixels in the source. */
static filter_taps taps_of(acl_arena *arena, acl_filter filter, acl_like like, int size,
                           acl_span span)
{
    filter_taps taps = {.count = span.count, .width = 1};
    taps.starts = ACL_NEW_ARRAY(arena, int, (size_t)span.count);
    if (filter == ACL_FILTER_NEAREST)
        (like == ACL_LIKE_PILLOW ? pillow_nearest : opencv_nearest)(&taps, size, span);
    else
        (like == ACL_LIKE_PILLOW ? pillow_filter : opencv_filter)(arena, &taps, filter, size, span);

    taps.first = taps.starts[0];
    for (int i = 0; i < span.count; i++)
        taps.starts[i] -= taps.first;
    taps.length = taps.starts[span.count - 1] + taps.width;
    return taps;
}

/* ---- The resizer ----------------------------------------------------------------------------- */

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    BLOCK = 16, /* bytes that are widened or narrowed at once */
    BAND = 4,   /* rows that are filtered across together, to share the loading of weights */
};

typedef struct resizer {
    const acl_rows *rows;
    filter_taps across, down;
    size_t source_bytes, row_bytes; /* of a row, before and after it is filtered across */
    uint8_t *source, *row;          /* room for those */
    acl_row_sink *sink;
    const void *context;
} resizer;

/* Loops run to the end of a block, and a pixel is loaded and stored as 4 channels. */
static size_t padded(size_t count)
{
    return (count + 4 + BLOCK - 1) / BLOCK * BLOCK;
}

/* `y` counts from the first row that is read. */
static const uint8_t *read_row(const resizer *job, int y)
{
    return acl_rows_read(job->rows, job->down.first + y, job->across.first, job->across.length,
                         job->source);
}

/* ---- The nearest pixel ---------------------------------------------------------------------- */

static ALWAYS_INLINE void pick_pixels(const int *starts, int count, const uint8_t *from,
                                      uint8_t *to, size_t size)
{
    for (int x = 0; x < count; x++, to += size)
        memcpy(to, from + (size_t)starts[x] * size, size);
}

static void resize_nearest(const resizer *job)
{
    for (int y = 0; y < job->down.count; y++) {
        const uint8_t *from = read_row(job, job->down.starts[y]);
        ACL_WITH_PIXEL_SIZE(job->rows->pixel_size, pick_pixels, job->across.starts,
                            job->across.count, from, job->row);
        job->sink(job->context, y, job->row);
    }
}

/* ---- Pillow --------------------------------------------------------------------------------- */

/* For each pixel, what its sum starts from and then its weights, in the form of acl_u32x4_weight().
 */
static const uint32_t *pack_weights(acl_arena *arena, const filter_taps *taps)
{
    uint32_t *packed =
        acl_allocate(arena, (size_t)taps->count, ((size_t)taps->width + 1) * sizeof *packed);
    uint32_t *to = packed;
    const int32_t *from = taps->weights;
    for (int i = 0; i < taps->count; i++) {
        uint32_t *start = to++;
        *start = 1U << (PILLOW_BITS - 1);
        for (int t = 0; t < taps->width; t++, from++) {
            *start += (uint32_t)*from * ACL_SAMPLE_BIAS;
            *to++ = acl_u32x4_weight(*from);
        }
    }
    return packed;
}

/* It reads no more than `count` bytes, because they may be the picture's last. */
static void widen_row(const uint8_t *bytes, size_t count, uint32_t *samples)
{
    size_t done = 0;
    for (; count - done >= BLOCK; done += BLOCK)
        acl_u32x4_widen(bytes + done, samples + done);
    uint8_t rest[BLOCK] = {0};
    memcpy(rest, bytes + done, count - done);
    acl_u32x4_widen(rest, samples + done);
}

/* The weighted sums of four vectors that lie `gap` apart, as 16 bytes. Each tap is `step` further
 * on. It takes 4 accumulators, a weight and a sample. */
static ALWAYS_INLINE void filter_block(const uint32_t *samples, size_t gap, size_t step,
                                       const uint32_t *weights, int width, uint8_t *bytes)
{
    acl_u32x4 start = acl_u32x4_of(weights[0]), sums[] = {start, start, start, start};
    for (int t = 1; t <= width; t++, samples += step) {
        acl_u32x4 weight = acl_u32x4_of(weights[t]);
        sums[0] += acl_u32x4_product(acl_u32x4_load(samples), weight);
        sums[1] += acl_u32x4_product(acl_u32x4_load(samples + gap), weight);
        sums[2] += acl_u32x4_product(acl_u32x4_load(samples + 2 * gap), weight);
        sums[3] += acl_u32x4_product(acl_u32x4_load(samples + 3 * gap), weight);
    }
    acl_u32x4_narrow(sums, PILLOW_BITS, bytes);
}

/* A vector is one pixel's channels. Lanes past a small pixel are overwritten by the next one. */
static void filter_band(const resizer *job, const uint32_t *weights, const uint32_t *samples,
                        uint8_t *band)
{
    const filter_taps taps = job->across;
    size_t size = (size_t)job->rows->pixel_size;
    size_t gap = padded(job->source_bytes), pitch = padded(job->row_bytes);
    for (int x = 0; x < taps.count; x++, weights += taps.width + 1, band += size) {
        uint8_t pixels[BLOCK];
        filter_block(samples + (size_t)taps.starts[x] * size, gap, size, weights, taps.width,
                     pixels);
        memcpy(band, pixels, 4);
        memcpy(band + pitch, pixels + 4, 4);
        memcpy(band + 2 * pitch, pixels + 8, 4);
        memcpy(band + 3 * pitch, pixels + 12, 4);
    }
}

static void resize_as_pillow(acl_arena *arena, const resizer *job)
{
    const uint32_t *across = pack_weights(arena, &job->across);
    const uint32_t *down = pack_weights(arena, &job->down);
    size_t gap = padded(job->source_bytes), pitch = padded(job->row_bytes);
    uint32_t *samples = acl_allocate(arena, BAND, gap * sizeof *samples);
    uint8_t *band = acl_allocate(arena, BAND, pitch);

    /* Row y is kept at y % ring_rows. So that a filter's rows are consecutive, the rows that it
     * could wrap around to are kept again past the end. */
    int width = job->down.width, ring_rows = width + BAND - 1, filtered = 0;
    uint32_t *ring = acl_allocate(arena, (size_t)ring_rows + (size_t)width, pitch * sizeof *ring);

    for (int y = 0; y < job->down.count; y++, down += width + 1) {
        while (filtered < job->down.starts[y] + width) {
            int count = ACL_MIN(BAND, job->down.length - filtered);
            for (int i = 0; i < count; i++)
                widen_row(read_row(job, filtered + i), job->source_bytes, samples + i * gap);
            filter_band(job, across, samples, band);
            for (int i = 0; i < count; i++, filtered++)
                for (int slot = filtered % ring_rows; slot < ring_rows + width; slot += ring_rows)
                    widen_row(band + i * pitch, job->row_bytes, ring + slot * pitch);
        }
        const uint32_t *top = ring + job->down.starts[y] % ring_rows * pitch;
        uint8_t *row = job->row;
        for (size_t x = 0, end = job->row_bytes; x < end; x += BLOCK)
            filter_block(top + x, 4, pitch, down, width, row + x);
        job->sink(job->context, y, row);
    }
}

/* ---- OpenCV --------------------------------------------------------------------------------- */

static ALWAYS_INLINE void interpolate_across(filter_taps taps, const uint8_t *from,
                                             int32_t *restrict to, int size)
{
    const int32_t *weights = taps.weights;
    for (int x = 0; x < taps.count; x++, weights += taps.width, to += size) {
        const uint8_t *pixel = from + taps.starts[x] * size;
        int32_t sums[4] = {0};
        for (int t = 0; t < taps.width; t++, pixel += size) {
#pragma GCC unroll 4
            for (int channel = 0; channel < size; channel++)
                sums[channel] += weights[t] * pixel[channel];
        }
#pragma GCC unroll 4
        for (int channel = 0; channel < size; channel++)
            to[channel] = sums[channel];
    }
}

static void interpolate_down(const int32_t *const rows[4], const int32_t *weights, int width,
                             size_t count, uint8_t *to)
{
    for (size_t x = 0; x < count; x += BLOCK) {
        acl_u32x4 half = acl_u32x4_of(1U << (2 * OPENCV_BITS - 1));
        acl_u32x4 sums[] = {half, half, half, half};
        for (int t = 0; t < width; t++)
#pragma GCC unroll 4
            for (size_t i = 0; i < 4; i++)
                sums[i] +=
                    acl_u32x4_load((const uint32_t *)rows[t] + x + 4 * i) * (uint32_t)weights[t];
        acl_u32x4_narrow(sums, 2 * OPENCV_BITS, to + x);
    }
}

static void resize_as_opencv(acl_arena *arena, const resizer *job)
{
    int width = job->down.width, filtered = 0;
    size_t pitch = padded(job->row_bytes);
    int32_t *ring = acl_allocate(arena, (size_t)width, pitch * sizeof *ring);
    for (int y = 0; y < job->down.count; y++) {
        const int32_t *rows[4] = {0};
        for (int t = 0; t < width; t++) {
            int source = job->down.starts[y] + t;
            int32_t *slot = ring + source % width * pitch;
            if (source >= filtered) {
                const uint8_t *from = read_row(job, source);
                ACL_WITH_PIXEL_SIZE(job->rows->pixel_size, interpolate_across, job->across, from,
                                    slot);
                filtered = source + 1;
            }
            rows[t] = slot;
        }
        interpolate_down(rows, job->down.weights + y * width, width, job->row_bytes, job->row);
        job->sink(job->context, y, job->row);
    }
}

void acl_resize(acl_arena *scratch, const acl_rows *rows, acl_filter filter, acl_like like,
                acl_placement placement, acl_row_sink *sink, const void *context)
{
    if (placement.x.scaled == rows->width && placement.y.scaled == rows->height)
        filter = ACL_FILTER_NEAREST;
    resizer job = {
        .rows = rows,
        .across = taps_of(scratch, filter, like, rows->width, placement.x),
        .down = taps_of(scratch, filter, like, rows->height, placement.y),
        .sink = sink,
        .context = context,
    };
    job.source_bytes = (size_t)job.across.length * (size_t)rows->pixel_size;
    job.row_bytes = (size_t)job.across.count * (size_t)rows->pixel_size;
    job.source = acl_allocate_buffer(scratch, job.source_bytes);
    job.row = acl_allocate_buffer(scratch, padded(job.row_bytes));

    if (filter == ACL_FILTER_NEAREST)
        resize_nearest(&job);
    else if (like == ACL_LIKE_PILLOW)
        resize_as_pillow(scratch, &job);
    else
        resize_as_opencv(scratch, &job);
}
