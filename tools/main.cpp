// The command line's grammar. It is the one source file that includes CLI11, which is slow to compile.

#include "tools/Devices.h"
#include "tools/Job.h"
#include "tools/Npy.h"
#include "tools/Parsing.h"

#include <CLI/CLI.hpp>

#include <cstdio>

namespace normkit::cli
{
namespace
{
/// In the order of `normkit_kind`.
const std::string any_layer =
    "batch, instance, group, layer, rms, l2, meanstddev, lrn, yuv, fuse, activation, multiply, grn, pixels";
const std::string over_axes = "layer, rms, l2, meanstddev";
const std::string normalizing = "batch, instance, group, " + over_axes;
const std::string with_epilogue = normalizing + ", grn";
const std::string with_gamma = with_epilogue + ", fuse";
const std::string with_scales = normalizing + ", yuv";
const std::string with_mean = "batch, instance, group, layer, meanstddev";
const std::string with_variance = with_mean + ", rms";
const std::string backends = "cpu, opencl";

struct Option
{
    std::string names;
    Value value;
    std::string taken_by;
    std::string help;
    std::string needed_by = {};
};

/// Options under their headings in the help.
using Sections = std::vector<std::pair<std::string, std::vector<Option>>>;

Value file(Files &files, normkit_role role)
{
    return {"FILE", [&files, role](const std::string &option, const std::string &path)
            {
                require(!path.empty(), option + " is empty; it must name a file");
                files[role] = {path, option};
            }};
}

/// The options of `normkit run`. CLI11 stores them in this order, so LAYER sets its defaults first.
Sections run_options(Job &job)
{
    normkit_options &options = job.options;
    const auto set_layer = [&options](int32_t index)
    {
        check(normkit_options_init(&options, sizeof(options), NORMKIT_BATCH + index));
        // The library's mean-stddev kind is ACL's, which has no parameters, statistics or fusions.
        options.kind = options.kind == NORMKIT_MEAN_STDDEV ? NORMKIT_LAYER : options.kind;
    };
    const auto set_layout = [&options](bool is_nhwc)
    {
        const int32_t before_plane = options.kind == NORMKIT_PIXELS ? -3 : 1; // A frame need not have a batch axis.
        options.axis = is_nhwc ? -1 : before_plane;
    };
    const auto activation = [&options](auto *set) -> Value {
        return {"NAME", [&options, set](const auto &, const auto &name) { check(set(&options, name.c_str())); }};
    };
    const auto read = [&job](normkit_role role) { return file(job.reads, role); };
    const auto write = [&job](normkit_role role) { return file(job.writes, role); };
    Quantization &input = job.quantizations[NORMKIT_INPUT];
    Quantization &output = job.quantizations[NORMKIT_OUTPUT];
    Quantization &residual = job.quantizations[NORMKIT_RESIDUAL_AFTER];

    return {
        {"Options",
         {{"LAYER", choice(any_layer, set_layer), any_layer, ""},
          {"INPUT", read(NORMKIT_INPUT), any_layer, "The tensor, in NumPy's order of axes; - is standard input"},
          {"-o,--output", write(NORMKIT_OUTPUT), any_layer, "The result; it may be INPUT, and - is standard output"}}},
        {"Normalization",
         {{"--num-axes", number(options.num_axes, 1), over_axes, "How many axes to normalize together (default 1)"},
          {"--layout", choice("nchw, nhwc", set_layout), with_epilogue + ", yuv, pixels, lrn",
           "The same as --axis 1 (-3 for pixels) or --axis -1"},
          {"--axis", number(options.axis), with_gamma + ", yuv, pixels, lrn",
           "The channels (default 1; 0 for fuse; -1 in the output of pixels). For layer, rms, l2 and meanstddev, the "
           "first axis to normalize (default: they are the last)"},
          {"--axes", integers(job.axes), over_axes, "Any axes to normalize together"},
          {"--groups", number(options.groups, 1), "group", "How many groups the channels form", "group"},
          {"--epsilon", number(options.epsilon), with_gamma, "Default 1e-5; l2 1e-12, meanstddev 1e-8, grn 1e-6"},
          {"--epsilon-outside", flag(options.epsilon_outside), with_variance, "Divide by sqrt(variance) + epsilon"},
          {"--gamma", read(NORMKIT_GAMMA), with_gamma, "The scales (default 1)"},
          {"--beta", read(NORMKIT_BETA), with_gamma, "The shifts (default 0)"},
          {"--unit-offset", flag(options.unit_offset), normalizing, "Scale by 1 + gamma, as Gemma and AdaLN do"},
          {"--norm", enumerator(options.norm, "l2, l1, max"), "l2", "What to divide by (default l2)"},
          {"--l2-rule", enumerator(options.l2_rule, "max-squares, add-squares, max-norm, add-norm"), "l2",
           "Where epsilon applies (default max-squares)"},
          {"--reverse-channels", flag(options.reverses_channels), "pixels", "Turn BGR into RGB, or the reverse"},
          {"--convention", enumerator(options.convention, "onnx, pytorch"), "batch, lrn",
           "Whose running statistics and even windows (default onnx)"}}},
        {"Statistics",
         {{"--mean", read(NORMKIT_MEAN), with_mean + ", yuv, pixels, fuse", "Used instead of the input's own",
           "yuv, pixels, fuse"},
          {"--variance", read(NORMKIT_VARIANCE), with_variance + ", fuse", "Likewise; rms: the mean square", "fuse"},
          {"--std", read(NORMKIT_VARIANCE), "yuv, pixels", "The standard deviations", "yuv, pixels"},
          {"--save-mean", write(NORMKIT_SAVED_MEAN), with_mean, "Write the input's own"},
          {"--save-variance", write(NORMKIT_SAVED_VARIANCE), with_variance, "Write the input's own"},
          {"--running-mean", read(NORMKIT_RUNNING_MEAN), "batch", "To update from the batch"},
          {"--running-variance", read(NORMKIT_RUNNING_VARIANCE), "batch", "To update from the batch"},
          {"--save-running-mean", write(NORMKIT_RUNNING_MEAN), "batch", "Write the updated one"},
          {"--save-running-variance", write(NORMKIT_RUNNING_VARIANCE), "batch", "Write the updated one"},
          {"--momentum", number(options.momentum), "batch", "Default 0.9, or 0.1 with --convention pytorch"},
          {"--bias", read(NORMKIT_BIAS), "fuse", "The convolution's own bias (default 0)"},
          {"--save-bias", write(NORMKIT_FUSED_BIAS), "fuse", "Write the fused bias", "fuse"}}},
        {"Fusions",
         {{"--input-activation", activation(normkit_options_set_input_activation), "grn", "Applied to the input"},
          {"--input-bias", read(NORMKIT_INPUT_BIAS), normalizing, "Added to the input, broadcast as in NumPy"},
          {"--residual-before", read(NORMKIT_RESIDUAL_BEFORE), normalizing, "Added to that"},
          {"--save-sum", write(NORMKIT_SUM), normalizing, "Write that sum"},
          {"--gate", read(NORMKIT_GATE), normalizing, "Its SiLU multiplies the result"},
          {"--gate-first", flag(options.gate_first), any_layer, "It multiplies the sum instead, as in Mamba-2"},
          {"--factor", read(NORMKIT_FACTOR), "multiply", "Multiplies the input, broadcast as in NumPy", "multiply"},
          {"--scale", number(options.scale), with_epilogue + ", multiply", "Multiplies the result (default 1)"},
          {"--residual-after", read(NORMKIT_RESIDUAL_AFTER), with_epilogue, "Added before the activation"},
          {"--activation", activation(normkit_options_set_activation), with_epilogue + ", activation",
           "By PyTorch's name: relu, relu6, silu, gelu, ...", "activation"},
          {"--activation-a", number(options.activation_a), any_layer, "Its slope, upper bound or factor"},
          {"--activation-b", number(options.activation_b), any_layer, "Its lower bound or second constant"}}},
        {"Types (an integer stands for scale * (element - zero point))",
         {{"--output-type", enumerator(job.output_type, "f32, f16, bf16, s8, u8, s16, u16"), any_layer,
           "Default: the input's, but f32 for an integer input without an output scale, and s8 with --save-scales"},
          {"--input-scale", number(input.scale), any_layer, "Default 1"},
          {"--input-zero-point", number(input.zero_point), any_layer, "Default 0"},
          {"--output-scale", number(output.scale), any_layer, "An integer output needs a scale"},
          {"--output-zero-point", number(output.zero_point), any_layer, "Default 0"},
          {"--residual-scale", number(residual.scale), any_layer, "Default 1"},
          {"--residual-zero-point", number(residual.zero_point), any_layer, "Default 0"},
          {"--input-scales", read(NORMKIT_INPUT_SCALES), with_scales, "One for each channel, in one of gamma's shapes"},
          {"--output-scales", read(NORMKIT_OUTPUT_SCALES), with_scales, "The same"},
          {"--save-scales", write(NORMKIT_SCALES), with_scales, "Choose one for each block, and write them"},
          {"--block-size", number(job.block_size, 1), any_layer, "Along the last axis (default: all of it)"}}},
        {"Local response: x / (kappa + alpha * sum of squares)^exponent",
         {{"--window", enumerator(options.window, "channels, width, plane"), "lrn", "Default channels"},
          {"--size", number(options.window_size), "lrn", "The window's length (default 5)"},
          {"--alpha", number(options.alpha), "lrn", "Default 1e-4; divided by the number of elements in the window"},
          {"--alpha-undivided", flag(options.alpha_undivided), "lrn", "Use alpha as it is, as TensorFlow does"},
          {"--exponent", number(options.beta), "lrn", "The beta of ONNX and PyTorch (default 0.75)"},
          {"--kappa", number(options.kappa), "lrn", "Default 1"}}},
        {"Running and checking",
         {{"--backend", enumerator(options.backend, backends), any_layer, "Default cpu"},
          {"--fast-math", flag(options.fast_math), any_layer, "Allow F16 arithmetic for an f16 output, within 2e-3"},
          {"--threads", number(job.threads), any_layer, "The most CPU threads to use (default 0: one for each CPU)"},
          {"-v,--verbose", flag(job.verbose), any_layer, "Print what was read and written, and where the layer ran"},
          {"--repeat", number(job.repeat, 1), any_layer, "Run this many more times, and print the best time"},
          {"--expect", file(job.expected, NORMKIT_OUTPUT), any_layer, "Print the largest |y - FILE| / (1 + |FILE|)"},
          {"--tolerance", number(job.tolerance, 0), any_layer, "Fail if that is above this (default 1e-5)"}}}};
}

using OptionPairs = std::vector<std::pair<std::string, std::string>>;

/// The first of each pair needs the second.
const OptionPairs needs = {{"--running-mean", "--running-variance"},  {"--running-mean", "--save-running-mean"},
                           {"--running-variance", "--running-mean"},  {"--running-variance", "--save-running-variance"},
                           {"--save-running-mean", "--running-mean"}, {"--save-running-variance", "--running-variance"},
                           {"--momentum", "--running-mean"},          {"--gate-first", "--gate"},
                           {"--activation-a", "--activation"},        {"--activation-b", "--activation"},
                           {"--residual-scale", "--residual-after"},  {"--residual-zero-point", "--residual-after"},
                           {"--block-size", "--save-scales"},         {"--tolerance", "--expect"}};

const OptionPairs exclusions = {{"--axis", "--layout"},
                                {"--axes", "--axis"},
                                {"--axes", "--layout"},
                                {"--axes", "--num-axes"},
                                {"--input-scales", "--input-scale"},
                                {"--output-scales", "--output-scale"},
                                {"--save-scales", "--output-scale"},
                                {"--save-scales", "--output-scales"}};

/// Without a short form, such as "-o".
std::string long_name(const std::string &names)
{
    return names.substr(names.find(',') + 1);
}

CLI::Option *add_option(CLI::App &command, const std::string &names, const Value &value, const std::string &help)
{
    const auto store = [=](const std::string &word) { value.store(long_name(names), word); };
    // CLI11 counts `--flag=false` as -1.
    const auto store_flag = [=](int64_t count) { store(count > 0 ? "1" : "0"); };
    return value.form.empty() ? command.add_flag_function(names, store_flag, help)
                              : command.add_option_function<std::string>(names, store, help)->type_name(value.form);
}

/// Checks what CLI11 cannot, and sets the defaults that depend on other options.
void complete(Job &job, const CLI::App &command, const Sections &sections)
{
    const auto has = [&](const std::string &option) { return command.count(option) != 0; };
    const auto check_use = [&](const std::string &user, const std::string &option, const std::string &taken_by,
                               const std::string &needed_by = "")
    {
        require(!has(option) || find_word(taken_by, user) >= 0,
                user + " takes no " + option + "; that is for " + taken_by);
        require(has(option) || find_word(needed_by, user) < 0, user + " needs " + option);
    };
    job.layer = command["LAYER"]->as<std::string>();
    for (const auto &section : sections)
    {
        for (const Option &option : section.second)
        {
            check_use(job.layer, long_name(option.names), option.taken_by, option.needed_by);
        }
    }
    const std::string activation = has("--activation") ? command["--activation"]->as<std::string>() : "identity";
    check_use(activation, "--activation-a", "relu6, hardtanh, leaky_relu, elu, tanh, silu, linear");
    check_use(activation, "--activation-b", "hardtanh, tanh, linear");
    require(!has("--save-sum") || has("--residual-before") || has("--input-bias"),
            "--save-sum requires --residual-before or --input-bias");
    const auto is_stream = [](const auto &file) { return file.second.path == standard_stream; };
    const auto streams = [&](const Files &files) { return std::count_if(files.begin(), files.end(), is_stream); };
    require(streams(job.reads) + streams(job.expected) <= 1, "only one file can be read from -, the standard input");
    require(streams(job.writes) <= 1, "only one file can be written to -, the standard output");

    normkit_options &options = job.options;
    options.axis = has("--num-axes") && !has("--axis") && !has("--layout") ? -options.num_axes : options.axis;
    options.momentum = options.convention == NORMKIT_PYTORCH && !has("--momentum") ? 0.1f : options.momentum;
}

void add_run_command(CLI::App &app, Job &job)
{
    CLI::App &command = *app.add_subcommand("run", "Run a layer on .npy files");
    const Sections sections = run_options(job);
    for (const auto &[heading, options] : sections)
    {
        for (const Option &option : options)
        {
            add_option(command, option.names, option.value, option.help)->group(heading);
        }
    }
    for (const Option &essential : sections.front().second)
    {
        command.get_option(long_name(essential.names))->required();
    }
    for (const auto &[option, other] : needs)
    {
        command.get_option(option)->needs(other);
    }
    for (const auto &[option, other] : exclusions)
    {
        command.get_option(option)->excludes(other);
    }
    command.callback([&job, &command, sections] { complete(job, command, sections); });
}

int parse_and_run(int argc, char **argv)
{
    CLI::App app("Neural-network normalization layers on .npy files", "normkit");
    app.set_version_flag("--version", std::string("normkit ") + normkit_version());
    app.require_subcommand(1);
    Job job;
    add_run_command(app, job);
    std::optional<normkit_backend> backend;
    add_option(*app.add_subcommand("devices", "List the CPU paths and the OpenCL devices"), "--backend",
               enumerator(backend, backends), "List only its devices, and fail if it has none");
    try
    {
        app.parse(argc, argv);
    }
    catch (const CLI::Success &request)
    {
        return app.exit(request);
    }
    catch (const std::runtime_error &error)
    {
        const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
        std::fprintf(stderr, "normkit: %s\n`normkit %s--help` lists what it takes.\n", error.what(), command.c_str());
        return 2;
    }
    app.got_subcommand("run") ? run(job) : print_devices(backend);
    return 0;
}
} // namespace
} // namespace normkit::cli

int main(int argc, char **argv)
{
    try
    {
        return normkit::cli::parse_and_run(argc, argv);
    }
    catch (const std::exception &error)
    {
        const bool is_memory = dynamic_cast<const std::bad_alloc *>(&error) != nullptr;
        std::fflush(stdout);
        std::fprintf(stderr, "normkit: %s\n", is_memory ? "out of memory" : error.what());
        return 1;
    }
}
