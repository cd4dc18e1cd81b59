//! The engine's errors, classified by how the caller should respond.

/// The reason why a command has no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad usage, bad input, or a job that exceeds a limit.
    #[error("{0}")]
    Invalid(String),
    /// An option whose value is out of range.
    #[error("`--{name}` {requirement}")]
    InvalidOption {
        /// The option's name in kebab case, without leading hyphens.
        name: &'static str,
        /// The violated requirement, which completes the sentence that begins with the name.
        requirement: String,
    },
    /// A GPU or its driver failed.
    #[error("the GPU failed: {0}")]
    Device(String),
    /// A graph, or a file that belongs to one, could not be read or written.
    #[error(transparent)]
    Graph(#[from] heatbath_graph_io::Error),
}

/// A result whose error is the engine's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// For a method that has an alternative: `None` in place of a failed memory check.
pub(crate) fn skip_if_out_of_memory<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(Error::Graph(heatbath_graph_io::Error::Memory { .. })) => Ok(None),
        result => result,
    }
}

/// The classes of failure. Each has the command line's exit code as its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ErrorKind {
    /// The system failed to read or write.
    System = 1,
    /// Bad usage, bad input, or a job that exceeds a limit.
    BadInput = 2,
    /// The chains did not mix, so there is no result.
    NotConverged = 3,
    /// The caller stopped the run.
    Interrupted = 130,
}

impl Error {
    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Invalid(_) | Self::InvalidOption { .. } => ErrorKind::BadInput,
            Self::Graph(error) if error.is_bad_input() => ErrorKind::BadInput,
            Self::Graph(_) | Self::Device(_) => ErrorKind::System,
        }
    }
}

/// Respells the options in an error, warning or status message for a front end other than the command line.
///
/// Messages refer to an option as a code span, `` `--name` `` or `` `--name value` ``. Each such span is replaced by
/// `spell(name, value)`.
pub fn spell_options(message: &str, spell: impl Fn(&str, Option<&str>) -> String) -> String {
    let mut pieces = message.split("`--");
    let prefix = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(prefix, |spelled, piece| match piece.split_once('`') {
        Some((option, rest)) => {
            let (name, value) = option.split_once(' ').map_or((option, None), |(name, value)| (name, Some(value)));
            spelled + &spell(name, value) + rest
        }
        None => spelled + "`--" + piece,
    })
}
