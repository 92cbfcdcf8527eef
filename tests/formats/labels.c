/* Label files, and the decoding of text that they share with graphs. */

#include "formats/labels.h"
#include "base/unicode.h"
#include "tests/support/files.h"

TestSuite(labels, .init = files_begin, .fini = files_end);

/* The labels, each followed by a bar; or NULL. */
static const char *read_labels(acl_bytes contents)
{
    acl_presentation shown = {0};
    if (!acl_labels_read(files_arena, "labels.txt", contents, &shown, files_report))
        return NULL;
    const char *all = "";
    for (size_t i = 0; i < shown.label_count; i++)
        all = acl_format(files_arena, "%s%s|", all, shown.labels[i]);
    return all;
}

Test(labels, read_the_same_however_they_were_saved)
{
    const acl_bytes files[] = {
        BYTES("ox\né🦜\n"),
        BYTES("ox\né🦜"),
        BYTES("\xef\xbb\xbfox\r\né🦜\r\n\r\n"),
        BYTES(" ox\t\ré🦜 \r"),
        BYTES("\xff\xfeo\0x\0\r\0\n\0\xe9\0\x3e\xd8\x9c\xdd"),
        BYTES("\xfe\xff\0o\0x\0\n\0\xe9\xd8\x3e\xdd\x9c"),
        BYTES("o\0x\0\n\0\xe9\0\x3e\xd8\x9c\xdd"),
        BYTES("\0o\0x\0\n\0\xe9\xd8\x3e\xdd\x9c"),
        BYTES("o\0\0\0x\0\0\0\n\0\0\0\xe9\0\0\0\x9c\xf9\1\0"),
        BYTES("\0\0\0o\0\0\0x\0\0\0\n\0\0\0\xe9\0\1\xf9\x9c"),
        BYTES("\0\0\xfe\xff\0\0\0o\0\0\0x\0\0\0\n\0\0\0\xe9\0\1\xf9\x9c"),
        BYTES("\xff\xfe\0\0o\0\0\0x\0\0\0\n\0\0\0\xe9\0\0\0\x9c\xf9\1\0"),
    };
    for (size_t i = 0; i < ACL_COUNT(files); i++)
        cr_expect_str_eq(read_labels(files[i]), "ox|é🦜|", "file %zu", i);
}

Test(labels, keep_their_indices_past_an_empty_line)
{
    cr_expect_str_eq(read_labels(BYTES("\n<unk>\n  \nsea lion\n")), "|<unk>||sea lion|");
}

Test(labels, in_latin_1_are_refused_at_the_character)
{
    cr_assert_null(read_labels(BYTES("ox\ncaf\xe9\n")));
    cr_expect_eq(acl_report_diagnostic(files_report, 0)->line, 2);
    cr_expect_eq(acl_report_diagnostic(files_report, 0)->column, 4);
    cr_expect(strstr(files_messages(), "Latin-1"));
}

Test(labels, in_damaged_utf_16_are_refused_at_the_character)
{
    cr_assert_null(read_labels(BYTES("\xff\xfeo\0\n\0\xe9\0\x3e\xd8x\0")));
    cr_expect_eq(acl_report_diagnostic(files_report, 0)->line, 2);
    cr_expect_eq(acl_report_diagnostic(files_report, 0)->column, 2);
}

Test(labels, that_are_something_else_say_what)
{
    EXPECT_REFUSAL(read_labels(BYTES("")), "empty");
    EXPECT_REFUSAL(read_labels(BYTES("\r\n\n")), "empty");
    EXPECT_REFUSAL(read_labels(BYTES("version https://git-lfs.github.com/spec/v1\n")), "Git LFS");
    EXPECT_REFUSAL(read_labels(BYTES("<!DOCTYPE html>\n")), "web page");
    EXPECT_REFUSAL(read_labels(BYTES("\x1c\0\0\0TFL3")), "binary");
    EXPECT_REFUSAL(read_labels(BYTES("abc\0\1\2")), "binary");
    EXPECT_REFUSAL(read_labels(BYTES("\xff\xfeo\0x")), "UTF-16");
    EXPECT_REFUSAL(read_labels(BYTES("\xff\xfeo\0\x3e\xd8x\0")), "UTF-16");
}

Test(labels, utf_8_has_no_overlong_forms_surrogates_or_halves)
{
    const char *const texts[] = {"a\xc0\x80", "a\xe0\x9f\xbf",     "a\xed\xa0\x80",
                                 "a\xe2\x82", "a\xf4\x90\x80\x80", "a\x80"};
    for (size_t i = 0; i < ACL_COUNT(texts); i++)
        cr_expect_eq(acl_utf8_valid_length(texts[i], strlen(texts[i])), 1, "text %zu", i);
    cr_expect_eq(acl_utf8_valid_length("\xf4\x8f\xbf\xbf", 4), 4);
}
