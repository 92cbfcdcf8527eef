/* acl-run on many pictures. */

#include <criterion/criterion.h>
