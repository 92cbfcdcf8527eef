/* Tells a picture's format by its content, and words the errors of the formats' readers. */

#include "vision/image.h"

#include <inttypes.h>
#include <string.h>

#include "base/diagnostics/sniff.h"
#include "vision/codecs/codec.h"

static const struct {
    const char *signature;
    const char *name;
    bool (*decode)(const acl_decoder *decoder);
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
        acl_decoder decoder = {name, formats[i].name, contents, image, report};
        return formats[i].decode(&decoder) ? image : NULL;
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

bool acl_decoder_set_size(const acl_decoder *decoder, int64_t width, int64_t height)
{
    if (width <= 0 || height <= 0)
        return acl_decoder_damaged(decoder, "it has no pixels");
    if (width > ACL_MAX_IMAGE_SIDE || height > ACL_MAX_IMAGE_SIDE ||
        width * height > ACL_MAX_IMAGE_PIXELS)
        return acl_report_error(decoder->report, ACL_IN_FILE(decoder->name),
                                "this picture has %" PRId64 " x %" PRId64 " pixels, and the limit "
                                "is %" PRId64 " in all and %d on a side; scale it down first",
                                width, height, ACL_MAX_IMAGE_PIXELS, ACL_MAX_IMAGE_SIDE);
    decoder->image->width = (int)width;
    decoder->image->height = (int)height;
    return true;
}

bool acl_decoder_cut_off(const acl_decoder *decoder)
{
    return acl_report_error(decoder->report, ACL_IN_FILE(decoder->name),
                            "this %s picture is cut off after %zu bytes; download or copy it again",
                            decoder->format, decoder->contents.size);
}

bool acl_decoder_damaged(const acl_decoder *decoder, const char *cause)
{
    return acl_report_error(decoder->report, ACL_IN_FILE(decoder->name),
                            "this %s picture is damaged (%s); download or save it again",
                            decoder->format, cause);
}

bool acl_decoder_unsupported(const acl_decoder *decoder, const char *feature)
{
    return acl_report_error(decoder->report, ACL_IN_FILE(decoder->name),
                            "%s pictures with %s are not supported; convert this one to PNG",
                            decoder->format, feature);
}
