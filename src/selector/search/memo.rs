//! Every goal that one search has met, with what is known of it: its best plan, and under which
//! bounds and efforts each strategy has failed to do better.
//!
//! A memo belongs to one thread, and a strategy that may run beside others gets a fresh one. So no
//! answer depends on which thread was first.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::contest::Contest;
use crate::effort::Effort;
use crate::selector::goal::{Canonical, Goal};
use crate::selector::strategy::{Answer, Context, GoalId, Interned, Request, Solver};
use crate::shuffle::bytes::Vector;

/// Depths from this one on are searched alike.
const DEEPEST: usize = 2;

pub struct Memo {
    context: Context,
    /// By the hash of their wants.
    ids: RefCell<FxHashMap<u64, Vec<GoalId>>>,
    entries: RefCell<Vec<Entry>>,
}

struct Entry {
    goal: Arc<Goal>,
    /// One for each depth.
    contests: [Option<Contest>; DEEPEST + 1],
    /// Whether it is being searched: a chain of reductions that comes back to it is of no use.
    is_open: bool,
}

impl Memo {
    pub fn new(context: Context) -> Memo {
        Memo { context, ids: RefCell::default(), entries: RefCell::default() }
    }
}

impl Solver for Memo {
    fn context(&self) -> Context {
        self.context
    }

    fn intern(&self, wants: &[Vector]) -> Interned {
        let (canonical, numbering) = Canonical::of(wants);
        let (mut ids, mut entries) = (self.ids.borrow_mut(), self.entries.borrow_mut());
        let alike = ids.entry(FxBuildHasher.hash_one(&canonical.wants)).or_default();
        let known =
            alike.iter().copied().find(|id| entries[id.index()].goal.wants == canonical.wants);
        let id = known.unwrap_or_else(|| {
            alike.push(GoalId::new(entries.len()));
            let goal = Arc::new(Goal::new(canonical, &self.context.machine));
            entries.push(Entry { goal, contests: Default::default(), is_open: false });
            GoalId::new(entries.len() - 1)
        });
        Interned { id, goal: entries[id.index()].goal.clone(), numbering }
    }

    fn solve(&self, id: GoalId, request: Request) -> Answer {
        let depth = DEEPEST.min(request.depth as usize);
        let mut contest = {
            let entry = &mut self.entries.borrow_mut()[id.index()];
            if std::mem::replace(&mut entry.is_open, true) {
                return Answer { plan: None, steps: 0, same_through: Effort::Max };
            }
            entry.contests[depth].take().unwrap_or_else(|| Contest::new(entry.goal.clone()))
        };
        let answer = contest.answer(self, Request { depth: depth as u32, ..request });
        let entry = &mut self.entries.borrow_mut()[id.index()];
        (entry.contests[depth], entry.is_open) = (Some(contest), false);
        answer
    }
}
