/* acl-run --verify. */

#include <criterion/criterion.h>
