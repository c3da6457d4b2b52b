// One RMS normalization serves requests of any length from several threads, with no lock and no new configure().
#include "arm_compute/runtime/Tensor.h"
#include "arm_compute/runtime/experimental/operators/CpuRMSNormalization.h"

#include <cmath>
#include <cstdio>
#include <future>
#include <vector>

using namespace arm_compute;

constexpr size_t width = 896;

float serve(experimental::op::CpuRMSNormalization &norm, const ITensor &gamma, size_t num_tokens)
{
    std::vector<float> tokens(width * num_tokens, 3.f);
    Tensor tensor;
    tensor.allocator()->init(TensorInfo(TensorShape(width, num_tokens), 1, DataType::F32));
    tensor.allocator()->import_memory(tokens.data()).throw_if_error();

    ITensorPack pack{{ACL_SRC, &tensor}, {ACL_DST, &tensor}, {ACL_GAMMA, &gamma}};
    norm.run(pack);
    return tokens.back();
}

int main()
{
    std::vector<float> weights(width, 0.5f);
    Tensor gamma;
    gamma.allocator()->init(TensorInfo(TensorShape(width), 1, DataType::F32));
    gamma.allocator()->import_memory(weights.data()).throw_if_error();

    // An operator is configured from infos alone.
    TensorInfo one_token(TensorShape(width), 1, DataType::F32);
    experimental::op::CpuRMSNormalization norm;
    norm.configure(&one_token, &one_token, gamma.info());

    auto prompt = std::async(std::launch::async, [&] { return serve(norm, gamma, 128); });
    const float from_decode = serve(norm, gamma, 1);
    const float from_prompt = prompt.get();

    std::printf("1 token: %.4f, 128 tokens: %.4f\n", from_decode, from_prompt);
    return from_decode == from_prompt && std::fabs(from_decode - 0.5f) < 1e-4f ? 0 : 1;
}
