/* zip has no rules and no reference code: the nodes that it stands for have them. */

#include "ops/tensor/zip.h"

const acl_op acl_op_zip = {.name = "zip"};
