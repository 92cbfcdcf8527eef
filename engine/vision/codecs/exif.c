/* Finds the orientation in EXIF data, which is laid out as a TIFF file is, or in XMP. */

#include <string.h>

#include "vision/codecs/codec.h"

enum {
    ABSENT = -1,
    HEADER_BYTES = 8,
    ENTRY_BYTES = 12,
    ORIENTATION_TAG = 0x0112,
    TYPE_SHORT = 3,
    TYPE_LONG = 4
};

bool acl_skip_prefix(acl_bytes *bytes, const char *prefix, size_t size)
{
    if (bytes->size < size || memcmp(bytes->data, prefix, size) != 0)
        return false;
    *bytes = (acl_bytes){bytes->data + size, bytes->size - size};
    return true;
}

static int64_t exif_orientation(acl_bytes exif)
{
    static const char prefix[] = "Exif\0";
    while (acl_skip_prefix(&exif, prefix, sizeof prefix))
        continue;
    if (exif.size < HEADER_BYTES)
        return ABSENT;
    bool big_endian = memcmp(exif.data, "MM\0*", 4) == 0;
    if (!big_endian && memcmp(exif.data, "II*\0", 4) != 0)
        return ABSENT;

    size_t directory = acl_unsigned_at(exif.data + 4, 4, big_endian);
    if (directory > exif.size - 2)
        return ABSENT;
    size_t count = acl_unsigned_at(exif.data + directory, 2, big_endian);
    count = ACL_MIN(count, (exif.size - directory - 2) / ENTRY_BYTES);
    for (size_t i = 0; i < count; i++) {
        /* A tag, a type, a count, and the value itself where it fits in 4 bytes. */
        const unsigned char *entry = exif.data + directory + 2 + i * ENTRY_BYTES;
        uint32_t type = acl_unsigned_at(entry + 2, 2, big_endian);
        if (acl_unsigned_at(entry, 2, big_endian) != ORIENTATION_TAG ||
            (type != TYPE_SHORT && type != TYPE_LONG))
            continue;
        return acl_unsigned_at(entry + 8, type == TYPE_SHORT ? 2 : 4, big_endian);
    }
    return ABSENT;
}

/* It is an attribute or an element. */
static int64_t xmp_orientation(acl_bytes xmp)
{
    static const char name[] = "tiff:Orientation";
    const unsigned char *found;
    while (xmp.size > 0 && (found = memmem(xmp.data, xmp.size, name, strlen(name))) != NULL) {
        const size_t passed = (size_t)(found - xmp.data) + strlen(name);
        xmp = (acl_bytes){xmp.data + passed, xmp.size - passed};
        if ((acl_skip_prefix(&xmp, "=\"", 2) || acl_skip_prefix(&xmp, ">", 1)) && xmp.size > 0 &&
            xmp.data[0] >= '0' && xmp.data[0] <= '9')
            return xmp.data[0] - '0';
    }
    return ABSENT;
}

int acl_orientation_of(acl_bytes exif, acl_bytes xmp)
{
    int64_t orientation = exif_orientation(exif);
    if (orientation == ABSENT)
        orientation = xmp_orientation(xmp);
    return orientation >= 1 && orientation <= 8 ? (int)orientation : 1;
}
