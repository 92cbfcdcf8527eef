/* Tells what kind of input a file holds. */

#ifndef RUN_FILE_KIND_H
#define RUN_FILE_KIND_H

#include <stdbool.h>

typedef enum run_file_kind {
    RUN_UNKNOWN,
    RUN_PICTURE,
    RUN_ONE_TENSOR,    /* .npy */
    RUN_NAMED_TENSORS, /* .safetensors */
} run_file_kind;

/* By the file's first bytes, or else by its ending, so that a damaged file reaches the reader that
 * can say what is wrong with it. */
run_file_kind run_identify(const char *path);

/* Any other file goes to the picture reader, which has the best words for one that is unknown. */
static inline bool run_holds_tensors(run_file_kind kind)
{
    return kind == RUN_ONE_TENSOR || kind == RUN_NAMED_TENSORS;
}

#endif
