//! Lines and comments.

/// Splits off the first line and discards its terminator: LF, CRLF or CR.
pub(crate) fn split_line(text: &str) -> (&str, &str) {
    let end = memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len());
    let (line, rest) = text.split_at(end);
    (line, rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or(rest))
}

/// All lines, trimmed.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let (line, rest) = (!text.is_empty()).then(|| split_line(text))?;
        text = rest;
        Some(line.trim())
    })
}

/// Whether a trimmed line is a comment.
pub(crate) fn is_comment(line: &str) -> bool {
    line.starts_with(['#', '%']) || starts_slash_comment(line)
}

/// Whether `text` starts with a `//` comment, as opposed to an address such as `//example.org`.
#[inline]
pub(crate) fn starts_slash_comment(text: &str) -> bool {
    let word = || text.trim_start_matches('/').chars().take_while(|&c| !c.is_whitespace() && !",;|".contains(c));
    text.starts_with("//") && !word().any(|c| c == '.' || c == '/')
}

/// The lines that are neither blank nor comments.
pub(crate) fn content_lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    lines(text).filter(|line| !line.is_empty() && !is_comment(line))
}

/// `text` without the leading comments that cannot be rows, except for their last MiB, which may name the columns.
pub(crate) fn trim_leading_comments(text: &str) -> &str {
    const KEPT_BYTES: usize = 1 << 20;
    let may_be_row = |line: &&str| {
        let rest = line.trim_start_matches(['#', '%', '/']);
        let has_cells = || !rest.starts_with(' ') && rest.contains(|c: char| c.is_whitespace() || ",;|".contains(c));
        !line.is_empty() && (!is_comment(line) || has_cells())
    };
    let end = lines(text).find(may_be_row).map_or(text.len(), |line| line.as_ptr().addr() - text.as_ptr().addr());
    let line_end = memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..end.saturating_sub(KEPT_BYTES)]);
    line_end.map_or(text, |position| &text[position + 1..])
}

/// Whether every line is blank or a comment that cannot be a row of labels with comment marks, as `#a,b` or `#a #b` can.
pub(crate) fn has_only_comments(text: &str) -> bool {
    lines(text).all(|line| {
        let rest = line.trim_start_matches(['#', '%', '/']);
        line.is_empty()
            || (is_comment(line) && (rest.starts_with(' ') || !rest.bytes().any(|b| b",;|\t#%/".contains(&b))))
    })
}

/// The lines that start with a comment mark, found without visiting the other lines.
pub(crate) fn find_comments(text: &str) -> impl Iterator<Item = &str> + Clone {
    let marks = memchr::memchr3_iter(b'#', b'%', b'/', text.as_bytes());
    let starts = marks.filter(|&at| starts_line(text, at));
    starts.map(|at| split_line(&text[at..]).0).filter(|line| is_comment(line))
}

fn starts_line(text: &str, position: usize) -> bool {
    text[..position]
        .bytes()
        .rfind(|byte| !matches!(byte, b' ' | b'\t'))
        .is_none_or(|byte| matches!(byte, b'\n' | b'\r'))
}

/// The first occurrence of `word` as a whole cell in a line that is not a comment, with the text that follows it.
pub(crate) fn find_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let is_boundary = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || ",;|\"".contains(c));
    let is_match = |&at: &usize| {
        let line = || text[..at].rsplit(['\n', '\r']).next().unwrap_or("").trim_start();
        is_boundary(text[..at].chars().next_back())
            && is_boundary(text[at + word.len()..].chars().next())
            && !is_comment(line())
    };
    let mut positions = memchr::memmem::find_iter(text.as_bytes(), word).take_while(|_| !word.is_empty());
    positions.find(is_match).map(|at| &text[at..])
}

/// The comments above the first content, without their marks.
pub(crate) fn leading_comments(text: &str) -> impl Iterator<Item = &str> {
    let comments = lines(text).filter(|line| !line.is_empty()).take_while(|line| is_comment(line));
    comments.map(|line| line.trim_start_matches(['#', '%', '/']).trim())
}

/// The value after `key` and `=` or `:` in a leading comment, as in `# vartype=SPIN`.
pub(crate) fn find_setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    leading_comments(text).find_map(|comment| parse_setting(comment, key))
}

/// The value after `key` and `=` or `:` in `text`.
pub(crate) fn parse_setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    // Most comments have neither mark, and need no copy in lower case.
    memchr::memchr2(b'=', b':', text.as_bytes())?;
    let rest = &text[text.to_ascii_lowercase().find(key)? + key.len()..];
    rest.trim_start().strip_prefix(['=', ':'])?.split([' ', '\t', ',', ';']).find(|word| !word.is_empty())
}

/// The text from the line after `part`, which must lie within it.
pub(crate) fn skip_past_line<'a>(text: &'a str, part: &str) -> &'a str {
    split_line(&text[part.as_ptr().addr() + part.len() - text.as_ptr().addr()..]).1
}
