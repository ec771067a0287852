//! Advice on a misspelt key.

/// Serde's `complaint` about a key or value that it does not know, with the nearest of those that it lists, or of the
/// `further` ones that never reach it. Any other complaint stays as it is.
pub fn with_nearest(complaint: String, further: &[&str]) -> String {
    let rest = ["unknown field `", "unknown variant `"].iter().find_map(|start| Some(complaint.split_once(start)?.1));
    let Some((typed, rest)) = rest.and_then(|rest| rest.split_once('`')) else { return complaint };
    // What follows the list says in which table the key is.
    let known = rest.lines().next().unwrap_or_default().split('`').skip(1).step_by(2).chain(further.iter().copied());
    let likeness = |key: &&str| strsim::normalized_damerau_levenshtein(&typed.to_lowercase(), key);
    match known.max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
        Some(nearest) => {
            complaint.replacen(&format!("`{typed}`,"), &format!("`{typed}` (did you mean `{nearest}`?),"), 1)
        }
        None => complaint,
    }
}
