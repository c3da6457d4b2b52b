// External memory, from C++ and from C. The mock driver holds every call to the extensions' specifications.

#include "tests/opencl/CCalls.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace arm_compute::test
{
namespace
{
constexpr size_t page = MockState::page_size;
constexpr size_t file_size = 16 * page;
constexpr const char *arm = "cl_arm_import_memory cl_arm_import_memory_host cl_arm_import_memory_dma_buf "
                            "cl_arm_import_memory_android_hardware_buffer";
constexpr const char *old_qualcomm = "cl_qcom_ext_host_ptr cl_qcom_ion_host_ptr";
constexpr const char *qualcomm =
    "cl_qcom_ext_host_ptr cl_qcom_dmabuf_host_ptr cl_qcom_android_ahardwarebuffer_host_ptr";

/// A mapped file, which stands for a dma-buf, for host memory and for a hardware buffer.
struct Allocation
{
    Allocation()
    {
        EXPECT_EQ(ftruncate(descriptor, file_size), 0);
        bytes = static_cast<char *>(mmap(nullptr, file_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0));
    }
    Allocation(const Allocation &) = delete;
    Allocation &operator=(const Allocation &) = delete;
    ~Allocation()
    {
        munmap(bytes, file_size);
        close(descriptor);
    }

    AHardwareBuffer *as_hardware_buffer() const { return reinterpret_cast<AHardwareBuffer *>(bytes); }

    const TemporaryFolder folder;
    const int descriptor = open((folder.path() + "/memory").c_str(), O_RDWR | O_CREAT, 0600);
    char *bytes;
};

/// A page of F32, and a layer that runs in place on it.
struct Importer
{
    Importer()
    {
        tensor.allocator()->init(TensorInfo(TensorShape(64U, page / 256), 1, DataType::F32));
        function.configure(&tensor);
    }

    std::string import(const CLExternalMemory &memory)
    {
        return tensor.allocator()->import_memory(memory).error_description();
    }

    CLTensor tensor;
    CLMeanStdDevNormalizationLayer function;
};

class Import : public OnMock
{
protected:
    Import() { mock.hardware_buffer_size = file_size; }

    /// Whether the latest import is what a run gives to the kernels, with no transfer.
    bool is_used_in_place(const std::function<void()> &run)
    {
        mock.calls.clear();
        mock.launched_buffers.clear();
        run();
        return mock.launched_buffers[CLScheduler::get().queue()()].count(mock.last_import.buffer) == 1 &&
               mock.calls["clEnqueueMapBuffer"] + mock.calls["clEnqueueWriteBuffer"] + mock.calls["clCreateBuffer"] ==
                   0;
    }

    const Allocation memory;
};

TEST_F(Import, EachKindGoesThroughTheDevicesExtension)
{
    struct Case
    {
        const char *extensions;
        CLExternalMemory memory;
        cl_uint type;
        bool has_address;
        bool is_mapped_by_driver;
    };
    const auto host = CLExternalMemory::host(memory.bytes + 64, page);
    const auto mapped = CLExternalMemory::dma_buf(memory.descriptor, page, memory.bytes);
    const auto unmapped = CLExternalMemory::dma_buf(memory.descriptor, page);
    const auto hardware = CLExternalMemory::hardware_buffer(memory.as_hardware_buffer(), page);
    const Case cases[] = {{arm, host, CL_IMPORT_TYPE_HOST_ARM, true, false},
                          {arm, mapped, CL_IMPORT_TYPE_DMA_BUF_ARM, true, false},
                          {arm, unmapped, CL_IMPORT_TYPE_DMA_BUF_ARM, false, false},
                          {arm, hardware, CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM, false, false},
                          {old_qualcomm, mapped, CL_MEM_ION_HOST_PTR_QCOM, true, true},
                          {old_qualcomm, unmapped, CL_MEM_ION_HOST_PTR_QCOM, false, false},
                          {qualcomm, mapped, 0x411D, true, true},
                          {qualcomm, hardware, 0x4119, false, false}};
    for (const Case &each : cases)
    {
        SCOPED_TRACE(&each - cases);
        mock.extensions = each.extensions;
        const bool is_dma_buf = each.memory.kind == CLExternalMemory::Kind::DmaBuf;
        const auto expect_imported = [&]
        {
            EXPECT_EQ(mock.last_import.type, each.type);
            EXPECT_TRUE(is_dma_buf ? mock.last_import.descriptor == memory.descriptor
                                   : mock.last_import.pointer == each.memory.pointer);
        };
        // The host must not get the memory before the queue is done with it.
        const auto expect_waits = [&](const std::function<void()> &action, bool maps)
        {
            mock.calls.clear();
            action();
            EXPECT_EQ(mock.calls["clEnqueueMapBuffer"], maps ? 1 : 0);
            EXPECT_EQ(mock.calls["clFinish"], maps ? 0 : 1);
        };

        Importer importer;
        ASSERT_EQ(importer.import(each.memory), "");
        expect_imported();
        expect_waits([&] { importer.tensor.map(); }, each.is_mapped_by_driver);
        EXPECT_EQ(importer.tensor.buffer(), each.has_address ? each.memory.pointer : nullptr);
        importer.tensor.unmap();
        EXPECT_TRUE(is_used_in_place([&] { importer.function.run(); }));
        importer.tensor.map();
        expect_waits([&] { importer.tensor.allocator()->free(); }, false);

        mock.last_import = {};
        normkit_external_memory external{};
        external.struct_size = sizeof(external);
        external.kind = static_cast<normkit_external_kind>(each.memory.kind);
        external.descriptor = each.memory.descriptor;
        external.pointer = each.memory.pointer;
        external.size = page;
        normkit_import *imported = nullptr;
        ASSERT_OK(normkit_import_memory(nullptr, &external, &imported));
        expect_imported();
        CLayer layer;
        layer.set(NORMKIT_INPUT, NORMKIT_IMPORT, imported, {4, 64});
        layer.set(NORMKIT_OUTPUT, NORMKIT_IMPORT, imported, {4, 64}).offset = page / 2;
        expect_waits([&] { EXPECT_OK(normkit_map_import(imported)); }, each.is_mapped_by_driver);
        EXPECT_TRUE(failed_with(layer.compute(), "input is mapped; unmap it first"));
        EXPECT_OK(normkit_unmap_import(imported));
        EXPECT_TRUE(is_used_in_place([&] { EXPECT_OK(layer.compute()); }));
        expect_waits([&] { normkit_release_import(imported); }, false);
    }
}

TEST_F(Import, ArmsDriverKeepsADmaBufConsistentWithAHostThatUsesIt)
{
    mock.extensions = arm;
    Importer importer;
    for (const bool is_recent : {false, true})
    {
        mock.knows_consistency_property = is_recent;
        EXPECT_EQ(importer.import(CLExternalMemory::dma_buf(memory.descriptor, page, memory.bytes)), "");
        EXPECT_TRUE(mock.last_import.is_consistent_with_host);
    }
    EXPECT_EQ(importer.import(CLExternalMemory::dma_buf(memory.descriptor, page)), "");
    EXPECT_FALSE(mock.last_import.is_consistent_with_host);
}

TEST_F(Import, QualcommsDriverIsToldTheCachePolicyAndGetsItsPaddingAndAlignment)
{
    mock.extensions = old_qualcomm;
    mock.qualcomm_padding = 64;
    Importer importer;
    auto dma_buf = CLExternalMemory::dma_buf(memory.descriptor, file_size - 64, memory.bytes);
    EXPECT_EQ(importer.import(dma_buf), "");
    EXPECT_EQ(mock.last_import.cache_policy, CL_MEM_HOST_WRITEBACK_QCOM);
    dma_buf.is_uncached = true;
    EXPECT_EQ(importer.import(dma_buf), "");
    EXPECT_EQ(mock.last_import.cache_policy, CL_MEM_HOST_UNCACHED_QCOM);
    EXPECT_EQ(importer.import(CLExternalMemory::dma_buf(memory.descriptor, file_size - 63)),
              "import_memory: the dma-buf has 65536 bytes; the device needs 64 to follow the 65473 that are imported");
    EXPECT_NE(
        importer.import(CLExternalMemory::dma_buf(memory.descriptor, page, memory.bytes + 64)).find("aligned to 4096"),
        std::string::npos);
}

TEST_F(Import, WhatCannotServeIsRefusedAndTheTensorKeepsItsMemory)
{
    mock.extensions = arm;
    Importer importer;
    ASSERT_EQ(importer.import(CLExternalMemory::host(memory.bytes + 64, page)), "");
    void *const kept = mock.last_import.buffer;
    const auto expect_refusal = [&](const CLExternalMemory &external, const char *text)
    {
        const std::string error = importer.import(external);
        EXPECT_NE(error.find(text), std::string::npos) << error;
        EXPECT_EQ(importer.tensor.cl_buffer()(), kept);
    };
    expect_refusal(CLExternalMemory::host(nullptr, page), "the pointer is null");
    expect_refusal(CLExternalMemory::host(memory.bytes + 4 * page + 16, page), "it must be aligned to 64 bytes");
    expect_refusal(CLExternalMemory::host(memory.bytes + page + 128, page), "share no page with another import");
    expect_refusal(CLExternalMemory::host(memory.bytes, page - 1), "the memory has 4095 bytes; the tensor needs 4096");
    expect_refusal(CLExternalMemory::dma_buf(-1, page), "the descriptor is -1");
    expect_refusal(CLExternalMemory::dma_buf(memory.descriptor, file_size + 1), "the dma-buf has 65536 bytes");
    expect_refusal(CLExternalMemory::hardware_buffer(memory.as_hardware_buffer(), file_size + 1),
                   "the hardware buffer has 65536 bytes");
    mock.extensions = "cl_arm_import_memory cl_arm_import_memory_host cl_arm_import_memory_dma_buf_not_really";
    expect_refusal(CLExternalMemory::dma_buf(memory.descriptor, page), "Mali-G78 mock cannot import a dma-buf");
    expect_refusal(CLExternalMemory::hardware_buffer(memory.as_hardware_buffer(), page),
                   "cannot import a hardware buffer");

    auto constant = CLExternalMemory::host(memory.bytes + 4 * page, page);
    constant.is_read_only = true;
    ASSERT_EQ(importer.import(constant), "");
    EXPECT_ERROR(importer.function.run(), "input is written, but its buffer is CL_MEM_READ_ONLY");
}

TEST_F(Import, TheCInterfaceRefusesBadArguments)
{
    const normkit_external_memory good{sizeof(good), NORMKIT_EXTERNAL_HOST, 0, 0, 0, 0, memory.bytes, page};
    const auto import = [&](const std::function<void(normkit_external_memory &)> &spoil)
    {
        normkit_external_memory external = good;
        spoil(external);
        auto *imported = reinterpret_cast<normkit_import *>(&external);
        const normkit_status status = normkit_import_memory(nullptr, &external, &imported);
        EXPECT_EQ(imported, nullptr);
        return status;
    };
    EXPECT_TRUE(failed_with(import([](auto &external) { external.struct_size = 8; }), "its size is given as 8"));
    EXPECT_TRUE(failed_with(import([](auto &external) { external.kind = 3; }), "the kind is 3"));
    EXPECT_TRUE(failed_with(import([](auto &external) { external.size = 0; }), "the size is 0"));
    EXPECT_TRUE(failed_with(import([](auto &external) { external.reserved = 1; }), "reserved"));
    EXPECT_TRUE(failed_with(import([](auto &external) { external.kind = NORMKIT_EXTERNAL_HARDWARE_BUFFER; }),
                            "cannot import", NORMKIT_BACKEND_ERROR));
    normkit_import *imported = nullptr;
    EXPECT_TRUE(failed_with(normkit_import_memory(nullptr, nullptr, &imported), "memory is null"));
    EXPECT_TRUE(failed_with(normkit_import_memory(nullptr, &good, nullptr), "import is null"));
    EXPECT_TRUE(failed_with(normkit_map_import(nullptr), "import is null"));
    EXPECT_TRUE(failed_with(normkit_unmap_import(nullptr), "import is null"));
    normkit_release_import(nullptr);

    ASSERT_OK(normkit_import_memory(nullptr, &good, &imported));
    CLayer layer;
    layer.set(NORMKIT_INPUT, NORMKIT_IMPORT, imported, {page / 4}).offset = 4;
    EXPECT_TRUE(failed_with(layer.compute(), "input has a buffer that is too small"));
    layer.options.backend = NORMKIT_BACKEND_CPU;
    EXPECT_TRUE(failed_with(layer.compute(), "input is an import; the CPU back end takes host pointers"));
    normkit_release_import(imported);
}

TEST(ImportOnDevice, HostMemoryHoldsEachFramesResult)
{
    const Allocation memory;
    auto *values = reinterpret_cast<float *>(memory.bytes);
    Importer importer;
    ASSERT_EQ(importer.import(CLExternalMemory::host(values, page)), "");
    for (const double sign : {1, -1})
    {
        upload(importer.tensor, {3 - 2 * sign, 3 + 2 * sign});
        importer.function.run();
        importer.tensor.map();
        EXPECT_TRUE(are_near({values, values + page / 4}, {-sign, sign}));
        EXPECT_ERROR(importer.function.run(), "input is mapped");
        importer.tensor.unmap();
    }
}
} // namespace
} // namespace arm_compute::test
