/* stb_image and stb_image_write, made to use arenas and never to abort. */

#ifndef ACL_VISION_STB_H
#define ACL_VISION_STB_H

#include "vision/codecs/codec.h"

/* Gives pixels to an image whose size is set, with `channels` channels, or 0 for the file's own. */
bool acl_stb_decode(const acl_decoder *decoder, int channels);

/* A PNG file in the image's arena, from an image within the limits whose pixels have no spare byte.
 * It is empty if the encoder failed. */
acl_bytes acl_stb_encode_png(const acl_image *image);

#endif
