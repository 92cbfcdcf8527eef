/* Reports with a log. */

#include <criterion/criterion.h>
