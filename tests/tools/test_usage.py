"""Mistakes are named, and the reports say what happened."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("layer", "options", "status", "cause"),
    [
        ("batchnorm", {}, 2, "LAYER is 'batchnorm'; it must be one of batch, instance"),
        ("group", {}, 2, "group needs --groups"),
        ("layer", {"groups": 2}, 2, "layer takes no --groups; that is for group"),
        ("lrn", {"beta": 0.75}, 2, "lrn takes no --beta"),
        ("batch", {"layout": "chw"}, 2, "must be one of nchw, nhwc"),
        ("batch", {"layout": "nhwc", "axis": 1}, 2, "excludes"),
        ("layer", {"epsilon": "1,5"}, 2, "--epsilon"),
        ("layer", {"epsilon": ""}, 2, "--epsilon"),
        ("layer", {"epsilon": "1e-50"}, 2, "--epsilon is '1e-50'; it must be within the range of float32"),
        ("layer", {"activation": "relu6", "activation_a": "1e50"}, 2, "within the range of float32"),
        ("group", {"groups": "0x2"}, 2, "--groups is '0x2'; it must be a decimal integer"),
        ("group", {"groups": "2.0"}, 2, "a decimal integer"),
        ("group", {"groups": 0}, 2, "--groups is '0'; it must be at least 1"),
        ("layer", {"axis": 2**32}, 2, "fits in 32 bits"),
        ("layer", {"expect": "input.npy", "tolerance": "nan"}, 2, "--tolerance is 'nan'; it must be at least 0"),
        ("layer", {"activation": "relu", "activation_a": 6}, 2, "relu takes no --activation-a"),
        ("layer", {"activation": "elu", "activation_b": 6}, 2, "elu takes no --activation-b"),
        ("layer", {"output": "-", "save_mean": "-"}, 2, "only one file can be written to -"),
        ("layer", {"gamma": "-", "expect": "-"}, 2, "only one file can be read from -"),
        ("layer", {"gamma": ""}, 2, "--gamma is empty"),
        ("layer", {"activation": "mish"}, 2, "mish"),
        ("layer", {"save_sum": "sum.npy"}, 2, "requires --residual-before"),
        ("layer", {"gate_first": True}, 2, "requires --gate"),
        ("layer", {"norm": "l1"}, 2, "layer takes no --norm"),
        ("l2", {"epsilon_outside": True}, 2, "l2 takes no --epsilon-outside"),
        ("layer", {"input_activation": "gelu"}, 2, "layer takes no --input-activation"),
        ("pixels", {"mean": np.ones(3)}, 2, "pixels needs --std"),
        ("layer", {"axes": "0,"}, 2, "an entry of --axes is ''"),
        ("layer", {"axes": "0", "num_axes": 2}, 2, "excludes"),
        ("layer", {"save_scales": "s.npy", "output_scale": 1}, 2, "excludes"),
        ("layer", {"block_size": 5}, 2, "requires --save-scales"),
        ("layer", {"axes": "2,-1"}, 1, "--axes has -1; it must name different axes of shape (2, 6, 5)"),
        ("layer", {"axes": "3"}, 1, "--axes has 3"),
        ("layer", {"save_scales": "s.npy", "block_size": 2}, 1, "--block-size is 2; it must divide"),
        ("layer", {"save_scales": "s.npy", "output_type": "s16"}, 1, "an 8-bit type"),
        ("layer", {"input_scales": np.ones(5)}, 1, "an integer type"),
        ("layer", {"input_bias": np.full((3, 5), 0.1)}, 1, "--input-bias has shape (3, 5)"),
        ("layer", {"gate": np.full(5, 0.1), "gate_first": True}, 1, "--gate has shape (5,)"),
        ("pixels", {"mean": np.ones(3), "std": np.ones(3)}, 1, "3 or 4 to a pixel"),
        ("layer", {"epsilon": -1}, 1, "epsilon is -1"),
        ("layer", {"threads": -1}, 1, "-1"),
        ("layer", {"axis": 3, "save_mean": "mean.npy"}, 1, "axis is 3"),
        ("group", {"groups": 4}, 1, "divide the 6 channels"),
        ("layer", {"gamma": np.ones(4)}, 1, "gamma"),
        ("batch", {"mean": np.ones(6)}, 1, "variance"),
        ("layer", {"output_type": "s8"}, 1, "needs --output-scale"),
        ("layer", {"input_scale": 2}, 1, "only integers take a scale"),
        ("layer", {"expect": np.ones(3)}, 1, "has shape (3,); the output has shape (2, 6, 5)"),
    ],
)
def test_a_mistake_is_named(normkit, random, layer, options, status, cause):
    got_status, message = normkit.refuse(layer, random(2, 6, 5), **options)
    assert cause in message
    assert got_status == status


@pytest.mark.parametrize(
    ("layer", "option", "others"),
    [
        ("group", "groups", {}),
        ("layer", "axis", {}),
        ("layer", "num_axes", {}),
        ("lrn", "size", {"alpha": 1}),
        ("layer", "threads", {}),
        ("rms", "input_zero_point", {}),
        ("layer", "output_zero_point", {"output_scale": 0.1}),
        ("layer", "residual_zero_point", {"residual_after": "input.npy"}),
    ],
)
def test_leading_zeros_change_no_integer(normkit, random, layer, option, others):
    x = (random(1, 40, 2, 2, 1, 1, 1, 1, 2, 1, 3) * 20).astype(np.float32 if layer == "lrn" else np.int8)

    def outcome(word):
        report = normkit.succeed(*normkit.arguments(layer, x, verbose=True, **others, **{option: word}))
        return report, normkit.files()["output.npy"]

    assert outcome("010") == outcome("10") != outcome("8")


@pytest.mark.parametrize(("word", "count"), [("010", 10), ("09", 9), ("+3", 3)])
def test_the_count_of_repeats_is_decimal(normkit, random, word, count):
    assert f"best of {count} runs" in normkit.succeed(*normkit.arguments("layer", random(2, 3), repeat=word)).decode()


@pytest.mark.parametrize(("layer", "flag"), [("rms", "--unit-offset"), ("lrn", "--alpha-undivided")])
def test_a_flag_can_be_turned_off(normkit, random, layer, flag):
    x = random(2, 6, 5)
    arguments = normkit.arguments(layer, x, output="/dev/stdout", **({"gamma": x[0, 0]} if layer == "rms" else {}))
    off, on = normkit.succeed(*arguments), normkit.succeed(*arguments, flag)
    assert off != on
    assert [normkit.succeed(*arguments, f"{flag}={word}") for word in ["false", "0", "true"]] == [off, off, on]


def test_repeats_update_the_running_statistics_once(normkit, random):
    running = {"running_mean": random(6), "running_variance": np.ones(6)}
    saved = {"save_running_mean": "m.npy", "save_running_variance": "v.npy"}
    normkit.run("batch", random(2, 6, 5), **running, **saved)
    once = normkit.files()
    normkit.succeed(*normkit.arguments("batch", "input.npy", repeat=3, **running, **saved))
    assert normkit.files() == once


def test_options_may_come_before_the_layer(normkit, random):
    wanted = normkit.run("group", random(2, 6, 5), groups=2, epsilon=0.5)
    normkit.succeed("run", "--epsilon=0.5", "-o", "y.npy", "--groups", 2, "group", "input.npy")
    assert np.array_equal(normkit.load("y.npy"), wanted)


def test_the_report(normkit, random):
    x = random(2, 6, 5)
    wanted = normkit.run("rms", x, gamma=x[0, 0])
    report = normkit.succeed(
        *normkit.arguments("rms", x, gamma=x[0, 0], verbose=True, repeat=3, expect=wanted)
    ).decode()
    assert "input.npy: f32 (2, 6, 5)" in report
    assert "CPU path" in report
    assert "best of 3 runs" in report
    assert re.search(r"error +0 against expect.npy", report)


@pytest.mark.parametrize(("change", "tolerance", "status"), [(1e-3, 1e-5, 1), (1e-3, 1e-2, 0), (np.nan, 1e9, 1)])
def test_expect_fails_past_the_tolerance(normkit, random, change, tolerance, status):
    wanted = normkit.run("layer", random(2, 6))
    wanted[1, 2] += change
    assert (
        normkit.call(*normkit.arguments("layer", "input.npy", expect=wanted, tolerance=tolerance)).returncode == status
    )


def test_each_listed_cpu_path_can_be_forced(normkit, random):
    paths = re.findall(r"^[* ] (\S+)", normkit.succeed("devices", "--backend", "cpu").decode(), re.MULTILINE)
    assert paths
    for path in paths:
        arguments = normkit.arguments("layer", random(2, 6), verbose=True)
        assert f"CPU path {path}," in normkit.succeed(*arguments, env={**os.environ, "NORMKIT_CPU_PATH": path}).decode()


def test_the_opencl_device_in_use_is_marked(normkit):
    assert len(re.findall(rb"^\* ", normkit.succeed("devices", "--backend", "opencl"), re.MULTILINE)) == 1


def test_without_an_opencl_driver(normkit, random):
    no_driver = {**os.environ, "OCL_ICD_VENDORS": str(normkit.folder)}
    assert b"CPU paths" in normkit.succeed("devices", env=no_driver)
    assert normkit.call("devices", "--backend", "opencl", env=no_driver).returncode == 1
    result = normkit.call(*normkit.arguments("layer", random(2, 6), backend="opencl"), env=no_driver)
    assert result.returncode == 1
    assert b"OpenCL" in result.stderr


def test_help_and_version(normkit):
    assert b"--groups" in normkit.succeed("run", "--help")
    assert re.fullmatch(rb"normkit \d+\.\d+\.\d+\n", normkit.succeed("--version"))
    assert normkit.call().returncode == 2


def test_the_manuals_commands_run_on_opencl_and_the_cpu(normkit):
    root = Path(__file__).parents[2]
    shutil.copytree(root / "examples/sample", normkit.folder, dirs_exist_ok=True)
    commands = re.findall(r"^normkit (.*)", (root / "docs/command-line.md").read_text("utf-8"), re.MULTILINE)
    assert commands
    for command in commands:
        normkit.succeed(*command.split())
