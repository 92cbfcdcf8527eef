/* Results drawn on pictures. */

#include <criterion/criterion.h>
