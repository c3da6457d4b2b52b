// The command line's grammar. It is the one source file that includes CLI11, which is slow to compile.

#include "tools/Array.h"
#include "tools/Devices.h"
#include "tools/Job.h"
#include "tools/Npy.h"
#include "tools/Parsing.h"

#include <algorithm>
#include <cstdio>
#include <new>

namespace normkit::cli
{
namespace
{
/// Names of layers.
using Layers = std::vector<std::string>;

const Choices layers = {{"batch", NORMKIT_BATCH},
                        {"instance", NORMKIT_INSTANCE},
                        {"group", NORMKIT_GROUP},
                        {"layer", NORMKIT_LAYER},
                        {"rms", NORMKIT_RMS},
                        {"l2", NORMKIT_L2},
                        {"lrn", NORMKIT_LOCAL_RESPONSE},
                        {"meanstddev", NORMKIT_MEAN_STDDEV},
                        {"grn", NORMKIT_GLOBAL_RESPONSE},
                        {"pixels", NORMKIT_PIXELS},
                        {"yuv", NORMKIT_PLANAR_YUV},
                        {"fuse", NORMKIT_FUSE_BATCH},
                        {"activation", NORMKIT_ACTIVATION},
                        {"multiply", NORMKIT_MULTIPLY}};
const Choices backends = {{"cpu", NORMKIT_BACKEND_CPU}, {"opencl", NORMKIT_BACKEND_OPENCL}};

Layers operator+(Layers first, const Layers &second)
{
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

const Layers over_channels = {"batch", "instance", "group"};
const Layers over_axes = {"layer", "rms", "l2", "meanstddev"};
const Layers normalizing = over_channels + over_axes;
const Layers with_epilogue = normalizing + Layers{"grn"};
const Layers by_given_deviation = {"yuv", "pixels"};
const Layers with_mean = over_channels + Layers{"layer", "meanstddev"};
const Layers with_variance = with_mean + Layers{"rms"};

/// How many of `a` and `b` an activation reads.
int count_constants(normkit_activation activation)
{
    const auto is_among = [&](std::initializer_list<normkit_activation> some)
    { return std::find(some.begin(), some.end(), activation) != some.end(); };
    return is_among({NORMKIT_TANH, NORMKIT_LU_BOUNDED_RELU, NORMKIT_LINEAR})                  ? 2
           : is_among({NORMKIT_BOUNDED_RELU, NORMKIT_LEAKY_RELU, NORMKIT_ELU, NORMKIT_SWISH}) ? 1
                                                                                              : 0;
}

void require(bool holds, const std::string &otherwise)
{
    if (!holds)
    {
        throw CLI::ValidationError(otherwise);
    }
}

/// The options of `normkit run`. CLI11 applies them in the order in which they are added here, so LAYER sets its
/// defaults first, and each later option can refine an earlier one.
class RunCommand
{
public:
    explicit RunCommand(CLI::App &app) : _command(*app.add_subcommand("run", "Run a layer on .npy files"))
    {
        add_essentials();
        add_normalization();
        add_statistics();
        add_fusions();
        add_types();
        add_local_response();
        add_execution();
        _command.callback([this] { check_use_and_run(); });
    }

private:
    /// Which layers take an option, and which cannot do without it.
    struct Use
    {
        const CLI::Option *option;
        Layers allowed;
        Layers required;
    };

    void add_essentials()
    {
        const auto set_layer = [this](normkit_kind kind)
        {
            check(normkit_options_init(&_job.options, sizeof(_job.options), kind));
            // The library's mean-stddev kind is ACL's, which has no parameters, statistics or fusions.
            _job.options.kind = kind == NORMKIT_MEAN_STDDEV ? NORMKIT_LAYER : kind;
            _job.layer = _command.get_option("LAYER")->results().front();
        };
        add_choice(_command, "LAYER", layers, set_layer, "")->required();
        file(_job.reads, "INPUT", NORMKIT_INPUT, "The tensor, in NumPy's order of axes; - is standard input")
            ->required();
        file(_job.writes, "-o,--output", NORMKIT_OUTPUT,
             "Where to write the result; it may be INPUT, and - is standard output")
            ->required();
    }

    void add_normalization()
    {
        _command.option_defaults()->group("Normalization");
        normkit_options &options = _job.options;
        auto *num_axes = only(
            over_axes, number("--num-axes", options.num_axes, "How many axes to normalize together (default 1)", 1));

        _layout = choice("--layout", {{"nchw", 1}, {"nhwc", -1}}, options.axis,
                         "The same as --axis 1 (-3 for pixels) or --axis -1");
        only(with_epilogue + by_given_deviation + Layers{"lrn"}, _layout);
        _axis = number("--axis", options.axis,
                       "The channels (default 1; 0 for fuse; -1 in the output of pixels). For layer, rms, l2 and "
                       "meanstddev, the first axis to normalize (default: they are the last)");
        only(with_epilogue + by_given_deviation + Layers{"lrn", "fuse"}, _axis->excludes(_layout));
        const auto set_axes = [this](const std::string &list)
        {
            for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1)
            {
                end = list.find(',', start);
                _job.axes.push_back(parse_option<int32_t>("an entry of --axes", list.substr(start, end - start)));
            }
        };
        auto *axes = _command.add_option_function<std::string>("--axes", set_axes, "Any axes to normalize together");
        only(over_axes, axes->type_name("INT,...")->excludes(_axis, _layout, num_axes));

        only({"group"}, number("--groups", options.groups, "How many groups the channels form", 1), {"group"});
        only(with_epilogue + Layers{"fuse"},
             number("--epsilon", options.epsilon, "Default 1e-5; 1e-12 for l2, 1e-8 for meanstddev and 1e-6 for grn"));
        only(with_variance, flag("--epsilon-outside", options.epsilon_outside, "Divide by sqrt(variance) + epsilon"));
        only(with_epilogue + Layers{"fuse"}, read("--gamma", NORMKIT_GAMMA, "The scales (default 1)"));
        only(with_epilogue + Layers{"fuse"}, read("--beta", NORMKIT_BETA, "The shifts (default 0)"));
        only(normalizing, flag("--unit-offset", options.unit_offset, "Scale by 1 + gamma, as Gemma and AdaLN do"));
        const Choices norms = {{"l2", NORMKIT_NORM_L2}, {"l1", NORMKIT_NORM_L1}, {"max", NORMKIT_NORM_MAX}};
        only({"l2"}, choice("--norm", norms, options.norm, "What to divide by (default l2)"));
        only({"pixels"}, flag("--reverse-channels", options.reverses_channels, "Turn BGR into RGB, or the reverse"));
        only({"l2"}, choice("--l2-rule",
                            {{"max-squares", NORMKIT_L2_MAX_SQUARES},
                             {"add-squares", NORMKIT_L2_ADD_SQUARES},
                             {"max-norm", NORMKIT_L2_MAX_NORM},
                             {"add-norm", NORMKIT_L2_ADD_NORM}},
                            options.l2_rule, "Where epsilon applies (default max-squares)"));
        only({"batch", "lrn"}, choice("--convention", {{"onnx", NORMKIT_ONNX}, {"pytorch", NORMKIT_PYTORCH}},
                                      options.convention, "Whose running statistics and even windows (default onnx)"));
    }

    void add_statistics()
    {
        _command.option_defaults()->group("Statistics");
        only(with_mean + by_given_deviation + Layers{"fuse"},
             read("--mean", NORMKIT_MEAN, "Used instead of the input's own"), by_given_deviation + Layers{"fuse"});
        only(with_variance + Layers{"fuse"},
             read("--variance", NORMKIT_VARIANCE, "Used instead of the input's own; for rms, the mean square"),
             {"fuse"});
        only(by_given_deviation, read("--std", NORMKIT_VARIANCE, "The standard deviations"), by_given_deviation);
        only(with_mean, write("--save-mean", NORMKIT_SAVED_MEAN, "Write the input's own"));
        only(with_variance, write("--save-variance", NORMKIT_SAVED_VARIANCE, "Write the input's own"));

        auto *running_mean = add_running_statistic("mean", NORMKIT_RUNNING_MEAN);
        auto *running_variance = add_running_statistic("variance", NORMKIT_RUNNING_VARIANCE);
        running_mean->needs(running_variance);
        running_variance->needs(running_mean);
        const auto set_momentum = [this](float momentum) { _momentum = momentum; };
        auto *momentum =
            add_number<float>(_command, "--momentum", set_momentum, "Default 0.9, or 0.1 with --convention pytorch");
        only({"batch"}, momentum->needs(running_mean));

        only({"fuse"}, read("--bias", NORMKIT_BIAS, "The convolution's own bias (default 0)"));
        only({"fuse"}, write("--save-bias", NORMKIT_FUSED_BIAS, "Write the fused bias"), {"fuse"});
    }

    CLI::Option *add_running_statistic(const std::string &name, normkit_role role)
    {
        auto *before = only({"batch"}, read("--running-" + name, role, "To update from the batch"));
        auto *after = only({"batch"}, write("--save-running-" + name, role, "Write the updated one"));
        after->needs(before);
        return before->needs(after);
    }

    void add_fusions()
    {
        _command.option_defaults()->group("Fusions");
        normkit_options &options = _job.options;
        only({"grn"}, activation("--input-activation", normkit_options_set_input_activation, "Applied to the input"));
        only(normalizing, read("--input-bias", NORMKIT_INPUT_BIAS, "Added to the input, broadcast as in NumPy"));
        only(normalizing, read("--residual-before", NORMKIT_RESIDUAL_BEFORE, "Added to that"));
        only(normalizing, write("--save-sum", NORMKIT_SUM, "Write that sum"));
        auto *gate = only(normalizing, read("--gate", NORMKIT_GATE, "Its SiLU multiplies the result"));
        flag("--gate-first", options.gate_first, "It multiplies the sum instead, as in Mamba-2")->needs(gate);
        only({"multiply"}, read("--factor", NORMKIT_FACTOR, "Multiplies the input, broadcast as in NumPy"),
             {"multiply"});
        only(with_epilogue + Layers{"multiply"}, number("--scale", options.scale, "Multiplies the result (default 1)"));
        only(with_epilogue, read("--residual-after", NORMKIT_RESIDUAL_AFTER, "Added before the activation"));

        auto *last = activation("--activation", normkit_options_set_activation,
                                "By PyTorch's name: relu, relu6, silu, gelu, ...");
        only(with_epilogue + Layers{"activation"}, last, {"activation"});
        number("--activation-a", options.activation_a, "Its slope, upper bound or factor")->needs(last);
        number("--activation-b", options.activation_b, "Its lower bound or second constant")->needs(last);
    }

    void add_types()
    {
        _command.option_defaults()->group("Types (an integer stands for scale * (element - zero point))");
        Choices types;
        for (const ElementType &element : element_types)
        {
            types.emplace_back(element.name, element.type);
        }
        add_choice(
            _command, "--output-type", types, [this](normkit_type type) { _job.output_type = type; },
            "Default: the input's, but f32 for an integer input without an output scale, and s8 with --save-scales");
        add_quantization("--input", _job.reads, NORMKIT_INPUT, "INPUT");
        add_quantization("--output", _job.writes, NORMKIT_OUTPUT, "--output");
        add_quantization("--residual", _job.reads, NORMKIT_RESIDUAL_AFTER, "--residual-after");
        const Layers scaled = normalizing + Layers{"yuv"};
        only(scaled, read("--input-scales", NORMKIT_INPUT_SCALES, "One for each channel, in one of gamma's shapes"))
            ->excludes("--input-scale");
        auto *scales =
            only(scaled, read("--output-scales", NORMKIT_OUTPUT_SCALES, "The same"))->excludes("--output-scale");
        auto *dynamic = write("--save-scales", NORMKIT_SCALES,
                              "Scale each block by its largest magnitude over 127, and write those");
        only(scaled, dynamic->excludes(scales)->excludes("--output-scale"));
        number("--block-size", _job.block_size, "Along the last axis (default: all of it)", 1)->needs(dynamic);
    }

    void add_quantization(const std::string &prefix, Files &files, normkit_role role, const std::string &file_option)
    {
        const auto set_scale = [&files, role](float scale) { files[role].scale = scale; };
        const auto set_zero_point = [&files, role](int32_t zero_point) { files[role].zero_point = zero_point; };
        add_number<float>(_command, prefix + "-scale", set_scale, "")->needs(file_option);
        add_number<int32_t>(_command, prefix + "-zero-point", set_zero_point, "")->needs(file_option);
    }

    void add_local_response()
    {
        _command.option_defaults()->group("Local response: x / (kappa + alpha * sum of squares)^exponent");
        normkit_options &options = _job.options;
        const Choices windows = {
            {"channels", NORMKIT_ACROSS_CHANNELS}, {"width", NORMKIT_ALONG_WIDTH}, {"plane", NORMKIT_OVER_PLANE}};
        for (auto *option :
             {choice("--window", windows, options.window, "What the sum spans (default channels)"),
              number("--size", options.window_size, "The window's length (default 5)"),
              number("--alpha", options.alpha, "Default 1e-4; divided by the number of elements in the window"),
              flag("--alpha-undivided", options.alpha_undivided, "Use alpha as it is, as TensorFlow does"),
              number("--exponent", options.beta, "The beta of ONNX and PyTorch (default 0.75)"),
              number("--kappa", options.kappa, "Default 1")})
        {
            only({"lrn"}, option);
        }
    }

    void add_execution()
    {
        _command.option_defaults()->group("Running and checking");
        choice("--backend", backends, _job.options.backend, "Default cpu");
        flag("--fast-math", _job.options.fast_math, "Allow F16 arithmetic for an f16 output, within 2e-3");
        number("--threads", _job.threads, "The most CPU threads to use (default 0: one for each CPU)");
        _command.add_flag("-v,--verbose", _job.verbose, "Print what was read and written, and where the layer ran");
        number("--repeat", _job.repeat, "Run this many more times, and print the best time", 1);
        const auto set_expected = [this](const std::string &path) { _job.expected_path = path; };
        auto *expect = _command.add_option_function<std::string>(
            "--expect", set_expected, "Print the largest |output - expected| / (1 + |expected|)");
        number("--tolerance", _job.tolerance, "Fail if that is above this (default 1e-5)", 0)
            ->needs(expect->type_name("FILE"));
    }

    void check_use_and_run()
    {
        const auto includes_layer = [this](const Layers &names)
        { return std::find(names.begin(), names.end(), _job.layer) != names.end(); };
        for (const auto &[option, allowed, required] : _uses)
        {
            require(option->empty() || includes_layer(allowed),
                    _job.layer + " takes no " + option->get_name() + "; that is for " + join(allowed, ", "));
            require(!option->empty() || !includes_layer(required), _job.layer + " needs " + option->get_name());
        }
        require(_job.writes.count(NORMKIT_SUM) <=
                    _job.reads.count(NORMKIT_RESIDUAL_BEFORE) + _job.reads.count(NORMKIT_INPUT_BIAS),
                "--save-sum requires --residual-before or --input-bias");
        for (const auto &[name, position] : {std::pair{"--activation-a", 1}, {"--activation-b", 2}})
        {
            require(position <= count_constants(_job.options.activation) || _command.count(name) == 0,
                    join(_command.get_option("--activation")->results(), "") + " takes no " + name);
        }
        const auto is_stream = [](const auto &entry) { return entry.second.path == standard_stream; };
        require(std::count_if(_job.reads.begin(), _job.reads.end(), is_stream) <=
                    (_job.expected_path == standard_stream ? 0 : 1),
                "only one file can be read from -, the standard input");
        require(std::count_if(_job.writes.begin(), _job.writes.end(), is_stream) <= 1,
                "only one file can be written to -, the standard output");

        normkit_options &options = _job.options;
        if (includes_layer(over_axes) && _axis->empty() && _layout->empty())
        {
            options.axis = -options.num_axes;
        }
        if (options.kind == NORMKIT_PIXELS && !_layout->empty() && options.axis == 1)
        {
            options.axis = -3; // A frame need not have a batch axis.
        }
        options.momentum = _momentum.value_or(options.convention == NORMKIT_PYTORCH ? 0.1f : options.momentum);
        run(_job);
    }

    CLI::Option *only(const Layers &allowed, CLI::Option *option, const Layers &required = {})
    {
        _uses.push_back({option, allowed, required});
        return option;
    }

    template <typename Number>
    CLI::Option *number(const std::string &name, Number &value, const std::string &help, std::optional<int> least = {})
    {
        return add_number<Number>(
            _command, name, [&value](Number given) { value = given; }, help, least);
    }

    /// CLI11 counts `--flag=false` as -1, which the library would take for true.
    CLI::Option *flag(const std::string &name, int32_t &value, const std::string &help)
    {
        return _command.add_flag_function(
            name, [&value](int64_t count) { value = count > 0 ? 1 : 0; }, help);
    }

    CLI::Option *choice(const std::string &name, const Choices &choices, int32_t &value, const std::string &help)
    {
        return add_choice(
            _command, name, choices, [&value](int32_t chosen) { value = chosen; }, help);
    }

    CLI::Option *activation(const std::string &name, normkit_status (*set)(normkit_options *, const char *),
                            const std::string &help)
    {
        const auto choose = [this, set](const std::string &word)
        {
            const normkit_status status = set(&_job.options, word.c_str());
            require(status == NORMKIT_OK, normkit_last_error());
        };
        return _command.add_option_function<std::string>(name, choose, help)->type_name("NAME");
    }

    CLI::Option *file(Files &files, const std::string &names, normkit_role role, const std::string &help)
    {
        const std::string name = names.substr(names.find(',') + 1);
        const auto set = [&files, name, role](const std::string &path)
        {
            require(!path.empty(), name + " is empty; it must name a file");
            files[role] = {path, name, {}, {}};
        };
        return _command.add_option_function<std::string>(names, set, help)->type_name("FILE");
    }

    CLI::Option *read(const std::string &name, normkit_role role, const std::string &help)
    {
        return file(_job.reads, name, role, help);
    }

    CLI::Option *write(const std::string &name, normkit_role role, const std::string &help)
    {
        return file(_job.writes, name, role, help);
    }

    CLI::App &_command;
    Job _job;
    std::vector<Use> _uses;
    CLI::Option *_axis = nullptr;
    CLI::Option *_layout = nullptr;
    std::optional<float> _momentum;
};

int parse_and_run(int argc, char **argv)
{
    CLI::App app("Neural-network normalization layers on .npy files", "normkit");
    app.set_version_flag("--version", std::string("normkit ") + normkit_version());
    app.require_subcommand(1);
    RunCommand run_command(app);

    std::optional<normkit_backend> backend;
    CLI::App &devices = *app.add_subcommand("devices", "List the CPU paths and the OpenCL devices");
    add_choice(
        devices, "--backend", backends, [&](normkit_backend chosen) { backend = chosen; },
        "List only its devices, and fail if it has none");
    devices.callback([&] { print_devices(backend); });

    try
    {
        app.parse(argc, argv);
        return 0;
    }
    catch (const CLI::Success &request)
    {
        return app.exit(request);
    }
    catch (const CLI::ParseError &error)
    {
        const auto commands = app.get_subcommands();
        const std::string command = commands.empty() ? "normkit" : "normkit " + commands.front()->get_name();
        std::fprintf(stderr, "normkit: %s\n`%s --help` lists what it takes.\n", error.what(), command.c_str());
        return 2;
    }
}
} // namespace
} // namespace normkit::cli

int main(int argc, char **argv)
{
    try
    {
        return normkit::cli::parse_and_run(argc, argv);
    }
    catch (const std::bad_alloc &)
    {
        std::fputs("normkit: out of memory\n", stderr);
    }
    catch (const std::exception &error)
    {
        std::fflush(stdout);
        std::fprintf(stderr, "normkit: %s\n", error.what());
    }
    return 1;
}
