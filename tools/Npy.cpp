#include "tools/Npy.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "The .npy reader and writer assume a little-endian host");

namespace normkit::cli
{
namespace
{
constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t max_header_size = 1U << 20U; // A numeric array of NumPy's highest rank needs under 2 KB.

/// Where the stream can seek, a part that is cut short is refused before it is allocated.
Buffer read_part(std::istream &stream, size_t size, const std::string &part)
{
    const auto require_bytes = [&](uint64_t available)
    {
        require(size <= available, "the file is truncated: its " + part + " needs " + std::to_string(size) +
                                       " bytes, and " + std::to_string(available) + " remain");
    };
    const std::streampos start = stream.tellg();
    if (stream.seekg(0, std::ios::end))
    {
        require_bytes(stream.tellg() - start);
        stream.seekg(start);
    }
    stream.clear();
    Buffer bytes = allocate(size);
    stream.read(static_cast<char *>(bytes.get()), static_cast<std::streamsize>(size));
    require(!stream.bad(), std::strerror(errno));
    require_bytes(stream.gcount());
    return bytes;
}

/// The Python literal at the start of a file: "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }".
class Header
{
public:
    explicit Header(std::string text)
    {
        std::replace(text.begin(), text.end(), '"', '\'');
        _rest = text;
        read_sequence("{", "}", &Header::read_entry);
        expect(accept("") && _rest.empty(), "nothing after the dictionary");
        expect(descr && fortran_order && shape, "all of 'descr', 'fortran_order' and 'shape'");
    }

    std::optional<std::string> descr; ///< NumPy's code for the element type.
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;

private:
    static void expect(bool found, const std::string &what)
    {
        require(found, "the .npy header is malformed: expected " + what);
    }

    /// Consumes spaces, and `token` if it comes next.
    bool accept(std::string_view token)
    {
        _rest.remove_prefix(std::min(_rest.find_first_not_of(" \t\r\n"), _rest.size()));
        const bool is_next = _rest.substr(0, token.size()) == token;
        _rest.remove_prefix(is_next ? token.size() : 0);
        return is_next;
    }

    /// A comma may follow the last item.
    void read_sequence(const std::string &open, const std::string &close, void (Header::*read_item)())
    {
        expect(accept(open), "'" + open + "'");
        for (bool is_open = true; !accept(close); is_open = accept(","))
        {
            expect(is_open, "'" + close + "'");
            (this->*read_item)();
        }
    }

    std::string read_string()
    {
        expect(accept("'"), "a string");
        std::string text(_rest.substr(0, _rest.find('\'')));
        _rest.remove_prefix(text.size());
        expect(accept("'") && std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; }),
               "a string of printable characters");
        return text;
    }

    void read_length()
    {
        const auto [end, error] = std::from_chars(_rest.data(), _rest.data() + _rest.size(), shape->emplace_back());
        expect(error == std::errc() && shape->back() >= 0, "an axis length from 0 to " + std::to_string(INT64_MAX));
        _rest.remove_prefix(end - _rest.data());
        accept("L"); // Python 2's suffix.
    }

    void read_entry()
    {
        const std::string key = read_string();
        expect(accept(":"), "':'");
        if (key == "descr")
        {
            require(!accept("["), "it holds a structured array; save one numeric field of it instead");
            descr = read_string();
        }
        else if (key == "fortran_order")
        {
            fortran_order = accept("True");
            expect(*fortran_order || accept("False"), "True or False");
        }
        else
        {
            expect(key == "shape", "'descr', 'fortran_order' or 'shape', not '" + key + "'");
            shape.emplace();
            read_sequence("(", ")", &Header::read_length);
        }
    }

    std::string_view _rest; ///< Of the constructor's text.
};

Header read_header(std::istream &stream)
{
    const auto text = [&](size_t size, const char *part)
    { return std::string(static_cast<char *>(read_part(stream, size, part).get()), size); };
    require(stream.peek() != std::istream::traits_type::eof(), "the file is empty");
    const std::string start = text(magic.size(), "signature");
    require(start.compare(0, 2, "PK") != 0,
            "it is a zip archive, such as an .npz; unzip it, or save one array with numpy.save");
    require(start == magic, "it is not a .npy file: NumPy's signature is missing");

    const std::string bytes = text(2, "version");
    const std::string version = std::to_string(uint8_t(bytes[0])) + "." + std::to_string(uint8_t(bytes[1]));
    require(version == "1.0" || version == "2.0" || version == "3.0",
            "its .npy version is " + version + "; versions 1.0, 2.0 and 3.0 can be read");

    uint32_t size = 0;
    text(version == "1.0" ? 2 : 4, "header size").copy(reinterpret_cast<char *>(&size), sizeof(size));
    require(size <= max_header_size, "its header claims to be " + std::to_string(size) + " bytes long; the limit is " +
                                         std::to_string(max_header_size));
    return Header(text(size, "header"));
}

/// A tile of this many elements on each side is read and written in whole cache lines, and stays in L1.
constexpr size_t tile = 32;

/// What a tile's flat indices from `first` become when the axes are reversed. `lengths` starts with the fastest.
std::array<size_t, tile> reversed_indices(const Shape &lengths, size_t first)
{
    std::array<size_t, tile> reversed{};
    for (size_t &index : reversed)
    {
        size_t rest = first++;
        for (const int64_t length : lengths)
        {
            index = index * length + rest % length;
            rest /= length;
        }
    }
    return reversed;
}

/// Reads the elements, and turns the file's byte order into the host's, and Fortran's order into C's.
template <typename Word>
Buffer read_data(std::istream &stream, const Header &header)
{
    const size_t size = dense_size(*header.shape, sizeof(Word));
    Buffer data = read_part(stream, size, "data");
    auto *source = static_cast<Word *>(data.get());
    for (size_t i = 0; header.descr->front() == '>' && i < size / sizeof(Word); ++i)
    {
        source[i] = __builtin_bswap64(source[i]) >> (64 - 8 * sizeof(Word));
    }
    if (!*header.fortran_order || size == 0)
    {
        return data;
    }
    // The array is a matrix, transposed tile by tile. Its rows are the fewest leading axes that fill a tile's side.
    Shape leading;
    Shape trailing(header.shape->rbegin(), header.shape->rend());
    for (; trailing.size() > 1 && dense_size(leading) < tile; trailing.pop_back())
    {
        leading.push_back(trailing.back());
    }
    const size_t rows = dense_size(leading);
    const size_t columns = dense_size(trailing);
    Buffer result = allocate(size);
    for (size_t column = 0; column < columns; column += tile)
    {
        const auto across = reversed_indices(trailing, column);
        for (size_t row = 0; row < rows; row += tile)
        {
            const auto down = reversed_indices(leading, row);
            for (size_t i = 0; i < std::min(tile, rows - row); ++i)
            {
                std::transform(across.begin(), across.begin() + std::min(tile, columns - column),
                               static_cast<Word *>(result.get()) + down[i] * columns + column,
                               [&](size_t j) { return source[j * rows + row + i]; });
            }
        }
    }
    return result;
}
} // namespace

Array read_npy(std::istream &stream)
{
    const Header header = read_header(stream);
    const Shape &shape = *header.shape;
    require(shape.size() <= NORMKIT_MAX_RANK,
            "it has " + std::to_string(shape.size()) + " axes; the limit is " + std::to_string(NORMKIT_MAX_RANK));
    const std::string code = header.descr->substr(header.descr->find_first_of("<>|=") == 0 ? 1 : 0);
    if (code == "f8")
    {
        return Array::from_float64(shape, read_data<uint64_t>(stream, header));
    }
    const auto *stored = std::find_if(std::begin(element_types), std::end(element_types),
                                      [&](const ElementType &type) { return type.npy_code == code; });
    require(code.compare(0, 1, "O") != 0, "it holds an object array, which is a pickle; save a numeric array instead");
    require(stored != std::end(element_types),
            "its element type is '" + *header.descr +
                "'; float16, float32, float64, bfloat16, int8, uint8, int16 and uint16 can be read");
    const auto read = stored->size == 1   ? read_data<uint8_t>
                      : stored->size == 2 ? read_data<uint16_t>
                                          : read_data<uint32_t>;
    return {static_cast<normkit_type>(stored - element_types), shape, {}, read(stream, header)};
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
        require(!stream.fail(), std::strerror(errno));
        require(!std::filesystem::is_directory(path), std::strerror(EISDIR));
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
