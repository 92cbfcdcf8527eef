/* The smallest ONNX model that has weights, as a string literal. */

#ifndef TESTS_SUPPORT_ONNX_H
#define TESTS_SUPPORT_ONNX_H

/* y = Add(x, w), of two vectors. `extent` is the 3 bytes that give the length of x, and `data` the
 * fields that give w its one element. */
#define ONNX_SAMPLE_WITH(extent, tensor_size, graph_size, data)                                    \
    "\x08\x09\x3a" graph_size "\x0a\x0e\x0a\x01x\x0a\x01w\x12\x01y\x22\x03"                        \
    "Add\x2a" tensor_size "\x08\x01\x10\x01\x42\x01w" data                                         \
    "\x5a\x10\x0a\x01x\x12\x0b\x0a\x09\x08\x01\x12\x05\x0a\x03" extent                             \
    "\x62\x03\x0a\x01y\x42\x02\x10\x11"

#define ONNX_EXTENT_N "\x12\x01n"
#define ONNX_EXTENT_2 "\x08\x82\x00"

/* w is [1.0]. */
#define ONNX_SAMPLE(extent) ONNX_SAMPLE_WITH(extent, "\x0d", "\x36", "\x4a\x04\x00\x00\x80\x3f")

#endif
