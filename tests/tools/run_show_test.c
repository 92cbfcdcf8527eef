/* How acl-run shows boxes, masks and pictures. */

#include <criterion/criterion.h>
