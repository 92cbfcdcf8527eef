/* Random cases for the operators that cut, pad, repeat, gather and shuffle. */

#include "tests/cpu/generate.h"

enum { MOST_RANK = 5 };

static const char *some_type(acl_random *random)
{
    return WORD("f32", "f32", "i32", "u8", "f16", "i64");
}

static acl_phrase slice(acl_random *random)
{
    const int rank = BETWEEN(1, MOST_RANK);
    int shape[MOST_RANK], starts[MOST_RANK], ends[MOST_RANK], steps[MOST_RANK];
    random_shape(random, shape, rank, 4 * some_size(random));
    for (int i = 0; i < rank; i++) {
        steps[i] = NUMBER(1, 1, 1, 1, 2, 3, -1, -2);
        const int low = ONE_IN(2) ? 0 : BETWEEN(0, shape[i] / 2);
        const int high = ONE_IN(2) ? shape[i] : BETWEEN(low + 1, shape[i]);
        starts[i] = steps[i] > 0 ? low : high - 1;
        ends[i] = steps[i] > 0 ? high : low - 1 - shape[i];
    }
    acl_phrase text = acl_phrase_of("slice");
    add_list(&text, " starts=", starts, rank, "");
    add_list(&text, " ends=", ends, rank, "");
    add_list(&text, " steps=", steps, rank, " |");
    add_tensor(&text, some_type(random), shape, rank);
    return text;
}

static acl_phrase expand_or_tile(acl_random *random)
{
    const int rank = BETWEEN(1, MOST_RANK);
    const bool tiles = ONE_IN(2);
    int shape[MOST_RANK], numbers[MOST_RANK];
    random_shape(random, shape, rank, some_size(random));
    for (int i = 0; i < rank; i++) {
        numbers[i] = tiles ? NUMBER(1, 1, 2, 3) : shape[i];
        if (!tiles && ONE_IN(2))
            shape[i] = 1;
    }
    acl_phrase text = acl_phrase_of("%s", tiles ? "tile" : "expand");
    add_list(&text, tiles ? " repeats=" : " shape=", numbers, rank, " |");
    add_tensor(&text, some_type(random), shape, rank);
    return text;
}

static acl_phrase pad(acl_random *random)
{
    const int rank = BETWEEN(1, 4);
    const bool is_constant = ONE_IN(2);
    int shape[MOST_RANK], pads[2 * MOST_RANK] = {0};
    random_shape(random, shape, rank, some_size(random));
    for (int i = 0; i < rank; i++) {
        if (ONE_IN(3))
            continue;
        if (is_constant && ONE_IN(12))
            shape[i] = 0;
        const int most_cut = ACL_MIN(2, (shape[i] - !is_constant) / 2);
        pads[i] = BETWEEN(-most_cut, 3);
        pads[rank + i] = BETWEEN(-most_cut, 3);
    }
    acl_phrase text = acl_phrase_of(
        "pad mode=%s", is_constant ? "constant" : WORD("reflect", "edge", "wrap", "symmetric"));
    add_list(&text, " pads=", pads, 2 * rank, " |");
    const char *type = some_type(random);
    add_tensor(&text, type, shape, rank);
    if (is_constant && ONE_IN(2))
        add_tensor(&text, type, shape, 0);
    return text;
}

static acl_phrase gather(acl_random *random)
{
    const int rank = BETWEEN(1, 4), axis = BETWEEN(0, rank - 1), index_rank = BETWEEN(0, 2);
    int shape[MOST_RANK], picks[2];
    random_shape(random, shape, rank, some_size(random));
    if (axis + 1 < rank && ONE_IN(4)) { /* long cells, and few */
        for (int i = 0; i < rank; i++)
            shape[i] = ACL_MIN(shape[i], 2);
        shape[rank - 1] = BETWEEN(4000, 9000);
    }
    random_shape(random, picks, 2, 12);
    acl_phrase text = acl_phrase_of("gather axis=%d |", axis);
    add_tensor(&text, some_type(random), shape, rank);
    add_tensor(&text, WORD("index:i32", "index:i64", "index:i64", "i64"), picks, index_rank);
    return text;
}

/* Ends the settings, and adds an operand whose shape is given channels-last, in either layout. */
static void add_image(acl_phrase *text, acl_random *random, const int *shape, int rank)
{
    const bool channels_last = !ONE_IN(3);
    int laid_out[MOST_RANK] = {shape[0]};
    for (int i = 1; i < rank; i++)
        laid_out[i] = channels_last ? shape[i] : shape[i == 1 ? rank - 1 : i - 1];
    acl_phrase_append(text, " layout=%s |", channels_last ? "nhwc" : "nchw");
    add_tensor(text, some_type(random), laid_out, rank);
}

static acl_phrase depth_and_space(acl_random *random)
{
    const int block = BETWEEN(1, 4);
    const bool deepens = ONE_IN(2);
    int shape[4];
    random_shape(random, shape, 4, some_size(random) / block);
    shape[deepens ? 1 : 3] *= block;
    shape[deepens ? 2 : 3] *= block;
    acl_phrase text =
        acl_phrase_of("%s block=%d mode=%s", deepens ? "space_to_depth" : "depth_to_space", block,
                      WORD("dcr", "crd"));
    add_image(&text, random, shape, 4);
    return text;
}

static acl_phrase channel_shuffle(acl_random *random)
{
    const int rank = BETWEEN(2, 4), groups = NUMBER(1, 2, 2, 3, 4, 8);
    int shape[MOST_RANK];
    random_shape(random, shape, rank - 1, NUMBER(4, 200));
    shape[rank - 1] = groups * awkward(random, 70);
    acl_phrase text = acl_phrase_of("channel_shuffle groups=%d", groups);
    add_image(&text, random, shape, rank);
    return text;
}

static acl_phrase space_and_batch(acl_random *random)
{
    const int spatial = BETWEEN(1, 3);
    const bool makes_batch = ONE_IN(2);
    int shape[MOST_RANK], blocks[3], margins[6];
    random_shape(random, shape, spatial + 2, some_size(random) / 4);
    for (int i = 0; i < spatial; i++) {
        blocks[i] = BETWEEN(1, 3);
        const int padded = shape[1 + i] * blocks[i];
        margins[i] = BETWEEN(0, ACL_MIN(padded - 1, 4));
        margins[spatial + i] = BETWEEN(0, ACL_MIN(padded - margins[i] - 1, 4));
        if (makes_batch)
            shape[1 + i] = padded - margins[i] - margins[spatial + i];
        else
            shape[0] *= blocks[i];
    }
    acl_phrase text = acl_phrase_of("%s", makes_batch ? "space_to_batch" : "batch_to_space");
    add_list(&text, " block=", blocks, spatial, "");
    add_list(&text, makes_batch ? " pad=" : " crop=", margins, 2 * spatial, "");
    add_image(&text, random, shape, spatial + 2);
    return text;
}

/* The indices may be out of range, as in a run without checks. */
static acl_phrase indexed(acl_random *random)
{
    const int rank = BETWEEN(1, 3), axis = BETWEEN(0, rank - 1);
    const bool scatters = ONE_IN(2), has_tuples = ONE_IN(2);
    int shape[3], indices[2 * 3], updates[2 * 3], index_rank = rank, update_rank = rank;
    random_shape(random, shape, rank, some_size(random));
    for (int i = 0; i < rank; i++)
        updates[i] = indices[i] = i == axis   ? awkward(random, 9)
                                  : ONE_IN(2) ? shape[i]
                                              : BETWEEN(1, shape[i]);
    acl_phrase text =
        acl_phrase_of("%s_%s", scatters ? "scatter" : "gather", has_tuples ? "nd" : "elements");
    if (has_tuples) {
        const int batched = !scatters && axis > 0 && ONE_IN(2);
        indices[0] = updates[0] = batched ? shape[0] : awkward(random, axis + 1 < rank ? 9 : 700);
        indices[1] = updates[1] = NUMBER(1, 3);
        indices[2] = axis + 1 - batched;
        index_rank = 3;
        update_rank = 2;
        for (int i = axis + 1; i < rank; i++)
            updates[update_rank++] = shape[i];
        acl_phrase_append(&text, "%s", batched ? " batch_dims=1" : "");
    } else {
        acl_phrase_append(&text, " axis=%d", axis);
    }
    acl_phrase_append(&text, "%s |",
                      scatters ? WORD("", "", " reduction=add", " reduction=mul", " reduction=max")
                               : "");
    const char *kind = WORD("f32", "u8", "i16", "i32", "i64", "f64");
    add_tensor(&text,
               acl_phrase_of("%s%s", WORD("", "", "const:", "0:const:", "3:const:"), kind).text,
               shape, rank);
    add_tensor(&text, WORD("index:i64", "index:i32"), indices, index_rank);
    if (scatters)
        add_tensor(&text, kind, updates, update_rank);
    return text;
}

static acl_phrase trilu(acl_random *random)
{
    const int rank = BETWEEN(2, 3), k = BETWEEN(-9, 9);
    int shape[3];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text = acl_phrase_of("trilu k=%d upper=%s |", k, WORD("true", "false"));
    add_tensor(&text, WORD("f32", "bool", "i16", "i64"), shape, rank);
    return text;
}

const case_family movement_families[] = {
    {"slice", slice, 100, 0, 0, {"strided copy"}},
    {"expand_tile", expand_or_tile, 80, 0, 0, {"strided copy"}},
    {"pad", pad, 120, 0, 0, {"padded rows", "copy"}},
    {"gather", gather, 150, 0, 0, {"gathered cells", "gathered pieces"}},
    {"indexed", indexed, 300, 0, 0, {"gathered cells", "scattered cells"}},
    {"trilu", trilu, 60, 0, 0, {"copied rows"}},
    {"depth_space", depth_and_space, 80, 0, 0, {"strided copy", "blocked transpose"}},
    {"channel_shuffle", channel_shuffle, 80, 0, 0, {"strided copy", "blocked transpose"}},
    {"space_batch", space_and_batch, 80, 0, 0, {"phase rows"}},
    {0},
};
