/* Finds the orientation in EXIF data, which is laid out as a TIFF file is. */

#include <string.h>

#include "vision/codecs/codec.h"

enum {
    HEADER_BYTES = 8,
    ENTRY_BYTES = 12,
    ORIENTATION_TAG = 0x0112,
    TYPE_SHORT = 3,
    TYPE_LONG = 4
};

int acl_exif_orientation(acl_bytes exif)
{
    static const char prefix[] = "Exif\0";
    if (exif.size >= sizeof prefix && memcmp(exif.data, prefix, sizeof prefix) == 0)
        exif = (acl_bytes){exif.data + sizeof prefix, exif.size - sizeof prefix};
    if (exif.size < HEADER_BYTES)
        return 1;
    bool big_endian = memcmp(exif.data, "MM\0*", 4) == 0;
    if (!big_endian && memcmp(exif.data, "II*\0", 4) != 0)
        return 1;

    size_t directory = acl_unsigned_at(exif.data + 4, 4, big_endian);
    if (directory > exif.size - 2)
        return 1;
    size_t count = acl_unsigned_at(exif.data + directory, 2, big_endian);
    count = ACL_MIN(count, (exif.size - directory - 2) / ENTRY_BYTES);
    for (size_t i = 0; i < count; i++) {
        /* A tag, a type, a count, and the value itself where it fits in 4 bytes. */
        const unsigned char *entry = exif.data + directory + 2 + i * ENTRY_BYTES;
        uint32_t type = acl_unsigned_at(entry + 2, 2, big_endian);
        if (acl_unsigned_at(entry, 2, big_endian) != ORIENTATION_TAG ||
            (type != TYPE_SHORT && type != TYPE_LONG))
            continue;
        uint32_t value = acl_unsigned_at(entry + 8, type == TYPE_SHORT ? 2 : 4, big_endian);
        return value >= 1 && value <= 8 ? (int)value : 1;
    }
    return 1;
}
