fn main() {
    // Release builds embed these folders, and Cargo does not notice a new file by itself.
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rerun-if-changed=filters");
        println!("cargo::rerun-if-changed=plugins");
    }
    println!("cargo::rerun-if-changed=host/cli/build.rs");
}
