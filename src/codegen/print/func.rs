//! A [`Func`] as people read it.
//!
//! ```text
//! %5 = ShiftDown(7) %2
//! loop `aligned` %5 times, carrying %8 = %0 -> %6
//!   %10 %11 = load Input PostIncrement(1) %8
//!   yield %10
//! ```

use std::fmt;

use itertools::Itertools;

use crate::codegen::func::{Func, Node, Region, Statement, Trips, ValueId};
use crate::machine::Action;

impl fmt::Display for ValueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.index())
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.writes.is_empty() {
            write!(f, "{} = ", self.writes.iter().format(" "))?;
        }
        match self.action {
            Action::Hvx { op, immediate: None } => write!(f, "{}", op.spec().name),
            Action::Hvx { op, immediate: Some(value) } => write!(f, "{} #{value}", op.spec().name),
            Action::Scalar(function) => write!(f, "{function:?}"),
            Action::Load(access) => write!(f, "load {:?} {:?}", access.area, access.addressing),
            Action::Store(access, guard) => {
                write!(f, "store {:?} {:?} {guard:?}", access.area, access.addressing)
            }
            other => write!(f, "{other:?}"),
        }?;
        self.reads.iter().try_for_each(|value| write!(f, " {value}"))
    }
}

impl fmt::Display for Func {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.parameters.iter().map(|one| format!("{} = {}", one.value, one.name));
        writeln!(f, "func({})", parameters.format(", "))?;
        region(f, self, &self.body, "  ")
    }
}

fn region(f: &mut fmt::Formatter<'_>, func: &Func, own: &Region, indent: &str) -> fmt::Result {
    for node in &own.nodes {
        let heading = match node {
            Node::Statement(id) => func.statement(*id).to_string(),
            Node::If(one) => format!("if {}", one.condition),
            Node::Loop(one) => match one.trips {
                Trips::Count { count, .. } => format!("loop `{}` {count} times", one.name),
                Trips::While { again, .. } => format!("loop `{}` while {again}", one.name),
            },
        };
        let carried = node
            .carried()
            .iter()
            .map(|one| format!("{} = {} -> {}", one.current, one.initial, one.result));
        let carrying = if node.carried().is_empty() { "" } else { ", carrying " };
        writeln!(f, "{indent}{heading}{carrying}{}", carried.format(", "))?;
        for (number, inner) in
            node.regions().into_iter().enumerate().filter(|own| !own.1.nodes.is_empty())
        {
            if number > 0 {
                writeln!(f, "{indent}else")?;
            }
            region(f, func, inner, &format!("{indent}  "))?;
        }
    }
    if own.yields.is_empty() {
        Ok(())
    } else {
        writeln!(f, "{indent}yield {}", own.yields.iter().format(" "))
    }
}
