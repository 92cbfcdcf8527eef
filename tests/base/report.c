/* Diagnostics and suggestions. */

#include "base/text.h"
#include "tests/support/files.h"

TestSuite(report, .init = files_begin, .fini = files_end);

static const char text[] = "first\r\nnaïve: wrong\nuse\n";
static const acl_source source = {"net.yaml", text, sizeof text - 1};

Test(report, the_mark_counts_characters_and_a_note_names_the_use)
{
    acl_block_use use = {"stem", {&source, 3, 1, 3}};
    acl_report_error(files_report, (acl_location){&source, 2, 8, 5, &use}, "no \033 good");
    const acl_diagnostic *found = acl_report_diagnostic(files_report, 0);
    cr_expect_str_eq(found->text, "net.yaml:2:8: error: no \\x1b good\n"
                                  "    2 | naïve: wrong\n"
                                  "      |        ^~~~~\n"
                                  "net.yaml:3:1: note: in block 'stem', used here\n"
                                  "    3 | use\n"
                                  "      | ^~~\n");
    cr_expect(strstr(found->message, "(in block 'stem', used at line 3)"));
}

Test(report, repeats_are_kept_once_and_a_flood_is_cut_short)
{
    for (int i = 0; i < 2; i++)
        acl_report_error(files_report, (acl_location){&source, 1, 1}, "the same");
    cr_expect_eq(acl_report_count(files_report), 1);
    for (int i = 0; i < 1000; i++)
        acl_report_error(files_report, ACL_NOWHERE, "error %d", i);
    cr_expect_eq(acl_report_count(files_report), 201);
    cr_expect(strstr(acl_report_diagnostic(files_report, 200)->message, "more than 200 errors"));
}

Test(report, only_close_words_are_suggested)
{
    acl_speller close = {"imgae"}, far = {"picture"};
    const char *const words[] = {"index", "image", "imagery"};
    for (size_t i = 0; i < ACL_COUNT(words); i++) {
        acl_speller_offer(&close, words[i]);
        acl_speller_offer(&far, words[i]);
    }
    cr_expect_str_eq(close.best, "image");
    cr_expect_null(far.best);
}
