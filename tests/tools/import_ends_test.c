/* acl-import's flags for preprocessing and results. */

#include <criterion/criterion.h>
