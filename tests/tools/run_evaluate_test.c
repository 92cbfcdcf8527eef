/* acl-run --eval. */

#include <criterion/criterion.h>
