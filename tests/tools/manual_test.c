/* The man pages and the completions that the tools print. */

#include <criterion/criterion.h>
