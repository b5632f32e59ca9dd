"""A Halide pipeline through `rewrite` and llc, run under QEMU before and after.

It needs `pip install halide`, and Debian's llvm-22, clang-22, lld-22 and qemu-user.
"""

import subprocess
import tempfile
from pathlib import Path

import halide as hl
import numpy as np

import hvx_shuffle

PIXELS = 4096
TARGET = "hexagon-32-noos-hvx-hvx_v66-no_runtime-no_asserts-no_bounds_query"
LLC = ["llc-22", "-O2", "-mcpu=hexagonv66", "-mattr=+hvxv66,+hvx-length128b", "--filetype=obj"]
CLANG = ["clang-22", "--target=hexagon", "-mv66", "-O1", "-ffreestanding", f"-DPIXELS={PIXELS}"]


def pipeline_ir(folder: Path) -> str:
    """Packed RGB to brighter, opaque BGRA."""
    rgb = hl.ImageParam(hl.UInt(8), 1, "rgb")
    channel, x, brighten = hl.Var("channel"), hl.Var("x"), hl.Func("brighten")
    colours = [hl.u8(hl.min(hl.u16(rgb[3 * x + c]) + 40, 255)) for c in (2, 1, 0)]
    brighten[channel, x] = hl.mux(channel, [*colours, hl.u8(255)])
    brighten.bound(channel, 0, 4).unroll(channel).vectorize(x, 128, hl.TailStrategy.RoundUp)
    brighten.output_buffer().dim(0).set_bounds(0, 4).dim(1).set_stride(4)
    path = folder / "brighten.ll"
    brighten.compile_to_llvm_assembly(str(path), [rgb], "brighten", hl.Target(TARGET))
    return path.read_text()


def run_on_hexagon(module: str, rgb: bytes, folder: Path) -> tuple[bytes, int]:
    """The pipeline's output, and the packets that QEMU executed."""
    (folder / "module.ll").write_text(module)
    trace = ["-singlestep", "-d", "exec,nochain", "-D", "trace"]
    for command in [
        [*LLC, "--function-sections", "module.ll", "-o", "module.o"],
        [*CLANG, "-c", str(Path(__file__).resolve().with_name("driver.c"))],
        ["ld.lld-22", "--gc-sections", "driver.o", "module.o", "-o", "driver"],
        ["qemu-hexagon", "-cpu", "v67", *trace, "driver"],
    ]:
        done = subprocess.run(command, cwd=folder, input=rgb, stdout=subprocess.PIPE, check=True)
    return done.stdout, len((folder / "trace").read_text().splitlines())


def main() -> None:
    rgb = np.random.default_rng(1).integers(0, 256, (PIXELS, 3), dtype=np.uint8)
    expected = np.full((PIXELS, 4), 255, dtype=np.uint8)
    expected[:, :3] = np.minimum(rgb[:, ::-1], 215) + 40

    with tempfile.TemporaryDirectory() as folder:
        before = pipeline_ir(Path(folder))
        rewritten = hvx_shuffle.rewrite(before)
        print(rewritten.summary)
        for name, module in [("before", before), ("after", rewritten.module)]:
            output, packets = run_on_hexagon(module, rgb.tobytes(), Path(folder))
            if output != expected.tobytes():
                raise SystemExit(f"{name}: the image is wrong")
            print(f"{name}: right, in {packets} packets")


if __name__ == "__main__":
    main()
