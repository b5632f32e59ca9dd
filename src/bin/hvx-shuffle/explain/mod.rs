pub fn run(
    _: &crate::args::MaskSource,
    _: Option<&std::path::Path>,
    _: &crate::args::Flags,
) -> crate::Outcome {
    todo!()
}
