/* The options that go to the library, spelt and explained alike in every tool. */

#ifndef CLI_ENGINE_FLAGS_H
#define CLI_ENGINE_FLAGS_H

#include "tools/common/options.h"

enum { CLI_IMAGE_KEYS = 12, CLI_RESULT_KEYS = 6 };

/* How a model takes a picture, and what it gives. Zeroed, none is given. */
typedef struct cli_picture_flags {
    const char *preset, *labels;
    cli_words inputs, with;
    bool softmax;
    const char *image[CLI_IMAGE_KEYS], *result[CLI_RESULT_KEYS];
} cli_picture_flags;

/* Zeroed, it holds the library's defaults. */
typedef struct cli_engine_flags {
    const char *backend, *isa, *target, *weights, *device, *precision, *tuning, *signature;
    bool no_fallback, no_simplify, no_range_checks, random_weights, low_memory, profile;
    int threads;
    cli_words dims;  /* NAME=N */
    cli_words dumps; /* the values to add as outputs */
    cli_words allowed_folders;
    cli_words states, fixes, cuts;
    cli_picture_flags pictures;
} cli_engine_flags;

/* Rows for a tool's table of options. */
cli_option cli_backend_option(cli_engine_flags *flags);
cli_option cli_no_fallback_option(cli_engine_flags *flags);
cli_option cli_device_option(cli_engine_flags *flags);
cli_option cli_precision_option(cli_engine_flags *flags);
/* For the tools that write a graph, whose own precision is not theirs to choose. */
cli_option cli_narrow_option(cli_engine_flags *flags);
cli_option cli_dim_option(cli_engine_flags *flags);
cli_option cli_weights_option(cli_engine_flags *flags);
cli_option cli_allow_folder_option(cli_words *folders);
cli_option cli_low_memory_option(cli_engine_flags *flags);
cli_option cli_threads_option(cli_engine_flags *flags);
cli_option cli_signature_option(cli_engine_flags *flags);
cli_option cli_state_option(cli_engine_flags *flags);
cli_option cli_fix_option(cli_engine_flags *flags);
cli_option cli_cut_option(cli_engine_flags *flags);
#define CLI_EDIT_OPTIONS(flags)                                                                    \
    cli_signature_option(flags), cli_state_option(flags), cli_fix_option(flags),                   \
        cli_cut_option(flags)

/* As cli_parse, with the picture flags after the command's own. Where both have one of a name, the
 * command's stands. */
bool cli_parse_with_pictures(const cli_command *command, cli_picture_flags *flags, int argc,
                             char **argv, cli_words *operands, cli_status *status);

/* Makes the library's options, or leaves NULL and says which flag is wrong. */
cli_status cli_engine_options(const cli_engine_flags *flags, acl_options **options);

#endif
