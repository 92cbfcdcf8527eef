/* A small model in each format, with the files that it names, written to the current folder. */

#include "tests/faults/models.h"

#include "tests/faults/sweep.h"
#include "tests/support/tflite.h"

static const char graph[] =
    "weights: net.safetensors\n"
    "inputs: {x: {shape: [batch, 1, 8, 8], image: {mean: [0.5]}}}\n"
    "constants: {scale: &pair {shape: [2]}, shift: {<<: *pair}}\n"
    "blocks: {line: {params: [last], nodes: [{op: mul, in: [input, scale]}, {op: $last}]}}\n"
    "nodes:\n"
    "  - {op: avg_pool, kernel: [8, 4]}\n"
    "  - {op: flatten}\n"
    "  - {name: lines, op: line, last: relu, repeat: 2}\n"
    "  - {name: y, op: add, in: [lines, shift]}\n"
    "outputs: {y: {labels: labels.txt, softmax: true}}\n";

/* y = Add(x, w), where x is f32[n], and w is an f32[2] in the file net.data. */
static const char onnx[] = "\x08\x09\x3a\x48\x0a\x0e\x0a\x01x\x0a\x01w\x12\x01y\x22\x03"
                           "Add\x2a\x1f\x08\x02\x10\x01\x42\x01w"
                           "\x6a\x14\x0a\x08location\x12\x08net.data\x70\x01"
                           "\x5a\x10\x0a\x01x\x12\x0b\x0a\x09\x08\x01\x12\x05\x0a\x03\x12\x01n"
                           "\x62\x03\x0a\x01y\x42\x02\x10\x11";

void write_models(void)
{
    static const float pair[] = {1, 2};
    tool_write_graph("net.yaml", graph);
    tool_write_pairs("net.safetensors", TOOL_WORDS("scale", "shift"));
    tool_write("labels.txt", "first\nsecond\n");
    write_bytes("net.onnx", BYTES(onnx));
    write_bytes("net.data", files_copy(pair, sizeof pair));
    tflite_sample sample;
    tflite_write_sample(&sample);
    write_bytes("net.tflite", files_copy(sample.words, 4 * sample.used));
    tool_write_picture("grey.pgm", 8, 8, 200);
    tool_write_npy("pair.npy", "<f4", "(2,)", pair, sizeof pair);
}
