/* Drawing results, and saving pictures. */

#include <string.h>

#include "api/call.h"
#include "vision/codecs/stb.h"
#include "vision/drawing/draw.h"
#include "vision/image.h"

/* Upright, with no gaps between rows, and not yet filled. */
static acl_image *create_image(acl_arena *arena, int width, int height, int channels)
{
    acl_image *image = ACL_NEW(arena, acl_image);
    *image = (acl_image){.arena = arena, .width = width, .height = height, .orientation = 1};
    image->channels = image->pixel_size = channels;
    image->stride = (size_t)width * (size_t)channels;
    image->pixels = acl_allocate_buffer(arena, (uint64_t)image->stride * (uint64_t)height);
    return image;
}

/* `image` as it is shown, in 1, 3 or 4 channels. NULL after an error. */
static acl_image *copy_image(acl_arena *arena, const acl_image *image, int channels,
                             acl_report *report)
{
    static const acl_pixel_format formats[] = {
        [1] = ACL_PIXELS_GRAY, [3] = ACL_PIXELS_RGB, [4] = ACL_PIXELS_RGBA};
    acl_image *copy =
        create_image(arena, acl_image_width(image), acl_image_height(image), channels);
    acl_status status =
        acl_image_copy_pixels(image, formats[channels], (void *)copy->pixels, 0, report);
    return status == ACL_OK ? copy : NULL;
}

static acl_image *copy_all_channels(acl_arena *arena, const acl_image *image, acl_report *report)
{
    return copy_image(arena, image, image->channels == 2 ? 4 : image->channels, report);
}

/* ---- Saving --------------------------------------------------------------------------------- */

typedef struct saving {
    const acl_image *image;
    const char *path;
} saving;

static bool save(acl_arena *arena, void *arguments, acl_report *report)
{
    const saving *self = arguments;
    const acl_image *upright = copy_all_channels(arena, self->image, report);
    if (!upright)
        return false;
    acl_bytes file = acl_stb_encode_png(upright);
    if (file.size)
        acl_file_write(arena, self->path, &file, 1, report);
    else
        acl_report_error(report, ACL_IN_FILE(self->path),
                         "a picture of %d x %d pixels is too large to write as PNG; scale it down",
                         upright->width, upright->height);
    return false;
}

acl_status acl_image_save(const acl_image *image, const char *path, acl_report *report)
{
    if (!image || !path)
        return acl_bad_argument(report, "acl_image_save needs a picture and a path");
    return acl_call(save, &(saving){image, path}, report);
}

/* ---- Drawing -------------------------------------------------------------------------------- */

typedef struct drawing {
    const acl_result *result;
    const acl_image *image;
    acl_image *drawn;
} drawing;

static void draw_boxes(const acl_canvas *canvas, const acl_result *result)
{
    size_t count = acl_result_detection_count(result);
    acl_detection *detections = ACL_NEW_ARRAY(canvas->arena, acl_detection, count);
    for (size_t i = 0; i < count; i++)
        detections[i] = *acl_result_detection(result, i);
    acl_draw_boxes(canvas, detections, count);
}

static void draw_mask(const acl_canvas *canvas, const acl_result *result)
{
    size_t count = acl_result_segment_count(result);
    acl_segment *segments = ACL_NEW_ARRAY(canvas->arena, acl_segment, count);
    for (size_t i = 0; i < count; i++)
        segments[i] = *acl_result_segment(result, i);
    acl_draw_mask(canvas, acl_result_mask(result)->data, segments, count);
}

/* What boxes or a mask are drawn on. NULL after an error. */
static acl_image *create_ground(acl_arena *arena, const drawing *self, acl_report *report)
{
    int width = acl_result_width(self->result), height = acl_result_height(self->result);
    if (!self->image) {
        acl_image *black = create_image(arena, width, height, 3);
        memset((void *)black->pixels, 0, black->stride * (size_t)height);
        return black;
    }
    if (acl_image_width(self->image) == width && acl_image_height(self->image) == height)
        return copy_image(arena, self->image, 3, report);
    acl_bad_argument(report,
                     "the result lies on a picture of %d x %d pixels, but this one has %d x %d; "
                     "decode it for the picture that it is drawn on",
                     width, height, acl_image_width(self->image), acl_image_height(self->image));
    return NULL;
}

static bool draw(acl_arena *arena, void *arguments, acl_report *report)
{
    drawing *self = arguments;
    acl_output_kind kind = acl_result_kind(self->result);
    if (kind == ACL_OUTPUT_PICTURE) {
        self->drawn = copy_all_channels(arena, acl_result_picture(self->result), report);
        return self->drawn;
    }
    acl_image *ground = create_ground(arena, self, report);
    if (!ground)
        return false;
    acl_canvas canvas = {acl_arena_child(arena), ground->width, ground->height,
                         (uint8_t *)ground->pixels};
    if (kind == ACL_OUTPUT_MASK)
        draw_mask(&canvas, self->result);
    else
        draw_boxes(&canvas, self->result);
    acl_arena_destroy(canvas.arena);
    self->drawn = ground;
    return true;
}

acl_status acl_result_draw(const acl_result *result, const acl_image *image, acl_image **drawn,
                           acl_report *report)
{
    drawing self = {result, image};
    acl_status status =
        result && drawn ? acl_call(draw, &self, report)
                        : acl_bad_argument(report, "acl_result_draw needs a result and a handle");
    if (drawn)
        *drawn = self.drawn;
    return status;
}
