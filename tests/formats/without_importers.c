/* A build with --disable-importers has this in place of onnx.c and tflite.c. */

#include "tests/support/files.h"
#include "tests/support/onnx.h"
#include "tests/support/skip.h"
#include "tests/support/tflite.h"

TestSuite(without_importers, .init = files_begin, .fini = files_end);

static void expect_unsupported(acl_bytes contents, const char *format)
{
    acl_model *model;
    cr_assert(acl_file_write(files_arena, files_path(), &contents, 1, files_report));
    cr_expect_eq(acl_model_load(files_path(), NULL, &model, files_report), ACL_UNSUPPORTED);
    EXPECT_REFUSAL(model, acl_format(files_arena,
                                     "%s model, and this build was configured with "
                                     "--disable-importers",
                                     format));
}

Test(without_importers, a_model_of_either_format_is_refused_with_the_option_named)
{
    tflite_sample sample;
    tflite_write_sample(&sample);
    expect_unsupported(BYTES(ONNX_SAMPLE(ONNX_EXTENT_2)), "ONNX");
    expect_unsupported(files_copy(sample.words, 4 * sample.used), "TFLite");
}

Test(without_importers, the_suites_onnx_and_tflite)
{
    need_importers();
}
