//! Empty: `cargo package` refuses a package that has only a test.
