"""Files as NumPy saves them give the result of a plain one, bad ones are refused by name, and no output is partial."""

import io
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from numpy.lib import format as npy


def saved(array, version=None):
    file = io.BytesIO()
    npy.write_array(file, array, version)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


def with_shape(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}", bytes(64))


def npz():
    file = io.BytesIO()
    np.savez(file, x=np.ones(3))
    return file.getvalue()


def copy(normkit, content):
    """The file that results from doing nothing to the array in `content`."""
    (normkit.folder / "given.npy").write_bytes(content)
    normkit.run("activation", "given.npy", activation="identity")
    return normkit.files()["output.npy"]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("code", ["<f4", ">f4", "<f8", ">f8", "<f2", ">f2"])
def test_versions_orders_and_byte_orders(normkit, random, version, order, code):
    plain = random(2, 3, 5).astype("f2" if code.endswith("2") else "f4")
    assert copy(normkit, saved(plain.astype(code, order=order), version)) == saved(plain)


@pytest.mark.parametrize("shape", [(33, 65), (2, 1000), (1000, 2), (1, 3, 40, 7, 9), (2, 3, 4, 5, 6, 7)])
@pytest.mark.parametrize("code", ["f4", "u1"])
def test_fortran_order_across_tiles(normkit, random, shape, code):
    x = (np.abs(random(*shape)) * 40).astype(code)
    assert np.array_equal(normkit.run("layer", np.asfortranarray(x)), normkit.run("layer", x))


@pytest.mark.parametrize("shape", [(0, 4, 3), (2, 4, 0)])
def test_an_empty_array(normkit, shape):
    assert normkit.run("group", np.zeros(shape, np.float32), groups=2).shape == shape


@pytest.mark.parametrize(
    ("layer", "option", "others"),
    [
        ("layer", "save_mean", {}),
        ("rms", "save_variance", {}),
        ("rms", "save_scales", {}),
        ("fuse", "save_bias", {"mean": np.ones(2), "variance": np.ones(2)}),
    ],
)
def test_what_an_empty_array_does_not_define_is_not_written(normkit, layer, option, others):
    _, message = normkit.refuse(layer, np.zeros((2, 0), np.float32), **{option: "saved.npy"}, **others)
    assert "no element from which to compute --" + option.replace("_", "-") in message


def test_an_empty_batch_has_empty_statistics(normkit):
    normkit.run("layer", np.zeros((0, 2), np.float32), save_mean="mean.npy")
    assert normkit.load("mean.npy").shape == (0,)


@pytest.mark.parametrize(
    "header",
    [
        "{'shape': (2, 3), 'fortran_order': False, 'descr': '<f4'}\n",
        '{"descr":"<f4","fortran_order":False,"shape":(2,3,),}',
        "{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L), }   \n",
    ],
)
@pytest.mark.filterwarnings("ignore:Reading `.npy`")
def test_headers_of_other_writers(normkit, random, header):
    x = random(2, 3)
    content = with_header(header, x.tobytes())
    assert np.array_equal(np.load(io.BytesIO(content)), x)
    assert copy(normkit, content) == saved(x)


def test_only_the_first_of_several_arrays_is_read_as_in_numpy(normkit, random):
    x = random(2, 3)
    assert copy(normkit, saved(x) + saved(random(4))) == saved(x)


@pytest.mark.parametrize("name", ["a b.npy", "données 日本.npy", 'it\'s; "a" $x, [1].npy', "[a,b].npy"])
def test_paths_stay_text(normkit, random, name):
    x = random(2, 3)
    wanted = normkit.run("layer", x)
    assert np.array_equal(normkit.run("layer", normkit.save(name, x), output="out " + name), wanted)


@pytest.mark.parametrize(("source", "output"), [("/dev/stdin", "/dev/stdout"), ("-", "-")])
def test_pipes(normkit, random, source, output):
    x = random(300, 100)
    arguments = normkit.arguments("layer", source, output=output)
    assert normkit.succeed(*arguments, input=saved(x)) == saved(normkit.run("layer", x))
    assert b"truncated" in normkit.call(*arguments, input=saved(x)[:-1]).stderr


def test_standard_input_is_read_from_where_it_stands(normkit, random):
    x, gamma = random(2, 3), random(3)
    (normkit.folder / "both").write_bytes(b"skipped" + saved(gamma))
    with open(normkit.folder / "both", "rb", buffering=0) as file:
        file.seek(len(b"skipped"))
        assert normkit.succeed(*normkit.arguments("layer", x, gamma="-", output="-"), stdin=file) == saved(
            normkit.run("layer", x, gamma=gamma)
        )


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("path", ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
def test_a_descriptor_is_written_where_it_stands(normkit, random, path, mode):
    wanted = saved(normkit.run("layer", random(2, 3)))
    (normkit.folder / "link").symlink_to("/dev/stdout")
    with open(normkit.folder / "log", mode, buffering=0) as log:
        log.write(b"earlier")
        result = normkit.call(*normkit.arguments("layer", "input.npy", output=path, verbose=True), stdout=log)
        log.write(b"later")
    assert (normkit.folder / "log").read_bytes() == b"earlier" + wanted + b"later"
    assert b"ran on" in result.stderr


def test_any_output_may_go_to_any_descriptor(normkit, random):
    normkit.run("layer", random(2, 3), save_mean="mean.npy")
    with open(normkit.folder / "log", "ab", buffering=0) as log:
        log.write(b"earlier")
        for path in [f"/dev/fd/{log.fileno()}", f"/proc/{os.getpid()}/fd/{log.fileno()}"]:
            arguments = normkit.arguments("layer", "input.npy", save_mean=path, verbose=True)
            assert b"ran on" in normkit.succeed(*arguments, pass_fds=[log.fileno()])
    assert normkit.files()["log"] == b"earlier" + 2 * normkit.files()["mean.npy"]


@pytest.mark.parametrize("path", ["-", "/dev/stdout"])
def test_reports_stay_out_of_a_piped_array(normkit, random, path):
    wanted = normkit.run("layer", random(2, 3))
    reports = {"verbose": True, "repeat": 1, "expect": wanted}
    result = normkit.call(*normkit.arguments("layer", "input.npy", output=path, **reports))
    assert result.stdout == saved(wanted)
    assert all(word in result.stderr for word in [b"ran on", b"speed", b"error"])


@pytest.mark.parametrize("failure", [{"save_mean": "no/mean.npy"}, {"save_mean": "."}, {"expect": np.ones((2, 3))}])
def test_a_run_that_fails_gives_a_stream_nothing(normkit, random, failure):
    result = normkit.call(*normkit.arguments("layer", random(2, 3), output="/dev/stdout", **failure))
    assert (result.returncode, result.stdout) == (1, b"")


def test_a_file_cannot_be_both_added_to_and_replaced(normkit, random):
    with open(normkit.folder / "log", "ab", buffering=0) as log:
        log.write(b"earlier")
        result = normkit.call(*normkit.arguments("layer", random(2, 3), output="-", save_mean="log"), stdout=log)
    assert b"two outputs" in result.stderr
    assert normkit.files()["log"] == b"earlier"


@pytest.mark.parametrize("output", ["expect.npy", "input.npy", "new.npy"])
def test_a_result_that_is_not_as_expected_is_not_written(normkit, random, output):
    _, message = normkit.refuse("layer", random(2, 3), output=output, save_mean="mean.npy", expect=random(2, 3))
    assert "differs from expect.npy" in message


BAD_FILES = {
    "is empty": b"",
    "not a .npy file": b"1.0,2.0,3.0\n",
    "such as an .npz": npz(),
    "object array": saved(np.array([{}, 1], dtype=object)),
    "structured array": saved(np.zeros(2, [("a", "f4")])),
    "element type is '<i8'": saved(np.arange(3, dtype="<i8")),
    "element type is '<c8'": saved(np.zeros(3, "<c8")),
    "version is 4.0": b"\x93NUMPY\x04\x00" + bytes(100),
    "truncated: its header": saved(np.ones(3))[:40],
    "truncated: its data needs 24 bytes, and 23 remain": saved(np.ones(3))[:-1],
    "truncated: its data needs 1600000000 bytes, and 64 remain": with_shape((20000, 20000)),
    "header claims to be 4294967295 bytes": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
    "too large to address": with_shape((2**40, 2**40)),
    "expected an axis length": with_shape((-1, 4)),
    "17 axes": with_shape((1,) * 17),
    "expected all of": with_header("{'descr': '<f4'}"),
    "element 1 is too large": saved(np.array([1, 1e300])),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_by_name(normkit, cause):
    (normkit.folder / "bad.npy").write_bytes(BAD_FILES[cause])
    status, message = normkit.refuse("layer", "bad.npy")
    assert status == 1
    assert "bad.npy" in message
    assert cause in message


def test_paths_that_are_not_files(normkit, random):
    assert "cannot read absent.npy: No such file" in normkit.refuse("layer", "absent.npy")[1]
    assert "cannot read .: Is a directory" in normkit.refuse("layer", ".")[1]
    assert "cannot write no/y.npy: No such file" in normkit.refuse("layer", random(2, 3), output="no/y.npy")[1]
    assert "cannot write .: Is a directory" in normkit.refuse("layer", random(2, 3), output=".")[1]


def test_writing_over_the_input_keeps_its_mode(normkit, random):
    wanted = normkit.run("layer", random(2, 3))
    (normkit.folder / "input.npy").chmod(0o640)
    assert np.array_equal(normkit.run("layer", "input.npy", output="input.npy"), wanted)
    assert (normkit.folder / "input.npy").stat().st_mode & 0o777 == 0o640


def test_a_link_is_written_through(normkit, random):
    (normkit.folder / "link.npy").symlink_to("target.npy")
    got = normkit.run("layer", random(2, 3), output="link.npy")
    assert np.array_equal(normkit.load("target.npy"), got)


def test_a_write_that_fails_halfway_leaves_the_input(normkit, random):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    _, message = normkit.refuse("layer", random(100, 100), output="input.npy", preexec_fn=limit_file_size)
    assert "cannot write input.npy: File too large" in message


def test_no_output_is_replaced_unless_all_can_be(normkit, random):
    normkit.refuse("layer", random(2, 3), output="input.npy", save_mean="no/mean.npy")
    assert "two outputs" in normkit.refuse("layer", random(2, 3), output="y.npy", save_mean="./y.npy")[1]


def test_an_interrupted_write_leaves_nothing(normkit, random):
    # The second output is a pipe that nobody opens, so the program waits with the first one unfinished.
    os.mkfifo(normkit.folder / "pipe")
    arguments = normkit.arguments("layer", random(2, 3), output="input.npy", save_mean="pipe")
    before = normkit.files()
    with subprocess.Popen([*normkit.command, *arguments], cwd=normkit.folder) as process:
        while process.poll() is None and not any(path.stat().st_size for path in normkit.folder.glob(".normkit-*")):
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert normkit.files() == before


def test_a_rename_that_fails_undoes_the_earlier_ones(normkit, random):
    # The program waits at the pipe with its files complete, while a folder takes the last one's name.
    os.mkfifo(normkit.folder / "pipe")
    x = random(2, 3)
    outputs = {"output": "input.npy", "save_sum": "new.npy", "save_mean": "taken", "save_variance": "pipe"}
    arguments = normkit.arguments("layer", x, residual_before=x, **outputs)
    before = normkit.files()
    with subprocess.Popen([*normkit.command, *arguments], cwd=normkit.folder) as process:
        while process.poll() is None and len(list(normkit.folder.glob(".normkit-*"))) < 3:
            time.sleep(0.01)
        assert process.poll() is None
        (normkit.folder / "taken").mkdir()
        (normkit.folder / "pipe").read_bytes()
    assert process.returncode == 1
    assert normkit.files() == before
