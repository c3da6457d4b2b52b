#pragma once

/// @file
/// The C interface, in `libnormkit_c.so`. This header needs nothing else of normkit's or of OpenCL's.
///
/// Shapes and axes are in NumPy's order, slowest first. Every function may be called from any thread, unless it says
/// otherwise. One that fails returns a status other than `NORMKIT_OK` and leaves a message for `normkit_last_error`.
///
/// Tensors, options and contexts grow only at their ends, and carry the size that the caller compiled. A program runs
/// with any later library, and with an earlier one as long as it leaves the members that that one lacks at zero.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define NORMKIT_API extern "C" __attribute__((visibility("default")))
#else
#define NORMKIT_API
#endif

/// The result of a call.
typedef int32_t normkit_status;
enum
{
    NORMKIT_OK = 0,
    NORMKIT_INVALID_ARGUMENT = 1,    ///< Nothing was written.
    NORMKIT_UNSUPPORTED_STRIDES = 2, ///< Nothing was written. Dense copies of the same tensors can be walked.
    NORMKIT_OUT_OF_MEMORY = 3,       ///< Host memory ran out.
    NORMKIT_BACKEND_ERROR = 4        ///< Such as no OpenCL device, or an error from its driver.
};

/// The layers. Each names the tensors that it needs besides the input.
typedef int32_t normkit_kind;
enum
{
    /// Per channel: from `NORMKIT_MEAN` and `NORMKIT_VARIANCE`, or without them from the batch's own statistics.
    NORMKIT_BATCH = 1,
    NORMKIT_INSTANCE = 2,       ///< Each channel of each sample.
    NORMKIT_GROUP = 3,          ///< Each group of consecutive channels of each sample.
    NORMKIT_LAYER = 4,          ///< Over `num_axes` axes from `axis` on, or over `axes`.
    NORMKIT_RMS = 5,            ///< x / sqrt(mean(x^2) + epsilon) over the same axes.
    NORMKIT_L2 = 6,             ///< x / norm(x) over the same axes, for any `normkit_norm`.
    NORMKIT_MEAN_STDDEV = 7,    ///< `NORMKIT_LAYER` with the default epsilon of ACL's mean-stddev layer.
    NORMKIT_LOCAL_RESPONSE = 8, ///< x / (kappa + alpha * S)^beta, where S sums the squares in a window.
    NORMKIT_PLANAR_YUV = 9,     ///< (x - mean) / deviation per channel; the deviation goes in `NORMKIT_VARIANCE`.

    /// Folds `NORMKIT_MEAN`, `NORMKIT_VARIANCE`, gamma and beta into the convolution weights that are its input, and
    /// into `NORMKIT_BIAS` or `NORMKIT_FUSED_BIAS`.
    NORMKIT_FUSE_BATCH = 10,
    NORMKIT_ACTIVATION = 11, ///< The activation alone.
    NORMKIT_MULTIPLY = 12,   ///< x * `NORMKIT_FACTOR` * scale. They broadcast as in NumPy, to the output's shape.

    /// gamma * x * n + beta + x, as in ConvNeXt V2. n is the L2 norm of x's channel in its sample, over the mean of the
    /// sample's channels' norms plus epsilon. x is the input after `input_activation`.
    NORMKIT_GLOBAL_RESPONSE = 13,
    /// (x - mean) / deviation on camera frames, with the deviation in `NORMKIT_VARIANCE`. The input is `NORMKIT_U8`,
    /// and its last axis holds a pixel's 3 or 4 bytes, of which a fourth is dropped. The output has the input's other
    /// axes, and 3 channels at `axis`: -1 for interleaved, or -3 for planar images.
    NORMKIT_PIXELS = 14
};

/// What a tensor is to a layer, which computes
///
///     sum    = input + input_bias + residual_before
///     output = activation((normalize(sum) * gamma + beta) * scale * SiLU(gate) + residual_after)
///
/// With `gate_first`, SiLU(gate) multiplies the sum instead, after that is written.
typedef int32_t normkit_role;
enum
{
    // These have the input's shape, and any strides:
    NORMKIT_INPUT = 0,
    NORMKIT_OUTPUT = 1, ///< Without one, the layer runs in place.
    NORMKIT_RESIDUAL_BEFORE = 2,
    NORMKIT_FACTOR = NORMKIT_RESIDUAL_BEFORE,
    NORMKIT_SUM = 3, ///< Has the type that the input and the earlier residual share, or else F32.
    NORMKIT_RESIDUAL_AFTER = 4,
    NORMKIT_GATE = 16,
    NORMKIT_INPUT_BIAS = 15, ///< This one broadcasts as in NumPy.

    // For layer, RMS and L2 normalization, gamma and beta have the normalized axes' shape, or are flat, or else
    // broadcast against the input as in NumPy. For the others they are [C], or for instance and group normalization
    // [N, C], [groups] or [N, groups]. Statistics have the shape that `normkit_get_statistics_shape` gives, or are
    // flat. Any of these may have axes of size 1 where the input has its others, and any strides.
    NORMKIT_GAMMA = 5,
    NORMKIT_BETA = 6,
    NORMKIT_MEAN = 7,              ///< Used instead of the input's own.
    NORMKIT_VARIANCE = 8,          ///< Used instead of the input's own.
    NORMKIT_SAVED_MEAN = 9,        ///< Receives the input's own, in F32.
    NORMKIT_SAVED_VARIANCE = 10,   ///< Receives the input's own, in F32, divided by n and without epsilon.
    NORMKIT_RUNNING_MEAN = 11,     ///< Updated in place by `NORMKIT_BATCH`.
    NORMKIT_RUNNING_VARIANCE = 12, ///< Updated in place by `NORMKIT_BATCH`.
    NORMKIT_BIAS = 13,             ///< The convolution's own. Without `NORMKIT_FUSED_BIAS` it is updated in place.
    NORMKIT_FUSED_BIAS = 14,

    // These are F32, and take the place of an integer tensor's own `scale`. The first two have gamma's shapes, except
    // those by group.
    NORMKIT_INPUT_SCALES = 17,
    NORMKIT_OUTPUT_SCALES = 18,
    /// Makes an 8-bit output dynamic. It has the output's shape, but its last size says how many equal blocks a row
    /// has, and it receives each block's largest magnitude over 127.
    NORMKIT_SCALES = 19,

    /// Makes the call a backward one. That takes the tensors that the forward call read, none of those that it wrote,
    /// and any of the gradients that follow, which it overwrites. All are floats, and each gradient has the shape of
    /// what it is the gradient of. This one may have any strides, 0 included, and so may the next.
    NORMKIT_OUTPUT_GRADIENT = 20,
    NORMKIT_SUM_GRADIENT = 21,   ///< Is read: what reaches the sum from its other uses.
    NORMKIT_INPUT_GRADIENT = 22, ///< May be exactly the output's gradient.
    NORMKIT_RESIDUAL_BEFORE_GRADIENT = 23,
    NORMKIT_RESIDUAL_AFTER_GRADIENT = 24,
    NORMKIT_INPUT_BIAS_GRADIENT = 25,
    NORMKIT_GATE_GRADIENT = 26,
    NORMKIT_GAMMA_GRADIENT = 27, ///< It needs no gamma, nor the next a beta.
    NORMKIT_BETA_GRADIENT = 28
};

/// How elements are stored. Arithmetic is always F32.
typedef int32_t normkit_type;
enum
{
    NORMKIT_F32 = 0,
    NORMKIT_F16 = 1,
    NORMKIT_BF16 = 2,
    // An integer stands for scale * (element - zero_point).
    NORMKIT_S8 = 3,
    NORMKIT_U8 = 4,
    NORMKIT_S16 = 5,
    NORMKIT_U16 = 6
};

/// What a tensor's `data` is.
typedef int32_t normkit_memory;
enum
{
    NORMKIT_HOST_POINTER = 0,
    NORMKIT_CL_MEM = 1, ///< A buffer in the layer's OpenCL context. For `NORMKIT_BACKEND_OPENCL` only, as is the next.
    NORMKIT_IMPORT = 2  ///< A `normkit_import` in that context.
};

typedef int32_t normkit_backend;
enum
{
    NORMKIT_BACKEND_CPU = 0,
    NORMKIT_BACKEND_OPENCL = 1
};

/// The activations, with `a` and `b` from the options.
typedef int32_t normkit_activation;
enum
{
    NORMKIT_IDENTITY = 0,
    NORMKIT_LOGISTIC = 1,        ///< 1 / (1 + exp(-x))
    NORMKIT_TANH = 2,            ///< a * tanh(b * x)
    NORMKIT_RELU = 3,            ///< max(0, x)
    NORMKIT_BOUNDED_RELU = 4,    ///< min(a, max(0, x))
    NORMKIT_LU_BOUNDED_RELU = 5, ///< min(a, max(b, x))
    NORMKIT_LEAKY_RELU = 6,      ///< x if x > 0, else a * x
    NORMKIT_SOFT_RELU = 7,       ///< log(1 + exp(x))
    NORMKIT_ELU = 8,             ///< x if x > 0, else a * (exp(x) - 1)
    NORMKIT_ABS = 9,
    NORMKIT_SQUARE = 10,
    NORMKIT_SQRT = 11,
    NORMKIT_LINEAR = 12,     ///< a * x + b
    NORMKIT_HARD_SWISH = 13, ///< x * clamp(x + 3, 0, 6) / 6
    NORMKIT_SWISH = 14,      ///< x / (1 + exp(-a * x))
    NORMKIT_GELU = 15        ///< x * (1 + erf(x / sqrt(2))) / 2
};

/// What `NORMKIT_L2` divides by. With an epsilon of 0, a norm of 0 gives zeros, as in ONNX.
typedef int32_t normkit_norm;
enum
{
    NORMKIT_NORM_L2 = 0,
    NORMKIT_NORM_L1 = 1, ///< The sum of the magnitudes.
    NORMKIT_NORM_MAX = 2 ///< The largest magnitude.
};

/// Where L2 normalization applies epsilon to S, the sum of squares. The other norms take it as the last two do.
typedef int32_t normkit_l2_rule;
enum
{
    NORMKIT_L2_MAX_SQUARES = 0, ///< x / sqrt(max(S, epsilon)): ACL and TensorFlow.
    NORMKIT_L2_ADD_SQUARES = 1, ///< x / sqrt(S + epsilon).
    NORMKIT_L2_MAX_NORM = 2,    ///< x / max(sqrt(S), epsilon): PyTorch.
    NORMKIT_L2_ADD_NORM = 3     ///< x / (sqrt(S) + epsilon).
};

/// What a local response window spans.
typedef int32_t normkit_window;
enum
{
    NORMKIT_ACROSS_CHANNELS = 0,
    NORMKIT_ALONG_WIDTH = 1, ///< The last axis that is not the channels.
    NORMKIT_OVER_PLANE = 2   ///< The last two such axes.
};

/// Whose definition to follow where they differ.
typedef int32_t normkit_convention;
enum
{
    /// Running statistics become running * momentum + batch * (1 - momentum), and the batch's variance divides by n.
    /// An even window reaches further towards higher indices.
    NORMKIT_ONNX = 0,
    /// Running statistics become running * (1 - momentum) + batch * momentum, and the batch's variance divides by
    /// n - 1. An even window reaches further towards lower indices.
    NORMKIT_PYTORCH = 1
};

enum
{
    NORMKIT_MAX_RANK = 16
};

/// A view of the caller's memory. normkit keeps none of its pointers after a call returns.
typedef struct normkit_tensor
{
    uint32_t struct_size; ///< `sizeof(normkit_tensor)`.
    normkit_role role;
    normkit_type type;
    int32_t rank;
    normkit_memory memory;
    int32_t zero_point; ///< Of integers.
    float scale;        ///< Of integers.
    uint32_t reserved;  ///< Zero.
    const int64_t *shape;
    /// In elements, or null for a dense tensor. They are not negative, and the tensors of the input's shape have
    /// stride 1 along the same axis, which may be any.
    const int64_t *strides;
    void *data;       ///< Ignored by `normkit_create`, and in an empty tensor.
    size_t offset;    ///< From `data` to the first element, in bytes.
    const char *name; ///< What messages about its shape call it, or null for the name of its role.
} normkit_tensor;

/// A layer's options. Fill them with `normkit_options_init`, and then change what differs. Each kind reads its own.
typedef struct normkit_options
{
    uint32_t struct_size;
    normkit_kind kind;
    normkit_backend backend;
    /// Negative values count from the end. For layer, RMS, L2 and mean-stddev: the first normalized axis, by default
    /// -1. For the others: the channels, by default 1 (0 for folding, -1 for pixels), so -1 means channels-last. Axis 0
    /// is the batch unless it is the channels.
    int32_t axis;
    int32_t num_axes; ///< How many axes are normalized together. Default 1.
    int32_t groups;   ///< Default 1.
    float epsilon;    ///< Default 1e-5; 1e-12 for L2, 1e-8 for mean-stddev and 1e-6 for global response.
    float scale;      ///< Multiplies the result before `NORMKIT_RESIDUAL_AFTER` and the activation. Default 1.
    normkit_activation activation;
    float activation_a;
    float activation_b;
    int32_t unit_offset; ///< If not zero, the layer scales by 1 + gamma, as Gemma does.
    normkit_l2_rule l2_rule;
    normkit_convention convention;
    float momentum; ///< Default 0.9.
    normkit_window window;
    int32_t window_size;     ///< Default 5.
    float alpha;             ///< Default 1e-4. It is divided by the number of elements in the window.
    int32_t alpha_undivided; ///< If not zero, alpha is used as it is, as in TensorFlow.
    float beta;              ///< The local response exponent. Default 0.75.
    float kappa;             ///< Default 1.
    /// If not zero, it replaces `axis` and `num_axes` with any set of axes: bit i stands for axis i. Channels that are
    /// several axes are numbered through them, so the packed layout [N, C/4, H, W, 4] is `1 << 1 | 1 << 4`.
    uint32_t axes;
    int32_t fast_math;       ///< If not zero, an F16 output may use F16 arithmetic, within 2e-3 in place of 1e-5.
    int32_t gate_first;      ///< If not zero, the gate comes before the normalization, as in Mamba-2.
    int32_t epsilon_outside; ///< If not zero, the layer divides by sqrt(variance) + epsilon. L2 has `l2_rule` instead.
    normkit_norm norm;
    int32_t reverses_channels;           ///< If not zero, `NORMKIT_PIXELS` turns BGR into RGB, or the reverse.
    normkit_activation input_activation; ///< Comes before `NORMKIT_GLOBAL_RESPONSE`.
    float input_activation_a;
    float input_activation_b;
    /// If not zero, SiLU and GELU on the CPU are within 2e-7 in place of 3e-6, and slower. An
    /// `input_activation` always is.
    int32_t precise_activation;
} normkit_options;

/// Calls `task(argument, index)` once for each index below `count`, and returns when all are done. The calls may be in
/// any order and on any threads, or all on one: none waits for another. `count` is at most the context's `num_threads`.
typedef void (*normkit_parallel_for)(void *thread_pool, void (*task)(void *argument, size_t index), void *argument,
                                     size_t count);

/// Is called before each pass of a run, with `is_start` 1, and after it with 0. A pass that computes has its layer's
/// name, and one that copies a tensor to or from the workspace has the tensor's. The name is a static string. On OpenCL
/// the calls enclose the enqueueing.
typedef void (*normkit_trace)(void *tracer, const char *pass, int32_t is_start);

/// Where a call takes place. Start from `normkit_default_context`. normkit keeps none of it after a call returns, and
/// no result depends on it.
typedef struct normkit_context
{
    uint32_t struct_size; ///< `sizeof(normkit_context)`.
    /// How many threads `parallel_for` has, the caller's included. Without one, the most of normkit's own to use: 0 is
    /// all of them, and 1 is the calling thread alone.
    int32_t num_threads;
    normkit_parallel_for parallel_for; ///< Given this, normkit starts no thread.
    void *thread_pool;                 ///< Its first argument.

    /// For a caller that is already one of `num_shares` threads, each of which makes the same call with its own
    /// `share`, from 0. The call does that part on the CPU, on the calling thread, and waits for no other. The layer is
    /// done when all have returned. In a backward call, and wherever one pass needs all of another's results, as in
    /// global response normalization, share 0 does everything. 0 shares means that the call does everything.
    int32_t share;
    int32_t num_shares;

    /// An in-order `cl_command_queue`, or null for that of `normkit_get_opencl_queue`. A layer runs on any queue of the
    /// OpenCL context and device that it was created with.
    void *opencl_queue;

    /// Memory for the call to use as it likes, or null for normkit's own: a host pointer of any alignment for the CPU,
    /// and a `cl_mem` for OpenCL. Shares are all given the same, and divide it.
    void *workspace;
    size_t workspace_offset; ///< In bytes.
    size_t workspace_size;   ///< In bytes, from the offset on. See `normkit_get_workspace_size`.

    normkit_trace trace; ///< Or null.
    void *tracer;        ///< Its first argument.
} normkit_context;

/// The memory that an OpenCL device can import.
typedef int32_t normkit_external_kind;
enum
{
    NORMKIT_EXTERNAL_HOST = 0,    ///< `pointer` is its address, aligned to 64 bytes.
    NORMKIT_EXTERNAL_DMA_BUF = 1, ///< `pointer` is the start of its mapping if the host uses it too, or else null.
    NORMKIT_EXTERNAL_HARDWARE_BUFFER = 2 ///< `pointer` is an `AHardwareBuffer`.
};

typedef struct normkit_external_memory
{
    uint32_t struct_size; ///< `sizeof(normkit_external_memory)`.
    normkit_external_kind kind;
    int32_t descriptor;   ///< Of a dma-buf.
    int32_t is_read_only; ///< If not zero, layers refuse to write it.
    int32_t is_uncached;  ///< Not zero for a dma-buf or a hardware buffer that was allocated without the CPU's caches.
    uint32_t reserved;    ///< Zero.
    void *pointer;
    size_t size; ///< In bytes, from the start.
} normkit_external_memory;

/// External memory that an OpenCL device uses where it lies. Layers may share one, at any offsets.
typedef struct normkit_import normkit_import;

/// A CPU path, or an OpenCL device.
typedef struct normkit_device
{
    char name[128];    ///< Such as "neon", or the driver's name for the device.
    char details[256]; ///< Of an OpenCL device: its type, its platform and its version.
    int32_t is_active; ///< Whether new layers use it.
} normkit_device;

/// A configured layer. It holds no tensors.
typedef struct normkit_layer normkit_layer;

/// A dense tensor in host memory, with scale 1. It borrows `shape`.
static inline normkit_tensor normkit_dense(normkit_role role, normkit_type type, const void *data, int32_t rank,
                                           const int64_t *shape)
{
    // NOLINTBEGIN(modernize-use-nullptr): this is C too.
    normkit_tensor tensor = {sizeof(normkit_tensor), role, type, rank, NORMKIT_HOST_POINTER, 0, 1.f, 0, shape, NULL,
                             (void *)data,           0,    NULL};
    // NOLINTEND(modernize-use-nullptr)
    return tensor;
}

/// normkit's own threads, queue and workspace: what a null context stands for.
static inline normkit_context normkit_default_context(void) // NOLINT(modernize-redundant-void-arg): this is C too.
{
    // NOLINTNEXTLINE(modernize-use-nullptr)
    normkit_context context = {sizeof(normkit_context), 0, NULL, NULL, 0, 0, NULL, NULL, 0, 0, NULL, NULL};
    return context;
}

/// Fills `options` with the defaults of a kind of layer. `size` is `sizeof(normkit_options)`.
NORMKIT_API normkit_status normkit_options_init(normkit_options *options, size_t size, normkit_kind kind);

/// Sets the activation, with its `a` and `b`, from a name that PyTorch gives it: identity, relu, relu6, hardtanh,
/// leaky_relu, elu, sigmoid, tanh, softplus, hardswish, silu, gelu, abs, square, sqrt or linear (a = 1, b = 0).
NORMKIT_API normkit_status normkit_options_set_activation(normkit_options *options, const char *name);
/// The same for `input_activation`.
NORMKIT_API normkit_status normkit_options_set_input_activation(normkit_options *options, const char *name);

/// Checks options and tensors as `normkit_create` does. It needs no device, and ignores the tensors' memory.
NORMKIT_API normkit_status normkit_validate(const normkit_options *options, const normkit_tensor *tensors,
                                            size_t count);

/// The shape of the statistics that go with valid options and tensors: [C] for batch normalization, [N, C] for
/// instance, [N, groups] for group, and the other axes for layer and RMS. `shape` has room for as many sizes as the
/// input has, and at least one.
NORMKIT_API normkit_status normkit_get_statistics_shape(const normkit_options *options, const normkit_tensor *tensors,
                                                        size_t count, int64_t *shape, int32_t *rank);

/// The bytes of workspace that a run on such tensors can use in that context, which is often 0. With less it uses fewer
/// threads, and with too little for one it is refused.
NORMKIT_API normkit_status normkit_get_workspace_size(const normkit_context *context, const normkit_options *options,
                                                      const normkit_tensor *tensors, size_t count, size_t *size);

/// Checks and configures a layer for `count` tensors, in any order, and builds its OpenCL programs if it has any. On
/// failure `*layer` is null.
NORMKIT_API normkit_status normkit_create(const normkit_options *options, const normkit_tensor *tensors, size_t count,
                                          normkit_layer **layer);

/// Runs a layer on tensors with the roles and types that it was created with. Their shapes, strides and scales may
/// differ: it keeps the plans for the first ones, and for the last four others. Many threads may run one layer at once.
///
/// A written tensor may be exactly an input, but may not overlap another tensor in any other way.
///
/// On OpenCL, host tensors are mapped or copied to the device, and the call waits until it has done with them. Without
/// host tensors it only enqueues.
NORMKIT_API normkit_status normkit_run(const normkit_layer *layer, const normkit_tensor *tensors, size_t count);

/// Frees a layer that no thread is running. Null is allowed.
NORMKIT_API void normkit_destroy(normkit_layer *layer);

/// Creates, runs and destroys a layer in one call.
NORMKIT_API normkit_status normkit_compute(const normkit_options *options, const normkit_tensor *tensors, size_t count);

/// `normkit_create`, `normkit_run` and `normkit_compute` in a context, which may be null. Creating reads only its
/// queue.
/// @{
NORMKIT_API normkit_status normkit_create_in(const normkit_context *context, const normkit_options *options,
                                             const normkit_tensor *tensors, size_t count, normkit_layer **layer);
NORMKIT_API normkit_status normkit_run_in(const normkit_context *context, const normkit_layer *layer,
                                          const normkit_tensor *tensors, size_t count);
NORMKIT_API normkit_status normkit_compute_in(const normkit_context *context, const normkit_options *options,
                                              const normkit_tensor *tensors, size_t count);
/// @}

/// Why this thread's latest failed call failed, or "". The text lasts until another of its calls fails.
NORMKIT_API const char *normkit_last_error(void);

/// The library's version, such as "0.2.0".
NORMKIT_API const char *normkit_version(void);

/// Lists the CPU paths that this CPU can run, or the OpenCL devices. `*count` receives their number, and `devices` the
/// first `capacity` of them. Without OpenCL it fails, and the message says what was tried.
NORMKIT_API normkit_status normkit_list_devices(normkit_backend backend, normkit_device *devices, size_t capacity,
                                                size_t *count);

/// Sets how many threads a CPU layer may use, the caller's included. 0 means one for each CPU that the process may
/// run on, which is the default.
NORMKIT_API normkit_status normkit_set_num_threads(int32_t count);
NORMKIT_API normkit_status normkit_get_num_threads(int32_t *count);

/// Makes an in-order `cl_command_queue` the default one, and retains it. No thread may be using the old one meanwhile.
/// Layers of another OpenCL context then run only where they are given a queue of theirs.
NORMKIT_API normkit_status normkit_set_opencl_queue(void *queue);

/// The default `cl_command_queue`: the one that was set, or else normkit's own on the default device.
/// The caller does not own it.
NORMKIT_API normkit_status normkit_get_opencl_queue(void **queue);

/// Names the folder that keeps built OpenCL programs; "" keeps none. `NORMKIT_CL_CACHE` overrides it.
NORMKIT_API normkit_status normkit_set_opencl_cache(const char *folder);

/// Imports memory into the OpenCL context of the context's queue, and retains that queue. The memory stays its owner's,
/// and must outlast the import. It starts unmapped, with its present contents. On failure `*import` is null.
NORMKIT_API normkit_status normkit_import_memory(const normkit_context *context, const normkit_external_memory *memory,
                                                 normkit_import **import);

/// The host may use the memory only between these two, and layers only outside them. Mapping waits for the import's
/// queue. Calls do not nest, and no other thread may be using the import meanwhile.
/// @{
NORMKIT_API normkit_status normkit_map_import(normkit_import *import);
NORMKIT_API normkit_status normkit_unmap_import(normkit_import *import);
/// @}

/// Waits for the import's queue, and lets go of the memory. Map it first to see the results. Null is allowed.
NORMKIT_API void normkit_release_import(normkit_import *import);
