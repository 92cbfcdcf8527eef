/* Tells a picture's format by its content, and reports the errors of the formats' readers. */

#include "vision/image.h"

#include <inttypes.h>
#include <string.h>

#include "base/diagnostics/sniff.h"
#include "vision/codecs/codec.h"

static const struct {
    const char *signature;
    const char *name;
    bool (*decode)(const acl_image_reader *reader);
} formats[] = {
    {"\x89PNG", "PNG", acl_png_decode}, {"\xff\xd8\xff", "JPEG", acl_jpeg_decode},
    {"BM", "BMP", acl_bmp_decode},      {"P1", "PBM", acl_pnm_decode},
    {"P2", "PGM", acl_pnm_decode},      {"P3", "PPM", acl_pnm_decode},
    {"P4", "PBM", acl_pnm_decode},      {"P5", "PGM", acl_pnm_decode},
    {"P6", "PPM", acl_pnm_decode},
};

acl_image *acl_image_decode(acl_arena *arena, const char *name, acl_bytes contents,
                            acl_report *report)
{
    for (size_t i = 0; i < ACL_COUNT(formats); i++) {
        size_t length = strlen(formats[i].signature);
        if (contents.size < length || memcmp(contents.data, formats[i].signature, length) != 0)
            continue;
        acl_image *image = ACL_NEW(arena, acl_image);
        image->arena = arena;
        image->orientation = 1;
        acl_image_reader reader = {name, formats[i].name, contents, image, report};
        return formats[i].decode(&reader) ? image : NULL;
    }
    const acl_phrase cause = acl_sniff_phrase(contents, ACL_ROLE_PICTURE);
    acl_report_error(report, ACL_IN_FILE(name), "this is not a PNG, JPEG, BMP or PNM picture: %s",
                     *cause.text ? cause.text
                                 : "if it is a picture of another kind, convert it to PNG");
    return NULL;
}

void acl_image_size(const acl_image *image, bool oriented, int *width, int *height)
{
    bool turned = oriented && image->orientation >= 5;
    *width = turned ? image->height : image->width;
    *height = turned ? image->width : image->height;
}

uint8_t *acl_image_allocate(acl_image *image, int channels, int pixel_size)
{
    image->channels = channels;
    image->pixel_size = pixel_size;
    image->stride = (size_t)image->width * (size_t)pixel_size;
    uint8_t *pixels = acl_allocate_buffer(image->arena, (uint64_t)image->stride * image->height);
    image->pixels = pixels;
    return pixels;
}

bool acl_reader_set_size(const acl_image_reader *reader, int64_t width, int64_t height)
{
    if (width <= 0 || height <= 0)
        return acl_reader_damaged(reader, "it has no pixels");
    if (width > ACL_MAX_IMAGE_SIDE || height > ACL_MAX_IMAGE_SIDE ||
        width * height > ACL_MAX_IMAGE_PIXELS)
        return acl_report_error(reader->report, ACL_IN_FILE(reader->name),
                                "this picture has %" PRId64 " x %" PRId64 " pixels, and the limit "
                                "is %" PRId64 " in all and %d on a side; scale it down first",
                                width, height, ACL_MAX_IMAGE_PIXELS, ACL_MAX_IMAGE_SIDE);
    reader->image->width = (int)width;
    reader->image->height = (int)height;
    return true;
}

bool acl_reader_cut_off(const acl_image_reader *reader)
{
    return acl_report_error(reader->report, ACL_IN_FILE(reader->name),
                            "this %s picture is cut off after %zu bytes; download or copy it again",
                            reader->format, reader->contents.size);
}

bool acl_reader_damaged(const acl_image_reader *reader, const char *cause)
{
    return acl_report_error(reader->report, ACL_IN_FILE(reader->name),
                            "this %s picture is damaged (%s); download or save it again",
                            reader->format, cause);
}

bool acl_reader_unsupported(const acl_image_reader *reader, const char *feature)
{
    return acl_report_error(reader->report, ACL_IN_FILE(reader->name),
                            "%s pictures with %s are not supported; convert this one to PNG",
                            reader->format, feature);
}
