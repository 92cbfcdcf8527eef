/* Where a picture lands in an input: the geometry of stretching, cropping and letterboxing. */

#include "vision/placement.h"

/* To the nearest whole number, and to the even one in a tie, as Python's round() does. */
static int64_t divide_to_even(int64_t dividend, int64_t divisor)
{
    int64_t quotient = dividend / divisor, twice_left = 2 * (dividend % divisor);
    return quotient + (twice_left > divisor || (twice_left == divisor && quotient % 2 == 1));
}

static acl_span span_of(int64_t scaled, int room, bool centered)
{
    scaled = ACL_MAX(scaled, 1);
    if (scaled > room)
        return (acl_span){scaled, divide_to_even(scaled - room, 2), room, 0};
    return (acl_span){scaled, 0, (int)scaled, centered ? (room - (int)scaled) / 2 : 0};
}

acl_placement acl_place_picture(const acl_image_spec *spec, int width, int height, int input_width,
                                int input_height)
{
    int64_t across = input_width, down = input_height;
    bool wider = width * down > height * across; /* than the input */
    bool centered = spec->fit != ACL_FIT_LETTERBOX || spec->align == ACL_ALIGN_CENTER;

    if (spec->fit == ACL_FIT_CROP && spec->resize > 0) {
        across = spec->resize * width / ACL_MIN(width, height);
        down = spec->resize * height / ACL_MIN(width, height);
    } else if (spec->fit == ACL_FIT_CROP) {
        if (wider)
            across = down * width / height;
        else
            down = across * height / width;
    } else if (spec->fit == ACL_FIT_LETTERBOX) {
        /* YOLOv5 centres and rounds; YOLOX takes the corner and truncates. */
        if (wider)
            down = centered ? divide_to_even(across * height, width) : across * height / width;
        else
            across = centered ? divide_to_even(down * width, height) : down * width / height;
    }
    return (acl_placement){span_of(across, input_width, centered),
                           span_of(down, input_height, centered)};
}
