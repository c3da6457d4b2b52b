// Like a Pixel's library: it has no cl* symbol, and gives out another library's once it is switched on. It
// keeps back the one that MOCK_LACKS names.

#include <cstdlib>
#include <string>

#include <dlfcn.h>

namespace
{
void *driver = nullptr;
}

extern "C" void enableOpenCL()
{
    Dl_info own{};
    dladdr(&driver, &own);
    const std::string path = own.dli_fname;
    driver = dlopen((path.substr(0, path.rfind('/')) + "/libdriver.so").c_str(), RTLD_NOW | RTLD_LOCAL);
}

extern "C" void *loadOpenCLPointer(const char *name)
{
    const char *lacks = std::getenv("MOCK_LACKS");
    return driver != nullptr && (lacks == nullptr || lacks != std::string(name)) ? dlsym(driver, name) : nullptr;
}
