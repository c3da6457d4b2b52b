#include "src/c/Device.h"
#include "src/c/Failure.h"
#include "src/c/Structs.h"
#include "src/core/plan/Indexing.h"
#include "src/core/plan/PlanCache.h"

#include <algorithm>

using namespace normkit;
using namespace normkit::c;

struct normkit_layer
{
    const normkit_options options;
    const Device &device;
    const PlanCache plans;
};

namespace
{
/// Calls `use` with the tensors as a `Call`, converting them if they are of another version of the header.
[[gnu::noinline]] void with_call(const normkit_options &options, const normkit_tensor *tensors, size_t count,
                                 const Callback<const Call &> &use)
{
    if (count == 0 || required(tensors, "normkit_tensor", "the array").struct_size == sizeof(normkit_tensor))
    {
        return use({options, tensors, count});
    }
    // One more than there are roles is enough to be refused for repeating one.
    std::array<normkit_tensor, num_operands + 1> converted;
    count = std::min(count, converted.size());
    const auto *next = reinterpret_cast<const char *>(tensors);
    for (size_t index = 0; index < count; ++index)
    {
        const auto &tensor = *reinterpret_cast<const normkit_tensor *>(next);
        converted[index] = current_version(tensor);
        next += tensor.struct_size;
    }
    use({options, converted.data(), count});
}

/// What the functions that take options and tensors share.
struct Arguments
{
    Arguments(const char *function, const normkit_options *options, const normkit_tensor *tensors, size_t count)
        : options(current_version(required(options, function, "options"))),
          device(device_of(options->backend, "normkit_options")), tensors(tensors), count(count)
    {
    }

    Description validated() const
    {
        Description layer;
        Steps steps;
        with_call(options, tensors, count, [&](const Call &call) { call.describe(layer); });
        plan_steps(layer, steps);
        return layer;
    }

    /// Bad arguments are refused as such, even where there is no device.
    std::unique_ptr<Backend> make_backend(const CallerContext &context) const
    {
        if (&device != &cpu_device)
        {
            validated();
        }
        return device.make_backend(context);
    }

    /// Calls `use` with a plan that is not kept.
    void with_plan(const CallerContext &context, const Callback<const Plan &, const Call &> &use) const
    {
        const std::unique_ptr<Backend> backend = make_backend(context);
        with_call(options, tensors, count,
                  [&](const Call &call)
                  {
                      Plan plan;
                      plan.make(*backend, [&](Description &layer) { call.describe(layer); });
                      use(plan, call);
                  });
    }

    const normkit_options options;
    const Device &device;
    const normkit_tensor *tensors;
    size_t count;
};

void run(const Device &device, const Plan &plan, const PlanCache *plans, const Call &call, const CallerContext &context)
{
    if (!plan.is_empty())
    {
        device.run(plan, plans, call, context);
    }
}
} // namespace

normkit_status normkit_validate(const normkit_options *options, const normkit_tensor *tensors, size_t count)
{
    return guarded([&] { Arguments("normkit_validate", options, tensors, count).validated(); });
}

normkit_status normkit_get_statistics_shape(const normkit_options *options, const normkit_tensor *tensors, size_t count,
                                            int64_t *shape, int32_t *rank)
{
    return guarded(
        [&]
        {
            constexpr const char *function = "normkit_get_statistics_shape";
            const Description layer = Arguments(function, options, tensors, count).validated();
            if ((layer.rule().allowed() & (given_statistics | saved_statistics)) == 0)
            {
                layer.refuse("it has no statistics");
            }
            const Shape sizes = statistics_shape(layer);
            std::reverse_copy(sizes.sizes.begin(), sizes.sizes.begin() + sizes.rank,
                              &required(shape, function, "shape"));
            required(rank, function, "rank") = static_cast<int32_t>(sizes.rank);
        });
}

normkit_status normkit_get_workspace_size(const normkit_context *context, const normkit_options *options,
                                          const normkit_tensor *tensors, size_t count, size_t *size)
{
    return guarded(
        [&]
        {
            constexpr const char *function = "normkit_get_workspace_size";
            size_t &result = required(size, function, "size") = 0;
            const CallerContext caller(context);
            Arguments(function, options, tensors, count)
                .with_plan(caller, [&](const Plan &plan, const Call &) { result = caller.workspace_size(plan); });
        });
}

normkit_status normkit_create_in(const normkit_context *context, const normkit_options *options,
                                 const normkit_tensor *tensors, size_t count, normkit_layer **layer)
{
    return guarded(
        [&]
        {
            normkit_layer *&result = required(layer, "normkit_create", "layer") = nullptr;
            const Arguments arguments("normkit_create", options, tensors, count);
            std::unique_ptr<Backend> backend = arguments.make_backend(CallerContext(context));
            with_call(arguments.options, tensors, count,
                      [&](const Call &call) {
                          result = new normkit_layer{arguments.options, arguments.device, {std::move(backend), call}};
                      });
        });
}

normkit_status normkit_create(const normkit_options *options, const normkit_tensor *tensors, size_t count,
                              normkit_layer **layer)
{
    return normkit_create_in(nullptr, options, tensors, count, layer);
}

normkit_status normkit_run_in(const normkit_context *context, const normkit_layer *layer, const normkit_tensor *tensors,
                              size_t count)
{
    return guarded(
        [&]
        {
            const normkit_layer &self = required(layer, "normkit_run", "layer");
            const CallerContext caller(context);
            with_call(self.options, tensors, count,
                      [&](const Call &call) {
                          self.plans.with_plan(call, [&](const Plan &plan)
                                               { run(self.device, plan, &self.plans, call, caller); });
                      });
        });
}

normkit_status normkit_run(const normkit_layer *layer, const normkit_tensor *tensors, size_t count)
{
    // A short row takes fewer instructions than the general way here would, so the usual call goes straight on.
    if (layer == nullptr || &layer->device != &cpu_device || count == 0 || tensors == nullptr ||
        tensors->struct_size != sizeof(normkit_tensor))
    {
        return normkit_run_in(nullptr, layer, tensors, count);
    }
    return guarded(
        [&]
        {
            const Call call(layer->options, tensors, count);
            layer->plans.with_plan(
                call, [call](const Plan &plan) __attribute__((always_inline)) {
                    if (!plan.is_empty())
                    {
                        Locations locations;
                        locate_on_host(plan.description(), call, locations);
                        plan.run(locations, default_context);
                    }
                });
        });
}

void normkit_destroy(normkit_layer *layer)
{
    delete layer;
}

normkit_status normkit_compute_in(const normkit_context *context, const normkit_options *options,
                                  const normkit_tensor *tensors, size_t count)
{
    return guarded(
        [&]
        {
            const Arguments arguments("normkit_compute", options, tensors, count);
            const CallerContext caller(context);
            arguments.with_plan(caller, [&](const Plan &plan, const Call &call)
                                { run(arguments.device, plan, nullptr, call, caller); });
        });
}

normkit_status normkit_compute(const normkit_options *options, const normkit_tensor *tensors, size_t count)
{
    return normkit_compute_in(nullptr, options, tensors, count);
}
