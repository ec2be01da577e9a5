fn main() -> std::process::ExitCode {
    pando::main()
}
