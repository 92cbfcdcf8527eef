/* Prints the objects that a detector finds in a picture, and draws them on it. */

#include "common.h"

int main(int argc, char **argv)
{
    require(argc == 4, "usage: detect MODEL PICTURE OUT.png");
    acl_report *report = printing_report();
    acl_executor *executor = open_model(argv[1], NULL, report);
    acl_image *image;
    must(acl_image_load(argv[2], &image, report));
    must(acl_executor_set_input_image(executor, 0, 0, image, report));
    must(acl_executor_run(executor, report));

    /* Given the picture, it puts the boxes in that picture's own pixels. */
    acl_result *result;
    must(acl_result_decode(executor, 0, 0, image, NULL, &result, report));
    require(acl_result_kind(result) == ACL_OUTPUT_BOXES, "the first output does not hold boxes");
    for (size_t i = 0; i < acl_result_detection_count(result); i++) {
        const acl_detection *found = acl_result_detection(result, i);
        printf("%.2f %s from %.0f,%.0f to %.0f,%.0f\n", found->score,
               found->label ? found->label : "object", found->left, found->top, found->right,
               found->bottom);
    }

    acl_image *drawn;
    must(acl_result_draw(result, image, &drawn, report));
    must(acl_image_save(drawn, argv[3], report));

    acl_image_destroy(drawn);
    acl_result_destroy(result);
    acl_image_destroy(image);
    acl_executor_destroy(executor);
    acl_report_destroy(report);
    return 0;
}
