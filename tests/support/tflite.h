/* The smallest TFLite model that has weights. */

#ifndef TESTS_SUPPORT_TFLITE_H
#define TESTS_SUPPORT_TFLITE_H

#include <stddef.h>
#include <stdint.h>

typedef struct tflite_sample {
    uint32_t words[256];
    size_t used;
    size_t code_at, weight_shape_at, buffer_index_at, operands_at; /* indices of words */
} tflite_sample;

/* y = ADD(x, w), where x is f32[2] and w is [1, 2]. The data of w comes last. */
void tflite_write_sample(tflite_sample *self);

#endif
