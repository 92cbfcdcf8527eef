/* The library in a host program whose locale has a decimal comma and Turkish letter case. */

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <locale.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/opencl/tuning/tuning.h"
#include "tests/support/graphs.h"
#include "tests/support/skip.h"
#include "tests/tools/tool.h"

static locale_t foreign;

/* As in ISO 8859-9, I goes with the dotless i at 0xFD, and i with the dotted I at 0xDD. */
static void write_locale_source(void)
{
    tool_write("source",
               "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\n"
               "END LC_NUMERIC\n"
               "LC_CTYPE\nupper <U0041>..<U005A>;<U00DD>\nlower <U0061>..<U007A>;<U00FD>\n"
               "toupper (<U0069>,<U00DD>);(<U00FD>,<U0049>)");
    FILE *file = fopen("source", "a");
    for (unsigned letter = 'a'; letter <= 'z'; letter++)
        if (letter != 'i')
            fprintf(file, ";(<U%04X>,<U%04X>)", letter, letter - 'a' + 'A');
    fputs("\nEND LC_CTYPE\n", file);
    fclose(file);
}

/* The first `count` characters are one byte each. */
static void write_charmap(const char *head, unsigned count, const char *others)
{
    FILE *file = fopen("charmap", "w");
    fprintf(file, "%s\n<escape_char> /\nCHARMAP\n", head);
    for (unsigned byte = 0; byte < count; byte++)
        fprintf(file, "<U%04X> /x%02x\n", byte, byte);
    fprintf(file, "%sEND CHARMAP\n", others);
    fclose(file);
}

/* posix_spawn leaves an emulator, and the host's locale files suit its guests. */
static void compile_locale(void)
{
    const char *const arguments[] = {"localedef", "--quiet",   "-c",        "-i", "./source",
                                     "-f",        "./charmap", "./foreign", NULL};
    pid_t child;
    if (posix_spawnp(&child, arguments[0], NULL, NULL, (char *const *)arguments, environ) == 0)
        waitpid(child, NULL, 0);
    setenv("LOCPATH", ".", 1);
    if (!setlocale(LC_NUMERIC, "foreign"))
        skip_without("glibc's localedef");
}

static void need_foreign_locale(void)
{
    write_locale_source();
    write_charmap("<code_set_name> ISO-8859-1", 256, "");
    compile_locale();
    cr_assert(setlocale(LC_CTYPE, "foreign"));
    foreign = duplocale(LC_GLOBAL_LOCALE);
    setlocale(LC_ALL, "C");
}

static void set_up(void)
{
    graphs_begin();
    tool_enter_scratch();
    setenv("ACL_CACHE_DIR", "cache", 1);
}

static void tear_down(void)
{
    uselocale(LC_GLOBAL_LOCALE);
    if (foreign)
        freelocale(foreign);
    tool_leave_scratch();
    graphs_end();
}

TestSuite(locale, .init = set_up, .fini = tear_down);

static void expect_foreign(void)
{
    char number[8];
    snprintf(number, sizeof number, "%.1f", 0.5);
    cr_assert(strcmp(number, "0,5") == 0 && tolower('I') != 'i' && tolower('A') == 'a');
}

/* The C locale comes last, so that it leaves nothing in a cache for the others. */
static void expect_the_same_everywhere(const char *(*transcribe)(void), const char *const *parts)
{
    cr_assert(setlocale(LC_NUMERIC, "foreign") && setlocale(LC_CTYPE, "foreign"));
    expect_foreign();
    const char *in_process = transcribe();
    expect_foreign();
    setlocale(LC_ALL, "C");

    uselocale(foreign);
    expect_foreign();
    const char *in_thread = transcribe();
    expect_foreign();
    uselocale(LC_GLOBAL_LOCALE);

    const char *plain = transcribe();
    cr_expect_str_eq(in_process, plain);
    cr_expect_str_eq(in_thread, plain);
    for (; *parts; parts++)
        EXPECT_HOLDS(plain, *parts);
}

static const char *in_hexadecimal(const char *path)
{
    acl_bytes contents;
    cr_assert(acl_file_read(files_arena, path, ACL_NOWHERE, &contents, files_report));
    char *text = acl_allocate(files_arena, contents.size + 1, 2);
    for (size_t i = 0; i < contents.size; i++)
        snprintf(text + 2 * i, 3, "%02x", contents.data[i]);
    return text;
}

static const char graph[] = "inputs: {x: {shape: [1, 4], type: F32}}\n"
                            "nodes:\n"
                            "- {op: LEAKY_RELU, alpha: 0.25}\n"
                            "- {name: s, op: SIGMOID}\n"
                            "- {name: y, op: MIN, in: [s, {value: 6.25e-1}]}\n"
                            "outputs: [y]\n";

/* The files that the outputs are saved in. */
static const char *results(void)
{
    acl_executor *executor = graphs_prepare(graph);
    cr_assert(executor, "%s", files_messages());
    memcpy(acl_executor_input(executor, 0)->data, (float[]){-4, 0, 0.25F, 9}, 4 * sizeof(float));
    cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK);
    const float *y = acl_executor_output(executor, 0)->data;
    cr_expect(y[0] > 0.268F && y[0] < 0.270F && y[3] == 0.625F); /* sigmoid(-1) is 0.2689 */
    cr_assert_eq(acl_executor_save_outputs(executor, "Y.NPY", files_report), ACL_OK);
    cr_assert_eq(acl_executor_save_outputs(executor, "y.safetensors", files_report), ACL_OK);
    const char *npy = in_hexadecimal("Y.NPY");
    return acl_format(files_arena, "%s %s", npy, in_hexadecimal("y.safetensors"));
}

/* Jansson reads the fraction. */
static void load_tensor_of_half_an_element(void)
{
    static const char header[] =
        "{\"t\":{\"dtype\":\"U8\",\"shape\":[0.5],\"data_offsets\":[0,0]}}";
    const unsigned char length[8] = {sizeof header - 1};
    const acl_bytes pieces[] = {{length, 8}, {(const unsigned char *)header, sizeof header - 1}};
    cr_assert(acl_file_write(files_arena, "half.safetensors", pieces, 2, files_report));
    acl_tensor_file *file;
    cr_expect_eq(acl_tensor_file_load("half.safetensors", &file, files_report), ACL_INVALID);
}

static const char *results_and_messages(void)
{
    const char *saved = results();
    graphs_check("inputs:\n"
                 "  x: {shape: [1, 2, 3, 3]}\n"
                 "  q: {shape: [2], type: I8, scale: 0.125}\n"
                 "nodes:\n"
                 "- {name: a, op: batch_norm, in: x, epsilon: -1234.5}\n"
                 "- {name: b, op: leaky_relu, in: x, alpha: '0,5'}\n"
                 "- {name: c, op: IDENTITY, in: q, out: {type: i8, scale: 0.75}}\n"
                 "- {name: d, op: SIGMOIT, in: x}\n"
                 "outputs: [a, b, c, d]\n");
    load_tensor_of_half_an_element();
    return acl_format(files_arena, "%s\n%s", saved, files_messages());
}

Test(locale, results_files_and_messages_are_the_same)
{
    need_foreign_locale();
    expect_the_same_everywhere(
        results_and_messages, TOOL_WORDS("-1234.5", "not '0,5'", "0.125", "mean 'sigmoid'", "'t'"));
}

/* As Pashto's has. */
Test(locale, a_decimal_point_of_two_bytes_does_not_abort_jansson)
{
    tool_write("source", "LC_NUMERIC\ndecimal_point \"<U066B>\"\nthousands_sep \"\"\ngrouping -1\n"
                         "END LC_NUMERIC\n");
    write_charmap("<code_set_name> UTF-8\n<mb_cur_min> 1\n<mb_cur_max> 6", 128,
                  "<U066B> /xd9/xab\n");
    compile_locale();
    cr_assert_str_eq(localeconv()->decimal_point, "\xd9\xab");
    load_tensor_of_half_an_element();
}

/* The platform's name, with the case of each letter changed. */
static void choose_device_by_name(void)
{
    acl_device_list *list;
    cr_assert_eq(acl_device_list_create(&list, files_report), ACL_OK);
    char *name = (char *)acl_format(files_arena, "%s", acl_device_list_device(list, 0)->platform);
    acl_device_list_destroy(list);
    for (char *letter = name; *letter; letter++)
        if ((*letter | 0x20) >= 'a' && (*letter | 0x20) <= 'z')
            *letter ^= 0x20;
    cr_assert_eq(acl_options_set_device(graphs_options, name), ACL_OK);
}

/* A program's name in the cache is a hash of its source and its build options. */
static const char *results_programs_and_tuning(void)
{
    const acl_gpu gpu = {.name = "GPU I", .driver = "1.2"};
    const acl_cl_tuning_entry entry = {"relu", "plain", 0.125};
    unlink("tuning.yaml");
    cr_assert(acl_cl_tuning_update(files_arena, "tuning.yaml", &gpu, &entry, 1, files_report));
    char *tuning = tool_read("tuning.yaml");
    acl_arena_defer(files_arena, free, tuning);

    cr_assert_eq(acl_options_set_tuning(graphs_options, "tuning.yaml"), ACL_OK);
    const char *text = acl_format(files_arena, "%s%s", tuning, results());
    glob_t programs;
    cr_assert_eq(glob("cache/programs/*", 0, NULL, &programs), 0);
    for (size_t i = 0; i < programs.gl_pathc; i++)
        text = acl_format(files_arena, "%s %s", text, programs.gl_pathv[i]);
    globfree(&programs);
    return text;
}

Test(locale, opencl_finds_its_device_and_builds_the_same_programs)
{
    need_foreign_locale();
    graphs_need_opencl();
    choose_device_by_name();
    cr_assert_eq(acl_options_set_fallback(graphs_options, false), ACL_OK);
    expect_the_same_everywhere(results_programs_and_tuning, TOOL_WORDS("ms: 0.1250"));
}
