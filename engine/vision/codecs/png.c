/* PNG files: their chunks are walked here, for the size and the orientation, and libpng decodes the
 * pixels and checks every checksum. It is made never to print or exit. */

#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "vision/codecs/codec.h"

typedef struct reading {
    png_structp png;
    png_infop info;
    acl_bytes rest; /* of the file */
    bool ran_out;   /* of memory */
    acl_phrase cause;
} reading;

static _Noreturn void escape(png_structp png, const char *cause)
{
    ((reading *)png_get_error_ptr(png))->cause = acl_phrase_of("%s", cause);
    png_longjmp(png, 1);
}

/* Once it has every row, libpng only warns of faults in the compressed data, a wrong Adler-32 among
 * them. Bytes after the end of that data do no harm. */
static void escape_if_pixels_are_wrong(png_structp png, const char *warning)
{
    if (strncmp(warning, "IDAT", 4) == 0 && !strstr(warning, "Extra compressed data") &&
        !strstr(warning, "Too many IDATs"))
        escape(png, warning);
}

static void *allocate(png_structp png, png_alloc_size_t size)
{
    void *memory = malloc(size);
    ((reading *)png_get_mem_ptr(png))->ran_out |= !memory;
    return memory;
}

static void give(png_structp png, unsigned char *buffer, size_t size)
{
    acl_bytes *rest = png_get_io_ptr(png);
    if (size > rest->size)
        escape(png, "it ends too soon");
    memcpy(buffer, rest->data, size);
    *rest = (acl_bytes){rest->data + size, rest->size - size};
}

static void release(void *resource)
{
    reading *self = resource;
    png_destroy_read_struct(&self->png, &self->info, NULL);
}

/* False after a fault, which `self` holds. */
static bool decompress(reading *self, acl_image *image)
{
    if (setjmp(png_jmpbuf(self->png)))
        return false;
    png_structp png = self->png;
    png_set_read_fn(png, &self->rest, give);
    png_set_user_limits(png, ACL_MAX_IMAGE_SIDE, ACL_MAX_IMAGE_SIDE);
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but the pixels' */
    png_set_check_for_invalid_index(png, 0); /* it costs a pass, and only warns */
    png_read_info(png, self->info);
    if (png_get_image_width(png, self->info) != (png_uint_32)image->width ||
        png_get_image_height(png, self->info) != (png_uint_32)image->height)
        escape(png, "its header is wrong");
    png_set_expand(png);
    png_set_strip_16(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, self->info);

    image->channels = image->pixel_size = png_get_channels(png, self->info);
    image->stride = png_get_rowbytes(png, self->info);
    uint8_t *pixels = acl_allocate_buffer(image->arena, (uint64_t)image->stride * image->height);
    image->pixels = pixels;
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < (size_t)image->height; y++)
            png_read_row(png, pixels + y * image->stride, NULL);
    png_read_end(png, self->info);
    return true;
}

static bool decode_pixels(const acl_decoder *decoder, acl_arena *scratch)
{
    reading *self = ACL_NEW(scratch, reading);
    self->rest = decoder->contents;
    acl_arena_defer(scratch, release, self);
    self->png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, self, escape,
                                         escape_if_pixels_are_wrong, self, allocate, NULL);
    self->info = png_create_info_struct(self->png);
    const bool decoded = self->info && decompress(self, decoder->image);
    if (self->ran_out || !self->info)
        acl_out_of_memory();
    return decoded || acl_decoder_damaged(decoder, self->cause.text);
}

typedef struct text {
    acl_bytes bytes;
    bool compressed;
} text;

/* The last chunk of each kind counts. */
typedef struct metadata {
    text exif, raw_profile, xmp;
} metadata;

static void skip_past(acl_bytes *bytes, int end)
{
    const unsigned char *found = memchr(bytes->data, end, bytes->size);
    const size_t passed = found ? (size_t)(found - bytes->data) + 1 : bytes->size;
    *bytes = (acl_bytes){bytes->data + passed, bytes->size - passed};
}

/* After its keyword, zTXt has a method; iTXt has a flag, a method, a language and a translation. */
static void note_text(const unsigned char *type, acl_bytes chunk, metadata *found)
{
    static const char exif[] = "exif", profile[] = "Raw profile type exif",
                      xmp[] = "XML:com.adobe.xmp";
    text *kept = acl_skip_prefix(&chunk, exif, sizeof exif)         ? &found->exif
                 : acl_skip_prefix(&chunk, profile, sizeof profile) ? &found->raw_profile
                 : acl_skip_prefix(&chunk, xmp, sizeof xmp)         ? &found->xmp
                                                                    : NULL;
    if (!kept)
        return;
    if (*type == 'i') {
        kept->compressed = acl_skip_prefix(&chunk, "\1", 2);
        for (int fields = kept->compressed ? 2 : 4; fields > 0; fields--)
            skip_past(&chunk, '\0');
    } else {
        kept->compressed = *type == 'z' && acl_skip_prefix(&chunk, "", 1);
    }
    kept->bytes = chunk;
}

/* As much of its start as Pillow takes of a whole text. */
static acl_bytes inflated(acl_arena *scratch, text given)
{
    if (!given.compressed)
        return given.bytes;
    uLongf size = 1 << 20;
    unsigned char *bytes = acl_allocate_buffer(scratch, size);
    if (uncompress(bytes, &size, given.bytes.data, given.bytes.size) == Z_MEM_ERROR)
        acl_out_of_memory();
    return (acl_bytes){bytes, size};
}

/* ImageMagick's: an empty line, a name, a length, and then lines of hexadecimal digits. */
static acl_bytes profile_bytes(acl_arena *scratch, acl_bytes profile)
{
    static const char digits[] = "0123456789abcdef";
    for (int line = 0; line < 3; line++)
        skip_past(&profile, '\n');
    unsigned char *bytes = acl_allocate(scratch, profile.size / 2 + 1, 1);
    size_t count = 0;
    for (size_t i = 0; i < profile.size; i++) {
        const char *digit = strchr(digits, profile.data[i] | ('a' ^ 'A'));
        if (!digit)
            continue;
        bytes[count / 2] = (unsigned char)(bytes[count / 2] << 4 | (digit - digits));
        count++;
    }
    return (acl_bytes){bytes, count / 2};
}

static int orientation_of(acl_arena *scratch, const metadata *found)
{
    const acl_bytes exif = found->exif.bytes.data || !found->raw_profile.bytes.data
                               ? inflated(scratch, found->exif)
                               : profile_bytes(scratch, inflated(scratch, found->raw_profile));
    return acl_orientation_of(exif, inflated(scratch, found->xmp));
}

static bool decode(const acl_decoder *decoder, const metadata *found)
{
    acl_arena *scratch = acl_arena_child(decoder->image->arena);
    const bool decoded = decode_pixels(decoder, scratch);
    if (decoded)
        decoder->image->orientation = orientation_of(scratch, found);
    acl_arena_destroy(scratch);
    return decoded;
}

bool acl_png_decode(const acl_decoder *decoder)
{
    /* A chunk is its length, its type, its data and a checksum. */
    enum { SIGNATURE_BYTES = 8, FRAME_BYTES = 12 };
    const unsigned char *bytes = decoder->contents.data;
    size_t size = decoder->contents.size;
    if (size < SIGNATURE_BYTES)
        return acl_decoder_cut_off(decoder);
    if (memcmp(bytes + 4, "\r\n\x1a\n", 4) != 0)
        return acl_decoder_damaged(decoder, "it was copied as text, and its line endings changed");

    metadata found = {0};
    for (size_t at = SIGNATURE_BYTES; size - at >= FRAME_BYTES;) {
        const unsigned char *type = bytes + at + 4;
        acl_bytes chunk = {type + 4, acl_unsigned_at(bytes + at, 4, true)};
        if (chunk.size > size - at - FRAME_BYTES)
            break;
        if (memcmp(type, "IHDR", 4) == 0 && chunk.size >= 8 &&
            !acl_decoder_set_size(decoder, acl_unsigned_at(chunk.data, 4, true),
                                  acl_unsigned_at(chunk.data + 4, 4, true)))
            return false;
        if (memcmp(type, "CgBI", 4) == 0)
            return acl_decoder_unsupported(decoder, "Apple's CgBI encoding");
        if (memcmp(type, "eXIf", 4) == 0)
            found.exif = (text){chunk};
        if (memcmp(type, "tEXt", 4) == 0 || memcmp(type, "zTXt", 4) == 0 ||
            memcmp(type, "iTXt", 4) == 0)
            note_text(type, chunk, &found);
        if (memcmp(type, "IEND", 4) == 0)
            return decode(decoder, &found);
        at += FRAME_BYTES + chunk.size;
    }
    return acl_decoder_cut_off(decoder);
}
