//! Adds photographs of one table in turn, and says after each what is known of its mugs.
//!
//! `cargo run --release --example count -- left.jpg right.jpg`

use worldflow::{ModelOptions, Value, View};

fn main() -> worldflow::Result<()> {
    let model = ModelOptions::builtin().load(&|_| ())?;
    let mut table = model.begin();
    for path in std::env::args().skip(1) {
        table.add(View::open(&path, &path)?)?;
        let answer = table.ask("How many mugs are on the table?")?;
        println!("with {path}: {}", answer.answer);

        let Some(grounds) = answer.grounds else { continue };
        if matches!(grounds.value, Value::Count(count) if count.upper.is_some()) {
            break;
        }
        if let Some(next) = grounds.next_view {
            println!("  look from the {} next", next.direction);
        }
    }
    Ok(())
}
