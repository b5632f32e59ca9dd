//! Why a loop is left as it is.

use crate::readers::ir::Foreign;

pub type Attempt<T> = Result<T, Obstacle>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    // Of its function, or of the compiler.
    Function(&'static str),
    Pragma,
    Vectorised,
    Unrolled,
    // Of its shape.
    Foreign(Foreign),
    Edges,
    LeavesEarly,
    NoCount,
    SeveralLoops,
    StoresSometimes,
    LoadsSometimes,
    TooLong,
    // Of its values.
    Carried,
    CounterInData,
    Reloads,
    Divides,
    Wide,
    Arguments,
    Table,
    Gathers,
    LeavesAValue,
    // Of its arrays.
    NoOutput,
    NoInput,
    Scatters,
    StoresAgain,
    Strides,
    Directions,
    Gaps,
    Arrays,
    Overlap,
    // Of its worth.
    Short,
    NoFunction,
    NoGain,
    AtTheFloor,
}

impl Obstacle {
    pub fn words(self) -> &'static str {
        match self {
            Obstacle::Function(words) => words,
            Obstacle::Pragma => "a pragma keeps it scalar",
            Obstacle::Vectorised => {
                "it is vectorised already, or is what a vector loop or a call leaves over"
            }
            Obstacle::Unrolled => "the compiler unrolls it whole",
            Obstacle::Foreign(Foreign::Volatile) => "it has a volatile or atomic access",
            Obstacle::Foreign(Foreign::Vectors) => "it works on vectors already",
            Obstacle::Foreign(Foreign::Floats) => "it has arithmetic on floats",
            Obstacle::Foreign(Foreign::Call) => "it calls a function",
            Obstacle::Foreign(Foreign::Other) => {
                "it has a switch, or another instruction that is no arithmetic on up to 64 bits"
            }
            Obstacle::Edges => "there are several ways into it, or back to its start",
            Obstacle::LeavesEarly => "it may leave before the end of a trip",
            Obstacle::NoCount => {
                "its count, or that of a loop within it, is not known when it starts"
            }
            Obstacle::SeveralLoops => {
                "it holds loops of different counts, or one that only some trips enter"
            }
            Obstacle::StoresSometimes => "only some trips make one of its stores",
            Obstacle::LoadsSometimes => "only some trips make one of its loads",
            Obstacle::TooLong => "a trip is past the limit on operations",
            Obstacle::Carried => "it carries a value from trip to trip",
            Obstacle::CounterInData => "what it stores depends on its counter",
            Obstacle::Reloads => "it loads what it may have stored",
            Obstacle::Divides => "it divides by a variable",
            Obstacle::Wide => {
                "its arithmetic may need more than 64 bits, or an argument of more than 32"
            }
            Obstacle::Arguments => "it needs more than 16 arguments and tables",
            Obstacle::Table => {
                "an index may reach past 4,096 entries, or past a page of a table whose size is not known"
            }
            Obstacle::Gathers => {
                "it loads from an address that is neither a record's nor a table's"
            }
            Obstacle::LeavesAValue => {
                "a value that it leaves behind cannot be worked out without it"
            }
            Obstacle::NoOutput => "it stores nothing",
            Obstacle::NoInput => "what it stores comes from no array",
            Obstacle::Scatters => "it stores to an address that is no sum of its counters",
            Obstacle::StoresAgain => {
                "it stores to one place in several trips, or outside its inner loop"
            }
            Obstacle::Strides => "the records of an array do not follow each other along any loop",
            Obstacle::Directions => "its inputs, or its outputs, run different ways",
            Obstacle::Gaps => "it leaves gaps in an output, and changes the order of records too",
            Obstacle::Arrays => "it has more than 12 arrays, or records too large for a block",
            Obstacle::Overlap => "its arrays overlap, in every call that was tried",
            Obstacle::Short => "it is too short for a call to pay",
            Obstacle::NoFunction => "the options leave no function for it",
            Obstacle::NoGain => "a function for it would gain too little",
            Obstacle::AtTheFloor => {
                "its arrays are aligned, and LLVM's own vector loop is as quick"
            }
        }
    }
}
