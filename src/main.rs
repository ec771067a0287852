//! The `worldflow` command.

mod cli;
mod serve;

/// Training frees and takes large buffers all the time, and the system's allocator returns each to the kernel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    worldflow_nn::kernels::keep_freed_memory();
    cli::main()
}
