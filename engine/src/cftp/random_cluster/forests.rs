//! The connectivity of the open bonds during a sweep, with no search of the graph.
//!
//! A sweep updates the bonds in a fixed order, so a bond that opens is known to stay open for exactly one sweep, until
//! its *expiry* time. Two vertices are connected at a time if a path between them has only later expiries. A maximum
//! spanning forest by expiry answers that question for every future time, and needs no deletions. So does any forest
//! with the same bottleneck expiries between all pairs. The one kept here is the triplet merge tree of Smirnov and
//! Morozov (2020): a union-find structure with linking by index, path splitting, and a time on each link.

use std::hint::select_unpredictable;

/// The lower bound's chain.
pub const LOWER: usize = 0;
/// The upper bound's chain.
pub const UPPER: usize = 1;

/// A vertex's link, which connects it to `parent` at all times before `expiry`.
#[derive(Clone, Copy, Default)]
struct Link {
    /// Lower than the vertex's own index, unless the link has expired.
    parent: u32,
    expiry: u32,
}

/// The clusters of both bounding chains. Times count bond updates from the start of the sweep, and increase during it.
///
/// An operation applies to the first `CHAINS` chains, and adds its iterations to `step_count`. The chains step together
/// with no branch but the loop's: their loads overlap, and they mostly take the same path through the same cache lines.
pub struct Forests {
    links: Vec<[Link; 2]>,
}

impl Forests {
    /// The memory for each vertex.
    pub const VERTEX_BYTES: usize = size_of::<[Link; 2]>();

    /// Forests with no open bond.
    pub fn new(vertex_count: usize) -> Self {
        Self { links: vec![Default::default(); vertex_count] }
    }

    /// Closes every bond.
    pub fn clear(&mut self) {
        self.links.fill(Default::default());
    }

    /// For each chain, whether the bonds that expire after `time` connect `ends`.
    #[inline(always)]
    pub fn are_connected<const CHAINS: usize>(
        &self,
        ends: [u32; 2],
        time: u32,
        step_count: &mut u64,
    ) -> [bool; CHAINS] {
        let mut ends = [ends; CHAINS];
        loop {
            *step_count += 1;
            let mut is_active = false;
            for (chain, ends) in ends.iter_mut().enumerate() {
                let (high, low) = (ends[0].max(ends[1]), ends[0].min(ends[1]));
                let link = self.links[high as usize][chain];
                // A root has the lowest index in its cluster, so if `high` is a root then `low` is in another.
                let advances = (link.expiry > time) & (high != low);
                *ends = [select_unpredictable(advances, link.parent, high), low];
                is_active |= advances & (link.parent != low);
            }
            if !is_active {
                return ends.map(|[first, second]| first == second);
            }
        }
    }

    /// Opens a bond between `ends`, which differ, from `time` to each chain's expiry. An expiry of 0 opens none.
    #[inline(always)]
    pub fn insert_bond<const CHAINS: usize>(
        &mut self,
        ends: [u32; 2],
        time: u32,
        expiries: [u32; CHAINS],
        step_count: &mut u64,
    ) {
        let (links, mut pending) = (self.links.as_mut_slice(), expiries.map(|expiry| (ends, expiry)));
        loop {
            *step_count += 1;
            let mut max_expiry = 0;
            for (chain, (ends, expiry)) in pending.iter_mut().enumerate() {
                let (high, low) = (ends[0].max(ends[1]), ends[0].min(ends[1]));
                let link = links[high as usize][chain];
                let next = links[link.parent as usize][chain];
                let ancestor = select_unpredictable(next.expiry >= link.expiry, next.parent, link.parent);
                // Of its link and the pending bond, `high` keeps the one that expires later. The other then joins
                // their far ends, which changes no bottleneck, and is pending until it is a loop or has expired.
                let parent = select_unpredictable(link.expiry >= *expiry, ancestor, low);
                links[high as usize][chain] = Link { parent, expiry: link.expiry.max(*expiry) };
                *expiry = select_unpredictable(link.parent == low, 0, link.expiry.min(*expiry));
                *ends = [link.parent, low];
                max_expiry = max_expiry.max(*expiry);
            }
            if max_expiry <= time {
                return;
            }
        }
    }

    /// Makes `time` the new time 0.
    pub fn shift_time(&mut self, time: u32) {
        self.links.as_flattened_mut().iter_mut().for_each(|link| link.expiry = link.expiry.saturating_sub(time));
    }

    /// For each vertex, a lower vertex of its cluster in the lower bound at time 0, or `None` if it is the lowest.
    pub fn iter_parents(&self) -> impl Iterator<Item = Option<u32>> {
        self.links.iter().map(|links| (links[LOWER].expiry > 0).then_some(links[LOWER].parent))
    }
}
