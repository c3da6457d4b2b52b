#pragma once

/// @file
/// A view of one of the runtime's graphs, with what matching needs. A subgraph is a graph of its own.

#include "Ort.h"
#include "Shape.h"

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace normkit::ort
{
struct Node;

struct Value
{
    Ort::ConstValueInfo handle;
    std::string name;
    ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    std::optional<Shape> shape; ///< None if even the rank is unknown.
    const Node *producer = nullptr;
    std::vector<const Node *> readers; ///< Each once. A node reads what its subgraphs read.
    bool is_graph_output = false;

    bool is_f32() const { return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }
    bool is_f16() const { return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16; }
    bool is_used() const { return is_graph_output || !readers.empty(); }
    bool has_one_use() const { return !is_graph_output && readers.size() == 1; }

    /// Null unless it is a constant, which an initializer that a caller may override is not.
    Ort::ConstValue initializer() const;
    /// The elements of a constant, and none of anything else.
    std::vector<double> constant() const;
};

struct Node
{
    Ort::ConstNode handle;
    std::string type; ///< Outside ONNX's own domain it is qualified, as in "com.microsoft.Gelu".
    int since_version = 0;
    size_t position = 0;                ///< In topological order.
    bool is_free = true;                ///< No provider has taken it.
    std::vector<const Value *> inputs;  ///< Null for an optional one that is left out.
    std::vector<const Value *> outputs; ///< Likewise.

    const Value *input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
    const Value *output(size_t index) const { return index < outputs.size() ? outputs[index] : nullptr; }

    /// Attributes.
    /// @{
    int64_t integer(const char *name, int64_t otherwise) const;
    float real(const char *name, float otherwise) const;
    std::string text(const char *name, const char *otherwise) const;
    std::vector<int64_t> integers(const char *name) const;
    /// @}
};

/// Its attributes and constants can be read only during the call that was given the runtime's graph.
class Graph
{
public:
    explicit Graph(Ort::ConstGraph graph);
    Graph(const Graph &) = delete;
    Graph &operator=(const Graph &) = delete;

    /// In topological order.
    const std::deque<Node> &nodes() const { return _nodes; }

private:
    void add(Ort::ConstNode handle);
    Value *value_of(Ort::ConstValueInfo handle);

    std::deque<Node> _nodes;
    std::unordered_map<std::string, Value> _values;
};

inline bool is_one_of(std::string_view type, std::initializer_list<std::string_view> types)
{
    return std::find(types.begin(), types.end(), type) != types.end();
}
} // namespace normkit::ort
