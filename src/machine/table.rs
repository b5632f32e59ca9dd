//! The instruction table. Operands are in the order of the C and LLVM intrinsics.

use super::Class;

/// What an operand or result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Vector,
    Pair,
    Predicate,
    /// Any scalar register.
    Scalar,
    /// One of r0 to r7.
    LowScalar,
    /// A number from 0 to 7 in the instruction word.
    Immediate,
}

pub struct Spec {
    /// The LLVM intrinsic, without `llvm.hexagon.V6.` and `.128B`.
    pub name: &'static str,
    pub c_name: &'static str,
    /// `$d` stands for the result and `$0` to `$3` for the operands.
    pub assembly: &'static str,
    pub since: u32,
    pub class: Class,
    pub result: Kind,
    pub operands: &'static [Kind],
    accumulates: bool,
}

/// Whether `assembly` has `+=` or `|=`.
const fn updates(assembly: &str) -> bool {
    let mut rest = assembly.as_bytes();
    while let [first, after @ ..] = rest {
        if matches!((first, after), (b'+' | b'|', [b'=', ..])) {
            return true;
        }
        rest = after;
    }
    false
}

macro_rules! instructions {
    ($($op:ident $name:literal $c_name:literal $since:literal $class:ident
       ($($operand:ident)*) -> $result:ident $assembly:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op { $($op),* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];
        }

        static SPECS: &[Spec] = &[$(Spec {
            name: $name,
            c_name: $c_name,
            assembly: $assembly,
            since: $since,
            class: Class::$class,
            result: $result,
            operands: &[$($operand),*],
            accumulates: updates($assembly),
        }),*];
    };
}

use Kind::{Immediate as I, LowScalar as R8, Pair as W, Predicate as Q, Scalar as R, Vector as V};

instructions! {
    // Across lanes.
    Align       "valignb"     "Q6_V_valign_VVR"      60 Permute      (V V R8) -> V "$d = valign($0,$1,$2)";
    AlignImm    "valignbi"    "Q6_V_valign_VVI"      60 Permute      (V V I)  -> V "$d = valign($0,$1,$2)";
    LeftAlign   "vlalignb"    "Q6_V_vlalign_VVR"     60 Permute      (V V R8) -> V "$d = vlalign($0,$1,$2)";
    LeftAlignImm "vlalignbi"  "Q6_V_vlalign_VVI"     60 Permute      (V V I)  -> V "$d = vlalign($0,$1,$2)";
    Rotate      "vror"        "Q6_V_vror_VR"         60 Permute      (V R)    -> V "$d = vror($0,$1)";
    Delta       "vdelta"      "Q6_V_vdelta_VV"       60 Permute      (V V)    -> V "$d = vdelta($0,$1)";
    ReverseDelta "vrdelta"    "Q6_V_vrdelta_VV"      60 Permute      (V V)    -> V "$d = vrdelta($0,$1)";
    ShuffPair   "vshuffvdd"   "Q6_W_vshuff_VVR"      60 PermuteShift (V V R8) -> W "$d = vshuff($0,$1,$2)";
    DealPair    "vdealvdd"    "Q6_W_vdeal_VVR"       60 PermuteShift (V V R8) -> W "$d = vdeal($0,$1,$2)";
    ShuffB      "vshuffb"     "Q6_Vb_vshuff_Vb"      60 Permute      (V)      -> V "$d.b = vshuff($0.b)";
    ShuffH      "vshuffh"     "Q6_Vh_vshuff_Vh"      60 Permute      (V)      -> V "$d.h = vshuff($0.h)";
    DealB       "vdealb"      "Q6_Vb_vdeal_Vb"       60 Permute      (V)      -> V "$d.b = vdeal($0.b)";
    DealH       "vdealh"      "Q6_Vh_vdeal_Vh"       60 Permute      (V)      -> V "$d.h = vdeal($0.h)";
    DealEven    "vdealb4w"    "Q6_Vb_vdeale_VbVb"    60 Permute      (V V)    -> V "$d.b = vdeale($0.b,$1.b)";
    PackEvenB   "vpackeb"     "Q6_Vb_vpacke_VhVh"    60 Permute      (V V)    -> V "$d.b = vpacke($0.h,$1.h)";
    PackEvenH   "vpackeh"     "Q6_Vh_vpacke_VwVw"    60 Permute      (V V)    -> V "$d.h = vpacke($0.w,$1.w)";
    PackOddB    "vpackob"     "Q6_Vb_vpacko_VhVh"    60 Permute      (V V)    -> V "$d.b = vpacko($0.h,$1.h)";
    PackOddH    "vpackoh"     "Q6_Vh_vpacko_VwVw"    60 Permute      (V V)    -> V "$d.h = vpacko($0.w,$1.w)";
    UnpackB     "vunpackub"   "Q6_Wuh_vunpack_Vub"   60 PermuteShift (V)      -> W "$d.uh = vunpack($0.ub)";
    UnpackH     "vunpackuh"   "Q6_Wuw_vunpack_Vuh"   60 PermuteShift (V)      -> W "$d.uw = vunpack($0.uh)";

    // Table look-up: indices, then the table, then which part of it.
    Lut32       "vlutvvb"        "Q6_Vb_vlut32_VbVbR"     60 Permute      (V V R8)   -> V "$d.b = vlut32($0.b,$1.b,$2)";
    Lut32Imm    "vlutvvbi"       "Q6_Vb_vlut32_VbVbI"     62 Permute      (V V I)    -> V "$d.b = vlut32($0.b,$1.b,$2)";
    Lut32Or     "vlutvvb.oracc"  "Q6_Vb_vlut32or_VbVbVbR" 60 PermuteShift (V V V R8) -> V "$d.b |= vlut32($1.b,$2.b,$3)";
    Lut32OrImm  "vlutvvb.oracci" "Q6_Vb_vlut32or_VbVbVbI" 62 PermuteShift (V V V I)  -> V "$d.b |= vlut32($1.b,$2.b,$3)";
    Lut16       "vlutvwh"        "Q6_Wh_vlut16_VbVhR"     60 PermuteShift (V V R8)   -> W "$d.h = vlut16($0.b,$1.h,$2)";
    Lut16Imm    "vlutvwhi"       "Q6_Wh_vlut16_VbVhI"     62 PermuteShift (V V I)    -> W "$d.h = vlut16($0.b,$1.h,$2)";
    Lut16Or     "vlutvwh.oracc"  "Q6_Wh_vlut16or_WhVbVhR" 60 PermuteShift (W V V R8) -> W "$d.h |= vlut16($1.b,$2.h,$3)";
    Lut16OrImm  "vlutvwh.oracci" "Q6_Wh_vlut16or_WhVbVhI" 62 PermuteShift (W V V I)  -> W "$d.h |= vlut16($1.b,$2.h,$3)";

    // Within a lane or an element.
    ShuffEvenB  "vshuffeb"    "Q6_Vb_vshuffe_VbVb"   60 Alu       (V V)   -> V "$d.b = vshuffe($0.b,$1.b)";
    ShuffEvenH  "vshufeh"     "Q6_Vh_vshuffe_VhVh"   60 Alu       (V V)   -> V "$d.h = vshuffe($0.h,$1.h)";
    ShuffOddB   "vshuffob"    "Q6_Vb_vshuffo_VbVb"   60 Alu       (V V)   -> V "$d.b = vshuffo($0.b,$1.b)";
    ShuffOddH   "vshufoh"     "Q6_Vh_vshuffo_VhVh"   60 Alu       (V V)   -> V "$d.h = vshuffo($0.h,$1.h)";
    ShuffBothB  "vshufoeb"    "Q6_Wb_vshuffoe_VbVb"  60 DoubleAlu (V V)   -> W "$d.b = vshuffoe($0.b,$1.b)";
    ShuffBothH  "vshufoeh"    "Q6_Wh_vshuffoe_VhVh"  60 DoubleAlu (V V)   -> W "$d.h = vshuffoe($0.h,$1.h)";
    ExtendB     "vzb"         "Q6_Wuh_vzxt_Vub"      60 DoubleAlu (V)     -> W "$d.uh = vzxt($0.ub)";
    ExtendH     "vzh"         "Q6_Wuw_vzxt_Vuh"      60 DoubleAlu (V)     -> W "$d.uw = vzxt($0.uh)";
    Mux         "vmux"        "Q6_V_vmux_QVV"        60 Alu       (Q V V) -> V "$d = vmux($0,$1,$2)";
    Swap        "vswap"       "Q6_W_vswap_QVV"       60 DoubleAlu (Q V V) -> W "$d = vswap($0,$1,$2)";
    KeepWhere   "vandvqv"     "Q6_V_vand_QV"         62 Alu       (Q V)   -> V "$d = vand($0,$1)";
    KeepUnless  "vandvnqv"    "Q6_V_vand_QnV"        62 Alu       (Q V)   -> V "$d = vand(!$0,$1)";
    And         "vand"        "Q6_V_vand_VV"         60 Alu       (V V)   -> V "$d = vand($0,$1)";
    Or          "vor"         "Q6_V_vor_VV"          60 Alu       (V V)   -> V "$d = vor($0,$1)";

    // Shifts and multiplies, as byte movers.
    ShiftUpH    "vaslh"       "Q6_Vh_vasl_VhR"       60 Shift    (V R)    -> V "$d.h = vasl($0.h,$1)";
    ShiftUpW    "vaslw"       "Q6_Vw_vasl_VwR"       60 Shift    (V R)    -> V "$d.w = vasl($0.w,$1)";
    ShiftDownH  "vlsrh"       "Q6_Vuh_vlsr_VuhR"     60 Shift    (V R)    -> V "$d.uh = vlsr($0.uh,$1)";
    ShiftDownW  "vlsrw"       "Q6_Vuw_vlsr_VuwR"     60 Shift    (V R)    -> V "$d.uw = vlsr($0.uw,$1)";
    ShiftEachH  "vlsrhv"      "Q6_Vh_vlsr_VhVh"      60 Shift    (V V)    -> V "$d.h = vlsr($0.h,$1.h)";
    ShiftEachW  "vlsrwv"      "Q6_Vw_vlsr_VwVw"      60 Shift    (V V)    -> V "$d.w = vlsr($0.w,$1.w)";
    Narrow      "vasrwh"      "Q6_Vh_vasr_VwVwR"     60 Shift    (V V R8) -> V "$d.h = vasr($0.w,$1.w,$2)";
    RotateEachW "vrotr"       "Q6_Vuw_vrotr_VuwVuw"  66 Shift    (V V)    -> V "$d.uw = vrotr($0.uw,$1.uw)";
    PickOfTwo   "vdmpybus"    "Q6_Vh_vdmpy_VubRb"    60 Multiply (V R)    -> V "$d.h = vdmpy($0.ub,$1.b)";
    PickOfFour  "vrmpyub"     "Q6_Vuw_vrmpy_VubRub"  60 Multiply (V R)    -> V "$d.uw = vrmpy($0.ub,$1.ub)";
    PickEach    "vrmpyubv"    "Q6_Vuw_vrmpy_VubVub"  60 Multiply (V V)    -> V "$d.uw = vrmpy($0.ub,$1.ub)";
    PlaceLowH   "vmpyuhe"     "Q6_Vuw_vmpye_VuhRuh"  65 Multiply (V R)    -> V "$d.uw = vmpye($0.uh,$1.uh)";
    TimesW      "vmpyiwh"     "Q6_Vw_vmpyi_VwRh"     60 DoubleMultiply (V R) -> V "$d.w = vmpyi($0.w,$1.h)";
    TimesEachH  "vmpyih"      "Q6_Vh_vmpyi_VhVh"     60 DoubleMultiply (V V) -> V "$d.h = vmpyi($0.h,$1.h)";
    TimesHighH  "vmpyieoh"    "Q6_Vw_vmpyieo_VhVh"   60 Multiply (V V)    -> V "$d.w = vmpyieo($0.h,$1.h)";

    // The same, added to an accumulator: a merge, where one side is zero.
    AddShiftUpH   "vaslh.acc"    "Q6_Vh_vaslacc_VhVhR"       65 Shift    (V V R) -> V "$d.h += vasl($1.h,$2)";
    AddShiftUpW   "vaslw.acc"    "Q6_Vw_vaslacc_VwVwR"       60 Shift    (V V R) -> V "$d.w += vasl($1.w,$2)";
    AddPickOfTwo  "vdmpybus.acc" "Q6_Vh_vdmpyacc_VhVubRb"    60 Multiply (V V R) -> V "$d.h += vdmpy($1.ub,$2.b)";
    AddPickOfFour "vrmpyub.acc"  "Q6_Vuw_vrmpyacc_VuwVubRub" 60 Multiply (V V R) -> V "$d.uw += vrmpy($1.ub,$2.ub)";
    AddPlaceLowH  "vmpyuhe.acc"  "Q6_Vuw_vmpyeacc_VuwVuhRuh" 65 Multiply (V V R) -> V "$d.uw += vmpye($1.uh,$2.uh)";
    ShiftInto     "vasr.into"    "Q6_Ww_vasrinto_WwVwVw"     66 PermuteShift (W V V) -> W "$d.w = vasrinto($1.w,$2.w)";

    // For fields that are not whole bytes.
    Xor            "vxor"         "Q6_V_vxor_VV"           60 Alu      (V V)   -> V "$d = vxor($0,$1)";
    SubtractB      "vsubb"        "Q6_Vb_vsub_VbVb"        60 Alu      (V V)   -> V "$d.b = vsub($0.b,$1.b)";
    SubtractH      "vsubh"        "Q6_Vh_vsub_VhVh"        60 Alu      (V V)   -> V "$d.h = vsub($0.h,$1.h)";
    SubtractW      "vsubw"        "Q6_Vw_vsub_VwVw"        60 Alu      (V V)   -> V "$d.w = vsub($0.w,$1.w)";
    ShiftDownB     "vlsrb"        "Q6_Vub_vlsr_VubR"       62 Shift    (V R)   -> V "$d.ub = vlsr($0.ub,$1)";
    SignShiftH     "vasrh"        "Q6_Vh_vasr_VhR"         60 Shift    (V R)   -> V "$d.h = vasr($0.h,$1)";
    SignShiftW     "vasrw"        "Q6_Vw_vasr_VwR"         60 Shift    (V R)   -> V "$d.w = vasr($0.w,$1)";
    SignShiftEachH "vasrhv"       "Q6_Vh_vasr_VhVh"        60 Shift    (V V)   -> V "$d.h = vasr($0.h,$1.h)";
    SignShiftEachW "vasrwv"       "Q6_Vw_vasr_VwVw"        60 Shift    (V V)   -> V "$d.w = vasr($0.w,$1.w)";
    TimesByteH     "vmpyihb"      "Q6_Vh_vmpyi_VhRb"       60 Multiply (V R)   -> V "$d.h = vmpyi($0.h,$1.b)";
    TimesByteW     "vmpyiwub"     "Q6_Vw_vmpyi_VwRub"      62 Multiply (V R)   -> V "$d.w = vmpyi($0.w,$1.ub)";
    AddSignShiftH  "vasrh.acc"    "Q6_Vh_vasracc_VhVhR"    65 Shift    (V V R) -> V "$d.h += vasr($1.h,$2)";
    AddSignShiftW  "vasrw.acc"    "Q6_Vw_vasracc_VwVwR"    60 Shift    (V V R) -> V "$d.w += vasr($1.w,$2)";
    AddTimesByteH  "vmpyihb.acc"  "Q6_Vh_vmpyiacc_VhVhRb"  60 Multiply (V V R) -> V "$d.h += vmpyi($1.h,$2.b)";
    AddTimesByteW  "vmpyiwub.acc" "Q6_Vw_vmpyiacc_VwVwRub" 62 Multiply (V V R) -> V "$d.w += vmpyi($1.w,$2.ub)";
    AddTimesEachH  "vmpyih.acc"   "Q6_Vh_vmpyiacc_VhVhVh"  60 DoubleMultiply (V V V) -> V "$d.h += vmpyi($1.h,$2.h)";
    SignUnpackB    "vunpackb"     "Q6_Wh_vunpack_Vb"       60 PermuteShift (V) -> W "$d.h = vunpack($0.b)";
    SignUnpackH    "vunpackh"     "Q6_Ww_vunpack_Vh"       60 PermuteShift (V) -> W "$d.w = vunpack($0.h)";
    Lut32Any       "vlutvvb.nm"   "Q6_Vb_vlut32_VbVbR_nomatch" 62 Permute (V V R8) -> V "$d.b = vlut32($0.b,$1.b,$2):nomatch";

    // Sums, averages and extremes, of one width.
    AddB             "vaddb"      "Q6_Vb_vadd_VbVb"        60 Alu      (V V) -> V "$d.b = vadd($0.b,$1.b)";
    AddH             "vaddh"      "Q6_Vh_vadd_VhVh"        60 Alu      (V V) -> V "$d.h = vadd($0.h,$1.h)";
    AddW             "vaddw"      "Q6_Vw_vadd_VwVw"        60 Alu      (V V) -> V "$d.w = vadd($0.w,$1.w)";
    AddSatB          "vaddbsat"   "Q6_Vb_vadd_VbVb_sat"    62 Alu      (V V) -> V "$d.b = vadd($0.b,$1.b):sat";
    AddSatH          "vaddhsat"   "Q6_Vh_vadd_VhVh_sat"    60 Alu      (V V) -> V "$d.h = vadd($0.h,$1.h):sat";
    AddSatW          "vaddwsat"   "Q6_Vw_vadd_VwVw_sat"    60 Alu      (V V) -> V "$d.w = vadd($0.w,$1.w):sat";
    AddSatUb         "vaddubsat"  "Q6_Vub_vadd_VubVub_sat" 60 Alu      (V V) -> V "$d.ub = vadd($0.ub,$1.ub):sat";
    AddSatUh         "vadduhsat"  "Q6_Vuh_vadd_VuhVuh_sat" 60 Alu      (V V) -> V "$d.uh = vadd($0.uh,$1.uh):sat";
    AddSatUw         "vadduwsat"  "Q6_Vuw_vadd_VuwVuw_sat" 62 Alu      (V V) -> V "$d.uw = vadd($0.uw,$1.uw):sat";
    SubtractSatB     "vsubbsat"   "Q6_Vb_vsub_VbVb_sat"    62 Alu      (V V) -> V "$d.b = vsub($0.b,$1.b):sat";
    SubtractSatH     "vsubhsat"   "Q6_Vh_vsub_VhVh_sat"    60 Alu      (V V) -> V "$d.h = vsub($0.h,$1.h):sat";
    SubtractSatW     "vsubwsat"   "Q6_Vw_vsub_VwVw_sat"    60 Alu      (V V) -> V "$d.w = vsub($0.w,$1.w):sat";
    SubtractSatUb    "vsububsat"  "Q6_Vub_vsub_VubVub_sat" 60 Alu      (V V) -> V "$d.ub = vsub($0.ub,$1.ub):sat";
    SubtractSatUh    "vsubuhsat"  "Q6_Vuh_vsub_VuhVuh_sat" 60 Alu      (V V) -> V "$d.uh = vsub($0.uh,$1.uh):sat";
    SubtractSatUw    "vsubuwsat"  "Q6_Vuw_vsub_VuwVuw_sat" 62 Alu      (V V) -> V "$d.uw = vsub($0.uw,$1.uw):sat";
    AverageB         "vavgb"      "Q6_Vb_vavg_VbVb"        65 Alu      (V V) -> V "$d.b = vavg($0.b,$1.b)";
    AverageH         "vavgh"      "Q6_Vh_vavg_VhVh"        60 Alu      (V V) -> V "$d.h = vavg($0.h,$1.h)";
    AverageW         "vavgw"      "Q6_Vw_vavg_VwVw"        60 Alu      (V V) -> V "$d.w = vavg($0.w,$1.w)";
    AverageUb        "vavgub"     "Q6_Vub_vavg_VubVub"     60 Alu      (V V) -> V "$d.ub = vavg($0.ub,$1.ub)";
    AverageUh        "vavguh"     "Q6_Vuh_vavg_VuhVuh"     60 Alu      (V V) -> V "$d.uh = vavg($0.uh,$1.uh)";
    AverageUw        "vavguw"     "Q6_Vuw_vavg_VuwVuw"     65 Alu      (V V) -> V "$d.uw = vavg($0.uw,$1.uw)";
    AverageUpB       "vavgbrnd"   "Q6_Vb_vavg_VbVb_rnd"    65 Alu      (V V) -> V "$d.b = vavg($0.b,$1.b):rnd";
    AverageUpH       "vavghrnd"   "Q6_Vh_vavg_VhVh_rnd"    60 Alu      (V V) -> V "$d.h = vavg($0.h,$1.h):rnd";
    AverageUpW       "vavgwrnd"   "Q6_Vw_vavg_VwVw_rnd"    60 Alu      (V V) -> V "$d.w = vavg($0.w,$1.w):rnd";
    AverageUpUb      "vavgubrnd"  "Q6_Vub_vavg_VubVub_rnd" 60 Alu      (V V) -> V "$d.ub = vavg($0.ub,$1.ub):rnd";
    AverageUpUh      "vavguhrnd"  "Q6_Vuh_vavg_VuhVuh_rnd" 60 Alu      (V V) -> V "$d.uh = vavg($0.uh,$1.uh):rnd";
    AverageUpUw      "vavguwrnd"  "Q6_Vuw_vavg_VuwVuw_rnd" 65 Alu      (V V) -> V "$d.uw = vavg($0.uw,$1.uw):rnd";
    HalfDifferenceUb "vnavgub"    "Q6_Vb_vnavg_VubVub"     60 Alu      (V V) -> V "$d.b = vnavg($0.ub,$1.ub)";
    HalfDifferenceB  "vnavgb"     "Q6_Vb_vnavg_VbVb"       65 Alu      (V V) -> V "$d.b = vnavg($0.b,$1.b)";
    HalfDifferenceH  "vnavgh"     "Q6_Vh_vnavg_VhVh"       60 Alu      (V V) -> V "$d.h = vnavg($0.h,$1.h)";
    HalfDifferenceW  "vnavgw"     "Q6_Vw_vnavg_VwVw"       60 Alu      (V V) -> V "$d.w = vnavg($0.w,$1.w)";
    MinUb            "vminub"     "Q6_Vub_vmin_VubVub"     60 Alu      (V V) -> V "$d.ub = vmin($0.ub,$1.ub)";
    MinB             "vminb"      "Q6_Vb_vmin_VbVb"        62 Alu      (V V) -> V "$d.b = vmin($0.b,$1.b)";
    MinUh            "vminuh"     "Q6_Vuh_vmin_VuhVuh"     60 Alu      (V V) -> V "$d.uh = vmin($0.uh,$1.uh)";
    MinH             "vminh"      "Q6_Vh_vmin_VhVh"        60 Alu      (V V) -> V "$d.h = vmin($0.h,$1.h)";
    MinW             "vminw"      "Q6_Vw_vmin_VwVw"        60 Alu      (V V) -> V "$d.w = vmin($0.w,$1.w)";
    MaxUb            "vmaxub"     "Q6_Vub_vmax_VubVub"     60 Alu      (V V) -> V "$d.ub = vmax($0.ub,$1.ub)";
    MaxB             "vmaxb"      "Q6_Vb_vmax_VbVb"        62 Alu      (V V) -> V "$d.b = vmax($0.b,$1.b)";
    MaxUh            "vmaxuh"     "Q6_Vuh_vmax_VuhVuh"     60 Alu      (V V) -> V "$d.uh = vmax($0.uh,$1.uh)";
    MaxH             "vmaxh"      "Q6_Vh_vmax_VhVh"        60 Alu      (V V) -> V "$d.h = vmax($0.h,$1.h)";
    MaxW             "vmaxw"      "Q6_Vw_vmax_VwVw"        60 Alu      (V V) -> V "$d.w = vmax($0.w,$1.w)";
    AbsB             "vabsb"      "Q6_Vb_vabs_Vb"          65 Alu      (V)   -> V "$d.b = vabs($0.b)";
    AbsH             "vabsh"      "Q6_Vh_vabs_Vh"          60 Alu      (V)   -> V "$d.h = vabs($0.h)";
    AbsW             "vabsw"      "Q6_Vw_vabs_Vw"          60 Alu      (V)   -> V "$d.w = vabs($0.w)";
    DistanceUb       "vabsdiffub" "Q6_Vub_vabsdiff_VubVub" 60 Multiply (V V) -> V "$d.ub = vabsdiff($0.ub,$1.ub)";
    DistanceUh       "vabsdiffuh" "Q6_Vuh_vabsdiff_VuhVuh" 60 Multiply (V V) -> V "$d.uh = vabsdiff($0.uh,$1.uh)";
    DistanceH        "vabsdiffh"  "Q6_Vuh_vabsdiff_VhVh"   60 Multiply (V V) -> V "$d.uh = vabsdiff($0.h,$1.h)";
    DistanceW        "vabsdiffw"  "Q6_Vuw_vabsdiff_VwVw"   60 Multiply (V V) -> V "$d.uw = vabsdiff($0.w,$1.w)";
    LeadingZerosH    "vcl0h"      "Q6_Vuh_vcl0_Vuh"        60 Shift    (V)   -> V "$d.uh = vcl0($0.uh)";
    LeadingZerosW    "vcl0w"      "Q6_Vuw_vcl0_Vuw"        60 Shift    (V)   -> V "$d.uw = vcl0($0.uw)";
    ShiftUpEachH     "vaslhv"     "Q6_Vh_vasl_VhVh"        60 Shift    (V V) -> V "$d.h = vasl($0.h,$1.h)";
    ShiftUpEachW     "vaslwv"     "Q6_Vw_vasl_VwVw"        60 Shift    (V V) -> V "$d.w = vasl($0.w,$1.w)";

    // Comparisons. Each byte of an element gets its verdict.
    EqualB    "veqb"  "Q6_Q_vcmp_eq_VbVb"   60 Alu (V V) -> Q "$d = vcmp.eq($0.b,$1.b)";
    EqualH    "veqh"  "Q6_Q_vcmp_eq_VhVh"   60 Alu (V V) -> Q "$d = vcmp.eq($0.h,$1.h)";
    EqualW    "veqw"  "Q6_Q_vcmp_eq_VwVw"   60 Alu (V V) -> Q "$d = vcmp.eq($0.w,$1.w)";
    GreaterB  "vgtb"  "Q6_Q_vcmp_gt_VbVb"   60 Alu (V V) -> Q "$d = vcmp.gt($0.b,$1.b)";
    GreaterH  "vgth"  "Q6_Q_vcmp_gt_VhVh"   60 Alu (V V) -> Q "$d = vcmp.gt($0.h,$1.h)";
    GreaterW  "vgtw"  "Q6_Q_vcmp_gt_VwVw"   60 Alu (V V) -> Q "$d = vcmp.gt($0.w,$1.w)";
    GreaterUb "vgtub" "Q6_Q_vcmp_gt_VubVub" 60 Alu (V V) -> Q "$d = vcmp.gt($0.ub,$1.ub)";
    GreaterUh "vgtuh" "Q6_Q_vcmp_gt_VuhVuh" 60 Alu (V V) -> Q "$d = vcmp.gt($0.uh,$1.uh)";
    GreaterUw "vgtuw" "Q6_Q_vcmp_gt_VuwVuw" 60 Alu (V V) -> Q "$d = vcmp.gt($0.uw,$1.uw)";

    // Widening: the even elements go to the low half, and the odd ones to the high.
    SignExtendB      "vsb"          "Q6_Wh_vsxt_Vb"            60 DoubleAlu      (V)     -> W "$d.h = vsxt($0.b)";
    SignExtendH      "vsh"          "Q6_Ww_vsxt_Vh"            60 DoubleAlu      (V)     -> W "$d.w = vsxt($0.h)";
    WideSumUb        "vaddubh"      "Q6_Wh_vadd_VubVub"        60 DoubleMultiply (V V)   -> W "$d.h = vadd($0.ub,$1.ub)";
    WideSumUh        "vadduhw"      "Q6_Ww_vadd_VuhVuh"        60 DoubleMultiply (V V)   -> W "$d.w = vadd($0.uh,$1.uh)";
    WideSumH         "vaddhw"       "Q6_Ww_vadd_VhVh"          60 DoubleMultiply (V V)   -> W "$d.w = vadd($0.h,$1.h)";
    WideDifferenceUb "vsububh"      "Q6_Wh_vsub_VubVub"        60 DoubleMultiply (V V)   -> W "$d.h = vsub($0.ub,$1.ub)";
    WideDifferenceUh "vsubuhw"      "Q6_Ww_vsub_VuhVuh"        60 DoubleMultiply (V V)   -> W "$d.w = vsub($0.uh,$1.uh)";
    WideDifferenceH  "vsubhw"       "Q6_Ww_vsub_VhVh"          60 DoubleMultiply (V V)   -> W "$d.w = vsub($0.h,$1.h)";
    ScaleUb          "vmpyub"       "Q6_Wuh_vmpy_VubRub"       60 DoubleMultiply (V R)   -> W "$d.uh = vmpy($0.ub,$1.ub)";
    AddScaleUb       "vmpyub.acc"   "Q6_Wuh_vmpyacc_WuhVubRub" 60 DoubleMultiply (W V R) -> W "$d.uh += vmpy($1.ub,$2.ub)";
    ScaleUbByB       "vmpybus"      "Q6_Wh_vmpy_VubRb"         60 DoubleMultiply (V R)   -> W "$d.h = vmpy($0.ub,$1.b)";
    AddScaleUbByB    "vmpybus.acc"  "Q6_Wh_vmpyacc_WhVubRb"    60 DoubleMultiply (W V R) -> W "$d.h += vmpy($1.ub,$2.b)";
    ScaleUh          "vmpyuh"       "Q6_Wuw_vmpy_VuhRuh"       60 DoubleMultiply (V R)   -> W "$d.uw = vmpy($0.uh,$1.uh)";
    AddScaleUh       "vmpyuh.acc"   "Q6_Wuw_vmpyacc_WuwVuhRuh" 60 DoubleMultiply (W V R) -> W "$d.uw += vmpy($1.uh,$2.uh)";
    ScaleH           "vmpyh"        "Q6_Ww_vmpy_VhRh"          60 DoubleMultiply (V R)   -> W "$d.w = vmpy($0.h,$1.h)";
    AddScaleH        "vmpyh.acc"    "Q6_Ww_vmpyacc_WwVhRh"     65 DoubleMultiply (W V R) -> W "$d.w += vmpy($1.h,$2.h)";
    ProductUb        "vmpyubv"      "Q6_Wuh_vmpy_VubVub"       60 DoubleMultiply (V V)   -> W "$d.uh = vmpy($0.ub,$1.ub)";
    AddProductUb     "vmpyubv.acc"  "Q6_Wuh_vmpyacc_WuhVubVub" 60 DoubleMultiply (W V V) -> W "$d.uh += vmpy($1.ub,$2.ub)";
    ProductUbByB     "vmpybusv"     "Q6_Wh_vmpy_VubVb"         60 DoubleMultiply (V V)   -> W "$d.h = vmpy($0.ub,$1.b)";
    AddProductUbByB  "vmpybusv.acc" "Q6_Wh_vmpyacc_WhVubVb"    60 DoubleMultiply (W V V) -> W "$d.h += vmpy($1.ub,$2.b)";
    ProductB         "vmpybv"       "Q6_Wh_vmpy_VbVb"          60 DoubleMultiply (V V)   -> W "$d.h = vmpy($0.b,$1.b)";
    AddProductB      "vmpybv.acc"   "Q6_Wh_vmpyacc_WhVbVb"     60 DoubleMultiply (W V V) -> W "$d.h += vmpy($1.b,$2.b)";
    ProductUh        "vmpyuhv"      "Q6_Wuw_vmpy_VuhVuh"       60 DoubleMultiply (V V)   -> W "$d.uw = vmpy($0.uh,$1.uh)";
    AddProductUh     "vmpyuhv.acc"  "Q6_Wuw_vmpyacc_WuwVuhVuh" 60 DoubleMultiply (W V V) -> W "$d.uw += vmpy($1.uh,$2.uh)";
    ProductHByUh     "vmpyhus"      "Q6_Ww_vmpy_VhVuh"         60 DoubleMultiply (V V)   -> W "$d.w = vmpy($0.h,$1.uh)";
    AddProductHByUh  "vmpyhus.acc"  "Q6_Ww_vmpyacc_WwVhVuh"    60 DoubleMultiply (W V V) -> W "$d.w += vmpy($1.h,$2.uh)";
    ProductH         "vmpyhv"       "Q6_Ww_vmpy_VhVh"          60 DoubleMultiply (V V)   -> W "$d.w = vmpy($0.h,$1.h)";
    AddProductH      "vmpyhv.acc"   "Q6_Ww_vmpyacc_WwVhVh"     60 DoubleMultiply (W V V) -> W "$d.w += vmpy($1.h,$2.h)";

    // Products that keep their width, and sums of neighbours.
    TimesSignedByteW    "vmpyiwb"          "Q6_Vw_vmpyi_VwRb"                       60 Multiply       (V R)   -> V "$d.w = vmpyi($0.w,$1.b)";
    AddTimesSignedByteW "vmpyiwb.acc"      "Q6_Vw_vmpyiacc_VwVwRb"                  60 Multiply       (V V R) -> V "$d.w += vmpyi($1.w,$2.b)";
    TimesLowH           "vmpyiewuh"        "Q6_Vw_vmpyie_VwVuh"                     60 DoubleMultiply (V V)   -> V "$d.w = vmpyie($0.w,$1.uh)";
    AddTimesLowH        "vmpyiewuh.acc"    "Q6_Vw_vmpyieacc_VwVwVuh"                60 DoubleMultiply (V V V) -> V "$d.w += vmpyie($1.w,$2.uh)";
    DotOfTwoH           "vdmpyhb"          "Q6_Vw_vdmpy_VhRb"                       60 Multiply       (V R)   -> V "$d.w = vdmpy($0.h,$1.b)";
    AddDotOfTwoH        "vdmpyhb.acc"      "Q6_Vw_vdmpyacc_VwVhRb"                  60 Multiply       (V V R) -> V "$d.w += vdmpy($1.h,$2.b)";
    DotOfFourByB        "vrmpybus"         "Q6_Vw_vrmpy_VubRb"                      60 Multiply       (V R)   -> V "$d.w = vrmpy($0.ub,$1.b)";
    AddDotOfFourByB     "vrmpybus.acc"     "Q6_Vw_vrmpyacc_VwVubRb"                 60 Multiply       (V V R) -> V "$d.w += vrmpy($1.ub,$2.b)";
    AddTimesW           "vmpyiwh.acc"      "Q6_Vw_vmpyiacc_VwVwRh"                  60 DoubleMultiply (V V R) -> V "$d.w += vmpyi($1.w,$2.h)";
    FractionH           "vmpyhvsrs"        "Q6_Vh_vmpy_VhVh_s1_rnd_sat"             60 DoubleMultiply (V V)   -> V "$d.h = vmpy($0.h,$1.h):<<1:rnd:sat";
    FractionLowW        "vmpyewuh"         "Q6_Vw_vmpye_VwVuh"                      60 DoubleMultiply (V V)   -> V "$d.w = vmpye($0.w,$1.uh)";
    AddFractionW        "vmpyowh.sacc"     "Q6_Vw_vmpyoacc_VwVwVh_s1_sat_shift"     60 DoubleMultiply (V V V) -> V "$d.w += vmpyo($1.w,$2.h):<<1:sat:shift";
    AddRoundFractionW   "vmpyowh.rnd.sacc" "Q6_Vw_vmpyoacc_VwVwVh_s1_rnd_sat_shift" 60 DoubleMultiply (V V V) -> V "$d.w += vmpyo($1.w,$2.h):<<1:rnd:sat:shift";

    // Narrowing: the second operand gives the even elements. On v60, vsat takes the shifter, and so is left out.
    NarrowHToUb       "vasrhubsat"     "Q6_Vub_vasr_VhVhR_sat"       60 Shift (V V R8) -> V "$d.ub = vasr($0.h,$1.h,$2):sat";
    NarrowHToB        "vasrhbsat"      "Q6_Vb_vasr_VhVhR_sat"        62 Shift (V V R8) -> V "$d.b = vasr($0.h,$1.h,$2):sat";
    NarrowUhToUb      "vasruhubsat"    "Q6_Vub_vasr_VuhVuhR_sat"     65 Shift (V V R8) -> V "$d.ub = vasr($0.uh,$1.uh,$2):sat";
    NarrowWToH        "vasrwhsat"      "Q6_Vh_vasr_VwVwR_sat"        60 Shift (V V R8) -> V "$d.h = vasr($0.w,$1.w,$2):sat";
    NarrowWToUh       "vasrwuhsat"     "Q6_Vuh_vasr_VwVwR_sat"       60 Shift (V V R8) -> V "$d.uh = vasr($0.w,$1.w,$2):sat";
    NarrowUwToUh      "vasruwuhsat"    "Q6_Vuh_vasr_VuwVuwR_sat"     65 Shift (V V R8) -> V "$d.uh = vasr($0.uw,$1.uw,$2):sat";
    NarrowRoundHToUb  "vasrhubrndsat"  "Q6_Vub_vasr_VhVhR_rnd_sat"   60 Shift (V V R8) -> V "$d.ub = vasr($0.h,$1.h,$2):rnd:sat";
    NarrowRoundHToB   "vasrhbrndsat"   "Q6_Vb_vasr_VhVhR_rnd_sat"    60 Shift (V V R8) -> V "$d.b = vasr($0.h,$1.h,$2):rnd:sat";
    NarrowRoundUhToUb "vasruhubrndsat" "Q6_Vub_vasr_VuhVuhR_rnd_sat" 65 Shift (V V R8) -> V "$d.ub = vasr($0.uh,$1.uh,$2):rnd:sat";
    NarrowRoundWToH   "vasrwhrndsat"   "Q6_Vh_vasr_VwVwR_rnd_sat"    60 Shift (V V R8) -> V "$d.h = vasr($0.w,$1.w,$2):rnd:sat";
    NarrowRoundWToUh  "vasrwuhrndsat"  "Q6_Vuh_vasr_VwVwR_rnd_sat"   62 Shift (V V R8) -> V "$d.uh = vasr($0.w,$1.w,$2):rnd:sat";
    NarrowRoundUwToUh "vasruwuhrndsat" "Q6_Vuh_vasr_VuwVuwR_rnd_sat" 62 Shift (V V R8) -> V "$d.uh = vasr($0.uw,$1.uw,$2):rnd:sat";
    RoundHToUb        "vroundhub"      "Q6_Vub_vround_VhVh_sat"      60 Shift (V V)    -> V "$d.ub = vround($0.h,$1.h):sat";
    RoundHToB         "vroundhb"       "Q6_Vb_vround_VhVh_sat"       60 Shift (V V)    -> V "$d.b = vround($0.h,$1.h):sat";
    RoundUhToUb       "vrounduhub"     "Q6_Vub_vround_VuhVuh_sat"    62 Shift (V V)    -> V "$d.ub = vround($0.uh,$1.uh):sat";
    RoundWToH         "vroundwh"       "Q6_Vh_vround_VwVw_sat"       60 Shift (V V)    -> V "$d.h = vround($0.w,$1.w):sat";
    RoundWToUh        "vroundwuh"      "Q6_Vuh_vround_VwVw_sat"      60 Shift (V V)    -> V "$d.uh = vround($0.w,$1.w):sat";
    RoundUwToUh       "vrounduwuh"     "Q6_Vuh_vround_VuwVuw_sat"    62 Shift (V V)    -> V "$d.uh = vround($0.uw,$1.uw):sat";
    SaturateHToUb     "vsathub"        "Q6_Vub_vsat_VhVh"            62 Alu   (V V)    -> V "$d.ub = vsat($0.h,$1.h)";
    SaturateWToH      "vsatwh"         "Q6_Vh_vsat_VwVw"             62 Alu   (V V)    -> V "$d.h = vsat($0.w,$1.w)";
    SaturateUwToUh    "vsatuwuh"       "Q6_Vuh_vsat_VuwVuw"          62 Alu   (V V)    -> V "$d.uh = vsat($0.uw,$1.uw)";

    // These stand for a function of the caller's: its vectors in three pairs, and its number. They are no instructions.
    External     "extern"      "" 60 Alu       (W W W I) -> V "$d = extern";
    ExternalPair "extern.pair" "" 60 DoubleAlu (W W W I) -> W "$d = extern";

    // Set-up, and naming a pair and its halves.
    Zero        "vd0"          "Q6_V_vzero"          60 Alu          ()    -> V "$d = vxor($d,$d)";
    SplatW      "lvsplatw"     "Q6_V_vsplat_R"       60 MultiplyLate (R)   -> V "$d = vsplat($0)";
    SplatH      "lvsplath"     "Q6_Vh_vsplat_R"      62 MultiplyLate (R)   -> V "$d.h = vsplat($0)";
    SplatB      "lvsplatb"     "Q6_Vb_vsplat_R"      62 MultiplyLate (R)   -> V "$d.b = vsplat($0)";
    Prefix      "pred.scalar2" "Q6_Q_vsetq_R"        60 Permute      (R)   -> Q "$d = vsetq($0)";
    ToPredicate "vandvrt"      "Q6_Q_vand_VR"        60 MultiplyLate (V R) -> Q "$d = vand($0,$1)";
    Pair        "vcombine"     "Q6_W_vcombine_VV"    60 Free         (V V) -> W "";
    Low         "lo"           "Q6_V_lo_W"           60 Free         (W)   -> V "";
    High        "hi"           "Q6_V_hi_W"           60 Free         (W)   -> V "";
}

impl Op {
    pub fn spec(self) -> &'static Spec {
        &SPECS[self as usize]
    }

    pub fn is_external(self) -> bool {
        matches!(self, Op::External | Op::ExternalPair)
    }

    pub fn class(self) -> Class {
        self.spec().class
    }

    /// Whether operand 0 and the result share a register.
    pub fn accumulates(self) -> bool {
        SPECS[self as usize].accumulates || self == Op::ShiftInto
    }

    /// If it serves to merge: the instruction whose result it adds to operand 0, and the bytes in their elements.
    pub fn addend(self) -> Option<(Op, usize)> {
        match self {
            Op::AddShiftUpH => Some((Op::ShiftUpH, 2)),
            Op::AddShiftUpW => Some((Op::ShiftUpW, 4)),
            Op::AddPickOfTwo => Some((Op::PickOfTwo, 2)),
            Op::AddPickOfFour => Some((Op::PickOfFour, 4)),
            Op::AddPlaceLowH => Some((Op::PlaceLowH, 4)),
            Op::AddSignShiftH => Some((Op::SignShiftH, 2)),
            Op::AddSignShiftW => Some((Op::SignShiftW, 4)),
            Op::AddTimesByteH => Some((Op::TimesByteH, 2)),
            Op::AddTimesByteW => Some((Op::TimesByteW, 4)),
            Op::AddTimesEachH => Some((Op::TimesEachH, 2)),
            _ => None,
        }
    }

    /// The mnemonic of the form that overwrites its two operands, if there is one.
    pub fn in_place(self) -> Option<&'static str> {
        match self {
            Op::ShuffPair => Some("vshuff"),
            Op::DealPair => Some("vdeal"),
            _ => None,
        }
    }
}
