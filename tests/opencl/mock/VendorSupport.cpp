// Like Android's libvndksupport.so, it opens libraries that dlopen cannot find: those in its own folder.

#include <string>

#include <dlfcn.h>

extern "C" void *android_load_sphal_library(const char *name, int flags)
{
    static const char marker = 0;
    Dl_info own{};
    dladdr(&marker, &own);
    const std::string path = own.dli_fname;
    return dlopen((path.substr(0, path.rfind('/') + 1) + name).c_str(), flags);
}
