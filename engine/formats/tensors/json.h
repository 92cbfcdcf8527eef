/* JSON by Jansson, made safe against running out of memory. */

#ifndef ACL_FORMATS_TENSORS_JSON_H
#define ACL_FORMATS_TENSORS_JSON_H

#include <jansson.h>

#include "base/os/file.h"
#include "base/text.h"

/* Hands a value to an arena. NULL means that memory ran out. */
json_t *acl_json_own(acl_arena *arena, json_t *value);

/* The arena owns the result. NULL, with `why`, if the text is not JSON or repeats a key. */
json_t *acl_json_parse(acl_arena *arena, acl_bytes text, acl_phrase *why);

#endif
