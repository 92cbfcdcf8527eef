/* The words of an input's `image` key, for the writer. */

#ifndef ACL_FORMATS_YAML_IMAGE_H
#define ACL_FORMATS_YAML_IMAGE_H

#include "graph/presentation.h"

/* Number `index` of the keys that take a word, with NULL as the word where the spec has the
 * default. False past the last. */
bool acl_yaml_image_choice(const acl_image_spec *spec, int index, const char **key,
                           const char **word);

#endif
