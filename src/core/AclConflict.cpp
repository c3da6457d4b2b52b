// This library and Arm Compute Library define the same names with different layouts. Linkers take each name from
// whichever comes first, without a word, and the program crashes somewhere later. An inline namespace or an ABI tag
// would keep the names apart, but would break clients that declare ACL's classes themselves.

#include "arm_compute/core/Error.h"

#include <cstdio>
#include <dlfcn.h>
#include <unistd.h>

namespace arm_compute
{
/// Only ACL defines it, in an object that all of its functions need.
[[gnu::weak, gnu::visibility("default")]] Status create_error_msg(ErrorCode, const char *, const char *, int,
                                                                  const char *);

const char detail::normkit_cxx_library = 0;

namespace
{
bool shares_names_with_acl()
{
    if (&create_error_msg == nullptr)
    {
        return false;
    }
    // A shared library that holds this one and exports none of its names is safe beside a shared ACL.
    Dl_info acl{};
    Dl_info common{};
    dladdr(reinterpret_cast<const void *>(&create_error_msg), &acl);
    dladdr(reinterpret_cast<const void *>(&create_error), &common);
    return common.dli_fbase == acl.dli_fbase || common.dli_sname != nullptr;
}

[[gnu::constructor(101)]] void refuse_to_load_beside_acl()
{
    constexpr const char *message =
        "normkit: this program links both normkit's C++ library and Arm Compute Library, whose names in namespace "
        "arm_compute collide. Beside ACL, link only normkit's C library, and use arm_compute/normkit_acl.h.";
    if (shares_names_with_acl())
    {
#ifdef __ANDROID__
        throw std::runtime_error(message); // An app's standard error goes nowhere, but this reaches the log.
#else
        std::fprintf(stderr, "%s\n", message);
        _exit(127); // As the dynamic loader does.
#endif
    }
}
} // namespace
} // namespace arm_compute
