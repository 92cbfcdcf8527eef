/* Turns a graph file's bytes into the UTF-8 text that is parsed, and that diagnostics quote. */

#include <string.h>

#include "base/diagnostics/sniff.h"
#include "base/unicode.h"
#include "formats/yaml/bounds.h"
#include "formats/yaml/tree.h"

/* Turns CRLF and CR into LF, in place, so that diagnostics count lines as YAML does. */
static size_t unify_line_ends(char *text)
{
    size_t kept = 0;
    for (const char *c = text; *c; c++) {
        if (*c != '\r')
            text[kept++] = *c;
        else if (c[1] != '\n')
            text[kept++] = '\n';
    }
    text[kept] = '\0';
    return kept;
}

const acl_source *acl_yaml_decode(acl_arena *arena, const char *name, acl_bytes contents,
                                  acl_report *report)
{
    name = name ? acl_copy_string(arena, name, strlen(name)) : NULL;
    const acl_phrase mistake = acl_sniff_phrase(contents, ACL_ROLE_MODEL);
    if (contents.size > 0 && *mistake.text) {
        acl_report_error(report, ACL_IN_FILE(name), "this is not a graph: %s", mistake.text);
        return NULL;
    }
    if (contents.size > (size_t)ACL_YAML_MAX_FILE_MB << 20) {
        acl_report_error(report, ACL_IN_FILE(name),
                         "the file is past the limit of %d MB for a graph; large tensors belong in "
                         "the weights file",
                         ACL_YAML_MAX_FILE_MB);
        return NULL;
    }
    acl_source *source = ACL_NEW(arena, acl_source);
    if (!acl_text_decode(arena, name, contents, source, report))
        return NULL;
    source->size = unify_line_ends((char *)source->text);
    return source;
}
