/* Outputs that are decoded into boxes. */

#include <criterion/criterion.h>
