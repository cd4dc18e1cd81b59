//! Initial states of the caller's own.

use heatbath_graph_io::read_states;

use crate::error::{Error, Result};
use crate::model::Model;
use crate::options::{Dynamics, SampleOptions, StartFrom};

/// The caller's initial states, checked against the model; empty if there are none.
pub fn load_initial_states(
    model: &Model,
    given: Option<Vec<Vec<i8>>>,
    options: &SampleOptions,
) -> Result<Vec<Vec<i8>>> {
    let (states, source) = match (given, &options.start) {
        (Some(_), _) if options.dynamics == Dynamics::Elimination => {
            return Err(Error::Invalid(
                "`--dynamics elimination` takes no initial states; leave one of them out".into(),
            ));
        }
        (Some(states), StartFrom::Auto) => (states, "the initial states".to_owned()),
        (Some(_), start) => {
            return Err(Error::Invalid(format!(
                "both initial states and the start `{start}` are given; leave one out"
            )));
        }
        (None, StartFrom::File(path)) if !path.exists() => {
            return Err(Error::Invalid(format!(
                "`--start` takes auto, exact, cftp, elimination, random-cluster, random, plus, minus or a file of \
                 states, and there is no file `{}`",
                path.display()
            )));
        }
        (None, StartFrom::File(path)) => (read_states(path, model.labels())?, path.display().to_string()),
        (None, _) => return Ok(Vec::new()),
    };
    let find_problem = |state: &[i8]| {
        if state.len() != model.vertex_count() {
            return Some(format!("has {} spins, and the model has {} vertices", state.len(), model.vertex_count()));
        }
        let label = |vertex| model.labels().label(vertex);
        if let Some(vertex) = state.iter().position(|spin| spin.unsigned_abs() != 1) {
            return Some(format!("has {} at vertex {}; a spin is +1 or -1", state[vertex], label(vertex as u32)));
        }
        let &(vertex, spin) = model.pins().iter().find(|&&(vertex, spin)| state[vertex as usize] != spin)?;
        Some(format!(
            "has {:+} at vertex {}, which is pinned to {spin:+}; change the state or the pin",
            -spin,
            label(vertex)
        ))
    };
    match states.iter().zip(1..).find_map(|(state, number)| Some((find_problem(state)?, number))) {
        Some((problem, number)) => Err(Error::Invalid(format!("{source}: state {number} {problem}"))),
        None if states.is_empty() => Err(Error::Invalid(format!("{source}: there is no state"))),
        None => Ok(states),
    }
}
