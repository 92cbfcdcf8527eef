/* What could not be opened for writing is not replaced either, though renaming would succeed. */

#include <linux/capability.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/faults/models.h"
#include "tests/faults/sweep.h"
#include "tests/support/skip.h"

static void begin(void)
{
    faults_begin();
    write_models();
}

TestSuite(protected_files, .init = begin, .fini = faults_end);

/* The library writes one file and a pair; a trace is written by the tool itself. */
static const struct {
    const char *program, *flag, *path;
} writers[] = {
    {"tools/acl-run", "--save", "out.npy"},
    {"tools/acl-run", "--trace", "out.json"},
    {"tools/acl-quantize", "-o", "out.yaml"},
};

static const tool_outcome *write_with(size_t i)
{
    return RUN_TOOL(writers[i].program, "net.yaml", "grey.pgm", writers[i].flag, writers[i].path);
}

Test(protected_files, a_link_that_leads_nowhere_stays_a_link)
{
    for (size_t i = 0; i < sizeof writers / sizeof *writers; i++) {
        const char *path = writers[i].path;
        const char *const ends[] = {"absent", path};
        for (size_t k = 0; k < sizeof ends / sizeof *ends; k++) {
            cr_assert_eq(symlink(ends[k], path), 0);
            EXPECT_FAILURE(write_with(i), 1, path, "a link that leads to no file");
            struct stat link;
            cr_expect(lstat(path, &link) == 0 && S_ISLNK(link.st_mode), "%s", path);
            unlink(path);
        }
    }
}

Test(protected_files, a_read_only_file_is_kept)
{
    prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE); /* so that permissions bind root's children too */
    cr_assert_eq(chmod("net.yaml", 0444), 0);
    if (system("test -w net.yaml") == 0) /* NOLINT(cert-env33-c): only a child can tell */
        skip_without("a user whom permissions bind");

    for (size_t i = 0; i < sizeof writers / sizeof *writers; i++) {
        const char *path = writers[i].path;
        tool_write(path, "");
        cr_assert_eq(chmod(path, 0444), 0);
        EXPECT_FAILURE(write_with(i), 1, "cannot write", path, "denied");
        struct stat file;
        cr_expect(stat(path, &file) == 0 && file.st_size == 0, "%s", path);
    }
}
