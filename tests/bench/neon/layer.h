/* One convolution in f32, as each engine under test is given it. */

#ifndef TESTS_BENCH_NEON_LAYER_H
#define TESTS_BENCH_NEON_LAYER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It has a bias and a ReLU, and is padded by kernel / 2 on all sides. */
typedef struct layer {
    size_t height, width, channels, filters, kernel, stride;
    size_t groups; /* 1, or `channels` */
    size_t output_height, output_width;
    const float *x;       /* [height][width][channels] */
    const float *weights; /* [filters][kernel][kernel][channels / groups] */
    const float *bias;
} layer;

/* Each engine's file defines these. Only engine_run() is counted, so engine_prepare() does all that
 * can be done beforehand. It returns the name of the algorithm, or NULL if that does not apply. */
const char *engine_prepare(const layer *self, const char *algorithm);
void engine_run(void);
const float *engine_result(void); /* [output_height][output_width][filters] */

#ifdef __cplusplus
}
#endif

#endif
