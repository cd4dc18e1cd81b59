//! Coupling from the past (Propp and Wilson, 1996), for any bounding chains.

use crate::key::Key;

/// An upper and a lower bound on every chain that is driven by the same random numbers.
pub trait BoundingChains {
    /// The reason why an operation did not complete.
    type Interruption;

    /// Sets the bounds to enclose every state.
    fn reset_bounds(&mut self) -> Result<(), Self::Interruption>;

    /// Applies the sweep with the numbers of `key`, which ends `remaining_sweeps` before time 0. The state at the
    /// moment of coalescence is biased, so equal bounds continue as one chain.
    fn sweep(&mut self, remaining_sweeps: u64, key: Key) -> Result<(), Self::Interruption>;

    /// Ends the attempt that began `horizon` sweeps before time 0, and returns whether the bounds have coalesced.
    fn finish_attempt(&mut self, horizon: u64) -> bool;
}

/// Doubles the horizon until `chains` have coalesced at time 0, where their state is an exact sample that does not
/// depend on `first_horizon`. Returns the last horizon.
pub fn couple_from_the_past<C: BoundingChains>(
    chains: &mut C,
    first_horizon: u64,
    key: Key,
) -> Result<u64, C::Interruption> {
    let mut horizon = first_horizon.max(1);
    loop {
        chains.reset_bounds()?;
        // Times count back from the present, so a longer horizon replays the later sweeps with the same numbers.
        for remaining_sweeps in (0..horizon).rev() {
            chains.sweep(remaining_sweeps, key.at(remaining_sweeps))?;
        }
        if chains.finish_attempt(horizon) {
            return Ok(horizon);
        }
        horizon *= 2;
    }
}
