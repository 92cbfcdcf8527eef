/* Running an executor under an observer. */

#include "api/handles.h"
