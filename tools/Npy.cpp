#include "tools/Npy.h"

#include "tools/NpyHeader.h"
#include "tools/Reorder.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "The .npy reader and writer assume a little-endian host");

namespace normkit::cli
{
namespace
{
constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t max_header_size = 1U << 20U; // A numeric array of NumPy's highest rank needs under 2 KB.

constexpr ElementType float64 = {NORMKIT_F32, "f64", "f8", 8};

/// Reads a file's parts in turn. Where the length is known, it refuses a part that is cut short before allocating it.
class PartReader
{
public:
    explicit PartReader(std::istream &stream) : _stream(stream)
    {
        const std::streampos start = stream.tellg();
        if (stream.seekg(0, std::ios::end))
        {
            _remaining = stream.tellg() - start;
            stream.seekg(start);
        }
        stream.clear();
    }

    Buffer read(size_t size, const std::string &part)
    {
        require(size, _remaining, part);
        Buffer bytes(size);
        _stream.read(bytes.data(), static_cast<std::streamsize>(size));
        if (_stream.bad())
        {
            throw std::runtime_error(std::strerror(errno));
        }
        require(size, _stream.gcount(), part);
        _remaining -= size;
        return bytes;
    }

    std::string read_text(size_t size, const std::string &part) { return {read(size, part).data(), size}; }

    bool is_at_end() { return _stream.peek() == std::istream::traits_type::eof(); }

private:
    static void require(uint64_t needed, uint64_t available, const std::string &part)
    {
        if (needed > available)
        {
            throw std::runtime_error("the file is truncated: its " + part + " needs " + std::to_string(needed) +
                                     " bytes, and " + std::to_string(available) + " remain");
        }
    }

    std::istream &_stream;
    uint64_t _remaining = UINT64_MAX;
};

NpyHeader read_header(PartReader &reader)
{
    if (reader.is_at_end())
    {
        throw std::runtime_error("the file is empty");
    }
    const std::string start = reader.read_text(magic.size(), "signature");
    if (start.compare(0, 2, "PK") == 0)
    {
        throw std::runtime_error("it is a zip archive, such as an .npz; unzip it, or save one array with numpy.save");
    }
    if (start != magic)
    {
        throw std::runtime_error("it is not a .npy file: NumPy's signature is missing");
    }

    const Buffer version = reader.read(2, "version");
    const unsigned int major = version.data<uint8_t>()[0];
    const unsigned int minor = version.data<uint8_t>()[1];
    if (major < 1 || major > 3 || minor != 0)
    {
        throw std::runtime_error("its .npy version is " + std::to_string(major) + "." + std::to_string(minor) +
                                 "; versions 1.0, 2.0 and 3.0 can be read");
    }

    const Buffer size_field = reader.read(major == 1 ? 2 : 4, "header size");
    uint32_t size = 0;
    std::memcpy(&size, size_field.data(), size_field.size());
    if (size > max_header_size)
    {
        throw std::runtime_error("its header claims to be " + std::to_string(size) + " bytes long; the limit is " +
                                 std::to_string(max_header_size));
    }
    return parse_npy_header(reader.read_text(size, "header"));
}

const ElementType &find_stored_type(const std::string &descr)
{
    const std::string code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code == float64.npy_code)
    {
        return float64;
    }
    for (const ElementType &stored : element_types)
    {
        if (code == stored.npy_code)
        {
            return stored;
        }
    }
    if (code.compare(0, 1, "O") == 0)
    {
        throw std::runtime_error("it holds an object array, which is a pickle; save a numeric array instead");
    }
    throw std::runtime_error("its element type is '" + descr +
                             "'; float16, float32, float64, bfloat16, int8, uint8, int16 and uint16 can be read");
}
} // namespace

Array read_npy(std::istream &stream)
{
    PartReader reader(stream);
    const NpyHeader header = read_header(reader);
    const ElementType &stored = find_stored_type(header.descr);
    if (header.shape.size() > NORMKIT_MAX_RANK)
    {
        throw std::runtime_error("it has " + std::to_string(header.shape.size()) + " axes; the limit is " +
                                 std::to_string(NORMKIT_MAX_RANK));
    }

    Buffer data = reader.read(dense_size(header.shape, stored.size), "data");
    if (header.descr.front() == '>')
    {
        swap_byte_order(data, stored.size);
    }
    if (header.fortran_order)
    {
        data = fortran_to_c_order(data, header.shape, stored.size);
    }
    if (&stored == &float64)
    {
        return Array::from_float64(header.shape, std::move(data));
    }
    return {stored.type, header.shape, std::move(data)};
}

Array read_npy(const std::string &path)
{
    try
    {
        if (path == standard_stream)
        {
            return read_npy(std::cin);
        }
        std::ifstream stream(path, std::ios::binary);
        if (!stream || std::filesystem::is_directory(path))
        {
            throw std::runtime_error(std::strerror(stream ? EISDIR : errno));
        }
        return read_npy(stream);
    }
    catch (const std::runtime_error &error)
    {
        throw std::runtime_error("cannot read " + (path == standard_stream ? "standard input" : path) + ": " +
                                 error.what());
    }
}

std::string npy_header(const Array &array)
{
    const ElementType &stored = element_types[array.type];
    std::string text = std::string("{'descr': '") + (stored.size == 1 ? '|' : '<') + std::string(stored.npy_code) +
                       "', 'fortran_order': False, 'shape': " + format_shape(array.shape) + ", }";

    // The format pads the header with spaces and a newline, so that the data starts at a multiple of 64 bytes.
    constexpr size_t alignment = 64;
    constexpr size_t prefix_size = magic.size() + 4;
    text.append(alignment - 1 - (prefix_size + text.size()) % alignment, ' ');
    text += '\n';

    const std::string version_and_size = {1, 0, static_cast<char>(text.size() % 256),
                                          static_cast<char>(text.size() / 256)};
    return std::string(magic) + version_and_size + text;
}
} // namespace normkit::cli
