//! The arguments.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use hvx_shuffle::internals::spellings::number_up_to;
use hvx_shuffle::internals::{EFFORTS, OBJECTIVES, Settings};

use crate::words;

const EXAMPLES: &str = "\
Examples:
  hvx-shuffle stream 'r g b -> b g r 255' -o bgra.s       a loop over whole arrays
  hvx-shuffle stream 'u v -> u, v' --strided --prefetch   the same for images in DDR
  hvx-shuffle rearrange 'h w -> w -h' --strided           a quarter turn of a whole image
  hvx-shuffle @rgb_split                                  a shuffle from the catalogue
  hvx-shuffle 0,2,u,z --elem u16                          a list; u is don't-care, z is zero
  hvx-shuffle '3*i + c for c in 0..3 for i in 0..128'     a formula
  hvx-shuffle '(p c) -> (c p), p=128, c=4' --emit c       a reshape, as a C header
  hvx-shuffle batch masks.jsonl --kernel -o shuffles.s    many masks
  hvx-shuffle rewrite in.ll -o out.ll                     the shuffles of an LLVM module
  make CC='hvx-shuffle cc clang'                          the shuffles of a whole build
  hvx-shuffle explain @rgb_split --svg split.svg          what was tried, and what each step does
  hvx-shuffle decode vdeal -4                             the mask that an instruction performs";

const PATTERN_HELP: &str = "A pattern in the notation of einops, or @NAME from the catalogue";

/// Finds the cheapest Hexagon HVX instruction sequence for a constant shuffle mask.
#[derive(Parser)]
#[command(name = "hvx-shuffle", version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(subcommand_negates_reqs = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub mask: MaskSource,
    #[command(flatten)]
    pub header: Header,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Gives a function that converts whole arrays or images, of any size and at any address
    Stream {
        #[command(flatten)]
        mask: MaskSource,
        #[command(flatten)]
        memory: Memory,
        #[command(flatten)]
        header: Header,
    },
    /// Gives a function that rearranges a whole tensor, from a pattern such as 'n p c -> n c p'
    #[command(mut_arg("words", |words| words.value_name("PATTERN").help(PATTERN_HELP)))]
    Rearrange {
        #[command(flatten)]
        pattern: MaskSource,
        #[command(flatten)]
        padding: Padding,
        #[command(flatten)]
        memory: Memory,
        #[command(flatten)]
        header: Header,
    },
    /// Solves each line of a JSON Lines file, and prints the results in order
    Batch {
        /// The file, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        header: Header,
    },
    /// Speeds up the shuffles and layout loops of a textual LLVM module
    Rewrite {
        /// The .ll file, or - for standard input
        file: PathBuf,
        /// Do not report what was replaced
        #[arg(long, short)]
        quiet: bool,
        #[command(flatten)]
        rewriting: Rewriting,
    },
    /// Runs clang, and speeds up the shuffles and layout loops of what it compiles for HVX: CC='hvx-shuffle cc clang'
    Cc {
        /// Say for each file what was done, or why nothing was
        #[arg(long, short)]
        verbose: bool,
        /// Add the same to the end of this file, which a parallel build may share
        #[arg(long, value_name = "FILE")]
        report: Option<PathBuf>,
        #[command(flatten)]
        rewriting: Rewriting,
        /// The compiler, and its arguments
        #[arg(
            value_name = "COMPILER",
            required = true,
            trailing_var_arg = true,
            allow_hyphen_values = true
        )]
        command: Vec<OsString>,
    },
    /// Shows what each strategy found and the lanes after each step, or a tensor's tile and loops
    Explain {
        #[command(flatten)]
        mask: MaskSource,
        /// Also draw the steps into this file
        #[arg(long, value_name = "FILE")]
        svg: Option<PathBuf>,
        /// Read the text as `rearrange` does, though it could be a mask or a conversion
        #[arg(long)]
        tensor: bool,
        #[command(flatten)]
        inside: Inside,
        #[command(flatten)]
        padding: Padding,
        #[command(flatten)]
        memory: Memory,
    },
    /// Prints the mask that a chain of instructions performs
    Decode {
        /// Instructions, applied in turn, each with its control if it has one. A control is text, the
        /// name of a file, or - for standard input; [N] after it picks one table of several
        #[arg(value_name = "INSTRUCTION CONTROL", required = true)]
        steps: Vec<String>,
    },
    /// Lists the catalogue of real shuffles
    List,
    /// Prints a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct MaskSource {
    /// A list of lanes, a formula, a reshape, a conversion, or @NAME from the catalogue
    #[arg(value_name = "MASK")]
    pub words: Vec<String>,
    /// Read the mask from a file; - is standard input
    #[arg(long, value_name = "PATH")]
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Rewriting {
    /// Leave this function alone; NAME* stands for all that start so. May be repeated
    #[arg(long, value_name = "NAME")]
    skip: Vec<String>,
    /// Leave loops alone, and replace only shuffles
    #[arg(long)]
    no_lift: bool,
}

#[derive(Args)]
pub struct Inside {
    /// Show the statements of the stream's or the tensor's function, before registers
    #[arg(long)]
    pub func: bool,
    /// Show the packets of each of its innermost loops, and the unit that limits them
    #[arg(long)]
    pub schedule: bool,
    /// Show what a tensor's call takes with these sizes: 96,96,3 or h=96,w=96,c=3
    #[arg(long, value_name = "SIZES")]
    pub sizes: Option<String>,
}

#[derive(Args)]
pub struct Header {
    /// Also write a C header with the prototype into this file
    #[arg(long, value_name = "FILE")]
    pub header: Option<PathBuf>,
}

#[derive(Args)]
pub struct Padding {
    /// In a bracket of fixed axes and one argument, that argument is the bracket's true length. Past it an input reads as VALUE, or with =any as a last argument [default: 0]
    #[arg(long, value_name = "VALUE", num_args = 0..=1, require_equals = true, default_missing_value = "0", value_parser = setting("pad_value"))]
    pad: Option<String>,
}

#[derive(Args)]
pub struct Memory {
    /// Promise that all pointers and strides are multiples of a vector; or =in or =out, those of one side
    #[arg(long, value_name = "SIDE", num_args = 0..=1, require_equals = true, default_missing_value = "both", value_parser = setting("aligned"))]
    aligned: Option<String>,
    /// Prefetch the inputs into L2, so many bytes ahead: 1024 to 32768 [default: 8192]
    #[arg(long, value_name = "BYTES", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = distance)]
    prefetch: Option<String>,
}

/// Checks a value as the library's option with this name, and keeps its text.
fn setting(name: &'static str) -> impl TypedValueParser<Value = String> {
    move |value: &str| Settings::default().with(name, value).map(|_| value.to_owned())
}

/// To the library, 0 and 1 are off and on.
fn distance(value: &str) -> Result<String, String> {
    match value.trim() {
        "0" | "1" => {
            Err("allowed are 1024 to 32768 bytes; for no prefetch, leave the option out".into())
        }
        _ => Settings::default().with("prefetch", value).map(|_| value.to_owned()),
    }
}

fn words_of<T>(choices: &'static [(&'static str, T)]) -> PossibleValuesParser {
    choices.iter().map(|choice| choice.0).into()
}

#[derive(Args)]
pub struct Flags {
    /// Element size: 1, 2, 4 or 8, or a type such as u8, i16 or f32; for a tensor, any bytes or a conversion too [default: 1]
    #[arg(long, global = true, value_name = "SIZE", value_parser = setting("elem"))]
    elem: Option<String>,
    /// Input vectors, 1 to 256 [default: as many as the mask reaches]
    #[arg(long, global = true, value_name = "N", value_parser = setting("inputs"))]
    inputs: Option<String>,
    /// An index that stands for zero in the mask, such as 0x80
    #[arg(long, global = true, value_name = "N", value_parser = setting("zero"))]
    zero: Option<String>,
    /// Bytes in a vector: 128 or 64 [default: 128]
    #[arg(long, global = true, value_name = "BYTES", value_parser = setting("hvx"))]
    hvx: Option<String>,
    /// v60 to v81 [default: v66, or v65 for 64 bytes]
    #[arg(long, global = true, value_parser = setting("arch"))]
    arch: Option<String>,
    /// What to minimise: ops, cycles, packets or bytes [default: loop]
    #[arg(long, global = true, ignore_case = true, value_parser = words_of(&OBJECTIVES))]
    objective: Option<String>,
    /// How hard to search [default: default]
    #[arg(long, global = true, ignore_case = true, value_parser = words_of(&EFFORTS))]
    effort: Option<String>,
    /// What to print
    #[arg(long, global = true, ignore_case = true, default_value = "asm")]
    pub emit: Emit,
    /// Give void NAME(const void *in, void *out), which works at any size
    #[arg(long, global = true)]
    pub kernel: bool,
    /// Take strides after each pointer: for the rows of a stream, the dimensions of a tensor, or the vectors of a kernel
    #[arg(long, global = true)]
    pub strided: bool,
    /// The function's name [default: shuffle, or the catalogue's name]
    #[arg(long, global = true)]
    pub name: Option<String>,
    /// Threads [default: one for each core]
    #[arg(long, short, global = true, value_name = "N", value_parser = number_up_to::<256>)]
    pub jobs: Option<usize>,
    /// Write to this file, whole or not at all
    #[arg(long, short, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// All that the command line says of the library's options.
    #[arg(skip)]
    pub settings: Settings,
    #[arg(skip)]
    pub is_a_tensor: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    /// Packetised Hexagon assembly
    Asm,
    /// A header of Q6_ intrinsics, for C and C++
    C,
    /// An LLVM module of HVX intrinsics
    Llvm,
    /// The request, cost and steps, on one line
    Json,
}

impl Cli {
    pub fn from_process() -> Cli {
        let arguments: Vec<OsString> = std::env::args_os().collect();
        let mut command = words::without_idle_options(Cli::command(), &arguments);
        let matches = command.try_get_matches_from_mut(words::prepared(&arguments));
        let matches = matches.unwrap_or_else(|error| error.exit());
        let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if let Some(message) = words::stray(&matches) {
            command.error(ErrorKind::UnknownArgument, message).exit();
        }
        crate::warn("", &words::idle_options(&matches));
        // A compiler's arguments come last, and go to it as they were.
        if let Some(Command::Cc { command, .. }) = &mut cli.command {
            *command = arguments[arguments.len() - command.len()..].to_vec();
        }
        cli.flags.settings = cli.settings();
        cli.flags.is_a_tensor = matches!(cli.command, Some(Command::Explain { tensor: true, .. }));
        cli
    }

    /// Each value has been checked by itself.
    fn settings(&self) -> Settings {
        let Flags { elem, inputs, zero, hvx, arch, objective, effort, .. } = &self.flags;
        let shared = [
            ("elem", elem),
            ("inputs", inputs),
            ("zero", zero),
            ("hvx", hvx),
            ("arch", arch),
            ("objective", objective),
            ("effort", effort),
        ];
        let mut given: Vec<(&str, Option<&str>)> =
            shared.map(|(name, value)| (name, value.as_deref())).into();
        given.push(("convention", Some(if self.flags.kernel { "kernel" } else { "registers" })));
        given.push(("strided", self.flags.strided.then_some("true")));
        given.push(("parallel", (self.flags.jobs == Some(1)).then_some("false")));
        let mut settings = Settings::default();
        if let Some(Command::Rearrange { padding, .. } | Command::Explain { padding, .. }) =
            &self.command
        {
            given.push(("pad_value", padding.pad.as_deref()));
        }
        match &self.command {
            Some(
                Command::Stream { memory, .. }
                | Command::Rearrange { memory, .. }
                | Command::Explain { memory, .. },
            ) => {
                given.extend([
                    ("aligned", memory.aligned.as_deref()),
                    ("prefetch", memory.prefetch.as_deref()),
                ]);
            }
            // A function's name may have any character, so it is not read as a list.
            Some(Command::Rewrite { rewriting, .. } | Command::Cc { rewriting, .. }) => {
                settings.options = rewriting
                    .skip
                    .iter()
                    .fold(settings.options, |options, name| options.skip_function(name));
                given.push(("lift", rewriting.no_lift.then_some("false")));
            }
            _ => {}
        }
        let given = given.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.fold(settings, |settings, (name, value)| {
            settings.clone().with(name, value).unwrap_or(settings)
        })
    }
}
