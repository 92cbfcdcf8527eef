/* Pictures in the caller's memory. */

#include <criterion/criterion.h>
