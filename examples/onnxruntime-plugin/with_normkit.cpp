// Runs a model that has one float input, with normkit's plug-in: `with_normkit LIBRARY MODEL.onnx`.

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace
{
void run(Ort::Session &session)
{
    std::vector<int64_t> shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
    std::replace(shape.begin(), shape.end(), int64_t{-1}, int64_t{1});
    Ort::Value x = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
    std::fill_n(x.GetTensorMutableData<float>(), x.GetTensorTypeAndShapeInfo().GetElementCount(), 1.f);

    const std::string names[] = {session.GetInputNames()[0], session.GetOutputNames()[0]};
    const char *input = names[0].c_str();
    const char *output = names[1].c_str();
    const std::vector<Ort::Value> y = session.Run(Ort::RunOptions(), &input, &x, 1, &output, 1);
    std::printf("The first output starts with %.3f\n", y[0].GetTensorData<float>()[0]);
}
} // namespace

int main(int argc, char **argv)
{
    if (argc != 3)
    {
        std::fputs("usage: with_normkit LIBRARY MODEL.onnx\n", stderr);
        return 2;
    }
    const char *library = argv[1];
    const char *model = argv[2];

    Ort::Env env(ORT_LOGGING_LEVEL_INFO);
    env.RegisterExecutionProviderLibrary("normkit", library);
    Ort::SessionOptions options;
    for (const Ort::ConstEpDevice &device : env.GetEpDevices())
    {
        if (std::strcmp(device.EpName(), "NormkitExecutionProvider") == 0)
        {
            options.AppendExecutionProvider_V2(env, {device}, Ort::KeyValuePairs());
        }
    }
    Ort::Session session(env, model, options);

    run(session);
}
