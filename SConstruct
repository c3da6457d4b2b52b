"""Builds normkit with the options of Arm Compute Library's build. `scons -h` lists them."""

import os
import platform
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from SCons.Script import (
    ARGUMENTS,
    BoolVariable,
    Default,
    EnsureSConsVersion,
    EnumVariable,
    Environment,
    Exit,
    Export,
    Help,
    SConscript,
    Variables,
)

EnsureSConsVersion(4, 0)

# For each value of `arch`: its name in sources.txt, Debian's cross prefix, and the NDK's.
ARCHITECTURES = {
    "armv8a": ("aarch64", "aarch64-linux-gnu-", "aarch64-linux-android"),
    "armv7a": ("armv7", "arm-linux-gnueabihf-", "armv7a-linux-androideabi"),
    "x86_64": ("x86_64", "x86_64-linux-gnu-", "x86_64-linux-android"),
    "other": ("other", "", None),
}
# ACL's other names. One binary serves every version of the architecture.
ARCH_ALIASES = dict.fromkeys(["arm64-v8a", "arm64-v8.2-a", "armv8.2-a", "armv8.6-a"], "armv8a")


def host_arch():
    machine = platform.machine()
    if machine.startswith(("aarch64", "arm")):
        return "armv8a" if platform.architecture()[0] == "64bit" else "armv7a"
    return "x86_64" if machine == "x86_64" else "other"


def stop(message):
    print(f"scons: *** {message}")
    Exit(2)


def read_options():
    options = Variables(None, ARGUMENTS)
    options.AddVariables(
        EnumVariable("os", "Target system", "linux", ["linux", "android"]),
        EnumVariable("arch", "Target architecture", host_arch(), list(ARCHITECTURES), ARCH_ALIASES),
        BoolVariable("debug", "Build without optimization and with debug information", False),
        BoolVariable("Werror", "Make warnings errors", False),
        BoolVariable("neon", "Ignored: the CPU back end is always built", True),
        BoolVariable("embed_kernels", "Ignored: the OpenCL kernels are always embedded", True),
        BoolVariable("cppthreads", "Ignored: the pool is always built, and starts no thread unless it is used", True),
        BoolVariable("asserts", "Ignored: arguments are always checked", False),
        BoolVariable("multi_isa", "Ignored: the CPU path is always chosen at run time", True),
        EnumVariable("build", "Ignored: arch says whether to cross-compile", "native", ["native", "cross_compile"]),
        BoolVariable("opencl", "Build the OpenCL back end", True),
        BoolVariable("openmp", "Build the OpenMP scheduler", False),
        BoolVariable("examples", "Build the examples", True),
        BoolVariable("tools", "Build the command line (needs CLI11)", False),
        BoolVariable("validation_tests", "Build the tests (needs GoogleTest and RapidCheck)", False),
        BoolVariable("benchmark_tests", "Build the benchmarks", False),
        ("layers", "The layers to build, such as rms,layer", "all"),
        ("types", "The element types to build, such as f32,f16", "all"),
        ("cpu_paths", "The CPU paths to build, such as neon", "all"),
        ("build_dir", "Folder under build/ for the output (default: scons-OS-ARCH)", ""),
        ("toolchain_prefix", "Start of the compiler's name (default: Debian's or the NDK's, where one is needed)", ""),
        ("compiler_cache", "Program to run the compiler through, such as ccache", ""),
        ("android_api", "Oldest Android API level to run on", "24"),
        ("include_dir", "Folder with the headers that the toolchain lacks: CL/, CLI/", ""),
        ("googletest_dir", "GoogleTest's sources, for cross builds", "/usr/src/googletest/googletest"),
        ("extra_cxx_flags", "More compiler flags", ""),
        ("extra_link_flags", "More linker flags", ""),
    )
    env = Environment(variables=options, ENV=os.environ, tools=["gcc", "g++", "ar", "gnulink"])
    Help(options.GenerateHelpText(env))
    if options.UnknownVariables():
        stop(f"unknown options: {', '.join(options.UnknownVariables())}. `scons -h` lists the known ones.")
    return env


def choose_toolchain(env):
    _, linux_prefix, android_target = ARCHITECTURES[env["arch"]]
    env["cross"] = env["os"] == "android" or env["arch"] != host_arch()
    if env["os"] == "android":
        if android_target is None:
            stop("os=android needs arch=armv8a, armv7a or x86_64")
        prefix = env["toolchain_prefix"] or f"{android_target}{env['android_api']}-"
        env.Replace(CC=prefix + "clang", CXX=prefix + "clang++")
        env.Replace(AR=os.path.join(os.path.dirname(prefix), "llvm-ar"))
        env.Append(LINKFLAGS=["-static-libstdc++", "-Wl,-z,max-page-size=16384"])
    else:
        prefix = env["toolchain_prefix"] or (linux_prefix if env["cross"] else "")
        env.Replace(CC=prefix + "gcc", CXX=prefix + "g++", AR=prefix + "ar")
    env.Replace(ARFLAGS="rcs", RANLIBCOM="")
    for compiler in ["CC", "CXX"]:
        env[compiler] = [*shlex.split(env["compiler_cache"]), *shlex.split(os.environ.get(compiler, env[compiler]))]


def flags_of(part):
    return [flag for _, flags in parts[part] for flag in flags]


def is_clang(env):
    if shutil.which(env["CXX"][0]) is None:
        return False  # The first compilation says what is missing.
    version = subprocess.run([*env["CXX"], "--version"], capture_output=True, text=True, check=False)
    return "clang" in version.stdout


def set_flags(env):
    env.Append(CFLAGS=["-std=c11"], CXXFLAGS=["-std=c++17"], CPPPATH=["#"], LIBS=["dl"])
    env.Append(CCFLAGS=["-Wall", "-Wextra", "-Wno-psabi", "-pthread"], LINKFLAGS=["-pthread", "-Wl,--gc-sections"])
    env.Append(CCFLAGS=["-O0", "-g"] if env["debug"] else ["-O2", "-DNDEBUG"])
    if env["Werror"]:
        env.Append(CCFLAGS=["-Werror"])
    if env["opencl"]:
        env.Append(CPPDEFINES=["NORMKIT_OPENCL"])
    if env["openmp"]:
        env.Append(CCFLAGS=["-fopenmp"], LINKFLAGS=["-fopenmp"])
    if env["include_dir"]:
        env.Append(CCFLAGS=["-isystem", env.Dir(env["include_dir"])])
    env.Append(CCFLAGS=shlex.split(env["extra_cxx_flags"]), LINKFLAGS=shlex.split(env["extra_link_flags"]))
    # Only another level undoes all of -Ofast.
    level = ["-O2"] if "-Ofast" in env["CCFLAGS"] else []
    env.Append(CCFLAGS=level + flags_of("strict"), LINKFLAGS=flags_of("link"))
    env["library_flags"] = flags_of("flags") + (flags_of("clang") if is_clang(env) else [])


def read_sources(arch):
    """Maps each part of sources.txt to its (pattern, flags) pairs for an architecture."""
    parts = defaultdict(list)
    for line in Path("sources.txt").read_text().splitlines():
        if re.match(rf"[a-z]+ +(any|{arch}) ", line):
            part, _, pattern, *flags = line.split()
            parts[part].append((pattern, flags))
    return parts


env = read_options()
choose_toolchain(env)
parts = read_sources(ARCHITECTURES[env["arch"]][0])
set_flags(env)

build_dir = env.Dir("#build").Dir(env["build_dir"] or f"scons-{env['os']}-{env['arch']}")
env.SConsignFile(build_dir.File(".sconsign").abspath)
Export("env", "parts")
SConscript("SConscript", variant_dir=build_dir, duplicate=False)
Default(build_dir)
