//! Gives each bundle a time, so that all that fall in one row of the loop fit one packet.
//!
//! A bundle takes the first time with room, from its earliest. If no row has room it takes one by
//! force, and those that it pushes out, or that now come too soon after it, are placed again.

use fastrand::Rng;
use itertools::Itertools;

use super::body::Body;
use super::bundles::Bundles;
use super::residents::Residents;
use crate::backend::codegen::Bank;
use crate::machine::Usage;

/// How often each bundle may be placed, on average.
const PLACINGS: usize = 8;

/// What tasks take of a row: also the spare registers for the constants that they make again.
#[derive(Clone, Copy, Default)]
struct Load {
    usage: Usage,
    predicates: usize,
    scalars: usize,
}

impl Load {
    fn with(self, other: Load) -> Load {
        Load {
            usage: self.usage + other.usage,
            predicates: self.predicates + other.predicates,
            scalars: self.scalars + other.scalars,
        }
    }
}

#[derive(Clone, Default)]
struct Row {
    total: Load,
    bundles: Vec<(usize, Load)>,
}

struct Table<'a> {
    bundles: &'a Bundles,
    residents: &'a Residents,
    rows: Vec<Row>,
    /// For each bundle: what it takes of each row, counted from its leader's.
    loads: Vec<Vec<(i32, Load)>>,
    /// For each bundle: those that must come after it, and by how much.
    followers: Vec<Vec<(usize, i32)>>,
    /// Of a placed bundle, its time; of any other, its earliest.
    times: Vec<i32>,
    is_placed: Vec<bool>,
}

/// The time of each task, from 0.
pub fn place(
    body: &Body,
    bundles: &Bundles,
    residents: &Residents,
    random: &mut Rng,
) -> Option<Vec<i32>> {
    let mut table = Table::new(body, bundles, residents);
    let leaders = (0..body.tasks.len()).filter(|&task| bundles.of[task].0 == task).collect_vec();
    // By time alone, all the first steps of a long block come first, and their results wait.
    let follows_the_plan = random.bool();
    for _ in 0..PLACINGS * leaders.len() {
        let waiting = leaders.iter().copied().filter(|&bundle| !table.is_placed[bundle]);
        let urgency = |&bundle: &usize| if follows_the_plan { 0 } else { table.times[bundle] };
        let Some(bundle) = waiting.min_by_key(urgency) else {
            table.tighten(body, &leaders);
            let times = bundles
                .of
                .iter()
                .map(|&(bundle, offset)| table.times[bundle] + offset)
                .collect_vec();
            let first = times.iter().min()?;
            return Some(times.iter().map(|time| time - first).collect());
        };
        let mut times = table.times[bundle]..table.times[bundle] + bundles.interval;
        let forced = random.i32(times.clone());
        let time = times.find(|&time| table.has_room(bundle, time)).unwrap_or(forced);
        table.make_room(bundle, time, random)?;
        table.insert(bundle, time);
        table.delay_followers(bundle);
    }
    None
}

impl<'a> Table<'a> {
    fn new(body: &Body, bundles: &'a Bundles, residents: &'a Residents) -> Self {
        let count = body.tasks.len();
        let (mut loads, mut followers) =
            (vec![Vec::<(i32, Load)>::new(); count], vec![Vec::new(); count]);
        for ((task, &(bundle, offset)), &forward) in
            body.tasks.iter().zip(&bundles.of).zip(&bundles.forwards)
        {
            let bank = task
                .writes
                .first()
                .and_then(|place| place.value())
                .map(|(value, _)| body.value(value).bank);
            let load = Load {
                usage: task.usage(forward),
                predicates: usize::from(bank == Some(Bank::Predicate)),
                scalars: usize::from(bank == Some(Bank::LowScalar)),
            };
            let row = offset.rem_euclid(bundles.interval);
            match loads[bundle].iter_mut().find(|(other, _)| *other == row) {
                Some((_, total)) => *total = total.with(load),
                None => loads[bundle].push((row, load)),
            }
        }
        bundles.gaps.iter().for_each(|gap| followers[gap.earlier].push((gap.later, gap.least)));
        let (rows, times) =
            (vec![Row::default(); bundles.interval as usize], bundles.earliest.clone());
        Table { bundles, residents, rows, loads, followers, times, is_placed: vec![false; count] }
    }

    fn row(&self, time: i32) -> usize {
        time.rem_euclid(self.bundles.interval) as usize
    }

    /// A row that is too full for `bundle` at `time`.
    fn full_row(&self, bundle: usize, time: i32) -> Option<usize> {
        self.loads[bundle].iter().find_map(|&(offset, load)| {
            let row = self.row(time + offset);
            let Load { usage, predicates, scalars } = self.rows[row].total.with(load);
            let fits = usage.fits_one_packet()
                && predicates <= self.residents.spare_predicates
                && scalars <= self.residents.spare_scalars;
            (!fits).then_some(row)
        })
    }

    fn has_room(&self, bundle: usize, time: i32) -> bool {
        self.full_row(bundle, time).is_none()
    }

    /// `None` if the bundle does not fit even by itself.
    fn make_room(&mut self, bundle: usize, time: i32, random: &mut Rng) -> Option<()> {
        while let Some(row) = self.full_row(bundle, time) {
            self.remove(random.choice(&self.rows[row].bundles)?.0);
        }
        Some(())
    }

    fn insert(&mut self, bundle: usize, time: i32) {
        for &(offset, load) in &self.loads[bundle] {
            let row = self.row(time + offset);
            self.rows[row].total = self.rows[row].total.with(load);
            self.rows[row].bundles.push((bundle, load));
        }
        (self.times[bundle], self.is_placed[bundle]) = (time, true);
    }

    fn remove(&mut self, bundle: usize) {
        for &(offset, _) in &self.loads[bundle] {
            let row = self.row(self.times[bundle] + offset);
            let Row { total, bundles } = &mut self.rows[row];
            bundles.retain(|(other, _)| *other != bundle);
            *total = bundles.iter().fold(Load::default(), |total, &(_, load)| total.with(load));
        }
        self.is_placed[bundle] = false;
    }

    fn delay_followers(&mut self, bundle: usize) {
        let mut delayed = vec![bundle];
        while let Some(earlier) = delayed.pop() {
            for at in 0..self.followers[earlier].len() {
                let (later, least) = self.followers[earlier][at];
                if self.times[later] < self.times[earlier] + least {
                    if self.is_placed[later] {
                        self.remove(later);
                    }
                    self.times[later] = self.times[earlier] + least;
                    delayed.push(later);
                }
            }
        }
    }

    /// Delays, as far as the others allow, each bundle that starts at least as many lives as it ends.
    fn tighten(&mut self, body: &Body, leaders: &[usize]) {
        let mut pull = vec![0; body.tasks.len()];
        for value in &body.values {
            let bundle_of = |task: usize| self.bundles.of[task].0;
            if let Some(last) = value
                .readers
                .iter()
                .map(|read| bundle_of(read.0))
                .max_by_key(|&bundle| self.times[bundle])
            {
                pull[bundle_of(value.maker)] += 1;
                pull[last] -= 1;
            }
        }
        let latest_first =
            leaders.iter().copied().sorted_by_key(|&bundle| -self.times[bundle]).collect_vec();
        for bundle in latest_first.into_iter().filter(|&bundle| pull[bundle] >= 0) {
            let bounds =
                self.followers[bundle].iter().map(|&(later, least)| self.times[later] - least);
            let (now, latest) = (self.times[bundle], bounds.min().unwrap_or(0));
            if latest > now {
                self.remove(bundle);
                let time = (now..=latest).rfind(|&time| self.has_room(bundle, time));
                self.insert(bundle, time.unwrap_or(now));
            }
        }
    }
}
