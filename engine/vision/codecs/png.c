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
    int64_t pixels_left;
    size_t unread_at_last_row; /* bytes of the file */
} reading;

/* A chunk is its length, its type, its data and a CRC. */
enum { SIGNATURE_BYTES = 8, FRAME_BYTES = 12 };

typedef struct png_chunk {
    const unsigned char *type;
    acl_bytes data;
} png_chunk;

static bool has_type(png_chunk chunk, const char *type)
{
    return memcmp(chunk.type, type, 4) == 0;
}

/* Moves `at` past a chunk. False if the file ends before that does. */
static bool next_chunk(acl_bytes file, size_t *at, png_chunk *chunk)
{
    if (file.size - *at < FRAME_BYTES)
        return false;
    const unsigned char *start = file.data + *at;
    *chunk = (png_chunk){start + 4, {start + 8, acl_unsigned_at(start, 4, true)}};
    if (chunk->data.size > file.size - *at - FRAME_BYTES)
        return false;
    *at += FRAME_BYTES + chunk->data.size;
    return true;
}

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

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is libpng's */
static void count_row(png_structp png, png_row_infop row, png_bytep pixels)
{
    (void)pixels;
    reading *self = png_get_error_ptr(png);
    self->pixels_left -= row->width;
    self->unread_at_last_row = self->rest.size;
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
    png_set_option(png, PNG_MAXIMUM_INFLATE_WINDOW, PNG_OPTION_ON); /* some headers understate it */
    png_read_info(png, self->info);
    if (png_get_image_width(png, self->info) != (png_uint_32)image->width ||
        png_get_image_height(png, self->info) != (png_uint_32)image->height)
        escape(png, "its header is wrong");
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_read_user_transform_fn(png, count_row);
    self->pixels_left = (int64_t)image->width * image->height;
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, self->info);

    const int channels = png_get_channels(png, self->info);
    uint8_t *pixels = acl_image_allocate(image, channels, channels);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < (size_t)image->height; y++)
            png_read_row(png, pixels + y * image->stride, NULL);
    png_read_end(png, self->info);
    return true;
}

static int inflate_and_discard(z_stream *stream, acl_bytes compressed)
{
    unsigned char discarded[4096];
    stream->next_in = (unsigned char *)compressed.data;
    stream->avail_in = (uInt)compressed.size;
    int status;
    do {
        stream->next_out = discarded;
        stream->avail_out = sizeof discarded;
        status = inflate(stream, Z_NO_FLUSH);
    } while (status == Z_OK);
    return status;
}

/* What is wrong with the checksums, or NULL. The Adler-32 may be absent from compressed data that
 * is otherwise whole, as the CRCs have covered every byte of it. */
static const char *find_checksum_fault(acl_bytes file)
{
    z_stream stream = {0};
    if (inflateInit2(&stream, MAX_WBITS) != Z_OK)
        acl_out_of_memory();
    int status = Z_BUF_ERROR; /* it needs more input */
    bool crcs_agree = true;
    png_chunk chunk;
    for (size_t at = SIGNATURE_BYTES; next_chunk(file, &at, &chunk);) {
        crcs_agree &= crc32_z(0, chunk.type, 4 + chunk.data.size) ==
                      acl_unsigned_at(chunk.data.data + chunk.data.size, 4, true);
        if (status == Z_BUF_ERROR && has_type(chunk, "IDAT"))
            status = inflate_and_discard(&stream, chunk.data);
        if (has_type(chunk, "IEND"))
            break;
    }
    unsigned char adler[4];
    png_save_uint_32(adler, (png_uint_32)stream.adler);
    if (status == Z_BUF_ERROR)
        status = inflate_and_discard(&stream, (acl_bytes){adler, sizeof adler});
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR)
        acl_out_of_memory();
    return !crcs_agree ? "CRC error" : status != Z_STREAM_END ? "IDAT: incorrect data check" : NULL;
}

/* `after_data` is how many bytes of the file follow the last of the compressed data. */
static bool decode_pixels(const acl_image_reader *reader, size_t after_data, acl_arena *scratch)
{
    reading *self = ACL_NEW(scratch, reading);
    self->rest = reader->contents;
    acl_arena_defer(scratch, release, self);
    self->png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, self, escape,
                                         escape_if_pixels_are_wrong, self, allocate, NULL);
    self->info = png_create_info_struct(self->png);
    const bool decoded = self->info && decompress(self, reader->image);
    if (self->ran_out || !self->info)
        acl_out_of_memory();

    /* After the last row libpng reads once more for the Adler-32. It fails if there is nothing to
     * read, and gives up in silence if that is not enough. Only then is the file inflated again. */
    const bool is_unsettled =
        decoded ? self->unread_at_last_row > after_data
                : self->pixels_left == 0 && strcmp(self->cause.text, "Not enough image data") == 0;
    const char *fault = is_unsettled ? find_checksum_fault(reader->contents)
                        : decoded    ? NULL
                                     : self->cause.text;
    return !fault || acl_reader_damaged(reader, fault);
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

static bool decode(const acl_image_reader *reader, size_t after_data, const metadata *found)
{
    acl_arena *scratch = acl_arena_child(reader->image->arena);
    const bool decoded = decode_pixels(reader, after_data, scratch);
    if (decoded)
        reader->image->orientation = orientation_of(scratch, found);
    acl_arena_destroy(scratch);
    return decoded;
}

bool acl_png_decode(const acl_image_reader *reader)
{
    const unsigned char *bytes = reader->contents.data;
    size_t size = reader->contents.size;
    if (size < SIGNATURE_BYTES)
        return acl_reader_cut_off(reader);
    if (memcmp(bytes + 4, "\r\n\x1a\n", 4) != 0)
        return acl_reader_damaged(reader, "it was copied as text, and its line endings changed");

    metadata found = {0};
    png_chunk chunk;
    for (size_t at = SIGNATURE_BYTES, after_data = 0; next_chunk(reader->contents, &at, &chunk);) {
        if (has_type(chunk, "IHDR") && chunk.data.size >= 8 &&
            !acl_reader_set_size(reader, acl_unsigned_at(chunk.data.data, 4, true),
                                 acl_unsigned_at(chunk.data.data + 4, 4, true)))
            return false;
        if (has_type(chunk, "CgBI"))
            return acl_reader_unsupported(reader, "Apple's CgBI encoding");
        if (has_type(chunk, "IDAT") && chunk.data.size > 0)
            after_data = size - at + 4;
        if (has_type(chunk, "eXIf"))
            found.exif = (text){chunk.data};
        if (has_type(chunk, "tEXt") || has_type(chunk, "zTXt") || has_type(chunk, "iTXt"))
            note_text(chunk.type, chunk.data, &found);
        if (has_type(chunk, "IEND"))
            return decode(reader, after_data, &found);
    }
    return acl_reader_cut_off(reader);
}
