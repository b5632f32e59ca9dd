//! Runs a formula, within a limit on its steps.

use super::{Clause, Expression, Form, Infix, List};
use crate::readers::notation::{Entry, Reading, Slips, Written, refuse};
use crate::shuffle::formula::Operator;
use crate::shuffle::mask::Layout;

/// Operators evaluated for one formula: 300 for each lane of the largest mask.
const MAX_STEPS: u32 = 10_000_000;

#[derive(Clone, Copy)]
struct Outcome {
    entry: Entry,
    /// Whether arithmetic gave it. A -1 that is spelled out is surely meant.
    is_computed: bool,
}

struct Run {
    layout: Layout,
    variables: Vec<Outcome>,
    /// The lanes so far; after them, any list that is being looked at.
    lanes: Vec<Outcome>,
    steps: u32,
}

pub fn lanes(formula: &Expression, layout: Layout, slips: &mut Slips) -> Reading<Vec<Entry>> {
    let mut run = Run { layout, variables: Vec::new(), lanes: Vec::new(), steps: 0 };
    run.append(formula)?;
    let is_slip = |lane: &Outcome| lane.is_computed && lane.entry.value == Written::Number(-1);
    if let Some(lane) = run.lanes.iter().position(is_slip).filter(|_| layout.zero_index != Some(-1))
    {
        let message = format!(
            "lane {lane} comes to -1, which is read as a don't-care; write u if that is meant"
        );
        slips.note(run.lanes[lane].entry.at, &message);
    }
    Ok(run.lanes.into_iter().map(|lane| lane.entry).collect())
}

/// In 64-bit numbers, which may not overflow.
fn apply(infix: Infix, left: i64, right: i64) -> Option<i64> {
    match infix {
        Infix::Or | Infix::And => Some(right),
        Infix::Power => left.checked_pow(right.try_into().ok()?),
        Infix::FloorDivide => apply(Infix::Plain(Operator::Divide), left, right),
        Infix::Plain(operator) => operator.apply(left.into(), right.into())?.try_into().ok(),
    }
}

fn computed(number: i64, at: usize) -> Outcome {
    Outcome { entry: Entry { value: Written::Number(number), at }, is_computed: true }
}

impl Run {
    fn step(&mut self, at: usize) -> Reading<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            refuse!(at, "the formula is past the limit of {MAX_STEPS} steps");
        }
        Ok(())
    }

    fn push(&mut self, lane: Outcome) -> Reading<()> {
        if self.lanes.len() == self.layout.max_lanes() {
            refuse!(lane.entry.at, "{}", self.layout.too_many_lanes());
        }
        self.lanes.push(lane);
        Ok(())
    }

    /// Appends a lane, or the lanes of a list and of the lists in it.
    fn append(&mut self, expression: &Expression) -> Reading<()> {
        self.step(expression.at)?;
        let list = match &expression.form {
            Form::List(list) => list,
            Form::Choice(parts) => return self.chosen(parts).and_then(|arm| self.append(arm)),
            _ => return self.value(expression).and_then(|lane| self.push(lane)),
        };
        match list {
            List::Items(items) => items.iter().try_for_each(|item| self.append(item)),
            List::Joined(parts) => parts.iter().try_for_each(|part| self.append(part)),
            List::Range(_) => self.for_each(expression, &mut Run::push),
            List::Comprehension(item, clauses) => self.comprehension(item, clauses),
            List::Repeated(parts) => {
                (0..self.number(&parts[1])?).try_for_each(|_| self.append(&parts[0]))
            }
            List::Reversed(list) => {
                self.elements(list)?.into_iter().rev().try_for_each(|lane| self.push(lane))
            }
        }
    }

    fn elements(&mut self, list: &Expression) -> Reading<Vec<Outcome>> {
        let outer = std::mem::take(&mut self.lanes);
        self.append(list)?;
        Ok(std::mem::replace(&mut self.lanes, outer))
    }

    /// A range is never spelled out, so it may be longer than any mask.
    fn for_each(
        &mut self,
        list: &Expression,
        visit: &mut dyn FnMut(&mut Run, Outcome) -> Reading<()>,
    ) -> Reading<()> {
        let Form::List(List::Range(parts)) = &list.form else {
            return self.elements(list)?.into_iter().try_for_each(|element| visit(self, element));
        };
        let (mut next, end, stride) =
            (self.number(&parts[0])?, self.number(&parts[1])?, self.number(&parts[2])?);
        if stride == 0 {
            refuse!(parts[2].at, "the step of a range cannot be zero");
        }
        if next.abs_diff(end) / stride.unsigned_abs() > MAX_STEPS.into()
            && (next < end) == (stride > 0)
        {
            refuse!(list.at, "this range is past the limit of {MAX_STEPS} steps");
        }
        while if stride > 0 { next < end } else { next > end } {
            self.step(list.at)?;
            visit(self, computed(next, list.at))?;
            next = next.saturating_add(stride);
        }
        Ok(())
    }

    fn comprehension(&mut self, item: &Expression, clauses: &[Clause]) -> Reading<()> {
        match clauses {
            [] => self.append(item),
            [Clause::Filter(condition), inner @ ..] => match self.number(condition)? {
                0 => Ok(()),
                _ => self.comprehension(item, inner),
            },
            [Clause::Loop(list), inner @ ..] => self.for_each(list, &mut |run, element| {
                run.variables.push(element);
                run.comprehension(item, inner)?;
                run.variables.pop();
                Ok(())
            }),
        }
    }

    fn chosen<'a, 'b>(
        &mut self,
        [condition, yes, no]: &'b [Expression<'a>; 3],
    ) -> Reading<&'b Expression<'a>> {
        Ok(if self.number(condition)? != 0 { yes } else { no })
    }

    fn number(&mut self, expression: &Expression) -> Reading<i64> {
        match self.value(expression)?.entry.value {
            Written::Number(number) => Ok(number),
            _ => refuse!(expression.at, "z, u and fills are lanes, not numbers to compute with"),
        }
    }

    fn value(&mut self, expression: &Expression) -> Reading<Outcome> {
        let at = expression.at;
        self.step(at)?;
        let result = match &expression.form {
            &Form::Constant(value) => {
                return Ok(Outcome { entry: Entry { value, at }, is_computed: false });
            }
            Form::Variable(variable) => {
                let Outcome { entry, is_computed } = self.variables[*variable];
                return Ok(Outcome { entry: Entry { at, ..entry }, is_computed });
            }
            Form::Choice(parts) => return self.chosen(parts).and_then(|arm| self.value(arm)),
            Form::Fill(value) => {
                let value = Written::Fill(self.number(value)?.into());
                return Ok(Outcome { entry: Entry { value, at }, is_computed: true });
            }
            Form::Index(parts) => return self.element(&parts[0], &parts[1]),
            Form::List(_) => refuse!(at, "this is a list, where a number is needed"),
            Form::Name(_) | Form::Whole(_) | Form::Real(_) | Form::Call(..) => {
                unreachable!("only a field's formula has those")
            }
            Form::Member(parts) => {
                let (sought, mut found) = (self.value(&parts[0])?.entry.value, false);
                self.for_each(&parts[1], &mut |_, element| {
                    found |= element.entry.value == sought;
                    Ok(())
                })?;
                Some(found.into())
            }
            Form::Unary(sign, operand) => match (*sign, self.number(operand)?) {
                ("+", number) => Some(number),
                ("~", number) => Some(!number),
                ("!", number) => Some((number == 0).into()),
                ("abs", number) => number.checked_abs(),
                (_, number) => number.checked_neg(),
            },
            Form::Binary(operator, operands) => match (operator, self.number(&operands[0])?) {
                (Infix::And, 0) => Some(0),
                (Infix::Or, left) if left != 0 => Some(left),
                (_, left) => match self.number(&operands[1])? {
                    0 if matches!(
                        operator,
                        Infix::FloorDivide | Infix::Plain(Operator::Divide | Operator::Remainder)
                    ) =>
                    {
                        refuse!(at, "lane {} divides by zero", self.lanes.len())
                    }
                    right => apply(*operator, left, right),
                },
            },
        };
        match result {
            Some(number) => Ok(computed(number, at)),
            None => refuse!(
                at,
                "lane {} is past the limit of 64-bit numbers here, or shifts by a negative one",
                self.lanes.len()
            ),
        }
    }

    /// As in Python, a negative index counts from the end.
    fn element(&mut self, list: &Expression, index: &Expression) -> Reading<Outcome> {
        let (number, lane) = (self.number(index)?, self.lanes.len());
        let place = |count: usize| match usize::try_from(if number < 0 {
            number + count as i64
        } else {
            number
        }) {
            Ok(place) if place < count => Ok(place),
            _ => refuse!(index.at, "lane {lane} takes item {number} of a list of {count}"),
        };
        match &list.form {
            Form::List(List::Items(items)) => self.value(&items[place(items.len())?]),
            _ => self.elements(list).and_then(|elements| Ok(elements[place(elements.len())?])),
        }
    }
}
