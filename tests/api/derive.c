/* Executors that are made from others. */

#include <criterion/criterion.h>
