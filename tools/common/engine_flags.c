/* Turns command-line flags into the library's options. */

#include "tools/common/engine_flags.h"

#include "tools/common/text.h"

#include <stdlib.h>
#include <string.h>

cli_option cli_backend_option(cli_engine_flags *flags)
{
    return (cli_option){"backend", "NAME", "the back end that gets every node it supports",
                        .text = &flags->backend, .choice = acl_backend_name};
}

cli_option cli_no_fallback_option(cli_engine_flags *flags)
{
    return (cli_option){"no-fallback", NULL,
                        "fail if a node would run on another back end than the named one (under "
                        "auto: on the reference)",
                        .flag = &flags->no_fallback};
}

cli_option cli_device_option(cli_engine_flags *flags)
{
    return (cli_option){"device", "DEVICE",
                        "the OpenCL device, by its index in acl-run --list-devices or a part of "
                        "its name (the fastest GPU)",
                        .text = &flags->device};
}

static const char *precision_name(size_t index)
{
    static const char *const names[] = {"f32", "f16"};
    return index < CLI_COUNT(names) ? names[index] : NULL;
}

cli_option cli_precision_option(cli_engine_flags *flags)
{
    return (cli_option){"precision", "TYPE", "what f32 tensors are kept as on OpenCL and ARMv8.2",
                        .text = &flags->precision, .choice = precision_name};
}

cli_option cli_dim_option(cli_engine_flags *flags)
{
    return (cli_option){"dim", "NAME=N", "bind a free extent; may be repeated",
                        .list = &flags->dims};
}

cli_option cli_weights_option(cli_engine_flags *flags)
{
    return (cli_option){"weights", "FILE",
                        "a safetensors file, in place of the one that the graph names",
                        .text = &flags->weights};
}

cli_option cli_allow_folder_option(cli_words *folders)
{
    return (cli_option){"allow-folder", "FOLDER",
                        "let the model name files in this folder too, and not only in its own; may "
                        "be repeated",
                        .list = folders};
}

cli_option cli_low_memory_option(cli_engine_flags *flags)
{
    return (cli_option){"low-memory", NULL,
                        "keep packed weights as small as the file's, at a cost in speed",
                        .flag = &flags->low_memory};
}

cli_option cli_threads_option(cli_engine_flags *flags)
{
    return (cli_option){"threads", "N",
                        "how many threads to use (0: one for each available processor)",
                        .number = &flags->threads};
}

/* The outcome of a setter. */
static cli_status accepted(acl_status status, const char *option)
{
    if (status == ACL_OK)
        return CLI_DONE;
    if (status == ACL_BAD_ARGUMENT)
        return cli_usage_error("the value of --%s is out of range", option);
    return cli_error("--%s: %s", option, acl_status_name(status));
}

static cli_status set_dim(acl_options *options, const char *binding)
{
    const char *equals = strrchr(binding, '=');
    int64_t extent;
    if (!equals || equals == binding || !cli_parse_number(equals + 1, 0, INT64_MAX, &extent))
        return cli_usage_error("--dim takes a name and a whole number, as in batch=4, not '%s'",
                               binding);
    char *name = cli_need(strndup(binding, (size_t)(equals - binding)));
    acl_status status = acl_options_set_dim(options, name, extent);
    free(name);
    return accepted(status, "dim");
}

static cli_status set_all(acl_options *options, const cli_engine_flags *flags)
{
    const struct {
        const char *option, *value;
        acl_status (*set)(acl_options *, const char *);
    } texts[] = {
        {"backend", flags->backend, acl_options_set_backend},
        {"device", flags->device, acl_options_set_device},
        {"precision", flags->precision, acl_options_set_precision},
        {"tuning", flags->tuning, acl_options_set_tuning},
        {"isa", flags->isa, acl_options_set_isa},
        {"target", flags->target, acl_options_set_target},
        {"weights", flags->weights, acl_options_set_weights},
    };
    if (flags->weights && flags->random_weights)
        return cli_usage_error("give --weights or --random-weights, not both");

    acl_options_set_fallback(options, !flags->no_fallback);
    acl_options_set_simplify(options, !flags->no_simplify);
    acl_options_set_random_weights(options, flags->random_weights);
    acl_options_set_range_checks(options, !flags->no_range_checks);
    acl_options_set_low_memory(options, flags->low_memory);
    acl_options_set_profile(options, flags->profile);
    cli_status status = accepted(acl_options_set_threads(options, flags->threads), "threads");
    for (size_t i = 0; i < CLI_COUNT(texts) && status == CLI_DONE; i++)
        if (texts[i].value)
            status = accepted(texts[i].set(options, texts[i].value), texts[i].option);
    for (size_t i = 0; i < flags->dims.count && status == CLI_DONE; i++)
        status = set_dim(options, flags->dims.items[i]);
    for (size_t i = 0; i < flags->dumps.count && status == CLI_DONE; i++)
        status = accepted(acl_options_add_output(options, flags->dumps.items[i]), "dump");
    for (size_t i = 0; i < flags->allowed_folders.count && status == CLI_DONE; i++)
        status = accepted(acl_options_allow_folder(options, flags->allowed_folders.items[i]),
                          "allow-folder");
    return status == CLI_DONE ? cli_set_picture_options(&flags->pictures, options) : status;
}

cli_status cli_engine_options(const cli_engine_flags *flags, acl_options **options)
{
    *options = cli_need(acl_options_create());
    cli_status status = set_all(*options, flags);
    if (status != CLI_DONE) {
        acl_options_destroy(*options);
        *options = NULL;
    }
    return status;
}

void cli_engine_flags_free(cli_engine_flags *flags)
{
    free(flags->dims.items);
    free(flags->dumps.items);
    free(flags->allowed_folders.items);
    cli_picture_flags_free(&flags->pictures);
}
