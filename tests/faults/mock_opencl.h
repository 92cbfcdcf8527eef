/* An OpenCL driver with one GPU that computes nothing. The library finds it as it would a tracer.
 * It makes calls fail, counts its objects, and allocates nothing. */

#ifndef TESTS_FAULTS_MOCK_OPENCL_H
#define TESTS_FAULTS_MOCK_OPENCL_H

#include <stddef.h>

typedef struct mock_driver {
    size_t calls;       /* of the functions that can fail */
    size_t doomed;      /* the number of the one that gives CL_OUT_OF_RESOURCES */
    const char *failed; /* its name, once it has */
    size_t releases;
    long references; /* that are held, to objects of all kinds */
    long misuses;    /* of objects that are not held */
} mock_driver;

extern mock_driver mock_opencl;

#endif
