#pragma once

/// @file
/// Built programs on disk, one file for each key. Whatever goes wrong with it costs only a rebuild.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace normkit::opencl
{
/// A checksum against damage and mix-ups. What keeps out other users is the files' owner and permissions.
uint64_t checksum(std::string_view bytes);

/// Sixteen digits.
std::string to_hex(uint64_t value);

/// A cache file: a version line, the key, the binary's checksum, and the binary.
std::string pack_binary(std::string_view key, std::string_view binary);

/// The binary within `file`, if that is whole and was packed with this key.
std::optional<std::string_view> unpack_binary(std::string_view file, std::string_view key);

void set_cache_folder(const std::string &folder);

/// Empty if no programs are kept.
std::string cache_folder();

std::optional<std::string> load_binary(const std::string &folder, std::string_view key);

/// Makes the folder if need be.
void store_binary(const std::string &folder, std::string_view key, std::string_view binary);

/// The same in the process's memory, for good.
std::optional<std::string> recall_binary(const std::string &key);
void remember_binary(const std::string &key, const std::string &binary);
} // namespace normkit::opencl
