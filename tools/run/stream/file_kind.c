/* The signatures and endings of input files. */

#include "tools/run/stream/file_kind.h"

#include "tools/common/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { HEAD_SIZE = 16 };

/* Pictures that cannot be read count too, so that one in a folder is not passed over in silence. */
static const struct {
    const char *ending;
    run_file_kind kind;
} endings[] = {
    {".png", RUN_PICTURE},
    {".jpg", RUN_PICTURE},
    {".jpeg", RUN_PICTURE},
    {".bmp", RUN_PICTURE},
    {".pnm", RUN_PICTURE},
    {".pbm", RUN_PICTURE},
    {".pgm", RUN_PICTURE},
    {".ppm", RUN_PICTURE},
    {".webp", RUN_PICTURE},
    {".heic", RUN_PICTURE},
    {".heif", RUN_PICTURE},
    {".avif", RUN_PICTURE},
    {".gif", RUN_PICTURE},
    {".tif", RUN_PICTURE},
    {".tiff", RUN_PICTURE},
    {".npy", RUN_ONE_TENSOR},
    {".safetensors", RUN_NAMED_TENSORS},
};

static bool holds(const char *head, const char *bytes, size_t size)
{
    return memcmp(head, bytes, size) == 0;
}

/* Two letters are too little to go by: the size of the header that follows is a small number. */
static bool is_bmp(const char *head)
{
    return holds(head, "BM", 2) && head[14] && !head[15];
}

static bool is_pnm(const char *head)
{
    return head[0] == 'P' && head[1] >= '1' && head[1] <= '6' && head[2] &&
           strchr(" \t\r\n", head[2]) && head[3] && strchr(" \t\r\n#0123456789", head[3]);
}

static run_file_kind kind_of_content(const char *path)
{
    /* A pipe can be read only once, and that is left to the reader. */
    struct stat file_status;
    if (stat(path, &file_status) != 0 || !S_ISREG(file_status.st_mode))
        return RUN_UNKNOWN;
    FILE *file = fopen(path, "rb");
    if (!file)
        return RUN_UNKNOWN;
    char head[HEAD_SIZE] = {0};
    size_t size = fread(head, 1, sizeof head, file);
    fclose(file);

    if (holds(head, "\x93NUMPY", 6))
        return RUN_ONE_TENSOR;
    if (size > 8 && holds(head + 4, "\0\0\0\0{", 5))
        return RUN_NAMED_TENSORS; /* a 64-bit length, then JSON */
    if (holds(head, "\x89PNG", 4) || holds(head, "\xff\xd8\xff", 3) || is_bmp(head) || is_pnm(head))
        return RUN_PICTURE;
    return RUN_UNKNOWN;
}

run_file_kind run_identify(const char *path)
{
    run_file_kind kind = kind_of_content(path);
    for (size_t i = 0; i < CLI_COUNT(endings) && kind == RUN_UNKNOWN; i++)
        if (cli_ends_with(path, endings[i].ending))
            kind = endings[i].kind;
    return kind;
}
