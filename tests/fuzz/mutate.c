/* Edge values, and the mutation of numbers that lie in place. */

#include "tests/fuzz/mutate.h"

#include <math.h>
#include <string.h>

int64_t fuzz_integer(acl_random *random)
{
    static const int powers[] = {4, 5, 6, 7, 8, 12, 15, 16, 18, 24, 30, 31, 31, 32, 36, 62, 63, 63};
    if (!fuzz_one_in(random, 3))
        return fuzz_one_in(random, 4) ? acl_random_int(random, -4, 0)
                                      : acl_random_int(random, 0, 9);
    const uint64_t power = UINT64_C(1) << FUZZ_PICK(random, powers);
    const uint64_t near = power + (uint64_t)acl_random_int(random, -1, 1);
    return (int64_t)(fuzz_one_in(random, 4) ? -near : near);
}

double fuzz_real(acl_random *random)
{
    static const double reals[] = {0,   0.5, 1,    1.5,  2,     0.01, 1e-9,     1e-30, 1e-45,
                                   1e4, 3e9, 1e19, 3e38, 1e300, 0.99, INFINITY, NAN};
    const double real = FUZZ_PICK(random, reals);
    return fuzz_one_in(random, 4) ? -real : real;
}

uint32_t fuzz_word(acl_random *random)
{
    const float real = (float)fuzz_real(random);
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return fuzz_one_in(random, 4) ? bits : (uint32_t)fuzz_integer(random);
}

bool fuzz_replace(fuzz_draft *draft, size_t at, size_t length, const void *with, size_t size)
{
    if (draft->size - length + size > draft->capacity)
        return false;
    memmove(draft->data + at + size, draft->data + at + length, draft->size - at - length);
    memcpy(draft->data + at, with, size);
    draft->size = draft->size - length + size;
    return true;
}

static uint32_t word_at(const fuzz_draft *draft, size_t index)
{
    uint32_t word;
    memcpy(&word, draft->data + index * sizeof word, sizeof word);
    return word;
}

/* Offsets are multiples of 4, and tables of fields have two small numbers in a word. */
static bool is_likely_a_number(uint32_t word)
{
    return word + 8 < 256 && (word % 4 != 0 || word == 0);
}

void fuzz_mutate_words(fuzz_draft *draft)
{
    acl_random *random = draft->random;
    const size_t count = draft->size / sizeof(uint32_t);
    if (count == 0)
        return;
    size_t index = fuzz_below(random, count);
    for (size_t tries = fuzz_below(random, 8); tries > 0; tries--)
        if (!is_likely_a_number(word_at(draft, index)))
            index = fuzz_below(random, count);
    if (fuzz_one_in(random, 5)) { /* a type, a flag or an operator's code */
        draft->data[index * sizeof(uint32_t) + 3] = (unsigned char)fuzz_integer(random);
        return;
    }
    /* An extent changes in all the tensors that have it, so that they still agree. */
    const uint32_t old = word_at(draft, index), word = fuzz_word(random);
    const bool everywhere = old > 1 && fuzz_one_in(random, 3);
    for (size_t i = 0; i < count; i++)
        if (i == index || (everywhere && word_at(draft, i) == old))
            memcpy(draft->data + i * sizeof word, &word, sizeof word);
}
