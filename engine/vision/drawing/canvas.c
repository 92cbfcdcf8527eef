/* Rectangles and text on a picture. */

#include "vision/image.h"
