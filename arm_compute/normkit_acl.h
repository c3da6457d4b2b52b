#pragma once

/// @file
/// normkit's layers for apps that keep the real Arm Compute Library (ACL): C++14, over normkit's C library.
///
/// `normkit::acl::NEX` and `normkit::acl::CLX` take ACL's tensors, schedulers and memory managers. `configure` throws
/// what `validate` returns. Tensors are looked at in each run, so their memory, padding and sizes may change.
///
/// This header includes nothing of OpenCL's unless that came first. For the `CL` classes, include ACL's `CLScheduler.h`
/// and `CLTensor.h`, before it or after.

#include "arm_compute/core/CPP/ICPPKernel.h"
#include "arm_compute/function_info/ActivationLayerInfo.h"
#include "arm_compute/normkit.h"
#include "arm_compute/runtime/IFunction.h"
#include "arm_compute/runtime/MemoryGroup.h"
#include "arm_compute/runtime/NEON/NEScheduler.h"
#include "arm_compute/runtime/Tensor.h"
#ifdef CL_HPP_
#include "arm_compute/runtime/CL/CLScheduler.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#endif

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

namespace arm_compute
{
class CLCompileContext;
class CLScheduler;
class CLTensor;
class ICLTensor;
} // namespace arm_compute

namespace normkit // NOLINT(modernize-concat-nested-namespaces): this is C++14.
{
namespace acl
{
// These mean what their namesakes in normkit's own C++ library do.

/// How batch normalization folds a batch's statistics into the running ones.
enum class RunningStatistics
{
    ONNX = NORMKIT_ONNX,
    PYTORCH = NORMKIT_PYTORCH
};

/// Where L2 normalization applies epsilon.
enum class L2EpsilonRule
{
    MAX_SQUARES = NORMKIT_L2_MAX_SQUARES,
    ADD_SQUARES = NORMKIT_L2_ADD_SQUARES,
    MAX_NORM = NORMKIT_L2_MAX_NORM,
    ADD_NORM = NORMKIT_L2_ADD_NORM
};

/// What L2 normalization divides by.
enum class VectorNorm
{
    L2 = NORMKIT_NORM_L2,
    L1 = NORMKIT_NORM_L1,
    MAX = NORMKIT_NORM_MAX
};

/// What all the infos below have.
struct NormalizationOptions
{
    NormalizationOptions(float epsilon = 1e-5f, const arm_compute::ActivationLayerInfo &act_info = {})
        : epsilon(epsilon), act_info(act_info)
    {
    }

    float epsilon;
    arm_compute::ActivationLayerInfo act_info;
    bool unit_offset = false;     ///< Scale by 1 + gamma, as Gemma does.
    bool gate_first = false;      ///< The gate comes before the normalization, as in Mamba-2.
    bool epsilon_outside = false; ///< Divide by sqrt(variance) + epsilon.
    bool fast_math = false;       ///< Allows F16 arithmetic for an F16 output, within 2e-3 in place of 1e-5.
};

/// Options of batch normalization.
struct BatchNormalizationLayerInfo : NormalizationOptions
{
    using NormalizationOptions::NormalizationOptions;

    RunningStatistics running = RunningStatistics::ONNX;
    float momentum = 0.9f;
};

/// Options of instance normalization.
struct InstanceNormalizationLayerInfo : NormalizationOptions
{
    using NormalizationOptions::NormalizationOptions;
};

/// Options of group normalization.
struct GroupNormalizationLayerInfo : NormalizationOptions
{
    GroupNormalizationLayerInfo(unsigned int num_groups, float epsilon = 1e-5f,
                                const arm_compute::ActivationLayerInfo &act_info = {})
        : NormalizationOptions(epsilon, act_info), num_groups(num_groups)
    {
    }

    unsigned int num_groups; ///< Divides the channels. A group is consecutive channels.
    float scale = 1.f;       ///< Multiplies the result after gamma and beta.
};

/// Options of layer normalization. Axes count from the fastest, so the defaults normalize each row.
struct LayerNormalizationLayerInfo : NormalizationOptions
{
    LayerNormalizationLayerInfo(float epsilon = 1e-5f, unsigned int num_axes = 1, unsigned int first_axis = 0,
                                const arm_compute::ActivationLayerInfo &act_info = {})
        : NormalizationOptions(epsilon, act_info), num_axes(num_axes), first_axis(first_axis)
    {
    }

    unsigned int num_axes; ///< How many consecutive axes are normalized together.
    unsigned int first_axis;
    float scale = 1.f;                  ///< Multiplies the result after gamma and beta.
    bool broadcasts_parameters = false; ///< Gamma and beta broadcast against the input, with axes of size 1.
};

/// Options of RMS normalization.
struct RMSNormalizationLayerInfo : LayerNormalizationLayerInfo
{
    using LayerNormalizationLayerInfo::LayerNormalizationLayerInfo;
};

/// Options of L2 normalization.
struct L2NormalizeLayerInfo : NormalizationOptions
{
    L2NormalizeLayerInfo(int axis = 0, float epsilon = 1e-12f, L2EpsilonRule rule = L2EpsilonRule::MAX_SQUARES,
                         const arm_compute::ActivationLayerInfo &act_info = {})
        : NormalizationOptions(epsilon, act_info), axis(axis), rule(rule)
    {
    }

    int axis; ///< 0 to 5, counted from the fastest.
    L2EpsilonRule rule;
    VectorNorm norm = VectorNorm::L2;
};

/// Options of global response normalization.
struct GlobalResponseNormalizationLayerInfo : NormalizationOptions
{
    GlobalResponseNormalizationLayerInfo(float epsilon = 1e-6f,
                                         const arm_compute::ActivationLayerInfo &input_act_info = {})
        : NormalizationOptions(epsilon), input_act_info(input_act_info)
    {
    }

    arm_compute::ActivationLayerInfo input_act_info; ///< Comes first, as GELU does in ConvNeXt V2.
};

/// With these a layer computes
/// `act((normalize(input + input_bias + residual_before) * gamma + beta) * SiLU(gate) + residual_after)`. `T` is
/// `ITensor` or `ICLTensor`, or `const ITensorInfo` for `validate`.
template <typename T>
struct NormalizationExtras
{
    const T *residual_before = nullptr;
    T *sum = nullptr; ///< Receives input + input_bias + residual_before.
    const T *residual_after = nullptr;
    const T *mean = nullptr;       ///< Used instead of the input's own, together with `variance`.
    const T *variance = nullptr;   ///< Used instead of the input's own.
    T *saved_mean = nullptr;       ///< Receives the input's own, in F32.
    T *saved_variance = nullptr;   ///< Receives the input's own, in F32, divided by n and without epsilon.
    T *running_mean = nullptr;     ///< Batch normalization only: updated in place.
    T *running_variance = nullptr; ///< Batch normalization only: updated in place.
    const T *input_bias = nullptr; ///< Broadcasts against the input, with axes of size 1.
    const T *gate = nullptr;
    const T *input_scales = nullptr;  ///< Of an integer input, in place of its own scale. F32, and shaped like gamma.
    const T *output_scales = nullptr; ///< The same for the output.
    T *scales_out = nullptr; ///< Makes an 8-bit output dynamic. Its dimension 0 says how many blocks a row has.
};

namespace detail
{
using namespace arm_compute;
using Info = const ITensorInfo *;

/// A tensor of `configure`'s, or an info of `validate`'s.
struct Operand
{
    Operand(const ITensor *tensor) : tensor(tensor), info(tensor != nullptr ? tensor->info() : nullptr) {}
    Operand(const ITensorInfo *info) : info(info) {}

    const ITensor *tensor = nullptr;
    const ITensorInfo *info;
    normkit_role role = NORMKIT_INPUT;
    std::shared_ptr<TensorInfo> planned; ///< What an output that is not initialised will become.
};

inline Status refusal(const std::string &problem)
{
    return problem.empty() ? Status() : Status(ErrorCode::RUNTIME_ERROR, problem);
}

inline normkit_activation activation_of(const ActivationLayerInfo &act_info)
{
    // ACL lists the same activations, but for the identity's place.
    static_assert(static_cast<int>(ActivationFunction::GELU) == NORMKIT_GELU, "ACL's activations have changed");
    const int index = static_cast<int>(act_info.activation());
    const int identity = static_cast<int>(ActivationFunction::IDENTITY);
    return index < identity ? index + 1 : index == identity ? NORMKIT_IDENTITY : index;
}

/// Or -1.
inline normkit_type type_of(DataType type)
{
    const auto is = [&](std::initializer_list<DataType> types)
    { return std::count(types.begin(), types.end(), type) != 0; };
    using D = DataType;
    return is({D::F32})                                                       ? NORMKIT_F32
           : is({D::F16})                                                     ? NORMKIT_F16
           : is({D::BFLOAT16})                                                ? NORMKIT_BF16
           : is({D::U8, D::QASYMM8})                                          ? NORMKIT_U8
           : is({D::S8, D::QSYMM8, D::QSYMM8_PER_CHANNEL, D::QASYMM8_SIGNED}) ? NORMKIT_S8
           : is({D::U16, D::QASYMM16})                                        ? NORMKIT_U16
           : is({D::S16, D::QSYMM16})                                         ? NORMKIT_S16
                                                                              : -1;
}

/// A layer's arguments in the terms of the C interface.
struct Call
{
    Call(normkit_kind kind, const Operand &input, const Operand &output, float epsilon,
         const ActivationLayerInfo &act_info = {})
        : layout(layout_of(kind == NORMKIT_PIXELS ? output : input)),
          min_rank(layout == DataLayout::NCDHW || layout == DataLayout::NDHWC ? 5 : 4)
    {
        normkit_options_init(&options, sizeof(options), kind);
        options.axis = layout == DataLayout::NHWC || layout == DataLayout::NDHWC ? -1 : 1 - min_rank;
        options.epsilon = epsilon;
        options.activation = activation_of(act_info);
        options.activation_a = act_info.a();
        options.activation_b = act_info.b();
        with(NORMKIT_INPUT, input).with(NORMKIT_OUTPUT, output).require(input.info != nullptr, "input is null");
    }

    static DataLayout layout_of(const Operand &operand)
    {
        return operand.info != nullptr ? operand.info->data_layout() : DataLayout::NCHW;
    }
    Call &with(normkit_role role, Operand operand)
    {
        operand.role = role;
        operands.insert(operands.end(), operand.info != nullptr ? 1 : 0, operand);
        return *this;
    }
    Call &require(bool holds, const char *otherwise)
    {
        problem = problem.empty() && !holds ? otherwise : problem;
        return *this;
    }
    /// Normalizes these dimensions, whatever the layout.
    Call &over(unsigned int first_axis, unsigned int num_axes)
    {
        require(num_axes >= 1 && num_axes <= MAX_DIMS && first_axis <= MAX_DIMS - num_axes,
                "first_axis and num_axes must name from 1 to 6 of the dimensions 0 to 5");
        min_rank = problem.empty() ? static_cast<int>(first_axis + num_axes) : 1;
        options.axis = -min_rank;
        options.num_axes = static_cast<int32_t>(num_axes);
        is_over_axes = true;
        return *this;
    }
    /// Plans the outputs that are not initialised, and checks everything.
    Status resolve();
    /// Null if the role is no output.
    std::shared_ptr<TensorInfo> plan(normkit_role role) const;

    DataLayout layout;
    int min_rank; ///< ACL's shapes drop their trailing ones, which the C interface's axes need.
    bool is_over_axes = false;
    bool broadcasts_parameters = false;
    normkit_options options;
    std::vector<Operand> operands; ///< The input is the first.
    std::vector<float> scalars;    ///< None, or one gamma and one beta.
    std::string problem;
};

/// A call's tensors as they are now. The caller gives them their memory.
struct Views
{
    explicit Views(const Call &call)
    {
        for (const Operand &operand : call.operands)
        {
            add(call, operand.role, operand.planned != nullptr ? *operand.planned : *operand.info);
        }
        for (const float &scalar : call.scalars)
        {
            const normkit_role role = &scalar == call.scalars.data() ? NORMKIT_GAMMA : NORMKIT_BETA;
            all[count++] = normkit_dense(role, NORMKIT_F32, &scalar, 0, nullptr);
        }
    }
    Views(const Views &) = delete;

    void add(const Call &call, normkit_role role, const ITensorInfo &info)
    {
        const auto is = [&](DataType type) { return info.data_type() == type; };
        const normkit_type type = type_of(info.data_type());
        if (type < 0 || info.num_channels() != 1 || info.tensor_shape().total_size() == 0)
        {
            problem = "each tensor must have a shape, one channel, and type F32, F16, BFLOAT16 or one of 8 or 16 bits";
            return;
        }
        const int rank = rank_of(call, role, info);
        normkit_tensor &view = all[count] = normkit_dense(role, type, nullptr, rank, shapes[count]);
        view.strides = strides[count];
        view.offset = info.offset_first_element_in_bytes();
        for (int axis = 0; axis < rank; ++axis)
        {
            const size_t stride = info.strides_in_bytes()[axis];
            shapes[count][rank - 1 - axis] = static_cast<int64_t>(info.dimension(axis));
            strides[count][rank - 1 - axis] = static_cast<int64_t>(stride / info.element_size());
            problem = stride % info.element_size() != 0 ? "a stride is no multiple of the element's size" : problem;
        }
        if (type >= NORMKIT_S8)
        {
            const QuantizationInfo &quantization = info.quantization_info();
            const bool is_as_input = quantization.empty() && count != 0 && call.options.kind == NORMKIT_PLANAR_YUV;
            const bool is_plain = quantization.empty() &&
                                  (is(DataType::S8) || is(DataType::U8) || is(DataType::S16) || is(DataType::U16));
            view.scale = is_as_input ? all[0].scale : is_plain ? 1.f : quantization.uniform().scale;
            view.zero_point = is_as_input ? all[0].zero_point : quantization.uniform().offset;
            problem =
                quantization.scale().size() > 1
                    ? "a tensor's info must have one scale; those for each channel go in input_scales and output_scales"
                    : problem;
        }
        ++count;
    }

    /// Also refuses the shapes to which the C interface would give another meaning than ACL's.
    int rank_of(const Call &call, normkit_role role, const ITensorInfo &info)
    {
        const normkit_options &options = call.options;
        int rank = static_cast<int>(info.num_dimensions());
        while (rank > 1 && info.dimension(rank - 1) == 1)
        {
            --rank;
        }
        if (role <= NORMKIT_RESIDUAL_AFTER || role == NORMKIT_GATE || role == NORMKIT_SCALES)
        {
            const bool has_batch = options.kind == NORMKIT_INSTANCE || options.kind == NORMKIT_GROUP ||
                                   options.kind == NORMKIT_GLOBAL_RESPONSE;
            problem = has_batch && rank > call.min_rank ? "a tensor has more dimensions than its layout" : problem;
            return std::max(rank, call.min_rank);
        }
        const bool is_parameter = role <= NORMKIT_BETA || role == NORMKIT_INPUT_SCALES || role == NORMKIT_OUTPUT_SCALES;
        if (!call.is_over_axes || !is_parameter || count == 0 || call.broadcasts_parameters)
        {
            return call.broadcasts_parameters && is_parameter && count != 0 ? std::max(rank, all[0].rank) : rank;
        }
        const int64_t *normalized = all[0].shape + all[0].rank + options.axis;
        const auto size = std::accumulate(normalized, normalized + options.num_axes, size_t{1}, std::multiplies<>());
        const bool fits = rank <= options.num_axes && info.tensor_shape().total_size() == size;
        problem = fits ? problem : "gamma, beta and scales must have the normalized axes' shape, or be flat";
        return rank > 1 ? std::max(rank, options.num_axes) : 1;
    }

    static constexpr size_t capacity = 18; ///< The input, the output, gamma, beta and the extras.
    normkit_tensor all[capacity];
    int64_t shapes[capacity][MAX_DIMS];
    int64_t strides[capacity][MAX_DIMS];
    size_t count = 0;
    const char *problem = "";
};

inline Status outcome(normkit_status status)
{
    return status == NORMKIT_OK ? Status() : Status(ErrorCode::RUNTIME_ERROR, normkit_last_error());
}

inline std::shared_ptr<TensorInfo> Call::plan(normkit_role role) const
{
    const auto info_of = [&](normkit_role wanted) -> const ITensorInfo &
    {
        const auto has_it = [&](const Operand &operand) { return operand.role == wanted; };
        const auto found = std::find_if(operands.begin(), operands.end(), has_it);
        return *(found != operands.end() ? *found : operands[0]).info;
    };
    const ITensorInfo &like = info_of(role == NORMKIT_FUSED_BIAS ? NORMKIT_MEAN : NORMKIT_INPUT);
    TensorShape shape = like.tensor_shape();
    if (role == NORMKIT_SAVED_MEAN || role == NORMKIT_SAVED_VARIANCE)
    {
        Call plain = *this;
        plain.operands.erase(plain.operands.begin() + 1, plain.operands.end());
        const Views input(plain);
        int64_t sizes[MAX_DIMS];
        int32_t rank = 0;
        normkit_get_statistics_shape(&options, input.all, input.count, sizes, &rank); // It fails again in `resolve`.
        shape = TensorShape(1U);
        for (int32_t axis = 0; axis < rank; ++axis)
        {
            shape.set(axis, sizes[rank - 1 - axis]);
        }
    }
    else if (role == NORMKIT_SCALES)
    {
        shape.set(0, 1);
    }
    else if (role == NORMKIT_OUTPUT && options.kind == NORMKIT_PIXELS)
    {
        const int channels = -1 - options.axis;
        for (int axis = 0; axis <= channels; ++axis)
        {
            shape.set(axis, axis == channels ? 3 : like.dimension(axis + 1));
        }
    }
    else if (role != NORMKIT_OUTPUT && role != NORMKIT_SUM && role != NORMKIT_FUSED_BIAS)
    {
        return nullptr;
    }
    else if (like.data_type() != DataType::UNKNOWN &&
             (role != NORMKIT_SUM || info_of(NORMKIT_RESIDUAL_BEFORE).data_type() == like.data_type()))
    {
        return std::make_shared<TensorInfo>(shape, 1, like.data_type(), like.quantization_info());
    }
    return std::make_shared<TensorInfo>(shape, 1, DataType::F32);
}

inline Status Call::resolve()
{
    require(is_over_axes || layout != DataLayout::UNKNOWN, "the input's layout is unknown");
    for (Operand &operand : operands)
    {
        if (problem.empty() && operand.info->tensor_shape().total_size() == 0)
        {
            operand.planned = plan(operand.role);
        }
        else if (operand.role == NORMKIT_OUTPUT && !is_over_axes && options.kind != NORMKIT_PLANAR_YUV)
        {
            require(operand.info->data_layout() == layout, "the output's layout is not the input's");
        }
    }
    if (!problem.empty())
    {
        return refusal(problem);
    }
    const Views views(*this);
    return *views.problem != '\0' ? refusal(views.problem)
                                  : outcome(normkit_validate(&options, views.all, views.count));
}

/// The back end of the `NE` classes.
struct Cpu
{
    using Argument = ITensor;
    using Workspace = Tensor;
    using Scheduler = IScheduler;
    static constexpr normkit_backend backend = NORMKIT_BACKEND_CPU;

    /// Each step of its window is one call of a parallel-for's task.
    struct Kernel : ICPPKernel
    {
        Kernel(void (*task)(void *, size_t), void *argument, size_t count) : task(task), argument(argument)
        {
            Window steps;
            steps.set(Window::DimY, Window::Dimension(0, static_cast<int>(count)));
            configure(steps);
        }
        const char *name() const override { return "NormkitKernel"; }
        void run(const Window &part, const ThreadInfo & /*info*/) override
        {
            for (int index = part.y().start(); part.num_iterations_total() != 0 && index < part.y().end(); ++index)
            {
                task(argument, index);
            }
        }
        void (*task)(void *, size_t);
        void *argument;
    };

    static void *memory_of(const ITensor &tensor) { return tensor.buffer(); }
    static void connect(normkit_context &context, Scheduler * /*own*/)
    {
        context.thread_pool = &NEScheduler::get();
        context.num_threads = static_cast<int32_t>(std::max(NEScheduler::get().num_threads(), 1U));
        context.parallel_for = [](void *scheduler, void (*task)(void *, size_t), void *argument, size_t count)
        {
            Kernel kernel(task, argument, count);
            static_cast<IScheduler *>(scheduler)->schedule(&kernel, IScheduler::Hints(Window::DimY));
        };
    }
};

/// The back end of the `CL` classes. As a template it needs their headers only in a program that uses it.
template <typename ClArgument = ICLTensor, typename ClWorkspace = CLTensor, typename ClScheduler = CLScheduler>
struct Gpu
{
    using Argument = ClArgument;
    using Workspace = ClWorkspace;
    using Scheduler = ClScheduler;
    static constexpr normkit_backend backend = NORMKIT_BACKEND_OPENCL;

    static void *memory_of(const ITensor &tensor) { return static_cast<const Argument &>(tensor).cl_buffer().get(); }
    static void connect(normkit_context &context, Scheduler *own)
    {
        context.opencl_queue = (own != nullptr ? *own : Scheduler::get()).queue().get();
        refusal(context.opencl_queue != nullptr ? "" : "CLScheduler is not initialised").throw_if_error();
    }
};

/// What all the layers share.
template <typename Backend>
class Function : public IFunction
{
public:
    /// With a manager, the workspace is shared with its other functions.
    Function(std::shared_ptr<IMemoryManager> memory_manager = nullptr) : _manager(std::move(memory_manager)) {}
    /// For a `CLRuntimeContext`.
    template <typename Context, typename = decltype(std::declval<Context>().gpu_scheduler())>
    Function(Context *context) : _scheduler(context != nullptr ? context->gpu_scheduler() : nullptr)
    {
    }

    void run() override
    {
        if (_state == nullptr)
        {
            refusal("run: the function is not configured; call configure first").throw_if_error();
        }
        Views views(_state->call);
        refusal(views.problem).throw_if_error();
        for (size_t index = 0; index < _state->call.operands.size(); ++index)
        {
            views.all[index].memory = Backend::backend == NORMKIT_BACKEND_CPU ? NORMKIT_HOST_POINTER : NORMKIT_CL_MEM;
            views.all[index].data = Backend::memory_of(*_state->call.operands[index].tensor);
        }
        const normkit_context context = current_context();
        const MemoryGroupResourceScope scope(_state->group);
        // The workspace suits the configured threads and sizes. For more, normkit's own is used; a refusal writes
        // nothing.
        normkit_context managed = context;
        managed.workspace = Backend::memory_of(_state->workspace);
        managed.workspace_size = _state->workspace.info()->total_size();
        normkit_status status = NORMKIT_INVALID_ARGUMENT;
        if (managed.workspace != nullptr && context.num_threads <= _state->num_threads)
        {
            status = normkit_run_in(&managed, _state->layer, views.all, views.count);
        }
        const bool retries = status == NORMKIT_INVALID_ARGUMENT;
        outcome(retries ? normkit_run_in(&context, _state->layer, views.all, views.count) : status).throw_if_error();
    }

protected:
    void bind(Call call)
    {
        call.options.backend = Backend::backend;
        call.resolve().throw_if_error();
        const normkit_context context = current_context();
        const Views views(call);
        auto state = std::make_unique<State>(call, _manager, context.num_threads);
        size_t size = 0;
        outcome(normkit_create_in(&context, &call.options, views.all, views.count, &state->layer)).throw_if_error();
        if (_manager != nullptr)
        {
            outcome(normkit_get_workspace_size(&context, &call.options, views.all, views.count, &size))
                .throw_if_error();
        }
        if (size != 0)
        {
            state->workspace.allocator()->init(TensorInfo(TensorShape(size), 1, DataType::U8));
            state->group.manage(&state->workspace);
            state->workspace.allocator()->allocate();
        }
        for (Operand &operand : state->call.operands)
        {
            if (const std::shared_ptr<TensorInfo> planned = std::move(operand.planned))
            {
                ITensorInfo &info = operand.tensor->info()->set_data_type(planned->data_type()).set_num_channels(1);
                info.set_quantization_info(planned->quantization_info()).set_data_layout(call.layout);
                info.set_tensor_shape(planned->tensor_shape());
            }
        }
        _state = std::move(state);
    }

private:
    /// ACL's managers know groups and tensors by their addresses, so these do not move with the function.
    struct State
    {
        State(Call call, const std::shared_ptr<IMemoryManager> &manager, int32_t num_threads)
            : call(std::move(call)), group(manager), num_threads(num_threads)
        {
        }
        ~State() { normkit_destroy(layer); }

        Call call;
        MemoryGroup group;
        typename Backend::Workspace workspace;
        int32_t num_threads;
        normkit_layer *layer = nullptr;
    };

    normkit_context current_context() const
    {
        normkit_context context = normkit_default_context();
        Backend::connect(context, _scheduler);
        return context;
    }

    std::shared_ptr<IMemoryManager> _manager;
    typename Backend::Scheduler *_scheduler = nullptr;
    std::unique_ptr<State> _state;
};

inline void set_options(Call & /*call*/, const acl::InstanceNormalizationLayerInfo & /*info*/) {}
inline void set_options(Call &call, const acl::BatchNormalizationLayerInfo &info)
{
    call.options.convention = static_cast<normkit_convention>(info.running);
    call.options.momentum = info.momentum;
}
inline void set_options(Call &call, const acl::GroupNormalizationLayerInfo &info)
{
    call.options.groups = static_cast<int32_t>(info.num_groups);
    call.options.scale = info.scale;
}
inline void set_options(Call &call, const acl::LayerNormalizationLayerInfo &info)
{
    call.over(info.first_axis, info.num_axes).broadcasts_parameters = info.broadcasts_parameters;
    call.options.scale = info.scale;
}
inline void set_options(Call &call, const acl::L2NormalizeLayerInfo &info)
{
    call.require(info.axis >= 0 && info.axis < static_cast<int>(MAX_DIMS), "axis must be from 0 to 5")
        .over(info.axis, 1);
    call.options.l2_rule = static_cast<normkit_l2_rule>(info.rule);
    call.options.norm = static_cast<normkit_norm>(info.norm);
}
inline void set_options(Call &call, const acl::GlobalResponseNormalizationLayerInfo &info)
{
    call.options.input_activation = activation_of(info.input_act_info);
    call.options.input_activation_a = info.input_act_info.a();
    call.options.input_activation_b = info.input_act_info.b();
}

// Each `configure` has a twin with a leading compile context, which is not used: normkit builds its own programs.

/// normkit's arguments. A null output means in place, and gamma and beta are optional. The members are templates so
/// that they give way to a derived class's with ACL's arguments.
template <typename Backend, normkit_kind kind, typename Options, typename T = typename Backend::Argument>
class Normalization : public Function<Backend>
{
public:
    using Function<Backend>::Function;

    template <typename = void>
    void configure(T *input, T *output, const T *gamma = nullptr, const T *beta = nullptr, const Options &info = {},
                   const acl::NormalizationExtras<T> &extras = {})
    {
        this->bind(describe(input, output, gamma, beta, info, extras));
    }
    template <typename = void>
    void configure(const CLCompileContext & /*context*/, T *input, T *output, const T *gamma = nullptr,
                   const T *beta = nullptr, const Options &info = {}, const acl::NormalizationExtras<T> &extras = {})
    {
        configure(input, output, gamma, beta, info, extras);
    }
    template <typename = void>
    static Status validate(Info input, Info output, Info gamma = nullptr, Info beta = nullptr, const Options &info = {},
                           const acl::NormalizationExtras<const ITensorInfo> &extras = {})
    {
        return describe(input, output, gamma, beta, info, extras).resolve();
    }

private:
    template <typename U>
    static Call describe(const Operand &input, const Operand &output, const Operand &gamma, const Operand &beta,
                         const Options &info, const acl::NormalizationExtras<U> &extras)
    {
        Call call(kind, input, output, info.epsilon, info.act_info);
        call.options.unit_offset = info.unit_offset ? 1 : 0;
        call.options.gate_first = info.gate_first ? 1 : 0;
        call.options.epsilon_outside = info.epsilon_outside ? 1 : 0;
        call.options.fast_math = info.fast_math ? 1 : 0;
        set_options(call, info);
        call.with(NORMKIT_GAMMA, gamma).with(NORMKIT_BETA, beta).with(NORMKIT_SUM, extras.sum);
        call.with(NORMKIT_RESIDUAL_BEFORE, extras.residual_before).with(NORMKIT_RESIDUAL_AFTER, extras.residual_after);
        call.with(NORMKIT_MEAN, extras.mean).with(NORMKIT_VARIANCE, extras.variance);
        call.with(NORMKIT_RUNNING_MEAN, extras.running_mean).with(NORMKIT_RUNNING_VARIANCE, extras.running_variance);
        call.with(NORMKIT_INPUT_BIAS, extras.input_bias).with(NORMKIT_GATE, extras.gate);
        call.with(NORMKIT_INPUT_SCALES, extras.input_scales).with(NORMKIT_OUTPUT_SCALES, extras.output_scales);
        call.with(NORMKIT_SCALES, extras.scales_out);
        return call.with(NORMKIT_SAVED_MEAN, extras.saved_mean).with(NORMKIT_SAVED_VARIANCE, extras.saved_variance);
    }
};

template <typename Backend, typename T = typename Backend::Argument>
class Batch : public Normalization<Backend, NORMKIT_BATCH, acl::BatchNormalizationLayerInfo>
{
    using Base = Normalization<Backend, NORMKIT_BATCH, acl::BatchNormalizationLayerInfo>;

public:
    using Base::Base;
    using Base::configure;
    using Base::validate;

    void configure(T *input, T *output, const T *mean, const T *var, const T *beta = nullptr, const T *gamma = nullptr,
                   float epsilon = 0.001f, const ActivationLayerInfo &act_info = {})
    {
        this->bind(describe({NORMKIT_BATCH, input, output, epsilon, act_info}, mean, var, beta, gamma));
    }
    void configure(const CLCompileContext & /*context*/, T *input, T *output, const T *mean, const T *var,
                   const T *beta = nullptr, const T *gamma = nullptr, float epsilon = 0.001f,
                   const ActivationLayerInfo &act_info = {})
    {
        configure(input, output, mean, var, beta, gamma, epsilon, act_info);
    }
    static Status validate(Info input, Info output, Info mean, Info var, Info beta = nullptr, Info gamma = nullptr,
                           float epsilon = 0.001f, const ActivationLayerInfo &act_info = {})
    {
        return describe({NORMKIT_BATCH, input, output, epsilon, act_info}, mean, var, beta, gamma).resolve();
    }

private:
    static Call describe(Call call, const Operand &mean, const Operand &var, const Operand &beta, const Operand &gamma)
    {
        call.with(NORMKIT_MEAN, mean).with(NORMKIT_VARIANCE, var).with(NORMKIT_BETA, beta).with(NORMKIT_GAMMA, gamma);
        return call.require(mean.info != nullptr, "mean is null"); // To the C interface that means training.
    }
};

template <typename Backend, typename T = typename Backend::Argument>
class FuseBatch : public Function<Backend>
{
public:
    using Function<Backend>::Function;
    using Weights = FuseBatchNormalizationType;

    void configure(const T *input_weights, const T *bn_mean, const T *bn_var, T *fused_weights, T *fused_bias,
                   const T *input_bias = nullptr, const T *bn_beta = nullptr, const T *bn_gamma = nullptr,
                   float epsilon = 0.001f, Weights fbn_type = Weights::CONVOLUTION)
    {
        this->bind(describe({NORMKIT_FUSE_BATCH, input_weights, fused_weights, epsilon}, fbn_type,
                            {{bn_mean, fused_bias, bn_var, input_bias, bn_beta, bn_gamma}}));
    }
    void configure(const CLCompileContext & /*context*/, const T *input_weights, const T *bn_mean, const T *bn_var,
                   T *fused_weights, T *fused_bias, const T *input_bias = nullptr, const T *bn_beta = nullptr,
                   const T *bn_gamma = nullptr, float epsilon = 0.001f, Weights fbn_type = Weights::CONVOLUTION)
    {
        configure(input_weights, bn_mean, bn_var, fused_weights, fused_bias, input_bias, bn_beta, bn_gamma, epsilon,
                  fbn_type);
    }
    static Status validate(Info input_weights, Info bn_mean, Info bn_var, Info fused_weights, Info fused_bias,
                           Info input_bias = nullptr, Info bn_beta = nullptr, Info bn_gamma = nullptr,
                           float epsilon = 0.001f, Weights fbn_type = Weights::CONVOLUTION)
    {
        return describe({NORMKIT_FUSE_BATCH, input_weights, fused_weights, epsilon}, fbn_type,
                        {{bn_mean, fused_bias, bn_var, input_bias, bn_beta, bn_gamma}})
            .resolve();
    }

private:
    static Call describe(Call call, Weights weights, const std::array<Operand, 6> &rest)
    {
        call.options.axis = weights == Weights::CONVOLUTION ? -4 : call.options.axis;
        call.with(NORMKIT_MEAN, rest[0]).with(NORMKIT_FUSED_BIAS, rest[1]).with(NORMKIT_VARIANCE, rest[2]);
        return call.with(NORMKIT_BIAS, rest[3]).with(NORMKIT_BETA, rest[4]).with(NORMKIT_GAMMA, rest[5]);
    }
};

template <typename Backend, typename T = typename Backend::Argument>
class Instance : public Normalization<Backend, NORMKIT_INSTANCE, acl::InstanceNormalizationLayerInfo>
{
    using Base = Normalization<Backend, NORMKIT_INSTANCE, acl::InstanceNormalizationLayerInfo>;

public:
    using Base::Base;
    using Base::configure;
    using Base::validate;

    void configure(T *input, T *output, float gamma = 1.f, float beta = 0.f, float epsilon = 1e-12f,
                   bool /*use_mixed_precision*/ = true)
    {
        this->bind(describe({NORMKIT_INSTANCE, input, output, epsilon}, gamma, beta));
    }
    void configure(const CLCompileContext & /*context*/, T *input, T *output, float gamma = 1.f, float beta = 0.f,
                   float epsilon = 1e-12f, bool /*use_mixed_precision*/ = true)
    {
        configure(input, output, gamma, beta, epsilon);
    }
    static Status validate(Info input, Info output, float gamma = 1.f, float beta = 0.f, float epsilon = 1e-12f,
                           bool /*use_mixed_precision*/ = true)
    {
        return describe({NORMKIT_INSTANCE, input, output, epsilon}, gamma, beta).resolve();
    }

private:
    static Call describe(Call call, float gamma, float beta)
    {
        call.options.scale = Backend::backend == NORMKIT_BACKEND_CPU && beta != 0.f ? 1.f : gamma;
        if (Backend::backend == NORMKIT_BACKEND_CPU && beta != 0.f)
        {
            call.scalars = {gamma, beta};
        }
        else if (beta != 0.f) // Host tensors would make each OpenCL run copy, and wait.
        {
            call.options.activation = NORMKIT_LINEAR;
            call.options.activation_a = 1.f;
            call.options.activation_b = beta;
        }
        return call;
    }
};

template <typename Backend, typename T = typename Backend::Argument>
class LocalResponse : public Function<Backend>
{
public:
    using Function<Backend>::Function;

    void configure(const T *input, T *output, const NormalizationLayerInfo &norm_info)
    {
        this->bind(describe({NORMKIT_LOCAL_RESPONSE, input, output, 0.f}, norm_info));
    }
    void configure(const CLCompileContext & /*context*/, const T *input, T *output,
                   const NormalizationLayerInfo &norm_info)
    {
        configure(input, output, norm_info);
    }
    static Status validate(Info input, Info output, const NormalizationLayerInfo &norm_info)
    {
        return describe({NORMKIT_LOCAL_RESPONSE, input, output, 0.f}, norm_info).resolve();
    }

private:
    static Call describe(Call call, const NormalizationLayerInfo &info)
    {
        call.options.window = info.type() == NormType::CROSS_MAP   ? NORMKIT_ACROSS_CHANNELS
                              : info.type() == NormType::IN_MAP_1D ? NORMKIT_ALONG_WIDTH
                                                                   : NORMKIT_OVER_PLANE;
        call.options.window_size = static_cast<int32_t>(info.norm_size());
        call.options.alpha = info.alpha();
        call.options.alpha_undivided = info.is_scaled() ? 0 : 1;
        call.options.beta = info.beta();
        call.options.kappa = info.kappa();
        return call;
    }
};

/// As in ACL, the axis is taken modulo 3, and the default epsilon depends on the back end.
template <typename Backend, typename T = typename Backend::Argument>
class L2 : public Normalization<Backend, NORMKIT_L2, acl::L2NormalizeLayerInfo>
{
    using Base = Normalization<Backend, NORMKIT_L2, acl::L2NormalizeLayerInfo>;
    static constexpr float default_epsilon = Backend::backend == NORMKIT_BACKEND_CPU ? 1e-6f : 1e-12f;

public:
    using Base::Base;
    using Base::configure;
    using Base::validate;

    void configure(T *input, T *output, int axis, float epsilon = default_epsilon)
    {
        this->bind(Call(NORMKIT_L2, input, output, epsilon).over((axis % 3 + 3) % 3, 1));
    }
    void configure(const CLCompileContext & /*context*/, T *input, T *output, int axis, float epsilon = default_epsilon)
    {
        configure(input, output, axis, epsilon);
    }
    static Status validate(Info input, Info output, int axis, float epsilon = default_epsilon)
    {
        return Call(NORMKIT_L2, input, output, epsilon).over((axis % 3 + 3) % 3, 1).resolve();
    }
};

template <typename Backend, typename T = typename Backend::Argument>
class MeanStdDev : public Function<Backend>
{
public:
    using Function<Backend>::Function;

    void configure(T *input, T *output = nullptr, float epsilon = 1e-8f)
    {
        this->bind(Call(NORMKIT_MEAN_STDDEV, input, output, epsilon).over(0, 1));
    }
    void configure(const CLCompileContext & /*context*/, T *input, T *output = nullptr, float epsilon = 1e-8f)
    {
        configure(input, output, epsilon);
    }
    static Status validate(Info input, Info output = nullptr, float epsilon = 1e-8f)
    {
        return Call(NORMKIT_MEAN_STDDEV, input, output, epsilon).over(0, 1).resolve();
    }
};

template <typename Backend, typename T = typename Backend::Argument>
class PlanarYUV : public Function<Backend>
{
public:
    using Function<Backend>::Function;

    void configure(const T *input, T *output, const T *mean, const T *std)
    {
        this->bind(Call(NORMKIT_PLANAR_YUV, input, output, 0.f).with(NORMKIT_MEAN, mean).with(NORMKIT_VARIANCE, std));
    }
    void configure(const CLCompileContext & /*context*/, const T *input, T *output, const T *mean, const T *std)
    {
        configure(input, output, mean, std);
    }
    static Status validate(Info input, Info output, Info mean, Info std)
    {
        Call call(NORMKIT_PLANAR_YUV, input, output, 0.f);
        return call.with(NORMKIT_MEAN, mean).with(NORMKIT_VARIANCE, std).resolve();
    }
};

template <typename Backend, typename T = typename Backend::Argument>
class Pixels : public Function<Backend>
{
public:
    using Function<Backend>::Function;

    void configure(const T *input, T *output, const T *mean, const T *std, bool reverses_channels = false)
    {
        this->bind(describe({NORMKIT_PIXELS, input, output, 0.f}, mean, std, reverses_channels));
    }
    void configure(const CLCompileContext & /*context*/, const T *input, T *output, const T *mean, const T *std,
                   bool reverses_channels = false)
    {
        configure(input, output, mean, std, reverses_channels);
    }
    static Status validate(Info input, Info output, Info mean, Info std, bool reverses_channels = false)
    {
        return describe({NORMKIT_PIXELS, input, output, 0.f}, mean, std, reverses_channels).resolve();
    }

private:
    static Call describe(Call call, const Operand &mean, const Operand &std, bool reverses_channels)
    {
        call.options.reverses_channels = reverses_channels ? 1 : 0;
        return call.with(NORMKIT_MEAN, mean).with(NORMKIT_VARIANCE, std);
    }
};
} // namespace detail

using NEBatchNormalizationLayer = detail::Batch<detail::Cpu>;
using NEFuseBatchNormalization = detail::FuseBatch<detail::Cpu>;
using NEInstanceNormalizationLayer = detail::Instance<detail::Cpu>;
using NENormalizationLayer = detail::LocalResponse<detail::Cpu>;
using NEL2NormalizeLayer = detail::L2<detail::Cpu>;
using NEMeanStdDevNormalizationLayer = detail::MeanStdDev<detail::Cpu>;
using NENormalizePlanarYUVLayer = detail::PlanarYUV<detail::Cpu>;
using NEGroupNormalizationLayer = detail::Normalization<detail::Cpu, NORMKIT_GROUP, GroupNormalizationLayerInfo>;
using NELayerNormalizationLayer = detail::Normalization<detail::Cpu, NORMKIT_LAYER, LayerNormalizationLayerInfo>;
using NERMSNormalizationLayer = detail::Normalization<detail::Cpu, NORMKIT_RMS, RMSNormalizationLayerInfo>;
using NEGlobalResponseNormalizationLayer =
    detail::Normalization<detail::Cpu, NORMKIT_GLOBAL_RESPONSE, GlobalResponseNormalizationLayerInfo>;
using NENormalizePixelsLayer = detail::Pixels<detail::Cpu>;

using CLBatchNormalizationLayer = detail::Batch<detail::Gpu<>>;
using CLFuseBatchNormalization = detail::FuseBatch<detail::Gpu<>>;
using CLInstanceNormalizationLayer = detail::Instance<detail::Gpu<>>;
using CLNormalizationLayer = detail::LocalResponse<detail::Gpu<>>;
using CLL2NormalizeLayer = detail::L2<detail::Gpu<>>;
using CLMeanStdDevNormalizationLayer = detail::MeanStdDev<detail::Gpu<>>;
using CLNormalizePlanarYUVLayer = detail::PlanarYUV<detail::Gpu<>>;
using CLGroupNormalizationLayer = detail::Normalization<detail::Gpu<>, NORMKIT_GROUP, GroupNormalizationLayerInfo>;
using CLLayerNormalizationLayer = detail::Normalization<detail::Gpu<>, NORMKIT_LAYER, LayerNormalizationLayerInfo>;
using CLRMSNormalizationLayer = detail::Normalization<detail::Gpu<>, NORMKIT_RMS, RMSNormalizationLayerInfo>;
using CLGlobalResponseNormalizationLayer =
    detail::Normalization<detail::Gpu<>, NORMKIT_GLOBAL_RESPONSE, GlobalResponseNormalizationLayerInfo>;
using CLNormalizePixelsLayer = detail::Pixels<detail::Gpu<>>;
} // namespace acl
} // namespace normkit
