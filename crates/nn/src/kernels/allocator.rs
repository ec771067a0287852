//! The one setting of the command's allocator, here because it takes `unsafe`. It changes no result.

/// `mi_option_purge_delay`, which the bindings do not name.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;

/// Has mimalloc keep freed memory for a minute. After its own second, each training step would give its activations
/// back to the kernel and fault them in again. Call it before any other thread starts.
pub fn keep_freed_memory() {
    // SAFETY: this stores one integer in mimalloc's table of options, for which any delay is valid.
    unsafe { libmimalloc_sys::mi_option_set_default(PURGE_DELAY, 60_000) };
}
