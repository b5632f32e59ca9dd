//! Builds Hexagon code with LLVM 22 and runs it under QEMU.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub const COMPILERS: [&str; 2] = ["clang-22", "clang-14"];
/// Without `:mem_noshuf` packets, whose loads QEMU 7.2 may get wrong.
pub const TARGET: &str =
    "--target=hexagon -mv66 -mhvx -O2 -ffreestanding -mllvm -slot1-store-slot0-load=false";
/// LLVM 14 cannot compile its own narrow epilogues, rewritten or not.
pub const VECTORISE: &str = "-fvectorize -mllvm -enable-epilogue-vectorization=false";

/// Runs a tool, which must succeed, and returns what it printed.
pub fn run(program: &str, arguments: &[&str], folder: &Path) -> Vec<u8> {
    try_run(program, arguments, folder)
        .unwrap_or_else(|error| panic!("{program} {arguments:?}: {error}"))
}

pub fn try_run(program: &str, arguments: &[&str], folder: &Path) -> Result<Vec<u8>, String> {
    let output = Command::new(program).args(arguments).current_dir(folder).output();
    let output = output.unwrap_or_else(|_| {
        panic!("{program} is missing: install the packages that .ci/run lists")
    });
    let said = String::from_utf8_lossy(&output.stderr).chars().take(3000).collect();
    if output.status.success() { Ok(output.stdout) } else { Err(said) }
}

/// A call of `void name(const void *in, void *out)`, or of a function in the register convention.
#[derive(Clone)]
pub struct Call {
    pub name: String,
    pub input: Vec<u8>,
    pub output_bytes: usize,
    pub in_registers: bool,
}

/// A scratch folder, and the target that its files are built for.
pub struct Workshop {
    folder: TempDir,
    version: u32,
    vector_bytes: usize,
}

impl Workshop {
    pub fn new(version: u32, vector_bytes: usize) -> Workshop {
        Workshop { folder: TempDir::new().unwrap(), version, vector_bytes }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder().join(name);
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.folder().join(name)).unwrap_or_default()
    }

    /// The exit status, standard output and standard error of a line of shell.
    pub fn shell(&self, line: &str) -> (Option<i32>, String, String) {
        let ran =
            Command::new("sh").args(["-c", line]).current_dir(self.folder()).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        (ran.status.code(), text(&ran.stdout), text(&ran.stderr))
    }

    pub fn succeed(&self, line: &str) -> String {
        let (status, out, err) = self.shell(line);
        assert_eq!((status, err.as_str()), (Some(0), ""), "{line}\n{out}");
        out
    }

    /// Runs an LLVM tool for the target.
    pub fn try_llvm(&self, tool: &str, arguments: &[&str]) -> Result<Vec<u8>, String> {
        let Workshop { version, vector_bytes, .. } = self;
        let target = match tool {
            "clang-22" => format!(
                "--target=hexagon -mv{version} -mhvx -mhvx-length={vector_bytes}b -O2 -ffreestanding -Wall -Wextra -Werror"
            ),
            _ => {
                let triple = if tool == "llc-22" { "-O2 --mtriple" } else { "--triple" };
                format!(
                    "{triple}=hexagon --mcpu=hexagonv{version} --mattr=+hvxv{version},+hvx-length{vector_bytes}b"
                )
            }
        };
        try_run(tool, &[&target.split(' ').collect::<Vec<_>>(), arguments].concat(), self.folder())
    }

    pub fn llvm(&self, tool: &str, arguments: &[&str]) -> String {
        let printed = self
            .try_llvm(tool, arguments)
            .unwrap_or_else(|error| panic!("{tool} {arguments:?}: {error}"));
        String::from_utf8(printed).unwrap()
    }

    /// Writes a `.s`, `.ll`, `.c` or `.cpp` file, builds it, and returns the object's name.
    pub fn build(&self, name: &str, text: &str) -> String {
        self.write(name, text);
        let object = format!("{name}.o");
        let (tool, flag) = match name.rsplit('.').next() {
            Some("s") => ("llvm-mc-22", "--filetype=obj"),
            Some("ll") => ("llc-22", "--filetype=obj"),
            _ => ("clang-22", "-c"),
        };
        self.llvm(tool, &[flag, name, "-o", &object]);
        object
    }

    /// Makes each call, with garbage in the registers and around its output, and returns the outputs.
    pub fn call(&self, objects: &[&str], calls: &[Call]) -> Vec<Vec<u8>> {
        const GUARD: usize = 128;
        let (mut inputs, mut outputs, mut code) = (Vec::new(), 0, String::new());
        for Call { name, input, output_bytes, in_registers } in calls {
            writeln!(
                code,
                "call .Ldirty\nr0 = ##.Linputs+{}\nr1 = ##.Loutputs+{outputs}\nr16 = r1",
                inputs.len()
            )
            .unwrap();
            let in_registers = |bytes: usize| 0..if *in_registers { bytes / 128 } else { 0 };
            in_registers(input.len())
                .for_each(|register| writeln!(code, "v{register} = vmem(r0++#1)").unwrap());
            writeln!(code, "call {name}").unwrap();
            in_registers(*output_bytes)
                .for_each(|register| writeln!(code, "vmem(r16++#1) = v{register}").unwrap());
            inputs.extend(input);
            inputs.resize(inputs.len().next_multiple_of(128), 0);
            outputs += output_bytes.next_multiple_of(128) + GUARD;
        }
        let mut dirty = String::from("r0 = ##.Lnoise\nr1 = ##0x01010101\n");
        (0..32).for_each(|register| writeln!(dirty, "v{register} = vmem(r0++#1)").unwrap());
        (0..4).for_each(|register| writeln!(dirty, "q{register} = vand(v{register},r1)").unwrap());
        (2..16).for_each(|register| {
            writeln!(dirty, "r{register} = ##{}", 0x1234_5671 + register).unwrap()
        });
        self.write("inputs.bin", inputs);
        self.write("noise.bin", random_bytes(0, 32 * 128));
        let driver = format!(
            ".globl _start\n_start:\n{code}\
             r0 = #1\nr1 = ##.Loutputs\nr2 = ##{outputs}\nr6 = #64\ntrap0(#1)\nr0 = #0\nr6 = #93\ntrap0(#1)\n\
             .Ldirty:\n{dirty}jumpr r31\n.data\n.p2align 7\n.Lnoise: .incbin \"noise.bin\"\n\
             .Linputs: .incbin \"inputs.bin\"\n.Loutputs: .fill {outputs},1,0xa5\n"
        );
        let driver = self.build("driver.s", &driver);
        run("ld.lld-22", &[&[&driver, "-o", "driver"], objects].concat(), self.folder());
        let printed = run("qemu-hexagon", &["-cpu", "v67", "driver"], self.folder());
        assert_eq!(printed.len(), outputs);

        let mut rest = &printed[..];
        let output = |call: &Call| {
            let own = rest.split_off(..call.output_bytes.next_multiple_of(128) + GUARD).unwrap();
            assert!(
                own[call.output_bytes..].iter().all(|&byte| byte == 0xa5),
                "{} wrote past its output",
                call.name
            );
            own[..call.output_bytes].to_vec()
        };
        calls.iter().map(output).collect()
    }
}

pub fn random_bytes(seed: u64, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Each loop of `fixtures/loops.c`, on lengths with and without a tail.
pub fn calls_of_the_loops() -> Vec<Call> {
    let call = |(which, length): (u32, u32)| {
        let mut input = random_bytes(length.into(), 4224);
        input.splice(..8, [which, length].into_iter().flat_map(u32::to_le_bytes));
        Call { name: "run".into(), input, output_bytes: 4096, in_registers: false }
    };
    itertools::iproduct!(0..7, [0, 1, 15, 127, 128, 129, 256, 300, 511]).map(call).collect()
}
