//! What a server does before it waits for the next question.

/// The allocator returns freed memory only in the course of later work, and each thread holds some of its own.
pub fn hand_memory_back() {
    rayon::broadcast(|_| mimalloc::collect(true));
    mimalloc::collect(true);
}
