/* Drawing results, and saving pictures. */

#include "api/handles.h"
