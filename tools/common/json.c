/* Builds and prints JSON with Jansson. */

#include "tools/common/json.h"

#include "tools/common/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

json_t *cli_json_text(const char *text)
{
    return text ? json_string(cli_valid_utf8(text)) : json_null();
}

json_t *cli_json_texts(const char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, cli_json_text(texts[i]));
    return array;
}

json_t *cli_json_number(double number)
{
    if (isnan(number))
        return json_string("NaN");
    if (isinf(number))
        return json_string(number > 0 ? "Infinity" : "-Infinity");
    return json_real(number);
}

void cli_json_set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, cli_valid_utf8(key), value);
}

static json_t *shape_of(const acl_tensor *tensor)
{
    json_t *shape = json_array();
    for (int axis = 0; axis < tensor->rank; axis++)
        json_array_append_new(shape, tensor->shape[axis] == ACL_FREE_EXTENT
                                         ? cli_json_text(tensor->extent_names[axis])
                                         : json_integer(tensor->shape[axis]));
    return shape;
}

void cli_json_describe(json_t *object, const acl_tensor *tensor)
{
    cli_json_set(object, "type", cli_json_text(tensor ? acl_type_name(tensor->type) : NULL));
    cli_json_set(object, "shape", tensor ? shape_of(tensor) : json_null());
}

void cli_json_print_as(json_t *value, acl_type type)
{
    const int digits = type == ACL_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    json_dumpf(value, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits));
    putchar('\n');
    json_decref(value);
}

void cli_json_print(json_t *value)
{
    cli_json_print_as(value, ACL_F32);
}
