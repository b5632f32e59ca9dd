//! The values of options, as people type them. An error says what is allowed.

/// The names that C and HVX give to types of each size.
const TYPE_NAMES: [(&[&str], usize); 4] = [
    (&["char", "uchar", "byte", "b", "ub"], 1),
    (
        &[
            "short", "ushort", "half", "halfword", "bfloat", "__fp16", "_float16", "h", "uh", "hf",
            "bf",
        ],
        2,
    ),
    (&["int", "uint", "float", "word", "w", "uw", "sf"], 4),
    (&["long long", "double"], 8),
];

pub fn integer(text: &str) -> Result<i64, String> {
    let text = text.trim().to_ascii_lowercase();
    let parsed = text
        .strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16));
    parsed.map_err(|_| "it must be a whole number, such as 128, 0x80 or -1".into())
}

pub fn element_bytes(text: &str) -> Result<usize, String> {
    let name = text.trim().to_ascii_lowercase();
    let name = name.trim_end_matches("_t");
    let bare = name
        .trim_start_matches("unsigned")
        .trim_start_matches("signed")
        .trim_start_matches([' ', '.']);
    if let Some((_, bytes)) = TYPE_NAMES.iter().find(|(names, _)| names.contains(&bare)) {
        return Ok(*bytes);
    }
    let (kind, width) =
        name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let is_type =
        ["u", "i", "s", "f", "bf", "fp", "int", "uint", "float", "bfloat", "qf"].contains(&kind);
    match (kind, width.parse()) {
        ("", Ok(bytes @ 1..)) => Ok(bytes),
        (_, Ok(bits @ (8 | 16 | 32 | 64))) if is_type => Ok(bits / 8),
        _ => {
            Err("allowed are 1, 2, 4 and 8 bytes, or a type such as u8, i16, f32, float or uh; for a tensor, any bytes or a conversion too"
                .into())
        }
    }
}

pub fn vector_bytes(text: &str) -> Result<usize, String> {
    match text.trim().trim_end_matches(['b', 'B']).parse() {
        Ok(bytes @ (64 | 128)) => Ok(bytes),
        _ => Err("allowed are 128 and 64".into()),
    }
}

pub fn number_up_to<const MOST: usize>(text: &str) -> Result<usize, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|number| (1..=MOST).contains(number))
        .ok_or_else(|| format!("the limit is 1 to {MOST}"))
}
