/* Label files: the name of a class on each line. */

#include "formats/labels.h"

#include <string.h>

#include "base/unicode.h"

static const char *trimmed(acl_arena *arena, const char *text, size_t length)
{
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    size_t indent = length > 0 ? strspn(text, " \t") : 0;
    return length > 0 ? acl_copy_string(arena, text + indent, length - indent) : "";
}

bool acl_labels_read(acl_arena *arena, const char *name, acl_bytes contents,
                     acl_presentation *presentation, acl_report *report)
{
    acl_location where = ACL_IN_FILE(name);
    if (contents.size > ACL_MAX_LABELS_BYTES)
        return acl_report_error(report, where,
                                "this file has %zu bytes, and a label file may have %d; check that "
                                "`labels` names the file that you mean",
                                contents.size, ACL_MAX_LABELS_BYTES);
    acl_source source;
    if (!acl_text_decode(arena, name, contents, &source, report))
        return false;

    /* An empty line keeps its index, unless only empty lines follow it. */
    ACL_LIST(const char *) labels = {0};
    const char *end = source.text + source.size;
    while (end > source.text && strchr(" \t\r\n", end[-1]))
        end--;
    for (const char *line = source.text; line < end;) {
        size_t length = strcspn(line, "\r\n");
        ACL_PUSH(arena, labels, trimmed(arena, line, length));
        line += length + (line[length] == '\r' && line[length + 1] == '\n' ? 2 : 1);
    }
    if (labels.count == 0)
        return acl_report_error(report, where,
                                "this label file is empty; write a class's name on each line");
    presentation->labels = labels.items;
    presentation->label_count = labels.count;
    return true;
}
