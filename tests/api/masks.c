/* Outputs that are decoded into masks and pictures. */

#include <criterion/criterion.h>
