/* A JPEG file's pixels by stb_image, for builds without libjpeg. */

#include "vision/codecs/codec.h"

bool acl_jpeg_decode_pixels(const acl_image_reader *reader, int components)
{
    if (components == 1)
        return acl_stb_decode(reader, 0);

    /* stb_image's conversion from YCbCr is vectorised only for pixels of 4 bytes. */
    if (!acl_stb_decode(reader, 4))
        return false;
    reader->image->channels = 3;
    return true;
}
