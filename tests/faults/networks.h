/* Small graphs that between them take each family of the cpu's algorithms. */

#ifndef TESTS_FAULTS_NETWORKS_H
#define TESTS_FAULTS_NETWORKS_H

#include <aclengine.h>

typedef struct network {
    const char *algorithm; /* a part of the name of one that it must get on the cpu */
    const char *graph;     /* with made-up weights, and one f32 input with a free `batch` */
} network;

enum { NETWORK_COUNT = 5 };
extern const network networks[NETWORK_COUNT];

bool network_takes(const acl_executor *executor, const char *algorithm);
/* Fills the first input with numbers that depend on the seed alone. */
void network_feed(acl_executor *executor, unsigned seed);
/* A hash of the bytes of all the outputs. */
uint64_t network_digest(const acl_executor *executor);

#endif
