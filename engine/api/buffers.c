/* Inputs and outputs in the caller's memory. */

#include "api/handles.h"
