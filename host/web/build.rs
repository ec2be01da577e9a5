fn main() {
    // Release builds embed this folder, and Cargo does not notice a new file by itself.
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rerun-if-changed=page");
    }
}
