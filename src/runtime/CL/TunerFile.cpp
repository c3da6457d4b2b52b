#include "src/runtime/CL/TunerFile.h"

#include "src/core/plan/Error.h"

#include <algorithm>
#include <charconv>
#include <utility>

namespace normkit::opencl
{
namespace
{
constexpr std::string_view blanks = " \t\r";
constexpr std::string_view header = "normkit-tuner";
constexpr std::string_view version = "1";
constexpr unsigned int max_number = 65536;

std::string_view trimmed(std::string_view text)
{
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Removes the text up to the first of the `ends`, and returns it. Both parts are trimmed.
std::string_view take(std::string_view &text, std::string_view ends)
{
    const std::string_view first = text.substr(0, text.find_first_of(ends));
    text = trimmed(text.substr(std::min(first.size() + 1, text.size())));
    return trimmed(first);
}

unsigned int take_number(std::string_view &line, const char *name, size_t number)
{
    const std::string_view word = take(line, blanks);
    unsigned int value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || end != word.data() + word.size() || value == 0 || value > max_number)
    {
        fail("line %zu: the %s must be a number from 1 to %u", number, name, max_number);
    }
    return value;
}

CLLaunchShape parse_shape(std::string_view line, size_t number)
{
    const CLLaunchShape shape{take_number(line, "work-group size", number), take_number(line, "segment size", number),
                              take_number(line, "count of work-groups", number)};
    if (!line.empty())
    {
        fail("line %zu: a layer has three numbers, but more follows them", number);
    }
    return shape;
}
} // namespace

std::string device_key(std::string_view name)
{
    std::string key(name);
    std::replace_if(
        key.begin(), key.end(), [](unsigned char c) { return c < ' '; }, ' ');
    return trimmed(key).empty() ? "unnamed" : std::string(trimmed(key));
}

Tunings parse_tunings(std::string_view text)
{
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    text.remove_prefix(text.substr(0, byte_order_mark.size()) == byte_order_mark ? byte_order_mark.size() : 0);
    Tunings tunings;
    std::map<std::string, CLLaunchShape> *device = nullptr;
    bool has_begun = false;
    bool has_ended = false;
    size_t number = 0;
    do
    {
        ++number;
        std::string_view line = take(text, "\n");
        const std::string_view word = take(line, blanks);
        if (word.empty() || word[0] == '#')
        {
            continue;
        }
        if (has_ended)
        {
            fail("line %zu: more follows \"end\"", number);
        }
        if (!std::exchange(has_begun, true))
        {
            if (word != header || line != version)
            {
                fail(word != header ? "line %zu: this is not a file of normkit's tuner"
                                    : "line %zu: the file is of another version than 1; tune again",
                     number);
            }
        }
        else if (word == "end" && line.empty())
        {
            has_ended = true;
        }
        else if (word == "device" && !line.empty())
        {
            device = &tunings[device_key(line)];
        }
        else if (device != nullptr && word.find_first_not_of("0123456789abcdef-") == std::string_view::npos)
        {
            (*device)[std::string(word)] = parse_shape(line, number);
        }
        else
        {
            fail("line %zu: this is neither a device nor a layer of one", number);
        }
    } while (!text.empty());
    if (!has_ended)
    {
        fail("line %zu: the file is cut short; its last line must be \"end\"", number);
    }
    return tunings;
}

std::string format_tunings(const Tunings &tunings)
{
    std::string text = std::string(header).append(" ").append(version).append("\n");
    for (const auto &[device, layers] : tunings)
    {
        text += "device " + device + "\n";
        for (const auto &[layer, shape] : layers)
        {
            text += layer + " " + std::to_string(shape.work_group) + " " + std::to_string(shape.segment_bytes) + " " +
                    std::to_string(shape.groups_per_unit) + "\n";
        }
    }
    return text + "end\n";
}
} // namespace normkit::opencl
