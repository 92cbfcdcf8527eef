/* A layer on the Arm Compute Library of Debian 12, by the algorithm that is asked for. */

#include <arm_compute/runtime/NEON/functions/NEDepthwiseConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEGEMMConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEWinogradConvolutionLayer.h>
#include <arm_compute/runtime/Scheduler.h>
#include <arm_compute/runtime/Tensor.h>
#include <string>
#include <vector>

#include "tests/bench/neon/layer.h"

using namespace arm_compute;

static Tensor x, weights, bias, y;
static IFunction *function;
static std::vector<float> result;

static void describe(Tensor &tensor, const TensorShape &shape)
{
    TensorInfo info(shape, 1, DataType::F32);
    info.set_data_layout(DataLayout::NHWC);
    tensor.allocator()->init(info);
}

/* The library may pad a tensor, so this gives `visit` each element with its dense index. */
template <typename Visitor> static void each_element(Tensor &tensor, Visitor visit)
{
    const TensorShape shape = tensor.info()->tensor_shape();
    for (size_t i = 0; i < shape.total_size(); i += shape[0]) {
        auto *line = reinterpret_cast<float *>(tensor.ptr_to_element(index2coords(shape, i)));
        for (size_t j = 0; j < shape[0]; j++)
            visit(line[j], i + j);
    }
}

static IFunction *configure(const layer *self, const std::string &algorithm)
{
    const PadStrideInfo window(self->stride, self->stride, self->kernel / 2, self->kernel / 2);
    const ActivationLayerInfo relu(ActivationLayerInfo::ActivationFunction::RELU);
    if (algorithm == "depthwise" && self->groups > 1) {
        auto *depthwise = new NEDepthwiseConvolutionLayer;
        depthwise->configure(&x, &weights, &bias, &y, window, 1, relu);
        return depthwise;
    }
    if (algorithm == "gemm" && self->groups == 1) {
        auto *gemm = new NEGEMMConvolutionLayer;
        gemm->configure(&x, &weights, &bias, &y, window, WeightsInfo(), Size2D(1, 1), relu);
        return gemm;
    }
    if (algorithm == "winograd" && self->groups == 1 && self->kernel == 3 && self->stride == 1) {
        auto *winograd = new NEWinogradConvolutionLayer;
        winograd->configure(&x, &weights, &bias, &y, window, relu, /* fast math */ true);
        return winograd;
    }
    return nullptr;
}

const char *engine_prepare(const layer *self, const char *algorithm)
{
    Scheduler::get().set_num_threads(1);
    const bool is_depthwise = self->groups > 1;
    const size_t kernel = self->kernel, channels = self->channels;
    describe(x, TensorShape(channels, self->width, self->height));
    describe(weights, TensorShape(channels, kernel, kernel, is_depthwise ? 1 : self->filters));
    describe(bias, TensorShape(self->filters));
    describe(y, TensorShape(self->filters, self->output_width, self->output_height));
    function = configure(self, algorithm);
    if (!function)
        return nullptr;

    for (Tensor *tensor : {&x, &weights, &bias, &y})
        tensor->allocator()->allocate();
    each_element(x, [&](float &to, size_t i) { to = self->x[i]; });
    each_element(bias, [&](float &to, size_t i) { to = self->bias[i]; });
    each_element(weights, [&](float &to, size_t i) {
        to = self->weights[is_depthwise ? i % channels * kernel * kernel + i / channels : i];
    });
    function->run(); /* the first run packs the weights */
    each_element(y, [](float &to, size_t) { to = -1; });
    return algorithm;
}

void engine_run()
{
    function->run();
}

const float *engine_result()
{
    result.resize(y.info()->tensor_shape().total_size());
    each_element(y, [](float &from, size_t i) { result[i] = from; });
    return result.data();
}
