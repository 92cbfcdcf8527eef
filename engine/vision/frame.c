/* Converts rows between the formats of frames. */

#include "vision/image.h"
