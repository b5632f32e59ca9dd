import itertools
import re
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from hvx_shuffle import rewrite, select, stream

BINDING = Path(__file__).parent.parent
SPLIT = np.arange(384).reshape(128, 3).T
MODULE = """define <32 x float> @f(<32 x float> %a) "target-features"="+hvxv66,+hvx-length128b" {
  %r = shufflevector <32 x float> %a, <32 x float> poison, <32 x i32> splat (i32 7)
  ret <32 x float> %r
}"""


def test_a_window_is_one_instruction():
    program = select(range(5, 133))
    assert (program.cost.ops, program.lower_bound, program.is_minimal) == (1, 1, True)
    assert program.run(bytes(range(256))) == bytes(range(5, 133))
    assert repr(program.cost).startswith("Cost(ops=1, cycles=1,")


@pytest.mark.parametrize(
    "mask",
    [
        SPLIT.tolist(),
        SPLIT.ravel().astype(np.uint16),
        np.asfortranarray(SPLIT),
        [range(c, 384, 3) for c in range(3)],
        "(p c) -> (c p), p=128, c=3",
        "r g b -> r, g, b",
        "@rgb_split",
        "\ufeff@RGB_split\r\n",
        "\ufeffr g b -> r, g, b\r\n",
    ],
)
def test_every_spelling_of_a_mask_is_the_same(mask):
    assert select(mask) == select(SPLIT)


def test_a_program_runs_as_numpy_indexes():
    random = np.random.default_rng(1)
    mask, data = random.integers(0, 192, 128), random.integers(0, 2**16, (3, 64), dtype="<u2")
    program = select(mask, elem=data.dtype, inputs=3)
    assert program == select(mask, elem=np.uint16, inputs=3)
    assert program.run(data) == data.ravel()[mask].tobytes()
    assert program.run(data[::-1]) == data[::-1].ravel()[mask].tobytes()
    with pytest.raises(ValueError, match="the input has 2 bytes; the mask takes 384"):
        program.run(b"ab")


def test_lanes_that_are_no_index():
    program = select([1, -1, None, "z", "fill(7)", -2], zero=-2)
    assert program == select("1 u u z fill(7) z")
    assert program.run(bytes(range(100, 228)))[3:6] == bytes([0, 7, 0])


def test_bit_fields():
    assert select("a:4 b:4 -> a:s8 b:s8").run(b"\xf3" * 128)[:2] == b"\x03\xff"


def test_steps_are_data():
    program = select(range(0, 256, 2), instructions=["vpackeb"])
    [step] = program.steps
    assert (step.name, step.type, step.is_setup) == ("vpackeb", "vector", False)
    assert step.c_intrinsic == "Q6_Vb_vpacke_VhVh"
    assert step.llvm_intrinsic == "llvm.hexagon.V6.vpackeb.128B"
    assert [(one.kind, one.value) for one in step.operands] == [("input", 1), ("input", 0)]
    assert [(one.kind, one.value) for one in program.outputs] == [("step", 0)]
    operands = [one for step in select(SPLIT).steps for one in step.operands]
    assert {len(one.value) for one in operands if one.kind == "table"} == {128}
    assert {one.type for one in operands} == {"vector", "pair", "predicate", "scalar"}


def test_every_language_and_the_picture():
    program = select(SPLIT, convention="strided", arch="v73")
    assert "void split(const void *in, ptrdiff_t in_stride" in program.assembly("split")
    assert "split_apply" in program.c_header("split")
    assert "hexagonv73" in program.llvm_ir()
    assert ElementTree.fromstring(program._repr_svg_()).tag.endswith("svg")
    assert "<b>" in "".join(ElementTree.fromstring(program.svg("<b>")).itertext())
    assert select(np.arange(128 * 256).reshape(128, 256).T)._repr_svg_() is None


def test_streams():
    loop = stream("r g b -> b g r 255", aligned=True)
    assert (loop.cycles, loop.floor, loop.unaligned_cycles, loop.block_records) == (4, 4, None, 128)
    assert loop.block.run(bytes([1, 2, 3]) * 128) == bytes([3, 2, 1, 255]) * 128
    for text in [loop.assembly("bgra"), loop.c_header("bgra"), loop.c_source("bgra")]:
        assert "void bgra(const void *in, void *out, size_t records)" in text
    assert "@bgra(" in loop.llvm_ir("bgra")
    assert "void block(const void *in, void *out)" in loop.block.assembly("block")
    with pytest.warns(UserWarning, match="384 bytes in and 384 out"):
        assert stream(SPLIT).block.inputs == 3


def test_images():
    rows = stream("u v -> u, v", strided=True, prefetch=4096, aligned="out")
    assert "out1_stride, size_t width, size_t height);" in rows.c_header()
    assert "output pointers and strides aligned" in rows.c_header()
    assert "prefetches its inputs" in rows.c_header()
    assert rows.row_cycles > 0
    assert stream("u v -> u, v").row_cycles is None


def test_rewriting():
    rewritten = rewrite(MODULE)
    assert "shufflevector" not in rewritten.module
    assert [(one.name, one.replaced, one.left) for one in rewritten.functions] == [("f", 1, [])]
    skipped = rewrite(MODULE, skip=["g", "f"])
    assert (skipped.module, skipped.replaced, skipped.left) == (MODULE, 0, 1)


def test_lifting():
    loop = """
    define void @f(ptr %s, ptr %d, i32 %n) {
    entry:
      br label %loop
    loop:
      %i = phi i32 [ 0, %entry ], [ %next, %loop ]
      %from = getelementptr i32, ptr %s, i32 %i
      %x = load i8, ptr %from
      %to = getelementptr i8, ptr %d, i32 %i
      store i8 %x, ptr %to
      %next = add i32 %i, 1
      %more = icmp ne i32 %next, %n
      br i1 %more, label %loop, label %exit
    exit:
      ret void
    }"""
    assert rewrite(loop, hvx=128).functions[0].lifted == ["a _:24 -> a"]
    assert (rewrite(loop, hvx=128).lifted, rewrite(loop, hvx=128, lift=False).lifted) == (1, 0)


def holds_itself():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: select("0, 1O"), "line 1, column 4"),
        (lambda: select([0, 128], inputs=1), "lane 1 is 128; with 1 input vector"),
        (lambda: select([0, -2]), "lane 1 is -2"),
        (lambda: select([0, 2**70]), "lane 1 is 1180591620717411303424"),
        (lambda: select([0, 1.0]), "lane 1 is 1.0"),
        (lambda: select([0, "1 2"]), "lane 1 is '1 2'"),
        (lambda: select([True, False]), "lane 0 is True"),
        (lambda: select(np.array([True, False])), "lane 0 is np.True_"),
        (lambda: select({1, 2}), "it must be text, a sequence or an array"),
        (lambda: select(5), "the mask is 5"),
        (lambda: select([]), "the mask is empty"),
        (lambda: select(holds_itself()), "lane 0 is [[...]]"),
        (lambda: select(itertools.repeat(0)), "past the limit of 256 output vectors"),
        (lambda: select("@rgb_spilt"), "did you mean @rgb_split"),
        (lambda: select([0], elem=3), "allowed are 1, 2, 4 and 8"),
        (lambda: select([0], elem=float), "allowed are 1, 2, 4 and 8"),
        (lambda: select([0], efort="max"), "no such option"),
        (lambda: select([0]).assembly("r7"), "is a Hexagon register"),
        (lambda: stream("r g -> x"), "`x`"),
        (lambda: rewrite("define void @f() {"), "line 1"),
    ],
)
def test_bad_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        call()


def test_a_slip_warns():
    with pytest.warns(UserWarning, match="lane 0 comes to -1"):
        select("i - 1 for i in 0..128")


@pytest.mark.filterwarnings("ignore:this is a mask")
@pytest.mark.parametrize("solve", [select, stream])
def test_solving_releases_the_gil(solve):
    mask, resumed = np.random.default_rng(1).permutation(128 * 16).tolist(), threading.Event()
    was_resumed = []

    def work():
        # On a busy machine the other thread may miss a chance, but not all of them.
        for _ in range(200):
            solve(mask, parallel=False)
            if resumed.is_set():
                break
        was_resumed.append(resumed.is_set())

    # With no switches by the clock, this thread runs again only when the other lets go.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        resumed.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert was_resumed == [True]


def test_the_manual_runs():
    page = (BINDING.parent.parent / "docs/bindings.md").read_text()
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    subprocess.run([sys.executable, "-c", example], check=True)


def test_the_halide_example_is_right_and_gains():
    example = [sys.executable, BINDING / "example/halide_pipeline.py"]
    printed = subprocess.run(example, check=True, stdout=subprocess.PIPE, text=True).stdout
    before, after = map(int, re.findall(r"right, in (\d+) packets", printed))
    assert after < before


def test_a_formula_takes_its_arguments_as_further_vectors():
    darken = stream("x -> y, y = max(x - k, 0), k = u8")
    assert "size_t records, int k);" in darken.c_header("darken")
    data = bytes(range(128)) * (darken.block_records // 128)
    darker = darken.block.run(data + bytes([20, 0, 0, 0]) * 32)
    assert darker == bytes(max(x - 20, 0) for x in data)


def test_only_c_calls_a_function_of_the_callers():
    own = stream("x -> y, y = curve(x), curve = extern u8(u8)")
    assert "HVX_Vector curve(HVX_Vector)" in own.c_source()
    assert "curve" in [step.c_intrinsic for step in own.block.steps]
    with pytest.raises(ValueError, match="only C can call"):
        own.assembly()
