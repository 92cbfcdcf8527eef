/* Inputs and outputs in the caller's memory. */

#include <criterion/criterion.h>
