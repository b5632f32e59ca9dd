pub fn run(_: &std::path::Path, _: &crate::args::Flags) -> crate::Outcome {
    todo!()
}
