/* acl-run --trace and --dump. */

#include <criterion/criterion.h>
