//! The files in `configs/ablations/`, at the size of `tiny`.

use std::collections::BTreeSet;

use crate::{Desk, kept};

/// A term that only entities, coverage, the lattice, counterworlds and the reader have.
const TERMS: [&str; 5] = ["occupancy", "coverage", "lower_bound", "ranking", "selection"];

/// Each file, with the stages that it trains and the first letters of those terms that it has.
const ABLATIONS: [(&str, &str, &str); 12] = [
    ("full", "123", "oclrs"),
    ("no-coverage", "123", "olrs"),
    ("no-entity", "123", "clrs"),
    ("no-stage-1", "23", "oclr"),
    ("no-stage-2", "13", "oclrs"),
    ("no-warmups", "3", "oclr"),
    ("paper-layout", "123", "oclr"),
    ("plus-coverage", "13", "oc"),
    ("plus-entity", "13", "o"),
    ("plus-lattice", "13", "ocls"),
    ("qa-only", "3", ""),
    ("qa-only-stage-3", "123", "oclrs"),
];

#[test]
fn each_ablation_trains_just_its_own_parts_and_only_the_lattice_lengthens_the_prompt() {
    let (desk, files) = (Desk::new(), kept("../configs/ablations"));
    assert_eq!(files.read_dir().unwrap().count(), ABLATIONS.len());
    for (name, ..) in ABLATIONS {
        desk.write(&format!("{name}.toml"), std::fs::read(files.join(format!("{name}.toml"))).unwrap());
    }
    desk.write("full.toml", "base = 'tiny'\nsurface.steps = 0\ntrain = { cycle.answers = 1, dev_examples = 0 }");
    desk.succeed("generate --config tiny --splits train --out data");

    for (name, stages, terms) in ABLATIONS {
        desk.succeed(&format!("train --stage all --config {name}.toml --data data --out {name} --max-steps 3"));
        let log = desk.metrics(name);
        let trained = BTreeSet::from_iter(log.iter().map(|row| row["stage"].to_string()));
        let logged = TERMS.into_iter().filter(|term| log.iter().any(|row| row[term].is_f64())).map(|term| &term[..1]);
        assert_eq!([String::from_iter(trained), logged.collect()], [stages, terms], "{name}");
    }
    let prompt = |name| {
        let ask = format!(
            "infer --checkpoint {name} --view 1.png 2.png --question Any? --answerer generator --max-new-tokens 1"
        );
        desk.json(&ask)["prompt_tokens"].as_u64().unwrap()
    };
    // Three subsets of four tokens each, and then a query token for each of four items and two views, and one more.
    assert_eq!(["paper-layout", "full"].map(|name| prompt(name) - prompt("qa-only")), [12, 12 + 7]);
}
