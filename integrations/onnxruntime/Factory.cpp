/// @file
/// The library's entry points, and the factory that offers the provider for the CPU.

#include "Provider.h"

namespace normkit::ort
{
namespace
{
struct Factory : OrtEpFactory
{
    explicit Factory(std::string_view runtime_version) : OrtEpFactory{}
    {
        // Before 1.25 the runtime numbers each graph's fused nodes from 0, and then refuses the names that it made
        // twice.
        takes_one_graph = runtime_version.substr(0, 5) == "1.24.";

        ort_version_supported = api_version;
        GetName = [](const OrtEpFactory *) noexcept { return provider_name; };
        GetVendor = [](const OrtEpFactory *) noexcept { return "normkit"; };
        GetVendorId = [](const OrtEpFactory *) noexcept { return uint32_t{0}; };
        GetVersion = [](const OrtEpFactory *) noexcept { return normkit_version(); };
        GetSupportedDevices = offer_cpu;
        CreateEp = [](OrtEpFactory *self, const OrtHardwareDevice *const *, const OrtKeyValuePairs *const *, size_t,
                      const OrtSessionOptions *, const OrtLogger *logger, OrtEp **provider) noexcept
        {
            const bool takes_one_graph = static_cast<Factory *>(self)->takes_one_graph;
            return guarded([&] { *provider = std::make_unique<Provider>(logger, takes_one_graph).release(); });
        };
        ReleaseEp = [](OrtEpFactory *, OrtEp *provider) noexcept { delete static_cast<Provider *>(provider); };

        // Tensors stay in the runtime's own memory, so there is no allocator, transfer or stream.
        CreateAllocator = [](OrtEpFactory *, const OrtMemoryInfo *, const OrtKeyValuePairs *,
                             OrtAllocator **allocator) noexcept { return none(allocator); };
        ReleaseAllocator = [](OrtEpFactory *, OrtAllocator *) noexcept {};
        CreateDataTransfer = [](OrtEpFactory *, OrtDataTransferImpl **transfer) noexcept { return none(transfer); };
        IsStreamAware = [](const OrtEpFactory *) noexcept { return false; };
    }

    template <typename Object>
    static OrtStatus *none(Object **object)
    {
        *object = nullptr;
        return nullptr;
    }

    static OrtStatus *offer_cpu(OrtEpFactory *self, const OrtHardwareDevice *const *devices, size_t num_devices,
                                OrtEpDevice **offers, size_t capacity, size_t *count) noexcept
    {
        const auto is_cpu = [](const OrtHardwareDevice *device)
        { return Ort::GetApi().HardwareDevice_Type(device) == OrtHardwareDeviceType_CPU; };
        const auto *cpu = std::find_if(devices, devices + num_devices, is_cpu);
        *count = cpu != devices + num_devices && capacity > 0 ? 1 : 0;
        return *count == 1 ? Ort::GetEpApi().CreateEpDevice(self, *cpu, nullptr, nullptr, offers) : nullptr;
    }

    bool takes_one_graph;
};
} // namespace
} // namespace normkit::ort

extern "C" OrtStatus *CreateEpFactories(const char * /*registered_name*/, const OrtApiBase *runtime,
                                        const OrtLogger * /*logger*/, OrtEpFactory **factories, size_t capacity,
                                        size_t *count)
{
    using namespace normkit::ort;
    const OrtApi *api = runtime->GetApi(api_version);
    if (api == nullptr)
    {
        return runtime->GetApi(1)->CreateStatus(ORT_FAIL, "normkit's plug-in needs ONNX Runtime 1.24 or later");
    }
    Ort::InitApi(api);
    *count = std::min<size_t>(capacity, 1);
    return guarded([&]
                   { std::generate_n(factories, *count, [&] { return new Factory(runtime->GetVersionString()); }); });
}

extern "C" OrtStatus *ReleaseEpFactory(OrtEpFactory *factory)
{
    delete static_cast<normkit::ort::Factory *>(factory);
    return nullptr;
}
