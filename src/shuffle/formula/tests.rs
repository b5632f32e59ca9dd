use itertools::iproduct;

use super::Operator::*;
use super::*;

#[test]
fn the_range_of_an_operator_holds_each_of_its_values() {
    let ends = [-9, -8, -3, -1, 0, 1, 2, 7, 8];
    let ranges = iproduct!(ends, ends)
        .filter(|(low, high)| low <= high)
        .map(|(low, high)| Range::new(low, high));
    let operators = [
        Equal, Unequal, Less, AtMost, Greater, AtLeast, Or, Xor, And, ShiftUp, ShiftDown, Add,
        Subtract, Multiply, Divide, Remainder, Min, Max,
    ];
    for (operator, left, right) in iproduct!(operators, ranges.clone(), ranges) {
        let is_allowed = match operator {
            Divide | Remainder => right.single().is_some_and(|divisor| divisor != 0),
            ShiftUp | ShiftDown => !right.is_signed(),
            _ => true,
        };
        for (a, b) in iproduct!(left.low..=left.high, right.low..=right.high).filter(|_| is_allowed)
        {
            let range = operator.range(left, right);
            assert!(range.has(operator.apply(a, b).unwrap()), "{a} {operator:?} {b} in {range}");
        }
    }
}

#[test]
fn a_range_needs_the_bits_of_its_narrowest_field() {
    for (low, high, bits) in
        [(0, 0, 0), (0, 255, 8), (0, 256, 9), (-128, 127, 8), (-1, 128, 9), (-129, 0, 9)]
    {
        assert_eq!(Range::new(low, high).bits(), bits);
    }
}
