/* Tells what kind of input a file holds. */

#ifndef RUN_FILE_KIND_H
#define RUN_FILE_KIND_H

typedef enum run_file_kind {
    RUN_UNKNOWN,
    RUN_PICTURE,
    RUN_ONE_TENSOR,    /* .npy */
    RUN_NAMED_TENSORS, /* .safetensors */
} run_file_kind;

/* By the file's first bytes, or else by its ending, so that a damaged file reaches the reader that
 * can say what is wrong with it. */
run_file_kind run_identify(const char *path);

#endif
