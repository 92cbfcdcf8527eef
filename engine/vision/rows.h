/* A picture as rows that are ready to be resized: upright, with colour and alpha settled. */

#ifndef ACL_VISION_ROWS_H
#define ACL_VISION_ROWS_H

#include "graph/presentation.h"
#include "vision/image.h"

/* In place of an offset, for alpha in a picture that has none. */
#define ACL_NO_ALPHA (-1)

/* Calls an inline function with the size of a pixel as its last argument, and as a constant. */
#define ACL_WITH_PIXEL_SIZE(size, function, ...)                                                   \
    ((size) == 4   ? function(__VA_ARGS__, 4)                                                      \
     : (size) == 3 ? function(__VA_ARGS__, 3)                                                      \
     : (size) == 2 ? function(__VA_ARGS__, 2)                                                      \
                   : function(__VA_ARGS__, 1))

typedef struct acl_rows {
    int width, height;
    int pixel_size; /* of the rows that are read, in bytes */
    int offsets[4]; /* where each of the input's channels is in such a pixel, or ACL_NO_ALPHA */
    /* Whether colours are multiplied by alpha, which is each pixel's last byte. Pillow resizes them
     * so, and acl_unpremultiply() undoes it. */
    bool premultiplied;

    /* The rest is the reader's own. */
    const acl_image *image;
    const uint8_t *origin;
    ptrdiff_t x_step, y_step;
    bool converts, blends, transposed;
    const int32_t *luma;   /* NULL unless the rows are gray; in the order of the bytes */
    uint8_t background[3]; /* in that order too, or gray */
} acl_rows;

/* For an input of `channels` channels, whose bytes where there is no picture are `fill`. */
acl_rows acl_rows_of(const acl_image *image, const acl_image_spec *spec, int channels,
                     const uint8_t *fill, bool resized);

/* Pixels `first` to `first + count` of row `y`: in the picture itself, or else in `buffer`. */
const uint8_t *acl_rows_read(const acl_rows *rows, int y, int first, int count, uint8_t *buffer);

/* Makes rows of the columns. */
void acl_rows_transpose(acl_rows *rows);

/* Writes the whole picture as it is shown, with 1, 3 or 4 channels. It allocates nothing. */
void acl_rows_copy(const acl_image *image, int channels, bool blue_first, uint8_t *pixels,
                   size_t stride);

void acl_unpremultiply(uint8_t *pixels, size_t count, int pixel_size);

#endif
