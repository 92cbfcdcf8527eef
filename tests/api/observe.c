/* Added outputs, and runs under an observer. */

#include <criterion/criterion.h>
