/* Turns the text of a case into a node with random operands. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/element.h"
#include "tests/cpu/harness.h"

static float wide_number(acl_random *random)
{
    const float mantissa = acl_random_float(random, -1, 1);
    return ldexpf(mantissa, (int)acl_random_int(random, -6, 7));
}

static float wild_number(acl_random *random)
{
    static const float special[] = {0,     -0.0F,  1e-20F,   1e20F,     -1e20F,
                                    3e38F, -3e38F, INFINITY, -INFINITY, NAN};
    if (acl_random_int(random, 0, 15) > 0)
        return wide_number(random);
    return special[acl_random_int(random, 0, ACL_COUNT(special) - 1)];
}

static float some_halves(acl_random *random)
{
    const int64_t most = INT64_C(1) << acl_random_int(random, 2, 34);
    return (float)acl_random_int(random, -most, most) / 2;
}

static const void *random_data(acl_arena *arena, const acl_desc *desc, const char *word,
                               acl_random *random)
{
    const size_t bytes = (size_t)acl_desc_bytes(desc);
    void *data = acl_allocate_buffer(arena, bytes);
    char *end;
    const double filling = strtod(word, &end);
    if (end > word) {
        for (int64_t i = 0; i < acl_desc_count(desc); i++)
            acl_store(desc, data, i, filling);
        return data;
    }
    if (strstr(word, "index:")) {
        const int64_t most = INT64_C(1) << acl_random_int(random, 1, 6);
        for (int64_t i = 0; i < acl_desc_count(desc); i++)
            acl_store_integer(desc->type, data, i, acl_random_int(random, -most, most));
        return data;
    }
    if (!acl_type_is_float(desc->type)) {
        const unsigned mask = desc->type == ACL_BOOL ? 1 : UINT8_MAX;
        for (size_t i = 0; i < bytes; i++)
            ((unsigned char *)data)[i] = (unsigned char)(acl_random_bits(random) & mask);
        return data;
    }
    const bool is_wide = strstr(word, "wide:"), is_wild = strstr(word, "wild:");
    const bool is_halves = strstr(word, "halves:");
    const float lowest = strstr(word, "positive:") ? 0.25F : -1;
    for (int64_t i = 0; i < acl_desc_count(desc); i++)
        acl_store(desc, data, i,
                  is_wild     ? wild_number(random)
                  : is_wide   ? wide_number(random)
                  : is_halves ? some_halves(random)
                              : acl_random_float(random, lowest, 1));
    return data;
}

static void add_operand(test_node *test, const char *word, acl_random *random)
{
    const char *colon = strrchr(word, ':');
    const acl_desc desc = test_desc(colon ? colon + 1 : word);
    const void *data = random_data(test->arena, &desc, word, random);
    if (strstr(word, "const:"))
        test_node_constant(test, desc, data);
    else
        test_node_input(test, desc, data);
}

test_node *case_build(acl_arena *arena, const char *text, acl_random *random)
{
    const char *bar = strchr(text, '|');
    if (!bar) {
        printf("the case '%s' needs a | before its operands\n", text);
        return NULL;
    }
    const size_t op_length = strcspn(text, " |");
    const char *settings = text + op_length + strspn(text + op_length, " ");
    test_node *test = test_node_create(arena, acl_copy_string(arena, text, op_length),
                                       acl_copy_string(arena, settings, (size_t)(bar - settings)));

    char *rest = acl_copy_string(arena, bar + 1, strlen(bar + 1));
    for (const char *word; (word = strtok_r(rest, " ", &rest));) {
        if (strcmp(word, "~") == 0)
            test_node_skip(test);
        else if (strcmp(word, "+") == 0)
            test_node_add_result(test);
        else
            add_operand(test, word, random);
    }
    if (test_node_check(test))
        return test;
    printf("the case '%s' is not valid: %s\n", text, test_node_error(test));
    return NULL;
}
