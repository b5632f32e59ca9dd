//! Which formulas share their vectors. A *bundle* has a lane for each of its instances in each record.
//!
//! ```text
//! (c)*3 a -> (p)*3 a, p = c*a >> 8      in planes      one instance, with three roots     c0 c0 c0 ..
//!                                       interleaved    three instances of one root        c0 c1 c2 c0 ..
//! ```

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::normal::{Graph, Id, Slots};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::formula::{Application, Formula, Node, Operator, Part};

/// With more operations a record, only formulas that are alike are lowered, together.
const MOST_OPERATIONS_IN_PLANES: usize = 4 * Formula::MOST_OPERATIONS;

/// At most a word of a formula's value.
pub struct Root {
    pub id: Id,
    /// Which of an instance's applications it is of, and which bits of that.
    pub application: usize,
    pub bits: std::ops::Range<usize>,
}

pub struct Bundle {
    /// For each instance, the numbers of its applications.
    pub instances: Vec<Vec<usize>>,
    pub graph: Graph,
    pub slots: Slots,
    pub roots: Vec<Root>,
}

/// What the outputs take of an application.
#[derive(Clone, Copy)]
pub struct Use {
    pub bits: usize,
    /// Where the first of them is, among the bits of the output records.
    pub place: usize,
}

pub fn uses(conversion: &Conversion) -> Vec<Use> {
    let mut uses = vec![Use { bits: 0, place: usize::MAX }; conversion.applications.len()];
    for (place, bit) in conversion.octets.iter().flat_map(|octet| octet.0).enumerate() {
        if let Some((number, at)) = bit.upright().origin().and_then(Application::of_result) {
            uses[number] =
                Use { bits: uses[number].bits.max(at + 1), place: uses[number].place.min(place) };
        }
    }
    uses
}

/// The ways to put all the applications in bundles: for each bundle its instances.
pub fn groupings(conversion: &Conversion, uses: &[Use]) -> Vec<Vec<Vec<Vec<usize>>>> {
    let applications = &conversion.applications;
    let by = |is_blind_to_constants: bool, is_blind_to_phase: bool| {
        let mut classes = IndexMap::<_, Vec<Vec<usize>>, FxBuildHasher>::default();
        for (number, own) in applications.iter().enumerate() {
            let phases = own
                .fields
                .iter()
                .map(|bits| bits[0].origin().map(|bit| bit % 8))
                .filter(|_| !is_blind_to_phase);
            let key = (
                outline(&own.formula, is_blind_to_constants),
                uses[number].bits,
                phases.collect_vec(),
            );
            classes.entry(key).or_default().push(vec![number]);
        }
        // Those that are alone may as well share their parts.
        let (alone, mut bundles): (Vec<_>, Vec<_>) =
            classes.into_values().partition(|class| class.len() == 1);
        bundles.extend((!alone.is_empty()).then(|| vec![alone.concat().concat()]));
        bundles
    };
    let operations: usize = applications.iter().map(|own| own.formula.nodes().len()).sum();
    let planes = (operations <= MOST_OPERATIONS_IN_PLANES)
        .then(|| vec![vec![(0..applications.len()).collect()]]);
    planes.into_iter().chain([by(false, false), by(false, true), by(true, true)]).unique().collect()
}

/// Its nodes. If it `is_blind_to_constants`, those that could be in a vector are left out.
fn outline(formula: &Formula, is_blind_to_constants: bool) -> Vec<Option<&Node>> {
    let shaping = |node: &Node| match *node {
        Node::Binary(
            Operator::ShiftUp | Operator::ShiftDown | Operator::Divide | Operator::Remainder,
            [_, right],
        ) => Some(right),
        _ => None,
    };
    let shaping: FxHashSet<Part> = formula.nodes().filter_map(shaping).collect();
    let may_differ = |at: usize, node: &Node| {
        is_blind_to_constants
            && matches!(node, Node::Number(value) if i32::try_from(*value).is_ok())
            && !shaping.contains(&Part::new(at))
    };
    formula
        .nodes()
        .enumerate()
        .map(|(at, node)| Some(node).filter(|_| !may_differ(at, node)))
        .collect()
}

impl Bundle {
    pub fn new(conversion: &Conversion, uses: &[Use], instances: Vec<Vec<usize>>) -> Bundle {
        let (mut graph, mut slots, mut roots) = (Graph::default(), Slots::default(), Vec::new());
        for (application, &number) in instances[0].iter().enumerate() {
            let alike = instances
                .iter()
                .map(|own| &conversion.applications[own[application]])
                .collect_vec();
            let id = graph.import(&alike, &mut slots);
            let bits = uses[number].bits;
            roots.push(Root { id, application, bits: 0..bits.min(32) });
            roots.extend((bits > 32).then(|| Root {
                id: graph.high(id),
                application,
                bits: 32..bits,
            }));
        }
        Bundle { instances, graph, slots, roots }
    }
}
