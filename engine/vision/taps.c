/* Resampling filters, with the positions and the rounding of Pillow and of OpenCV. */

#include "vision/taps.h"

#include <math.h>

#include "vision/image.h"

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

static void pillow_nearest(acl_taps *taps, int size, acl_span span)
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

static void opencv_nearest(acl_taps *taps, int size, acl_span span)
{
    double scale = 1 / ((double)span.scaled / size);
    for (int i = 0; i < span.count; i++)
        taps->starts[i] = clamp((double)(span.first + i) * scale, size - 1);
}

/* When shrinking, the filter widens with the scale. What falls outside the picture is left out. */
static void pillow_filter(acl_arena *arena, acl_taps *taps, acl_filter filter, int size,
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
            weights[t] = (int32_t)lround(exact[t] / sum * (1 << ACL_PILLOW_BITS));
    }
}

/* The filter keeps its width at any scale, and the picture's edge is repeated. */
static void opencv_filter(acl_arena *arena, acl_taps *taps, acl_filter filter, int size,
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
            weights[clamp(x, size - 1) - start] += (int32_t)lrint(
                response(filter, ACL_LIKE_OPENCV, x - center) * (1 << ACL_OPENCV_BITS));
    }
}

acl_taps acl_taps_of(acl_arena *arena, acl_filter filter, acl_like like, int size, acl_span span)
{
    acl_taps taps = {.count = span.count, .width = 1};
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
