/* Matches a folder's name with labels such as "n01440764 tench, Tinca tinca". */

#include "tools/run/class_names.h"

#include "tools/common/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { WORDNET_DIGITS = 8, MOST_SHOWN = 5 };

/* The closest kind of match that any label has decides. */
typedef enum likeness { UNLIKE, A_SYNONYM, ALL_SYNONYMS, THE_LABEL } likeness;

/* Without the differences that file names bring: letter case, and _ for a blank. */
static char *plain(const char *text)
{
    char *copy = cli_need(strdup(text));
    for (char *at = copy; *at; at++)
        *at = (char)(*at == '_' ? ' ' : tolower((unsigned char)*at));
    return copy;
}

static size_t wordnet_id_length(const char *label)
{
    bool has_id = label[0] == 'n' && strspn(label + 1, "0123456789") == WORDNET_DIGITS &&
                  label[1 + WORDNET_DIGITS] == ' ';
    return has_id ? 1 + WORDNET_DIGITS : 0;
}

/* `near` is the name that is sought. It gathers a copy of the part that is most like it. */
static bool is_part(cli_suggestion *near, const char *part, size_t length)
{
    char *copy = cli_need(strndup(part, length));
    bool same = strcmp(copy, near->word) == 0;
    const char *best = near->best;
    cli_consider(near, copy);
    free(near->best == copy ? (char *)best : copy);
    return same;
}

static likeness compare(cli_suggestion *near, const char *label)
{
    char *text = plain(label);
    size_t id_length = wordnet_id_length(text);
    const char *part = text + id_length + strspn(text + id_length, " ");
    likeness found = UNLIKE;
    if (strcmp(text, near->word) == 0 || strcmp(part, near->word) == 0 ||
        (id_length && is_part(near, text, id_length)))
        found = ALL_SYNONYMS;
    for (size_t length; !found && *part; part += length + strspn(part + length, ", ")) {
        length = strcspn(part, ",");
        found = is_part(near, part, length) ? A_SYNONYM : UNLIKE;
    }
    free(text);
    return found;
}

static cli_status refuse_unknown(const run_classes *classes, const char *name, const char *near)
{
    if (near)
        return cli_error("the folder '%s' names no class; did you mean '%s'?", name, near);
    const char *example = acl_executor_output_label(classes->executor, classes->output, 0);
    if (example)
        return cli_error("the folder '%s' names no class; name it by a label, such as '%s', or by "
                         "an index from 0 to %zu",
                         name, example, classes->count - 1);
    return cli_error("the folder '%s' names no class; name it by an index from 0 to %zu, or give "
                     "the graph's output `labels`",
                     name, classes->count - 1);
}

cli_status run_find_class(const run_classes *classes, const char *name, size_t *index)
{
    char *sought = plain(name), *choices = NULL;
    cli_suggestion near = {sought};
    likeness best = A_SYNONYM;
    size_t matches = 0;
    for (size_t i = 0; i < classes->count; i++) {
        const char *label = acl_executor_output_label(classes->executor, classes->output, i);
        if (!label)
            continue;
        likeness found = strcmp(label, name) == 0 ? THE_LABEL : compare(&near, label);
        if (found < best)
            continue;
        if (found > best) {
            best = found;
            matches = 0;
            free(choices);
            choices = NULL;
        }
        if (matches++ < MOST_SHOWN)
            cli_append(&choices, "%s%zu for '%s'", choices ? ", " : "", i, label);
        *index = i;
    }

    cli_status status = CLI_DONE;
    int64_t number;
    if (matches > 1)
        status = cli_error("the folder '%s' could be any of %zu classes; name it by its index: %s",
                           name, matches, choices);
    else if (!matches && cli_parse_number(name, 0, (int64_t)classes->count - 1, &number))
        *index = (size_t)number;
    else if (!matches)
        status = refuse_unknown(classes, name, near.best);
    free((char *)near.best);
    free(choices);
    free(sought);
    return status;
}
