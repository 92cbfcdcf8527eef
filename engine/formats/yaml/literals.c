/* Reads the numbers of a `value`: one, a flat list, or nested lists. */

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/element.h"
#include "formats/tensors/stored.h"
#include "formats/yaml/reader.h"

typedef struct filling {
    acl_yaml_reader *reader;
    acl_desc written; /* the shape of the lists, and the type to store; never quantised */
    int bits;         /* as it is declared */
    void *data;
    int64_t filled;
} filling;

/* The type for a `value` that names none: i64, bool or f64. */
static acl_type natural_type(acl_yaml_reader *reader, acl_yaml_ref value)
{
    if (acl_yaml_is(value, ACL_YAML_LIST)) {
        acl_type type = ACL_I64;
        for (size_t i = 0; i < value.item->count && type == ACL_I64; i++)
            type = natural_type(reader, acl_yaml_child(reader, value, i));
        return type;
    }
    const char *text = acl_yaml_is(value, ACL_YAML_TEXT) ? value.item->text : "";
    int64_t integer;
    bool flag;
    if (acl_parse_int(text, &integer))
        return ACL_I64;
    return acl_parse_bool(text, &flag) ? ACL_BOOL : ACL_F64;
}

static bool store_float(filling *f, acl_yaml_ref ref)
{
    double real;
    if (!acl_yaml_float(f->reader, ref, "value", &real))
        return false;
    acl_store(&f->written, f->data, f->filled, real);
    return !isfinite(real) || isfinite(acl_load(&f->written, f->data, f->filled)) ||
           acl_yaml_error(f->reader, ref, "%.80s is too large for %s; infinity is written .inf",
                          ref.item->text, acl_type_name(f->written.type));
}

static bool store_integer(filling *f, acl_yaml_ref ref)
{
    acl_type type = f->written.type;
    int64_t integer = 0;
    bool flag = false;
    if (type == ACL_BOOL ? !acl_yaml_flag(f->reader, ref, "value", &flag)
                         : !acl_yaml_int(f->reader, ref, "value", &integer))
        return false;
    const acl_integer_range range = acl_range_of(type, f->bits);
    if (integer < range.lowest || integer > range.highest)
        return acl_yaml_error(f->reader, ref,
                              "%" PRId64 " does not fit %s, which holds %" PRId64 " to %" PRId64,
                              integer, range.name, range.lowest, range.highest);
    acl_store_integer(type, f->data, f->filled, type == ACL_BOOL ? flag : integer);
    return true;
}

static bool fill(filling *f, acl_yaml_ref ref, int axis)
{
    if (axis == f->written.rank) {
        bool ok = acl_type_is_float(f->written.type) ? store_float(f, ref) : store_integer(f, ref);
        f->filled++;
        return ok;
    }
    int64_t extent = f->written.shape[axis];
    if (!acl_yaml_is(ref, ACL_YAML_LIST) || ref.item->count != extent)
        return acl_yaml_error(f->reader, ref,
                              "the rows of 'value' differ in length: this should be a list of "
                              "%" PRId64 ", as the first is",
                              extent);
    for (size_t i = 0; i < ref.item->count; i++)
        if (!fill(f, acl_yaml_child(f->reader, ref, i), axis + 1))
            return false;
    return true;
}

/* The shape that the first element at each level suggests. */
static bool find_written_shape(acl_yaml_reader *reader, acl_yaml_ref value, acl_desc *written)
{
    for (acl_yaml_ref ref = value; acl_yaml_is(ref, ACL_YAML_LIST);) {
        if (written->rank == ACL_MAX_RANK)
            return acl_yaml_error(reader, value, "'value' nests past the limit of rank %d",
                                  ACL_MAX_RANK);
        written->shape[written->rank++] = ref.item->count;
        if (ref.item->count == 0)
            break;
        ref = acl_yaml_child(reader, ref, 0);
        if (acl_yaml_is(ref, ACL_YAML_LOST))
            return false;
    }
    return true;
}

bool acl_yaml_count_inline(acl_yaml_reader *reader, acl_yaml_ref value, const acl_desc *desc)
{
    size_t room = ((size_t)ACL_YAML_MAX_INLINE_MB << 20) - reader->inline_bytes;
    if (!acl_desc_fits(desc) || acl_desc_bytes(desc) > (int64_t)room)
        return acl_yaml_error(reader, value,
                              "%s takes the graph's own values past the limit of %d MB; large "
                              "tensors belong in the weights file",
                              acl_desc_phrase(desc).text, ACL_YAML_MAX_INLINE_MB);
    reader->inline_bytes += (size_t)acl_desc_bytes(desc);
    return true;
}

bool acl_yaml_count_text(acl_yaml_reader *reader, acl_yaml_ref text, size_t more)
{
    return acl_yaml_count_inline(reader, text,
                                 &(acl_desc){ACL_U8, 1, {text.item->count + (int64_t)more}});
}

static bool check_agreement(acl_yaml_reader *reader, acl_yaml_ref value, const acl_desc *written,
                            const acl_desc *desc)
{
    if (written->rank == 1 && written->shape[0] != acl_desc_count(desc))
        return acl_yaml_error(
            reader, value, "'value' has %" PRId64 " numbers, but the shape %s holds %" PRId64,
            written->shape[0], acl_phrase_ints(desc->shape, (size_t)desc->rank).text,
            acl_desc_count(desc));
    if (written->rank > 1 && !acl_same_shape(written, desc))
        return acl_yaml_error(reader, value, "'value' is nested as %s, but 'shape' is %s",
                              acl_phrase_ints(written->shape, (size_t)written->rank).text,
                              acl_phrase_ints(desc->shape, (size_t)desc->rank).text);
    return true;
}

const void *acl_yaml_read_tensor(acl_yaml_reader *reader, acl_yaml_ref value,
                                 acl_declaration *declared)
{
    acl_desc *desc = &declared->desc;
    filling f = {reader, {desc->type}, declared->bits};
    if (!find_written_shape(reader, value, &f.written))
        return NULL;
    if (!declared->has_shape) {
        desc->rank = f.written.rank;
        memcpy(desc->shape, f.written.shape, sizeof desc->shape);
    }
    declared->has_shape = declared->has_type = true;
    if (!acl_yaml_count_inline(reader, value, desc) ||
        !check_agreement(reader, value, &f.written, desc))
        return NULL;

    size_t bytes = (size_t)acl_desc_bytes(desc);
    size_t element = acl_type_size(desc->type);
    char *data = f.data = acl_allocate(reader->graph->arena, ACL_MAX(bytes, element), 1);
    if (!fill(&f, value, 0))
        return NULL;
    if (f.written.rank == 0)
        for (size_t done = element; done < bytes; done *= 2)
            memcpy(data + done, data, ACL_MIN(done, bytes - done));
    return data;
}

const void *acl_yaml_read_untyped(acl_yaml_reader *reader, acl_yaml_ref value,
                                  acl_declaration *declared)
{
    declared->desc.type = natural_type(reader, value);
    return acl_yaml_read_tensor(reader, value, declared);
}

const void *acl_yaml_round_literal(acl_arena *arena, acl_declaration *declared, const void *data)
{
    if (!data || declared->desc.type != ACL_F64)
        return data;
    const double *numbers = data;
    const size_t count = (size_t)acl_desc_count(&declared->desc);
    float *rounded = ACL_NEW_ARRAY(arena, float, ACL_MAX(count, 1));
    for (size_t i = 0; i < count; i++) {
        rounded[i] = (float)numbers[i];
        if (isfinite(numbers[i]) && !isfinite(rounded[i]))
            return data;
    }
    declared->desc.type = ACL_F32;
    declared->unrounded = numbers;
    return rounded;
}
