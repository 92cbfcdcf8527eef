/* Prints the five likeliest classes of a picture.
 *
 *     cc classify.c -o classify $(pkg-config --cflags --libs aclengine) */

#include <aclengine.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: classify MODEL PICTURE\n", stderr);
        return 2;
    }
    acl_report *report = acl_report_create();
    acl_model *model = NULL;
    acl_image *image = NULL;
    acl_executor *executor = NULL;
    bool ok = acl_model_load(argv[1], NULL, &model, report) == ACL_OK &&
              acl_image_load(argv[2], &image, report) == ACL_OK &&
              acl_executor_create(model, NULL, &executor, report) == ACL_OK &&
              acl_executor_set_input_image(executor, 0, 0, image, report) == ACL_OK &&
              acl_executor_run(executor, report) == ACL_OK;
    for (size_t i = 0; i < acl_report_count(report); i++)
        fputs(acl_report_diagnostic(report, i)->text, stderr);

    acl_class best[5];
    size_t count = ok ? acl_executor_top_classes(executor, 0, 0, best, 5) : 0;
    for (size_t i = 0; i < count; i++)
        printf("%.4f  %s (%zu)\n", best[i].score, best[i].label ? best[i].label : "class",
               best[i].index);
    if (ok && count == 0)
        fputs("classify: the model's first output does not hold class scores\n", stderr);

    acl_executor_destroy(executor);
    acl_image_destroy(image);
    acl_model_destroy(model);
    acl_report_destroy(report);
    return count > 0 ? 0 : 1;
}
