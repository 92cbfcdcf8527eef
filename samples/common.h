/* What the samples share. Each is built as classify.c is, and shows one thing. */

#ifndef SAMPLES_COMMON_H
#define SAMPLES_COMMON_H

#include <aclengine.h>
#include <stdio.h>
#include <stdlib.h>

static inline void require(bool condition, const char *otherwise)
{
    if (condition)
        return;
    fprintf(stderr, "%s\n", otherwise);
    exit(1);
}

/* The report has said why already. */
static inline void must(acl_status status)
{
    require(status == ACL_OK, acl_status_name(status));
}

static inline void print_problem(void *stream, const acl_diagnostic *diagnostic)
{
    if (diagnostic->severity != ACL_SEVERITY_NOTE)
        fputs(diagnostic->text, stream);
}

/* A report that prints errors and warnings as they come. */
static inline acl_report *printing_report(void)
{
    acl_report *report = acl_report_create();
    acl_report_set_log(report, print_problem, stderr);
    return report;
}

/* An executor outlives its model, so most programs need not keep one. */
static inline acl_executor *open_model(const char *path, const acl_options *options,
                                       acl_report *report)
{
    acl_model *model;
    acl_executor *executor;
    must(acl_model_load(path, options, &model, report));
    must(acl_executor_create(model, options, &executor, report));
    acl_model_destroy(model);
    return executor;
}

static inline void set_picture(acl_executor *executor, size_t item, const char *path,
                               acl_report *report)
{
    acl_image *image;
    must(acl_image_load(path, &image, report));
    must(acl_executor_set_input_image(executor, 0, item, image, report));
    acl_image_destroy(image);
}

static inline const char *best_label(const acl_executor *executor, size_t item)
{
    acl_class best;
    require(acl_executor_top_classes(executor, 0, item, &best, 1) == 1 && best.label,
            "the model's first output does not hold classes with labels");
    return best.label;
}

#endif
