/* The targets for PNM and EXIF, whose pictures go on through preprocessing and back as results. */

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "tests/fuzz/targets.h"
#include "vision/codecs/codec.h"

static const char *const inputs[FUZZ_VARIANTS] = {
    "shape: [1, 3, 8, 6], image: {}",
    "shape: [1, 3, 7, 7], image: {fit: crop, resize: 9, filter: bicubic, mean: 0.5, std: 0.25}",
    "shape: [1, 9, 5, 3], type: u8, image: {fit: letterbox, like: opencv, color: bgr}",
    "shape: [1, 1, 6, 11], image: {fit: letterbox, align: top_left, filter: nearest}",
    "shape: [2, 6, 6, 3], type: f16, image: {fit: crop, filter: bicubic, like: opencv}",
    "shape: [1, 4, 5, 8], image: {alpha: keep, filter: nearest, like: opencv}",
    "shape: [1, 5, 5, 1], type: i8, scale: 0.01, image: {fit: letterbox, exif: false}",
    "shape: [1, 3, 2, 37], image: {fit: crop, alpha: blend, fill: 7}",
};

static void use(const acl_image *image, unsigned variant, acl_report *report)
{
    const size_t pixels = (size_t)acl_image_width(image) * (size_t)acl_image_height(image);
    void *copy = malloc(pixels * 3);
    fuzz_require(acl_image_copy_pixels(image, ACL_PIXELS_BGR, copy, 0, report) == ACL_OK,
                 "a picture's pixels can be copied", report);
    free(copy);

    const acl_phrase graph =
        acl_phrase_of("{format: 1, inputs: {x: {%s}}, outputs: {x: {%s}}}", inputs[variant],
                      variant % 2 ? "mask: {decode: scores}" : "picture: true");
    acl_executor *executor = fuzz_executor(graph.text, report);
    fuzz_require(acl_executor_set_input_image(executor, 0, 0, image, report) == ACL_OK,
                 "a picture that is decoded can be preprocessed", report);
    fuzz_run(executor, image, report);
    acl_executor_destroy(executor);
}

fuzz_outcome fuzz_pnm(acl_bytes contents, unsigned variant)
{
    if (contents.size == 0 || contents.data[0] != 'P') /* the rest would go to other libraries */
        return FUZZ_REFUSED;
    acl_report *report = acl_report_create();
    acl_image *image;
    const bool is_read =
        fuzz_succeeds(acl_image_load_memory(contents.data, contents.size, &image, report), report);
    if (is_read)
        use(image, variant, report);
    acl_image_destroy(image);
    acl_report_destroy(report);
    return is_read ? FUZZ_RAN : FUZZ_REFUSED;
}

/* A gray PNG of 3 by 2 pixels, around its EXIF data. */
static const char png_start[] = "\x89PNG\r\n\x1a\n"
                                "\0\0\0\15IHDR\0\0\0\3\0\0\0\2\10\0\0\0\0\xb8\x1f\x39\xc6"
                                "????eXIf";
static const char png_end[] = "????"
                              "\0\0\0\23IDAT\x78\1\1\10\0\xf7\xff\0abc\0def"
                              "\x09\x46\x02\x56\x78\x25\x52\x46"
                              "\0\0\0\0IEND\xae\x42\x60\x82";

static acl_status load_in_png(acl_bytes exif, acl_image **image, acl_report *report)
{
    const size_t start = sizeof png_start - 1, size = start + exif.size + sizeof png_end - 1;
    unsigned char *png = malloc(size);
    memcpy(png, png_start, start);
    for (size_t i = 0; i < 4; i++)
        png[start - 5 - i] = (unsigned char)(exif.size >> 8 * i);
    memcpy(png + start, exif.data, exif.size);
    memcpy(png + start + exif.size, png_end, sizeof png_end - 1);
    const uLong checksum = crc32(0, png + start - 4, (uInt)exif.size + 4);
    for (size_t i = 0; i < 4; i++)
        png[start + exif.size + 3 - i] = (unsigned char)(checksum >> 8 * i);
    const acl_status status = acl_image_load_memory(png, size, image, report);
    free(png);
    return status;
}

/* Data that leaves the picture upright counts as refused. */
fuzz_outcome fuzz_exif(acl_bytes contents, unsigned variant)
{
    const int orientation = acl_orientation_of(contents, (acl_bytes){0});
    acl_report *report = acl_report_create();
    acl_image *image;
    fuzz_require(load_in_png(contents, &image, report) == ACL_OK,
                 "damaged EXIF data does not spoil its picture", report);
    fuzz_require(orientation >= 1 && orientation <= 8 &&
                     acl_image_width(image) == (orientation >= 5 ? 2 : 3),
                 "a picture stands in one of the 8 orientations", report);
    use(image, variant, report);
    acl_image_destroy(image);
    acl_report_destroy(report);
    return orientation == 1 ? FUZZ_REFUSED : FUZZ_RAN;
}
