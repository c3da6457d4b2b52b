#include "benchmark/peers/OnnxGraph.h"

#include <cstring>

namespace bench
{
namespace
{
constexpr const char *contrib_domain = "com.microsoft";
constexpr int opset = 21;

ONNXTensorElementDataType element_type(int64_t code)
{
    return static_cast<ONNXTensorElementDataType>(code);
}

Ort::OpAttr attribute(const char *name, int64_t value)
{
    return {name, &value, 1, ORT_OP_ATTR_INT};
}

Ort::OpAttr attribute(const char *name, float value)
{
    return {name, &value, 1, ORT_OP_ATTR_FLOAT};
}

Ort::OpAttr attribute(const char *name, const OnnxGraph::Shape &values)
{
    return {name, values.data(), static_cast<int>(values.size()), ORT_OP_ATTR_INTS};
}

struct BoundSession
{
    BoundSession(const Ort::Env &environment, const Ort::Model &model, const Ort::SessionOptions &options)
        : session(environment, model, options), binding(session)
    {
    }

    Ort::Session session;
    Ort::IoBinding binding;
    Ort::RunOptions options;
};
} // namespace

int64_t OnnxGraph::code_of(Type type)
{
    const int64_t codes[] = {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16,
                             ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8,
                             ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8,    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16,
                             ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16};
    return codes[static_cast<size_t>(type)];
}

std::string OnnxGraph::input(Role role, const Shape &shape)
{
    return _ports.emplace_back(Port{role, shape, new_name()}).name;
}

void OnnxGraph::output(Role role, const Shape &shape, const std::string &value)
{
    _ports.push_back({role, shape, value});
}

std::string OnnxGraph::initializer(const void *data, size_t bytes, const Shape &shape, int64_t type)
{
    Ort::Value value =
        Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size(), element_type(type));
    std::memcpy(value.GetTensorMutableRawData(), data, bytes);
    std::string name = new_name();
    _graph.AddInitializer(name, value, false);
    return name;
}

std::string OnnxGraph::constant(const std::vector<float> &values, const Shape &shape, Type type)
{
    Buffer stored(type, values.size());
    for (size_t i = 0; i < values.size(); ++i)
    {
        stored.set(i, values[i]);
    }
    return initializer(stored.data(), stored.bytes(), shape, code_of(type));
}

std::string OnnxGraph::integers(const Shape &values)
{
    return initializer(values.data(), values.size() * sizeof(int64_t), {static_cast<int64_t>(values.size())},
                       ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64);
}

std::string OnnxGraph::node(const std::string &operation, const Names &inputs, const Attributes &attributes,
                            const std::string &fourth)
{
    std::vector<Ort::OpAttr> converted;
    for (const auto &entry : attributes)
    {
        const auto convert = [&](const auto &value) { return attribute(entry.first.c_str(), value); };
        converted.push_back(std::visit(convert, entry.second));
    }
    const size_t underscore = operation.find('_');
    std::string name = new_name();
    Ort::Node node(operation.substr(underscore + 1), underscore == std::string::npos ? "" : contrib_domain, name,
                   inputs, fourth.empty() ? Names{name} : Names{name, "", "", fourth}, converted);
    _graph.AddNode(node);
    return name;
}

Call OnnxGraph::prepare(int threads)
{
    std::vector<Ort::ValueInfo> inputs;
    std::vector<Ort::ValueInfo> outputs;
    for (const Port &port : _ports)
    {
        const Ort::TensorTypeAndShapeInfo tensor(element_type(code_of(_problem[port.role].type())), port.shape);
        (is_output(port.role) ? outputs : inputs)
            .emplace_back(port.name, Ort::TypeInfo::CreateTensorInfo(tensor.GetConst()).GetConst());
    }
    _graph.SetInputs(inputs);
    _graph.SetOutputs(outputs);
    Ort::Model model({{"", opset}, {contrib_domain, 1}});
    model.AddGraph(_graph);

    static const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(threads).SetGraphOptimizationLevel(ORT_ENABLE_ALL);
    const auto bound = std::make_shared<BoundSession>(environment, model, options);
    const Ort::MemoryInfo host = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    for (const Port &port : _ports)
    {
        const Buffer &buffer = _problem[port.role];
        const Ort::Value value = Ort::Value::CreateTensor(host, buffer.data(), buffer.bytes(), port.shape.data(),
                                                          port.shape.size(), element_type(code_of(buffer.type())));
        is_output(port.role) ? bound->binding.BindOutput(port.name.c_str(), value)
                             : bound->binding.BindInput(port.name.c_str(), value);
    }
    return [bound] { bound->session.Run(bound->options, bound->binding); };
}
} // namespace bench
