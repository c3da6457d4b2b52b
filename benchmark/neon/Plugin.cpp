/// @file
/// A QEMU plugin that records what a program's main thread executes between two markers. Its argument is
/// `out=FOLDER`, where it writes:
///
/// - `N.trace` for the N-th marked region: the numbers of the blocks that ran, in order, as 32-bit integers;
/// - `blocks.txt`: for each block that ran in any region, its number and each instruction's `address:bytes`.

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

// Version 1 of QEMU's plugin interface (QEMU 6 to 8), whose header Debian does not ship.
extern "C"
{
    struct qemu_plugin_tb;
    struct qemu_plugin_insn;
    void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, qemu_plugin_tb *));
    void qemu_plugin_register_vcpu_tb_exec_cb(qemu_plugin_tb *block, void (*callback)(unsigned, void *), int flags,
                                              void *data);
    void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*callback)(uint64_t, unsigned, int64_t, uint64_t,
                                                                            uint64_t, uint64_t, uint64_t, uint64_t,
                                                                            uint64_t, uint64_t, uint64_t));
    size_t qemu_plugin_tb_n_insns(const qemu_plugin_tb *block);
    qemu_plugin_insn *qemu_plugin_tb_get_insn(const qemu_plugin_tb *block, size_t index);
    uint64_t qemu_plugin_insn_vaddr(const qemu_plugin_insn *instruction);
    const void *qemu_plugin_insn_data(const qemu_plugin_insn *instruction);
    size_t qemu_plugin_insn_size(const qemu_plugin_insn *instruction);

    int qemu_plugin_version = 1;
}

namespace
{
/// The first argument of the system calls between which it records. As a file descriptor it is never open, so such a
/// call does nothing.
constexpr uint64_t marker = 0x6e6b6974;

struct Block
{
    std::string instructions;
    bool is_written = false;
};

std::string folder;
std::vector<Block> blocks;
std::vector<uint32_t> trace;
bool is_recording = false;
int regions = 0;

void on_execute(unsigned thread, void *number)
{
    if (thread == 0 && is_recording)
    {
        trace.push_back(static_cast<uint32_t>(reinterpret_cast<uintptr_t>(number)));
    }
}

void on_translate(uint64_t /*id*/, qemu_plugin_tb *block)
{
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_execute, 0, reinterpret_cast<void *>(blocks.size()));
    std::string &text = blocks.emplace_back().instructions;
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); ++i)
    {
        const qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, i);
        const auto *bytes = static_cast<const uint8_t *>(qemu_plugin_insn_data(instruction));
        text.append(" ").append(std::to_string(qemu_plugin_insn_vaddr(instruction))).append(":");
        for (size_t byte = 0; byte < qemu_plugin_insn_size(instruction); ++byte)
        {
            const char *digits = "0123456789abcdef";
            text.append({digits[bytes[byte] >> 4], digits[bytes[byte] & 15]});
        }
    }
}

void write_region()
{
    std::ofstream(folder + "/" + std::to_string(regions++) + ".trace", std::ios::binary)
        .write(reinterpret_cast<const char *>(trace.data()), trace.size() * sizeof(uint32_t));
    std::ofstream listing(folder + "/blocks.txt", std::ios::app);
    for (const uint32_t number : trace)
    {
        if (!blocks[number].is_written)
        {
            listing << number << blocks[number].instructions << '\n';
            blocks[number].is_written = true;
        }
    }
    trace.clear();
}

void on_system_call(uint64_t /*id*/, unsigned /*cpu*/, int64_t /*number*/, uint64_t first, uint64_t, uint64_t, uint64_t,
                    uint64_t, uint64_t, uint64_t, uint64_t)
{
    if (first == marker)
    {
        is_recording = !is_recording;
        if (!is_recording)
        {
            write_region();
        }
    }
}
} // namespace

extern "C" int qemu_plugin_install(uint64_t id, const void * /*info*/, int argc, char **argv)
{
    if (argc != 1 || std::strncmp(argv[0], "out=", 4) != 0)
    {
        std::fputs("the plugin takes one argument: out=FOLDER\n", stderr);
        return 1;
    }
    folder = argv[0] + 4;
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
    return 0;
}
