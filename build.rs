//! Lists the files of `queries/` for the catalogue, so that adding one is all it takes to add a query.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=queries");
    let mut entries = Vec::new();
    for file in fs::read_dir("queries")? {
        if let Some(name) = file?.file_name().to_str().and_then(|name| name.strip_suffix(".sql")) {
            let text = format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/queries/{name}.sql"))"#);
            entries.push(format!("({name:?}, {text})"));
        }
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("queries.rs"), format!("&[{}]", entries.join(",")))?)
}
