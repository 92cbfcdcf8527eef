/* Classifies NV12 frames where a camera leaves them. A picture's luma stands in for the camera. */

#include <string.h>

#include "common.h"

int main(int argc, char **argv)
{
    require(argc == 3, "usage: camera MODEL PICTURE");
    acl_report *report = printing_report();
    acl_executor *executor = open_model(argv[1], NULL, report);
    acl_image *scene, *frame;
    must(acl_image_load(argv[2], &scene, report));

    /* As drivers do: rows padded to 64 bytes, and half as many rows of chroma after the luma. */
    int width = acl_image_width(scene), height = acl_image_height(scene);
    size_t stride = ((size_t)width + 63) / 64 * 64;
    size_t luma_bytes = stride * (size_t)height, chroma_bytes = stride * (((size_t)height + 1) / 2);
    unsigned char *luma = malloc(luma_bytes + chroma_bytes);
    require(luma, "memory ran out");
    unsigned char *chroma = luma + luma_bytes;

    /* Once for each of the camera's buffers. */
    must(acl_image_wrap_nv12(ACL_YUV_BT601_FULL, width, height, luma, stride, chroma, stride,
                             &frame, report));

    /* For each frame: the camera fills the buffer, and the executor reads it. */
    must(acl_image_copy_pixels(scene, ACL_PIXELS_GRAY, luma, stride, report));
    memset(chroma, 128, chroma_bytes);
    must(acl_executor_set_input_image(executor, 0, 0, frame, report));
    must(acl_executor_run(executor, report));
    puts(best_label(executor, 0));

    acl_image_destroy(frame);
    free(luma);
    acl_image_destroy(scene);
    acl_executor_destroy(executor);
    acl_report_destroy(report);
    return 0;
}
