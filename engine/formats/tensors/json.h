/* Parses JSON with Jansson, into an arena. */

#ifndef ACL_FORMATS_TENSORS_JSON_H
#define ACL_FORMATS_TENSORS_JSON_H

#include <jansson.h>

#include "base/os/file.h"
#include "base/text.h"

/* The result lies in the arena: never change it, or give it to json_decref(). NULL, with `why`, if
 * the text is not JSON or repeats a key. */
json_t *acl_json_parse(acl_arena *arena, acl_bytes text, acl_phrase *why);

#endif
