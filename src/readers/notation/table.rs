//! Lanes in rows, as a spreadsheet saves them: the title above them, and what is likely to go wrong
//! in cells. The lanes themselves are read as any list is.

use itertools::Itertools;

use super::token::{Token, lines};
use super::{Reading, Slips, refuse};
use crate::shuffle::mask::Layout;

/// What may stand between the thousands of a number.
const THOUSANDS_MARKS: [char; 4] = [',', ' ', '\u{a0}', '\u{202f}'];

fn is_plain(token: &Token) -> bool {
    token.is_lane() || token.is_separator() || token.is_sign()
}

fn cells<'a, 'b>(line: &'b [Token<'a>]) -> impl Iterator<Item = &'b [Token<'a>]> {
    let between_tabs = line.chunk_by(|_, next| !next.gap.contains('\t'));
    between_tabs.flat_map(|run| run.split(Token::is_separator)).filter(|cell| !cell.is_empty())
}

/// The lines of words above the lanes, and the rest.
pub fn split_title<'a, 'b>(
    tokens: &'b [Token<'a>],
    slips: &mut Slips,
) -> (&'b [Token<'a>], &'b [Token<'a>]) {
    let in_a_fill = |token: &Token| token.is_one_of(&["fill", "(", ")"]);
    let has_words = |line: &&[Token]| {
        !line.iter().any(Token::is_lane)
            || !line.iter().all(|token| is_plain(token) || in_a_fill(token))
    };
    let (title, rest) = tokens.split_at(lines(tokens).take_while(has_words).map(<[_]>::len).sum());
    let is_list = !rest.is_empty()
        && !rest
            .iter()
            .any(|token| token.is_arrow() || token.is_one_of(&["for", "=", "[", "{", "<"]));
    // Directly above the lanes and under other words, a line with a number is a damaged lane.
    let ends_in_a_number = lines(title)
        .skip(1)
        .last()
        .is_some_and(|line| line.len() < 4 && line.iter().any(Token::is_number));
    if !is_list || ends_in_a_number || !lines(title).all(is_title) {
        return tokens.split_at(0);
    }
    if let Some(number) = title.iter().find(|token| token.is_number()) {
        slips.note(number.at, "this line is read as a title, and its numbers are not lanes");
    }
    (title, rest)
}

/// Whether each cell starts with a word, and none is code. A Markdown table's rule passes too.
fn is_title(line: &[Token]) -> bool {
    let is_name = |cell: &[Token]| cell[0].is_word() && cell[0].special().is_none();
    // A lone `O` or `l` is more likely a mistyped number, and the others stand for a missing one.
    let is_mistyped = match line {
        [only] => only.is_one_of(&["o", "l", "i", "nan", "na", "inf", "infinity"]),
        [n, _, a] => n.is("n") && a.is("a"),
        _ => false,
    };
    let is_code = |(token, next): (&Token, &Token)| {
        token.is_arrow()
            || token.is_one_of(&["=", "..", "{"])
            || next.is("=")
            || token.touches(next) && next.nesting() > 0
    };
    let is_loop = |(first, _, third): (&Token, &Token, &Token)| first.is("for") && third.is("in");
    let is_rule = line.iter().all(|token| token.is_separator() || token.is_one_of(&["-", ":"]));
    is_rule
        || cells(line).all(is_name)
            && !is_mistyped
            && line.iter().map(Token::nesting).sum::<i32>() == 0
            && !line.iter().tuple_windows().any(is_code)
            && !line.iter().tuple_windows().any(is_loop)
}

/// Whether `cell` could be one number with a decimal comma, as in `5,0`, or with thousands.
pub fn is_one_number(cell: &str) -> bool {
    has_decimal_comma(cell) || has_thousands(cell)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn has_decimal_comma(cell: &str) -> bool {
    let parts = cell.trim_start_matches('-').split_once(',');
    parts.is_some_and(|(whole, zeros)| {
        is_digits(whole) && is_digits(zeros) && zeros.trim_matches('0').is_empty()
    })
}

/// No index reaches 100,000.
pub fn has_thousands(cell: &str) -> bool {
    let parts =
        cell.split_once(THOUSANDS_MARKS).filter(|(high, low)| high.len() <= 2 && low.len() == 3);
    parts.is_some_and(|(high, low)| is_digits(high) && is_digits(low) && !high.starts_with('0'))
}

/// Looks for slips in `tokens`, if they are plain rows of lanes.
pub fn inspect(
    title: &[Token],
    tokens: &[Token],
    layout: Layout,
    slips: &mut Slips,
) -> Reading<()> {
    if !tokens.iter().all(is_plain) {
        return Ok(());
    }
    let rows =
        lines(tokens).filter(|line| line.iter().any(Token::is_lane)).map(Row::of).collect_vec();
    offsets(&rows)?;
    split_numbers(tokens, slips)?;
    empty_cells(&rows, slips)?;
    numbering(!title.is_empty(), &rows, layout, slips)?;
    column_names(title, &rows)
}

struct Row<'a, 'b> {
    tokens: &'b [Token<'a>],
    /// `None` for a lane that is no number.
    lanes: Vec<Option<i64>>,
    /// Separators and tabs.
    dividers: usize,
}

impl<'a, 'b> Row<'a, 'b> {
    fn of(tokens: &'b [Token<'a>]) -> Self {
        let lanes = tokens.iter().filter(|token| token.is_lane());
        let dividers = |token: &Token| {
            let own_line = token.gap.rsplit(['\n', '\r']).next().unwrap_or("");
            usize::from(token.is_separator()) + own_line.matches('\t').count()
        };
        Row {
            tokens,
            lanes: lanes.map(|token| token.integer().ok().flatten()).collect(),
            dividers: tokens.iter().map(dividers).sum(),
        }
    }
}

/// Whether `numbers` count up in ones.
fn counts(numbers: impl Iterator<Item = Option<i64>>) -> bool {
    numbers.tuple_windows().all(|(a, b)| a.zip(b).is_some_and(|(a, b)| b - a == 1))
}

/// `000000 07 06`, as od and hexdump print: a number that is padded further than the rest of its row.
fn offsets(rows: &[Row]) -> Reading<()> {
    match rows.first().map(|row| row.tokens) {
        Some([first, next, ..])
            if first.text.starts_with("0000")
                && next.is_number()
                && next.text.len() < first.text.len() =>
        {
            refuse!(
                first.at,
                "this looks like the offset of a dump, not a lane; leave the offsets out, as `od -An -tu1` does"
            )
        }
        _ => Ok(()),
    }
}

/// `5,0;1,0` and `5;1,100`: cells in which a comma or a space may belong to the number.
fn split_numbers(tokens: &[Token], slips: &mut Slips) -> Reading<()> {
    let in_one_cell = |_: &Token, next: &Token| !next.starts_line && !next.gap.contains('\t');
    let cells = tokens
        .chunk_by(in_one_cell)
        .flat_map(|run| run.split(|token| token.is_one_of(&[";", "|"])));
    let (mut whole, mut split, mut has_decimals) = (0, Vec::new(), false);
    for cell in cells.filter(|cell| !cell.is_empty()) {
        if cell.len() == 1 || cell.len() == 2 && cell[0].is_sign() {
            whole += 1;
            continue;
        }
        let spelled =
            cell.iter().take(5).flat_map(|token| [token.gap, token.text]).skip(1).join("");
        if !is_one_number(&spelled) {
            return Ok(());
        }
        has_decimals |= has_decimal_comma(&spelled);
        split.push(cell[0].at);
    }
    // Pairs such as `1,129;2,130` are lanes, unless other cells show that a cell is one number.
    if split.is_empty() || whole + split.len() == 1 || whole == 0 && !has_decimals {
        return Ok(());
    }
    const MESSAGE: &str =
        "this cell may be one number, with a decimal comma or thousands, or two lanes";
    if tokens.iter().any(|token| token.is(";") || token.gap.contains('\t') && !token.starts_line) {
        refuse!(split[0], "{MESSAGE}; write whole numbers, with one kind of separator");
    }
    slips.note(split[0], &format!("{MESSAGE}; it is read as two"));
    Ok(())
}

/// Empty cells that the list reader cannot see: between tabs, and at the ends of a row.
fn empty_cells(rows: &[Row], slips: &mut Slips) -> Reading<()> {
    const SKIPPED: &str =
        "an empty cell here is skipped, so the later lanes move up; write u for a don't-care";
    let neighbours = rows.iter().flat_map(|row| row.tokens.iter().tuple_windows());
    for (token, next) in neighbours {
        if token.is_lane() && next.gap.matches('\t').count() > 1 {
            slips.note(next.at, SKIPPED);
        }
    }
    let Some(widest) = rows.iter().max_by_key(|row| row.lanes.len()) else { return Ok(()) };
    for (row, next) in
        rows.iter().tuple_windows().filter(|(row, _)| row.lanes.len() < widest.lanes.len())
    {
        let tabs_at_end = next.tokens[0].gap.chars().take_while(|&c| c == '\t').count();
        if row.dividers + tabs_at_end != widest.dividers || widest.dividers == 0 {
            continue;
        }
        match row.tokens {
            [.., before, last] if before.is_separator() && last.is_separator() => {
                refuse!(
                    last.at,
                    "this row ends in empty cells; write u for a lane that does not matter"
                )
            }
            _ => slips.note(row.tokens[row.tokens.len() - 1].at, SKIPPED),
        }
    }
    if let [_, .., last] = rows
        && last.tokens[0].gap.ends_with('\t')
        && last.lanes.len() < widest.lanes.len()
        && !widest.tokens[0].gap.ends_with('\t')
    {
        slips.note(last.tokens[0].at, SKIPPED);
    }
    Ok(())
}

/// A first row that numbers the columns, or a first column that numbers the rows.
fn numbering(has_title: bool, rows: &[Row], layout: Layout, slips: &mut Slips) -> Reading<()> {
    let [first, below @ ..] = rows else { return Ok(()) };
    let (width, at) = (first.lanes.len(), first.tokens[0].at);
    if below.is_empty()
        || !matches!(first.lanes[0], Some(0 | 1))
        || below.iter().any(|row| row.lanes.len() != width)
    {
        return Ok(());
    }
    let is_full = |lanes: usize| lanes.is_multiple_of(layout.lanes_per_vector());
    if counts(first.lanes.iter().copied())
        && is_full(below.len() * width)
        && !is_full(rows.len() * width)
    {
        slips.note(
            at,
            "the first row looks like a header that numbers the columns, and is read as lanes",
        );
    }
    let column_counts = |column: usize| counts(rows.iter().map(|row| row.lanes[column]));
    if width > 1 && rows.len() > 3 && column_counts(0) && !(1..width).any(column_counts) {
        if has_title {
            refuse!(at, "under this header, the first column seems to number the rows; remove it");
        }
        slips.note(
            at,
            "the first column looks like a header that numbers the rows, and is read as lanes",
        );
    }
    Ok(())
}

/// Under `from,to` the columns are different things; under `c0,c1` or `a,b` they are all lanes.
fn column_names(title: &[Token], rows: &[Row]) -> Reading<()> {
    let Some(header) = lines(title).filter(|line| line.iter().any(Token::is_word)).last() else {
        return Ok(());
    };
    let stems = cells(header)
        .map(|cell| cell[0].text.trim_end_matches(|c: char| c.is_ascii_digit()))
        .collect_vec();
    let names_columns = rows.len() > 1 && stems.len() == rows[0].lanes.len();
    if names_columns && !stems.iter().all_equal() && stems.iter().any(|stem| stem.len() > 1) {
        refuse!(
            header[0].at,
            "this header names several columns; keep only the one with the lanes"
        );
    }
    Ok(())
}
