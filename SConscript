"""The targets. SConstruct has read the options and sources.txt."""

import re
from collections import defaultdict
from pathlib import Path

from SCons.Script import Glob, Import

Import("env", "parts")

version = re.search(r"project\(normkit VERSION ([\d.]+)", env.File("#CMakeLists.txt").get_text_contents())[1]


def files(*patterns):
    return [file for pattern in patterns for file in Glob(pattern)]


def embed_kernels(target, source, env):
    """Writes what cmake/EmbedKernels.cmake does."""
    texts = {kernel.name: re.sub("  +", " ", re.sub(" *//.*", "", kernel.get_text_contents())) for kernel in source}
    entries = (f'{{"{name}", R"normkit_cl({text})normkit_cl"}},\n' for name, text in texts.items())
    Path(target[0].abspath).write_text("".join(entries), encoding="utf-8")


def compile_part(part):
    more_flags = defaultdict(list, {file: flags for pattern, flags in parts["also"] for file in Glob(pattern)})
    library = env.Clone()
    library.Append(CPPPATH=["."], CPPDEFINES={"NORMKIT_VERSION": rf"\"{version}\""})
    for option in ["layers", "types", "cpu_paths"]:
        if env[option] != "all":
            library.Append(CPPDEFINES={f"NORMKIT_{option.upper()}": rf"\"{env[option].lower()}\""})
    return [
        library.SharedObject(file, CCFLAGS=env["CCFLAGS"] + env["library_flags"] + flags + more_flags[file])
        for pattern, flags in parts[part]
        for file in Glob(pattern)
    ]


def shared_library(name, objects, soname_fields, link_flags):
    """Android's packages hold no versioned file names."""
    flags = env["LINKFLAGS"] + link_flags
    if env["os"] == "android":
        return env.SharedLibrary(name, objects, LINKFLAGS=[*flags, f"-Wl,-soname,lib{name}.so"])
    soname = f"lib{name}.so.{'.'.join(version.split('.')[:soname_fields])}"
    return env.SharedLibrary(name, objects, LINKFLAGS=flags, SHLIBVERSION=version, SONAME=soname)


def foreign_objects(folder, sources, **overrides):
    """Objects of sources from outside the checkout, which SCons would otherwise put beside those sources."""
    return [env.Object(f"{folder}/{source.name}.o", source, **overrides) for source in sources]


def program(name, sources, libraries):
    env.Program(f"bin/{name}", sources, LIBS=[*libraries, "m", "dl"], LINK=env["CXX"])


engine, acl_front, c_front = compile_part("engine"), compile_part("acl"), compile_part("c")
if env["opencl"]:
    kernels = files(*(pattern for pattern, _ in parts["kernels"]))
    env.Command("generated/EmbeddedKernels.inc", kernels, env.Action(embed_kernels, "Embedding the OpenCL kernels"))
    engine += compile_part("opencl")
    acl_front += compile_part("aclcl")
c_objects = c_front + engine

c_static = env.StaticLibrary("normkit_c", c_objects)
static = [*c_static, *env.StaticLibrary("normkit", acl_front + engine)]
hidden = env.File("#cmake/hidden.map")
shared_flags = [f"-Wl,--version-script={hidden.path}", *(flag for _, flags in parts["shared"] for flag in flags)]
env.Depends(shared_library("normkit", acl_front + engine, 2, shared_flags), hidden)
exports = env.File("#cmake/exports.map")
env.Depends(shared_library("normkit_c", c_objects, 1, [f"-Wl,--version-script={exports.path}"]), exports)

if env["tools"]:
    program("normkit", files("tools/*.cpp"), c_static)

if env["examples"]:
    for source in files("examples/*.cpp", "examples/*.c"):
        if env["opencl"] or not source.name.startswith("cl_"):
            program(f"example_{Path(source.name).stem}", source, static)

if env["validation_tests"]:
    support = files("tests/support/*.cpp")
    if env["cross"]:
        googletest = env.Dir(env["googletest_dir"])
        env.Append(CCFLAGS=["-isystem", googletest.Dir("include")])
        sources = [googletest.File(f"src/{name}.cc") for name in ["gtest-all", "gtest_main"]]
        support += foreign_objects("googletest", sources, CPPPATH=[googletest])
    test_libraries = [env.StaticLibrary("test_support", support), *static]
    test_libraries += [] if env["cross"] else ["gtest_main", "gtest"]
    for folder in ["layers", "runtime", "clients", "c"]:
        program(f"test_{folder}", files(f"tests/{folder}/*.cpp"), test_libraries)
    if not env["cross"]:
        program("test_properties", files("tests/properties/*.cpp"), [*test_libraries, "rapidcheck"])
    if env["opencl"]:
        program("test_opencl", files("tests/opencl/*.cpp"), test_libraries)
        for name, source, macros in [
            ("driver", "MockDriver", []),
            ("without_platforms", "MockDriver", ["WITHOUT_PLATFORMS"]),
            ("without_symbols", "MockDriver", ["WITHOUT_SYMBOLS"]),
            ("pixel", "Pixel", []),
        ]:
            mock = env.SharedObject(f"tests/opencl/mock/{name}", f"tests/opencl/mock/{source}.cpp", CPPDEFINES=macros)
            env.SharedLibrary(f"bin/mocks/{name}", mock, RPATH=env.Literal(r"\$$ORIGIN"))

if env["benchmark_tests"]:
    names = ["Activations", "Contract", "Formulas", "Gradients", "Grouping", "Values"]
    reference = [f"tests/support/{name}.cpp" for name in names]
    common = env.StaticLibrary("benchmark_common", files("benchmark/common/*.cpp", *reference))
    program("normkit_benchmark", files("benchmark/program/*.cpp"), [common, *static])
    if env["opencl"]:
        program("normkit_gpu_benchmark", files("benchmark/gpu/*.cpp"), [common, *static])
