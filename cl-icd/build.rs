//! Keeps the library loaded after `dlclose`, as its threads and the GPU's queues outlive that.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
