/* JSON that is valid whatever the names and numbers are. Setters take over the value's reference.
 */

#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <aclengine.h>
#include <jansson.h>

/* null for NULL. Bytes that are not UTF-8 are spelt \xNN. */
json_t *cli_json_text(const char *text);
json_t *cli_json_texts(const char *const *texts, size_t count);
/* JSON has no numbers for "NaN", "Infinity" and "-Infinity", so those are strings. */
json_t *cli_json_number(double number);

/* The key may be any bytes. */
void cli_json_set(json_t *object, const char *key, json_t *value);
/* Sets `type` and `shape`, to null if the tensor is NULL. A free extent is given by its name. */
void cli_json_describe(json_t *object, const acl_tensor *tensor);

/* Prints a value as one line of ASCII on standard output, and releases it. */
void cli_json_print(json_t *value);
/* The same, with enough digits to read each of its numbers back as that type. */
void cli_json_print_as(json_t *value, acl_type type);

#endif
