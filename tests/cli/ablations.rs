//! The files in `configs/ablations/`, at the size of `tiny`.

use std::collections::BTreeSet;

use crate::{Desk, kept};

/// A term that only entities, coverage, the lattice, counterworlds, perception, the reader and the drafter have.
const TERMS: [&str; 7] = ["box", "coverage", "lower_bound", "ranking", "detection", "query_status", "draft"];

/// Each file, with the stages that it trains and the first letters of those terms that it has.
const ABLATIONS: [(&str, &str, &str); 16] = [
    ("full", "123", "bclr"),
    ("no-coverage", "123", "blr"),
    ("no-entity", "123", "clr"),
    ("no-stage-1", "23", "bclr"),
    ("no-stage-2", "13", "bclr"),
    ("no-warmups", "3", "bclr"),
    ("ours", "0123", "bclrdqd"),
    ("ours-no-contrast", "0123", "bclrdqd"),
    ("ours-no-draft", "0123", "bclrdq"),
    ("ours-no-queries", "0123", "bclrd"),
    ("ours-no-stage-2", "013", "bcldqd"),
    ("plus-coverage", "13", "bc"),
    ("plus-entity", "13", "b"),
    ("plus-lattice", "13", "bcl"),
    ("qa-only", "3", ""),
    ("qa-only-stage-3", "123", "bclr"),
];

#[test]
fn each_ablation_trains_just_its_own_parts_and_only_the_lattice_lengthens_the_prompt() {
    let (desk, files) = (Desk::new(), kept("../configs/ablations"));
    assert_eq!(files.read_dir().unwrap().count(), ABLATIONS.len());
    for (name, ..) in ABLATIONS {
        desk.write(&format!("{name}.toml"), std::fs::read(files.join(format!("{name}.toml"))).unwrap());
    }
    desk.write("ours.toml", "base = 'tiny'\nqueries.draft_layers = 1\ntrain = { cycle.answers = 1, dev_examples = 0 }");
    desk.succeed("generate --config tiny --splits train --out data");

    for (name, stages, terms) in ABLATIONS {
        desk.succeed(&format!("train --stage all --config {name}.toml --data data --out {name} --max-steps 3"));
        let log = desk.metrics(name);
        let trained = BTreeSet::from_iter(log.iter().map(|row| row["stage"].to_string()));
        let logged = TERMS.into_iter().filter(|term| log.iter().any(|row| row[term].is_f64())).map(|term| &term[..1]);
        assert_eq!([String::from_iter(trained), logged.collect()], [stages, terms], "{name}");
    }
    let prompt = |name| {
        let ask = format!("infer --checkpoint {name} --view 1.png 2.png --question Any? --max-new-tokens 1");
        desk.json(&ask)["prompt_tokens"].as_u64().unwrap()
    };
    // Three subsets, of four tokens each.
    assert_eq!(prompt("full") - prompt("qa-only"), 12);
}
