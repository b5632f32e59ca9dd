//! Gives the shared library the SONAME that CMake installs it under. One that is used where cargo
//! leaves it has none, since no file there has that name.

fn main() {
    println!("cargo::rerun-if-env-changed=HVX_SHUFFLE_SONAME");
    if let Some(name) = std::env::var("HVX_SHUFFLE_SONAME").ok().filter(|name| !name.is_empty()) {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{name}");
    }
}
