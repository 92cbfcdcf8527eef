/* Decoding an output into boxes, a mask or a picture. */

#include "api/handles.h"
