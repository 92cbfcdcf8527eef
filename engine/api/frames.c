/* Pictures in the caller's memory. */

#include "api/handles.h"
