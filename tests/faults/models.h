/* A small model in each format, with the files that it names, written to the current folder. */

#ifndef TESTS_FAULTS_MODELS_H
#define TESTS_FAULTS_MODELS_H

/* net.yaml, with net.safetensors and labels.txt, tells two classes apart in 8 x 8 grey pictures.
 * net.onnx, with net.data, and net.tflite add a constant to a vector of two.
 * grey.pgm is a picture for the first, and pair.npy a vector for the others. */
void write_models(void);

#endif
