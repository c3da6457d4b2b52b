#pragma once

/// @file
/// ONNX Runtime's C++ wrappers, over the table of functions that the runtime hands to `CreateEpFactories`.

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

static_assert(ORT_API_VERSION >= 24, "the plug-in needs the headers of ONNX Runtime 1.24 or later");

namespace normkit::ort
{
/// The plug-in calls nothing newer, so it runs on 1.24 whichever headers it was built with.
constexpr uint32_t api_version = 24;

/// Writes to the session's log, at the level that the runtime calls INFO.
inline void log(const Ort::Logger &logger, const std::string &message)
{
    ORT_CXX_LOG_NOEXCEPT(logger, ORT_LOGGING_LEVEL_INFO, ("normkit " + message).c_str());
}
} // namespace normkit::ort
