//! The figures, as the rows of a Markdown table on standard output.

pub fn heading() {
    println!("| Measure | Figure | Target |\n|---|---|---|");
}

pub fn figure(measure: &str, figure: String) {
    println!("| {measure} | {figure} | |");
}

pub fn against_target(measure: &str, figure: String, target: &str, is_met: bool) {
    println!("| {measure} | {figure} | {target}{} |", if is_met { "" } else { ": **missed**" });
}

pub fn most(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NEG_INFINITY, f64::max)
}
