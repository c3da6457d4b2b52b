#include "benchmark/peers/Peer.h"

#include <filesystem>
#include <onnxruntime_cxx_api.h>

namespace bench
{
namespace
{
/// A session with every optimization on. Its inputs and outputs have the names of operands, and are bound to those.
Call prepare(const Problem &problem, const std::filesystem::path &model, int threads)
{
    static const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(threads).SetGraphOptimizationLevel(ORT_ENABLE_ALL);
    const auto session = std::make_shared<Ort::Session>(environment, model.c_str(), options);
    const auto binding = std::make_shared<Ort::IoBinding>(*session);
    const Ort::MemoryInfo host = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    for (const auto &[role, buffer] : problem.buffers)
    {
        const char *name = normkit::operand_rules[role].name;
        const std::vector<std::string> names = is_output(role) ? session->GetOutputNames() : session->GetInputNames();
        if (const size_t i = std::find(names.begin(), names.end(), name) - names.begin(); i < names.size())
        {
            const Ort::TypeInfo type = is_output(role) ? session->GetOutputTypeInfo(i) : session->GetInputTypeInfo(i);
            const auto tensor = type.GetTensorTypeAndShapeInfo();
            const Shape shape = tensor.GetShape();
            const Ort::Value value = Ort::Value::CreateTensor(host, buffer.data(), buffer.bytes(), shape.data(),
                                                              shape.size(), tensor.GetElementType());
            is_output(role) ? binding->BindOutput(name, value) : binding->BindInput(name, value);
        }
    }
    // The binding is freed before its session.
    const auto bound = std::make_shared<std::pair<decltype(session), decltype(binding)>>(session, binding);
    return [bound, run = std::make_shared<Ort::RunOptions>()] { bound->first->Run(*run, *bound->second); };
}
} // namespace

Peer onnxruntime_peer(const std::string &folder)
{
    const auto ways = [folder](const Problem &problem, int threads)
    {
        std::vector<Way> result;
        for (const auto &model : std::filesystem::directory_iterator(folder + "/" + problem.description))
        {
            result.push_back({model.path().stem(), prepare(problem, model, threads)});
        }
        return result;
    };
    return {"ONNX Runtime", Ort::GetVersionString(), ways};
}
} // namespace bench
