/* A JPEG file's pixels by the system's libjpeg, made never to print or exit. */

#include <setjmp.h>
#include <stdio.h> /* jpeglib.h needs FILE */

#include <jpeglib.h>

#include <jerror.h>

#include "vision/codecs/codec.h"

/* libjpeg-turbo can leave a spare byte in each pixel, which suits the resizer. */
#ifdef JCS_EXTENSIONS
#define COLOR_SPACE JCS_EXT_RGBX
enum { COLOR_BYTES = 4 };
#else
#define COLOR_SPACE JCS_RGB
enum { COLOR_BYTES = 3 };
#endif

enum { GRAY = 1, CMYK = 4 }; /* by their components */

typedef struct decompression {
    struct jpeg_decompress_struct jpeg; /* first, for the hooks to find the rest */
    struct jpeg_error_mgr errors;
    jmp_buf escape;
} decompression;

static _Noreturn void escape(j_common_ptr jpeg)
{
    longjmp(((decompression *)jpeg)->escape, 1);
}

/* After these warnings libjpeg would make pixels up. Others are of harmless flaws. */
static void escape_if_pixels_are_lost(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                      code == JWRN_JPEG_EOF || code == JWRN_MUST_RESYNC))
        escape(jpeg);
}

/* Inks are stored inverted, as Photoshop writes them: 255 is none. */
static void inks_to_light(uint8_t *pixel, int count)
{
    for (int x = 0; x < count; x++, pixel += CMYK) {
        for (int channel = 0; channel < 3; channel++)
            pixel[channel] = (uint8_t)((pixel[channel] * pixel[3] + 127) / 255);
        pixel[3] = 255;
    }
}

/* False after a fault, which `self->errors` holds. */
static bool decompress(decompression *self, const acl_image_reader *reader, int components,
                       uint8_t *pixels)
{
    if (setjmp(self->escape))
        return false;
    const acl_image *image = reader->image;
    struct jpeg_decompress_struct *jpeg = &self->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, reader->contents.data, reader->contents.size);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->image_width != (JDIMENSION)image->width ||
        jpeg->image_height != (JDIMENSION)image->height || jpeg->num_components != components)
        ERREXIT(jpeg, JERR_SOF_DUPLICATE);
    jpeg->out_color_space = components == GRAY   ? JCS_GRAYSCALE
                            : components == CMYK ? JCS_CMYK
                                                 : COLOR_SPACE;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = pixels + jpeg->output_scanline * image->stride;
        jpeg_read_scanlines(jpeg, &row, 1);
        if (components == CMYK)
            inks_to_light(row, image->width);
    }
    return true;
}

bool acl_jpeg_decode_pixels(const acl_image_reader *reader, int components)
{
    acl_image *image = reader->image;
    if (image->width > JPEG_MAX_DIMENSION || image->height > JPEG_MAX_DIMENSION)
        return acl_reader_unsupported(reader, "over 65,500 pixels on a side");
    const int pixel_size = components == GRAY || components == CMYK ? components : COLOR_BYTES;
    uint8_t *pixels = acl_image_allocate(image, components == GRAY ? 1 : 3, pixel_size);

    /* No arena is used while libjpeg holds memory, so nothing can leave past its release. */
    decompression self = {0};
    self.jpeg.err = jpeg_std_error(&self.errors);
    self.errors.error_exit = escape;
    self.errors.emit_message = escape_if_pixels_are_lost;
    bool decoded = decompress(&self, reader, components, pixels);
    jpeg_destroy_decompress(&self.jpeg);
    if (decoded)
        return true;
    if (self.errors.msg_code == JERR_OUT_OF_MEMORY)
        acl_out_of_memory();
    char cause[JMSG_LENGTH_MAX];
    self.errors.format_message((j_common_ptr)&self.jpeg, cause);
    return acl_reader_damaged(reader, cause);
}
