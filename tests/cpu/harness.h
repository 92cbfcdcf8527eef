/* The kernel harness: holds the cpu back end against the reference, and times it.
 *
 * A case is a line of text: an operator, its settings, and after a bar its operands.
 *
 *     conv stride=2 layout=nhwc | f32[1,9,9,3] const:f32[8,3,3,3] ~ f32[1,4,4,8]
 *
 * `~` skips an operand, and `+` asks for one more result. Floats are random, from -1 to 1. Before
 * an operand, `const:` makes it a constant; `positive:` keeps it above zero; `wide:` spreads it
 * over many magnitudes; and `wild:` adds zeros, huge numbers, infinities and NaN to that.
 * `halves:` gives multiples of 1/2, small and large, and a number, as in `2:f32[]`, fills it.
 * `index:` gives small integers, of either sign. `nodata=VALUE:` puts patches of zeros and
 * of a value, such as nan or -9999, into a channels-last map.
 *
 *     conv out=u8@0.5,3 | extreme:u8[1,3,9,9]@0.1,128 const:i8[8,3,3,3]@0.01,?/0 within900:i32[8]
 *
 * `@SCALE,ZERO_POINT` quantises an operand or `out`. With `/AXIS` each index of that axis has a
 * scale of its own, from half to twice SCALE; a zero point of `?` is random. Integers are random
 * over their whole range, and a number fills them as they are stored. `extreme:` mixes the two ends
 * of the range, and `withinN:` gives those from -N to N about the zero point, to which `spiked:`
 * adds a few near the ends. `countsN:` gives those from 0 to N.
 *
 *     fully_connected | steps:f32[3,64] const:blocks=u4/32/1/f16-scales/zeros:f32[80,64]
 *
 * `blocks=` makes weights of such codes, in blocks of that size along that axis, with scales that
 * the type holds, and perhaps zero points: `far-zeros` reach past the codes. `as-bf16:` and
 * `as-f16:` give floats that those hold, and `tied:` a table that is multiplied too. `steps:` gives
 * rows that 8 bits hold in each block.
 */

#ifndef TESTS_CPU_HARNESS_H
#define TESTS_CPU_HARNESS_H

#include "backend/backend.h"
#include "base/random.h"
#include "tests/support/node.h"

/* Cases that are made at random. */
typedef struct case_family {
    const char *name;
    acl_phrase (*generate)(acl_random *random);
    int count;
    /* A result may be off by tolerance * (|expected| + floor), and must be exact if that is 0. For
     * a sum of products, the floor grows with the root of their number. */
    double tolerance, floor;
    /* Which its cases must reach, on every instruction set: how their names start or, after a
     * space, what they hold. */
    const char *algorithms[4];
} case_family;

/* These lists end in a zeroed entry. */
extern const case_family movement_families[];
extern const case_family case_families[];
extern const case_family lowp_families[];
extern const case_family int8_families[];
extern const case_family spatial_families[];
extern const case_family elementwise_families[];
extern const case_family statistics_families[];
extern const case_family outlier_families[];
extern const case_family transformer_families[];
extern const case_family *const family_lists[];
extern const case_family f16_families[]; /* only for instruction sets with f16 arithmetic */
extern const char *const bench_cases[];

/* A random case of the family of this name, which is in `family_lists`. */
acl_phrase case_of_family(const char *name, acl_random *random);

/* A checked node whose operands have data; NULL, with the reason printed, if it is not valid. */
test_node *case_build(acl_arena *arena, const char *text, acl_random *random);

/* Whether it computes on quantised tensors, so that even its floats must match bit for bit. */
bool case_is_quantised(const acl_node *node);
/* Holds a result against the reference's bit for bit, and prints the first difference. */
bool case_has_same_bits(const acl_value *result, const void *actual);

/* A node that is prepared, with its tensors in place. */
typedef struct trial {
    const acl_node *node;
    acl_pool *pool;
    acl_kernel kernel;
    acl_data data;
} trial;

/* Each tensor has an unmapped page on one side of it, and guard bytes on the other. */
typedef enum fence { FENCE_AFTER, FENCE_BEFORE } fence;

/* Results and scratch are poisoned, and operands that were packed are withheld. Returns false, with
 * the reason printed, if the back end refuses. */
bool trial_prepare(trial *self, acl_arena *arena, const acl_node *node, const acl_target *target,
                   fence side);
void trial_run(const trial *self);
bool trial_guards_hold(const trial *self, fence side);

typedef unsigned isa_set;
#define ISA_BIT(isa) (1U << (isa))

static inline acl_isa highest_isa(isa_set isas)
{
    return (acl_isa)(31 - __builtin_clz(isas));
}

typedef struct harness_options {
    uint64_t seed;
    isa_set isas; /* each is run in turn */
    int threads;  /* for timing */
    const char *filter;
} harness_options;

typedef struct tally {
    int passed, failed;
} tally;

void check_family(const case_family *family, const harness_options *options, tally *total);
bool bench_case(const char *text, const harness_options *options);

#endif
