//! Operation counts in the units of [`Sweeper::sweep_cost`](crate::chains::Sweeper::sweep_cost), and cancellation.

/// The cost of one bond's uniform number.
pub const DRAW_COST: f64 = 50.0;
/// The cost of a geometric skip and the uniform number of the bond that it proposes.
pub const SKIP_COST: f64 = 600.0;
/// The cost of a candidate's update, without its steps.
pub const UPDATE_COST: f64 = 200.0;
/// The cost of one step through the forests, for one chain and for two.
pub const STEP_COSTS: [f64; 2] = [60.0, 90.0];
/// The cost of each vertex in a sweep.
pub const SWEEP_VERTEX_COST: f64 = 5.0;
/// The cost of each vertex's spin in a sample.
pub const SPIN_COST: f64 = 100.0;
/// The cost between two calls of `should_stop`: about 0.3 ms.
const POLL_INTERVAL: f64 = 1e7;

/// The work was stopped, or exceeded its cost limit.
#[derive(Debug)]
pub struct Cancelled;

/// Adds up costs, and polls `should_stop` at the first and then at regular intervals.
pub struct CostMeter<'a> {
    pub total: f64,
    /// The `total` above which the work is cancelled.
    pub limit: f64,
    next_poll: f64,
    should_stop: &'a (dyn Fn() -> bool + Sync),
}

impl<'a> CostMeter<'a> {
    /// A meter with no limit.
    pub fn new(should_stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { total: 0.0, limit: f64::INFINITY, next_poll: 0.0, should_stop }
    }

    #[inline]
    pub fn add_cost(&mut self, cost: f64) -> Result<(), Cancelled> {
        self.total += cost;
        if self.total >= self.next_poll {
            if (self.should_stop)() {
                return Err(Cancelled);
            }
            self.next_poll = self.total + POLL_INTERVAL;
        }
        if self.total > self.limit { Err(Cancelled) } else { Ok(()) }
    }
}
