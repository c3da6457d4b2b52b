#include "Graph.h"

namespace normkit::ort
{
namespace
{
template <typename Element>
std::vector<double> elements_of(Ort::ConstValue tensor)
{
    std::vector<double> result(tensor.GetTensorTypeAndShapeInfo().GetElementCount());
    const auto *elements = tensor.GetTensorData<Element>();
    for (size_t i = 0; i < result.size(); ++i)
    {
        if constexpr (std::is_arithmetic_v<Element>)
        {
            result[i] = static_cast<double>(elements[i]);
        }
        else
        {
            result[i] = elements[i].ToFloat();
        }
    }
    return result;
}

/// Null if it is not set. The runtime has set those that have a constant default.
Ort::ConstOpAttr attribute_of(const Node &node, const char *name)
{
    Ort::ConstOpAttr attribute;
    return node.handle.GetAttributeByName(name, attribute).IsOK() ? attribute : Ort::ConstOpAttr();
}

template <typename Type>
Type attribute_or(const Node &node, const char *name, Type value)
{
    if (const Ort::ConstOpAttr attribute = attribute_of(node, name))
    {
        Ort::ThrowOnError(attribute.GetValue(value));
    }
    return value;
}

std::optional<size_t> rank_of(const Value *value)
{
    return value != nullptr && value->shape ? std::optional(value->shape->rank()) : std::nullopt;
}

/// ONNX's inference gives up on all that follows one value of unknown rank, as in the whole decoder of a speech model.
/// A convolution's weights tell the rank again, and these rules carry it on to the normalizations.
std::optional<size_t> infer_rank(const Node &node)
{
    const std::string &type = node.type;
    if (is_one_of(type, {"Conv", "ConvTranspose"}))
    {
        return rank_of(node.input(1));
    }
    if (type == "Transpose" && !node.integers("perm").empty())
    {
        return node.integers("perm").size();
    }
    if (type == "Reshape" && rank_of(node.input(1)) == 1U && (*node.input(1)->shape)[0] != unknown)
    {
        return (*node.input(1)->shape)[0];
    }
    if (is_one_of(type, {"Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "PRelu", "Where"}))
    {
        std::vector<std::optional<size_t>> ranks(node.inputs.size());
        std::transform(node.inputs.begin(), node.inputs.end(), ranks.begin(), rank_of);
        const auto [least, most] = std::minmax_element(ranks.begin(), ranks.end());
        return *least ? *most : std::nullopt;
    }
    if (type == "Concat")
    {
        const auto known = std::find_if(node.inputs.begin(), node.inputs.end(), rank_of);
        return known != node.inputs.end() ? rank_of(*known) : std::nullopt;
    }
    const bool keeps_rank =
        (type == "MatMul" && rank_of(node.input(1)) == 2U) ||
        (type.rfind("Reduce", 0) == 0 && node.integer("keepdims", 1) != 0) ||
        type.find("Normalization") != std::string::npos ||
        is_one_of(type, {"Abs",     "AveragePool", "Cast",        "Clip",       "Cos",      "Elu",    "Erf",
                         "Exp",     "Gelu",        "HardSigmoid", "HardSwish",  "Identity", "LRN",    "LeakyRelu",
                         "MaxPool", "Neg",         "Pad",         "Reciprocal", "Relu",     "Resize", "Sigmoid",
                         "Sin",     "Slice",       "Softmax",     "Softplus",   "Sqrt",     "Tanh"});
    return keeps_rank ? rank_of(node.input(0)) : std::nullopt;
}
} // namespace

Ort::ConstValue Value::initializer() const
{
    Ort::ConstValue tensor;
    if (handle.IsConstantInitializer())
    {
        Ort::ThrowOnError(handle.GetInitializer(tensor));
    }
    return tensor;
}

std::vector<double> Value::constant() const
{
    const Ort::ConstValue tensor = initializer();
    if (tensor == nullptr)
    {
        return {};
    }
    switch (type)
    {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
        return elements_of<float>(tensor);
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
        return elements_of<Ort::Float16_t>(tensor);
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
        return elements_of<int32_t>(tensor);
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
        return elements_of<int64_t>(tensor);
    default:
        return {};
    }
}

int64_t Node::integer(const char *name, int64_t otherwise) const
{
    return attribute_or(*this, name, otherwise);
}

float Node::real(const char *name, float otherwise) const
{
    return attribute_or(*this, name, otherwise);
}

std::string Node::text(const char *name, const char *otherwise) const
{
    return attribute_or<std::string>(*this, name, otherwise);
}

std::vector<int64_t> Node::integers(const char *name) const
{
    std::vector<int64_t> values;
    if (const Ort::ConstOpAttr attribute = attribute_of(*this, name))
    {
        Ort::ThrowOnError(attribute.GetValueArray(values));
    }
    return values;
}

Graph::Graph(Ort::ConstGraph graph)
{
    for (const Ort::ConstNode &node : graph.GetNodes())
    {
        add(node);
    }
}

void Graph::add(Ort::ConstNode handle)
{
    Node &node = _nodes.emplace_back();
    const std::string domain = handle.GetDomain();
    node.handle = handle;
    node.position = _nodes.size() - 1;
    node.type = (domain.empty() || domain == "ai.onnx" ? "" : domain + ".") + handle.GetOperatorType();
    node.since_version = handle.GetSinceVersion();
    const char *provider = nullptr;
    Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(handle, &provider));
    node.is_free = provider == nullptr || *provider == '\0';

    const auto read = [&](Ort::ConstValueInfo input)
    {
        Value *value = value_of(input);
        if (value != nullptr && (value->readers.empty() || value->readers.back() != &node))
        {
            value->readers.push_back(&node);
        }
        return value;
    };
    for (const Ort::ConstValueInfo &input : handle.GetInputs())
    {
        node.inputs.push_back(read(input));
    }
    for (const Ort::ConstValueInfo &input : handle.GetImplicitInputs())
    {
        read(input);
    }
    for (const Ort::ConstValueInfo &output : handle.GetOutputs())
    {
        Value *value = value_of(output);
        if (value != nullptr)
        {
            value->producer = &node;
            const auto rank = !value->shape && node.outputs.empty() ? infer_rank(node) : std::nullopt;
            if (rank && *rank <= max_rank)
            {
                value->shape = Shape(*rank, unknown);
            }
        }
        node.outputs.push_back(value);
    }
}

Value *Graph::value_of(Ort::ConstValueInfo handle)
{
    if (handle == nullptr)
    {
        return nullptr;
    }
    const auto [place, is_new] = _values.try_emplace(handle.GetName());
    Value &value = place->second;
    if (!is_new)
    {
        return &value;
    }
    value.handle = handle;
    value.name = place->first;
    value.is_graph_output = handle.IsGraphOutput();

    // A value may have no type yet, which this reports as an error.
    const OrtTypeInfo *type_handle = nullptr;
    const bool has_type = Ort::Status(Ort::GetApi().GetValueInfoTypeInfo(handle, &type_handle)).IsOK();
    const Ort::ConstTypeInfo type(type_handle);
    if (has_type && type != nullptr && type.GetONNXType() == ONNX_TYPE_TENSOR)
    {
        const auto tensor = type.GetTensorTypeAndShapeInfo();
        value.type = tensor.GetElementType();
        if (const std::vector<int64_t> sizes = tensor.GetShape(); tensor.HasShape() && sizes.size() <= max_rank)
        {
            value.shape = Shape::copy_of(sizes.data(), sizes.size());
        }
    }
    return &value;
}
} // namespace normkit::ort
