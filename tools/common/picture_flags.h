/* The options that say how a model takes a picture and what it gives. */

#ifndef CLI_PICTURE_FLAGS_H
#define CLI_PICTURE_FLAGS_H

#include "tools/common/options.h"

enum { CLI_IMAGE_KEYS = 12, CLI_RESULT_KEYS = 6 };

/* Zeroed, none is given. */
typedef struct cli_picture_flags {
    const char *preset, *labels;
    cli_words inputs, with;
    bool softmax;
    const char *image[CLI_IMAGE_KEYS], *result[CLI_RESULT_KEYS];
} cli_picture_flags;

/* As cli_parse, with these options after the command's own. Where both have one of a name, the
 * command's stands. */
bool cli_parse_with_pictures(const cli_command *command, cli_picture_flags *flags, int argc,
                             char **argv, cli_words *operands, cli_status *status);

cli_status cli_set_picture_options(const cli_picture_flags *flags, acl_options *options);
void cli_picture_flags_free(cli_picture_flags *flags);

#endif
