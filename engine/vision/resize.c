/* Resizes the shown part of a picture, as Pillow or OpenCV would.
 *
 * Both filter across and then down, in fixed point. Pillow rounds to bytes in between, and OpenCV
 * does not. Rows that were filtered across wait in a ring until the filter has moved past them. */

#include "vision/resize.h"

#include "vision/simd.h"
#include "vision/taps.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    BLOCK = 16, /* bytes that are widened or narrowed at once */
    BAND = 4,   /* rows that are filtered across together, to share the loading of weights */
};

typedef struct resizer {
    const acl_rows *rows;
    acl_taps across, down;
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

/* For each pixel, what its sum starts from and then its weights, as the lanes want them. */
static const uint32_t *pack_weights(acl_arena *arena, const acl_taps *taps)
{
    uint32_t *packed =
        acl_allocate(arena, (size_t)taps->count, ((size_t)taps->width + 1) * sizeof *packed);
    uint32_t *to = packed;
    const int32_t *from = taps->weights;
    for (int i = 0; i < taps->count; i++) {
        uint32_t *start = to++;
        *start = 1U << (ACL_PILLOW_BITS - 1);
        for (int t = 0; t < taps->width; t++, from++) {
            *start += (uint32_t)*from * ACL_SAMPLE_BIAS;
            *to++ = acl_lanes_weight(*from);
        }
    }
    return packed;
}

/* It reads no more than `count` bytes, because they may be the picture's last. */
static void widen_row(const uint8_t *bytes, size_t count, uint32_t *samples)
{
    size_t done = 0;
    for (; count - done >= BLOCK; done += BLOCK)
        acl_lanes_widen(bytes + done, samples + done);
    uint8_t rest[BLOCK] = {0};
    memcpy(rest, bytes + done, count - done);
    acl_lanes_widen(rest, samples + done);
}

/* The weighted sums of four vectors that lie `gap` apart, as 16 bytes. Each tap is `step` further
 * on. It takes 4 accumulators, a weight and a sample. */
static ALWAYS_INLINE void filter_block(const uint32_t *samples, size_t gap, size_t step,
                                       const uint32_t *weights, int width, uint8_t *bytes)
{
    acl_lanes start = acl_lanes_of(weights[0]), sums[] = {start, start, start, start};
    for (int t = 1; t <= width; t++, samples += step) {
        acl_lanes weight = acl_lanes_of(weights[t]);
        sums[0] += acl_lanes_product(acl_lanes_load(samples), weight);
        sums[1] += acl_lanes_product(acl_lanes_load(samples + gap), weight);
        sums[2] += acl_lanes_product(acl_lanes_load(samples + 2 * gap), weight);
        sums[3] += acl_lanes_product(acl_lanes_load(samples + 3 * gap), weight);
    }
    acl_lanes_narrow(sums, ACL_PILLOW_BITS, bytes);
}

/* A vector is one pixel's channels. Lanes past a small pixel are overwritten by the next one. */
static void filter_band(const resizer *job, const uint32_t *weights, const uint32_t *samples,
                        uint8_t *band)
{
    const acl_taps taps = job->across;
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

static ALWAYS_INLINE void interpolate_across(acl_taps taps, const uint8_t *from,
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
        acl_lanes half = acl_lanes_of(1U << (2 * ACL_OPENCV_BITS - 1));
        acl_lanes sums[] = {half, half, half, half};
        for (int t = 0; t < width; t++)
#pragma GCC unroll 4
            for (size_t i = 0; i < 4; i++)
                sums[i] +=
                    acl_lanes_load((const uint32_t *)rows[t] + x + 4 * i) * (uint32_t)weights[t];
        acl_lanes_narrow(sums, 2 * ACL_OPENCV_BITS, to + x);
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
        .across = acl_taps_of(scratch, filter, like, rows->width, placement.x),
        .down = acl_taps_of(scratch, filter, like, rows->height, placement.y),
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
