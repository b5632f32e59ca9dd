//! The header in `include/` is what cbindgen makes of the source.

use std::path::Path;

#[test]
fn the_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    config.after_includes = Some(format!(
        "\n#define HVX_SHUFFLE_VERSION {:?}\n#define HVX_SHUFFLE_VERSION_MAJOR {}\n\
         #define HVX_SHUFFLE_VERSION_MINOR {}\n#define HVX_SHUFFLE_VERSION_PATCH {}",
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ));
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let was_stale = builder.generate().unwrap().write_to_file(root.join("include/hvx_shuffle.h"));
    assert!(!was_stale, "the header was out of date, and has been made again; commit it");
}
