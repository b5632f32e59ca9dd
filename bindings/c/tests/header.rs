//! The header in `include/` is what cbindgen makes of the source.

use std::path::Path;

#[test]
fn the_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let was_stale = builder.generate().unwrap().write_to_file(root.join("include/hvx_shuffle.h"));
    assert!(!was_stale, "the header was out of date, and has been made again; commit it");
}
