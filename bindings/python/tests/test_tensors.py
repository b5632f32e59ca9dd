import subprocess

import einops
import numpy as np
import pytest

from hvx_shuffle import rearrange

# It calls f on the bytes of a file, and prints the output.
DRIVER = """
.globl _start
_start: r0 = ##input
r1 = ##output
{sizes}
call f
r0 = #1
r1 = ##output
r2 = ##{length}
r6 = #64
trap0(#1)
r0 = #0
r6 = #93
trap0(#1)
.data
.p2align 3
input: .incbin "input.bin"
.p2align 3
output: .zero {length}
"""


def under_qemu(function, data, sizes, length, folder):
    arguments = "\n".join(f"r{2 + at} = ##{size}" for at, size in enumerate(sizes))
    driver = DRIVER.format(sizes=arguments, length=length)
    (folder / "input.bin").write_bytes(data)
    (folder / "f.s").write_text(function.assembly("f") + ".text" + driver)
    for command in (
        "llvm-mc-22 -triple=hexagon -mcpu=hexagonv66 -mattr=+hvxv66 -filetype=obj f.s -o f.o",
        "ld.lld-22 f.o -o f",
    ):
        subprocess.run(command.split(), cwd=folder, check=True)
    return subprocess.check_output(["qemu-hexagon", "-cpu", "v67", "f"], cwd=folder)


@pytest.mark.parametrize(
    ("axes", "fixed", "shape", "sizes", "dtype"),
    [
        ("h w -> w h", {}, (37, 70), (37, 70), np.uint32),
        ("n h w c -> n c h w", {"c": 3}, (2, 9, 31, 3), (2, 9, 31), np.uint8),
        ("(h a) (w b) c -> h w (a b c)", {"a": 2, "b": 2, "c": 3}, (6, 150, 3), (3, 75), np.uint8),
        ("(c a b) h w -> c (h a) (w b)", {"a": 2, "b": 2}, (12, 5, 70), (3, 5, 70), np.uint16),
        ("s 1 n d -> n () s d", {"d": 24}, (7, 1, 5, 24), (7, 5), np.uint64),
        ("... h w c -> ... w h c", {}, (2, 3, 11, 40, 5), (6, 11, 40, 5), np.uint8),
        ("h w -> (h 2) (w r)", {"r": 3}, (5, 200), (5, 200), np.uint16),
    ],
)
def test_the_function_does_what_einops_does(axes, fixed, shape, sizes, dtype, tmp_path):
    tensor = np.random.default_rng(1).integers(np.iinfo(dtype).max, size=shape, dtype=dtype)
    operation = einops.repeat if "r" in fixed else einops.rearrange
    data, wanted = tensor.tobytes(), operation(tensor, axes, **fixed).tobytes()
    text = ", ".join([axes, *(f"{axis}={size}" for axis, size in fixed.items())])
    function = rearrange(text, elem=dtype)
    assert function.apply(data, *sizes) == wanted
    assert under_qemu(function, data, sizes, len(wanted), tmp_path) == wanted


def test_padding_and_reversal_are_numpy_s(tmp_path):
    weights = np.random.default_rng(1).integers(1, 256, size=(70, 9), dtype=np.uint8)
    padded = np.pad(weights, ((0, 26), (0, 3)))
    wanted = einops.rearrange(padded, "(m n) (j k) -> m j n k", n=32, k=4)[::-1].tobytes()
    function = rearrange("(m n) (j k) -> -m j n k, n=32, k=4", pad=True)
    assert (function.arguments, function.floor) == (["m", "j"], 32)
    assert under_qemu(function, weights.tobytes(), weights.shape, len(wanted), tmp_path) == wanted


@pytest.mark.parametrize(("value", "more"), [(-128, ()), ("any", (128,))])
def test_padding_has_a_value_and_a_length(value, more, tmp_path):
    pixels = np.random.default_rng(1).integers(128, size=(21, 80), dtype=np.uint8)
    padded = np.pad(pixels, ((0, 0), (0, 16)), constant_values=128)
    wanted = einops.rearrange(padded, "w (d c) -> d w c", c=32).tobytes()
    function = rearrange("w (d c) -> d w c, c=32, (d c)=80", pad_value=value)
    assert function.apply(pixels.tobytes(), 21, *more) == wanted
    assert under_qemu(function, pixels.tobytes(), (21, *more), len(wanted), tmp_path) == wanted


def test_a_call_has_a_cost():
    function = rearrange("p c -> c p, c=2", aligned=True)
    cycles, floor, version = function.cost_of_a_call(12_800)
    assert floor == 200 < cycles < 240
    assert "128 of p" in version
    small = rearrange("p c -> c p, c=2", objective="size")
    assert 0 < small.code_bytes < rearrange("p c -> c p, c=2").code_bytes


def test_an_element_may_be_a_conversion(tmp_path):
    image = np.random.default_rng(1).integers(256, size=(5, 200, 3), dtype=np.uint8)
    wanted = np.pad(image[:, ::-1, ::-1], ((0, 0), (0, 0), (0, 1)), constant_values=255).tobytes()
    function = rearrange("h w -> h -w", elem="r g b -> b g r 255")
    assert function.apply(image.tobytes(), 5, 200) == wanted
    assert under_qemu(function, image.tobytes(), (5, 200), len(wanted), tmp_path) == wanted


def test_a_bad_pattern_names_its_axis():
    with pytest.raises(ValueError, match="`h` is only on the left"):
        rearrange("h w -> w")
