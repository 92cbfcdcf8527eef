/* Mutations that know the formats, since changed bytes alone rarely get past a validator. */

#ifndef TESTS_FUZZ_MUTATE_H
#define TESTS_FUZZ_MUTATE_H

#include "base/os/file.h"
#include "base/random.h"

/* An input that is being changed in place. */
typedef struct fuzz_draft {
    unsigned char *data;
    size_t size, capacity;
    acl_random *random;
} fuzz_draft;

/* Each makes one change, or none if it finds no place for the one that it drew. */
void fuzz_mutate_text(fuzz_draft *draft);  /* numbers, lists and words */
void fuzz_mutate_graph(fuzz_draft *draft); /* those, and YAML's nodes and attributes */
void fuzz_mutate_safetensors(fuzz_draft *draft);
void fuzz_mutate_npy(fuzz_draft *draft);
void fuzz_mutate_words(fuzz_draft *draft); /* aligned 32-bit numbers, as in a flatbuffer */
void fuzz_mutate_onnx(fuzz_draft *draft);

/* 0 if the count is. */
static inline size_t fuzz_below(acl_random *random, size_t count)
{
    return count ? (size_t)(acl_random_bits(random) % count) : 0;
}

static inline bool fuzz_one_in(acl_random *random, size_t count)
{
    return fuzz_below(random, count) == 0;
}

#define FUZZ_PICK(random, array) ((array)[fuzz_below(random, ACL_COUNT(array))])

/* Numbers at which arithmetic tends to go wrong, or small ones. */
int64_t fuzz_integer(acl_random *random);
double fuzz_real(acl_random *random);
/* The bits of one of those, for a field of 4 bytes. */
uint32_t fuzz_word(acl_random *random);

/* Puts `with`, which is no part of the draft, in place of `length` bytes. False if it is full. */
bool fuzz_replace(fuzz_draft *draft, size_t at, size_t length, const void *with, size_t size);

#endif
